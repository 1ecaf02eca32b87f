/* Options from a command line: --name value, --name=value, -j 4 and -j4. */
#include "launcher/options/options.h"
#include "launcher/options/slurm_flags.h"
#include "proto/support/words.h"
#include "proto/value.h"

#include <ctype.h>
#include <string.h>

/* A negative number, or "-" for standard input, is not a flag. */
static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]) && word[1] != '.';
}

static void suggest_passing_on(const char *word, farcall_error **error) {
    int length = word[1] == '-' ? (int)strcspn(word, "=") : 2;
    fc_error_set(error, FARCALL_BAD_INPUT,
                 "unknown option '%.*s'; to give it to Slurm, write --slurm-args='%.*s ...'",
                 length, word, length, word);
}

static const struct fc_option *find_name(const char *word, size_t length, unsigned groups,
                                         farcall_error **error) {
    if (!(groups & FC_GROUP_SLURM) || !fc_is_slurms_name(word + 2, length) ||
        fc_option_find(word + 2, length, groups, NULL))
        return fc_option_find(word + 2, length, groups, error);
    if (fc_option_find(word + 2, length, ~0u, NULL))
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "--%.*s does not apply to this command; to give it to Slurm, write "
                     "--slurm-args='--%.*s ...'",
                     (int)length, word + 2, (int)length, word + 2);
    else
        suggest_passing_on(word, error);
    return NULL;
}

static const struct fc_option *find_letter(const char *word, unsigned groups,
                                           farcall_error **error) {
    size_t length = strcspn(word + 1, "=");
    if (fc_option_find(word + 1, length, groups, NULL)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "unknown option '%s'; did you mean '-%s'?", word,
                     word);
        return NULL;
    }
    for (size_t i = 0; i < FC_OPTION_IDS; i++)
        if (fc_options[i].letter == word[1] && fc_options[i].group & groups)
            return &fc_options[i];
    if (word[1] == 'n' && groups & FC_GROUP_POOL)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "unknown option '%s'; did you mean '--workers' (-j)%s?", word,
                     groups & FC_GROUP_SAMPLES ? " or '--count'" : "");
    else if (groups & FC_GROUP_SLURM && (word[1] == 'G' || (word[1] == 'q' && length == 1)))
        fc_error_set(error, FARCALL_BAD_INPUT, "unknown option '%s'; did you mean '--%s'?", word,
                     word[1] == 'G' ? "gpus" : "qos");
    else if (groups & FC_GROUP_SLURM && fc_is_slurms_letter(word[1]) &&
             (length == 1 || isupper((unsigned char)word[1])))
        suggest_passing_on(word, error);
    else if (length == 1)
        fc_error_set(error, FARCALL_BAD_INPUT, "unknown option '%s'; --help lists the options",
                     word);
    else
        fc_option_find(word + 1, length, groups, error);
    return NULL;
}

/* Whether the next word is an option itself, so that this one's value was forgotten. */
static bool is_option(const char *word, const struct fc_option *before) {
    if (before->type == FC_WORDS || word[0] != '-')
        return false;
    if (word[1] == '-')
        return fc_option_find(word + 2, strcspn(word + 2, "="), ~0u, NULL) != NULL;
    return before->type == FC_TEXT && word[1] && !word[2] && find_letter(word, ~0u, NULL);
}

/* Reads the flag at `*at` and its value, and steps past them. */
static bool read_flag(farcall_options *options, unsigned groups, char *const **at, char *const *end,
                      farcall_error **error) {
    const char *word = *(*at)++, *value;
    const struct fc_option *option;
    if (word[1] == '-') {
        size_t length = strcspn(word + 2, "=");
        option = find_name(word, length, groups, error);
        value = word[2 + length] ? word + 3 + length : NULL;
    } else {
        option = find_letter(word, groups, error);
        value = word[2] ? word + 2 + (word[2] == '=') : NULL;
    }
    if (!option)
        return false;
    if (!value && option->type != FC_SWITCH && *at < end && !is_option(**at, option))
        value = *(*at)++;
    return fc_options_take(options, option, value, groups, error);
}

farcall_value *farcall_options_read_arguments(farcall_options *options, const char *command,
                                              size_t count, char *const *arguments,
                                              farcall_error **error) {
    unsigned groups = fc_command_groups(command, error);
    farcall_value *operands = farcall_value_list();
    bool good = groups != 0, flags_ended = false;
    bool takes_command = command && groups & (FC_GROUP_INPUTS | FC_GROUP_BATCH);
    if (!options || (count && !arguments))
        good = fc_fail(error, FARCALL_BAD_INPUT, "there are no options to read into");
    for (char *const *at = arguments; good && count && at < arguments + count;) {
        if (flags_ended || !is_flag(*at)) {
            farcall_value_append(operands, farcall_value_string(*at++));
        } else if (takes_command && farcall_value_length(operands)) {
            good = fc_fail(error, FARCALL_BAD_INPUT,
                           "'%s' could be farcall's or the command's. Put farcall's options "
                           "first, then --, then the command",
                           *at);
        } else if (strcmp(*at, "--") == 0) {
            flags_ended = true;
            at++;
        } else {
            good = read_flag(options, groups, &at, arguments + count, error);
        }
    }
    if (good && fc_value_check(operands, "the list of arguments", error))
        return operands;
    farcall_value_free(operands);
    return NULL;
}

bool fc_options_read_text(farcall_options *options, const char *flags, farcall_error **error) {
    struct fc_words words = {0};
    farcall_value *operands = NULL;
    if (!fc_words_split(&words, flags))
        fc_error_set(error, FARCALL_BAD_INPUT, "a quote is not closed in: %s", flags);
    else if (words.failed || !options)
        fc_error_set_no_memory(error);
    else
        operands = farcall_options_read_arguments(options, NULL, words.count, words.items, error);
    const char *stray = farcall_value_as_string(farcall_value_at(operands, 0));
    bool good =
        operands && (!stray || fc_fail(error, FARCALL_BAD_INPUT,
                                       "'%s' is not an option or an option's value", stray));
    farcall_value_free(operands);
    fc_words_release(&words);
    return good;
}

farcall_options *farcall_options_parse(const char *flags, farcall_error **error) {
    farcall_options *options = farcall_options_new();
    bool good = fc_options_read_text(options, flags ? flags : "", error);
    /* A preset may serve the command too. */
    for (size_t i = 0; good && i < options->count; i++)
        if (options->settings[i]->option->is_commands_own && !options->settings[i]->preset)
            good = fc_option_refuse(options->settings[i]->option, error);
    if (good)
        return options;
    farcall_options_free(options);
    return NULL;
}
