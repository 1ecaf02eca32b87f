#include "proto/mailbox.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    SIZE_BYTES = sizeof(uint32_t)
};

/* Trailing contents that belong at position `at` of the outbox's bytes. */
struct fc_splice {
    struct fc_splice *next;
    size_t at;
    struct fc_trail trail;
};

/* Steps over the next piece of at most `limit` bytes, and returns where it lies. */
static struct fc_bytes next_piece(struct fc_trail *trail, size_t limit) {
    assert(trail->index < trail->blobs->count);
    farcall_value *blob = trail->blobs->items[trail->index];
    struct fc_bytes piece = {(uint8_t *)blob->data + trail->offset,
                             MIN(limit, blob->size - trail->offset)};
    trail->offset += piece.size;
    if (trail->offset == blob->size) {
        trail->index++;
        trail->offset = 0;
    }
    return piece;
}

static bool trail_is_over(const struct fc_trail *trail) {
    return !trail->blobs || trail->index == trail->blobs->count;
}

/* As the blob goes on after them, stepping over these bytes ends nothing. */
static uint8_t *step_within_blob(struct fc_trail *trail, size_t size) {
    if (trail_is_over(trail) || trail->blobs->items[trail->index]->size - trail->offset <= size)
        return NULL;
    return next_piece(trail, size).data;
}

static bool add_splice(struct fc_outbox *outbox, farcall_value *blobs, farcall_error **error) {
    struct fc_splice *splice = malloc(sizeof *splice);
    if (!splice)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory while writing a message");
    *splice = (struct fc_splice){.at = outbox->bytes.size, .trail.blobs = blobs};
    if (outbox->first_splice)
        outbox->last_splice->next = splice;
    else
        outbox->first_splice = splice;
    outbox->last_splice = splice;
    for (size_t i = 0; i < blobs->count; i++)
        outbox->spliced += blobs->items[i]->size;
    return true;
}

static void drop_splice(struct fc_outbox *outbox) {
    struct fc_splice *splice = outbox->first_splice;
    outbox->first_splice = splice->next;
    farcall_value_free(splice->trail.blobs);
    free(splice);
}

bool fc_outbox_put(struct fc_outbox *outbox, const struct fc_message *message,
                   farcall_error **error) {
    size_t start = outbox->bytes.size;
    farcall_value *blobs = NULL;
    fc_buffer_add(&outbox->bytes, &(uint32_t){0}, SIZE_BYTES);
    if (!fc_encode(message, &outbox->bytes, &blobs, error) ||
        (blobs && !add_splice(outbox, blobs, error))) {
        farcall_value_free(blobs);
        fc_buffer_truncate(&outbox->bytes, start);
        outbox->bytes.failed = false;
        return false;
    }
    uint32_t size = (uint32_t)(outbox->bytes.size - start - SIZE_BYTES);
    memcpy(outbox->bytes.data + start, &size, SIZE_BYTES);
    return true;
}

bool fc_outbox_is_empty(const struct fc_outbox *outbox) {
    return outbox->taken == outbox->bytes.size && !outbox->first_splice;
}

static size_t take_piece(struct fc_outbox *outbox, uint8_t *into, size_t room) {
    struct fc_splice *splice = outbox->first_splice;
    if (splice && splice->at == outbox->taken) {
        struct fc_bytes piece = next_piece(&splice->trail, room);
        memcpy(into, piece.data, piece.size);
        if (trail_is_over(&splice->trail))
            drop_splice(outbox);
        return piece.size;
    }
    size_t size = MIN(room, (splice ? splice->at : outbox->bytes.size) - outbox->taken);
    memcpy(into, outbox->bytes.data + outbox->taken, size);
    outbox->taken += size;
    return size;
}

size_t fc_outbox_take(struct fc_outbox *outbox, uint8_t *into, size_t room) {
    size_t size = 0;
    while (size < room && !fc_outbox_is_empty(outbox))
        size += take_piece(outbox, into + size, room - size);
    if (fc_outbox_is_empty(outbox)) {
        fc_buffer_reset(&outbox->bytes);
        outbox->taken = outbox->spliced = 0;
    }
    return size;
}

const uint8_t *fc_outbox_take_in_place(struct fc_outbox *outbox, size_t size) {
    struct fc_splice *splice = outbox->first_splice;
    return splice && splice->at == outbox->taken ? step_within_blob(&splice->trail, size) : NULL;
}

void fc_outbox_release(struct fc_outbox *outbox) {
    while (outbox->first_splice)
        drop_splice(outbox);
    fc_buffer_release(&outbox->bytes);
    outbox->taken = outbox->spliced = 0;
}

static void skip_bytes(struct fc_bytes *input, size_t size) {
    input->data += size;
    input->size -= size;
}

/* Moves input over until `partial` holds `wanted` bytes, and says whether it does. */
static bool gather_bytes(struct fc_buffer *partial, struct fc_bytes *input, size_t wanted) {
    if (partial->size < wanted) {
        size_t size = MIN(input->size, wanted - partial->size);
        fc_buffer_add(partial, input->data, size);
        skip_bytes(input, size);
    }
    return partial->size >= wanted;
}

enum fc_cut fc_cut_record(struct fc_buffer *partial, struct fc_bytes *input, size_t limit,
                          struct fc_bytes *record) {
    uint32_t size;
    if (!partial->size && input->size >= SIZE_BYTES) {
        memcpy(&size, input->data, SIZE_BYTES);
        if (size <= limit && size <= input->size - SIZE_BYTES) {
            *record = (struct fc_bytes){input->data + SIZE_BYTES, size};
            skip_bytes(input, SIZE_BYTES + size);
            return FC_CUT_RECORD;
        }
    }
    if (gather_bytes(partial, input, SIZE_BYTES)) {
        memcpy(&size, partial->data, SIZE_BYTES);
        if (size > limit)
            return FC_CUT_TOO_LARGE;
        if (gather_bytes(partial, input, SIZE_BYTES + (size_t)size)) {
            *record = (struct fc_bytes){(uint8_t *)partial->data + SIZE_BYTES, size};
            return FC_CUT_RECORD;
        }
    }
    return partial->failed ? FC_CUT_NO_MEMORY : FC_CUT_MORE;
}

bool fc_cut_failed(enum fc_cut cut, farcall_error **error) {
    if (cut == FC_CUT_NO_MEMORY)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory while reading a message");
    return fc_fail(error, FARCALL_PROTOCOL, "a frame or message claims a size past the limit");
}

static void forget_waiting(struct fc_inbox *inbox) {
    farcall_value_free(inbox->waiting.body);
    farcall_value_free(inbox->trail.blobs);
    inbox->waiting.body = NULL;
    inbox->trail = (struct fc_trail){0};
}

bool fc_inbox_feed(struct fc_inbox *inbox, const uint8_t *data, size_t size, fc_deliver *deliver,
                   void *context, farcall_error **error) {
    struct fc_bytes input = {(uint8_t *)data, size}, record;
    bool going = true;
    while (going && input.size) {
        if (trail_is_over(&inbox->trail)) {
            enum fc_cut cut = fc_cut_record(&inbox->partial, &input, FC_MAX_ENCODED, &record);
            if (cut != FC_CUT_RECORD)
                return cut == FC_CUT_MORE || fc_cut_failed(cut, error);
            if (!fc_decode(record.data, record.size, &inbox->waiting, &inbox->trail.blobs, error))
                return false;
            fc_buffer_reset(&inbox->partial);
        } else {
            struct fc_bytes piece = next_piece(&inbox->trail, input.size);
            memcpy(piece.data, input.data, piece.size);
            skip_bytes(&input, piece.size);
        }
        if (trail_is_over(&inbox->trail)) {
            going = deliver(context, &inbox->waiting);
            forget_waiting(inbox);
        }
    }
    return going;
}

uint8_t *fc_inbox_feed_in_place(struct fc_inbox *inbox, size_t size) {
    return step_within_blob(&inbox->trail, size);
}

void fc_inbox_release(struct fc_inbox *inbox) {
    forget_waiting(inbox);
    fc_buffer_release(&inbox->partial);
}
