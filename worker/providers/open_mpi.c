/* Workers that Open MPI's mpirun starts. */
#include "worker/providers/place.h"

/* Not those that tune MPI, such as OMPI_MCA_btl. */
static const char *const rank_variables[] = {
    "PMIX_[!M]*",
    "PRTE_LAUNCHED=*",
    "OMPI_COMM_WORLD_*",
    "OMPI_WORLD_*",
    "OMPI_UNIVERSE_SIZE=*",
    "OMPI_NUM_APP_CTX=*",
    "OMPI_APP_CTX_*",
    "OMPI_FIRST_RANKS=*",
    "OMPI_COMMAND=*",
    "OMPI_ARGV=*",
    "OMPI_FILE_LOCATION=*",
    "OMPI_MCA_ess*",
    "OMPI_MCA_orte_*",
    "OMPI_MCA_pmix=*",
    "OMPI_MCA_num_procs=*",
    "OMPI_MCA_initial_wdir=*",
    "OMPI_MCA_hwloc_base_binding_policy=*",
    "PRTE_MCA_state_base_error_nonzero_exit=*",
    NULL,
};

/* The mpirun of each task would bind its first rank to the same core, unaware of the others. Each
 * version ignores the other's variable. */
static void confine_mpirun(const struct fc_place *place, unsigned gpus,
                           struct fc_words *environment) {
    static const char *const policies[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                           "PRTE_MCA_hwloc_default_binding_policy"};
    (void)gpus;
    for (size_t i = 0; place->local_size > 1 && i < sizeof policies / sizeof *policies; i++)
        if (!fc_words_variable(environment, policies[i]))
            fc_words_set_variable(environment, policies[i], "none");
}

const struct fc_place_provider fc_mpirun_place = {.name = "mpi",
                                                  .rank = "OMPI_COMM_WORLD_RANK",
                                                  .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK",
                                                  .local_size = "OMPI_COMM_WORLD_LOCAL_SIZE",
                                                  .rank_variables = rank_variables,
                                                  .confine = confine_mpirun};
