/* Workers that Farcall itself numbers: the janitor on this host, and farcall-mpi among ranks. */
#include "proto/task_variables.h"
#include "worker/providers/place.h"

static const char *const node_variables[] = {"CUDA_VISIBLE_DEVICES=*", "CUDA_DEVICE_ORDER=*",
                                             "GPU_DEVICE_ORDINAL=*", NULL};
static const char *const rank_variables[] = {"FARCALL_RANK=*",
                                             "FARCALL_LOCAL_*",
                                             "FARCALL_LAUNCH=*",
                                             "FARCALL_INHERITANCE=*",
                                             "FARCALL_FILE_LIMIT=*",
                                             "FARCALL_POOL_OPTIONS=*",
                                             NULL};

/* A pool that a task starts divides that task's share. */
static void read_outer_share(struct fc_place *place) {
    fc_place_read_number(FC_TASK_CPUS, &place->granted_cpus);
}

const struct fc_place_provider fc_local_place = {.name = "local",
                                                 .rank = "FARCALL_RANK",
                                                 .local_rank = "FARCALL_RANK",
                                                 .local_size = "FARCALL_LOCAL_SIZE",
                                                 .read_allocation = read_outer_share,
                                                 .node_variables = node_variables,
                                                 .rank_variables = rank_variables};
const struct fc_place_provider fc_ranks_place = {.name = "ranks",
                                                 .rank = "FARCALL_RANK",
                                                 .local_rank = "FARCALL_LOCAL_RANK",
                                                 .local_size = "FARCALL_LOCAL_SIZE"};
