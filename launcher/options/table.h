/* The one table of options, which feeds flags, the library's options and the help. */
#ifndef FC_OPTIONS_TABLE_H
#define FC_OPTIONS_TABLE_H

#include "launcher/options/ids.h"
#include "proto/error.h"

#include <stddef.h>
#include <stdint.h>

enum fc_option_type {
    FC_SWITCH,
    FC_TEXT,
    FC_PATH,  /* text that names a file, from the folder that is current when it is set */
    FC_WORDS, /* text that is split as a shell would */
    FC_CHOICE,
    FC_WHOLE,
    FC_REAL,
    FC_DURATION,
    FC_FORM /* text with its own `check` */
};

/* Help shows an option that is in several of a command's groups under the first. */
enum fc_option_group {
    FC_GROUP_SAMPLES = 1 << 0,
    FC_GROUP_REDUCE = 1 << 1,
    FC_GROUP_JOB = 1 << 2,
    FC_GROUP_POOL = 1 << 3,
    FC_GROUP_SLURM = 1 << 4,
    FC_GROUP_SITE = 1 << 5,
    FC_GROUP_OUTPUT = 1 << 6,
    FC_GROUP_ATTACH = 1 << 7,
    FC_GROUP_UP = 1 << 8,
    FC_GROUP_DETACH = 1 << 9,
    FC_GROUP_SAMPLE_FILE = 1 << 10,
    FC_GROUP_JOURNAL = 1 << 11,
    FC_GROUP_BATCH = 1 << 12,
    FC_GROUP_COMPILE = 1 << 13,
    FC_GROUP_INPUTS = 1 << 14,
    FC_GROUP_ORDER = 1 << 15,
    FC_GROUP_COMMAND = 1 << 16,
    FC_GROUP_JOBS = 1 << 17,
    FC_GROUP_WAIT = 1 << 18,
    FC_GROUP_LOGS = 1 << 19,
    FC_GROUP_TRACE = 1 << 20,
    FC_GROUP_TASKS = 1 << 21,
    FC_GROUP_NEEDS = 1 << 22,
    FC_GROUP_GROW = 1 << 23, /* what may differ among a pool's workers, besides Slurm's options */

    FC_GROUPS_OF_LAUNCH = FC_GROUP_POOL | FC_GROUP_SLURM | FC_GROUP_SITE | FC_GROUP_OUTPUT,
    FC_GROUPS_OF_POOL = FC_GROUPS_OF_LAUNCH | FC_GROUP_ATTACH,
    FC_GROUPS_OF_WORK =
        FC_GROUP_JOB | FC_GROUP_TRACE | FC_GROUP_JOURNAL | FC_GROUP_DETACH | FC_GROUPS_OF_POOL
};

struct fc_option {
    enum fc_option_id id;
    const char *name;
    char letter;
    enum fc_option_group group;
    enum fc_option_type type;
    const char *value; /* as help shows it; for a choice, the choices between bars */
    const char *help;
    uint64_t least, most; /* of a whole number */
    double usual;         /* what a number or a duration is when it is not set */
    bool may_be_never;    /* a duration, which is then infinite */

    /* Its error says only what is wrong: the flag and the value are put before it. */
    bool (*check)(const char *text, farcall_error **error);
    bool repeats;         /* each use adds a value; otherwise the last one wins */
    const char *launcher; /* the only one that has a use for it, or NULL */

    /* For one that changes what is run or printed: the call to name wherever it is refused. */
    const char *call;
    bool is_commands_own; /* no call reads it, so a program cannot set it */
};

#define FC_MOST_SAMPLES (UINT64_C(1) << 62)
#define FC_MOST_WORKERS 100000

extern const struct fc_option fc_options[FC_OPTION_IDS];

/* The groups of options that a command takes; all for NULL. 0 and an error for an unknown one. */
unsigned fc_command_groups(const char *command, farcall_error **error);

/* Fails, naming the nearest, unless the option is in one of `groups`. */
const struct fc_option *fc_option_find(const char *name, size_t length, unsigned groups,
                                       farcall_error **error);

#endif
