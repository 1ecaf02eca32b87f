/* The journals that this process has named, and how long each file stays open. */
#include "launcher/journal/internal.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;
static struct fc_list all = {&all, &all};

static struct fc_journal *find_or_add(const char *name, const char *path) {
    pthread_condattr_t monotonic;
    FC_LIST_EACH (at, &all)
        if (strcmp(FC_CONTAINER_OF(at, struct fc_journal, link)->path, path) == 0)
            return FC_CONTAINER_OF(at, struct fc_journal, link);
    struct fc_journal *journal = calloc(1, sizeof *journal + strlen(name) + strlen(path) + 2);
    if (!journal)
        return NULL;
    journal->name = (char *)(journal + 1);
    journal->path = stpcpy(journal->name, name) + 1;
    stpcpy(journal->path, path);
    pthread_mutex_init(&journal->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&journal->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    fc_list_push_back(&all, &journal->link);
    return journal;
}

static struct fc_journal *journal_at(const char *name, const char *path) {
    pthread_mutex_lock(&all_lock);
    struct fc_journal *journal = find_or_add(name, path);
    if (journal)
        journal->references++;
    pthread_mutex_unlock(&all_lock);
    return journal;
}

struct fc_journal *fc_journal_named(const char *name) {
    char *path = fc_absolute_path(name);
    struct fc_journal *journal = path ? journal_at(name, path) : NULL;
    free(path);
    return journal;
}

static void release_memo(void *journal) {
    fc_journal_release(journal);
}

bool fc_journal_of_options(const farcall_options *options, struct fc_journal **journal,
                           farcall_error **error) {
    struct fc_setting *setting = fc_option_setting(options, FC_OPT_JOURNAL);
    if (setting && !setting->memo) {
        void *none = NULL, *found = journal_at(setting->text, setting->path);
        setting->free_memo = release_memo;
        if (!atomic_compare_exchange_strong(&setting->memo, &none, found))
            fc_journal_release(found); /* another thread was first */
    }
    *journal = setting ? setting->memo : NULL;
    return !setting || *journal || fc_fail_no_memory(error);
}

struct fc_journal *fc_journal_share(struct fc_journal *journal) {
    if (!journal)
        return NULL;
    pthread_mutex_lock(&all_lock);
    journal->references++;
    pthread_mutex_unlock(&all_lock);
    return journal;
}

void fc_journal_release(struct fc_journal *journal) {
    if (!journal)
        return;
    pthread_mutex_lock(&all_lock);
    assert(journal->references > 0);
    bool is_last = !--journal->references;
    if (is_last)
        fc_list_remove(&journal->link);
    pthread_mutex_unlock(&all_lock);
    if (!is_last)
        return;
    pthread_mutex_lock(&journal->lock);
    fc_journal_close_file(journal);
    pthread_mutex_unlock(&journal->lock);
    pthread_cond_destroy(&journal->changed);
    pthread_mutex_destroy(&journal->lock);
    free(journal);
}

bool fc_journal_lock_open(struct fc_journal *journal, const farcall_options *options,
                          farcall_error **error) {
    pthread_mutex_lock(&journal->lock);
    while (journal->file.must_stop)
        pthread_cond_wait(&journal->changed, &journal->lock);
    if (fc_journal_open_file(journal, options, error))
        return true;
    pthread_mutex_unlock(&journal->lock);
    return false;
}

bool fc_journal_enter(struct fc_journal *journal, const farcall_options *options, bool *is_alone,
                      farcall_error **error) {
    if (!fc_journal_lock_open(journal, options, error))
        return false;
    *is_alone = !journal->pools++;
    pthread_mutex_unlock(&journal->lock);
    return true;
}

void fc_journal_leave(struct fc_journal *journal) {
    pthread_mutex_lock(&journal->lock);
    assert(journal->pools > 0);
    if (!--journal->pools && !journal->claims)
        fc_journal_close_file(journal);
    pthread_cond_broadcast(&journal->changed);
    pthread_mutex_unlock(&journal->lock);
}

bool fc_journal_has_past(const struct fc_journal *journal) {
    return journal->file.has_past;
}

bool fc_journal_take_summary(struct fc_journal *journal, struct fc_buffer *text) {
    size_t counts[FC_RECORD_RESULT + 1] = {0};
    struct fc_journal_file *file = &journal->file;
    pthread_mutex_lock(&journal->lock);
    for (const struct fc_entry *entry = file->has_told ? NULL : file->index.newest; entry;
         entry = entry->older)
        counts[entry->kind] += entry->subject.key.part != FC_ATTEMPTS_PART;
    file->has_told = true;
    pthread_mutex_unlock(&journal->lock);
    size_t finished = counts[FC_RECORD_RESULT], begun = counts[FC_RECORD_PROGRESS];
    if (!finished && !begun)
        return false;
    fc_buffer_printf(text, "resuming from the journal '%s', which has ", journal->name);
    if (finished)
        fc_buffer_printf(text, "%zu result%s%s", finished, finished > 1 ? "s" : "",
                         begun ? " and " : "");
    if (begun)
        fc_buffer_printf(text, "%zu job%s partly done", begun, begun > 1 ? "s" : "");
    return true;
}

const farcall_error *fc_journal_failure(const struct fc_journal *journal) {
    return journal->file.failure;
}

bool fc_author_is_done(const struct fc_author *author) {
    return author->journal->file.written >= author->last_write;
}

void fc_author_await(const struct fc_author *author) {
    pthread_mutex_lock(&author->journal->lock);
    while (!fc_author_is_done(author))
        pthread_cond_wait(&author->journal->changed, &author->journal->lock);
    pthread_mutex_unlock(&author->journal->lock);
}

static farcall_value *path_of(const struct fc_journal *journal) {
    return farcall_value_bytes(journal->file.path, strlen(journal->file.path));
}

farcall_value *fc_journal_read_workers(struct fc_journal *journal) {
    pthread_mutex_lock(&journal->lock);
    farcall_value *workers =
        fc_journal_read_entry(&journal->file, journal->file.index.singles[FC_RECORD_WORKERS]);
    farcall_value *path = path_of(journal);
    pthread_mutex_unlock(&journal->lock);
    bool is_ours = path && farcall_value_equal(farcall_value_get(workers, "journal"), path);
    farcall_value_free(path);
    if (is_ours)
        return workers;
    farcall_value_free(workers);
    return NULL;
}

void fc_journal_write_workers(struct fc_author *author, farcall_value *workers) {
    struct fc_journal *journal = author->journal;
    pthread_mutex_lock(&journal->lock);
    if (farcall_value_type(workers) == FARCALL_MAP)
        farcall_value_put(workers, "journal", path_of(journal));
    fc_writer_begin(author);
    fc_writer_add(author, journal->file.index.singles[FC_RECORD_WORKERS], FC_RECORD_WORKERS,
                  workers, -1);
    pthread_mutex_unlock(&journal->lock);
}
