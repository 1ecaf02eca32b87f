/* Threads that share out a range of samples. They start when a range first needs them and sleep
 * between ranges. One thread at a time may use a team, and it works as a member. */
#ifndef FC_WORKER_CPU_TEAM_H
#define FC_WORKER_CPU_TEAM_H

#include "kernels/summary.h"

struct fc_team;

/* Adds samples first .. first + count - 1 to the summaries. It runs on several threads at once,
 * each with its own summaries and its own `member` below the team's size, and always with the
 * default rounding and subnormals. */
typedef void fc_summarise(void *context, unsigned member, uint64_t first, uint64_t count,
                          struct fc_summary *summaries);

struct fc_team_work {
    fc_summarise *summarise;
    void *context;
    uint64_t first, count;
    uint64_t grain; /* the fewest samples worth a thread; pieces meet at its multiples */
    struct fc_summary *summaries; /* all with one number of bins */
    unsigned summary_count;
};

/* NULL when out of memory. */
struct fc_team *fc_team_create(unsigned size);
void fc_team_destroy(struct fc_team *team);

unsigned fc_team_size(const struct fc_team *team);

/* Adds the whole range to work->summaries. It cannot fail: where the system refuses a thread or its
 * memory, the others do that share. */
void fc_team_run(struct fc_team *team, const struct fc_team_work *work);

#endif
