/* Telling a broken GPU from a broken task, after a task has ended in a GPU fault.
 *
 * The worker's next executor first runs a known-answer kernel. If that faults too, the GPU is taken
 * out and the task is not blamed. A GPU that passes, but faults twice in a row, sits out until the
 * task has run on another. If it succeeds there, the GPU is taken out after all. */
#include "launcher/core/inside.h"

#include <stdio.h>

enum {
    FAULTS_BEFORE_SITTING_OUT = 2
};

static bool has_other_gpu(const struct fc_core *core, const struct fc_worker *worker) {
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *other = core->workers[i];
        if (other != worker && other->ready && other->facts.gpu_uuid)
            return true;
    }
    return false;
}

void fc_quarantine_suspect(struct fc_core *core, struct fc_worker *worker,
                           const farcall_error *fault) {
    struct fc_quarantine *quarantine = &worker->quarantine;
    farcall_error_free(quarantine->fault);
    *quarantine = (struct fc_quarantine){.faults_in_a_row = quarantine->faults_in_a_row + 1,
                                         .faulted_task = worker->blamed_task};
    fc_error_copy(&quarantine->fault, fault);
    fc_scheduler_pause_worker(&core->scheduler, worker);
}

void fc_quarantine_executor_ready(struct fc_core *core, struct fc_worker *worker) {
    struct fc_quarantine *quarantine = &worker->quarantine;
    if (!quarantine->fault)
        return;
    bool has_passed = worker->facts.gpu_uuid != NULL; /* else it has fallen back to the CPU */
    const struct fc_task *task = fc_scheduler_find_task(worker, quarantine->faulted_task);
    bool can_try_elsewhere = task && task->job && !task->job->only && has_other_gpu(core, worker);
    if (has_passed && can_try_elsewhere &&
        quarantine->faults_in_a_row >= FAULTS_BEFORE_SITTING_OUT) {
        quarantine->awaited_job = task->job->number;
        quarantine->awaited_unit = task->first;
    }
    fc_scheduler_worker_stopped(&core->scheduler, worker, has_passed ? quarantine->faulted_task : 0,
                                quarantine->fault);
    farcall_error_free(quarantine->fault);
    quarantine->fault = NULL;
    if (!quarantine->awaited_job)
        fc_scheduler_worker_ready(&core->scheduler, worker, worker->width);
}

static void take_gpu_out(struct fc_core *core, struct fc_worker *suspect,
                         const struct fc_worker *witness) {
    char cause[256];
    suspect->quarantine.awaited_job = 0;
    snprintf(cause, sizeof cause,
             "its GPU (%s) is taken out: it faulted %u times in a row, last on a task that then "
             "ran well on worker %zu. Tell the node's administrator",
             suspect->facts.gpu_uuid, suspect->quarantine.faults_in_a_row, witness->id);
    fc_core_retire_worker(core, suspect, FARCALL_GPU_BROKEN, cause);
}

void fc_quarantine_task_succeeded(struct fc_core *core, struct fc_worker *worker,
                                  const struct fc_task *task) {
    worker->quarantine.faults_in_a_row = 0;
    if (!task->crashes || !task->job || !worker->facts.gpu_uuid)
        return;
    uint64_t job = task->job->number;
    for (size_t i = 0; i < core->worker_count; i++) {
        struct fc_worker *suspect = core->workers[i];
        bool awaits_task = suspect->quarantine.awaited_job == job &&
                           suspect->quarantine.awaited_unit == task->first;
        if (awaits_task && suspect != worker && suspect->facts.gpu_uuid)
            take_gpu_out(core, suspect, worker);
    }
}

static bool is_job_scheduled(const struct fc_core *core, uint64_t number) {
    FC_LIST_EACH (at, &core->scheduler.all_jobs)
        if (fc_job_at(at)->number == number)
            return true;
    return false;
}

/* A job that ends without that success has cleared the GPU, or will never say. */
void fc_quarantine_tick(struct fc_core *core, struct fc_worker *worker) {
    struct fc_quarantine *quarantine = &worker->quarantine;
    if (!quarantine->awaited_job ||
        (is_job_scheduled(core, quarantine->awaited_job) && has_other_gpu(core, worker)))
        return;
    quarantine->awaited_job = 0;
    quarantine->faults_in_a_row = 0;
    if (worker->state == FC_WORKING)
        fc_scheduler_worker_ready(&core->scheduler, worker, worker->width);
}
