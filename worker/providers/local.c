/* Workers that Farcall itself numbers: the janitor on this host, and farcall-mpi among ranks. */
#include "worker/providers/place.h"

static const char *const node_variables[] = {"TMPDIR=*", "CUDA_VISIBLE_DEVICES=*",
                                             "CUDA_DEVICE_ORDER=*", "GPU_DEVICE_ORDINAL=*", NULL};
static const char *const rank_variables[] = {"FARCALL_RANK=*", "FARCALL_LOCAL_*",
                                             "FARCALL_LAUNCH=*", NULL};

const struct fc_place_provider fc_local_place = {.name = "local",
                                                 .rank = "FARCALL_RANK",
                                                 .local_rank = "FARCALL_RANK",
                                                 .local_size = "FARCALL_LOCAL_SIZE",
                                                 .node_variables = node_variables,
                                                 .rank_variables = rank_variables};
const struct fc_place_provider fc_ranks_place = {.name = "ranks",
                                                 .rank = "FARCALL_RANK",
                                                 .local_rank = "FARCALL_LOCAL_RANK",
                                                 .local_size = "FARCALL_LOCAL_SIZE"};
