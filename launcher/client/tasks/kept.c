#include "launcher/client/tasks/kept.h"

#include <assert.h>
#include <stdlib.h>

struct entry {
    struct fc_hash_link by_line; /* first, so that a link that was found is its entry */
    struct fc_list in_all, in_unwanted;
    farcall_value *result; /* NULL until the task has succeeded */
    size_t uses, bytes;
};

void fc_kept_init(struct fc_kept_results *kept) {
    *kept = (struct fc_kept_results){0};
    fc_list_init(&kept->all);
    fc_list_init(&kept->unwanted);
}

static struct entry *find_entry(const struct fc_kept_results *kept, uint32_t line) {
    return (struct entry *)fc_hash_find(&kept->by_line, (struct fc_hash_key){.low = line});
}

static struct entry *find_or_add_entry(struct fc_kept_results *kept, uint32_t line) {
    struct entry *entry = find_entry(kept, line);
    if (entry)
        return entry;
    entry = calloc(1, sizeof *entry);
    if (!entry ||
        !fc_hash_add(&kept->by_line, &entry->by_line, (struct fc_hash_key){.low = line})) {
        free(entry);
        return NULL;
    }
    fc_list_push_back(&kept->all, &entry->in_all);
    return entry;
}

static void leave_unwanted(struct fc_kept_results *kept, struct entry *entry) {
    if (!fc_list_is_linked(&entry->in_unwanted))
        return;
    fc_list_remove(&entry->in_unwanted);
    kept->unwanted_count--;
    kept->unwanted_bytes -= entry->bytes;
}

static void free_entry(struct fc_kept_results *kept, struct entry *entry) {
    leave_unwanted(kept, entry);
    fc_list_remove(&entry->in_all);
    fc_hash_remove(&kept->by_line, &entry->by_line);
    farcall_value_free(entry->result);
    free(entry);
}

static void join_unwanted(struct fc_kept_results *kept, struct entry *entry) {
    leave_unwanted(kept, entry);
    entry->bytes = entry->result ? fc_value_weight(entry->result) : 0;
    fc_list_push_back(&kept->unwanted, &entry->in_unwanted);
    kept->unwanted_count++;
    kept->unwanted_bytes += entry->bytes;
    while (kept->unwanted_count > FC_MOST_UNWANTED ||
           kept->unwanted_bytes > (size_t)FC_MOST_UNWANTED_MEBIBYTES << 20)
        free_entry(kept, FC_CONTAINER_OF(kept->unwanted.next, struct entry, in_unwanted));
}

void fc_kept_release(struct fc_kept_results *kept) {
    for (struct fc_list *link; (link = fc_list_pop_front(&kept->all));)
        free_entry(kept, FC_CONTAINER_OF(link, struct entry, in_all));
    fc_hash_release(&kept->by_line);
}

bool fc_kept_want(struct fc_kept_results *kept, uint32_t line) {
    struct entry *entry = find_or_add_entry(kept, line);
    if (!entry)
        return false;
    leave_unwanted(kept, entry);
    entry->uses++;
    return true;
}

void fc_kept_give_up(struct fc_kept_results *kept, uint32_t line) {
    struct entry *entry = find_entry(kept, line);
    assert(entry && entry->uses);
    if (--entry->uses == 0)
        join_unwanted(kept, entry);
}

bool fc_kept_is_wanted(const struct fc_kept_results *kept, uint32_t line) {
    const struct entry *entry = kept->by_line.count ? find_entry(kept, line) : NULL;
    return entry && entry->uses;
}

void fc_kept_put(struct fc_kept_results *kept, uint32_t line, const farcall_value *result) {
    struct entry *entry = find_or_add_entry(kept, line);
    if (!entry)
        return;
    assert(!entry->result);
    entry->result = fc_value_share(result);
    if (!entry->uses)
        join_unwanted(kept, entry);
}

const farcall_value *fc_kept_find(const struct fc_kept_results *kept, uint32_t line) {
    const struct entry *entry = find_entry(kept, line);
    return entry ? entry->result : NULL;
}
