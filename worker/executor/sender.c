#include "worker/executor/sender.h"

#include <stdlib.h>

enum {
    LARGEST_BACKLOG = 32 << 20
};

struct piece {
    struct fc_list link;
    struct fc_message message;
    size_t weight;
};

static void send_piece(struct fc_sender *sender, struct piece *piece) {
    fc_replies_add(sender->replies, piece->message, NULL);
    fc_replies_flush(sender->replies);
    free(piece);
}

static void *send_pieces(void *context) {
    struct fc_sender *sender = context;
    pthread_mutex_lock(&sender->lock);
    while (sender->backlog || !sender->is_ending) {
        struct fc_list *link = fc_list_pop_front(&sender->pieces);
        if (!link) {
            pthread_cond_wait(&sender->changed, &sender->lock);
            continue;
        }
        struct piece *piece = FC_CONTAINER_OF(link, struct piece, link);
        size_t weight = piece->weight;
        pthread_mutex_unlock(&sender->lock);
        send_piece(sender, piece);
        pthread_mutex_lock(&sender->lock);
        sender->backlog -= weight;
        pthread_cond_signal(&sender->changed);
    }
    pthread_mutex_unlock(&sender->lock);
    return NULL;
}

static void start_thread(struct fc_sender *sender) {
    pthread_mutex_init(&sender->lock, NULL);
    pthread_cond_init(&sender->changed, NULL);
    fc_list_init(&sender->pieces);
    sender->has_thread = pthread_create(&sender->thread, NULL, send_pieces, sender) == 0;
}

void fc_sender_add(struct fc_sender *sender, unsigned stream, uint64_t offset, const char *data,
                   size_t size) {
    struct piece *piece = malloc(sizeof *piece);
    if (!piece)
        return;
    *piece = (struct piece){
        .message = {FC_OUTPUT, {sender->task, stream, offset}, farcall_value_bytes(data, size)},
        .weight = size + sizeof *piece + sizeof(farcall_value)};
    if (!sender->has_thread)
        start_thread(sender);
    if (!sender->has_thread) {
        send_piece(sender, piece);
        return;
    }
    pthread_mutex_lock(&sender->lock);
    while (sender->backlog > LARGEST_BACKLOG)
        pthread_cond_wait(&sender->changed, &sender->lock);
    fc_list_push_back(&sender->pieces, &piece->link);
    sender->backlog += piece->weight;
    pthread_cond_signal(&sender->changed);
    pthread_mutex_unlock(&sender->lock);
}

void fc_sender_finish(struct fc_sender *sender) {
    if (!sender->has_thread)
        return;
    pthread_mutex_lock(&sender->lock);
    sender->is_ending = true;
    pthread_cond_signal(&sender->changed);
    pthread_mutex_unlock(&sender->lock);
    pthread_join(sender->thread, NULL);
    pthread_cond_destroy(&sender->changed);
    pthread_mutex_destroy(&sender->lock);
}
