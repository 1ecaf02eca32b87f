/* Reading the options of an srun within a task, and checking each against the task's share. One
 * that is not in the table is refused, since passing over it could change what the script means. */
#include "worker/providers/slurm_tools.h"

#include "proto/support/system.h"
#include "proto/support/text.h"
#include "worker/providers/place.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum meaning {
    HARMLESS, /* to one process that has its CPUs, memory and GPU already */
    TASKS,
    NODES,
    NODE_NAMES,
    CPUS,
    GPUS,
    GRES,
    DIRECTORY,
    EXPORT,
    JOB,
    HELP
};

static const struct known_option {
    const char *name;
    char letter;
    int argument;
    enum meaning meaning;
} known[] = {
    {"ntasks", 'n', required_argument, TASKS},
    {"ntasks-per-node", 0, required_argument, TASKS},
    {"tasks-per-node", 0, required_argument, TASKS},
    {"ntasks-per-gpu", 0, required_argument, TASKS},
    {"nodes", 'N', required_argument, NODES},
    {"nodelist", 'w', required_argument, NODE_NAMES},
    {"cpus-per-task", 'c', required_argument, CPUS},
    {"cpus-per-gpu", 0, required_argument, CPUS},
    {"gpus", 'G', required_argument, GPUS},
    {"gpus-per-node", 0, required_argument, GPUS},
    {"gpus-per-task", 0, required_argument, GPUS},
    {"gres", 0, required_argument, GRES},
    {"chdir", 'D', required_argument, DIRECTORY},
    {"export", 0, required_argument, EXPORT},
    {"jobid", 0, required_argument, JOB},
    {"help", 'h', no_argument, HELP},
    {"usage", 0, no_argument, HELP},
    {"version", 'V', no_argument, HELP},
    {"account", 'A', required_argument, HARMLESS},
    {"cpu-bind", 0, required_argument, HARMLESS},
    {"cpu_bind", 0, required_argument, HARMLESS},
    {"distribution", 'm', required_argument, HARMLESS},
    {"exact", 0, no_argument, HARMLESS},
    {"exclusive", 0, optional_argument, HARMLESS},
    {"gpu-bind", 0, required_argument, HARMLESS},
    {"hint", 0, required_argument, HARMLESS},
    {"job-name", 'J', required_argument, HARMLESS},
    {"kill-on-bad-exit", 'K', optional_argument, HARMLESS},
    {"mem", 0, required_argument, HARMLESS},
    {"mem-bind", 0, required_argument, HARMLESS},
    {"mem-per-cpu", 0, required_argument, HARMLESS},
    {"mem-per-gpu", 0, required_argument, HARMLESS},
    {"mpi", 0, required_argument, HARMLESS},
    {"no-kill", 'k', optional_argument, HARMLESS},
    {"ntasks-per-core", 0, required_argument, HARMLESS},
    {"overcommit", 'O', no_argument, HARMLESS},
    {"overlap", 0, no_argument, HARMLESS},
    {"oversubscribe", 's', no_argument, HARMLESS},
    {"partition", 'p', required_argument, HARMLESS},
    {"qos", 'q', required_argument, HARMLESS},
    {"quiet", 'Q', no_argument, HARMLESS},
    {"threads-per-core", 0, required_argument, HARMLESS},
    {"unbuffered", 'u', no_argument, HARMLESS},
    {"verbose", 'v', no_argument, HARMLESS},
    {"wait", 'W', required_argument, HARMLESS},
};

enum {
    KNOWN_COUNT = sizeof known / sizeof *known,
    FIRST_LONG_CODE = 256 /* what getopt gives for the first row's long name */
};

/* The first refusal stands. */
__attribute__((format(printf, 2, 3))) static void refuse(struct fc_srun_request *request,
                                                         const char *format, ...) {
    va_list arguments;
    if (*request->refusal)
        return;
    va_start(arguments, format);
    vsnprintf(request->refusal, sizeof request->refusal, format, arguments);
    va_end(arguments);
}

/* A worker has no more threads than the node has CPUs, whatever Slurm has granted it. */
static unsigned count_own_cpus(void) {
    unsigned share = 1, granted = 1;
    fc_place_read_number("SLURM_CPUS_ON_NODE", &share);
    fc_place_read_number("SLURM_CPUS_PER_TASK", &granted);
    return MAX(share, granted);
}

/* `count` is as in "2", "a100:2" or "gpu", which means one. */
static bool has_gpus(struct fc_srun_request *request, const char *count) {
    const char *colon = strrchr(count, ':'), *last = colon ? colon + 1 : count;
    char *end;
    unsigned long wanted = strtoul(last, &end, 10);
    if (end == last || *end)
        wanted = 1;
    request->wants_no_gpu = wanted == 0;
    return wanted <= fc_place_count_entries(fc_variable("CUDA_VISIBLE_DEVICES"));
}

static bool has_gres(struct fc_srun_request *request, const char *gres) {
    if (strcmp(gres, "none") == 0)
        return has_gpus(request, "0");
    return fc_starts_with(gres, "gpu") && !strchr(gres, ',') && has_gpus(request, gres);
}

static bool is_this_node(const char *names) {
    const char *node = fc_variable("SLURMD_NODENAME");
    return node && strcmp(names, node) == 0;
}

/* A range of nodes such as "1-4" is met by its first number. */
static bool is_within_share(struct fc_srun_request *request, enum meaning meaning,
                            const char *value) {
    switch (meaning) {
    case TASKS:
    case NODES:
        return strtoul(value, NULL, 10) == 1;
    case NODE_NAMES:
        return is_this_node(value);
    case CPUS:
        return strtoul(value, NULL, 10) <= count_own_cpus();
    case GPUS:
        return has_gpus(request, value);
    case GRES:
        return has_gres(request, value);
    default:
        return true;
    }
}

static void take_option(struct fc_srun_request *request, const struct known_option *option,
                        const char *value) {
    const char *job = fc_variable("SLURM_JOB_ID");
    if (option->meaning == HELP || (option->meaning == JOB && job && strcmp(value, job) != 0))
        request->is_for_slurm = true;
    else if (option->meaning == DIRECTORY)
        request->directory = value;
    else if (option->meaning == EXPORT && strcasecmp(value, "ALL") != 0)
        refuse(request, "--export=%.100s is not available here; use env", value);
    else if (!is_within_share(request, option->meaning, value))
        refuse(request, "--%s=%.100s asks for what this task does not have", option->name, value);
}

static const struct known_option *find_option(int code) {
    if (code >= FIRST_LONG_CODE)
        return &known[code - FIRST_LONG_CODE];
    for (int i = 0; i < KNOWN_COUNT; i++)
        if (known[i].letter == code)
            return &known[i];
    return NULL;
}

static void describe_for_getopt(struct option *names, char *letters) {
    letters = stpcpy(letters, "+"); /* which stops it at the program's name */
    for (int i = 0; i < KNOWN_COUNT; i++) {
        names[i] = (struct option){known[i].name, known[i].argument, NULL, FIRST_LONG_CODE + i};
        if (!known[i].letter)
            continue;
        *letters++ = known[i].letter;
        if (known[i].argument != no_argument)
            letters = stpcpy(letters, known[i].argument == required_argument ? ":" : "::");
    }
}

/* A lone colon begins the next component of a heterogeneous step. */
static void check_program(struct fc_srun_request *request) {
    if (!request->program[0])
        refuse(request, "there is no program to run");
    for (char **word = request->program; *word; word++)
        if (strcmp(*word, ":") == 0)
            refuse(request, "a step of several components is not available here");
}

void fc_srun_request_read(struct fc_srun_request *request, char **argv) {
    struct option names[KNOWN_COUNT + 1] = {0};
    char letters[3 * KNOWN_COUNT + 2] = "";
    int argc = 0;
    while (argv[argc])
        argc++;
    *request = (struct fc_srun_request){0};
    describe_for_getopt(names, letters);
    opterr = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;
         at = optind) {
        const struct known_option *option = find_option(code);
        if (option)
            take_option(request, option, optarg ? optarg : "");
        else
            refuse(request, "%.100s is not available here", argv[at]);
    }
    request->program = argv + optind;
    check_program(request);
}
