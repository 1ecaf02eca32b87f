/* The inside of a journal, for its own files. The journal's lock guards its file and index. Only
 * the writer's thread changes the file on disk, and it lets go of the lock while it does. */
#ifndef FC_JOURNAL_INTERNAL_H
#define FC_JOURNAL_INTERNAL_H

#include "launcher/journal/journal.h"
#include "launcher/options/options.h"
#include "proto/support/files.h"
#include "proto/support/hash_table.h"
#include "proto/support/list.h"

#include <limits.h>
#include <pthread.h>

/* A writer touches the file this often, to show hosts that its lock does not reach that it lives.
 */
#define FC_WRITER_TOUCH_SECONDS 1

/* Set in the `part` of a key that is a count of equal jobs, and not the caller's own. */
#define FC_UNNUMBERED (UINT64_C(1) << 63)

/* The `part` of a key under which a command's attempts are counted. */
#define FC_ATTEMPTS_PART UINT64_MAX

/* The last record about a subject. Entries stay until the file is closed. */
struct fc_entry {
    struct fc_hash_link link; /* first, so that a link that was found is its entry */
    struct fc_entry *older;
    struct fc_subject subject;
    struct fc_extent extent;
    enum fc_record_kind kind;
    bool is_claimed, was_used;
    uint64_t next_equal; /* in the first of equal jobs: no earlier one is free */
};

struct fc_index {
    struct fc_hash_table by_key;
    struct fc_entry *newest;
    struct fc_entry *singles[FC_RECORD_PROGRESS]; /* by kind; they have no key */
    uint64_t live_bytes;
};

struct fc_write {
    struct fc_write *next;
    struct fc_entry *entry;
    struct fc_subject subject;
    enum fc_record_kind kind;
    farcall_value *body;
    int data_file;
    struct fc_author author; /* as it was then */
    struct fc_extent extent;
};

/* The counts of the latest jobs that have no number. See counts.c. */
#define FC_MOST_KNOWN_COUNTS 64
struct fc_known_counts {
    uint64_t counts[FC_MOST_KNOWN_COUNTS];
    size_t size;
    bool is_gathered;
};

/* All zero while the file is closed. */
struct fc_journal_file {
    bool is_open, was_created, has_past;
    bool is_recognised; /* a job of this run has been found in it */
    bool has_told;
    int descriptor;
    char *path;   /* with links followed */
    uint64_t end; /* of the last whole record */
    uint64_t size_when_read;
    struct fc_index index;
    struct fc_known_counts known_counts;
    farcall_value *first_job; /* until it is written */

    bool is_writing, must_stop;
    pthread_t writer;
    struct fc_write *waiting, *last_waiting;
    uint64_t asked;
    _Atomic uint64_t written; /* or given up on */
    farcall_error *_Atomic failure;
    uint64_t next_compaction; /* the least size at which to try again */
};

struct fc_journal {
    struct fc_list link;
    size_t references; /* both under the lock on all journals */
    char *name, *path;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t pools, claims;
    struct fc_journal_file file;
};

/* index.c. Adding gives NULL, and the others false, when out of memory. */
bool fc_index_init(struct fc_index *index);
void fc_index_release(struct fc_index *index);
struct fc_entry *fc_index_find(const struct fc_index *index, struct fc_key key);
struct fc_entry *fc_index_add(struct fc_index *index, const struct fc_subject *subject);
void fc_index_update(struct fc_index *index, struct fc_entry *entry, enum fc_record_kind kind,
                     struct fc_extent extent);
bool fc_index_visit(void *index, enum fc_record_kind kind, const struct fc_subject *subject,
                    struct fc_extent extent);

/* journal.c: takes the lock and opens the file, or fails without the lock. */
bool fc_journal_lock_open(struct fc_journal *journal, const farcall_options *options,
                          farcall_error **error);

/* The rest are called under the journal's lock, unless they say otherwise. */

/* open.c */
bool fc_journal_open_file(struct fc_journal *journal, const farcall_options *options,
                          farcall_error **error);
void fc_journal_close_file(struct fc_journal *journal);

/* NULL for an entry with no record, or a record that cannot be read. */
farcall_value *fc_journal_read_entry(const struct fc_journal_file *file,
                                     const struct fc_entry *entry);

/* counts.c. Whether the entry is of this job with another count; if so, none of the units from
 * `reach` on is done. */
bool fc_entry_is_recounted(const struct fc_journal_file *file, const struct fc_entry *entry,
                           struct fc_journal_job job, uint64_t *reach);

/* For a job with no number: the entry of that sort which gets it furthest, or NULL. It sets
 * `knows_job` if there is any, even one that has gone too far. */
struct fc_entry *fc_journal_find_recounted(struct fc_journal_file *file, struct fc_journal_job job,
                                           bool *knows_job);

/* writer.c */
void fc_writer_begin(struct fc_author *author);
void fc_writer_add(struct fc_author *author, struct fc_entry *entry, enum fc_record_kind kind,
                   farcall_value *body, int data_file);
void fc_writer_stop(struct fc_journal *journal);

/* output.c: for the writer's thread, without the lock. They fail with errno set. */
struct fc_output {
    int file;
    uint64_t offset; /* after all that was added */
    size_t held;
    char buffer[65536];
};
bool fc_output_add(void *output, const void *data, size_t size);
bool fc_output_sync(struct fc_output *output);

/* Replaces the file with one that has only the records that count. */
bool fc_journal_compact(struct fc_journal *journal);

/* fingerprint.c */
bool fc_job_fingerprint(struct fc_journal_job job, uint8_t fingerprint[FC_FINGERPRINT_BYTES]);

#endif
