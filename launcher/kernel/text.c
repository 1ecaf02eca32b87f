#include "launcher/kernel/text.h"

#include "proto/signature.h"
#include "proto/support/text.h"
#include "proto/tokens.h"

#include <errno.h>
#include <string.h>

static bool read_text(FILE *file, const char *name, struct fc_buffer *text, farcall_error **error) {
    int failure = fc_read_text(file, FC_MAX_SOURCE_BYTES, text);
    if (failure == EFBIG)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s is over %d MiB, the limit of a kernel's source", name,
                       FC_MAX_SOURCE_BYTES >> 20);
    if (failure == EILSEQ)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s is not C source: it holds zero bytes. Give the kernel's .c file, saved "
                       "as UTF-8",
                       name);
    return !failure ||
           fc_fail(error, FARCALL_BAD_INPUT, "cannot read %s: %s", name, strerror(failure));
}

static void end_line(struct fc_buffer *text) {
    size_t size = text->size;
    while (size && (text->data[size - 1] == ' ' || text->data[size - 1] == '\t'))
        size--;
    fc_buffer_truncate(text, size);
    fc_buffer_add_text(text, "\n");
}

/* Byte-order marks, no-break spaces and DOS's end-of-file mark go too. */
static void tidy_lines(const char *at, struct fc_buffer *text) {
    for (; *at; at++) {
        if (*at == '\n') {
            end_line(text);
        } else if (fc_starts_with(at, "\ufeff")) {
            at += 2;
        } else if (fc_starts_with(at, "\u00a0")) {
            fc_buffer_add_text(text, " ");
            at++;
        } else if (*at != '\x1a') {
            fc_buffer_add(text, at, 1);
        }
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
        if (fc_starts_with(at, "/*") || fc_starts_with(at, "//")) {
            if (!(next = drop_comment(at, in_directive, code)))
                break;
            continue;
        }
        next =
            *at == '"' || *at == '\'' ? fc_skip_literal(at) : at + 1 + fc_starts_with(at, "\\\n");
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
    bool done = read_text(file, name, &bytes, error);
    if (done)
        tidy_lines(fc_buffer_text(&bytes), &text);
    done = done && !text.failed && drop_comments(fc_buffer_text(&text), name, &code, error);
    char *result = done ? fc_buffer_take(&code) : NULL;
    if (!result)
        fc_error_set_no_memory(error);
    fc_buffer_release(&bytes);
    fc_buffer_release(&text);
    fc_buffer_release(&code);
    return result;
}
