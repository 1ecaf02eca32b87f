#include "launcher/cli/tasks/taskfile.h"

#include <stdarg.h>
#include <string.h>

bool cli_taskfile_fail(struct cli_taskfile *file, uint32_t line, const char *format, ...) {
    va_list arguments;
    int length =
        snprintf(file->problem, sizeof file->problem, "%.400s:%u: ", file->lines->name, line);
    va_start(arguments, format);
    vsnprintf(file->problem + length, sizeof file->problem - (size_t)length, format, arguments);
    va_end(arguments);
    return false;
}

static const char *advice_for(const char *text, size_t size) {
    size_t start = strspn(text, " \t");
    while (size > start + 1 && strchr(" \t", text[size - 1]))
        size--;
    if (text[start] == '[' || text[size - 1] == ',' || text[size - 1] == '{')
        return ". A task file has one whole object on each line, with no brackets or commas "
               "between them; `jq -c '.[]'` or `jq -c .` converts other JSON";
    if (text[start] != '{')
        return ". Each line is a JSON object, such as {\"exec\":[\"python\",\"a.py\"]}. For plain "
               "lines, see `farcall exec --each-line`";
    return "";
}

farcall_value *cli_taskfile_parse(struct cli_taskfile *file, const struct fc_text_line *line) {
    const char *text = file->lines->text.data + line->start;
    farcall_error *error = NULL;
    farcall_value *task = farcall_value_from_json(text, line->size, &error);
    if (farcall_value_type(task) == FARCALL_MAP)
        return task;
    cli_taskfile_fail(file, line->number, "%s%s",
                      error ? farcall_error_message(error) : "this is not a task",
                      advice_for(text, line->size));
    farcall_error_free(error);
    farcall_value_free(task);
    return NULL;
}

/* 7 and "7" are one id. NULL for a value that cannot be an id. */
static const char *id_text(char number[24], const farcall_value *id) {
    const char *text = farcall_value_as_string(id);
    if (farcall_value_type(id) == FARCALL_INT)
        snprintf(number, 24, "%lld", (long long)farcall_value_as_int(id));
    else if (farcall_value_type(id) == FARCALL_UINT)
        snprintf(number, 24, "%llu", (unsigned long long)farcall_value_as_uint(id));
    else
        return text && *text && strlen(text) == farcall_value_length(id) ? text : NULL;
    return number;
}

bool cli_taskfile_claim_id(struct cli_taskfile *file, const farcall_value *task, uint32_t line) {
    char number[24];
    const farcall_value *id = farcall_value_get(task, "id");
    const char *text = id_text(number, id);
    if (!text && farcall_value_type(id) != FARCALL_NIL)
        return cli_taskfile_fail(file, line, "\"id\" must be a name or a whole number");
    uint32_t earlier = cli_ids_add(&file->ids, text, line);
    if (earlier && text)
        return cli_taskfile_fail(file, line, "duplicate \"id\" '%.200s': line %u has it already",
                                 text, earlier);
    return !earlier || cli_taskfile_fail(file, line,
                                         "duplicate \"id\" '%u': it is this line's by default, "
                                         "and line %u has it already. Give this task an id",
                                         line, earlier);
}

static bool resolve_one(struct cli_taskfile *file, const farcall_value *id, uint32_t line) {
    char number[24];
    const char *text = id_text(number, id);
    uint32_t before = text ? cli_ids_find(&file->ids, text) : 0;
    if (!text)
        return cli_taskfile_fail(file, line, "\"after\" must be an id or a list of ids");
    if (!before)
        return cli_taskfile_fail(file, line, "\"after\": no %s has the id '%.200s'",
                                 file->lines->is_stream ? "earlier task" : "task", text);
    if (before == line)
        return cli_taskfile_fail(file, line, "\"after\" makes a cycle: '%.200s' comes after itself",
                                 text);
    file->after =
        cli_grow(file->after, &file->after_capacity, file->after_count + 1, sizeof before);
    file->after[file->after_count++] = before;
    return true;
}

bool cli_taskfile_resolve(struct cli_taskfile *file, const farcall_value *task, uint32_t line) {
    const farcall_value *after = farcall_value_get(task, "after");
    if (farcall_value_type(after) != FARCALL_LIST)
        return farcall_value_type(after) == FARCALL_NIL || resolve_one(file, after, line);
    for (size_t i = 0; i < farcall_value_length(after); i++)
        if (!resolve_one(file, farcall_value_at(after, i), line))
            return false;
    return true;
}

/* Parameters with one value each make an ordinary job. */
static struct cli_work make_sweep(const farcall_value *task, const farcall_options *defaults,
                                  farcall_error **error) {
    struct cli_work work = {.sweep = farcall_sweep_from_task(task, defaults, error)};
    farcall_value *swept = farcall_sweep_point(work.sweep, 0);
    if (swept && !farcall_value_length(swept)) {
        work.job = farcall_sweep_job(work.sweep, 0, error);
        farcall_sweep_free(work.sweep);
        work.sweep = NULL;
    }
    farcall_value_free(swept);
    return work;
}

struct cli_work cli_taskfile_work(struct cli_taskfile *file, const farcall_value *task,
                                  uint32_t line) {
    farcall_error *error = NULL;
    struct cli_work work =
        farcall_value_type(farcall_value_get(task, "param")) != FARCALL_NIL
            ? make_sweep(task, file->defaults, &error)
            : (struct cli_work){.job = farcall_job_from_task(task, file->defaults, &error)};
    if (error)
        cli_taskfile_fail(file, line, "%s", farcall_error_message(error));
    farcall_error_free(error);
    return work;
}
