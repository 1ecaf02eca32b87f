#include "launcher/options/needs.h"

#include "launcher/options/nearest.h"
#include "launcher/options/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum need {
    GPUS,
    CPUS,
    MEMORY,
    TIME
};

#define NAMES "gpus|cpus|mem|time"
#define LEAST_GPUS 0.0001
#define MOST_GPUS 64
#define MOST_CPUS 1024
#define MOST_PRIORITY 1000000000

static bool parse_gpus(const char *text, double *gpus, farcall_error **error) {
    if (!fc_parse_real(text, gpus, error))
        return false;
    if (*gpus < 0 || *gpus > MOST_GPUS || (*gpus > 0 && *gpus < LEAST_GPUS))
        return fc_fail(error, FARCALL_BAD_INPUT, "it must be 0, or from 0.0001 to %d", MOST_GPUS);
    return *gpus <= 1 || *gpus == floor(*gpus) ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "a task has part of one GPU or whole ones, so above 1 it must be whole");
}

/* As in Slurm, the units are powers of 1,024. */
static bool parse_memory(char *text, uint64_t *bytes, farcall_error **error) {
    static const char units[] = "KMGT";
    char *letter = text + strspn(text, "0123456789.");
    const char *unit = *letter ? strchr(units, toupper((unsigned char)*letter)) : NULL;
    bool is_unit =
        unit && (!letter[1] || !strcasecmp(letter + 1, "B") || !strcasecmp(letter + 1, "iB"));
    double number;
    *letter = '\0';
    if (!is_unit || !fc_parse_real(text, &number, NULL) || number <= 0 || number > 0x1p22)
        return fc_fail(error, FARCALL_BAD_INPUT, "not a size with its unit, such as 500M or 8G");
    *bytes = (uint64_t)ceil(ldexp(number, 10 * (int)(unit - units + 1)));
    return true;
}

static bool parse_value(enum need need, char *text, struct fc_named_needs *needs,
                        farcall_error **error) {
    switch (need) {
    case GPUS:
        return parse_gpus(text, &needs->gpus, error);
    case CPUS:
        return fc_parse_whole(text, 1, MOST_CPUS, &needs->cpus, error);
    case MEMORY:
        return parse_memory(text, &needs->memory, error);
    default:
        return fc_parse_duration(text, &needs->seconds, error);
    }
}

static bool parse_need(const char *text, size_t length, struct fc_named_needs *needs,
                       farcall_error **error) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    char *equals = strchr(name, '=');
    if (!equals || length >= sizeof name)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "it takes NAME=VALUE between commas, as in gpus=2,cpus=4,mem=8G,time=2h");
    *equals = '\0';
    struct fc_nearest nearest = fc_nearest_to(name, strlen(name));
    int need = fc_find_choice(NAMES, &nearest);
    if (need < 0)
        return fc_fail(error, FARCALL_BAD_INPUT, "'%s' is not one of " NAMES "%s", name,
                       fc_nearest_question(&nearest, ""));
    farcall_error *cause = NULL;
    if (parse_value((enum need)need, equals + 1, needs, &cause))
        return true;
    fc_error_set(error, FARCALL_BAD_INPUT, "%s: %s", name, farcall_error_message(cause));
    farcall_error_free(cause);
    return false;
}

static bool parse_needs(const char *text, struct fc_named_needs *needs, farcall_error **error) {
    for (;; text++) {
        size_t length = strcspn(text, ",");
        if (!parse_need(text, length, needs, error))
            return false;
        text += length;
        if (!*text)
            return true;
    }
}

bool fc_check_needs(const char *text, farcall_error **error) {
    return parse_needs(text, &(struct fc_named_needs){0}, error);
}

struct fc_named_needs fc_options_needs(const farcall_options *options) {
    struct fc_named_needs needs = {.gpus = -1};
    for (size_t i = 0; options && i < options->count; i++)
        if (options->settings[i]->option->id == FC_OPT_NEEDS)
            parse_needs(options->settings[i]->text, &needs, NULL);
    return needs;
}

static bool parse_priority(const char *text, int64_t *priority) {
    bool is_negative = *text == '-';
    uint64_t size;
    if (!fc_parse_whole(text + is_negative, 0, MOST_PRIORITY, &size, NULL))
        return false;
    *priority = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

bool fc_check_priority(const char *text, farcall_error **error) {
    return parse_priority(text, &(int64_t){0}) ||
           fc_fail(error, FARCALL_BAD_INPUT, "not a whole number from -%d to %d", MOST_PRIORITY,
                   MOST_PRIORITY);
}

int64_t fc_options_priority(const farcall_options *options) {
    int64_t priority = 0;
    if (fc_option_has(options, FC_OPT_PRIORITY))
        parse_priority(fc_option_text(options, FC_OPT_PRIORITY), &priority);
    return priority;
}
