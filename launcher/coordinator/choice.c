/* Which of a pool's workers a client's --device and --workers stand for. */
#include "launcher/coordinator/server.h"

#include <stdlib.h>
#include <string.h>

static bool fits_choice(const struct fc_client *client, const struct fc_worker *worker) {
    return fc_worker_is_staying(worker) && worker->has_worked &&
           (client->device == FC_ANY_DEVICE ||
            (worker->facts.gpu_uuid != NULL) == (client->device == FC_GPUS_ONLY));
}

static bool may_still_come(const struct fc_client *client) {
    const struct fc_core *core = &client->coordinator->core;
    bool has_none_now = fc_core_is_elastic(core) && core->gone == core->worker_count;
    return client->device == FC_ANY_DEVICE || core->reported < core->worker_count || has_none_now;
}

static bool cover_all_workers(struct fc_submitter *submitter, size_t workers) {
    bool *chosen =
        submitter->chosen_size == workers ? submitter->chosen : realloc(submitter->chosen, workers);
    if (!chosen)
        return false;
    memset(chosen + submitter->chosen_size, 0, workers - submitter->chosen_size);
    submitter->chosen = chosen;
    submitter->chosen_size = workers;
    return true;
}

/* Those chosen before are kept, and idle ones are added first. Returns how many there are. */
static size_t top_up_choice(struct fc_client *client) {
    const struct fc_core *core = &client->coordinator->core;
    bool *chosen = client->submitter.chosen;
    size_t count = 0, most = client->most_workers ? client->most_workers : SIZE_MAX;
    for (size_t i = 0; i < core->worker_count; i++) {
        chosen[i] = chosen[i] && fits_choice(client, core->workers[i]);
        count += chosen[i];
    }
    for (int takes_busy = 0; takes_busy <= 1; takes_busy++) {
        for (size_t i = 0; i < core->worker_count && count < most; i++) {
            if (!chosen[i] && fits_choice(client, core->workers[i]) &&
                (takes_busy || !core->workers[i]->task_count)) {
                chosen[i] = true;
                count++;
            }
        }
    }
    return count;
}

bool fc_client_choose_workers(struct fc_client *client, farcall_error **error) {
    const struct fc_coordinator *coordinator = client->coordinator;
    const char *name = coordinator->server->record.name;
    if (client->device == FC_ANY_DEVICE && !client->most_workers)
        return true;
    if (!cover_all_workers(&client->submitter, coordinator->core.worker_count))
        return fc_fail(error, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
    if ((client->submitter.chosen_count = top_up_choice(client)) || may_still_come(client))
        return true;
    if (client->device == FC_GPUS_ONLY)
        return fc_fail(error, FARCALL_NO_GPU,
                       "--device gpu: no worker of pool '%s' has a GPU. Start a pool with `farcall "
                       "up NAME --device gpu`, or give --launcher to start workers for this job",
                       name);
    return fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "--device cpu: every worker of pool '%s' uses a GPU. Add --launcher local to "
                   "run on this machine",
                   name);
}

/* While a client has jobs, its choice is kept up by the tick. */
bool fc_client_may_run(struct fc_client *client, const struct fc_job *job, farcall_error **error) {
    const struct fc_core *core = &client->coordinator->core;
    bool is_pinned = job->worker >= 0 && (uint64_t)job->worker < core->worker_count;
    const struct fc_worker *worker = is_pinned ? core->workers[job->worker] : NULL;
    if (worker && worker->state == FC_WORKING && !worker->is_leaving &&
        !fits_choice(client, worker))
        return fc_fail(error, FARCALL_BAD_INPUT, "--on %zu: that worker uses %s; drop --device",
                       worker->id, worker->facts.gpu_uuid ? "a GPU" : "no GPU");
    return client->submitter.job_count || fc_client_choose_workers(client, error);
}
