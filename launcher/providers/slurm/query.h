/* Asking Slurm's commands, mostly without blocking. output.h reads what they print. */
#ifndef FC_PROVIDERS_SLURM_QUERY_H
#define FC_PROVIDERS_SLURM_QUERY_H

#include "launcher/process/child.h"
#include "launcher/providers/provider.h"
#include "launcher/providers/slurm/output.h"

typedef void fc_query_answer(void *context, const char *output, int status);

/* Each returns NULL, and never answers, if the command cannot be run. */
struct fc_child *fc_query(uv_loop_t *loop, const struct fc_request *request, char *const *command,
                          fc_query_answer *answer, void *context);
struct fc_child *fc_query_configuration(uv_loop_t *loop, const struct fc_request *request,
                                        fc_query_answer *answer, void *context);
struct fc_child *fc_query_node(uv_loop_t *loop, const struct fc_request *request, const char *node,
                               fc_query_answer *answer, void *context);

/* Waits for the command and gives its output, for the caller to free, and optionally its wait
 * status. NULL if it cannot be run. */
char *fc_query_now(const struct fc_request *request, char *const *command, int *status);

/* The flag that names the request's cluster, if that is not this one. */
void fc_add_cluster(const struct fc_request *request, struct fc_words *command);

/* The squeue call that lists one job, or for NULL every job of the pool, ended ones too. Where the
 * request names a cluster, `also_on` names more, each after a comma. */
void fc_add_job_listing(const struct fc_request *request, const char *id, const char *also_on,
                        struct fc_words *command);

/* The sinfo call that lists the partitions' limits. */
void fc_add_partition_listing(const struct fc_request *request, struct fc_words *command);

/* Waits for that listing, which the caller frees. NULL if Slurm did not answer. */
char *fc_list_jobs_now(const struct fc_request *request, const char *id);

#endif
