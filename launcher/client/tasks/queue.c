#include "launcher/client/tasks/queue.h"

#include "proto/support/array.h"

#include <assert.h>
#include <poll.h>
#include <sys/eventfd.h>

enum {
    IS_TASK = 1,
    HAS_FAILED = 2
};

/* Room for 16,000 small tasks, or 4,000 commands, whose results are larger. One that waits for
 * another counts for little, so that a crowd of them does not keep others from the workers. */
enum {
    ROOM_BYTES = 32 << 20,
    TASK_BYTES = 2048,
    COMMAND_BYTES = 8192,
    WAITING_BYTES = 256
};

static struct fc_queued_task **find_place(struct fc_task_queue *queue, uint32_t line) {
    struct fc_queued_task **at = &queue->buckets[line % FC_TASK_BUCKETS];
    while (*at && (*at)->input.line != line)
        at = &(*at)->next_in_bucket;
    return at;
}

static struct fc_queued_task *find_unfinished(struct fc_task_queue *queue, uint32_t line) {
    struct fc_queued_task *task = *find_place(queue, line);
    return task && !task->has_finished ? task : NULL;
}

void fc_queue_expect(struct fc_task_queue *queue, uint32_t line) {
    if (!fc_mark(&queue->marks, line, IS_TASK))
        fc_error_set(&queue->failure, FARCALL_NO_MEMORY, "out of memory");
}

static void finish_task(struct fc_task_queue *queue, struct fc_queued_task *task) {
    assert(!task->has_finished);
    task->has_finished = true;
    fc_list_push_back(&queue->finished, &task->link);
    queue->done++;
    if (fc_task_status(task) != FARCALL_OK) {
        queue->failed++;
        fc_mark(&queue->marks, task->input.line, HAS_FAILED);
    }
}

/* It runs on the pool's thread. */
static void note_end(void *context, farcall_future *future) {
    struct fc_queued_task *task = context;
    struct fc_task_queue *queue = task->queue;
    (void)future;
    pthread_mutex_lock(&queue->lock);
    if (--task->points_running == 0) {
        if (fc_list_is_empty(&queue->ended))
            eventfd_write(queue->wake, 1);
        fc_list_push_back(&queue->ended, &task->link);
    }
    pthread_mutex_unlock(&queue->lock);
}

/* The future is NULL where the queue has failed. */
static void track_future(struct fc_queued_task *task, size_t point, farcall_future *future) {
    task->futures[point] = future;
    if (!farcall_future_on_finish(future, note_end, task))
        note_end(task, NULL);
}

static farcall_future **list_awaited(struct fc_task_queue *queue, const struct fc_task_input *input,
                                     size_t *count) {
    farcall_future **futures = NULL, **more;
    size_t capacity = 0;
    for (size_t i = 0; i < input->after_count; i++) {
        const struct fc_queued_task *before = find_unfinished(queue, input->after[i]);
        if (!before)
            continue;
        if (!(more = fc_grow(futures, &capacity, *count + before->points, sizeof(void *)))) {
            fc_error_set(&queue->failure, FARCALL_NO_MEMORY, "out of memory");
            break;
        }
        futures = more;
        for (size_t point = 0; point < before->points; point++)
            futures[(*count)++] = before->futures[point];
    }
    return futures;
}

static void submit_alone(struct fc_task_queue *queue, struct fc_queued_task *task) {
    const struct fc_task_input *input = &task->input;
    farcall_error **failure = &queue->failure;
    size_t count = 0;
    farcall_future **awaited = list_awaited(queue, input, &count);
    if (!input->sweep)
        track_future(task, 0,
                     farcall_submit_after(queue->pool, input->job, awaited, count, failure));
    for (size_t point = 0; input->sweep && point < task->points; point++) {
        farcall_job *job = farcall_sweep_job(input->sweep, point, failure);
        job = fc_input_number_job(input, job, point, queue->options, failure);
        track_future(task, point, farcall_submit_after(queue->pool, job, awaited, count, failure));
        farcall_job_free(job);
    }
    free(awaited);
}

static bool goes_alone(const struct fc_queued_task *task) {
    return task->input.sweep || task->input.after_count;
}

/* Only the last that is pending can be one that goes alone. */
void fc_queue_submit(struct fc_task_queue *queue) {
    farcall_job *jobs[FC_TASKS_PER_TURN];
    farcall_future *futures[FC_TASKS_PER_TURN];
    size_t count = 0;
    if (!queue->pool || !queue->pending_count)
        return;
    for (; count < queue->pending_count && !goes_alone(queue->pending[count]); count++)
        jobs[count] = queue->pending[count]->input.job;
    assert(count + 1 >= queue->pending_count);
    bool is_taken =
        count && farcall_submit_many(queue->pool, jobs, count, futures, &queue->failure);
    for (size_t i = 0; i < count; i++)
        track_future(queue->pending[i], 0, is_taken ? futures[i] : NULL);
    if (count < queue->pending_count)
        submit_alone(queue, queue->pending[count]);
    queue->running += queue->pending_count;
    queue->pending_count = 0;
}

bool fc_queue_has_room(const struct fc_task_queue *queue) {
    if (queue->failure || queue->is_cancelled || (queue->pending_count && !queue->pool))
        return false;
    return queue->bytes < ROOM_BYTES || queue->running + queue->pending_count == 0;
}

/* Refuses a task that follows one that has failed. Returns whether it has any to wait for. */
static bool look_at_earlier(struct fc_task_queue *queue, struct fc_task_input *input) {
    bool waits = false;
    for (size_t i = 0; i < input->after_count; i++) {
        if (fc_is_marked(&queue->marks, input->after[i], HAS_FAILED))
            fc_error_set(&input->refusal, FARCALL_SKIPPED, "the task on line %u did not succeed",
                         input->after[i]);
        waits |= find_unfinished(queue, input->after[i]) != NULL;
    }
    return waits;
}

void fc_queue_add(struct fc_task_queue *queue, struct fc_task_input *input) {
    assert(fc_queue_has_room(queue) && !*find_place(queue, input->line));
    input->job = fc_input_number_job(input, input->job, 0, queue->options, &queue->failure);
    if (look_at_earlier(queue, input))
        input->bytes += WAITING_BYTES;
    else
        input->bytes += input->kind == FC_EXEC_LINE ? COMMAND_BYTES : TASK_BYTES;
    size_t points = input->sweep && !input->refusal ? farcall_sweep_size(input->sweep) : 1;
    input->bytes += (points - 1) * TASK_BYTES;
    struct fc_queued_task *task = malloc(sizeof *task + points * sizeof(farcall_future *));
    if (!task || !fc_mark(&queue->marks, input->line, IS_TASK)) {
        fc_error_set(&queue->failure, FARCALL_NO_MEMORY, "out of memory");
        fc_input_release(input);
        free(task);
        return;
    }
    *task = (struct fc_queued_task){*input, queue, .points = points, .points_running = points};
    for (size_t point = 0; point < points; point++)
        task->futures[point] = NULL;
    *find_place(queue, input->line) = task;
    queue->bytes += input->bytes;
    queue->taken++;
    if (input->refusal) {
        finish_task(queue, task);
        return;
    }
    queue->pending[queue->pending_count++] = task;
    if (goes_alone(task) || queue->pending_count == FC_TASKS_PER_TURN)
        fc_queue_submit(queue);
}

/* A task that has met the queue's failure stays unfinished, and is given after a cancel. */
static void collect_ended(struct fc_task_queue *queue) {
    struct fc_list ended;
    fc_list_init(&ended);
    pthread_mutex_lock(&queue->lock);
    eventfd_read(queue->wake, &(eventfd_t){0});
    fc_list_take_all(&ended, &queue->ended);
    pthread_mutex_unlock(&queue->lock);
    for (struct fc_list *link; (link = fc_list_pop_front(&ended)); queue->running--) {
        struct fc_queued_task *task = FC_CONTAINER_OF(link, struct fc_queued_task, link);
        assert(queue->running);
        if (!fc_task_met_failure(task, &queue->failure))
            finish_task(queue, task);
    }
}

static struct fc_queued_task *find_due(struct fc_task_queue *queue) {
    if (!queue->keeps_order && !queue->is_cancelled) {
        struct fc_list *link = fc_list_pop_front(&queue->finished);
        return link ? FC_CONTAINER_OF(link, struct fc_queued_task, link) : NULL;
    }
    for (; queue->bytes && queue->next_in_order < queue->marks.count; queue->next_in_order++) {
        if (!fc_is_marked(&queue->marks, queue->next_in_order, IS_TASK))
            continue;
        struct fc_queued_task *task = *find_place(queue, queue->next_in_order);
        if (task && (task->has_finished || queue->is_cancelled)) {
            queue->next_in_order++;
            return task;
        }
        if (!queue->is_cancelled)
            break;
    }
    return NULL;
}

void fc_queue_take_results(struct fc_task_queue *queue, farcall_value *results) {
    collect_ended(queue);
    for (struct fc_queued_task *task; (task = find_due(queue));) {
        if (results && !fc_value_push(results, fc_task_result(task)))
            fc_error_set(&queue->failure, FARCALL_NO_MEMORY, "out of memory");
        *find_place(queue, task->input.line) = task->next_in_bucket;
        fc_list_remove(&task->link);
        queue->bytes -= task->input.bytes;
        for (size_t point = 0; point < task->points; point++)
            farcall_future_free(task->futures[point]);
        fc_input_release(&task->input);
        free(task);
    }
}

void fc_queue_cancel(struct fc_task_queue *queue) {
    queue->is_cancelled = true;
    queue->pool = NULL;
    queue->pending_count = 0;
    for (size_t i = 0; queue->running && i < FC_TASK_BUCKETS; i++)
        for (struct fc_queued_task *task = queue->buckets[i]; task; task = task->next_in_bucket)
            for (size_t point = 0; point < task->points; point++)
                farcall_future_cancel(task->futures[point]);
    while (queue->running) {
        poll(&(struct pollfd){.fd = queue->wake, .events = POLLIN}, 1, -1);
        collect_ended(queue);
    }
}
