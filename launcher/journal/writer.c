/* The thread that writes a journal. All that has come in during one sync goes out with the next. */
#include "launcher/journal/internal.h"

#include <assert.h>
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
    if (!atomic_compare_exchange_strong(&journal->file.failure, &none, error))
        farcall_error_free(error);
}

static bool fail_to_write(struct fc_journal *journal, const char *what, int failure) {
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
    struct fc_journal_file *file = &journal->file;
    struct stat status;
    if (stat(file->path, &status))
        return (errno == ENOENT && fc_journal_compact(journal)) ||
               fail_to_write(journal, "the journal", errno);
    return (fc_is_file_at(file->descriptor, file->path) && (uint64_t)status.st_size == size) ||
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

static bool append_records(struct fc_journal *journal, struct fc_write *writes) {
    struct fc_journal_file *file = &journal->file;
    for (struct fc_write *write = writes; write; write = write->next)
        if (write->data_file >= 0 && !fc_sync_file(write->data_file))
            return fail_to_write(journal, "the samples of the journal", errno);
    if (!is_still_ours(journal, file->end))
        return false;
    struct fc_output output = {.file = file->descriptor, .offset = file->end};
    if (!put_all(&output, writes)) {
        fail_to_write(journal, "the journal", errno);
        if (ftruncate(file->descriptor, (off_t)file->end) == 0)
            fc_sync_file(file->descriptor);
        return false;
    }
    if (!file->end)
        fc_sync_folder_of(file->path);
    file->end = output.offset;
    return true;
}

static void drop_torn_record(struct fc_journal *journal) {
    struct fc_journal_file *file = &journal->file;
    if (file->size_when_read > file->end && is_still_ours(journal, file->size_when_read) &&
        ftruncate(file->descriptor, (off_t)file->end))
        fail_to_write(journal, "the journal", errno);
}

static void compact_if_due(struct fc_journal *journal) {
    struct fc_journal_file *file = &journal->file;
    if (file->end > 2 * file->index.live_bytes + SLACK_BYTES && file->end >= file->next_compaction)
        file->next_compaction = fc_journal_compact(journal) ? 0 : 2 * file->end;
}

static void discard_write(farcall_value *body, int data_file) {
    farcall_value_free(body);
    if (data_file >= 0)
        close(data_file);
}

/* Under the lock, which keeps an author from going away before it has been woken. */
static void finish_writes(struct fc_journal *journal, struct fc_write *writes, bool is_written) {
    struct fc_journal_file *file = &journal->file;
    for (struct fc_write *write = writes; is_written && write; write = write->next)
        fc_index_update(&file->index, write->entry, write->kind, write->extent);
    for (struct fc_write *write = writes; write; write = write->next) {
        assert(file->written < file->asked);
        file->written++;
        if (write->author.wake)
            write->author.wake(write->author.context, !is_written);
    }
    pthread_cond_broadcast(&journal->changed);
}

static void write_waiting(struct fc_journal *journal) {
    struct fc_journal_file *file = &journal->file;
    struct fc_write *writes = file->waiting;
    file->waiting = NULL;
    pthread_mutex_unlock(&journal->lock);
    bool is_written = !file->failure && append_records(journal, writes);
    pthread_mutex_lock(&journal->lock);
    finish_writes(journal, writes, is_written);
    pthread_mutex_unlock(&journal->lock);
    for (struct fc_write *next; writes; writes = next) {
        next = writes->next;
        discard_write(writes->body, writes->data_file);
        free(writes);
    }
    if (is_written)
        compact_if_due(journal);
    pthread_mutex_lock(&journal->lock);
}

static void await_writes(struct fc_journal *journal) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += FC_WRITER_TOUCH_SECONDS;
    if (pthread_cond_timedwait(&journal->changed, &journal->lock, &until) != ETIMEDOUT ||
        journal->file.failure)
        return;
    pthread_mutex_unlock(&journal->lock);
    futimens(journal->file.descriptor, NULL);
    pthread_mutex_lock(&journal->lock);
}

static void *keep_writing(void *context) {
    struct fc_journal *journal = context;
    drop_torn_record(journal);
    pthread_mutex_lock(&journal->lock);
    while (journal->file.waiting || !journal->file.must_stop) {
        if (journal->file.waiting)
            write_waiting(journal);
        else
            await_writes(journal);
    }
    pthread_mutex_unlock(&journal->lock);
    return NULL;
}

void fc_writer_add(struct fc_author *author, struct fc_entry *entry, enum fc_record_kind kind,
                   farcall_value *body, int data_file) {
    struct fc_journal *journal = author->journal;
    struct fc_journal_file *file = &journal->file;
    struct fc_write *write = file->failure ? NULL : malloc(sizeof *write);
    if (!write) {
        fail_to_write(journal, "the journal", ENOMEM);
        discard_write(body, data_file);
        if (author->wake)
            author->wake(author->context, true);
        return;
    }
    *write = (struct fc_write){NULL, entry, entry->subject, kind, body, data_file, *author, {0}};
    if (file->waiting)
        file->last_waiting->next = write;
    else
        file->waiting = write;
    file->last_waiting = write;
    author->last_write = ++file->asked;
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
    struct fc_journal_file *file = &journal->file;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&file->writer, NULL, keep_writing, journal);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    file->is_writing = !failure || fail_to_write(journal, "the journal", failure);
}

void fc_writer_begin(struct fc_author *author) {
    struct fc_journal_file *file = &author->journal->file;
    bool is_first = !file->is_writing && !file->failure;
    if (is_first)
        start_thread(author->journal);
    if (file->first_job)
        fc_writer_add(author, file->index.singles[FC_RECORD_FIRST_JOB], FC_RECORD_FIRST_JOB,
                      file->first_job, -1);
    file->first_job = NULL;
    if (is_first)
        fc_writer_add(author, file->index.singles[FC_RECORD_WRITER], FC_RECORD_WRITER,
                      describe_writer(), -1);
}

void fc_writer_stop(struct fc_journal *journal) {
    struct fc_journal_file *file = &journal->file;
    if (!file->is_writing)
        return;
    fc_writer_add(&(struct fc_author){.journal = journal}, file->index.singles[FC_RECORD_WRITER],
                  FC_RECORD_WRITER, farcall_value_nil(), -1);
    file->must_stop = true;
    pthread_cond_broadcast(&journal->changed);
    pthread_mutex_unlock(&journal->lock);
    pthread_join(file->writer, NULL);
    pthread_mutex_lock(&journal->lock);
}
