/* Submitting workers as batch jobs, one sbatch at a time. All jobs of a pool bear its unique name,
 * by which one janitor cancels them however the coordinator ends. */
#include "launcher/pool/pool.h"

#include "launcher/process/child.h"
#include "launcher/providers/advice.h"
#include "launcher/providers/slurm/slurm.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_OUTPUT = 8192,
    SECONDS_WHILE_AWAY = 15
};

static struct fc_allocation *first_in(farcall_pool *pool, enum fc_allocation_stage stage) {
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next)
        if (fc_allocation_at(at)->stage == stage)
            return fc_allocation_at(at);
    return NULL;
}

static void on_janitor_ended(void *context, const char *output, int status) {
    farcall_pool *pool = context;
    farcall_error *error = NULL;
    (void)status;
    pool->batch.janitor = NULL;
    fc_error_set(&error, FARCALL_LAUNCH_FAILED,
                 "the janitor of the pool's Slurm jobs was ended. If any are left, run `scancel "
                 "--name=%s`%s%s",
                 pool->request.job_name, *output ? "\n  " : "", output);
    fc_pool_fail(pool, error);
    farcall_error_free(error);
}

static bool start_janitor(farcall_pool *pool, farcall_error **error) {
    const struct fc_request *request = &pool->request;
    struct fc_words command = {0}, environment = {0};
    fc_words_add_all(
        &command, (char *[]){request->worker_program, "--guard-jobs", request->batch_folder, NULL});
    fc_slurm_add_cancel(request, &command);
    fc_words_add_all(&environment, request->environment.items);
    fc_slurm_clear_preferences(&environment);
    struct fc_child_spec spec = {.command = command.items,
                                 .environment = environment.items,
                                 .input = "",
                                 .kept_output = KEPT_OUTPUT,
                                 .ended = on_janitor_ended,
                                 .context = pool};
    if (!command.failed && !environment.failed)
        pool->batch.janitor = fc_child_start(&pool->loop, &spec, error);
    fc_words_release(&command);
    fc_words_release(&environment);
    return pool->batch.janitor || fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
}

bool fc_batch_begin(farcall_pool *pool, farcall_error **error) {
    farcall_value *earlier = fc_handover_accept(pool);
    bool has_begun = start_janitor(pool, error) && (earlier || fc_batch_make_folder(pool, error)) &&
                     fc_handover_begin(pool, earlier, error);
    unsigned wanted = pool->request.workers, taken_back = (unsigned)pool->worker_count;
    farcall_value_free(earlier);
    return has_begun && fc_batch_grow(pool, wanted > taken_back ? wanted - taken_back : 0, error);
}

bool fc_batch_grow(farcall_pool *pool, unsigned workers, farcall_error **error) {
    for (unsigned count; workers; workers -= count) {
        unsigned first = (unsigned)pool->worker_count;
        count = workers < pool->request.job_workers ? workers : pool->request.job_workers;
        if (!fc_workers_expect(pool, count) || !fc_allocation_add(pool, first, FC_JOB_PLANNED))
            return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    }
    fc_batch_submit_next(pool);
    return true;
}

/* Slurm chose among several clusters. Later calls must name that one, the janitor's too. */
static void keep_cluster(farcall_pool *pool, const char *cluster) {
    char line[sizeof pool->request.cluster + 16];
    if (!*cluster || strcmp(cluster, pool->request.cluster) == 0)
        return;
    snprintf(pool->request.cluster, sizeof pool->request.cluster, "%s", cluster);
    snprintf(line, sizeof line, "--clusters=%s\n", cluster);
    fc_child_tell(pool->batch.janitor, line);
}

static void show_new_lines(farcall_pool *pool, const char *output, const char *id) {
    struct fc_buffer *said = &pool->batch.said;
    size_t before = said->size;
    if (before > KEPT_OUTPUT)
        return;
    fc_add_distinct_lines(said, output);
    for (const char *line = fc_buffer_text(said) + before; *line;) {
        line += strlen("\n  ");
        size_t length = strcspn(line, "\n");
        if (!memmem(line, length, id, strlen(id)))
            fc_pool_notice(pool, FARCALL_PRINTED, "%.*s", (int)length, line);
        line += length;
    }
}

static void note_refusal(farcall_pool *pool, struct fc_allocation *allocation, const char *output,
                         int status) {
    struct fc_buffer text = {0};
    bool is_unclear = status == 0 || fc_slurm_was_silent(output);
    fc_buffer_add_text(&text, is_unclear ? "sbatch gave no job id, and no such job is in the queue:"
                                         : "Slurm refused the job:");
    fc_add_output_and_advice(&text, output);
    if (is_unclear && (allocation->sbatch_words = strdup(fc_buffer_text(&text)))) {
        allocation->stage = FC_JOB_UNCONFIRMED;
        fc_startup_report_wait(pool, "sbatch gave no job id; looking for the job in the queue");
    } else if (fc_slurm_was_away(output) && pool->startup.any_ready) {
        allocation->stage = FC_JOB_PLANNED;
        pool->batch.seconds_to_wait = SECONDS_WHILE_AWAY;
        fc_startup_report_wait(pool, "Slurm takes no jobs at the moment; still trying");
    } else {
        for (struct fc_allocation *next; (next = first_in(pool, FC_JOB_PLANNED));)
            fc_allocation_end(pool, next, FARCALL_LAUNCH_FAILED, "its job was not submitted");
        fc_allocation_fail(pool, allocation, FARCALL_LAUNCH_FAILED, fc_buffer_text(&text));
    }
    fc_buffer_release(&text);
}

/* The job's workers may have come, and even gone, before sbatch has returned. */
static void on_submitted(void *context, const char *output, int status) {
    farcall_pool *pool = context;
    struct fc_allocation *allocation = pool->batch.submitting;
    struct fc_submission submission;
    bool is_awaited = allocation->stage == FC_JOB_SUBMITTING;
    pool->batch.sbatch = NULL;
    if (pool->failure)
        return;
    if (status <= 0 && fc_read_submission(output, &submission)) {
        snprintf(allocation->job.id, sizeof allocation->job.id, "%s", submission.id);
        allocation->stage = is_awaited ? FC_JOB_SUBMITTED : allocation->stage;
        keep_cluster(pool, submission.cluster);
        show_new_lines(pool, output, submission.id);
        fc_handover_note_jobs(pool);
        pool->watch.interval = 0;
    } else if (is_awaited) {
        note_refusal(pool, allocation, output, status);
    }
    fc_batch_submit_next(pool);
}

static bool start_sbatch(farcall_pool *pool, struct fc_allocation *allocation,
                         farcall_error **error) {
    struct fc_launch_plan plan = {0};
    struct fc_words command = {0};
    if (fc_launch_plan_init(&plan, &pool->request, allocation->first_worker, allocation->workers,
                            error)) {
        fc_words_add_all(
            &command,
            (char *[]){pool->request.worker_program,
                       pool->request.grace_seconds ? "--guard-call-with-grace" : "--guard-call",
                       NULL});
        fc_words_printf(&command, "%zu", plan.cleanup.count);
        fc_words_add_all(&command, plan.cleanup.items);
        fc_words_add_all(&command, plan.command.items);
        struct fc_child_spec spec = {.command = command.items,
                                     .environment = plan.environment.items,
                                     .input = "",
                                     .kept_output = KEPT_OUTPUT,
                                     .ended = on_submitted,
                                     .context = pool};
        if (!command.failed)
            pool->batch.sbatch = fc_child_start(&pool->loop, &spec, error);
    }
    fc_words_release(&command);
    fc_launch_plan_release(&plan);
    return pool->batch.sbatch || fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
}

/* While one job is unconfirmed no other is submitted, so that an unknown id can only be its. */
void fc_batch_submit_next(farcall_pool *pool) {
    farcall_error *error = NULL;
    if (pool->failure || pool->batch.sbatch || pool->batch.seconds_to_wait > 0 ||
        first_in(pool, FC_JOB_UNCONFIRMED))
        return;
    struct fc_allocation *allocation = first_in(pool, FC_JOB_PLANNED);
    if (!allocation)
        return;
    allocation->stage = FC_JOB_SUBMITTING;
    pool->batch.submitting = allocation;
    if (!fc_batch_write_key(pool, allocation, &error) || !start_sbatch(pool, allocation, &error))
        fc_allocation_fail(pool, allocation, FARCALL_LAUNCH_FAILED, farcall_error_message(error));
    farcall_error_free(error);
}
