/* Messages as msgpack. Large strings, bytes and arrays are left out of the encoding: their contents
 * follow it on the wire, in order, so that neither side holds a second copy. */
#ifndef FC_PROTO_CODEC_H
#define FC_PROTO_CODEC_H

#include "proto/error.h"
#include "proto/message.h"
#include "proto/support/buffer.h"

#define FC_MAX_ENCODED (64u << 20)

/* Contents trail when they are this large, or once the encoding has grown to FC_INLINE_TOTAL. */
#define FC_INLINE_BLOB 4096
#define FC_INLINE_TOTAL (1u << 20)

enum fc_extension {
    FC_EXT_UINT = 1,        /* 8 bytes; msgpack's own integers forget whether they were unsigned */
    FC_EXT_ARRAY,           /* dtype, rank, 8 bytes an extent, then the data unless it trails */
    FC_EXT_TRAILING_STRING, /* 8 bytes of size */
    FC_EXT_TRAILING_BYTES
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the wire is little-endian");

/* Appends the encoding to `into`. Values whose contents must trail are added to *trailing, a list
 * that is made when first needed. */
bool fc_encode(const struct fc_message *message, struct fc_buffer *into, farcall_value **trailing,
               farcall_error **error);

/* The values added to *trailing are part of the body, and wait for their contents. */
bool fc_decode(const void *data, size_t size, struct fc_message *message, farcall_value **trailing,
               farcall_error **error);

#endif
