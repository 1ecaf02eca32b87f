/* The thread that writes a journal. All that has come in during one sync goes out with the next. */
#include "launcher/journal/store.h"

#include "launcher/state/record.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is compacted when it has this much more than twice what counts. */
#define SLACK_BYTES (64 << 10)

static void set_failure(struct fc_journal *journal, const char *what, const char *why,
                        const char *advice) {
    farcall_error *error = NULL, *none = NULL;
    fc_error_set(&error, FARCALL_JOURNAL_FAILED, "cannot write %s '%s': %s. %s", what,
                 journal->name, why, advice);
    if (!atomic_compare_exchange_strong(&journal->store.failure, &none, error))
        farcall_error_free(error);
}

static bool fail(struct fc_journal *journal, const char *what, int failure) {
    bool is_full = failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
    set_failure(journal, what, strerror(failure),
                is_full ? "What it holds is safe. Make room, and run the same command again"
                        : "What it holds is safe. Run the same command again to resume");
    return false;
}

static bool fail_for_rival(struct fc_journal *journal) {
    set_failure(journal, "the journal", "another process has changed or replaced it",
                "Give each run a journal of its own");
    return false;
}

/* Where locks do not reach, this keeps two writers from mixing their records. A file that was
 * deleted is put back, as losing it is no reason to lose the run. */
static bool is_still_ours(struct fc_journal *journal, uint64_t size) {
    struct fc_store *store = &journal->store;
    struct stat status;
    if (stat(store->path, &status))
        return (errno == ENOENT && fc_store_compact(journal)) ||
               fail(journal, "the journal", errno);
    return (fc_is_file_at(store->file, store->path) && (uint64_t)status.st_size == size) ||
           fail_for_rival(journal);
}

static bool put_all(struct fc_output *output, struct fc_write *writes) {
    if (!output->offset && !fc_journal_write_first_line(fc_output_add, output))
        return false;
    for (struct fc_write *write = writes; write; write = write->next) {
        write->extent.offset = output->offset;
        if (!fc_record_write(write->kind, &write->subject, write->body, fc_output_add, output))
            return false;
        write->extent.size = output->offset - write->extent.offset;
    }
    return fc_output_sync(output);
}

static bool append(struct fc_journal *journal, struct fc_write *writes) {
    struct fc_store *store = &journal->store;
    for (struct fc_write *write = writes; write; write = write->next)
        if (write->data_file >= 0 && !fc_sync_file(write->data_file))
            return fail(journal, "the samples of the journal", errno);
    if (!is_still_ours(journal, store->end))
        return false;
    struct fc_output output = {.file = store->file, .offset = store->end};
    if (!put_all(&output, writes)) {
        fail(journal, "the journal", errno);
        if (ftruncate(store->file, (off_t)store->end) == 0)
            fc_sync_file(store->file);
        return false;
    }
    if (!store->end)
        fc_sync_folder_of(store->path);
    store->end = output.offset;
    return true;
}

static void drop_torn_record(struct fc_journal *journal) {
    struct fc_store *store = &journal->store;
    if (store->size_when_read > store->end && is_still_ours(journal, store->size_when_read) &&
        ftruncate(store->file, (off_t)store->end))
        fail(journal, "the journal", errno);
}

static void compact_if_due(struct fc_journal *journal) {
    struct fc_store *store = &journal->store;
    if (store->end > 2 * store->index.live_bytes + SLACK_BYTES &&
        store->end >= store->next_compaction)
        store->next_compaction = fc_store_compact(journal) ? 0 : 2 * store->end;
}

static void discard(farcall_value *body, int data_file) {
    farcall_value_free(body);
    if (data_file >= 0)
        close(data_file);
}

/* Under the lock, which keeps an author from going away before it has been woken. */
static void conclude(struct fc_journal *journal, struct fc_write *writes, bool is_written) {
    struct fc_store *store = &journal->store;
    for (struct fc_write *write = writes; is_written && write; write = write->next)
        fc_index_update(&store->index, write->entry, write->kind, write->extent);
    for (struct fc_write *write = writes; write; write = write->next) {
        store->written++;
        if (write->author.wake)
            write->author.wake(write->author.context, !is_written);
    }
    pthread_cond_broadcast(&journal->changed);
}

static void write_waiting(struct fc_journal *journal) {
    struct fc_store *store = &journal->store;
    struct fc_write *writes = store->waiting;
    store->waiting = NULL;
    pthread_mutex_unlock(&journal->lock);
    bool is_written = !store->failure && append(journal, writes);
    pthread_mutex_lock(&journal->lock);
    conclude(journal, writes, is_written);
    pthread_mutex_unlock(&journal->lock);
    for (struct fc_write *next; writes; writes = next) {
        next = writes->next;
        discard(writes->body, writes->data_file);
        free(writes);
    }
    if (is_written)
        compact_if_due(journal);
    pthread_mutex_lock(&journal->lock);
}

static void rest(struct fc_journal *journal) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += FC_WRITER_PULSE_SECONDS;
    if (pthread_cond_timedwait(&journal->changed, &journal->lock, &until) != ETIMEDOUT ||
        journal->store.failure)
        return;
    pthread_mutex_unlock(&journal->lock);
    futimens(journal->store.file, NULL);
    pthread_mutex_lock(&journal->lock);
}

static void *keep_writing(void *context) {
    struct fc_journal *journal = context;
    drop_torn_record(journal);
    pthread_mutex_lock(&journal->lock);
    while (journal->store.waiting || !journal->store.must_stop)
        (journal->store.waiting ? write_waiting : rest)(journal);
    pthread_mutex_unlock(&journal->lock);
    return NULL;
}

void fc_writer_add(struct fc_author *author, struct fc_entry *entry, enum fc_record_kind kind,
                   farcall_value *body, int data_file) {
    struct fc_journal *journal = author->journal;
    struct fc_store *store = &journal->store;
    struct fc_write *write = store->failure ? NULL : malloc(sizeof *write);
    if (!write) {
        fail(journal, "the journal", ENOMEM);
        discard(body, data_file);
        if (author->wake)
            author->wake(author->context, true);
        return;
    }
    *write = (struct fc_write){NULL, entry, entry->subject, kind, body, data_file, *author, {0}};
    *(store->waiting ? &store->last_waiting->next : &store->waiting) = write;
    store->last_waiting = write;
    author->last_write = ++store->asked;
    pthread_cond_broadcast(&journal->changed);
}

static farcall_value *describe_writer(void) {
    char host[HOST_NAME_MAX + 1];
    farcall_value *writer = farcall_value_map();
    fc_host_name(host);
    fc_put_text(writer, "host", host);
    fc_put_count(writer, "pid", (uint64_t)getpid());
    return writer;
}

/* With every signal blocked, the thread takes none of the host's, and a file past `ulimit -f` is an
 * error like any other. */
static void start_thread(struct fc_journal *journal) {
    struct fc_store *store = &journal->store;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&store->writer, NULL, keep_writing, journal);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    store->is_writing = !failure || fail(journal, "the journal", failure);
}

void fc_writer_begin(struct fc_author *author) {
    struct fc_store *store = &author->journal->store;
    bool is_first = !store->is_writing && !store->failure;
    if (is_first)
        start_thread(author->journal);
    if (store->first_job)
        fc_writer_add(author, store->index.singles[FC_RECORD_FIRST_JOB], FC_RECORD_FIRST_JOB,
                      store->first_job, -1);
    store->first_job = NULL;
    if (is_first)
        fc_writer_add(author, store->index.singles[FC_RECORD_WRITER], FC_RECORD_WRITER,
                      describe_writer(), -1);
}

void fc_writer_stop(struct fc_journal *journal) {
    struct fc_store *store = &journal->store;
    if (!store->is_writing)
        return;
    fc_writer_add(&(struct fc_author){.journal = journal}, store->index.singles[FC_RECORD_WRITER],
                  FC_RECORD_WRITER, farcall_value_nil(), -1);
    store->must_stop = true;
    pthread_cond_broadcast(&journal->changed);
    pthread_mutex_unlock(&journal->lock);
    pthread_join(store->writer, NULL);
    pthread_mutex_lock(&journal->lock);
}
