#include "launcher/providers/slurm/flags.h"

#include "proto/support/text.h"

#include <fnmatch.h>
#include <string.h>

void fc_flags_list(const farcall_options *options, struct fc_words *flags) {
    for (size_t i = 0; i < options->count; i++) {
        const struct fc_setting *setting = options->settings[i];
        if (setting->option->group == FC_GROUP_SLURM && setting->option->type != FC_WORDS)
            fc_words_printf(flags, "--%s=%s", setting->option->name, setting->text);
    }
    fc_words_split(flags, fc_option_text(options, FC_OPT_SLURM_ARGS));
}

/* Of the flags that Farcall reads. */
static const char *short_form(const char *name) {
    static const char *const forms[][2] = {
        {"clusters", "-M"}, {"constraint", "-C"}, {"cpus-per-task", "-c"}, {"error", "-e"},
        {"exclude", "-x"},  {"gpus", "-G"},       {"nodelist", "-w"},      {"nodes", "-N"},
        {"output", "-o"},   {"relative", "-r"},   {"time", "-t"},
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (strcmp(forms[i][0], name) == 0)
            return forms[i][1];
    return NULL;
}

/* If the flag of this name begins at `words`, gives its value and how many words it takes. */
static size_t read_flag(char *const *words, const char *name, const char **value) {
    const char *word = words[0], *letter = short_form(name), *rest;
    if (letter && fc_starts_with(word, letter)) {
        rest = word + strlen(letter);
        *value = rest;
    } else if (fc_starts_with(word, "--") && fc_starts_with(word + 2, name) &&
               strchr("=", word[2 + strlen(name)])) {
        rest = word + 2 + strlen(name);
        *value = rest + 1;
    } else {
        return 0;
    }
    if (*rest)
        return 1;
    *value = words[1];
    return words[1] ? 2 : 1;
}

const char *fc_flags_value(const struct fc_words *flags, const char *name) {
    const char *value = NULL;
    for (size_t i = 0; i < flags->count; i++)
        read_flag(flags->items + i, name, &value);
    return value && *value ? value : NULL;
}

bool fc_flags_match(const struct fc_words *flags, const char *patterns) {
    struct fc_words wanted = {0};
    bool found = false;
    fc_words_split(&wanted, patterns);
    for (size_t i = 0; i < flags->count; i++)
        for (size_t k = 0; k < wanted.count; k++)
            found |= fnmatch(wanted.items[k], flags->items[i], 0) == 0;
    fc_words_release(&wanted);
    return found;
}

void fc_flags_drop(struct fc_words *flags, const char *names) {
    struct fc_words unwanted = {0}, kept = {0};
    fc_words_split(&unwanted, names);
    for (size_t i = 0; i < flags->count;) {
        const char *value;
        size_t length = 0;
        for (size_t k = 0; k < unwanted.count && !length; k++)
            length = read_flag(flags->items + i, unwanted.items[k], &value);
        if (length)
            i += length;
        else
            fc_words_add(&kept, flags->items[i++]);
    }
    kept.failed |= flags->failed || unwanted.failed;
    fc_words_release(&unwanted);
    fc_words_release(flags);
    *flags = kept;
}
