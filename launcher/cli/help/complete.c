/* What may come next on a line, for the shell, bash and zsh. Flags and their choices come from the
 * table of options. */
#include "launcher/cli/syntax.h"
#include "proto/support/files.h"

#include <dirent.h>

#define OPERATIONS                                                                                 \
    "sum|mean|var|std|stderr|min|max|argmin|argmax|hist|median|quantile|tailmean|cov|corr"

static bool same(const char *one, const char *other) {
    return strcmp(one, other) == 0;
}

/* The choice is the first `kept` bytes of the stem, and then `length` of the text. */
static void offer_after(struct cli_completion *completion, int kept, const char *text, int length) {
    char choice[512];
    snprintf(choice, sizeof choice, "%.*s%.*s", kept, completion->stem, length, text);
    for (size_t i = 0; i < completion->choices.count; i++)
        if (same(completion->choices.items[i], choice))
            return;
    if (fc_starts_with(choice, completion->stem))
        fc_words_add(&completion->choices, choice);
}

static void offer(struct cli_completion *completion, const char *text) {
    offer_after(completion, 0, text, (int)strlen(text));
}

static void offer_choices(struct cli_completion *completion, int kept, const char *choices) {
    for (int length; (length = (int)strcspn(choices, "|")); choices += length + !!choices[length])
        offer_after(completion, kept, choices, length);
}

static void offer_commands(struct cli_completion *completion, const char *const *more) {
    for (cli_commands *at = completion->table; *at; at++)
        offer(completion, (*at)->name);
    offer(completion, "help");
    for (; more && *more; more++)
        offer(completion, *more);
}

static void offer_pools(struct cli_completion *completion) {
    farcall_value *pools = farcall_pool_list(NULL, NULL);
    FC_EACH (pool, pools)
        offer(completion, cli_text(pool, "pool"));
    farcall_value_free(pools);
}

static void offer_presets(struct cli_completion *completion) {
    struct fc_buffer path = {0};
    fc_add_preset_folder(&path);
    DIR *folder = opendir(fc_buffer_text(&path));
    fc_buffer_release(&path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            offer(completion, entry->d_name);
    if (folder)
        closedir(folder);
    completion->wants_file = strchr(completion->stem, '/') != NULL;
}

static void offer_values(struct cli_completion *completion, const farcall_value *option) {
    const char *name = cli_text(option, "name"), *value = cli_text(option, "value");
    offer_choices(completion, 0, cli_text(option, "choices"));
    completion->wants_file = same(value, "FILE") || same(value, "DIR") || same(value, "F.npy");
    if (same(name, fc_option_name(FC_OPT_POOL)))
        offer_pools(completion);
    if (same(name, fc_option_name(FC_OPT_PRESET)))
        offer_presets(completion);
}

static void offer_flags(struct cli_completion *completion, const farcall_value *options) {
    FC_EACH (option, options) {
        char flag[80];
        snprintf(flag, sizeof flag, "--%s", cli_text(option, "name"));
        offer(completion, flag);
    }
}

/* The option that this word names, if the next word is its value. */
static const farcall_value *awaiting_value(const farcall_value *options, const char *word) {
    if (*word != '-' || !word[1])
        return NULL;
    FC_EACH (option, options) {
        if (word[1] == '-' ? same(word + 2, cli_text(option, "name"))
                           : same(word + 1, cli_text(option, "short")))
            return *cli_text(option, "value") ? option : NULL;
    }
    return NULL;
}

static void offer_operands(struct cli_completion *completion, const char *command, size_t given,
                           const farcall_value *options) {
    const struct cli_command *found = cli_find_command(completion->table, command);
    const char *operands = found ? found->operands : "FILE",
               *comma = strrchr(completion->stem, ',');
    if (same(command, "help"))
        offer_commands(completion, NULL);
    else if (!given && same(operands, "OPS"))
        offer_choices(completion, comma ? (int)(comma + 1 - completion->stem) : 0, OPERATIONS);
    else if (!given && (same(command, "use") || (strstr(operands, "NAME") && !same(command, "up"))))
        offer_pools(completion);
    else if (strstr(operands, "COMMAND") ||
             (!given && (strstr(operands, "FILE") || strstr(operands, "LIB"))))
        completion->wants_file = true;
    else
        offer_flags(completion, options);
}

/* `words` are the whole ones, from the command's name on. */
static void offer_arguments(struct cli_completion *completion, char *const *words, size_t count) {
    farcall_value *options = farcall_options_describe(words[0]);
    const farcall_value *awaiting = NULL;
    char *stem = completion->stem, *equals = strchr(stem, '=');
    size_t operands = 0, i = 1;
    for (; i < count && !same(words[i], "--"); i++) {
        operands += !awaiting && *words[i] != '-';
        awaiting = awaiting ? NULL : awaiting_value(options, words[i]);
    }
    if (i == count && !awaiting && *stem == '-' && equals) {
        *equals = '\0';
        awaiting = awaiting_value(options, stem);
        memmove(stem, equals + 1, strlen(equals + 1) + 1);
    }
    if (i < count)
        completion->wants_file = true;
    else if (awaiting)
        offer_values(completion, awaiting);
    else if (*stem == '-')
        offer_flags(completion, options);
    else
        offer_operands(completion, words[0], operands, options);
    farcall_value_free(options);
}

struct cli_completion cli_complete(cli_commands *table, const char *line,
                                   const char *const *more_commands) {
    struct cli_sentence sentence = cli_parse_sentence(line);
    char *const *words = sentence.words.items;
    size_t count = sentence.words.count - (sentence.unfinished && !sentence.plumbing);
    struct cli_completion completion = {
        .table = table,
        .stem = cli_allocated(strdup(sentence.unfinished ? sentence.unfinished : "")),
        .open_quote = sentence.open_quote};
    size_t first = count && *words[0] == '@';
    if (sentence.plumbing)
        completion.wants_file = true;
    else if (first < count)
        offer_arguments(&completion, words + first, count - first);
    else
        offer_commands(&completion, more_commands);
    cli_sentence_release(&sentence);
    return completion;
}

void cli_completion_release(struct cli_completion *completion) {
    fc_words_release(&completion->choices);
    free(completion->stem);
}
