#include "worker/executor/submitter.h"

#include "worker/cuda/backend.h"

#include <stdlib.h>

static void forget_environment(void *held) {
    struct fc_submitter_environment *environment = held;
    fc_words_release(&environment->submitted);
    fc_words_release(&environment->merged);
    free(environment);
}

static void *receive_environment(const farcall_value *asset) {
    struct fc_submitter_environment *environment = calloc(1, sizeof *environment);
    if (environment)
        fc_unpack_words(&environment->submitted, farcall_value_at(asset, FC_ASSET_CONTENTS));
    return environment;
}

const struct fc_asset_handler fc_environment_handler = {receive_environment, forget_environment};

static void merge_environment(struct fc_submitter_environment *environment,
                              const struct fc_surroundings *worker) {
    const char *inheritance = fc_words_variable(&environment->submitted, FC_INHERITANCE_VARIABLE);
    if (!fc_inheritance_read(&environment->inheritance, inheritance))
        environment->inheritance = worker->own;
    fc_limits_choose(&environment->limits, worker, &environment->inheritance);
    struct fc_environments sources =
        fc_surroundings_sources(worker, &environment->submitted, environment->inheritance.host);
    fc_words_release(&environment->merged);
    fc_environment_merge(&environment->merged, &sources);
    fc_surroundings_tell_share(worker, &environment->merged);
    if (worker->gpus)
        fc_words_set_variable(&environment->merged, "CUDA_VISIBLE_DEVICES", worker->gpus);
}

const struct fc_submitter_environment *
fc_submitter_environment(struct fc_hash_key key, const struct fc_surroundings *worker,
                         farcall_error **error) {
    struct fc_submitter_environment *environment = fc_held_asset_find(key);
    if (!environment) {
        fc_error_set(error, FARCALL_PROTOCOL, "the command's environment has not arrived");
        return NULL;
    }
    if (!environment->merged.count || environment->merged.failed)
        merge_environment(environment, worker);
    return environment->merged.failed ? NULL : environment;
}

void fc_submitter_tell_place(const struct fc_submitter_environment *base, const char *directory,
                             struct fc_words *environment) {
    struct fc_submitter_place submitter = {&base->submitted, base->inheritance.host, directory};
    fc_words_set_variable(environment, "PWD", directory);
    fc_place_name_submitter(&submitter, environment);
}

/* A context that plug-ins or cuRAND have used goes only with this process. That costs state, so it
 * is done only where the command could not share the GPU. */
bool fc_free_gpu_for_process(struct fc_gpu *gpu, farcall_error **error) {
    fc_gpu_release_context(gpu);
    return !fc_gpu_device(gpu)->is_held ||
           fc_gpu_device(gpu)->compute_mode != FC_CU_COMPUTEMODE_EXCLUSIVE_PROCESS ||
           fc_fail(error, FARCALL_CANCELLED, "it gave a GPU in exclusive mode up to a command");
}
