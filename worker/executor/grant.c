#include "worker/executor/grant.h"

#include "proto/grant.h"
#include "proto/task_variables.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

bool fc_read_cores(const char *list, cpu_set_t *cores) {
    CPU_ZERO(cores);
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        unsigned long core = strtoul(list, &end, 10);
        if (core < CPU_SETSIZE)
            CPU_SET(core, cores);
    }
    return CPU_COUNT(cores) > 0;
}

/* The task is bound to its cores, so a number that the submitter has set gives way. */
static void add_thread_variables(struct fc_words *variables, unsigned threads) {
    static const char *const names[] = {"OMP_NUM_THREADS",      "MKL_NUM_THREADS",
                                        "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS",
                                        FC_TASK_CPUS,           FC_TASK_DEFAULT_THREADS};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        fc_words_printf(variables, "%s=%u", names[i], threads);
}

static bool are_same_words(const struct fc_words *one, const struct fc_words *other) {
    for (size_t i = 0; i < one->count && one->count == other->count; i++)
        if (strcmp(one->items[i], other->items[i]) != 0)
            return false;
    return one->count == other->count;
}

void fc_task_grant_bind(const struct fc_task_grant *grant, pid_t process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    sched_setaffinity(process, sizeof grant->cores, &grant->cores);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (*entry->d_name != '.')
            sched_setaffinity((pid_t)strtol(entry->d_name, NULL, 10), sizeof grant->cores,
                              &grant->cores);
    closedir(threads);
}

static void take_cores(struct fc_task_grant *grant, const char *list) {
    cpu_set_t cores;
    if (!grant->cores_version)
        sched_getaffinity(0, sizeof grant->first_cores, &grant->first_cores);
    if (!fc_read_cores(list, &cores))
        cores = grant->first_cores;
    if (grant->cores_version && CPU_EQUAL(&cores, &grant->cores))
        return;
    grant->cores = cores;
    grant->cores_version++;
    fc_task_grant_bind(grant, getpid());
}

bool fc_task_grant_take(struct fc_task_grant *grant, const struct fc_message *message) {
    const farcall_value *body = message->body;
    struct fc_words variables = {0};
    if (farcall_value_type(body) != FARCALL_BYTES)
        return false;
    grant->threads = (unsigned)message->fields[0];
    grant->gpu_count = (unsigned)message->fields[1];
    grant->is_mpi = message->fields[2];
    take_cores(grant, body->data);
    for (size_t at = strlen(body->data) + 1; at < body->size; at += strlen(body->data + at) + 1)
        fc_words_add(&variables, body->data + at);
    add_thread_variables(&variables, grant->threads);
    grant->variables_version += !are_same_words(&variables, &grant->variables);
    fc_words_release(&grant->variables);
    grant->variables = variables;
    return !variables.failed;
}

/* Copies the name of NAME=VALUE, and returns the value. */
static const char *split_variable(const char *variable, char name[64]) {
    size_t length = strcspn(variable, "=");
    snprintf(name, 64, "%.*s", (int)length, variable);
    return variable + length + (variable[length] != '\0');
}

void fc_task_grant_tell(const struct fc_task_grant *grant, const struct fc_surroundings *worker,
                        struct fc_words *environment) {
    char name[64];
    if (!grant)
        return;
    for (size_t i = 0; i < grant->variables.count; i++) {
        const char *value = split_variable(grant->variables.items[i], name);
        fc_words_set_variable(environment, name, value);
    }
    struct fc_place place = *worker->place;
    place.cpus = grant->threads;
    place.local_size++; /* as other tasks share its host */
    fc_place_confine(&place, grant->gpu_count, environment);
}

/* A plug-in's device 0 is its own GPU, so it sees no neighbour's. */
void fc_task_grant_export(const struct fc_task_grant *grant) {
    static const char *const of_ranks[] = {"RANK",        "WORLD_SIZE",  "LOCAL_RANK",
                                           "MASTER_ADDR", "MASTER_PORT", "LOCAL_WORLD_SIZE"};
    static uint64_t exported_version;
    const char *gpus = fc_words_variable(&grant->variables, FC_GRANT_GPUS);
    char name[64];
    if (exported_version == grant->variables_version)
        return;
    exported_version = grant->variables_version;
    for (size_t i = 0; i < sizeof of_ranks / sizeof *of_ranks; i++)
        unsetenv(of_ranks[i]);
    for (size_t i = 0; i < grant->variables.count; i++) {
        const char *value = split_variable(grant->variables.items[i], name);
        setenv(name, value, 1);
    }
    setenv("CUDA_VISIBLE_DEVICES", gpus ? gpus : "", 1);
}
