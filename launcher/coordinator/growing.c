/* `farcall grow`: adds workers that have options of their own. The answer waits until the batch
 * system has taken their allocations, so that a refusal reaches the one who asked. */
#include "launcher/coordinator/server.h"

#include "launcher/providers/variant.h"

static bool submit_allocations(struct fc_fleet *fleet, const farcall_options *options,
                               farcall_error **error) {
    unsigned submitted = 0, wanted;
    do {
        struct fc_request *request = fc_request_new_added(&fleet->request, options, error);
        if (!request)
            return false;
        wanted = request->workers;
        unsigned count = fc_request_launch_size(request, (unsigned)fleet->core->worker_count,
                                                wanted - submitted);
        if (!fleet->request.provider->calls->submit_added(fleet, request, count)) {
            fc_variant_free(request);
            return fc_fail_no_memory(error);
        }
        submitted += count;
    } while (submitted < wanted);
    return true;
}

/* Until then the question's output is the first of the new workers, and how many they are. */
static bool add_workers(struct fc_coordinator *coordinator, struct fc_submission *question,
                        farcall_error **error) {
    struct fc_fleet *fleet = &coordinator->fleet;
    const struct fc_provider *provider = fleet->request.provider;
    size_t first = coordinator->core.worker_count;
    if (!coordinator->server)
        return fc_fail(error, FARCALL_BAD_INPUT, "only a named pool can grow");
    if (!provider->calls->submit_added)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "this pool has --launcher %s, whose workers are all alike. For a pool that "
                       "can grow, give `farcall up` --launcher sbatch",
                       provider->name);
    farcall_options *options = farcall_options_parse(fc_text_of(question->spec), error);
    bool is_added = options && submit_allocations(fleet, options, error);
    farcall_options_free(options);
    if (!is_added)
        return false;
    coordinator->core.policy.max_workers += (unsigned)(coordinator->core.worker_count - first);
    question->output = farcall_value_map();
    fc_put_count(question->output, "first", first);
    fc_put_count(question->output, "count", coordinator->core.worker_count - first);
    return question->output || fc_fail_no_memory(error);
}

bool fc_growing_advance(struct fc_coordinator *coordinator, struct fc_submission *question,
                        farcall_error **error) {
    struct fc_core *core = &coordinator->core;
    if (!question->output && !add_workers(coordinator, question, error))
        return true;
    size_t first = fc_get_count(question->output, "first");
    size_t end = first + fc_get_count(question->output, "count");
    for (size_t i = first; i < end; i++)
        if (core->workers[i]->allocation->stage < FC_ALLOCATION_SUBMITTED)
            return false;
    for (size_t i = first; i < end; i++) {
        const struct fc_allocation *allocation = core->workers[i]->allocation;
        if (*allocation->id || allocation->has_joined)
            continue;
        core->policy.max_workers -= core->policy.max_workers > 1;
        fc_error_set(error, FARCALL_LAUNCH_FAILED, "%s",
                     farcall_error_message(core->workers[i]->cause));
    }
    farcall_value_free(question->output);
    question->output = NULL;
    return true;
}
