#include "launcher/options/statistics.h"

#include "launcher/options/numbers.h"
#include "proto/tokens.h"

#include <stdio.h>
#include <string.h>

#define LONGEST_PART 256

/* Reads the NAME= that a value may begin with, and returns what follows. NULL if there is an = with
 * no C name before it. */
static const char *parse_name(const char *text, char name[FC_NAME_BYTES], farcall_error **error) {
    const char *equals = strchr(text, '=');
    *name = '\0';
    if (!equals)
        return text;
    struct fc_lexer lexer = fc_lexer_start(text);
    struct fc_token token = fc_lexer_next(&lexer);
    const char *start = text + strspn(text, " "), *end = lexer.at + strspn(lexer.at, " ");
    if (token.kind != FC_TOKEN_NAME || token.span.text != start || end != equals ||
        token.span.size >= FC_NAME_BYTES) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "what stands before the = must be a name as in C, of up to %d characters",
                     FC_NAME_BYTES - 1);
        return NULL;
    }
    snprintf(name, FC_NAME_BYTES, "%.*s", FC_SPAN_PARTS(token.span));
    return equals + 1;
}

const char *fc_option_named_value(const farcall_options *options, enum fc_option_id id,
                                  size_t position, char name[FC_NAME_BYTES]) {
    if (options->settings[position]->option->id != id)
        return NULL;
    const char *value = parse_name(options->settings[position]->text, name, NULL);
    for (size_t i = position + 1; i < options->count; i++) {
        char later[FC_NAME_BYTES];
        const struct fc_setting *setting = options->settings[i];
        if (setting->option->id == id && parse_name(setting->text, later, NULL) &&
            strcmp(name, later) == 0)
            return NULL;
    }
    return value;
}

static bool copy_text(char copy[LONGEST_PART], const char *text) {
    return snprintf(copy, LONGEST_PART, "%s", text) < LONGEST_PART;
}

bool fc_parse_bins(const char *text, struct fc_named_bins *named, farcall_error **error) {
    struct fc_bins *bins = &named->bins;
    char copy[LONGEST_PART], *rest = copy;
    uint64_t count;
    if (!(text = parse_name(text, named->name, error)))
        return false;
    bool fits = copy_text(copy, text);
    const char *low = strsep(&rest, ":"), *high = strsep(&rest, ":"), *number = strsep(&rest, ":");
    named->is_logarithmic = rest != NULL;
    if (!fits || !number || (rest && strcmp(rest, "log") != 0) ||
        !fc_parse_real(low, &bins->low, NULL) || !fc_parse_real(high, &bins->high, NULL))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "not of the form LO:HI:N, such as -4:4:16, or LO:HI:N:log");
    if (bins->low >= bins->high)
        return fc_fail(error, FARCALL_BAD_INPUT, "LO must be below HI, as in -4:4:16");
    if (named->is_logarithmic && bins->low <= 0)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "logarithmic bins must begin above 0, as in 1e-3:1e3:12:log");
    if (!fc_parse_whole(number, 1, FC_MAX_BINS, &count, error))
        return false;
    bins->count = (uint32_t)count;
    return true;
}

bool fc_parse_goal(const char *text, struct fc_goal *goal, farcall_error **error) {
    char copy[LONGEST_PART];
    if (!(text = parse_name(text, goal->name, error)))
        return false;
    size_t length = strlen(text);
    goal->is_relative = length && text[length - 1] == '%' && copy_text(copy, text);
    if (goal->is_relative) {
        copy[length - 1] = '\0';
        text = copy;
    }
    return fc_parse_real(text, &goal->standard_error, error) &&
           (goal->standard_error > 0 ||
            fc_fail(error, FARCALL_BAD_INPUT, "it must be above 0, such as 1e-4 or 0.1%%"));
}

/* What follows a NAME= that has to be there, or NULL. */
static const char *require_name(const char *text, char name[FC_NAME_BYTES], const char *form,
                                farcall_error **error) {
    if (strchr(text, '='))
        return parse_name(text, name, error);
    fc_error_set(error, FARCALL_BAD_INPUT, "it takes %s", form);
    return NULL;
}

bool fc_parse_control(const char *text, struct fc_control *control, farcall_error **error) {
    const char *mean = require_name(text, control->name, "NAME=MEAN, such as spot=100", error);
    return mean && fc_parse_real(mean, &control->mean, error);
}

bool fc_parse_levels(const char *text, struct fc_levels *levels, farcall_error **error) {
    levels->count = 0;
    do {
        char word[LONGEST_PART];
        size_t length = strcspn(text, ",");
        if (levels->count == FC_MAX_LEVELS)
            return fc_fail(error, FARCALL_BAD_INPUT, "it takes at most %d levels", FC_MAX_LEVELS);
        double *level = &levels->items[levels->count++];
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (length >= sizeof word || !fc_parse_real(word, level, NULL) || *level < 0 || *level > 1)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "each level is a number from 0 to 1, as in 0.5,0.99");
        text += length;
    } while (*text++);
    return true;
}

bool fc_check_bins(const char *text, farcall_error **error) {
    return fc_parse_bins(text, &(struct fc_named_bins){0}, error);
}

bool fc_check_goal(const char *text, farcall_error **error) {
    return fc_parse_goal(text, &(struct fc_goal){0}, error);
}

bool fc_check_control(const char *text, farcall_error **error) {
    return fc_parse_control(text, &(struct fc_control){0}, error);
}

bool fc_check_levels(const char *text, farcall_error **error) {
    return fc_parse_levels(text, &(struct fc_levels){0}, error);
}

bool fc_check_data(const char *text, farcall_error **error) {
    char name[FC_NAME_BYTES];
    const char *path = require_name(text, name, "NAME=FILE, such as returns=returns.csv", error);
    return path && (*path || fc_fail(error, FARCALL_BAD_INPUT, "name a file after the ="));
}

/* The value becomes the rest of one line of the kernel's source, which has no comments. */
bool fc_check_define(const char *text, farcall_error **error) {
    char name[FC_NAME_BYTES];
    const char *value = require_name(text, name, "NAME=VALUE, such as STEPS=252", error);
    if (!value)
        return false;
    if (strpbrk(value, "\n\r\\") || strstr(value, "/*") || strstr(value, "//") ||
        strstr(value, "??"))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "its value must be one line of C, with no comment or backslash");
    return true;
}
