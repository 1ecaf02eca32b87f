#include "launcher/cli/tasks/stream.h"

#include <search.h>

#define PLAIN_COLOURS "\033[0m"

enum {
    LONGEST_LINE = 1 << 20 /* a longer one is printed in parts */
};

/* One of a task's two streams. */
struct side {
    struct fc_buffer rest;           /* that has come and is not printed yet */
    bool is_within_line, has_colour; /* on a terminal, without tags */
};

struct task {
    char *name; /* its id as text */
    farcall_value *id;
    struct fc_buffer tag;
    unsigned long long attempt;
    struct side sides[2];
};

static int compare_tasks(const void *one, const void *other) {
    return strcmp(((const struct task *)one)->name, ((const struct task *)other)->name);
}

static struct task *find_task(const struct cli_stream *stream, const farcall_value *id) {
    char number[FC_TASK_NUMBER_BYTES];
    struct task key = {.name = (char *)fc_task_name(number, id)};
    struct task **found = tfind(&key, &stream->tasks, compare_tasks);
    return found ? *found : NULL;
}

static struct task *add_task(struct cli_stream *stream, const farcall_value *id) {
    char number[FC_TASK_NUMBER_BYTES];
    struct task *task = cli_allocated(calloc(1, sizeof *task));
    task->name = cli_allocated(strdup(fc_task_name(number, id)));
    task->id = cli_allocated(farcall_value_copy(id));
    fc_buffer_add_text(&task->tag, "[");
    for (const unsigned char *at = (const unsigned char *)task->name; *at; at++) {
        bool is_wide_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (is_wide_control)
            fc_buffer_printf(&task->tag, "\\xc2\\x%02x", *++at);
        else
            fc_buffer_printf(&task->tag, *at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
    }
    fc_buffer_add_text(&task->tag, "] ");
    cli_allocated(tsearch(task, &stream->tasks, compare_tasks));
    return task;
}

/* Notices and the status line share the terminal, under the lock of stderr. */
static void write_text(struct cli_stream *stream, int side) {
    int to = stream->json ? 0 : side;
    bool is_shared = stream->is_terminal[to] || stream->outputs[to] == stderr;
    if (stream->text.failed)
        cli_allocated(NULL);
    if (!stream->text.size)
        return;
    if (is_shared) {
        fflush(stream->outputs[0]);
        flockfile(stderr);
        cli_show_status("");
    }
    fwrite(stream->text.data, 1, stream->text.size, stream->outputs[to]);
    if (is_shared) {
        fflush(stream->outputs[to]);
        funlockfile(stderr);
    }
    fc_buffer_truncate(&stream->text, 0);
}

static farcall_value *make_line(const char *line, size_t size) {
    if (memchr(line, '\0', size))
        return farcall_value_bytes(line, size);
    char *text = cli_allocated(strndup(line, size));
    farcall_value *value = farcall_value_string(text);
    free(text);
    return value;
}

static void add_json_line(struct fc_buffer *text, const struct task *task, int side,
                          const char *line, size_t size) {
    farcall_value *entry = farcall_value_map();
    farcall_value_put(entry, "id", farcall_value_copy(task->id));
    farcall_value_put(entry, "attempt", farcall_value_uint(task->attempt));
    farcall_value_put(entry, "stream", farcall_value_string(side ? "stderr" : "stdout"));
    farcall_value_put(entry, "line", make_line(line, size));
    char *json = cli_allocated(farcall_value_to_json(entry));
    fc_buffer_printf(text, "%s\n", json);
    farcall_free(json);
    farcall_value_free(entry);
}

/* A progress bar draws itself again after each carriage return. This is where it last did. */
static size_t find_last_drawing(const char *line, size_t size) {
    while (size && line[size - 1] == '\r')
        size--;
    while (size && line[size - 1] != '\r')
        size--;
    return size;
}

/* A task's colours end with its line, as the next may be another's. */
static void add_shown_line(struct fc_buffer *text, const struct task *task, const char *line,
                           size_t size) {
    size_t start = find_last_drawing(line, size);
    fc_buffer_add_text(text, fc_buffer_text(&task->tag));
    cli_clean_for_terminal(text, line + start, size - start, true, true);
    if (memchr(line + start, '\033', size - start))
        fc_buffer_add_text(text, PLAIN_COLOURS);
}

static void add_line(struct cli_stream *stream, const struct task *task, int side, const char *line,
                     size_t size) {
    if (stream->json) {
        add_json_line(&stream->text, task, side, line, size);
        return;
    }
    if (stream->is_terminal[side]) {
        add_shown_line(&stream->text, task, line, size);
    } else {
        fc_buffer_add(&stream->text, task->tag.data, task->tag.size);
        fc_buffer_add(&stream->text, line, size);
    }
    fc_buffer_add(&stream->text, "\n", 1);
}

/* The line that was last added to stands on the terminal's last row, cut off at its edge. */
static void show_open_line(const struct task *task, struct fc_buffer *rest) {
    struct fc_buffer line = {0};
    fc_buffer_drop_front(rest, find_last_drawing(rest->data, rest->size));
    fc_buffer_add_text(&line, "\033[?7l");
    add_shown_line(&line, task, rest->data, rest->size);
    fc_buffer_add_text(&line, "\033[?7h");
    if (cli_is_screen(stderr))
        cli_show_status(fc_buffer_text(&line));
    fc_buffer_release(&line);
}

static void print_lines(struct cli_stream *stream, struct task *task, int side, bool is_over) {
    struct fc_buffer *rest = &task->sides[side].rest;
    const char *line = fc_buffer_text(rest), *end = line + rest->size;
    for (const char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1)
        add_line(stream, task, side, line, (size_t)(stop - line));
    if (line < end && (is_over || end - line > LONGEST_LINE)) {
        add_line(stream, task, side, line, (size_t)(end - line));
        line = end;
    }
    fc_buffer_drop_front(rest, rest->size - (size_t)(end - line));
    write_text(stream, side);
    if (rest->size && stream->is_terminal[side] && !stream->json)
        show_open_line(task, rest);
}

static void print_to_terminal(struct cli_stream *stream, struct side *side, bool is_over) {
    struct fc_buffer *text = &stream->text, *rest = &side->rest;
    size_t taken = cli_clean_for_terminal(text, fc_buffer_text(rest), rest->size, false, is_over);
    fc_buffer_drop_front(rest, taken);
    if (text->size) {
        side->is_within_line = text->data[text->size - 1] != '\n';
        side->has_colour |= memchr(text->data, '\033', text->size) != NULL;
    }
    if (is_over && side->has_colour)
        fc_buffer_add_text(text, PLAIN_COLOURS);
    if (is_over && side->is_within_line)
        fc_buffer_add_text(text, "\n");
    if (is_over)
        side->has_colour = side->is_within_line = false;
}

static void print_rest(struct cli_stream *stream, struct task *task, int side, bool is_over) {
    struct fc_buffer *rest = &task->sides[side].rest;
    if (rest->failed)
        cli_allocated(NULL);
    if (stream->json || stream->is_tagged) {
        print_lines(stream, task, side, is_over);
        return;
    }
    if (stream->is_terminal[side]) {
        print_to_terminal(stream, &task->sides[side], is_over);
    } else {
        fc_buffer_add(&stream->text, fc_buffer_text(rest), rest->size);
        fc_buffer_reset(rest);
    }
    write_text(stream, side);
}

static void end_attempt(struct cli_stream *stream, struct task *task) {
    for (int side = 0; side < 2; side++)
        print_rest(stream, task, side, true);
    fflush(stream->outputs[0]);
}

static void begin_attempt(struct cli_stream *stream, const farcall_value *piece) {
    const farcall_value *id = farcall_value_get(piece, "id");
    struct task *task = find_task(stream, id);
    if (task) {
        end_attempt(stream, task);
        cli_note(FARCALL_NOTE, "%sattempt %llu begins on %.64s",
                 stream->is_tagged ? fc_buffer_text(&task->tag) : "", cli_count(piece, "attempt"),
                 cli_text(piece, "host"));
    } else {
        task = add_task(stream, id);
    }
    task->attempt = cli_count(piece, "attempt");
}

static void print_piece(struct cli_stream *stream, const farcall_value *piece) {
    const farcall_value *data = farcall_value_get(piece, "data");
    struct task *task = find_task(stream, farcall_value_get(piece, "id"));
    int side = cli_says(piece, "stream", "stderr");
    if (!task || !data)
        return;
    fc_buffer_add(&task->sides[side].rest, farcall_value_data(data), farcall_value_length(data));
    print_rest(stream, task, side, false);
}

void cli_stream_print(struct cli_stream *stream, const farcall_value *pieces) {
    FC_EACH (piece, pieces) {
        if (cli_flag(piece, "streamed"))
            begin_attempt(stream, piece);
        else
            print_piece(stream, piece);
    }
    fflush(stream->outputs[0]);
}

static void end_task(struct cli_stream *stream, struct task *task) {
    end_attempt(stream, task);
    tdelete(task, &stream->tasks, compare_tasks);
    for (int side = 0; side < 2; side++)
        fc_buffer_release(&task->sides[side].rest);
    fc_buffer_release(&task->tag);
    farcall_value_free(task->id);
    free(task->name);
    free(task);
}

bool cli_stream_end_task(struct cli_stream *stream, const farcall_value *id) {
    struct task *task = stream->tasks && id ? find_task(stream, id) : NULL;
    if (!task)
        return false;
    end_task(stream, task);
    return true;
}

void cli_stream_close(struct cli_stream *stream) {
    while (stream->tasks)
        end_task(stream, *(struct task **)stream->tasks);
    fc_buffer_release(&stream->text);
}
