/* A launch is one command that starts workers and lasts as long as they do. A janitor runs it, so
 * that it ends even if the coordinator is killed. Any provider may use these. */
#ifndef FC_PROVIDERS_LAUNCH_H
#define FC_PROVIDERS_LAUNCH_H

#include "launcher/providers/provider.h"

struct fc_launch {
    struct fc_list link;
    struct fc_fleet *fleet;
    struct fc_child *janitor;
    unsigned first_worker, workers;
    struct fc_buffer last_output, unshown; /* of the command */
};

static inline struct fc_launch *fc_launch_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_launch, link);
}

/* These two will do for a provider's `submit` and `close`. */
bool fc_launch_workers(struct fc_fleet *fleet, unsigned workers, farcall_error **error);
void fc_launches_stop(struct fc_fleet *fleet);

void fc_launches_show_output(struct fc_fleet *fleet);

/* Gives the text's whole lines to the user, and removes them from it. */
void fc_fleet_pass_on_lines(struct fc_fleet *fleet, struct fc_buffer *text);

/* Says what the pool is waiting for, unless that was the last thing said. */
void fc_fleet_report_wait(struct fc_fleet *fleet, const char *text);

#endif
