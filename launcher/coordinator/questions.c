/* Submissions about the pool itself, which the coordinator answers with no task. The list of
 * workers is not among them, as it waits in the core for every worker to start. */
#include "launcher/coordinator/server.h"

#include "launcher/options/table.h"

static bool is_due(const struct fc_coordinator *coordinator, enum fc_question question) {
    const struct fc_core *core = &coordinator->core;
    switch (question) {
    case FC_ASK_LISTENING:
        return !coordinator->server || coordinator->server->is_published;
    case FC_ASK_READY:
        return core->opening.is_open;
    case FC_ASK_ENDED:
        return false; /* it fails with the pool */
    case FC_ASK_SCALE:
    case FC_ASK_GROW:
        /* A long queue is the usual reason to ask for another size. */
        return core->opening.is_open ||
               (core->opening.has_started && coordinator->fleet.request.provider->program);
    default:
        return true;
    }
}

static bool scale_pool(struct fc_coordinator *coordinator, uint64_t workers,
                       farcall_error **error) {
    struct fc_core *core = &coordinator->core;
    if (!workers || workers > FC_MOST_WORKERS)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a pool has from 1 to %d workers; `farcall down` ends it", FC_MOST_WORKERS);
    if (core->policy.growth == FC_FIXED_SIZE && workers != fc_core_count_staying(core))
        return fc_fail(
            error, FARCALL_BAD_INPUT,
            "this pool's workers are one %s call, whose size is fixed. End it with "
            "`farcall down`, and give `farcall up` another -j, or --launcher sbatch for a "
            "pool that scales",
            coordinator->fleet.request.provider->name);
    coordinator->fleet.request.workers = (unsigned)workers;
    return fc_core_scale(core, (unsigned)workers, error);
}

static void answer_question(struct fc_coordinator *coordinator, struct fc_submission *submission) {
    farcall_error *error = NULL;
    if (submission->question == FC_ASK_GROW && !fc_growing_advance(coordinator, submission, &error))
        return;
    if (submission->question == FC_ASK_SCALE)
        scale_pool(coordinator, farcall_value_as_uint(submission->spec), &error);
    if (submission->question == FC_ASK_STATUS) {
        submission->output = fc_describe_status(coordinator);
    } else {
        submission->output =
            coordinator->server ? fc_server_summary(coordinator) : farcall_value_map();
        fc_roster_count_workers(&coordinator->core, submission->output);
    }
    fc_scheduler_end_job(&coordinator->core.scheduler, &submission->job, error);
    farcall_error_free(error);
}

void fc_questions_answer(struct fc_coordinator *coordinator) {
    struct fc_list *questions = &coordinator->questions;
    for (struct fc_list *at = questions->next, *next; at != questions; at = next) {
        struct fc_submission *submission = fc_submission_at(at);
        next = at->next;
        if (coordinator->core.failure)
            fc_scheduler_end_job(&coordinator->core.scheduler, &submission->job,
                                 coordinator->core.failure);
        else if (is_due(coordinator, (enum fc_question)submission->question))
            answer_question(coordinator, submission);
    }
}
