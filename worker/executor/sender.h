/* Sends a running command's long output to the coordinator, from a thread of its own. The command
 * goes on while the coordinator is suspended, until a backlog of 32 MiB has built up. */
#ifndef FC_WORKER_SENDER_H
#define FC_WORKER_SENDER_H

#include "proto/support/list.h"
#include "worker/executor/replies.h"

struct fc_sender {
    struct fc_replies *replies;
    uint64_t task;

    /* The rest begins as zeros. */
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock; /* over all below */
    pthread_cond_t changed;
    struct fc_list pieces;
    size_t backlog; /* in bytes */
    bool is_ending;
};

/* Copies the data, and waits while the backlog is full. A piece that there is no memory for is left
 * out, which the coordinator sees from the next one's offset. */
void fc_sender_add(struct fc_sender *sender, unsigned stream, uint64_t offset, const char *data,
                   size_t size);

/* Waits until all is sent, so that the task's answer comes after it. */
void fc_sender_finish(struct fc_sender *sender);

#endif
