/* Task files: their encodings and lines, ids, dependencies, and the job on each line. */
#include "launcher/client/tasks/sources.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

static const char *text_of(const struct fc_lines *lines, size_t position) {
    return lines->text.data + lines->all[position].start;
}

static void lines_are_whole(const struct fc_lines *lines) {
    for (size_t i = 0; i < lines->count; i++) {
        const struct fc_text_line *line = &lines->all[i];
        CHECK(line->size && line->start + line->size <= lines->text.size);
        CHECK(strcspn(text_of(lines, i), "\r\n") == line->size && !text_of(lines, i)[line->size]);
        CHECK(line->number > (i ? line[-1].number : 0));
    }
}

static void expect_line(const struct fc_lines *file, size_t position, const char *text,
                        uint32_t number) {
    CHECK(position < file->count && file->all[position].number == number);
    CHECK(strcmp(text_of(file, position), text) == 0);
}

/* A first line of under four bytes is taken for UTF-8 at once, lest its writer wait for ever. */
static void a_stream_reads_the_same(const struct fc_lines *file, const char *data, size_t size) {
    struct fc_lines *stream = fc_lines_open("-", true);
    struct fc_text_line line;
    size_t count = 0, sent = 0, piece = 4 + fuzz_piece_size(data, size) * (1 + size / 64);
    stream->file = memfd_create("stream", MFD_CLOEXEC);
    for (enum fc_input_step step; (step = fc_lines_next(stream, &line)) != FC_INPUT_END;) {
        if (step == FC_INPUT_GOT) {
            expect_line(file, count++, stream->text.data + line.start, line.number);
            continue;
        }
        piece = piece < size - sent ? piece : size - sent;
        CHECK(pwrite(stream->file, data + sent, piece, (off_t)sent) == (ssize_t)piece);
        sent += piece;
        fc_lines_fill(stream);
    }
    CHECK(count == file->count && !*stream->problem == !*file->problem);
    close(stream->file);
    fc_lines_close(stream);
}

static void windows_text_reads_the_same(const struct fc_lines *file, const char *text,
                                        bool is_wide) {
    fuzz_windows_file("windows.jsonl", text, is_wide);
    struct fc_lines *other = fc_lines_open("windows.jsonl", true);
    CHECK(!*other->problem && other->count == file->count);
    for (size_t i = 0; i < other->count; i++)
        expect_line(file, i, text_of(other, i), other->all[i].number);
    fc_lines_close(other);
}

/* Each line's text serves as an id, and "-" as none. A plain search must agree with the index. */
static void ids_are_found(const struct fc_lines *lines) {
    enum {
        MOST = 64
    };
    struct fc_ids ids = {0};
    char numbers[MOST][16];
    const char *names[MOST];
    for (size_t i = 0; i < lines->count && i < MOST; i++) {
        uint32_t number = lines->all[i].number;
        const char *id = strcmp(text_of(lines, i), "-") == 0 ? NULL : text_of(lines, i);
        snprintf(numbers[i], sizeof numbers[i], "%u", number);
        names[i] = id ? id : numbers[i];
        size_t first = 0;
        while (first < i && strcmp(names[first], names[i]) != 0)
            first++;
        CHECK(fc_ids_add(&ids, id, number) == (first < i ? lines->all[first].number : 0));
        CHECK(fc_ids_find(&ids, names[i]) == lines->all[first].number);
    }
    fc_ids_release(&ids);
}

/* `farcall run` reads each line again when its turn comes, and counts on it being good. */
static void each_task_follows_those_it_needs(struct fc_taskfile *file, const uint32_t *order) {
    struct fc_marks started = {0};
    for (size_t i = 0; i < file->lines->count; i++) {
        CHECK(order[i] < file->lines->count);
        const struct fc_text_line *line = &file->lines->all[order[i]];
        farcall_value *task = fc_taskfile_parse(file, line, NULL);
        file->after_count = 0;
        CHECK(task && fc_taskfile_resolve(file, task, line->number, NULL));
        for (size_t k = 0; k < file->after_count; k++)
            CHECK(fc_is_marked(&started, file->after[k], 1));
        CHECK(!fc_is_marked(&started, line->number, 1));
        fc_mark(&started, line->number, 1);
        farcall_value_free(task);
    }
    free(started.bytes);
}

static void check_tasks(struct fc_lines *lines) {
    static const char kernel[] = "FARCALL_PARAMS(a, b); FARCALL_OUTPUTS(x, y); FARCALL_KERNEL";
    fuzz_file("k.c", kernel, strlen(kernel));
    farcall_options *defaults = farcall_options_new();
    struct fc_taskfile file = {.defaults = defaults, .lines = lines, .name = lines->name};
    farcall_error *error = NULL;
    bool is_good = fc_taskfile_check(&file, &error);
    if (is_good)
        each_task_follows_those_it_needs(&file, file.order);
    CHECK(is_good ? !error : fc_starts_with(farcall_error_message(error), "tasks.jsonl:"));
    farcall_error_free(error);
    fc_taskfile_release(&file);
    farcall_options_free(defaults);
}

void fuzz_one(const char *data, size_t size) {
    fuzz_file("tasks.jsonl", data, size);
    struct fc_lines *lines = fc_lines_open("tasks.jsonl", true);
    lines_are_whole(lines);
    if (size % 4 == 0)
        a_stream_reads_the_same(lines, data, size);
    if (size % 4 == 1 && fuzz_is_plain(data, size))
        windows_text_reads_the_same(lines, data, size % 8 == 1);
    ids_are_found(lines);
    if (!*lines->problem)
        check_tasks(lines);
    fc_lines_close(lines);
}
