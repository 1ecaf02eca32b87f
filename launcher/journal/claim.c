/* Finding a job's place in a journal, and telling a journal of other work.
 *
 * A numbered job's place is its number. Any other's is its fingerprint and the count of equal jobs
 * before it, so the order of submission does not matter. A journal is of other work if a place
 * holds another job, or if it has never met the first job that is submitted, nor one that was
 * numbered before that. The same job with another count is not other work: see counts.c. */
#include "launcher/journal/internal.h"

#include "proto/support/system.h"

#include <inttypes.h>
#include <string.h>

static bool is_same_job(const struct fc_subject *a, const struct fc_subject *b) {
    return memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint) == 0;
}

/* So that whoever has forgotten what a journal was for can be told. */
static farcall_value *describe_start(void) {
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "command", fc_command_line((char[FC_COMMAND_LINE_BYTES]){0}));
    fc_put_text(map, "release", FC_VERSION);
    return map;
}

static bool refuse_as_other(const struct fc_journal *journal, farcall_error **error) {
    const struct fc_journal_file *file = &journal->file;
    farcall_value *first = fc_journal_read_entry(file, file->index.singles[FC_RECORD_FIRST_JOB]);
    const char *command = fc_get_text(first, "command");
    fc_error_set(error, FARCALL_BAD_INPUT,
                 "the journal '%s' is of a different job%s%.400s%s. Resuming needs the same job, "
                 "with its code, arguments and directory as they were, and a program must first "
                 "submit one that the journal knows. To start afresh, delete the journal or name "
                 "another",
                 journal->name, *command ? ", begun by `" : "", command, *command ? "`" : "");
    farcall_value_free(first);
    return false;
}

static bool is_taken(const struct fc_entry *entry) {
    return entry && (entry->is_claimed || entry->was_used);
}

static struct fc_entry *first_equal(const struct fc_index *index, uint64_t number) {
    return fc_index_find(index, (struct fc_key){number, FC_UNNUMBERED});
}

static struct fc_key next_free_key(const struct fc_index *index, const uint8_t *fingerprint) {
    struct fc_key key = {.part = FC_UNNUMBERED};
    memcpy(&key.number, fingerprint, sizeof key.number);
    struct fc_entry *first = first_equal(index, key.number);
    if (!first)
        return key;
    for (key.part += first->next_equal; is_taken(fc_index_find(index, key)); key.part++)
        first->next_equal++;
    return key;
}

/* For a place that holds something else than this very job. */
static bool check_recount(const struct fc_journal *journal, const struct fc_entry *entry,
                          struct fc_journal_job job, farcall_error **error) {
    uint64_t reach;
    if (!fc_entry_is_recounted(&journal->file, entry, job, &reach))
        return refuse_as_other(journal, error);
    return reach <= job.count ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "the journal '%s' has this job as far as --count %" PRIu64
                   ", and samples cannot be taken out of its sums. Ask for at least that many, or "
                   "name another journal",
                   journal->name, reach);
}

static bool check_place(struct fc_journal *journal, struct fc_journal_job job,
                        const struct fc_subject *subject, farcall_error **error) {
    struct fc_journal_file *file = &journal->file;
    const struct fc_entry *entry = fc_index_find(&file->index, subject->key);
    const struct fc_entry *first = file->index.singles[FC_RECORD_FIRST_JOB];
    bool is_there = entry && entry->kind;
    if (is_there && !is_same_job(&entry->subject, subject) &&
        !check_recount(journal, entry, job, error))
        return false;
    file->is_recognised |= is_there || (first->kind && is_same_job(&first->subject, subject));
    return true;
}

static bool identify(struct fc_journal_job job, struct fc_subject *subject, farcall_error **error) {
    subject->key = job.key;
    return fc_job_fingerprint(job, subject->fingerprint) || fc_fail_no_memory(error);
}

bool fc_journal_check_place(struct fc_journal *journal, struct fc_journal_job job,
                            const farcall_options *options, farcall_error **error) {
    struct fc_subject subject;
    if (!fc_journal_lock_open(journal, options, error))
        return false;
    bool good = !journal->file.has_past || !job.identify ||
                (identify(job, &subject, error) && check_place(journal, job, &subject, error));
    pthread_mutex_unlock(&journal->lock);
    return good;
}

bool fc_journal_has_numbers_to(struct fc_journal *journal, uint64_t most,
                               const farcall_options *options) {
    if (!fc_journal_lock_open(journal, options, NULL))
        return false;
    const struct fc_entry *entry = journal->file.index.newest;
    for (; entry; entry = entry->older) {
        struct fc_key key = entry->subject.key;
        if (entry->kind >= FC_RECORD_PROGRESS && key.part < FC_UNNUMBERED && key.number <= most)
            break;
    }
    pthread_mutex_unlock(&journal->lock);
    return entry != NULL;
}

static bool admit(struct fc_journal *journal, struct fc_journal_job job,
                  const struct fc_subject *subject, farcall_error **error) {
    struct fc_journal_file *file = &journal->file;
    if (file->failure) {
        fc_error_copy(error, file->failure);
        return false;
    }
    if (!check_place(journal, job, subject, error))
        return false;
    if (file->has_past && !file->is_recognised)
        return refuse_as_other(journal, error);
    if (!file->is_recognised) {
        file->index.singles[FC_RECORD_FIRST_JOB]->subject = *subject;
        file->first_job = describe_start();
        file->is_recognised = true;
    }
    return true;
}

static bool occupy(struct fc_claim *claim, const struct fc_subject *subject,
                   farcall_error **error) {
    struct fc_journal *journal = claim->author.journal;
    struct fc_entry *entry = fc_index_add(&journal->file.index, subject);
    if (!entry)
        return fc_fail_no_memory(error);
    if (entry->is_claimed)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the journal '%s' is in use by a job of this process that has the same "
                       "number. Wait for that, or give --journal another path",
                       journal->name);
    entry->is_claimed = true;
    claim->subject = *subject;
    claim->entry = entry;
    if (!claim->source)
        claim->source = entry;
    claim->found = claim->source->kind;
    claim->is_of_other_count = claim->found && !is_same_job(&claim->source->subject, subject);
    journal->claims++;
    return true;
}

/* A job with no number leaves the place of its other count as it is. */
static struct fc_entry *find_other_source(struct fc_journal_file *file, struct fc_journal_job job,
                                          struct fc_key key) {
    const struct fc_entry *own = fc_index_find(&file->index, key);
    if (job.is_numbered || !job.count || !file->has_past || (own && own->kind))
        return NULL;
    return fc_journal_find_recounted(file, job, &file->is_recognised);
}

bool fc_claim_take(struct fc_claim *claim, struct fc_journal_job job,
                   const farcall_options *options, farcall_error **error) {
    struct fc_journal *journal = claim->author.journal;
    struct fc_subject subject;
    if (!identify(job, &subject, error) || !fc_journal_lock_open(journal, options, error))
        return false;
    if (!job.is_numbered)
        subject.key = next_free_key(&journal->file.index, subject.fingerprint);
    claim->source = find_other_source(&journal->file, job, subject.key);
    bool good = admit(journal, job, &subject, error) && occupy(claim, &subject, error);
    pthread_mutex_unlock(&journal->lock);
    return good;
}

void fc_claim_release(struct fc_claim *claim, bool has_succeeded) {
    struct fc_journal *journal = claim->author.journal;
    struct fc_entry *entry = claim->entry;
    struct fc_key key = entry->subject.key;
    pthread_mutex_lock(&journal->lock);
    entry->is_claimed = false;
    entry->was_used = has_succeeded;
    struct fc_entry *first = !has_succeeded && key.part >= FC_UNNUMBERED
                                 ? first_equal(&journal->file.index, key.number)
                                 : NULL;
    if (first && first->next_equal > key.part - FC_UNNUMBERED)
        first->next_equal = key.part - FC_UNNUMBERED;
    journal->claims--;
    pthread_mutex_unlock(&journal->lock);
}

farcall_value *fc_claim_read(const struct fc_claim *claim, farcall_error **error) {
    struct fc_journal *journal = claim->author.journal;
    pthread_mutex_lock(&journal->lock);
    farcall_value *body = fc_journal_read_entry(&journal->file, claim->source);
    pthread_mutex_unlock(&journal->lock);
    if (!body)
        fc_error_set(error, FARCALL_JOURNAL_FAILED,
                     "cannot read this job's record in the journal '%s': the file has changed or "
                     "cannot be reached, or memory is short. Run the same command again",
                     journal->name);
    return body;
}

void fc_claim_begin(struct fc_claim *claim) {
    pthread_mutex_lock(&claim->author.journal->lock);
    fc_writer_begin(&claim->author);
    pthread_mutex_unlock(&claim->author.journal->lock);
}

void fc_claim_write(struct fc_claim *claim, enum fc_record_kind kind, farcall_value *body,
                    int data_file) {
    pthread_mutex_lock(&claim->author.journal->lock);
    fc_writer_begin(&claim->author);
    claim->entry->subject = claim->subject; /* only now, as the record there was another count's */
    fc_writer_add(&claim->author, claim->entry, kind, body, data_file);
    pthread_mutex_unlock(&claim->author.journal->lock);
}
