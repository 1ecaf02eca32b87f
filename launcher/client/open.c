/* The ways to open a pool, and the rule by which a command chooses between attaching to a named one
 * and starting workers of its own. */
#include "launcher/client/pool.h"

#include "launcher/client/names.h"
#include "launcher/providers/mpi/ranks.h"
#include "proto/support/system.h"
#include "proto/task_variables.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

static farcall_pool *open_coordinator(const farcall_options *options, farcall_error **error) {
    if ((error && *error) || !fc_option_is_unset(options, FC_OPT_DRY_RUN, error))
        return NULL;
    const struct fc_setting *grace = fc_option_setting(options, FC_OPT_GRACE_PERIOD);
    if (grace && !grace->preset &&
        !(fc_option_has(options, FC_OPT_JOURNAL) &&
          fc_option_is(options, FC_OPT_LAUNCHER, FC_BATCH_LAUNCHER)))
        fc_options_notify(options, FARCALL_WARNING,
                          "--grace-period has no effect without --journal and --launcher sbatch");
    return fc_pool_start(fc_coordinator_new(options, error), false, error);
}

farcall_pool *farcall_pool_open(const farcall_options *options, farcall_error **error) {
    if (fc_option_has(options, FC_OPT_POOL))
        return farcall_pool_attach(NULL, options, error);
    return open_coordinator(options, error);
}

farcall_pool *farcall_pool_open_for_checkup(const farcall_options *options, farcall_error **error) {
    farcall_options *copy = farcall_options_copy(options);
    if (!copy) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    copy->is_checkup = true;
    farcall_pool *pool = farcall_pool_open(copy, error);
    farcall_options_free(copy);
    return pool;
}

farcall_pool *farcall_pool_serve(const char *name, const farcall_options *options,
                                 farcall_error **error) {
    farcall_options *named = farcall_options_copy(options);
    farcall_pool *pool = NULL;
    struct fc_full_name room;
    name =
        fc_pool_full_name(name ? name : fc_option_text(options, FC_OPT_POOL), FC_TO_START, &room);
    if (fc_allocation_id())
        fc_remove_old_pool_logs();
    if (farcall_options_set(named, fc_option_name(FC_OPT_POOL), name, error))
        pool = open_coordinator(named, error);
    farcall_options_free(named);
    return pool;
}

/* A preset's flags give way to --pool, as they do to any flag that is given. */
static const char *option_that_launches(const farcall_options *options, bool counts_presets) {
    for (size_t i = 0; options && i < options->count; i++) {
        const struct fc_option *option = options->settings[i]->option;
        if ((option->group & FC_GROUP_SLURM || option->id == FC_OPT_LAUNCHER) &&
            (counts_presets || !options->settings[i]->preset))
            return option->name;
    }
    return NULL;
}

static void warn_of_unused_options(const struct fc_backend *backend, const char *name) {
    const farcall_options *options = backend->options;
    for (size_t i = 0; i < options->count; i++) {
        const struct fc_option *option = options->settings[i]->option;
        bool is_used = option->id == FC_OPT_WORKERS || option->id == FC_OPT_DEVICE ||
                       option->id == FC_OPT_PRESET || options->settings[i]->preset;
        bool is_for_starting =
            option->group & (FC_GROUP_POOL | FC_GROUP_SITE) || option->id == FC_OPT_GRACE_PERIOD;
        if (is_for_starting && !is_used)
            fc_backend_notice(backend, FARCALL_WARNING,
                              "--%s has no effect, as the workers of pool '%s' are running already",
                              option->name, name);
    }
}

static farcall_pool *attach_to_record(const struct fc_record *record, struct fc_line *line,
                                      const farcall_options *options, bool says_so,
                                      farcall_error **error) {
    if (!fc_option_is_unset(options, FC_OPT_DRY_RUN, error))
        return NULL;
    struct fc_backend *backend = fc_remote_new(record, line, options, error);
    if (!backend)
        return NULL;
    if (says_so)
        fc_backend_notice(backend, FARCALL_NOTE, "using pool '%s'", record->name);
    warn_of_unused_options(backend, record->name);
    return fc_pool_start(backend, true, error);
}

/* With `is_optional`, a pool that is not running gives NULL and FC_MISSING, and no error. */
static farcall_pool *try_attach(const char *name, const farcall_options *options, bool is_optional,
                                enum fc_finding *finding, farcall_error **error) {
    struct fc_record record;
    struct fc_line line;
    farcall_pool *pool = NULL;
    struct fc_full_name room;
    *finding = fc_reach(&record, fc_pool_full_name(name, FC_TO_USE, &room), &line, error);
    if (*finding == FC_FOUND && fc_check_builds(record.name, record.build, FC_BUILD, error))
        pool = attach_to_record(&record, &line, options, is_optional, error);
    else if (*finding == FC_MISSING && !is_optional)
        fc_fail_absent(&record, true, error);
    fc_line_close(&line);
    sodium_memzero(&record.ticket, sizeof record.ticket);
    return pool;
}

farcall_pool *farcall_pool_attach(const char *name, const farcall_options *options,
                                  farcall_error **error) {
    const char *launching = option_that_launches(options, false);
    name = name ? name : fc_option_text(options, FC_OPT_POOL);
    enum fc_finding finding;
    if (launching)
        fc_error_set(
            error, FARCALL_BAD_INPUT,
            "--%s is for starting workers, and pool '%.100s' has its own; drop it or --pool",
            launching, name ? name : "default");
    if (launching || (error && *error))
        return NULL;
    return try_attach(name, options, false, &finding, error);
}

/* Whether the user has named the pool. It is then an error if that does not run. */
static bool asks_for_pool(const farcall_options *options) {
    return fc_option_has(options, FC_OPT_POOL) || fc_variable("FARCALL_POOL");
}

/* A command that a worker runs must not wait for the pool whose worker it is keeping busy. */
const char *farcall_pool_name(const farcall_options *options) {
    const char *named = fc_option_text(options, FC_OPT_POOL);
    if (named || option_that_launches(options, true) || fc_ranks_are_waiting() ||
        fc_variable(FC_TASK_WORKER))
        return named;
    const char *preferred = fc_variable("FARCALL_POOL"), *name = preferred ? preferred : "default";
    if (fc_allocation_has_pool(name))
        return name;
    if (fc_variable(FC_POOL_OPTIONS)) /* `farcall sbatch` made this job for it to run in */
        return NULL;
    return preferred || !fc_allocation_id() ? name : NULL;
}

const char *farcall_pool_choose(const farcall_options *options) {
    const char *name = farcall_pool_name(options);
    if (!name || asks_for_pool(options))
        return name;
    farcall_value *running = farcall_pool_list(name, NULL);
    name = farcall_value_length(running) ? name : NULL;
    farcall_value_free(running);
    return name;
}

/* A state folder that cannot be read holds no pool of this user's. */
static bool has_default_pool(void) {
    struct fc_record record;
    struct fc_full_name room;
    const char *name = fc_pool_full_name(NULL, FC_TO_USE, &room);
    bool found = fc_record_locate(&record, name, NULL) && fc_record_read(&record, NULL) == FC_FOUND;
    sodium_memzero(&record.ticket, sizeof record.ticket);
    return found;
}

farcall_pool *farcall_pool_open_or_attach(const farcall_options *options, farcall_error **error) {
    const char *name = farcall_pool_name(options);
    enum fc_finding finding = FC_MISSING;
    farcall_pool *pool = NULL;
    if (name && asks_for_pool(options))
        return farcall_pool_attach(name, options, error);
    if (name && !(error && *error) && has_default_pool())
        pool = try_attach(name, options, true, &finding, error);
    return finding == FC_MISSING ? farcall_pool_open(options, error) : pool;
}
