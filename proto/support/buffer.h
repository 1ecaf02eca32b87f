/* Growing bytes. All zero is empty. A failed allocation sticks in `failed` and drops later writes,
 * so that a run of writes is checked once. */
#ifndef FC_SUPPORT_BUFFER_H
#define FC_SUPPORT_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct fc_buffer {
    char *data; /* always followed by a NUL */
    size_t size, capacity;
    bool failed;
};

bool fc_buffer_grow(struct fc_buffer *buffer, size_t more);

/* Makes room for so many more bytes and a NUL. False if the buffer has failed. */
static inline bool fc_buffer_reserve(struct fc_buffer *buffer, size_t more) {
    bool has_room = !buffer->failed && more < buffer->capacity - buffer->size;
    return has_room || fc_buffer_grow(buffer, more);
}

/* Inline, as messages and JSON are written a few bytes at a time. */
static inline void fc_buffer_add(struct fc_buffer *buffer, const void *data, size_t size) {
    if (!fc_buffer_reserve(buffer, size) || !size)
        return;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

static inline void fc_buffer_add_text(struct fc_buffer *buffer, const char *text) {
    fc_buffer_add(buffer, text, strlen(text));
}

void fc_buffer_printf(struct fc_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The contents as a string; "" when there are none. */
const char *fc_buffer_text(const struct fc_buffer *buffer);

/* Hands the string to the caller and empties the buffer. NULL if a write failed. */
char *fc_buffer_take(struct fc_buffer *buffer);

void fc_buffer_drop_front(struct fc_buffer *buffer, size_t size);
void fc_buffer_truncate(struct fc_buffer *buffer, size_t size);

/* Empties it, and frees its memory unless that is small. */
void fc_buffer_reset(struct fc_buffer *buffer);
void fc_buffer_release(struct fc_buffer *buffer);

#endif
