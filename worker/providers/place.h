/* Where a worker stands: its rank, its neighbours on the node, and what it was granted there. A
 * provider, such as Slurm, tells it that in variables, which only this folder knows. */
#ifndef FC_WORKER_PLACE_H
#define FC_WORKER_PLACE_H

#include "proto/error.h"
#include "proto/support/words.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct fc_place {
    unsigned rank, local_rank, local_size;
    unsigned cpus; /* its share of the node's */
    char host[256];
    unsigned node_cpus; /* that the workers of this node have between them */
    unsigned slot;      /* from 1, if this is a slot of the worker that stands here; else 0 */

    /* From the allocation that it is in, whichever provider started it. All zero outside one. */
    const char *node; /* the batch system's name for the host */
    unsigned granted_cpus;
    uint64_t granted_memory; /* in bytes; 0 too where it is not told */
    bool has_granted_gpus;
    unsigned claimed_gpu; /* among those that it sees, one that the fewest neighbours have taken */
};

/* Takes the ranks only from the provider that is named. The others' may be inherited from an outer
 * job, and be the same for every worker. */
bool fc_place_find(struct fc_place *place, const char *provider_name, farcall_error **error);

/* Workers that share a GPU are started as one rank, which a provider can bind to that GPU. This
 * makes each rank `siblings` workers, as far as the launch's `total` goes. It returns true in each
 * worker's process, with its own place. Otherwise the rank is over, with this exit code. */
bool fc_place_fork(struct fc_place *place, unsigned siblings, unsigned total, int *exit_code);

/* Both take NAME=VALUE. A node's variable describes a host or an allocation, so a command gets only
 * the worker's own. A command gets no rank's variable: Lightning, JAX or MPI_Init would take it for
 * one rank of the workers' launch, and wait for the others. */
bool fc_is_node_variable(const char *variable);
bool fc_is_rank_variable(const char *variable);

/* Changes a task's variables so that the launchers it starts keep within this worker's share. */
void fc_place_confine(const struct fc_place *place, unsigned gpus, struct fc_words *environment);

/* A provider's variables may say where the work was submitted. For a command, that is not where its
 * pool was started. */
struct fc_submitter_place {
    const struct fc_words *variables;
    const char *host, *directory;
};

void fc_place_name_submitter(const struct fc_submitter_place *submitter,
                             struct fc_words *environment);

/* Some launchers cannot be confined by variables, so a task's PATH has links to the worker program
 * under their names. This returns only if the program was not started through such a link. */
void fc_place_run_tool(char **argv);

/* All that a worker knows of a provider. Each is a file here, and a line in place.c. */
struct fc_place_provider {
    const char *name; /* as `farcall-worker --join` is given it */

    /* The names of variables. Without the last, `read_share` sets local_size and cpus. */
    const char *rank, *local_rank, *local_size;
    void (*read_share)(struct fc_place *place);

    /* These are optional, and count whichever provider started the worker. The lists are of shell
     * patterns, and end with NULL. */
    void (*read_allocation)(struct fc_place *place);
    const char *const *node_variables, *const *rank_variables;
    void (*confine)(const struct fc_place *place, unsigned gpus, struct fc_words *environment);
    void (*name_submitter)(const struct fc_submitter_place *submitter,
                           struct fc_words *environment);
    void (*run_tool)(char **argv);
};

/* For providers. False, and nothing is changed, unless the variable is a whole number. */
static inline bool fc_place_read_number(const char *name, unsigned *number) {
    const char *text = getenv(name);
    char *end;
    if (!text)
        return false;
    unsigned long value = strtoul(text, &end, 10);
    if (end == text || *end || value > 1u << 30)
        return false;
    *number = (unsigned)value;
    return true;
}

/* How many entries a list such as "0,2" has. NULL has none. */
static inline unsigned fc_place_count_entries(const char *list) {
    unsigned count = list != NULL;
    for (; list && (list = strchr(list, ',')); list++)
        count++;
    return count;
}

#endif
