#include "launcher/jobs/draft_writer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MOST_WAITING 3

struct piece {
    uint64_t offset;
    farcall_value *array;
};

struct fc_draft_writer {
    struct fc_draft *draft;
    pthread_t thread;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    struct piece ring[MOST_WAITING];
    uint64_t given, written; /* counts of pieces */
    farcall_error *failure;  /* after which nothing more is written */
    bool is_ending;
};

static void *keep_writing(void *context) {
    struct fc_draft_writer *writer = context;
    pthread_mutex_lock(&writer->lock);
    while (!writer->is_ending || writer->written < writer->given) {
        if (writer->written == writer->given) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        struct piece piece = writer->ring[writer->written % MOST_WAITING];
        farcall_error *failure = writer->failure;
        pthread_mutex_unlock(&writer->lock);
        if (!failure)
            fc_draft_write(writer->draft, piece.offset, piece.array->data, piece.array->size,
                           &failure);
        farcall_value_free(piece.array);
        pthread_mutex_lock(&writer->lock);
        writer->failure = failure;
        writer->written++;
        pthread_cond_signal(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

struct fc_draft_writer *fc_draft_writer_start(struct fc_draft *draft, farcall_error **error) {
    struct fc_draft_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    *writer = (struct fc_draft_writer){
        .draft = draft, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    /* Such a file may be larger than a shared node's memory. It is also quicker to fill the same
     * few pages again than ever new ones. */
    draft->drops_synced = true;
    int refusal = pthread_create(&writer->thread, NULL, keep_writing, writer);
    if (!refusal)
        return writer;
    fc_error_set(error, FARCALL_NO_MEMORY, "cannot start a thread to write '%s': %s", draft->path,
                 strerror(refusal));
    free(writer);
    return NULL;
}

/* With the lock held. */
static bool await_at_most(struct fc_draft_writer *writer, uint64_t waiting, farcall_error **error) {
    while (writer->given - writer->written > waiting)
        pthread_cond_wait(&writer->changed, &writer->lock);
    if (writer->failure)
        fc_error_copy(error, writer->failure);
    return !writer->failure;
}

bool fc_draft_writer_add(struct fc_draft_writer *writer, uint64_t offset,
                         const farcall_value *array, farcall_error **error) {
    pthread_mutex_lock(&writer->lock);
    bool is_well = await_at_most(writer, MOST_WAITING - 1, error);
    if (is_well) {
        writer->ring[writer->given++ % MOST_WAITING] =
            (struct piece){offset, fc_value_share(array)};
        pthread_cond_signal(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return is_well;
}

bool fc_draft_writer_catch_up(struct fc_draft_writer *writer, farcall_error **error) {
    pthread_mutex_lock(&writer->lock);
    bool is_well = await_at_most(writer, 0, error);
    pthread_mutex_unlock(&writer->lock);
    return is_well;
}

void fc_draft_writer_end(struct fc_draft_writer *writer) {
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->is_ending = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    farcall_error_free(writer->failure);
    free(writer);
}
