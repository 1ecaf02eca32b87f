#include "launcher/providers/slurm/query.h"

#include "launcher/providers/slurm/slurm.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The answers that start-up can do without are not worth a long wait. */
enum {
    BRIEF_SECONDS = 5,
    PATIENT_SECONDS = 60
};

static struct fc_child *ask(uv_loop_t *loop, const struct fc_request *request, char *const *command,
                            double timeout, fc_query_answer *answer, void *context) {
    struct fc_words environment = {0}, words = {0};
    struct fc_child *child = NULL;
    char *path = command ? fc_find_program(&request->environment, command[0]) : NULL;
    if (!path)
        return NULL;
    fc_words_add(&words, path);
    fc_words_add_all(&words, command + 1);
    fc_words_add_all(&environment, request->environment.items);
    fc_slurm_clear_preferences(&environment);
    if (strcmp(command[0], "squeue") == 0)
        fc_words_set_variable(&environment, "SLURM_TIME_FORMAT", "%s");
    struct fc_child_spec spec = {words.items,        environment.items,
                                 .timeout = timeout, .kept_output = 1 << 24,
                                 .ended = answer,    .context = context};
    if (!words.failed && !environment.failed)
        child = fc_child_start(loop, &spec, NULL);
    fc_words_release(&environment);
    fc_words_release(&words);
    free(path);
    return child;
}

struct fc_child *fc_query(uv_loop_t *loop, const struct fc_request *request, char *const *command,
                          fc_query_answer *answer, void *context) {
    return ask(loop, request, command, PATIENT_SECONDS, answer, context);
}

struct fc_child *fc_query_configuration(uv_loop_t *loop, const struct fc_request *request,
                                        fc_query_answer *answer, void *context) {
    char *command[] = {"scontrol", "show", "config", NULL};
    return ask(loop, request, command, BRIEF_SECONDS, answer, context);
}

struct fc_child *fc_query_node(uv_loop_t *loop, const struct fc_request *request, const char *node,
                               fc_query_answer *answer, void *context) {
    char format[] = "--format=" FC_SLURM_MARK "%G";
    char *command[] = {"sinfo", "--noheader", "--all", format, "--nodes", (char *)node, NULL};
    return ask(loop, request, command, BRIEF_SECONDS, answer, context);
}

struct answer {
    char *output;
    int status;
};

static void keep_answer(void *context, const char *output, int status) {
    *(struct answer *)context = (struct answer){strdup(output), status};
}

char *fc_query_now(const struct fc_request *request, char *const *command, int *status) {
    struct answer answer = {NULL, -1};
    uv_loop_t loop;
    if (fc_loop_init(&loop) == 0) {
        fc_query(&loop, request, command, keep_answer, &answer);
        uv_run(&loop, UV_RUN_DEFAULT);
        uv_loop_close(&loop);
    }
    if (status)
        *status = answer.status;
    return answer.output;
}

void fc_add_cluster(const struct fc_request *request, struct fc_words *command) {
    if (*request->cluster)
        fc_words_printf(command, "--clusters=%s", request->cluster);
}

/* In a federation, only --sibling shows a job's record on the cluster that runs it. */
void fc_add_job_listing(const struct fc_request *request, const char *id, const char *also_on,
                        struct fc_words *command) {
    fc_words_split(command,
                   "squeue --noheader --all --sibling --states=all --Format=" FC_JOB_FORMAT);
    if (*request->cluster)
        fc_words_printf(command, "--clusters=%s%s", request->cluster, also_on);
    if (id) {
        fc_words_printf(command, "--jobs=%s", id);
    } else {
        fc_words_printf(command, "--name=%s", request->job_name);
        fc_words_printf(command, "--user=%u", (unsigned)getuid());
    }
}

void fc_add_partition_listing(const struct fc_request *request, struct fc_words *command) {
    fc_words_split(command, "sinfo --noheader --all --format=" FC_PARTITION_FORMAT);
    if (*request->cluster)
        fc_add_cluster(request, command);
    else
        fc_words_add(command, "--local");
}

char *fc_list_jobs_now(const struct fc_request *request, const char *id) {
    struct fc_words command = {0};
    int status;
    fc_add_job_listing(request, id, "", &command);
    char *listing = command.failed ? NULL : fc_query_now(request, command.items, &status);
    fc_words_release(&command);
    if (listing && fc_listing_is_complete(listing, status))
        return listing;
    free(listing);
    return NULL;
}
