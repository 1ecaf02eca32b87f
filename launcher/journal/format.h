/* A journal's bytes: one line of text, then records. docs/reference/journal.md describes them. */
#ifndef FC_JOURNAL_FORMAT_H
#define FC_JOURNAL_FORMAT_H

#include "proto/error.h"
#include "proto/support/buffer.h"
#include "proto/value.h"

#include <stdio.h>

#define FC_JOURNAL_VERSION 1
#define FC_FINGERPRINT_BYTES 16

enum fc_record_kind {
    FC_RECORD_NONE,

    /* Of these the last of each kind counts. */
    FC_RECORD_FIRST_JOB,
    FC_RECORD_WRITER,
    FC_RECORD_WORKERS,

    /* Of these the last with each key counts. */
    FC_RECORD_PROGRESS,
    FC_RECORD_RESULT
};

struct fc_key {
    uint64_t number, part;
};

/* Which of a journal's jobs something is about, and what that job does. */
struct fc_subject {
    struct fc_key key;
    uint8_t fingerprint[FC_FINGERPRINT_BYTES];
};

/* Where a record lies in the file. The size is 0 for none. */
struct fc_extent {
    uint64_t offset, size;
};

/* False when out of memory. */
typedef bool fc_record_visitor(void *context, enum fc_record_kind kind,
                               const struct fc_subject *subject, struct fc_extent extent);

/* Checks the `size` bytes of a stream and visits each record. *end is where the last whole one
 * ends, so a torn one lies after it. The error's message continues "the journal 'NAME' ". */
bool fc_journal_scan(FILE *stream, uint64_t size, fc_record_visitor *visit, void *context,
                     uint64_t *end, farcall_error **error);

/* The body of the record that is in these bytes, or NULL if it is damaged or memory runs out. */
farcall_value *fc_record_decode(const uint8_t *data, size_t size);

/* False with errno set. */
typedef bool fc_sink(void *context, const void *data, size_t size);

bool fc_journal_write_first_line(fc_sink *sink, void *context);
bool fc_record_write(enum fc_record_kind kind, const struct fc_subject *subject,
                     const farcall_value *body, fc_sink *sink, void *context);

#endif
