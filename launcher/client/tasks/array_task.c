/* A command in a task file with the key "array": one task, with a job for each index. */
#include "launcher/client/tasks/sources.h"

#include "launcher/jobs/job.h"
#include "launcher/jobs/reduce.h"
#include "launcher/json/text.h"

struct array {
    const farcall_value *task;
    const farcall_options *defaults;
    struct fc_indices indices;
};

static farcall_value *fill_in_word(const farcall_value *word, const char *index) {
    const char *rest = fc_plain_text_of(word);
    if (!rest)
        return fc_value_share(word);
    struct fc_buffer text = {0};
    for (const char *mark; (mark = strstr(rest, "{}")); rest = mark + strlen("{}"))
        fc_buffer_printf(&text, "%.*s%s", (int)(mark - rest), rest, index);
    fc_buffer_add_text(&text, rest);
    farcall_value *filled =
        text.failed ? NULL : fc_value_blob(FARCALL_STRING, text.data, text.size);
    fc_buffer_release(&text);
    return filled;
}

static farcall_value *make_task(const farcall_value *array_task, const char *index) {
    const farcall_value *given = farcall_value_get(array_task, "exec");
    const farcall_value *folder = farcall_value_get(array_task, "cwd");
    farcall_value *task = fc_map_shallow_copy(array_task);
    farcall_value_put(task, "array", farcall_value_nil());
    if (folder)
        farcall_value_put(task, "cwd", fill_in_word(folder, index));
    if (given->type != FARCALL_LIST)
        return task;
    farcall_value *words = farcall_value_list();
    for (size_t i = 0; i < given->count; i++)
        farcall_value_append(words, fill_in_word(given->items[i], index));
    farcall_value_put(task, "exec", words);
    return task;
}

static farcall_job *make_next_job(void *context, farcall_error **error) {
    struct array *array = context;
    char index[FC_INDEX_BYTES];
    uint64_t number = 0;
    fc_indices_next(&array->indices, &number, index);
    farcall_value *task = make_task(array->task, index);
    farcall_options *options = farcall_options_copy(array->defaults);
    bool is_ready = options && fc_value_check(task, "the task", error) &&
                    fc_export_task_id(options, number, error);
    farcall_job *job = is_ready ? farcall_job_from_task(task, options, error) : NULL;
    if (job)
        job->task_id = farcall_value_uint(number); /* the queue puts the task's own before it */
    farcall_options_free(options);
    farcall_value_free(task);
    return job;
}

farcall_sweep *fc_array_task_read(const farcall_value *task, const farcall_options *defaults,
                                  farcall_error **error) {
    struct array array = {task, .defaults = defaults};
    struct fc_buffer text = {0};
    const char *problem = fc_add_value_text(&text, farcall_value_get(task, "array"))
                              ? fc_indices_read(&array.indices, fc_buffer_text(&text))
                              : "it must be text such as \"1-100\"";
    farcall_sweep *sweep = NULL;
    if (problem)
        fc_error_set(error, FARCALL_BAD_INPUT, "\"array\": %s", problem);
    else if (array.indices.total > FARCALL_MAX_POINTS)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "\"array\": a task has at most %d indices; `farcall exec --array` takes more",
                     FARCALL_MAX_POINTS);
    else
        sweep = fc_sweep_of_jobs(array.indices.total, make_next_job, &array, error);
    fc_buffer_release(&text);
    return sweep;
}
