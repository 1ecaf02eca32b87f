#include "worker/executor/sender.h"

#include "proto/command.h"

#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

enum {
    LARGEST_BACKLOG = 32 << 20,
    FULL_PIECE = 32 << 10,
    WAIT_MILLISECONDS = 10
};

struct piece {
    struct fc_list link;
    struct fc_message message; /* which gets `bytes` as its body when it is sent */
    struct fc_buffer bytes;
    size_t weight;
};

static struct piece *take_piece(struct fc_sender *sender) {
    struct fc_list *link = fc_list_pop_front(&sender->pieces);
    return link ? FC_CONTAINER_OF(link, struct piece, link) : NULL;
}

/* It is called with the lock, and lets go of it meanwhile. */
static void send_piece(struct fc_sender *sender, struct piece *piece, bool must_flush) {
    sender->is_sending = true;
    pthread_mutex_unlock(&sender->lock);
    if (piece->bytes.size)
        piece->message.body = farcall_value_bytes(fc_buffer_text(&piece->bytes), piece->bytes.size);
    fc_replies_add(sender->replies, piece->message, NULL);
    if (must_flush || piece->bytes.size >= FULL_PIECE)
        fc_replies_flush(sender->replies);
    fc_buffer_release(&piece->bytes);
    pthread_mutex_lock(&sender->lock);
    sender->is_sending = false;
    sender->backlog -= piece->weight;
    pthread_cond_signal(&sender->has_sent);
    free(piece);
}

/* A command that ends meanwhile sends its own pieces, and the next one's get their full wait. */
static void await_company(struct fc_sender *sender) {
    uint64_t task;
    do {
        task = sender->task;
        pthread_mutex_unlock(&sender->lock);
        poll(NULL, 0, WAIT_MILLISECONDS);
        pthread_mutex_lock(&sender->lock);
    } while (sender->task != task && sender->backlog < FULL_PIECE);
}

static void *send_pieces(void *context) {
    struct fc_sender *sender = context;
    pthread_mutex_lock(&sender->lock);
    for (;;) {
        while (fc_list_is_empty(&sender->pieces))
            pthread_cond_wait(&sender->has_pieces, &sender->lock);
        if (sender->backlog < FULL_PIECE)
            await_company(sender);
        for (struct piece *piece; (piece = take_piece(sender));)
            send_piece(sender, piece, true);
    }
    return NULL;
}

/* Signals are for the thread that follows the command. */
static void start_thread(struct fc_sender *sender) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sender->has_thread = pthread_create(&thread, NULL, send_pieces, sender) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* NULL when out of memory. */
static struct piece *add_piece(struct fc_sender *sender, unsigned stream, uint64_t offset) {
    struct piece *piece = malloc(sizeof *piece);
    if (!piece)
        return NULL;
    *piece = (struct piece){.message = {FC_OUTPUT, {sender->task, stream, offset}, NULL},
                            .weight = 2 * sizeof *piece};
    fc_list_push_back(&sender->pieces, &piece->link);
    sender->backlog += piece->weight;
    pthread_cond_signal(&sender->has_pieces);
    return piece;
}

void fc_sender_begin(struct fc_sender *sender, struct fc_replies *replies, uint64_t task,
                     uint64_t attempt) {
    if (!sender->replies) {
        pthread_mutex_init(&sender->lock, NULL);
        pthread_cond_init(&sender->has_pieces, NULL);
        pthread_cond_init(&sender->has_sent, NULL);
        fc_list_init(&sender->pieces);
        sender->replies = replies;
    }
    if (!sender->has_thread)
        start_thread(sender);
    pthread_mutex_lock(&sender->lock);
    assert(sender->replies == replies && !sender->backlog);
    sender->task = task;
    add_piece(sender, FC_ATTEMPT_BEGINS, attempt);
    pthread_mutex_unlock(&sender->lock);
}

/* Only the last may grow, which keeps the order between the two streams. */
static struct piece *find_room(struct fc_sender *sender, unsigned stream, uint64_t offset) {
    if (fc_list_is_empty(&sender->pieces))
        return add_piece(sender, stream, offset);
    struct piece *last = FC_CONTAINER_OF(sender->pieces.previous, struct piece, link);
    const uint64_t *fields = last->message.fields;
    bool goes_on = fields[1] == stream && fields[2] + last->bytes.size == offset;
    return goes_on && last->bytes.size < FULL_PIECE ? last : add_piece(sender, stream, offset);
}

void fc_sender_add(struct fc_sender *sender, unsigned stream, uint64_t offset, const char *data,
                   size_t size) {
    pthread_mutex_lock(&sender->lock);
    while (sender->backlog > LARGEST_BACKLOG)
        pthread_cond_wait(&sender->has_sent, &sender->lock);
    struct piece *piece = find_room(sender, stream, offset);
    if (piece) {
        fc_buffer_add(&piece->bytes, data, size);
        piece->weight += size;
        sender->backlog += size;
    }
    while (!sender->has_thread && (piece = take_piece(sender)))
        send_piece(sender, piece, true);
    pthread_mutex_unlock(&sender->lock);
}

void fc_sender_finish(struct fc_sender *sender) {
    struct fc_list rest;
    fc_list_init(&rest);
    pthread_mutex_lock(&sender->lock);
    fc_list_take_all(&rest, &sender->pieces);
    while (sender->is_sending)
        pthread_cond_wait(&sender->has_sent, &sender->lock);
    for (struct fc_list *link; (link = fc_list_pop_front(&rest));)
        send_piece(sender, FC_CONTAINER_OF(link, struct piece, link), false);
    pthread_mutex_unlock(&sender->lock);
}
