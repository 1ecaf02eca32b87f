#include "launcher/kernel/source.h"

#include "launcher/kernel/text.h"
#include "proto/signature.h"
#include "proto/support/buffer.h"
#include "proto/tokens.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILES 256

/* <farcall/kernel.h> comes before every kernel, with all that a kernel can use of the others. */
#define PROVIDED_HEADERS                                                                           \
    "farcall/kernel.h math.h float.h limits.h stdint.h inttypes.h stdbool.h stddef.h stdlib.h "    \
    "stdio.h string.h assert.h"

struct gathering {
    struct fc_buffer source;
    struct known_file {
        dev_t device;
        ino_t inode;
        bool is_open;
    } files[MAX_FILES];
    size_t file_count;
    farcall_error **error;
};

struct place {
    const char *path;
    unsigned line;
    size_t file;
    bool is_once;
};

static bool gather_file(struct gathering *gathering, FILE *file, const char *path);

static void add_quoted(struct fc_buffer *source, const char *text) {
    fc_buffer_add_text(source, "\"");
    for (; *text; text++)
        fc_buffer_printf(source, "%s%c", *text == '"' || *text == '\\' ? "\\" : "",
                         (unsigned char)*text < ' ' ? '?' : *text);
    fc_buffer_add_text(source, "\"\n");
}

static void mark_line(struct fc_buffer *source, const char *path, unsigned line) {
    fc_buffer_printf(source, "#line %u ", line);
    add_quoted(source, path);
}

/* What cannot be included is the compiler's to refuse, since it may stand under an #if. */
static void add_refusal(struct fc_buffer *source, const char *path, bool is_local, int cause) {
    char words[PATH_MAX + 256];
    if (is_local)
        snprintf(words, sizeof words, "cannot include %s: %s", path, strerror(cause));
    else
        snprintf(words, sizeof words,
                 "a kernel cannot include %s. It has <farcall/kernel.h>, and its own files if "
                 "they are named in quotes",
                 path);
    fc_buffer_add_text(source, "#error ");
    add_quoted(source, words);
}

static bool include_file(struct gathering *gathering, const struct place *place,
                         struct fc_span target) {
    bool is_local = *target.text == '"', is_named = is_local || *target.text == '<';
    struct fc_span name = {target.text + is_named, (int)strcspn(target.text + is_named, "\">\n")};
    const char *slash = strrchr(place->path, '/');
    int folder = is_local && slash && *name.text != '/' ? (int)(slash + 1 - place->path) : 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%.*s", folder, place->path, FC_SPAN_PARTS(name));
    FILE *file = is_local ? fopen(path, "rbe") : NULL;
    if (file)
        return gather_file(gathering, file, path);
    if (!fc_span_is_among(name, PROVIDED_HEADERS))
        add_refusal(&gathering->source, path, is_local, errno);
    return true;
}

static struct fc_span word_at(const char *at) {
    at += strspn(at, " \t");
    return (struct fc_span){at, (int)strspn(at, "abcdefghijklmnopqrstuvwxyz")};
}

/* A #line mark that a compiler skips counts for nothing, so each branch of an #if gets one. */
static bool add_line(struct gathering *gathering, struct place *place, struct fc_span line) {
    const char *start = line.text + strspn(line.text, " \t");
    struct fc_span directive = *start == '#' ? word_at(start + 1) : (struct fc_span){start, 0};
    struct fc_span rest = word_at(directive.text + directive.size);
    if (fc_span_is(directive, "include")) {
        if (!include_file(gathering, place, rest))
            return false;
    } else if (fc_span_is(directive, "pragma") && fc_span_is(rest, "once") && !place->is_once) {
        fc_buffer_printf(&gathering->source, "#ifndef FC_ONCE_%zu\n#define FC_ONCE_%zu\n",
                         place->file, place->file);
        place->is_once = true;
    } else {
        fc_buffer_add(&gathering->source, line.text, (size_t)line.size);
        if (!fc_span_is_among(directive, "else elif endif"))
            return true;
    }
    mark_line(&gathering->source, place->path, place->line);
    return true;
}

static bool add_lines(struct gathering *gathering, struct place place, const char *text) {
    mark_line(&gathering->source, place.path, place.line);
    while (*text) {
        struct fc_span line = {text, 0};
        do {
            text = strchr(text, '\n') + 1;
            place.line++;
        } while (*text && text - line.text > 1 && text[-2] == '\\');
        line.size = (int)(text - line.text);
        if (!add_line(gathering, &place, line))
            return false;
        if (gathering->source.size > FC_MAX_SOURCE_BYTES)
            return fc_fail(gathering->error, FARCALL_BAD_INPUT,
                           "%s: with its includes the kernel's source is over the limit of %d MiB",
                           place.path, FC_MAX_SOURCE_BYTES >> 20);
    }
    fc_buffer_add_text(&gathering->source, place.is_once ? "\n#endif\n" : "\n");
    return true;
}

/* The file's number, or MAX_FILES if there is no room for another. */
static size_t number_file(struct gathering *gathering, FILE *file) {
    struct stat status = {0};
    fstat(fileno(file), &status);
    size_t k = 0;
    while (k < gathering->file_count && (gathering->files[k].device != status.st_dev ||
                                         gathering->files[k].inode != status.st_ino))
        k++;
    if (k == gathering->file_count && k < MAX_FILES)
        gathering->files[gathering->file_count++] =
            (struct known_file){status.st_dev, status.st_ino, false};
    return k;
}

/* Closes the file. One that includes itself, however indirectly, is taken to have a guard. */
static bool gather_file(struct gathering *gathering, FILE *file, const char *path) {
    size_t number = number_file(gathering, file);
    char *text = fc_read_c_text(file, path, gathering->error);
    fclose(file);
    bool done = text && (number < MAX_FILES ||
                         fc_fail(gathering->error, FARCALL_BAD_INPUT,
                                 "%s: a kernel can have at most %d files", path, MAX_FILES));
    if (done && !gathering->files[number].is_open) {
        gathering->files[number].is_open = true;
        done = add_lines(gathering, (struct place){path, 1, number, false}, text);
        gathering->files[number].is_open = false;
    }
    free(text);
    return done;
}

/* Takes NULL for a file that could not be opened. */
static char *read_source(FILE *file, const char *path, farcall_error **error) {
    if (!file) {
        fc_error_set(error, FARCALL_BAD_INPUT, "cannot read the kernel %s: %s", path,
                     strerror(errno));
        return NULL;
    }
    struct gathering gathering = {.error = error};
    char *source = gather_file(&gathering, file, path) ? fc_buffer_take(&gathering.source) : NULL;
    if (!source)
        fc_error_set_no_memory(error);
    fc_buffer_release(&gathering.source);
    return source;
}

char *fc_source_from_file(const char *path, farcall_error **error) {
    return read_source(fopen(path, "rbe"), path, error);
}

char *fc_source_from_text(const char *text, farcall_error **error) {
    return read_source(fmemopen((char *)text, strlen(text), "r"), FC_SOURCE_TEXT_NAME, error);
}
