/* Finding a job in a journal under another count of units, so that it can go on from there.
 *
 * A fingerprint covers the count, and cannot be taken apart. But a record tells its job's count, so
 * the job at hand is fingerprinted again as if it had that one. */
#include "launcher/journal/internal.h"

#include <string.h>

const farcall_value *fc_record_first_pass(const farcall_value *body) {
    if (farcall_value_type(body) == FARCALL_LIST)
        return farcall_value_at(body, FC_RESULT_FIRST_PASS);
    return fc_get_count(body, "pass") ? farcall_value_get(body, "first") : body;
}

/* Older records have no count of their own. Unless the job had a goal, these others equal it. */
static uint64_t count_of(const farcall_value *body) {
    const farcall_value *first = fc_record_first_pass(body);
    if (!first)
        return fc_get_count(farcall_value_at(body, FC_RESULT_VALUE), "count");
    return fc_get_count(first, farcall_value_get(first, "count") ? "count" : "units");
}

/* The unit after the last that was done. */
static uint64_t reach_of(const farcall_value *body) {
    const farcall_value *done = farcall_value_get(fc_record_first_pass(body), "done");
    const uint64_t *bounds = farcall_value_data(done);
    bool has_ranges = farcall_value_type(done) == FARCALL_ARRAY &&
                      farcall_value_dtype(done) == FARCALL_U64 && farcall_value_length(done);
    return has_ranges ? bounds[farcall_value_length(done) - 1] : count_of(body);
}

bool fc_entry_is_recounted(const struct fc_journal_file *file, const struct fc_entry *entry,
                           struct fc_journal_job job, uint64_t *reach) {
    uint8_t fingerprint[FC_FINGERPRINT_BYTES];
    farcall_value *body = job.count ? fc_journal_read_entry(file, entry) : NULL;
    job.count = count_of(body);
    *reach = reach_of(body);
    farcall_value_free(body);
    return job.count && fc_job_fingerprint(job, fingerprint) &&
           memcmp(fingerprint, entry->subject.fingerprint, sizeof fingerprint) == 0;
}

static void note_count(struct fc_known_counts *known, uint64_t count) {
    for (size_t i = 0; i < known->size; i++)
        if (known->counts[i] == count)
            return;
    if (count)
        known->counts[known->size++] = count;
}

/* Once for each opening of the file, as it reads the records of all jobs that have no number. */
static void gather_counts(struct fc_journal_file *file) {
    struct fc_known_counts *known = &file->known_counts;
    for (const struct fc_entry *entry = file->index.newest;
         entry && known->size < FC_MOST_KNOWN_COUNTS; entry = entry->older) {
        if (entry->kind < FC_RECORD_PROGRESS || entry->subject.key.part != FC_UNNUMBERED)
            continue;
        farcall_value *body = fc_journal_read_entry(file, entry);
        note_count(known, count_of(body));
        farcall_value_free(body);
    }
    known->is_gathered = true;
}

static struct fc_entry *find_with_count(const struct fc_journal_file *file,
                                        struct fc_journal_job job, uint64_t count) {
    uint8_t fingerprint[FC_FINGERPRINT_BYTES];
    struct fc_key key = {.part = FC_UNNUMBERED};
    job.count = count;
    if (!fc_job_fingerprint(job, fingerprint))
        return NULL;
    memcpy(&key.number, fingerprint, sizeof key.number);
    struct fc_entry *entry = fc_index_find(&file->index, key);
    return entry && entry->kind ? entry : NULL;
}

struct fc_entry *fc_journal_find_recounted(struct fc_journal_file *file, struct fc_journal_job job,
                                           bool *knows_job) {
    struct fc_entry *best = NULL;
    uint64_t best_reach = 0, reach;
    if (!file->known_counts.is_gathered)
        gather_counts(file);
    for (size_t i = 0; i < file->known_counts.size; i++) {
        uint64_t count = file->known_counts.counts[i];
        struct fc_entry *entry = count == job.count ? NULL : find_with_count(file, job, count);
        if (!entry || !fc_entry_is_recounted(file, entry, job, &reach))
            continue;
        *knows_job = true;
        if (reach <= job.count && reach > best_reach) {
            best = entry;
            best_reach = reach;
        }
    }
    return best;
}
