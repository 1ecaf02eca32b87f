/* A journal: the file in which jobs leave their progress and results, to resume from.
 *
 * Options that name a file hold its journal, as do the jobs and pools made from them. The file is
 * opened at the first use, and is not changed until a job that belongs to it has work to do. A
 * thread of its own writes it, so a slow file system never holds a pool up. Any thread may call
 * these. */
#ifndef FC_JOURNAL_H
#define FC_JOURNAL_H

#include "launcher/journal/format.h"
#include "launcher/options/options.h"
#include "proto/support/list.h"

struct fc_journal;

/* Gives NULL without the option "journal". The journal lives as long as that is set. */
bool fc_journal_of_options(const farcall_options *options, struct fc_journal **journal,
                           farcall_error **error);

/* The same path gives the same journal. NULL when out of memory. The others take NULL. */
struct fc_journal *fc_journal_named(const char *name);
struct fc_journal *fc_journal_share(struct fc_journal *journal);
void fc_journal_release(struct fc_journal *journal);

/* For a pool's life. When the last has left, the file is closed, and what follows is a new run.
 * `options` are told of a long wait. */
bool fc_journal_enter(struct fc_journal *journal, const farcall_options *options, bool *is_alone,
                      farcall_error **error);
void fc_journal_leave(struct fc_journal *journal);

/* Whether the file held an earlier run when it was opened. */
bool fc_journal_has_past(const struct fc_journal *journal);

/* Says what the earlier runs have left, if anything, and only the first time. */
bool fc_journal_take_summary(struct fc_journal *journal, struct fc_buffer *text);

/* Why it can no longer be written, or NULL. It lives while the journal is entered or claimed. */
const farcall_error *fc_journal_failure(const struct fc_journal *journal);

/* Who writes, and is called on the journal's thread when that is safe on disk, or has failed. */
struct fc_author {
    struct fc_journal *journal;
    void (*wake)(void *context, bool has_failed);
    void *context;
    uint64_t last_write;
};

bool fc_author_is_done(const struct fc_author *author);
void fc_author_await(const struct fc_author *author);

/* What a later coordinator needs to take the pool's workers back; nil once they are gone. A copy of
 * the journal has none, as they may still serve the original. Writing takes the value over. */
farcall_value *fc_journal_read_workers(struct fc_journal *journal);
void fc_journal_write_workers(struct fc_author *author, farcall_value *workers);

/* All that a journal knows of a job. `identify` adds all that decides its result to a list. A job
 * that has a count puts that second. */
struct fc_journal_job {
    const farcall_job *job;
    void (*identify)(const farcall_job *job, farcall_value *identity);
    uint64_t count;   /* 0 unless it can go on from the same job with another count */
    bool is_numbered; /* then the key is its place */
    struct fc_key key;
};

/* Fails with FARCALL_BAD_INPUT if a numbered job's place holds another. */
bool fc_journal_check_place(struct fc_journal *journal, struct fc_journal_job job,
                            const farcall_options *options, farcall_error **error);

/* Whether an earlier run has left a job whose number is at most this. */
bool fc_journal_has_numbers_to(struct fc_journal *journal, uint64_t most,
                               const farcall_options *options);

/* One submission's right to its job's place in the journal. */
struct fc_claim {
    struct fc_author author;
    struct fc_subject subject;
    struct fc_entry *entry, *source; /* to write, and to read */
    enum fc_record_kind found;       /* what the source had: progress, a result or none */
    bool is_of_other_count;          /* the source is, with no unit done past this job's count */
};

/* The fields of a result's record. */
enum {
    FC_RESULT_VALUE,
    FC_RESULT_STAMP,
    FC_RESULT_TIME,
    FC_RESULT_FIRST_PASS
};

/* From a record of either kind, the progress of its job's first pass; or NULL. */
const farcall_value *fc_record_first_pass(const farcall_value *body);

/* Fails with FARCALL_BAD_INPUT if the journal is of other work. The caller has set the author. */
bool fc_claim_take(struct fc_claim *claim, struct fc_journal_job job,
                   const farcall_options *options, farcall_error **error);

/* Once the author is done. After a failure, the next such job takes the same place. */
void fc_claim_release(struct fc_claim *claim, bool has_succeeded);

farcall_value *fc_claim_read(const struct fc_claim *claim, farcall_error **error);

/* How often a command has been started, in all runs; 0 if the journal does not say. */
uint64_t fc_claim_read_attempts(const struct fc_claim *claim);
void fc_claim_write_attempts(struct fc_claim *claim, uint64_t attempts);

/* The job has work to do, so the journal is about to be written. */
void fc_claim_begin(struct fc_claim *claim);

/* Takes over the body, and `data_file`, which reaches the disk first unless it is -1. */
void fc_claim_write(struct fc_claim *claim, enum fc_record_kind kind, farcall_value *body,
                    int data_file);

#endif
