/* Tasks whose jobs cannot be made or submitted yet. They take results, or follow one that does. */
#include "launcher/client/tasks/queue.h"

#include "launcher/jobs/job.h"

#include <assert.h>
#include <stdlib.h>

static bool follows_deferred(struct fc_task_queue *queue, const struct fc_task_input *input) {
    for (size_t i = 0; i < input->after_count; i++) {
        const struct fc_queued_task *before = fc_queue_find_unfinished(queue, input->after[i]);
        if (before && before->deferred_after)
            return true;
    }
    return false;
}

bool fc_queue_defer(struct fc_task_queue *queue, struct fc_queued_task *task) {
    struct fc_task_input *input = &task->input;
    if (!input->result_count && (input->refusal || !follows_deferred(queue, input)))
        return false;
    task->deferred_after = reallocarray(NULL, input->after_count, sizeof *input->after);
    if (!task->deferred_after) {
        fc_error_set_no_memory(&input->refusal);
        return false;
    }
    input->after =
        memcpy(task->deferred_after, input->after, input->after_count * sizeof *input->after);
    task->next_waiter = queue->woken;
    queue->woken = task;
    return true;
}

void fc_queue_pass_on(struct fc_task_queue *queue, struct fc_queued_task *task) {
    bool may_be_wanted =
        (queue->keeps_named && task->input.id) || fc_kept_is_wanted(&queue->kept, task->input.line);
    if (may_be_wanted && fc_task_status(task) == FARCALL_OK) {
        farcall_value *whole = fc_task_result(task);
        if (farcall_value_get(whole, "result"))
            fc_kept_put(&queue->kept, task->input.line, farcall_value_get(whole, "result"));
        farcall_value_free(whole);
    }
    for (struct fc_queued_task *waiter; (waiter = task->first_waiter);) {
        task->first_waiter = waiter->next_waiter;
        waiter->next_waiter = queue->woken;
        queue->woken = waiter;
    }
}

/* False if all that it follows have finished. */
static bool wait_for_next(struct fc_task_queue *queue, struct fc_queued_task *task) {
    for (; task->finished_after < task->input.after_count; task->finished_after++) {
        struct fc_queued_task *before =
            fc_queue_find_unfinished(queue, task->input.after[task->finished_after]);
        if (before) {
            task->next_waiter = before->first_waiter;
            before->first_waiter = task;
            return true;
        }
    }
    return false;
}

void fc_queue_wake_early(struct fc_task_queue *queue, struct fc_queued_task *task) {
    const struct fc_task_input *input = &task->input;
    assert(task->deferred_after && input->refusal);
    struct fc_queued_task *before = NULL;
    if (task->finished_after < input->after_count)
        before = fc_queue_find_unfinished(queue, input->after[task->finished_after]);
    task->finished_after = input->after_count;
    if (!before)
        return;
    struct fc_queued_task **place = &before->first_waiter;
    while (*place && *place != task)
        place = &(*place)->next_waiter;
    if (!*place)
        return; /* it is among the woken already */
    *place = task->next_waiter;
    task->next_waiter = queue->woken;
    queue->woken = task;
}

struct filling {
    const struct fc_kept_results *kept;
    const uint32_t *next_line;
    farcall_error **error;
};

static farcall_value *take_result(void *context, const farcall_value *id) {
    struct filling *filling = context;
    uint32_t line = *filling->next_line++;
    const farcall_value *result = fc_kept_find(filling->kept, line);
    (void)id;
    if (!result)
        fc_error_set(filling->error, FARCALL_BAD_INPUT,
                     "the result of the task on line %u is no longer kept. A stream keeps the last "
                     "%d results that have an \"id\", up to %d MiB; a task file has no such limit",
                     line, FC_MOST_UNWANTED, FC_MOST_UNWANTED_MEBIBYTES);
    return fc_value_share(result);
}

static void fill_in_results(struct fc_task_queue *queue, struct fc_task_input *input) {
    struct filling filling = {&queue->kept, input->after, &input->refusal};
    farcall_value *task = fc_flow_fill(input->unfilled, take_result, &filling);
    farcall_job *job = task ? farcall_job_from_task(task, queue->options, &input->refusal) : NULL;
    farcall_value_free(task);
    if (!job) {
        fc_error_set_no_memory(&input->refusal);
        return;
    }
    job->known_as = input->job;
    input->job = job;
}

struct fc_queued_task *fc_queue_next_woken(struct fc_task_queue *queue) {
    struct fc_queued_task *task;
    do {
        if (!(task = queue->woken))
            return NULL;
        queue->woken = task->next_waiter;
    } while (wait_for_next(queue, task));

    struct fc_task_input *input = &task->input;
    assert(task->deferred_after && input->result_count <= input->after_count);
    fc_queue_look_at_earlier(queue, input);
    if (input->result_count && !input->refusal)
        fill_in_results(queue, input);
    for (size_t i = 0; i < input->result_count; i++)
        fc_kept_give_up(&queue->kept, input->after[i]);
    return task;
}
