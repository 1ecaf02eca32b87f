/* A command's umask and limits. They are the submitter's, as under srun, except where the node has
 * set its own: by the site's rules, --setup or --worker-prefix. That shows as a difference between
 * what the launch had and what the worker got. */
#include "worker/command/command.h"

#include <stdlib.h>

static rlim_t within_hard_limit(rlim_t soft, const struct rlimit *limit) {
    return soft < limit->rlim_max ? soft : limit->rlim_max;
}

static bool came_from_launch(const struct rlimit *worker, const struct rlimit *launch) {
    return worker->rlim_cur == within_hard_limit(launch->rlim_cur, worker);
}

void fc_limits_lift_cpu_time(void) {
    struct fc_inheritance launch;
    struct rlimit own;
    bool knows_launch = fc_inheritance_read(&launch, getenv(FC_INHERITANCE_VARIABLE));
    if (getrlimit(RLIMIT_CPU, &own))
        return;
    if (knows_launch && !came_from_launch(&own, &launch.limits[FC_CPU_TIME_LIMIT]))
        return;
    own.rlim_cur = own.rlim_max;
    setrlimit(RLIMIT_CPU, &own);
}

mode_t fc_limits_choose_umask(const struct fc_surroundings *worker, mode_t submitters) {
    bool node_changed_it = worker->knows_launch && worker->own.umask != worker->launch.umask;
    return node_changed_it ? worker->own.umask : submitters;
}

/* A worker that was started through ssh keeps its own host's limits. */
void fc_limits_choose(struct fc_limits *chosen, const struct fc_surroundings *worker,
                      const struct fc_inheritance *submitter) {
    *chosen = (struct fc_limits){.umask = fc_limits_choose_umask(worker, submitter->umask)};
    for (int i = 0; worker->knows_launch && i < FC_LIMIT_COUNT; i++) {
        const struct rlimit *own = &worker->own.limits[i];
        rlim_t wanted = within_hard_limit(submitter->limits[i].rlim_cur, own);
        bool stays_behind = i == FC_CPU_TIME_LIMIT && worker->is_on_node;
        if (stays_behind || wanted == own->rlim_cur ||
            !came_from_launch(own, &worker->launch.limits[i]))
            continue;
        chosen->changes[chosen->change_count++] =
            (struct fc_limit_change){fc_limit_resources[i], {wanted, own->rlim_max}};
    }
}
