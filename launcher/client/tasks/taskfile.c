/* The lines of a task file or stream, with their ids and what they follow. */
#include "launcher/client/tasks/sources.h"

#include "launcher/json/text.h"
#include "proto/support/array.h"

/* After so many, a stream is surely not one of tasks. */
#define MOST_BAD_LINES_IN_A_ROW 20

static const char *advise_on_syntax(const char *text, size_t size) {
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

farcall_value *fc_taskfile_parse(const struct fc_taskfile *file, const struct fc_text_line *line,
                                 farcall_error **error) {
    const char *text = fc_line_text(file->lines, line);
    farcall_error *cause = NULL;
    farcall_value *task = farcall_value_from_json(text, line->size, &cause);
    if (farcall_value_type(task) == FARCALL_MAP)
        return task;
    fc_fail_at(file->name, line->number, error, "%s%s",
               cause ? farcall_error_message(cause) : "this is not a task",
               advise_on_syntax(text, line->size));
    farcall_error_free(cause);
    farcall_value_free(task);
    return NULL;
}

/* A null counts as no key. */
static const farcall_value *find_key(const farcall_value *task, const char *key) {
    const farcall_value *item = farcall_value_get(task, key);
    return item && item->type != FARCALL_NIL ? item : NULL;
}

/* NULL for a value that cannot be an id. */
static const char *spell_id(char number[FC_TASK_NUMBER_BYTES], const farcall_value *id) {
    if (id->type == FARCALL_INT || id->type == FARCALL_UINT)
        return fc_task_name(number, id);
    const char *text = fc_plain_text_of(id);
    return text && *text ? text : NULL;
}

static bool claim_id(struct fc_taskfile *file, const farcall_value *id, uint32_t line,
                     farcall_error **error) {
    char number[FC_TASK_NUMBER_BYTES];
    const char *text = id ? spell_id(number, id) : NULL;
    if (id && !text)
        return fc_fail_at(file->name, line, error, "\"id\" must be a name or a whole number");
    uint32_t earlier = fc_ids_add(&file->ids, text, line);
    if (earlier && text)
        return fc_fail_at(file->name, line, error,
                          "duplicate \"id\" '%.200s': line %u has it already", text, earlier);
    if (earlier)
        return fc_fail_at(file->name, line, error,
                          "duplicate \"id\" '%u': it is this line's by default, and line %u has it "
                          "already. Give this task an id",
                          line, earlier);
    return !file->ids.failed || fc_fail_no_memory(error);
}

static bool resolve_id(struct fc_taskfile *file, const char *key, const farcall_value *id,
                       uint32_t line, farcall_error **error) {
    char number[FC_TASK_NUMBER_BYTES];
    const char *text = spell_id(number, id);
    if (!text)
        return fc_fail_at(file->name, line, error, "\"%s\" must be an id%s", key,
                          *key == '$' ? "" : " or a list of ids");
    uint32_t before = fc_ids_find(&file->ids, text);
    if (!before)
        return fc_fail_at(file->name, line, error, "\"%s\": no %s has the id '%.200s'", key,
                          file->order ? "task" : "earlier task", text);
    if (before == line)
        return fc_fail_at(file->name, line, error,
                          "\"%s\" makes a cycle: '%.200s' comes after itself", key, text);
    uint32_t *after =
        fc_grow(file->after, &file->after_capacity, file->after_count + 1, sizeof before);
    if (!after)
        return fc_fail_no_memory(error);
    file->after = after;
    after[file->after_count++] = before;
    return true;
}

struct resolving {
    struct fc_taskfile *file;
    uint32_t line;
    farcall_error **error;
};

static farcall_value *resolve_mark(void *context, const farcall_value *id) {
    const struct resolving *resolving = context;
    if (!resolve_id(resolving->file, "$result", id, resolving->line, resolving->error))
        return NULL;
    resolving->file->result_count++;
    return farcall_value_nil();
}

static bool resolve_results(struct fc_taskfile *file, const farcall_value *task, uint32_t line,
                            farcall_error **error) {
    file->result_count = 0;
    if (!fc_flow_has_marks(task))
        return true;
    farcall_value *filled =
        fc_flow_fill(task, resolve_mark, &(struct resolving){file, line, error});
    farcall_value_free(filled);
    return filled || fc_fail_no_memory(error);
}

bool fc_taskfile_want_results(struct fc_taskfile *file, const uint32_t *lines) {
    for (size_t i = 0; i < file->result_count; i++)
        if (!fc_kept_want(file->kept, lines[i]))
            return false;
    return true;
}

bool fc_taskfile_resolve(struct fc_taskfile *file, const farcall_value *task, uint32_t line,
                         farcall_error **error) {
    if (!resolve_results(file, task, line, error))
        return false;
    const farcall_value *after = find_key(task, "after");
    if (!after || after->type != FARCALL_LIST)
        return !after || resolve_id(file, "after", after, line, error);
    for (size_t i = 0; i < after->count; i++)
        if (!resolve_id(file, "after", after->items[i], line, error))
            return false;
    return true;
}

static farcall_value *keep_mark(void *context, const farcall_value *id) {
    farcall_value *mark = farcall_value_map();
    (void)context;
    farcall_value_put(mark, "$result", fc_value_share(id));
    return mark;
}

/* A command cannot have a map for a word, so there the marks become their JSON. */
static void make_unfilled_job(const struct fc_taskfile *file, const farcall_value *task,
                              struct fc_task_input *input, farcall_error **error) {
    farcall_value *marked = fc_flow_fill(task, keep_mark, NULL);
    if (find_key(task, "array"))
        fc_error_set(error, FARCALL_BAD_INPUT, "a task with \"array\" cannot take a \"$result\"");
    else if (!marked)
        fc_error_set_no_memory(error);
    else if ((input->job = farcall_job_from_task(marked, file->defaults, error)))
        input->unfilled = farcall_value_copy(task);
    farcall_value_free(marked);
}

/* Parameters with one value each make an ordinary job. */
static void make_work(const struct fc_taskfile *file, const farcall_value *task, bool takes_results,
                      struct fc_task_input *input, farcall_error **error) {
    if (takes_results) {
        make_unfilled_job(file, task, input, error);
        return;
    }
    if (find_key(task, "exec") && find_key(task, "array")) {
        input->sweep = fc_array_task_read(task, file->defaults, error);
        return;
    }
    if (!find_key(task, "param") || find_key(task, "exec")) {
        input->job = farcall_job_from_task(task, file->defaults, error);
        return;
    }
    input->sweep = farcall_sweep_from_task(task, file->defaults, error);
    farcall_value *swept = farcall_sweep_point(input->sweep, 0);
    if (swept && !farcall_value_length(swept)) {
        input->job = farcall_sweep_job(input->sweep, 0, error);
        farcall_sweep_free(input->sweep);
        input->sweep = NULL;
    }
    farcall_value_free(swept);
}

bool fc_taskfile_check_task(struct fc_taskfile *file, const farcall_value *task, uint32_t line,
                            bool takes_results, farcall_error **error) {
    const farcall_value *id = find_key(task, "id");
    if (!claim_id(file, id, line, error))
        return false;
    struct fc_task_input input = {line, .id = fc_value_share(id)};
    make_work(file, task, takes_results, &input, &input.refusal);
    bool good =
        (!input.refusal && fc_input_check_journal(&input, file->defaults, &input.refusal)) ||
        fc_fail_at(file->name, line, error, "%s", farcall_error_message(input.refusal));
    fc_input_release(&input);
    return good;
}

static enum fc_input_kind find_kind(const farcall_value *task, const struct fc_task_input *input) {
    if (input->sweep)
        return find_key(task, "exec") ? FC_ARRAY_LINE : FC_SWEEP_LINE;
    if (!input->job)
        return FC_BAD_LINE;
    if (find_key(task, "call"))
        return FC_CALL_LINE;
    return find_key(task, "exec") ? FC_EXEC_LINE : FC_REDUCE_LINE;
}

void fc_taskfile_take(struct fc_taskfile *file, const farcall_value *task,
                      struct fc_task_input *input) {
    const farcall_value *id = find_key(task, "id");
    farcall_error *cause = NULL;
    if (!task || (!file->order && !claim_id(file, id, input->line, &input->refusal))) {
        /* A line must not answer in the name of another. */
        if (fc_ids_add(&file->ids, NULL, input->line))
            input->id = farcall_value_nil();
        return;
    }
    input->id = fc_value_share(id);
    file->after_count = 0;
    if (fc_taskfile_resolve(file, task, input->line, &input->refusal))
        make_work(file, task, file->result_count > 0, input, &cause);
    if (cause)
        fc_fail_at(file->name, input->line, &input->refusal, "%s", farcall_error_message(cause));
    farcall_error_free(cause);
    input->kind = find_kind(task, input);
    input->is_pinned = fc_option_has(file->defaults, FC_OPT_ON) || find_key(task, "on");
    input->after = file->after;
    input->after_count = file->after_count;
    if (input->unfilled && !file->order && !fc_taskfile_want_results(file, file->after))
        fc_error_set_no_memory(&input->refusal);
    else if (input->unfilled)
        input->result_count = file->result_count;
}

static enum fc_input_step find_next_line(struct fc_taskfile *file, struct fc_text_line *line) {
    struct fc_lines *lines = file->lines;
    if (file->order) {
        if (file->given == lines->count)
            return FC_INPUT_END;
        *line = lines->all[file->order[file->given++]];
        return FC_INPUT_GOT;
    }
    if (file->bad_in_a_row == MOST_BAD_LINES_IN_A_ROW)
        snprintf(lines->problem, sizeof lines->problem,
                 "%s:%u: %d bad lines in a row; the rest was not read", lines->name, lines->number,
                 MOST_BAD_LINES_IN_A_ROW);
    return fc_lines_next(lines, line);
}

enum fc_input_step fc_taskfile_read(struct fc_taskfile *file, struct fc_task_input *input) {
    struct fc_text_line line;
    enum fc_input_step step = find_next_line(file, &line);
    if (step != FC_INPUT_GOT)
        return step;
    input->line = line.number;
    input->bytes = 4 * line.size;
    farcall_value *task = fc_taskfile_parse(file, &line, &input->refusal);
    fc_taskfile_take(file, task, input);
    farcall_value_free(task);
    file->bad_in_a_row = input->refusal ? file->bad_in_a_row + 1 : 0;
    return FC_INPUT_GOT;
}

void fc_taskfile_release(struct fc_taskfile *file) {
    fc_ids_release(&file->ids);
    free(file->after);
    free(file->order);
}
