/* Submitting workers as batch jobs, one sbatch at a time. All jobs of a pool bear its unique name,
 * by which one janitor cancels them however the coordinator ends. */
#include "launcher/providers/slurm/state.h"

#include "launcher/providers/advice.h"

#include <assert.h>
#include <string.h>

enum {
    KEPT_OUTPUT = 8192,
    SECONDS_WHILE_AWAY = 15
};

static struct fc_slurm_allocation *first_in(struct fc_fleet *fleet,
                                            enum fc_allocation_stage stage) {
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));)
        if (each->base.stage == stage)
            return each;
    return NULL;
}

static void on_janitor_ended(void *context, const char *output, int status) {
    struct fc_fleet *fleet = context;
    (void)status;
    fc_slurm_of(fleet)->batch.janitor = NULL;
    fc_error_set(&fleet->core->failure, FARCALL_LAUNCH_FAILED,
                 "the janitor of the pool's Slurm jobs was ended. If any are left, run `scancel "
                 "--name=%s`%s%s",
                 fleet->request.job_name, *output ? "\n  " : "", output);
}

/* Both children have an input, whose closing tells them that the coordinator has gone. */
static struct fc_child *start_child(struct fc_fleet *fleet, const struct fc_words *command,
                                    const struct fc_words *environment, fc_query_answer *ended,
                                    farcall_error **error) {
    struct fc_child_spec spec = {.command = command->items,
                                 .environment = environment->items,
                                 .input = "",
                                 .kept_output = KEPT_OUTPUT,
                                 .ended = ended,
                                 .context = fleet};
    if (!command->failed && !environment->failed)
        return fc_child_start(fleet->loop, &spec, error);
    fc_error_set_no_memory(error);
    return NULL;
}

static bool start_janitor(struct fc_fleet *fleet, farcall_error **error) {
    const struct fc_request *request = &fleet->request;
    struct fc_batch *batch = &fc_slurm_of(fleet)->batch;
    struct fc_words command = {0}, environment = {0};
    fc_words_add_all(
        &command, (char *[]){request->worker_program, "--guard-jobs", request->batch_folder, NULL});
    fc_slurm_add_cancel(request, &command);
    fc_words_add_all(&environment, request->environment.items);
    fc_slurm_clear_preferences(&environment);
    batch->janitor = start_child(fleet, &command, &environment, on_janitor_ended, error);
    fc_words_release(&command);
    fc_words_release(&environment);
    return batch->janitor != NULL;
}

static bool begin_batch(struct fc_fleet *fleet, farcall_error **error) {
    farcall_value *earlier = fc_handover_accept(fleet);
    bool has_begun = start_janitor(fleet, error) &&
                     (earlier || fc_batch_make_folder(fleet, error)) &&
                     fc_handover_begin(fleet, earlier, error);
    farcall_value_free(earlier);
    return has_begun;
}

static void submit_next_job(struct fc_fleet *fleet);

static bool plan_jobs(struct fc_fleet *fleet, unsigned workers, farcall_error **error) {
    for (unsigned count; workers; workers -= count) {
        count =
            fc_request_launch_size(&fleet->request, (unsigned)fleet->core->worker_count, workers);
        if (!fc_slurm_add_workers(fleet, count, FC_ALLOCATION_PLANNED))
            return fc_fail_no_memory(error);
    }
    submit_next_job(fleet);
    return true;
}

/* It is submitted at the next poll, so that a refusal cannot come within this call. */
static bool plan_shaped_job(struct fc_fleet *fleet, const struct fc_needs *needs, unsigned workers,
                            const struct fc_allocation *like, farcall_error **error) {
    return fc_slurm_add_shaped_allocation(fleet, needs, workers, like, FC_ALLOCATION_PLANNED,
                                          error);
}

static bool plan_added_job(struct fc_fleet *fleet, struct fc_request *request, unsigned workers) {
    struct fc_slurm_allocation *allocation =
        fc_slurm_add_workers(fleet, workers, FC_ALLOCATION_PLANNED);
    if (!allocation)
        return fc_fail_no_memory(&fleet->core->failure);
    allocation->base.request = request;
    allocation->base.is_added = true;
    return true;
}

/* Slurm chose among several clusters. Later calls must name that one, the janitor's too. */
static void keep_cluster(struct fc_fleet *fleet, const char *cluster) {
    char line[sizeof fleet->request.cluster + 16];
    if (!*cluster || strcmp(cluster, fleet->request.cluster) == 0)
        return;
    snprintf(fleet->request.cluster, sizeof fleet->request.cluster, "%s", cluster);
    snprintf(line, sizeof line, "--clusters=%s\n", cluster);
    fc_child_tell(fc_slurm_of(fleet)->batch.janitor, line);
}

static void show_new_lines(struct fc_fleet *fleet, const char *output, const char *id) {
    struct fc_buffer *said = &fc_slurm_of(fleet)->batch.said;
    size_t before = said->size;
    if (before > KEPT_OUTPUT)
        return;
    fc_add_distinct_lines(said, output);
    for (const char *line = fc_buffer_text(said) + before; *line;) {
        line += strlen("\n  ");
        size_t length = strcspn(line, "\n");
        if (!memmem(line, length, id, strlen(id)))
            fc_core_notice(fleet->core, FARCALL_PRINTED, "%.*s", (int)length, line);
        line += length;
    }
}

static void drop_planned_like(struct fc_fleet *fleet, const struct fc_allocation *refused) {
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        struct fc_allocation *planned = &each->base;
        if (planned->stage == FC_ALLOCATION_PLANNED && !planned->is_added && !refused->is_added &&
            fc_needs_are_same(&planned->made_for, &refused->made_for))
            fc_core_end_allocation(fleet->core, planned, FARCALL_LAUNCH_FAILED,
                                   "its job was not submitted");
    }
}

static void note_refusal(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation,
                         const char *output, int status) {
    struct fc_buffer text = {0};
    bool is_unclear = status == 0 || fc_slurm_was_silent(output);
    fc_buffer_add_text(&text, is_unclear ? "sbatch gave no job id, and no such job is in the queue:"
                                         : "Slurm refused the job:");
    fc_add_output_and_advice(&text, output);
    if (is_unclear && (allocation->sbatch_words = strdup(fc_buffer_text(&text)))) {
        allocation->base.stage = FC_ALLOCATION_UNCONFIRMED;
        fc_fleet_report_wait(fleet, "sbatch gave no job id; looking for the job in the queue");
    } else if (fc_slurm_was_away(output) && fleet->core->opening.any_ready) {
        allocation->base.stage = FC_ALLOCATION_PLANNED;
        fleet->core->elastic.seconds_to_wait = SECONDS_WHILE_AWAY;
        fc_fleet_report_wait(fleet, "Slurm takes no jobs at the moment; still trying");
    } else {
        drop_planned_like(fleet, &allocation->base);
        fc_core_fail_allocation(fleet->core, &allocation->base, FARCALL_LAUNCH_FAILED,
                                fc_buffer_text(&text));
    }
    fc_buffer_release(&text);
}

/* The job's workers may have come, and even gone, before sbatch has returned. */
static void on_submitted(void *context, const char *output, int status) {
    struct fc_fleet *fleet = context;
    struct fc_slurm_allocation *allocation = fc_slurm_of(fleet)->batch.submitting;
    struct fc_submission submission;
    bool is_awaited = allocation->base.stage == FC_ALLOCATION_SUBMITTING;
    fc_slurm_of(fleet)->batch.sbatch = NULL;
    if (fleet->core->failure)
        return;
    if (status <= 0 && fc_read_submission(output, &submission)) {
        snprintf(allocation->job.id, sizeof allocation->job.id, "%s", submission.id);
        if (is_awaited)
            allocation->base.stage = FC_ALLOCATION_SUBMITTED;
        keep_cluster(fleet, submission.cluster);
        show_new_lines(fleet, output, submission.id);
        fc_handover_note_jobs(fleet);
        fc_slurm_of(fleet)->watch.interval = 0;
    } else if (is_awaited) {
        note_refusal(fleet, allocation, output, status);
    }
    submit_next_job(fleet);
}

static bool start_sbatch(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation,
                         farcall_error **error) {
    struct fc_batch *batch = &fc_slurm_of(fleet)->batch;
    struct fc_launch_plan plan;
    struct fc_words command = {0};
    struct fc_request request = *fc_request_of(fleet, &allocation->base);
    assert(!batch->sbatch);
    memcpy(request.cluster, fleet->request.cluster, sizeof request.cluster); /* see keep_cluster */
    if (fc_launch_plan_init(&plan, &request, allocation->base.first_worker,
                            allocation->base.workers, error)) {
        fc_words_add(&command, fleet->request.worker_program);
        fc_words_add(&command,
                     fleet->request.grace_seconds ? "--guard-call-with-grace" : "--guard-call");
        fc_words_printf(&command, "%zu", plan.cleanup.count);
        fc_words_add_all(&command, plan.cleanup.items);
        fc_words_add_all(&command, plan.command.items);
        batch->sbatch = start_child(fleet, &command, &plan.environment, on_submitted, error);
    }
    fc_words_release(&command);
    fc_launch_plan_release(&plan);
    return batch->sbatch != NULL;
}

/* While one job is unconfirmed no other is submitted, so that an unknown id can only be its. */
static void submit_next_job(struct fc_fleet *fleet) {
    farcall_error *error = NULL;
    if (fleet->core->failure || fc_slurm_of(fleet)->batch.sbatch ||
        fleet->core->elastic.seconds_to_wait > 0 || first_in(fleet, FC_ALLOCATION_UNCONFIRMED))
        return;
    struct fc_slurm_allocation *allocation = first_in(fleet, FC_ALLOCATION_PLANNED);
    if (!allocation)
        return;
    allocation->base.stage = FC_ALLOCATION_SUBMITTING;
    fc_slurm_of(fleet)->batch.submitting = allocation;
    if (!fc_batch_write_key(fleet, allocation, &error) || !start_sbatch(fleet, allocation, &error))
        fc_core_fail_allocation(fleet->core, &allocation->base, FARCALL_LAUNCH_FAILED,
                                farcall_error_message(error));
    farcall_error_free(error);
}

static void poll_batch(struct fc_fleet *fleet) {
    fc_batch_look_at_folder(fleet);
    submit_next_job(fleet);
    fc_watch_tick(fleet);
}

/* What a job has printed is shown once it is clear that it is no part of a failure. */
static void show_log(struct fc_fleet *fleet, const struct fc_worker *worker) {
    struct fc_slurm_allocation *allocation = fc_slurm_allocation_of(worker->allocation);
    struct fc_buffer output = {0};
    if (!worker->has_worked || allocation->was_log_shown)
        return;
    allocation->was_log_shown = true;
    fc_batch_read_log(fleet, allocation, &output);
    fc_fleet_pass_on_lines(fleet, &output);
    fc_buffer_release(&output);
}

static void add_log(struct fc_fleet *fleet, const struct fc_allocation *base,
                    struct fc_buffer *text, farcall_status *status) {
    struct fc_buffer output = {0};
    if (!base->ready_at)
        fc_batch_read_log(fleet, fc_slurm_allocation_of(base), &output);
    if (output.size)
        fc_buffer_add_text(text, ". Its last output:");
    fc_add_output_and_advice(text, fc_buffer_text(&output));
    *status = fc_status_of_output(fc_buffer_text(&output), *status);
    fc_buffer_release(&output);
}

/* Without its key the job cannot start. If it stays in the queue, the watch cancels it. */
static void remove_files(struct fc_fleet *fleet, struct fc_allocation *base) {
    fc_batch_remove_files(&fleet->request, fc_slurm_allocation_of(base)->files);
}

/* sbatch is given a moment to finish, and its janitor then cancels what it submitted. */
static void close_batch(struct fc_fleet *fleet) {
    struct fc_batch *batch = &fc_slurm_of(fleet)->batch;
    fc_slurm_stop_queries(fleet);
    if (batch->sbatch)
        fc_child_hang_up(batch->sbatch, batch->is_handed_over ? "" : "\n");
    fc_handover_end(fleet);
}

const struct fc_provider_calls fc_batch_calls = {.state_size = sizeof(struct fc_slurm),
                                                 .find_ports = fc_slurm_find_ports,
                                                 .begin = begin_batch,
                                                 .submit = plan_jobs,
                                                 .submit_for = plan_shaped_job,
                                                 .submit_added = plan_added_job,
                                                 .poll = poll_batch,
                                                 .hear = show_log,
                                                 .review_workers = fc_slurm_review_workers,
                                                 .give_back = remove_files,
                                                 .explain_silence = fc_slurm_explain_silence,
                                                 .explain_failure = add_log,
                                                 .describe = fc_slurm_describe,
                                                 .hand_over = fc_handover_offer,
                                                 .close = close_batch,
                                                 .release = fc_slurm_release};
