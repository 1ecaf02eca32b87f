#include "proto/support/text.h"

#include "proto/support/array.h"
#include "proto/support/files.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define LONGEST_LINE (64 << 20)

/* Text that starts with an ASCII character shows its encoding even without a byte-order mark. */
static struct fc_encoding detect_encoding(const char *start, size_t size) {
    if (size >= 4 && (!memcmp(start, "\xff\xfe\0\0", 4) || !memcmp(start, "\0\0\xfe\xff", 4)))
        return (struct fc_encoding){4, .is_big_endian = !start[0]};
    if (size >= 2 && (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2)))
        return (struct fc_encoding){2, .is_big_endian = start[0] == '\xfe'};
    if (size >= 4 && start[0] && !start[1] && !start[3])
        return (struct fc_encoding){2, .is_big_endian = false};
    if (size >= 4 && !start[0] && start[1] && !start[2])
        return (struct fc_encoding){2, .is_big_endian = true};
    return (struct fc_encoding){1, .is_big_endian = false};
}

static uint32_t read_unit(struct fc_encoding encoding, const char *at) {
    uint32_t unit = 0;
    for (unsigned i = 0; i < encoding.unit_bytes; i++)
        unit = unit << 8 | (uint8_t)at[encoding.is_big_endian ? i : encoding.unit_bytes - 1 - i];
    return unit;
}

/* What is no character becomes a NUL, which readers refuse. */
static void add_utf8(struct fc_buffer *text, uint32_t code) {
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        code = 0;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(first_bits[more] | code >> 6 * more)};
    for (int i = 1; i <= more; i++)
        bytes[i] = 0x80 | (code >> 6 * (more - i) & 0x3f);
    fc_buffer_add(text, bytes, (size_t)more + 1);
}

/* Returns how many bytes it has used. The rest are part of a character. */
static size_t decode_bytes(struct fc_encoding encoding, const char *data, size_t size,
                           struct fc_buffer *text) {
    size_t used = 0;
    if (encoding.unit_bytes == 1) {
        fc_buffer_add(text, data, size);
        return size;
    }
    for (; size - used >= encoding.unit_bytes; used += encoding.unit_bytes) {
        uint32_t code = read_unit(encoding, data + used);
        if (encoding.unit_bytes == 2 && code >> 10 == 0xd800 >> 10) {
            if (size - used < 4)
                break;
            uint32_t low = read_unit(encoding, data + (used += 2));
            if (low >> 10 == 0xdc00 >> 10)
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        }
        add_utf8(text, code);
    }
    return used;
}

int fc_read_text(FILE *file, size_t limit, struct fc_buffer *text) {
    struct fc_buffer bytes = {0};
    int failure = fc_read_rest(file, limit, &bytes);
    if (!failure) {
        struct fc_encoding encoding = detect_encoding(bytes.data, bytes.size);
        size_t used = decode_bytes(encoding, bytes.data, bytes.size, text);
        if (used < bytes.size || strlen(fc_buffer_text(text)) != text->size)
            failure = EILSEQ;
    }
    fc_buffer_release(&bytes);
    size_t kept = 0, first = fc_starts_with(fc_buffer_text(text), FC_BYTE_ORDER_MARK) ? 3 : 0;
    for (size_t i = first; i < text->size; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i] == '\r' ? '\n' : text->data[i];
    fc_buffer_truncate(text, kept);
    return text->failed ? ENOMEM : failure;
}

static void fail_to_read(struct fc_lines *lines, int failure) {
    snprintf(lines->problem, sizeof lines->problem, "cannot read %.200s: %s", lines->name,
             strerror(failure));
}

static void refuse_line(struct fc_lines *lines, const char *cause) {
    snprintf(lines->problem, sizeof lines->problem, "%.200s:%lu: %s", lines->name,
             lines->number + 1ul, cause);
}

/* A short first line counts as UTF-8 at once, as its writer may be waiting for an answer. */
static bool shows_encoding(const struct fc_lines *lines) {
    return lines->raw_size >= 4 || lines->has_ended ||
           (memchr(lines->raw, '\n', lines->raw_size) && lines->raw[0] != '\xff' &&
            !memchr(lines->raw, '\0', lines->raw_size));
}

static void decode_raw(struct fc_lines *lines) {
    size_t used = decode_bytes(lines->encoding, lines->raw, lines->raw_size, &lines->text);
    lines->raw_size -= used;
    memmove(lines->raw, lines->raw + used, lines->raw_size);
    if (lines->raw_size && lines->has_ended)
        add_utf8(&lines->text, 0);
    if (lines->text.failed)
        fail_to_read(lines, ENOMEM);
}

void fc_lines_fill(struct fc_lines *lines) {
    assert(lines->taken <= lines->scanned && lines->scanned <= lines->text.size);
    if (lines->is_stream && lines->taken) {
        fc_buffer_drop_front(&lines->text, lines->taken);
        lines->scanned -= lines->taken;
        lines->taken = 0;
    }
    ssize_t size =
        read(lines->file, lines->raw + lines->raw_size, sizeof lines->raw - lines->raw_size);
    if (size < 0 && errno != EINTR && errno != EAGAIN)
        fail_to_read(lines, errno);
    if (size < 0)
        return;
    lines->raw_size += (size_t)size;
    lines->has_ended = size == 0;
    if (!lines->encoding.unit_bytes && shows_encoding(lines))
        lines->encoding = detect_encoding(lines->raw, lines->raw_size);
    if (lines->encoding.unit_bytes)
        decode_raw(lines);
}

static enum fc_input_step cut_line(struct fc_lines *lines, struct fc_text_line *line) {
    char *text = lines->text.data;
    size_t size = lines->text.size;
    if (lines->is_after_return && lines->taken < size) {
        lines->scanned = lines->taken += text[lines->taken] == '\n';
        lines->is_after_return = false;
    }
    if (lines->taken == size)
        return lines->has_ended ? FC_INPUT_END : FC_INPUT_WAIT;
    size_t end = lines->scanned += strcspn(text + lines->scanned, "\r\n");
    if (end < size && !text[end])
        refuse_line(lines,
                    "this is not text: it holds a NUL or a broken character. Save it as UTF-8");
    else if (end - lines->taken > LONGEST_LINE)
        refuse_line(lines, "the line is longer than the limit of 64 MiB");
    else if (lines->number == UINT32_MAX - 1)
        refuse_line(lines, "there are more lines than the limit; split the input");
    if (*lines->problem)
        return FC_INPUT_END;
    if (end == size && !lines->has_ended)
        return FC_INPUT_WAIT;
    *line = (struct fc_text_line){lines->taken, end - lines->taken, ++lines->number};
    lines->is_after_return = text[end] == '\r';
    text[end] = '\0';
    lines->scanned = lines->taken = end + (end < size);
    return FC_INPUT_GOT;
}

/* Files that were joined have a mark each. Ctrl-Z ends a file that DOS's copy made. */
static enum fc_input_step find_line(struct fc_lines *lines, struct fc_text_line *line) {
    while (!*lines->problem) {
        enum fc_input_step step = cut_line(lines, line);
        if (step != FC_INPUT_GOT)
            return step;
        for (; fc_starts_with(fc_line_text(lines, line), FC_BYTE_ORDER_MARK); line->size -= 3)
            line->start += 3;
        const char *text = fc_line_text(lines, line);
        text += strspn(text, " \t\f\x1a");
        if (*text && !(lines->has_comments && (*text == '#' || fc_starts_with(text, "//"))))
            return FC_INPUT_GOT;
    }
    return FC_INPUT_END;
}

enum fc_input_step fc_lines_next(struct fc_lines *lines, struct fc_text_line *line) {
    if (lines->is_stream)
        return find_line(lines, line);
    if (lines->given == lines->count)
        return FC_INPUT_END;
    *line = lines->all[lines->given++];
    return FC_INPUT_GOT;
}

static void read_all_lines(struct fc_lines *lines) {
    struct fc_text_line line, *all;
    size_t capacity = 0;
    for (enum fc_input_step step; (step = find_line(lines, &line)) != FC_INPUT_END;) {
        if (step == FC_INPUT_WAIT) {
            fc_lines_fill(lines);
        } else if ((all = fc_grow(lines->all, &capacity, lines->count + 1, sizeof line))) {
            lines->all = all;
            all[lines->count++] = line;
        } else {
            fail_to_read(lines, ENOMEM);
        }
    }
}

struct fc_lines *fc_lines_open(const char *path, bool has_comments) {
    struct fc_lines *lines = calloc(1, sizeof *lines + strlen(path) + 1);
    if (!lines)
        return NULL;
    lines->has_comments = has_comments;
    lines->is_stream = strcmp(path, "-") == 0;
    lines->name = lines->is_stream ? "standard input" : memcpy(lines->path, path, strlen(path));
    if (lines->is_stream)
        return lines;
    if ((lines->file = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
        fail_to_read(lines, errno);
        return lines;
    }
    read_all_lines(lines);
    close(lines->file);
    return lines;
}

void fc_lines_close(struct fc_lines *lines) {
    if (!lines)
        return;
    free(lines->all);
    fc_buffer_release(&lines->text);
    free(lines);
}

const char *fc_find_last_line(const char *text, const char **end) {
    while (*end > text && isspace((unsigned char)(*end)[-1]))
        --*end;
    const char *line = *end;
    while (line > text && line[-1] != '\n' && line[-1] != '\r')
        line--;
    return line;
}
