/* The public calls on tasks. They join one source to a queue, and own both with the input. */
#include "launcher/client/pool.h"
#include "launcher/client/tasks/queue.h"
#include "launcher/jobs/exec.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct farcall_tasks {
    farcall_options *options; /* less those that a job refuses */
    struct fc_lines *lines;   /* or NULL */
    uint64_t total;
    enum {
        FROM_PROGRAM,
        FROM_COMMANDS,
        FROM_TASKFILE
    } source;
    struct fc_commands commands;
    struct fc_taskfile file;
    uint64_t most_failures; /* or 0 */

    enum fc_input_step step; /* of the last read */
    int events;              /* an epoll of the queue's `wake`, and of a stream that is awaited */
    struct fc_task_queue queue;
    unsigned fork_depth; /* its pool's, once it has one, which may be closed first */
};

static bool is_inherited(const farcall_tasks *tasks) {
    return tasks && tasks->queue.pool && tasks->fork_depth != fc_fork_depth;
}

void farcall_tasks_free(farcall_tasks *tasks) {
    if (!tasks || is_inherited(tasks))
        return;
    fc_queue_release(&tasks->queue);
    close(tasks->events);
    fc_taskfile_release(&tasks->file);
    fc_commands_release(&tasks->commands);
    fc_lines_close(tasks->lines);
    farcall_options_free(tasks->options);
    free(tasks);
}

static bool watch_descriptor(farcall_tasks *tasks, int file) {
    return !epoll_ctl(tasks->events, EPOLL_CTL_ADD, file, &(struct epoll_event){.events = EPOLLIN});
}

static farcall_tasks *make_tasks(const farcall_options *options, farcall_error **error) {
    farcall_tasks *tasks = calloc(1, sizeof *tasks);
    if (tasks) {
        tasks->options = farcall_options_copy(options);
        fc_queue_init(&tasks->queue, tasks->options);
        tasks->events = epoll_create1(EPOLL_CLOEXEC);
    }
    if (tasks && tasks->options && watch_descriptor(tasks, tasks->queue.wake)) {
        tasks->most_failures = fc_option_whole(options, FC_OPT_MAX_FAILURES);
        fc_options_unset(tasks->options, FC_OPT_KEEP_ORDER);
        fc_options_unset(tasks->options, FC_OPT_MAX_FAILURES);
        return tasks;
    }
    fc_error_set(error, FARCALL_NO_MEMORY, "out of memory or of open files");
    farcall_tasks_free(tasks);
    return NULL;
}

static bool open_lines(farcall_tasks *tasks, const char *path, bool has_comments,
                       farcall_error **error) {
    if (!(tasks->lines = fc_lines_open(path, has_comments)))
        return fc_fail_no_memory(error);
    tasks->total = tasks->lines->count;
    return !*tasks->lines->problem ||
           fc_fail(error, FARCALL_BAD_INPUT, "%s", tasks->lines->problem);
}

/* A journal keeps no job of this kind, so only the file itself can be refused. */
static bool open_journal(const farcall_options *options, farcall_error **error) {
    farcall_job *job = fc_input_number_job(&(struct fc_task_input){0}, farcall_job_devices(error),
                                           0, options, error);
    farcall_job_free(job);
    return job != NULL;
}

static bool open_commands(farcall_tasks *tasks, size_t count, const char *const *arguments,
                          farcall_error **error) {
    const char *path = fc_option_text(tasks->options, FC_OPT_EACH_LINE);
    struct fc_commands *commands = &tasks->commands;
    if (!fc_commands_open(commands, count, arguments, tasks->options, error))
        return false;
    tasks->total = commands->total;
    if (path && !open_lines(tasks, path, false, error))
        return false;
    tasks->source = FROM_COMMANDS;
    commands->lines = tasks->lines;
    fc_exec_begin_series();
    bool is_good = fc_commands_check(commands, error);
    fc_exec_end_series();
    return is_good;
}

farcall_tasks *farcall_tasks_exec(size_t count, const char *const *arguments,
                                  const farcall_options *options, farcall_error **error) {
    farcall_tasks *tasks = make_tasks(options, error);
    if (tasks && open_commands(tasks, count, arguments, error) &&
        open_journal(tasks->options, error))
        return tasks;
    farcall_tasks_free(tasks);
    return NULL;
}

static bool open_taskfile(farcall_tasks *tasks, const char *path, farcall_error **error) {
    if (!open_lines(tasks, path, true, error))
        return false;
    const struct fc_lines *lines = tasks->file.lines = tasks->lines;
    tasks->source = FROM_TASKFILE;
    tasks->file.name = lines->name;
    if (lines->is_stream)
        return true;
    if (!lines->count)
        fc_options_notify(tasks->options, FARCALL_WARNING,
                          "the file has no tasks; nothing was run");
    for (size_t i = 0; tasks->queue.keeps_order && i < lines->count; i++)
        fc_queue_expect(&tasks->queue, lines->all[i].number);
    fc_exec_begin_series();
    bool is_good = fc_taskfile_check(&tasks->file, error);
    fc_exec_end_series();
    return is_good;
}

farcall_tasks *farcall_tasks_open(const char *path, const farcall_options *defaults,
                                  farcall_error **error) {
    farcall_tasks *tasks = make_tasks(defaults, error);
    if (!tasks)
        return NULL;
    tasks->file = (struct fc_taskfile){
        .defaults = tasks->options, .name = "task", .kept = &tasks->queue.kept};
    tasks->queue.keeps_named = !path || strcmp(path, "-") == 0;
    tasks->step = path ? FC_INPUT_GOT : FC_INPUT_END;
    if (fc_options_suit_job(tasks->options, error) &&
        (!path || open_taskfile(tasks, path, error)) && open_journal(tasks->options, error))
        return tasks;
    farcall_tasks_free(tasks);
    return NULL;
}

void farcall_tasks_start(farcall_tasks *tasks, farcall_pool *pool) {
    if (!tasks || tasks->queue.pool || tasks->queue.is_cancelled)
        return;
    tasks->queue.pool = pool;
    tasks->fork_depth = pool ? pool->fork_depth : 0;
    if (is_inherited(tasks))
        return;
    fc_queue_submit(&tasks->queue);
    eventfd_write(tasks->queue.wake, 1);
}

bool farcall_tasks_add(farcall_tasks *tasks, const farcall_value *task, farcall_error **error) {
    if (!tasks || tasks->source != FROM_PROGRAM || !tasks->queue.pool ||
        tasks->queue.is_cancelled || (error && *error))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "farcall_tasks_add needs tasks that have no file, and are started");
    if (is_inherited(tasks))
        return fc_fail_inherited(error);
    if (!fc_value_check(task, "the task", error))
        return false;
    if (tasks->queue.failure)
        fc_error_copy(error, tasks->queue.failure);
    if (!fc_queue_has_room(&tasks->queue))
        return false;
    struct fc_task_input input = {.line = ++tasks->file.given, .bytes = fc_value_weight(task)};
    uint64_t done_before = tasks->queue.done;
    fc_taskfile_take(&tasks->file, task, &input);
    fc_queue_add(&tasks->queue, &input);
    fc_queue_submit(&tasks->queue);
    if (tasks->queue.done > done_before) /* it was refused, so no future will tell of it */
        eventfd_write(tasks->queue.wake, 1);
    return true;
}

static bool wants_input(const farcall_tasks *tasks) {
    return tasks->step != FC_INPUT_END && fc_queue_has_room(&tasks->queue);
}

/* Leaves the step at FC_INPUT_WAIT, and the stream watched, only if that has nothing to read. */
static void read_tasks(farcall_tasks *tasks) {
    if (tasks->step == FC_INPUT_WAIT) {
        epoll_ctl(tasks->events, EPOLL_CTL_DEL, tasks->lines->file, NULL);
        tasks->step = FC_INPUT_GOT;
    }
    for (int turn = 0; turn < FC_TASKS_PER_TURN && wants_input(tasks); turn++) {
        struct fc_task_input input = {0};
        enum fc_input_step step = tasks->source == FROM_COMMANDS
                                      ? fc_commands_read(&tasks->commands, &input)
                                      : fc_taskfile_read(&tasks->file, &input);
        if (step == FC_INPUT_GOT) {
            fc_queue_add(&tasks->queue, &input);
        } else if (step == FC_INPUT_END) {
            tasks->step = step;
        } else if (poll(&(struct pollfd){.fd = tasks->lines->file, .events = POLLIN}, 1, 0) > 0) {
            fc_lines_fill(tasks->lines);
        } else {
            tasks->step = watch_descriptor(tasks, tasks->lines->file) ? step : FC_INPUT_GOT;
            break;
        }
    }
    fc_queue_submit(&tasks->queue);
}

static void stop_if_too_many_failed(farcall_tasks *tasks) {
    struct fc_task_queue *queue = &tasks->queue;
    bool has_more = tasks->step != FC_INPUT_END || queue->done < queue->taken;
    if (!tasks->most_failures || queue->own_failures < tasks->most_failures || !has_more ||
        queue->is_cancelled)
        return;
    fc_options_notify(tasks->options, FARCALL_WARNING,
                      "--max-failures %" PRIu64 " is reached, so the other tasks are cancelled, "
                      "and their commands have --kill-after to end",
                      tasks->most_failures);
    fc_queue_interrupt(queue);
}

static bool is_over(const farcall_tasks *tasks, farcall_error **error) {
    const struct fc_task_queue *queue = &tasks->queue;
    if (queue->is_cancelled)
        return fc_queue_has_stopped(queue);
    if (queue->failure) {
        fc_error_copy(error, queue->failure);
        return true;
    }
    if (tasks->step != FC_INPUT_END || queue->done < queue->taken)
        return false;
    if (tasks->lines && *tasks->lines->problem)
        fc_error_set(error, FARCALL_BAD_INPUT, "%s", tasks->lines->problem);
    return true;
}

farcall_value *farcall_tasks_next(farcall_tasks *tasks, double timeout, farcall_error **error) {
    double deadline = fc_deadline_after(timeout);
    farcall_value *results = NULL;
    if (!tasks || (error && *error))
        fc_error_set(error, FARCALL_BAD_INPUT, "farcall_tasks_next needs tasks");
    else if (is_inherited(tasks))
        fc_fail_inherited(error);
    else if (!(results = farcall_value_list()))
        fc_error_set_no_memory(error);
    while (results) {
        stop_if_too_many_failed(tasks);
        if (!tasks->queue.is_giving) {
            fc_exec_begin_series();
            read_tasks(tasks);
            fc_exec_end_series();
        }
        fc_queue_take_results(&tasks->queue, results);
        if (results->count)
            return results;
        if (is_over(tasks, error))
            break;
        if (tasks->step == FC_INPUT_GOT && wants_input(tasks))
            eventfd_write(tasks->queue.wake, 1);
        if (tasks->queue.pending_count || fc_now() >= deadline)
            return results;
        poll(&(struct pollfd){.fd = tasks->events, .events = POLLIN}, 1,
             fc_milliseconds_until(deadline));
    }
    farcall_value_free(results);
    return NULL;
}

int farcall_tasks_descriptor(const farcall_tasks *tasks) {
    return tasks ? tasks->events : -1;
}

farcall_value *farcall_tasks_progress(const farcall_tasks *tasks) {
    if (!tasks)
        return NULL;
    farcall_value *progress = farcall_value_map();
    FC_ADD(progress, "taken", farcall_value_uint(tasks->queue.taken));
    FC_ADD(progress, "done", farcall_value_uint(tasks->queue.done));
    FC_ADD(progress, "failed", farcall_value_uint(tasks->queue.failed));
    FC_ADD(progress, "total", farcall_value_uint(tasks->total));
    return progress;
}

void farcall_tasks_interrupt(farcall_tasks *tasks) {
    if (tasks && !is_inherited(tasks))
        fc_queue_interrupt(&tasks->queue);
}

void farcall_tasks_cancel(farcall_tasks *tasks) {
    if (tasks && !is_inherited(tasks))
        fc_queue_cancel(&tasks->queue);
}

farcall_value *farcall_tasks_list(const farcall_tasks *tasks) {
    return tasks && !is_inherited(tasks) ? fc_queue_list(&tasks->queue) : NULL;
}

bool farcall_tasks_cancel_one(farcall_tasks *tasks, const char *id) {
    return tasks && id && !is_inherited(tasks) && fc_queue_cancel_one(&tasks->queue, id);
}
