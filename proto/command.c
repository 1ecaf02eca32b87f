#include "proto/command.h"

#include "proto/inheritance.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    TAIL_BYTES = 16 << 10
};

static bool is_long(const struct fc_stream_end *end) {
    return end->size > FC_SHORT_OUTPUT_BYTES;
}

void fc_stream_end_add(struct fc_stream_end *end, const char *data, size_t size) {
    fc_buffer_add(&end->text, data, size);
    end->size += size;
    if (is_long(end) && !end->text.failed && end->text.size > TAIL_BYTES)
        fc_buffer_drop_front(&end->text, end->text.size - TAIL_BYTES);
}

/* A tail starts with a whole line, or at least with a whole UTF-8 character. */
static size_t start_of_tail(const struct fc_buffer *text) {
    const char *line_end = text->size ? memchr(text->data, '\n', text->size - 1) : NULL;
    size_t start = 0;
    if (line_end)
        return (size_t)(line_end - text->data) + 1;
    while (start < 3 && start < text->size && (text->data[start] & 0xc0) == 0x80)
        start++;
    return start;
}

void fc_stream_end_report(const struct fc_stream_end *end, enum fc_stream_number stream,
                          farcall_value *result) {
    const char *name = fc_stream_name(stream);
    size_t start = is_long(end) ? start_of_tail(&end->text) : 0;
    char key[32];
    farcall_value_put(
        result, name,
        fc_value_blob(FARCALL_STRING, fc_buffer_text(&end->text) + start, end->text.size - start));
    snprintf(key, sizeof key, "%s_bytes", name);
    if (is_long(end))
        fc_put_count(result, key, end->size);
}

/* `first` may be NULL. */
static farcall_value *pack_after(const char *first, const char *const *words, size_t count) {
    size_t size = first ? strlen(first) + 1 : 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(words[i]) + 1;
    farcall_value *packed = fc_value_blob(FARCALL_BYTES, NULL, size);
    if (!packed)
        return NULL;
    char *end = first ? stpcpy(packed->data, first) + 1 : packed->data;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, words[i]) + 1;
    return packed;
}

farcall_value *fc_pack_words(const char *const *words, size_t count) {
    return pack_after(NULL, words, count);
}

farcall_value *fc_pack_own_environment(void) {
    char first[sizeof FC_INHERITANCE_VARIABLE + FC_INHERITANCE_BYTES];
    struct fc_inheritance inheritance;
    fc_inheritance_of_submitter(&inheritance);
    fc_inheritance_write(&inheritance, stpcpy(first, FC_INHERITANCE_VARIABLE "="));
    size_t count = 0;
    while (environ && environ[count])
        count++;
    return pack_after(first, (const char *const *)environ, count);
}

void fc_unpack_words(struct fc_words *words, const farcall_value *packed) {
    if (farcall_value_type(packed) != FARCALL_BYTES)
        return;
    for (size_t at = 0; at < packed->size; at += strlen(packed->data + at) + 1)
        fc_words_add(words, packed->data + at);
}
