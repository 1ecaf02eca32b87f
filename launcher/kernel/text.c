#include "launcher/kernel/text.h"

#include "proto/signature.h"
#include "proto/support/buffer.h"
#include "proto/tokens.h"

#include <errno.h>
#include <string.h>

static bool read_bytes(FILE *file, const char *name, struct fc_buffer *bytes,
                       farcall_error **error) {
    char piece[16384];
    for (size_t size; bytes->size <= FC_MAX_SOURCE_BYTES && !bytes->failed &&
                      (size = fread(piece, 1, sizeof piece, file)) > 0;)
        fc_buffer_add(bytes, piece, size);
    if (ferror(file))
        return fc_fail(error, FARCALL_BAD_INPUT, "cannot read %s: %s", name, strerror(errno));
    return bytes->size <= FC_MAX_SOURCE_BYTES ||
           fc_fail(error, FARCALL_BAD_INPUT, "%s is over %d MiB, the limit of a kernel's source",
                   name, FC_MAX_SOURCE_BYTES >> 20);
}

/* Beyond ASCII only comments have a use for a character, so each becomes a stand-in. */
static void narrow_utf16(struct fc_buffer *bytes) {
    unsigned char *data = (unsigned char *)bytes->data;
    bool little = bytes->size >= 2 && data[0] == 0xff && data[1] == 0xfe;
    if (!little && !(bytes->size >= 2 && data[0] == 0xfe && data[1] == 0xff))
        return;
    size_t size = 0;
    for (size_t k = 2; k + 1 < bytes->size; k += 2) {
        unsigned unit = data[k + !little] | (unsigned)data[k + little] << 8;
        data[size++] = unit < 0x80 ? (unsigned char)unit : unit == 0xa0 ? ' ' : '@';
    }
    fc_buffer_truncate(bytes, size);
}

static void end_line(struct fc_buffer *text) {
    size_t size = text->size;
    while (size && (text->data[size - 1] == ' ' || text->data[size - 1] == '\t'))
        size--;
    fc_buffer_truncate(text, size);
    fc_buffer_add_text(text, "\n");
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Byte-order marks, no-break spaces and DOS's end-of-file mark go too. */
static void unify_lines(const char *at, struct fc_buffer *text) {
    while (*at) {
        size_t size = starts_with(at, "\xef\xbb\xbf")                          ? 3
                      : starts_with(at, "\r\n") || starts_with(at, "\xc2\xa0") ? 2
                                                                               : 1;
        if (*at == '\r' || *at == '\n')
            end_line(text);
        else if (size < 3 && *at != '\x1a')
            fc_buffer_add(text, size == 2 ? " " : at, 1);
        at += size;
    }
    if (!text->size || text->data[text->size - 1] != '\n')
        end_line(text);
}

/* Returns its end, or NULL if it has none. A directive goes on after a comment of several lines. */
static const char *drop_comment(const char *at, bool in_directive, struct fc_buffer *code) {
    const char *end = at[1] == '*' ? strstr(at + 2, "*/") : strchr(at, '\n');
    while (at[1] == '/' && end[-1] == '\\' && end[1])
        end = strchr(end + 1, '\n');
    if (!end)
        return NULL;
    fc_buffer_add_text(code, " ");
    for (const char *line = at; (line = memchr(line, '\n', (size_t)(end - line))); line++)
        fc_buffer_add_text(code, in_directive ? "\\\n" : "\n");
    return at[1] == '*' ? end + 2 : end;
}

static bool drop_comments(const char *text, const char *name, struct fc_buffer *code,
                          farcall_error **error) {
    bool in_directive = false;
    const char *at = text;
    for (const char *next; *at; at = next) {
        if (starts_with(at, "/*") || starts_with(at, "//")) {
            if (!(next = drop_comment(at, in_directive, code)))
                break;
            continue;
        }
        next = *at == '"' || *at == '\'' ? fc_skip_literal(at) : at + 1 + starts_with(at, "\\\n");
        in_directive = *at == '#' || (in_directive && *at != '\n');
        if (*at == '\n')
            end_line(code);
        else
            fc_buffer_add(code, at, (size_t)(next - at));
    }
    unsigned line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return !*at ||
           fc_fail(error, FARCALL_BAD_INPUT, "%s:%u: this comment has no end ('*/')", name, line);
}

char *fc_read_c_text(FILE *file, const char *name, farcall_error **error) {
    struct fc_buffer bytes = {0}, text = {0}, code = {0};
    bool done = read_bytes(file, name, &bytes, error);
    narrow_utf16(&bytes);
    if (done && strlen(fc_buffer_text(&bytes)) != bytes.size)
        done = fc_fail(error, FARCALL_BAD_INPUT,
                       "%s is not C source: it holds zero bytes. Give the kernel's .c file, saved "
                       "as UTF-8",
                       name);
    if (done)
        unify_lines(fc_buffer_text(&bytes), &text);
    done = done && !bytes.failed && !text.failed &&
           drop_comments(fc_buffer_text(&text), name, &code, error);
    char *result = done ? fc_buffer_take(&code) : NULL;
    if (!result)
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
    fc_buffer_release(&bytes);
    fc_buffer_release(&text);
    fc_buffer_release(&code);
    return result;
}
