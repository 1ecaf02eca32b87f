#include "launcher/options/slurm_flags.h"

#include "launcher/options/table.h"
#include "proto/support/text.h"

#include <string.h>

/* These lists are of names between spaces. Slurm's flags that Farcall has too are in neither. */

/* They describe a batch script, and srun either lacks them or needs them for the workers. */
static const char for_batch_jobs[] =
    " batch chdir error export-file get-user-env ignore-pbs input job-name kill-on-invalid-dep "
    "no-requeue open-mode output requeue wait-all-nodes ";

static const char others[] =
    " accel-bind acctg-freq bb bbf bcast begin cluster-constraint clusters comment container "
    "contiguous core-spec cores-per-socket cpu-bind cpu-freq cpus-per-gpu deadline delay-boot "
    "dependency distribution exact exclude exclusive export extra extra-node-info gpu-bind "
    "gpu-freq "
    "gpus-per-socket gres-flags het-group hint hold immediate jobid licenses mail-type mail-user "
    "mcs-label mem-bind mem-per-cpu mem-per-gpu mincpus mpi network nice no-kill nodefile nodelist "
    "ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket overcommit overlap "
    "oversubscribe prefer priority profile propagate reboot reservation segment signal "
    "sockets-per-node spread-job switches tasks-per-node thread-spec threads-per-core time-min tmp "
    "tres-bind tres-per-task use-min-nodes wckey ";

/* Farcall settles these itself whenever it submits. */
static const char settled_by_farcall[] = " export parsable quiet verbose wait wrap ";

static const struct {
    char letter;
    const char *name;
} letters[] = {
    {'A', "account"},  {'a', "array"},      {'B', "extra-node-info"},
    {'b', "begin"},    {'C', "constraint"}, {'c', "cpus-per-task"},
    {'D', "chdir"},    {'d', "dependency"}, {'e', "error"},
    {'F', "nodefile"}, {'G', "gpus"},       {'H', "hold"},
    {'i', "input"},    {'J', "job-name"},   {'k', "no-kill"},
    {'L', "licenses"}, {'M', "clusters"},   {'m', "distribution"},
    {'N', "nodes"},    {'n', "ntasks"},     {'O', "overcommit"},
    {'o', "output"},   {'p', "partition"},  {'Q', "quiet"},
    {'q', "qos"},      {'S', "core-spec"},  {'s', "oversubscribe"},
    {'t', "time"},     {'v', "verbose"},    {'W', "wait"},
    {'w', "nodelist"}, {'x', "exclude"},
};

static bool is_listed(const char *list, const char *name, size_t length) {
    for (const char *at = list + 1; *at; at = strchr(at, ' ') + 1)
        if (strcspn(at, " ") == length && strncmp(at, name, length) == 0)
            return true;
    return false;
}

bool fc_is_slurms_name(const char *name, size_t length) {
    return is_listed(for_batch_jobs, name, length) || is_listed(others, name, length);
}

static const char *name_of_letter(char letter) {
    for (size_t i = 0; i < sizeof letters / sizeof *letters; i++)
        if (letters[i].letter == letter)
            return letters[i].name;
    return NULL;
}

bool fc_is_slurms_letter(char letter) {
    const char *name = name_of_letter(letter);
    return name && fc_is_slurms_name(name, strlen(name));
}

const char *fc_directive_in(const char *line) {
    line += strspn(line, " \t");
    return fc_starts_with(line, "#SBATCH") ? line + strlen("#SBATCH") : NULL;
}

struct flag {
    const char *name;
    size_t length;
    const char *value; /* NULL if it has none */
};

static bool is_named(struct flag flag, const char *name) {
    return strlen(name) == flag.length && strncmp(flag.name, name, flag.length) == 0;
}

static void add_flag(struct fc_words *words, struct flag flag) {
    if (flag.value)
        fc_words_printf(words, "--%.*s=%s", (int)flag.length, flag.name, flag.value);
    else
        fc_words_printf(words, "--%.*s", (int)flag.length, flag.name);
}

/* A name that is unknown here may be a later Slurm's or a plug-in's, so Slurm is left to judge it.
 */
static bool sort_flag(struct fc_directives *directives, struct flag flag, farcall_error **error) {
    const struct fc_option *option = fc_option_find(flag.name, flag.length, FC_GROUP_SLURM, NULL);
    bool is_idle =
        is_listed(settled_by_farcall, flag.name, flag.length) ||
        (!directives->is_for_batch_job && is_listed(for_batch_jobs, flag.name, flag.length));
    if (is_named(flag, "array"))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a preset cannot hold a job array. Remove the line, and give the indices as "
                       "in `farcall exec --array 1-100 -- PROGRAM {}`");
    if (is_named(flag, "ntasks"))
        add_flag(&directives->own, (struct flag){"workers", strlen("workers"), flag.value});
    else if (option)
        add_flag(&directives->own, flag);
    else if (!is_idle)
        add_flag(&directives->passed, flag);
    return true;
}

/* Reads --name, --name=value, -x or -xvalue. */
static bool read_flag(const char *word, struct flag *flag, farcall_error **error) {
    if (fc_starts_with(word, "--") && word[2] && word[2] != '=') {
        const char *equals = strchr(word, '=');
        *flag = (struct flag){word + 2, strcspn(word + 2, "="), equals ? equals + 1 : NULL};
        return true;
    }
    const char *name = word[0] == '-' ? name_of_letter(word[1]) : NULL;
    if (!name)
        return fc_fail(error, FARCALL_BAD_INPUT, "'%.100s' is not an option of sbatch", word);
    *flag = (struct flag){name, strlen(name), word[2] ? word + 2 : NULL};
    return true;
}

bool fc_directives_read(struct fc_directives *directives, const char *text, farcall_error **error) {
    struct fc_words words = {0};
    bool good = true;
    fc_words_split(&words, text);
    for (size_t i = 0; good && i < words.count; i++) {
        const char *next = i + 1 < words.count ? words.items[i + 1] : NULL;
        struct flag flag = {0};
        good = read_flag(words.items[i], &flag, error);
        if (good && !flag.value && next && *next != '-')
            flag.value = words.items[++i];
        good = good && sort_flag(directives, flag, error);
    }
    directives->own.failed |= words.failed;
    fc_words_release(&words);
    return good;
}
