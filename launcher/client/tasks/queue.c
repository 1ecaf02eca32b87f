#include "launcher/client/tasks/queue.h"

#include "launcher/client/pool.h"
#include "proto/support/array.h"

#include <assert.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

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
    WAITING_BYTES = 256,
    REFILL_BYTES = 1 << 20,
    RESULTS_AT_ONCE = 64,
    MOST_GIVEN_BYTES = 32 << 20 /* at once, of results that were held */
};

void fc_queue_init(struct fc_task_queue *queue, const farcall_options *options) {
    queue->options = options;
    queue->keeps_order = fc_option_has(options, FC_OPT_KEEP_ORDER);
    pthread_mutex_init(&queue->lock, NULL);
    fc_list_init(&queue->finished);
    fc_list_init(&queue->ended);
    fc_kept_init(&queue->kept);
    queue->wake = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
}

static struct fc_queued_task **find_place(struct fc_task_queue *queue, uint32_t line) {
    struct fc_queued_task **at = &queue->buckets[line % FC_TASK_BUCKETS];
    while (*at && (*at)->input.line != line)
        at = &(*at)->next_in_bucket;
    return at;
}

struct fc_queued_task *fc_queue_find_unfinished(struct fc_task_queue *queue, uint32_t line) {
    struct fc_queued_task *task = *find_place(queue, line);
    return task && !task->has_finished ? task : NULL;
}

void fc_queue_expect(struct fc_task_queue *queue, uint32_t line) {
    if (!fc_mark(&queue->marks, line, IS_TASK))
        fc_error_set_no_memory(&queue->failure);
}

static void note_result_time(struct fc_task_queue *queue, uint32_t line, uint64_t time) {
    if (line >= queue->result_time_count) {
        uint64_t *times = fc_enlarge(queue->result_times, &queue->result_time_count,
                                     2 * (size_t)line, sizeof *times);
        if (!times) {
            fc_error_set_no_memory(&queue->failure);
            return;
        }
        queue->result_times = times;
    }
    queue->result_times[line] = MAX(queue->result_times[line], time);
}

static void finish_task(struct fc_task_queue *queue, struct fc_queued_task *task) {
    assert(!task->has_finished);
    task->has_finished = true;
    fc_list_push_back(&queue->finished, &task->link);
    queue->done++;
    for (size_t point = 0; point < task->points && task->futures[point]; point++)
        if (task->futures[point]->result_time)
            note_result_time(queue, task->input.line, task->futures[point]->result_time);
    farcall_status status = fc_task_status(task);
    if (status != FARCALL_OK) {
        queue->failed++;
        queue->own_failures += status != FARCALL_SKIPPED && status != FARCALL_CANCELLED;
        fc_mark(&queue->marks, task->input.line, HAS_FAILED);
    }
    fc_queue_pass_on(queue, task);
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
        const struct fc_queued_task *before = fc_queue_find_unfinished(queue, input->after[i]);
        if (!before)
            continue;
        if (!(more = fc_grow(futures, &capacity, *count + before->points, sizeof(void *)))) {
            fc_error_set_no_memory(&queue->failure);
            break;
        }
        futures = more;
        for (size_t point = 0; point < before->points; point++)
            futures[(*count)++] = before->futures[point];
    }
    return futures;
}

/* Each command of an array has an id of its own, "TASK.INDEX". */
static farcall_value *name_index(const struct fc_task_input *input, uint64_t index) {
    char number[FC_TASK_NUMBER_BYTES];
    struct fc_buffer text = {0};
    farcall_value *of_task = fc_input_id(input);
    fc_buffer_printf(&text, "%s.%" PRIu64, fc_task_name(number, of_task), index);
    farcall_value *id = text.failed ? NULL : farcall_value_string(text.data);
    farcall_value_free(of_task);
    fc_buffer_release(&text);
    return id;
}

/* Nothing else has the job, so it may be changed. It cannot wait for tasks that have finished, so
 * it gets their results' times, by which its journal tells whether its own result is stale. */
static farcall_job *prepare_job(struct fc_task_queue *queue, const struct fc_task_input *input,
                                farcall_job *job, size_t point) {
    uint64_t index = job ? farcall_value_as_uint(job->task_id) : 0;
    job = fc_input_number_job(input, job, point, queue->options, &queue->failure);
    if (!job)
        return NULL;
    if (input->kind == FC_ARRAY_LINE) {
        farcall_value_free(job->task_id);
        job->task_id = name_index(input, index);
    }
    job->stream = queue;
    if (input->kind == FC_EXEC_LINE)
        job->task_id = fc_input_id(input);
    for (size_t i = 0; i < input->after_count; i++)
        if (input->after[i] < queue->result_time_count)
            job->earliest_result = MAX(job->earliest_result, queue->result_times[input->after[i]]);
    return job;
}

static void submit_alone(struct fc_task_queue *queue, struct fc_queued_task *task) {
    const struct fc_task_input *input = &task->input;
    farcall_error **failure = &queue->failure;
    size_t count = 0;
    farcall_future **awaited = list_awaited(queue, input, &count);
    task->sweep_replies = fc_sweep_replies_new(input->sweep, failure);
    if (!input->sweep)
        track_future(task, 0,
                     farcall_submit_after(queue->pool, input->job, awaited, count, failure));
    for (size_t point = 0; input->sweep && point < task->points; point++) {
        farcall_job *job =
            prepare_job(queue, input, farcall_sweep_job(input->sweep, point, failure), point);
        if (job) {
            job->sweep_replies = task->sweep_replies;
            job->point = point;
        }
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

/* A file's lines are read after all that they follow, so the one that is due may be far off. */
static bool has_read_next_in_order(const struct fc_task_queue *queue) {
    return *find_place((struct fc_task_queue *)queue, queue->next_in_order) != NULL;
}

bool fc_queue_has_room(const struct fc_task_queue *queue) {
    if (queue->failure || queue->is_cancelled || (queue->pending_count && !queue->pool))
        return false;
    size_t bytes = queue->bytes;
    if (queue->held_count && has_read_next_in_order(queue))
        bytes += queue->held_count * TASK_BYTES;
    /* A queue that was full waits until it can take many tasks. Taking one for each result would
     * read the environment and wake the pool's thread for every task. */
    size_t room = queue->was_full ? ROOM_BYTES - REFILL_BYTES : ROOM_BYTES;
    return bytes < room || queue->running + queue->pending_count == 0;
}

bool fc_queue_look_at_earlier(struct fc_task_queue *queue, struct fc_task_input *input) {
    bool waits = false;
    for (size_t i = 0; i < input->after_count; i++) {
        if (fc_is_marked(&queue->marks, input->after[i], HAS_FAILED))
            fc_error_set(&input->refusal, FARCALL_SKIPPED, "the task on line %u did not succeed",
                         input->after[i]);
        waits |= fc_queue_find_unfinished(queue, input->after[i]) != NULL;
    }
    return waits;
}

static size_t find_expected_bytes(const struct fc_task_input *input) {
    if (!input->sweep)
        return input->job ? input->job->expected_bytes : 0;
    farcall_job *first = farcall_sweep_job(input->sweep, 0, NULL);
    size_t bytes = first ? first->expected_bytes : 0;
    farcall_job_free(first);
    return bytes;
}

static void start_task(struct fc_task_queue *queue, struct fc_queued_task *task) {
    struct fc_task_input *input = &task->input;
    if (input->refusal) {
        finish_task(queue, task);
        return;
    }
    input->job = prepare_job(queue, input, input->job, 0);
    queue->pending[queue->pending_count++] = task;
    if (goes_alone(task) || queue->pending_count == FC_TASKS_PER_TURN)
        fc_queue_submit(queue);
}

/* Each follows another task, so the queue has its pool, and the task goes to that at once. */
static void start_woken(struct fc_task_queue *queue) {
    for (struct fc_queued_task *task;
         !queue->is_cancelled && !queue->failure && (task = fc_queue_next_woken(queue));) {
        start_task(queue, task);
        free(task->deferred_after);
        task->deferred_after = NULL;
        task->input.after = NULL;
        task->input.after_count = 0;
    }
}

void fc_queue_add(struct fc_task_queue *queue, struct fc_task_input *input) {
    assert(fc_queue_has_room(queue) && !*find_place(queue, input->line));
    if (fc_queue_look_at_earlier(queue, input))
        input->bytes += WAITING_BYTES;
    else
        input->bytes += input->kind == FC_EXEC_LINE ? COMMAND_BYTES : TASK_BYTES;
    size_t points = input->sweep && !input->refusal ? farcall_sweep_size(input->sweep) : 1;
    input->bytes += (points - 1) * TASK_BYTES + points * find_expected_bytes(input);
    struct fc_queued_task *task = malloc(sizeof *task + points * sizeof(farcall_future *));
    if (!task || !fc_mark(&queue->marks, input->line, IS_TASK)) {
        fc_error_set_no_memory(&queue->failure);
        fc_input_release(input);
        free(task);
        return;
    }
    *task = (struct fc_queued_task){*input, queue, .points = points, .points_running = points};
    for (size_t point = 0; point < points; point++)
        task->futures[point] = NULL;
    *find_place(queue, input->line) = task;
    queue->bytes += input->bytes;
    queue->was_full = queue->bytes >= ROOM_BYTES;
    queue->taken++;
    if (fc_queue_defer(queue, task))
        start_woken(queue);
    else
        start_task(queue, task);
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
        fc_backlog_take(task->futures[0]);
        if (!fc_task_met_failure(task, &queue->failure))
            finish_task(queue, task);
    }
    start_woken(queue);
}

static struct fc_queued_task *find_due(struct fc_task_queue *queue) {
    bool is_all_due = fc_queue_has_stopped(queue);
    if (!queue->keeps_order && !is_all_due) {
        struct fc_list *link = fc_list_pop_front(&queue->finished);
        return link ? FC_CONTAINER_OF(link, struct fc_queued_task, link) : NULL;
    }
    for (; (queue->bytes || queue->held_count) && queue->next_in_order < queue->marks.count;
         queue->next_in_order++) {
        if (!fc_is_marked(&queue->marks, queue->next_in_order, IS_TASK))
            continue;
        struct fc_queued_task *task = *find_place(queue, queue->next_in_order);
        if (task && (task->has_finished || is_all_due)) {
            queue->next_in_order++;
            return task;
        }
        if (!is_all_due)
            break;
    }
    return NULL;
}

/* A task that follows it keeps the future alive, but needs only its status. */
static void release_future(farcall_future *future) {
    if (!future)
        return;
    farcall_value_free(future->run.output);
    future->run.output = NULL;
    farcall_future_free(future);
}

static void release_work(struct fc_task_queue *queue, struct fc_queued_task *task) {
    fc_list_remove(&task->link);
    queue->bytes -= task->input.bytes;
    for (size_t point = 0; point < task->points; point++)
        release_future(task->futures[point]);
    fc_sweep_replies_free(task->sweep_replies);
    task->sweep_replies = NULL;
    free(task->deferred_after);
    task->deferred_after = NULL;
    fc_input_release(&task->input);
    task->input = (struct fc_task_input){.line = task->input.line};
    task->points = 0;
}

static void hold_result(struct fc_task_queue *queue, struct fc_queued_task *task) {
    farcall_value *result = fc_task_result(task);
    if (!result)
        fc_error_set_no_memory(&queue->failure);
    task->held = fc_held_put(&queue->held, result);
    task->held_status = fc_task_status(task);
    task->is_held = true;
    queue->held_count++;
    farcall_value *id = fc_value_share(task->input.id);
    enum fc_input_kind kind = task->input.kind;
    release_work(queue, task);
    task->input.id = id;
    task->input.kind = kind;
}

static void give_result(struct fc_task_queue *queue, struct fc_queued_task *task,
                        farcall_value *results) {
    farcall_value *result =
        task->is_held ? fc_held_take(&queue->held, task->held) : fc_task_result(task);
    if (!results)
        farcall_value_free(result);
    else if (!fc_value_push(results, result))
        fc_error_set(&queue->failure, FARCALL_NO_MEMORY,
                     "out of memory for a result, or its copy in TMPDIR cannot be read");
    queue->held_count -= task->is_held;
    *find_place(queue, task->input.line) = task->next_in_bucket;
    release_work(queue, task);
    free(task);
}

/* Results are given a few at a time, so that the caller finds them still in the processor's cache.
 * That is not for those that would be held if they stayed, nor for the last ones. */
static bool has_given_enough(const struct fc_task_queue *queue, const farcall_value *results) {
    if (queue->keeps_order || fc_queue_has_stopped(queue))
        return false;
    return farcall_value_length(results) >= RESULTS_AT_ONCE;
}

void fc_queue_take_results(struct fc_task_queue *queue, farcall_value *results) {
    size_t given_bytes = 0;
    if (!queue->is_giving)
        collect_ended(queue);
    while (given_bytes < MOST_GIVEN_BYTES && !has_given_enough(queue, results)) {
        struct fc_queued_task *task = find_due(queue);
        if (!task)
            break;
        given_bytes += results ? task->held.weight : 0;
        give_result(queue, task, results);
    }
    while (queue->keeps_order && !fc_list_is_empty(&queue->finished))
        hold_result(queue, FC_CONTAINER_OF(queue->finished.next, struct fc_queued_task, link));
    bool was_giving = queue->is_giving;
    queue->is_giving = !fc_list_is_empty(&queue->finished);
    if (queue->is_giving && !was_giving)
        eventfd_write(queue->wake, 1); /* for a caller that polls before it asks again */
}

static bool ask_task_to_end(struct fc_queued_task *task, enum fc_ending ending) {
    bool is_asked = false;
    for (size_t point = 0; point < task->points && task->futures[point]; point++)
        is_asked |= fc_future_ask_to_end(task->futures[point], ending);
    return is_asked;
}

/* A pool that has been closed lasts only as long as its futures. NULL if the queue holds none. */
static farcall_pool *find_pool_in_use(const struct fc_task_queue *queue) {
    for (size_t i = 0; queue->running && i < FC_TASK_BUCKETS; i++)
        for (const struct fc_queued_task *at = queue->buckets[i]; at; at = at->next_in_bucket)
            if (at->points && at->futures[0])
                return at->futures[0]->pool;
    return NULL;
}

/* All are asked at once, or the first to end would let another start or be skipped. */
static void ask_all_to_end(struct fc_task_queue *queue, enum fc_ending ending) {
    farcall_pool *pool = find_pool_in_use(queue);
    bool is_asked = false;
    queue->is_cancelled = true;
    queue->pending_count = 0;
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < FC_TASK_BUCKETS; i++)
        for (struct fc_queued_task *task = queue->buckets[i]; task; task = task->next_in_bucket)
            is_asked |= ask_task_to_end(task, ending);
    if (is_asked)
        fc_pool_unlock_and_wake(pool);
    else
        pthread_mutex_unlock(&pool->lock);
}

void fc_queue_interrupt(struct fc_task_queue *queue) {
    if (!queue->is_cancelled)
        ask_all_to_end(queue, FC_END_BY_CANCEL);
    eventfd_write(queue->wake, 1);
}

void fc_queue_cancel(struct fc_task_queue *queue) {
    ask_all_to_end(queue, FC_END_AT_ONCE);
    queue->pool = NULL;
    while (queue->running) {
        poll(&(struct pollfd){.fd = queue->wake, .events = POLLIN}, 1, -1);
        collect_ended(queue);
    }
}

void fc_queue_release(struct fc_task_queue *queue) {
    fc_queue_cancel(queue);
    fc_queue_take_results(queue, NULL);
    close(queue->wake);
    free(queue->marks.bytes);
    free(queue->result_times);
    fc_kept_release(&queue->kept);
    fc_scratch_release(&queue->held.scratch);
    farcall_error_free(queue->failure);
}
