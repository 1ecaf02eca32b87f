/* Sends what commands write to the coordinator while they run, from a thread that lasts as long as
 * the executor. A piece waits a few milliseconds for company, so all of a short command's pieces
 * leave in one frame with its answer. A command goes on while the coordinator is suspended, until a
 * backlog of 32 MiB has built up. Only the executor's main thread calls these. */
#ifndef FC_WORKER_SENDER_H
#define FC_WORKER_SENDER_H

#include "proto/support/list.h"
#include "worker/executor/replies.h"

/* It begins as zeros, and must never move or end. */
struct fc_sender {
    struct fc_replies *replies;
    uint64_t task;
    bool has_thread;

    pthread_mutex_t lock; /* over all below */
    pthread_cond_t has_pieces, has_sent;
    struct fc_list pieces;
    size_t backlog;  /* in bytes, with the piece that is being sent */
    bool is_sending; /* the thread holds a piece */
};

/* Begins the attempt of this number. */
void fc_sender_begin(struct fc_sender *sender, struct fc_replies *replies, uint64_t task,
                     uint64_t attempt);

/* Copies the data, and waits while the backlog is full. A piece that there is no memory for is left
 * out, which the submitter sees from the next one's offset. */
void fc_sender_add(struct fc_sender *sender, unsigned stream, uint64_t offset, const char *data,
                   size_t size);

/* Hands all that is left to the replies, so that the task's answer comes after it. */
void fc_sender_finish(struct fc_sender *sender);

#endif
