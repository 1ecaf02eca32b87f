/* Where the last record about each subject lies in a journal's file. */
#include "launcher/journal/internal.h"

#include <stdlib.h>

static struct fc_entry *new_entry(struct fc_index *index) {
    struct fc_entry *entry = calloc(1, sizeof *entry);
    if (entry) {
        entry->older = index->newest;
        index->newest = entry;
    }
    return entry;
}

bool fc_index_init(struct fc_index *index) {
    *index = (struct fc_index){0};
    for (int kind = FC_RECORD_FIRST_JOB; kind < FC_RECORD_PROGRESS; kind++)
        if (!(index->singles[kind] = new_entry(index)))
            return false;
    return true;
}

void fc_index_release(struct fc_index *index) {
    for (struct fc_entry *entry = index->newest, *older; entry; entry = older) {
        older = entry->older;
        free(entry);
    }
    fc_hash_release(&index->by_key);
    *index = (struct fc_index){0};
}

struct fc_entry *fc_index_find(const struct fc_index *index, struct fc_key key) {
    return (struct fc_entry *)fc_hash_find(&index->by_key,
                                           (struct fc_hash_key){key.number, key.part});
}

struct fc_entry *fc_index_add(struct fc_index *index, const struct fc_subject *subject) {
    struct fc_entry *entry = fc_index_find(index, subject->key);
    if (entry)
        return entry;
    struct fc_hash_key key = {subject->key.number, subject->key.part};
    entry = new_entry(index);
    if (!entry || !fc_hash_add(&index->by_key, &entry->link, key))
        return NULL;
    entry->subject = *subject;
    return entry;
}

void fc_index_update(struct fc_index *index, struct fc_entry *entry, enum fc_record_kind kind,
                     struct fc_extent extent) {
    index->live_bytes += extent.size - entry->extent.size;
    entry->kind = kind;
    entry->extent = extent;
}

bool fc_index_visit(void *context, enum fc_record_kind kind, const struct fc_subject *subject,
                    struct fc_extent extent) {
    struct fc_index *index = context;
    struct fc_entry *entry =
        kind < FC_RECORD_PROGRESS ? index->singles[kind] : fc_index_add(index, subject);
    if (!entry)
        return false;
    entry->subject = *subject;
    fc_index_update(index, entry, kind, extent);
    return true;
}
