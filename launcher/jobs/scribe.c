#include "launcher/jobs/scribe.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MOST_WAITING 3

struct piece {
    uint64_t offset;
    farcall_value *array;
};

struct fc_scribe {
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
    struct fc_scribe *scribe = context;
    pthread_mutex_lock(&scribe->lock);
    while (!scribe->is_ending || scribe->written < scribe->given) {
        if (scribe->written == scribe->given) {
            pthread_cond_wait(&scribe->changed, &scribe->lock);
            continue;
        }
        struct piece piece = scribe->ring[scribe->written % MOST_WAITING];
        farcall_error *failure = scribe->failure;
        pthread_mutex_unlock(&scribe->lock);
        if (!failure)
            fc_draft_write(scribe->draft, piece.offset, piece.array->data, piece.array->size,
                           &failure);
        farcall_value_free(piece.array);
        pthread_mutex_lock(&scribe->lock);
        scribe->failure = failure;
        scribe->written++;
        pthread_cond_signal(&scribe->changed);
    }
    pthread_mutex_unlock(&scribe->lock);
    return NULL;
}

struct fc_scribe *fc_scribe_start(struct fc_draft *draft, farcall_error **error) {
    struct fc_scribe *scribe = malloc(sizeof *scribe);
    if (!scribe) {
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
        return NULL;
    }
    *scribe = (struct fc_scribe){
        .draft = draft, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    int refusal = pthread_create(&scribe->thread, NULL, keep_writing, scribe);
    if (!refusal)
        return scribe;
    fc_error_set(error, FARCALL_NO_MEMORY, "cannot start a thread to write '%s': %s", draft->path,
                 strerror(refusal));
    free(scribe);
    return NULL;
}

/* With the lock held. */
static bool await_at_most(struct fc_scribe *scribe, uint64_t waiting, farcall_error **error) {
    while (scribe->given - scribe->written > waiting)
        pthread_cond_wait(&scribe->changed, &scribe->lock);
    if (scribe->failure)
        fc_error_copy(error, scribe->failure);
    return !scribe->failure;
}

bool fc_scribe_write(struct fc_scribe *scribe, uint64_t offset, const farcall_value *array,
                     farcall_error **error) {
    pthread_mutex_lock(&scribe->lock);
    bool is_well = await_at_most(scribe, MOST_WAITING - 1, error);
    if (is_well) {
        scribe->ring[scribe->given++ % MOST_WAITING] =
            (struct piece){offset, fc_value_share(array)};
        pthread_cond_signal(&scribe->changed);
    }
    pthread_mutex_unlock(&scribe->lock);
    return is_well;
}

bool fc_scribe_catch_up(struct fc_scribe *scribe, farcall_error **error) {
    pthread_mutex_lock(&scribe->lock);
    bool is_well = await_at_most(scribe, 0, error);
    pthread_mutex_unlock(&scribe->lock);
    return is_well;
}

void fc_scribe_end(struct fc_scribe *scribe) {
    if (!scribe)
        return;
    pthread_mutex_lock(&scribe->lock);
    scribe->is_ending = true;
    pthread_cond_signal(&scribe->changed);
    pthread_mutex_unlock(&scribe->lock);
    pthread_join(scribe->thread, NULL);
    farcall_error_free(scribe->failure);
    free(scribe);
}
