/* Messages as a stream of plain bytes: for each a 4-byte size, its encoding, and the contents that
 * trail it. The stream may be cut anywhere. All zero is an empty box. */
#ifndef FC_PROTO_MAILBOX_H
#define FC_PROTO_MAILBOX_H

#include "proto/codec.h"

/* The trailing contents of one message, and how far they have been copied. */
struct fc_trail {
    farcall_value *blobs;
    size_t index, offset;
};

struct fc_splice;

struct fc_outbox {
    struct fc_buffer bytes;
    size_t taken;
    uint64_t spliced; /* bytes, since it was last empty */
    struct fc_splice *first_splice, *last_splice;
};

/* Shares what is large in the body, and copies the rest. Nothing is queued on failure. */
bool fc_outbox_put(struct fc_outbox *outbox, const struct fc_message *message,
                   farcall_error **error);
bool fc_outbox_is_empty(const struct fc_outbox *outbox);

/* The bytes that were put since it was last empty, which is at least what it holds. */
static inline uint64_t fc_outbox_backlog(const struct fc_outbox *outbox) {
    return outbox->bytes.size + outbox->spliced;
}

size_t fc_outbox_take(struct fc_outbox *outbox, uint8_t *into, size_t room);
/* The same with no copy, if the next `size` bytes lie within one large value; otherwise NULL. */
const uint8_t *fc_outbox_take_in_place(struct fc_outbox *outbox, size_t size);

void fc_outbox_release(struct fc_outbox *outbox);

struct fc_inbox {
    struct fc_buffer partial;
    struct fc_message waiting;
    struct fc_trail trail;
};

/* The message lives until the call returns; fc_value_share keeps its body. Returning false stops
 * the delivery, for good. */
typedef bool fc_deliver(void *context, const struct fc_message *message);

/* False if the bytes are malformed, with an error, or if `deliver` stopped it, without. */
bool fc_inbox_feed(struct fc_inbox *inbox, const uint8_t *data, size_t size, fc_deliver *deliver,
                   void *context, farcall_error **error);
/* If the next `size` bytes lie within one large value, where the caller must put them; otherwise
 * NULL, and they have to be fed. */
uint8_t *fc_inbox_feed_in_place(struct fc_inbox *inbox, size_t size);

void fc_inbox_release(struct fc_inbox *inbox);

/* Cuts records, each a 4-byte size and that many bytes, out of a stream. A record that arrives
 * whole is not copied; the others gather in `partial`. */
enum fc_cut {
    FC_CUT_MORE,
    FC_CUT_RECORD, /* *record is its payload; reset `partial` after using it */
    FC_CUT_TOO_LARGE,
    FC_CUT_NO_MEMORY
};
struct fc_bytes {
    uint8_t *data;
    size_t size;
};
enum fc_cut fc_cut_record(struct fc_buffer *partial, struct fc_bytes *input, size_t limit,
                          struct fc_bytes *record);

/* The error for either failure of fc_cut_record. Returns false. */
bool fc_cut_failed(enum fc_cut cut, farcall_error **error);

#endif
