#include "launcher/options/table.h"

#include "launcher/providers/table.h"

#include "launcher/options/forms.h"
#include "launcher/options/nearest.h"
#include "launcher/options/needs.h"
#include "launcher/options/statistics.h"
#include "proto/value.h"

#include <farcall.h>
#include <string.h>

const struct fc_option fc_options[FC_OPTION_IDS] = {
#define FC_OPTION(id, ...) {FC_OPT_##id, __VA_ARGS__},
#include "launcher/options/table.inc"
#undef FC_OPTION
};

static const struct {
    const char *name;
    unsigned groups;
} commands[] = {
    {"reduce", FC_GROUP_SAMPLES | FC_GROUP_REDUCE | FC_GROUPS_OF_WORK},
    {"compile", FC_GROUP_COMPILE | FC_GROUP_OUTPUT},
    {"call", FC_GROUP_NEEDS | FC_GROUP_SAMPLE_FILE | FC_GROUPS_OF_WORK},
    {"sample", FC_GROUP_SAMPLES | FC_GROUP_SAMPLE_FILE | FC_GROUPS_OF_WORK},
    {"exec",
     FC_GROUP_NEEDS | FC_GROUP_INPUTS | FC_GROUP_ORDER | FC_GROUP_COMMAND | FC_GROUPS_OF_WORK},
    {"run", FC_GROUP_NEEDS | FC_GROUP_ORDER | FC_GROUP_COMMAND | FC_GROUPS_OF_WORK},
    {"sbatch", FC_GROUP_BATCH | FC_GROUPS_OF_LAUNCH},
    {"devices", FC_GROUPS_OF_POOL},
    {"doctor", FC_GROUPS_OF_LAUNCH},
    {"shell", FC_GROUP_TRACE | FC_GROUPS_OF_POOL},
    {"up", FC_GROUP_UP | FC_GROUP_TRACE | FC_GROUPS_OF_POOL},
    {"down", FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"scale", FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"grow", FC_GROUP_GROW | FC_GROUP_SLURM | FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"status", FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"top", FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"pools", FC_GROUP_OUTPUT},
    {"jobs", FC_GROUP_JOBS | FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"tasks", FC_GROUP_TASKS | FC_GROUP_OUTPUT},
    {"wait", FC_GROUP_WAIT | FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"cancel", FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"logs", FC_GROUP_LOGS | FC_GROUP_ATTACH | FC_GROUP_OUTPUT},
    {"bench", FC_GROUP_JOB | FC_GROUP_TRACE | FC_GROUPS_OF_POOL},
};

static const char *group_title(enum fc_option_group group) {
    switch (group) {
    case FC_GROUP_COMPILE:
        return "Compiling";
    case FC_GROUP_SAMPLES:
        return "Samples";
    case FC_GROUP_REDUCE:
        return "Reduction";
    case FC_GROUP_SAMPLE_FILE:
        return "File";
    case FC_GROUP_INPUTS:
    case FC_GROUP_ORDER:
    case FC_GROUP_COMMAND:
    case FC_GROUP_NEEDS:
        return "Tasks";
    case FC_GROUP_TRACE:
    case FC_GROUP_JOB:
    case FC_GROUP_JOURNAL:
    case FC_GROUP_DETACH:
    case FC_GROUP_JOBS:
    case FC_GROUP_TASKS:
    case FC_GROUP_WAIT:
        return "Job";
    case FC_GROUP_BATCH:
        return "Batch job";
    case FC_GROUP_ATTACH:
    case FC_GROUP_UP:
        return "Pool";
    case FC_GROUP_POOL:
    case FC_GROUP_GROW:
        return "Workers";
    case FC_GROUP_SLURM:
        return "Slurm, passed on as given";
    case FC_GROUP_SITE:
        return "Your site";
    default:
        return "Output";
    }
}

unsigned fc_command_groups(const char *command, farcall_error **error) {
    if (!command)
        return ~0u;
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (fc_is_same_text(commands[i].name, command))
            return commands[i].groups;
    struct fc_nearest nearest = fc_nearest_to(command, strlen(command));
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        fc_nearest_consider(&nearest, commands[i].name, strlen(commands[i].name));
    fc_error_set(error, FARCALL_BAD_INPUT, "unknown command '%s'%s `farcall --help` lists them",
                 command, fc_nearest_question(&nearest, "."));
    return 0;
}

static void explain_unknown(const char *name, size_t length, unsigned groups,
                            farcall_error **error) {
    struct fc_nearest nearest = fc_nearest_to(name, length);
    for (const struct fc_option *at = fc_options; at < fc_options + FC_OPTION_IDS; at++)
        if (at->group & groups)
            fc_nearest_consider(&nearest, at->name, strlen(at->name));
    if (*nearest.best)
        fc_error_set(error, FARCALL_BAD_INPUT, "unknown option '--%.*s'; did you mean '--%s'?",
                     (int)length, name, nearest.best);
    else
        fc_error_set(error, FARCALL_BAD_INPUT, "unknown option '--%.*s'; --help lists the options",
                     (int)length, name);
}

const struct fc_option *fc_option_find(const char *name, size_t length, unsigned groups,
                                       farcall_error **error) {
    bool is_known = false;
    for (const struct fc_option *at = fc_options; at < fc_options + FC_OPTION_IDS; at++) {
        if (*at->name != *name || strncmp(at->name, name, length) != 0 || at->name[length])
            continue;
        if (at->group & groups)
            return at;
        is_known = true;
    }
    if (is_known)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "--%.*s does not apply to this command; its --help lists what does",
                     (int)length, name);
    else
        explain_unknown(name, length, groups, error);
    return NULL;
}

static farcall_value *describe(const struct fc_option *option, unsigned groups) {
    unsigned shown = option->group & groups; /* of several, the first counts */
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "name", option->name);
    fc_put_text(map, "short", option->letter ? (char[]){option->letter, '\0'} : NULL);
    fc_put_text(map, "value", option->value);
    fc_put_text(map, "choices", option->type == FC_CHOICE ? option->value : NULL);
    fc_put_text(map, "help", option->help);
    fc_put_text(map, "group", group_title(shown & -shown));
    return map;
}

farcall_value *farcall_options_describe(const char *command) {
    unsigned groups = fc_command_groups(command, NULL);
    farcall_value *list = groups ? farcall_value_list() : NULL;
    for (size_t i = 0; list && i < FC_OPTION_IDS; i++)
        if (fc_options[i].group & groups)
            farcall_value_append(list, describe(&fc_options[i], groups));
    return list;
}
