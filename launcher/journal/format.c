#include "launcher/journal/format.h"

#include "kernels/reduction.h"
#include "proto/codec.h"

#include <errno.h>
#include <inttypes.h>
#include <sodium.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define LINE_START "{\"farcall\":\"journal\",\"version\":"
#define TEXT(number) #number
#define LINE(version, numerics) LINE_START TEXT(version) ",\"numerics\":" TEXT(numerics) "}\n"

static const char first_line[] = LINE(FC_JOURNAL_VERSION, FC_NUMERICS);

enum {
    CHECKSUM_BYTES = 16
};

/* It has a check of its own, so that a damaged size is never taken for a torn record. */
struct head {
    uint32_t kind, encoded_size;
    uint64_t trailing_size;
    struct fc_subject subject;
    uint8_t check[8];
};
_Static_assert(sizeof(struct head) == 56 && FC_MESSAGE_FIELDS == 5, "the format is fixed");

static void make_check(const struct head *head, uint8_t check[CHECKSUM_BYTES]) {
    crypto_generichash(check, CHECKSUM_BYTES, (const uint8_t *)head, offsetof(struct head, check),
                       NULL, 0);
}

static bool is_sound(const struct head *head) {
    uint8_t check[CHECKSUM_BYTES];
    make_check(head, check);
    return memcmp(check, head->check, sizeof head->check) == 0 && head->kind &&
           head->kind <= FC_RECORD_RESULT && head->trailing_size <= 2 * FARCALL_MAX_BYTES;
}

static uint64_t measure_record(const struct head *head) {
    return sizeof *head + head->encoded_size + head->trailing_size + CHECKSUM_BYTES;
}

bool fc_journal_write_first_line(fc_sink *sink, void *context) {
    return sink(context, first_line, strlen(first_line));
}

struct hashing_sink {
    crypto_generichash_state hash;
    fc_sink *sink;
    void *context;
};

static bool put_hashed(struct hashing_sink *out, const void *data, size_t size) {
    crypto_generichash_update(&out->hash, data, size);
    return out->sink(out->context, data, size);
}

static bool put_record(struct hashing_sink *out, struct head head, const struct fc_buffer *encoded,
                       const farcall_value *trailing) {
    uint8_t checksum[CHECKSUM_BYTES];
    size_t count = farcall_value_length(trailing);
    head.encoded_size = (uint32_t)encoded->size;
    for (size_t i = 0; i < count; i++)
        head.trailing_size += trailing->items[i]->size;
    make_check(&head, checksum);
    memcpy(head.check, checksum, sizeof head.check);
    crypto_generichash_init(&out->hash, NULL, 0, sizeof checksum);
    bool good =
        put_hashed(out, &head, sizeof head) && put_hashed(out, encoded->data, encoded->size);
    for (size_t i = 0; good && i < count; i++)
        good = put_hashed(out, trailing->items[i]->data, trailing->items[i]->size);
    crypto_generichash_final(&out->hash, checksum, sizeof checksum);
    return good && out->sink(out->context, checksum, sizeof checksum);
}

bool fc_record_write(enum fc_record_kind kind, const struct fc_subject *subject,
                     const farcall_value *body, fc_sink *sink, void *context) {
    struct hashing_sink out = {.sink = sink, .context = context};
    struct fc_buffer encoded = {0};
    farcall_value *trailing = NULL;
    bool good =
        body && !body->incomplete &&
        fc_encode(&(struct fc_message){.body = (farcall_value *)body}, &encoded, &trailing, NULL);
    errno = ENOMEM;
    good = good &&
           put_record(&out, (struct head){.kind = kind, .subject = *subject}, &encoded, trailing);
    int failure = errno;
    fc_buffer_release(&encoded);
    farcall_value_free(trailing);
    errno = failure;
    return good;
}

static bool fill_trailing(const farcall_value *trailing, const uint8_t *data, uint64_t size) {
    for (size_t i = 0; i < farcall_value_length(trailing); i++) {
        farcall_value *blob = trailing->items[i];
        if (blob->size > size)
            return false;
        memcpy(blob->data, data, blob->size);
        data += blob->size;
        size -= blob->size;
    }
    return size == 0;
}

farcall_value *fc_record_decode(const uint8_t *data, size_t size) {
    struct head head;
    uint8_t checksum[CHECKSUM_BYTES];
    if (size < sizeof head + sizeof checksum)
        return NULL;
    memcpy(&head, data, sizeof head);
    crypto_generichash(checksum, sizeof checksum, data, size - sizeof checksum, NULL, 0);
    if (!is_sound(&head) || measure_record(&head) != size ||
        memcmp(checksum, data + size - sizeof checksum, sizeof checksum) != 0)
        return NULL;
    struct fc_message message;
    farcall_value *trailing = NULL;
    data += sizeof head;
    bool good = fc_decode(data, head.encoded_size, &message, &trailing, NULL) &&
                fill_trailing(trailing, data + head.encoded_size, head.trailing_size);
    farcall_value_free(trailing);
    if (good)
        return message.body;
    farcall_value_free(message.body);
    return NULL;
}

static bool fail_to_read(FILE *stream, farcall_error **error) {
    return fc_fail(error, FARCALL_BAD_INPUT, "cannot be read: %s",
                   ferror(stream) ? strerror(errno) : "it has just become shorter");
}

static bool read_first_line(FILE *stream, farcall_error **error) {
    char line[128];
    size_t size = fread(line, 1, sizeof line - 1, stream), length = strlen(first_line);
    line[size] = '\0';
    if (ferror(stream))
        return fail_to_read(stream, error);
    if (size >= length && memcmp(line, first_line, length) == 0)
        return fseeko(stream, (off_t)length, SEEK_SET) == 0 || fail_to_read(stream, error);
    if (size < length && memcmp(line, first_line, size) == 0)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "is cut off in its first line and holds no results. Delete it");
    if (strncmp(line, LINE_START, strlen(LINE_START)) != 0)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "is some other kind of file. Give --journal a name that is not in use");
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "has a format or numerics other than this Farcall's, which are version %d and "
                   "numerics %d; its first line says which. Resume it with the release that "
                   "wrote it",
                   FC_JOURNAL_VERSION, FC_NUMERICS);
}

enum finding {
    WHOLE,
    TORN,
    DAMAGED,
    UNREADABLE
};

/* After a power cut a file may have its new size without the data, which then reads as zeros. */
static enum finding classify_mismatch(FILE *stream, const uint8_t *check, size_t size,
                                      uint64_t left) {
    int byte = 0;
    while (left && (byte = getc_unlocked(stream)) == 0)
        left--;
    if (byte == EOF)
        return UNREADABLE;
    return !left && sodium_is_zero(check, size) ? TORN : DAMAGED;
}

static enum finding check_record(FILE *stream, uint64_t left, struct head *head) {
    crypto_generichash_state hash;
    uint8_t piece[8192], checksum[CHECKSUM_BYTES];
    if (left < sizeof *head)
        return TORN;
    if (fread(head, sizeof *head, 1, stream) != 1)
        return UNREADABLE;
    if (!is_sound(head))
        return classify_mismatch(stream, head->check, sizeof head->check, left - sizeof *head);
    if (measure_record(head) > left)
        return TORN;
    crypto_generichash_init(&hash, NULL, 0, sizeof checksum);
    crypto_generichash_update(&hash, (const uint8_t *)head, sizeof *head);
    for (uint64_t rest = head->encoded_size + head->trailing_size, size; rest; rest -= size) {
        size = rest < sizeof piece ? rest : sizeof piece;
        if (fread(piece, size, 1, stream) != 1)
            return UNREADABLE;
        crypto_generichash_update(&hash, piece, size);
    }
    crypto_generichash_final(&hash, checksum, sizeof checksum);
    if (fread(piece, sizeof checksum, 1, stream) != 1)
        return UNREADABLE;
    if (memcmp(piece, checksum, sizeof checksum) == 0)
        return WHOLE;
    return classify_mismatch(stream, piece, sizeof checksum, left - measure_record(head));
}

bool fc_journal_scan(FILE *stream, uint64_t size, fc_record_visitor *visit, void *context,
                     uint64_t *end, farcall_error **error) {
    *end = 0;
    if (!size)
        return true;
    if (!read_first_line(stream, error))
        return false;
    *end = strlen(first_line);
    for (struct head head;; *end += measure_record(&head)) {
        enum finding finding = check_record(stream, size > *end ? size - *end : 0, &head);
        if (finding == TORN)
            return true;
        if (finding == UNREADABLE)
            return fail_to_read(stream, error);
        if (finding == DAMAGED)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "is damaged at byte %" PRIu64
                           ". Delete it to start again, or keep what comes "
                           "before that with `truncate -s %" PRIu64 "`",
                           *end, *end);
        if (!visit(context, head.kind, &head.subject,
                   (struct fc_extent){*end, measure_record(&head)}))
            return fc_fail(error, FARCALL_NO_MEMORY, "cannot be read: out of memory");
    }
}
