/* What launcher/coordinator does, less the sockets: messages become the core's events, and its
 * actions become messages. */
#include "tests/simulation/world.h"

#include <stdlib.h>
#include <string.h>

static void tell_supervisor(struct fc_worker *worker, struct message message) {
    message.line = worker_of(worker)->supervisor_line;
    if (message.line && !world.is_restarting)
        post(worker_of(worker)->node, TO_SUPERVISOR, message);
}

static void tell_executor(struct fc_worker *worker, struct message message) {
    message.line = worker_of(worker)->executor_line;
    if (!world.is_restarting)
        post(worker_of(worker)->node, TO_EXECUTOR, message);
}

static void send_task(struct fc_worker *worker, const struct fc_task *task) {
    struct job *job = job_of(task->job);
    expect(!job->settled, "a job that has settled sends no task");
    expect(job->pinned_to < 0 || (size_t)job->pinned_to == worker->id,
           "a job for one worker runs only there");
    expect(worker_of(worker)->executor_line, "tasks go to living executors");
    expect(!worker->is_leaving || fc_task_is_collection(task),
           "a worker that is leaving gets no task");
    for (size_t i = 0; i < job->need_count; i++)
        expect(job->needs[i]->settled && job->needs[i]->status == FARCALL_OK,
               "a job starts only after those that it needs have succeeded");
    tell_executor(worker,
                  (struct message){.kind = TASK,
                                   .task = task->number,
                                   .job = job,
                                   .first = task->first,
                                   .count = task->count,
                                   .attempt = (mishaps[RESTART] << 32) + task->attempts + 1,
                                   .is_short = task->is_short,
                                   .may_stop = task->is_whole,
                                   .holds = task->holding && !fc_task_is_collection(task),
                                   .collects = fc_task_is_collection(task),
                                   .place = task->holding ? fc_holding_place(task->holding) : 0});
}

static void take_back(struct fc_worker *worker, uint64_t last) {
    tell_supervisor(worker, (struct message){.kind = TAKE_BACK, .task = last});
}

static void abort_task(struct fc_worker *worker, uint64_t task, double grace) {
    tell_supervisor(worker, (struct message){.kind = ABORT, .task = task, .seconds = grace});
}

static void drop_holding(struct fc_worker *worker, unsigned place) {
    if (worker_of(worker)->executor_line)
        tell_executor(worker, (struct message){.kind = DROP, .place = place});
}

static void locate_task(struct fc_worker *worker, uint64_t task) {
    tell_supervisor(worker, (struct message){.kind = LOCATE, .task = task});
}

static void signal_task(struct fc_worker *worker, uint64_t task, int signal) {
    (void)signal;
    tell_supervisor(worker, (struct message){.kind = SIGNAL, .task = task});
}

static void expire_task(struct fc_worker *worker, uint64_t task) {
    tell_supervisor(worker, (struct message){.kind = TIME_IS_UP, .task = task});
}

static void settle_job(struct fc_scheduler *scheduler, struct fc_job *job,
                       const farcall_error *error) {
    (void)scheduler;
    if (world.is_restarting)
        return;
    if (job_of(job)->awaits_its_command && job->is_scheduled && job->plan.command_key)
        expect(!job_of(job)->copies_of_its_own, "a cancelled command settles once it has ended");
    job_settle(job_of(job), farcall_error_status(error));
}

static bool admit_job(struct fc_core *core, struct fc_job *job) {
    (void)core, (void)job;
    return true;
}

static struct fc_worker *new_worker(struct fc_core *core) {
    (void)core;
    return &((struct worker *)allocate(sizeof(struct worker)))->core;
}

static void free_worker(struct fc_worker *worker) {
    worker_of(worker)->node->worker = NULL;
    free(worker_of(worker));
}

static void start_executor(struct fc_worker *worker) {
    tell_supervisor(worker, (struct message){.kind = START,
                                             .task = worker->last_number,
                                             .other = worker->quarantine.fault != NULL});
}

static void close_executor(struct fc_worker *worker) {
    tell_executor(worker, (struct message){.kind = CLOSED});
    worker_of(worker)->executor_line = 0;
}

static void dismiss_supervisor(struct fc_worker *worker) {
    tell_supervisor(worker, (struct message){.kind = DISMISS});
}

static void close_supervisor(struct fc_worker *worker) {
    tell_supervisor(worker, (struct message){.kind = CLOSED});
    worker_of(worker)->supervisor_line = 0;
}

static void check_departure(struct fc_worker *worker) {
    if (worker->state != FC_GONE || world.is_restarting)
        return;
    if (farcall_error_status(worker->cause) == FARCALL_GPU_BROKEN) {
        mishaps[GPU_TAKEN_OUT]++;
        expect(worker_of(worker)->node->faults, "a GPU that is sound is never taken out");
    }
    if (strstr(farcall_error_message(worker->cause), "farcall scale")) {
        mishaps[SHRINKING]++;
        expect(!worker->task_count, "a worker finishes its tasks before it is given back");
        for (size_t i = 0; i < FC_MOST_HOLDINGS; i++)
            expect(!worker->holdings[i].units,
                   "a worker sends its results before it is given back");
    }
}

static void explain_silence(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text) {
    (void)core, (void)allocation;
    fc_buffer_add_text(text, "is silent");
}

static void explain_failure(struct fc_core *core, const struct fc_allocation *allocation,
                            struct fc_buffer *text, farcall_status *status) {
    (void)core, (void)allocation, (void)text;
    *status = FARCALL_WORKERS_LOST;
}

static bool review_workers(struct fc_core *core) {
    (void)core;
    return false;
}

static void give_notice(struct fc_core *core, farcall_level level, const char *text) {
    (void)core, (void)level;
    trace(NULL, text);
}

void coordinator_start(const struct fc_policy *policy) {
    static const struct fc_actions actions = {
        .tasks = {send_task, take_back, abort_task, settle_job, drop_holding, locate_task},
        .admit = admit_job,
        .new_worker = new_worker,
        .free_worker = free_worker,
        .start_executor = start_executor,
        .close_executor = close_executor,
        .dismiss_supervisor = dismiss_supervisor,
        .close_supervisor = close_supervisor,
        .note_state = check_departure,
        .signal_task = signal_task,
        .expire_task = expire_task,
        .request_workers = provider_request_workers,
        .give_back = provider_give_back,
        .explain_silence = explain_silence,
        .explain_failure = explain_failure,
        .review_workers = review_workers,
        .notice = give_notice};
    fc_core_init(&world.core, policy, &actions);
}

/* As if it were killed: nobody hears a word. The calls only free its memory. */
void coordinator_stop(void) {
    world.is_restarting = true;
    fc_error_set(&world.core.failure, FARCALL_CANCELLED, "it was killed");
    fc_core_end_jobs(&world.core);
    fc_core_shut_down(&world.core, true);
    fc_core_release(&world.core);
    world.is_restarting = false;
}

static void take_supervisor(struct worker *worker, const struct message *join) {
    bool is_same = worker->last_join && join->line > worker->last_join;
    if (!fc_core_admit_supervisor(&world.core, &worker->core, is_same)) {
        post(worker->node, TO_SUPERVISOR, (struct message){.kind = DISMISS, .line = join->line});
        return;
    }
    mishaps[RECONNECTION] += is_same;
    worker->supervisor_line = worker->last_join = join->line;
    static const char *const hosts[] = {"n1", "n2", "n3"};
    worker->core.facts.host = worker->core.facts.node = hosts[worker->core.id / 2 % 3];
    fc_core_supervisor_joined(&world.core, &worker->core);
}

static void hear_supervisor(struct fc_worker *worker, const struct message *message) {
    struct fc_core *core = &world.core;
    fc_core_supervisor_heard(worker);
    if (message->kind == LEAVING || message->kind == RESET)
        fc_core_supervisor_lost(core, worker, message->kind == LEAVING, "its connection ended");
    else if (worker->state == FC_GONE)
        return;
    else if (message->kind == ENDING)
        fc_core_supervisor_ending(core, worker);
    else if (message->kind == HEARTBEAT)
        tell_supervisor(worker, *message);
    else if (message->kind == TAKEN_BACK)
        fc_scheduler_taken_back(&core->scheduler, worker, message->task, message->other);
    else if (message->kind == LOCATED)
        fc_scheduler_located(worker, message->task,
                             (struct fc_sample_range){message->first, message->count});
    else
        fc_core_executor_died(core, worker, message->task, (farcall_status)message->other,
                              "it died");
}

static void take_executor(struct worker *worker, const struct message *ready) {
    if (!fc_worker_awaits_executor(&worker->core)) {
        post(worker->node, TO_EXECUTOR, (struct message){.kind = CLOSED, .line = ready->line});
        return;
    }
    worker->executor_line = ready->line;
    worker->core.facts.gpu_uuid = worker->node->has_gpu ? "GPU-0" : NULL;
    worker->core.facts.joins = worker->node->has_gpu;
    fc_core_executor_ready(&world.core, &worker->core, chance() < 0.2 ? 64 : 1, world.now);
}

static void take_result(const struct fc_task *task, uint64_t result) {
    struct fc_ranges units = {0};
    bool is_listed = true;
    if (fc_task_is_collection(task))
        is_listed = fc_holding_list_ranges(task->holding, &units);
    else if (!task->holding)
        is_listed = fc_ranges_add(&units, task->first, task->count);
    expect(is_listed, "a result has each unit once");
    mishaps[COLLECTION] += fc_task_is_collection(task);
    if (units.count)
        job_absorb(job_of(task->job), &units, result);
    fc_ranges_release(&units);
}

static void take_answer(struct fc_worker *worker, const struct message *answer) {
    struct fc_task *task = fc_scheduler_find_task(worker, answer->task);
    farcall_error *failure = NULL;
    if (!task) {
        mishaps[REPEATED_ANSWER]++;
        return;
    }
    if (answer->kind == FAILED) {
        fc_error_set(&failure, FARCALL_TASK_FAILED, "it failed");
    } else if (answer->undone) {
        mishaps[EARLY_STOP]++;
        fc_scheduler_shorten_task(&world.core.scheduler, task, answer->undone, answer->seconds);
    }
    if (task->job && !failure)
        take_result(task, answer->other);
    fc_core_task_ended(&world.core, worker, task, answer->seconds, failure, world.now);
    farcall_error_free(failure);
}

void coordinator_receive(struct node *node, enum wire wire, const struct message *message) {
    struct worker *worker = node->worker;
    if (!worker)
        return;
    if (message->kind == JOIN)
        take_supervisor(worker, message);
    else if (message->kind == READY)
        take_executor(worker, message);
    else if (wire == FROM_SUPERVISOR && message->line == worker->supervisor_line)
        hear_supervisor(&worker->core, message);
    else if (wire == FROM_SUPERVISOR || message->line != worker->executor_line)
        return; /* that connection has been closed */
    else if (message->kind == CLOSED)
        fc_core_executor_closed(&world.core, &worker->core);
    else
        take_answer(&worker->core, message);
}
