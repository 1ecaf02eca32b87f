/* Text as people save it: UTF-8, UTF-16 or UTF-32, with a byte-order mark or none, and with any
 * line ending. It comes out as UTF-8, either whole or as numbered lines. */
#ifndef FC_SUPPORT_TEXT_H
#define FC_SUPPORT_TEXT_H

#include "proto/support/buffer.h"

#include <stdint.h>
#include <stdio.h>

#define FC_BYTE_ORDER_MARK "\xef\xbb\xbf" /* in UTF-8 */

static inline bool fc_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The same, and moves past it if so. */
static inline bool fc_skip_start(const char **text, const char *start) {
    if (!fc_starts_with(*text, start))
        return false;
    *text += strlen(start);
    return true;
}

/* Cuts it short if need be. It is for busy paths, where snprintf would cost too much. */
static inline void fc_copy_text(char *copy, size_t room, const char *text) {
    *(char *)mempcpy(copy, text, strnlen(text, room - 1)) = '\0';
}

/* Reads a whole file, and ends its lines with \n. Returns 0 or an errno: EFBIG past `limit` bytes,
 * and EILSEQ for a NUL or a broken character. */
int fc_read_text(FILE *file, size_t limit, struct fc_buffer *text);

struct fc_encoding {
    unsigned unit_bytes; /* 1, 2 or 4; 0 until it is known */
    bool is_big_endian;
};

struct fc_text_line {
    size_t start, size; /* in the reader's text, where a NUL follows it */
    uint32_t number;
};

/* The lines that are not blank. A file is read whole when it is opened. Standard input is a stream,
 * which is read as it comes and not kept. */
struct fc_lines {
    const char *name; /* as messages call it */
    int file;
    bool is_stream, has_comments;
    char problem[400]; /* once this is set there are no more lines */
    struct fc_buffer text;

    struct fc_text_line *all; /* of a file */
    size_t count, given;

    size_t taken, scanned;
    uint32_t number;
    bool has_ended, is_after_return;
    struct fc_encoding encoding;
    char raw[65536];
    size_t raw_size;
    char path[];
};

enum fc_input_step {
    FC_INPUT_GOT,
    FC_INPUT_WAIT, /* until the stream is readable, and then call fc_lines_fill */
    FC_INPUT_END
};

/* "-" is standard input. Comments are lines that start with # or //. It is NULL only when out of
 * memory; other failures set `problem`. */
struct fc_lines *fc_lines_open(const char *path, bool has_comments);
void fc_lines_close(struct fc_lines *lines);

/* The text of a stream's line lives until the next fill. */
enum fc_input_step fc_lines_next(struct fc_lines *lines, struct fc_text_line *line);
void fc_lines_fill(struct fc_lines *lines);

static inline const char *fc_line_text(const struct fc_lines *lines,
                                       const struct fc_text_line *line) {
    return lines->text.data + line->start;
}

/* The start of the last line that is not blank, and its end in `*end`. A progress bar may have left
 * its text before a carriage return. */
const char *fc_find_last_line(const char *text, const char **end);

#endif
