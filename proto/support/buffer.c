#include "proto/support/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_CAPACITY = 4096
};

bool fc_buffer_grow(struct fc_buffer *buffer, size_t more) {
    if (buffer->failed)
        return false;
    size_t capacity = 2 * buffer->capacity + 256;
    if (capacity <= buffer->size + more)
        capacity = buffer->size + more + 1;
    char *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    buffer->data[buffer->size] = '\0';
    return true;
}

void fc_buffer_printf(struct fc_buffer *buffer, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        buffer->failed = true;
        return;
    }
    fc_buffer_add(buffer, text, (size_t)size);
    free(text);
}

const char *fc_buffer_text(const struct fc_buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

char *fc_buffer_take(struct fc_buffer *buffer) {
    fc_buffer_add(buffer, "", 0);
    char *text = buffer->data;
    if (buffer->failed) {
        free(text);
        text = NULL;
    }
    *buffer = (struct fc_buffer){0};
    return text;
}

void fc_buffer_drop_front(struct fc_buffer *buffer, size_t size) {
    if (!buffer->data)
        return;
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    fc_buffer_truncate(buffer, buffer->size - size);
}

void fc_buffer_truncate(struct fc_buffer *buffer, size_t size) {
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void fc_buffer_reset(struct fc_buffer *buffer) {
    if (buffer->capacity > SMALL_CAPACITY)
        fc_buffer_release(buffer);
    buffer->failed = false;
    fc_buffer_truncate(buffer, 0);
}

void fc_buffer_release(struct fc_buffer *buffer) {
    free(buffer->data);
    *buffer = (struct fc_buffer){0};
}
