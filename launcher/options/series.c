#include "launcher/options/series.h"

#include "launcher/options/numbers.h"

#include <farcall.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Value k is (low + k * step) / scale. */
struct range {
    double low, high, step, scale;
};

bool fc_is_series(const char *text) {
    return strpbrk(text, ",:") != NULL;
}

static bool reserve(struct fc_series *series, double more, farcall_error **error) {
    if (!((double)series->count + more <= FARCALL_MAX_POINTS))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "that is %.6g values, and a sweep has at most %d points",
                       (double)series->count + more, FARCALL_MAX_POINTS);
    double *values = realloc(series->values, (series->count + (size_t)more) * sizeof *values);
    if (!values)
        return fc_fail_no_memory(error);
    series->values = values;
    return true;
}

static bool is_decimal(double x, double scale) {
    return fabs(x * scale) < 0x1p50 && round(x * scale) / scale == x;
}

/* In whole numbers where it can be, so that 0:1:0.1 holds 0.3 and not 0.30000000000000004. */
static struct range in_whole_numbers(struct range range) {
    double scale = 1;
    for (int places = 0; places <= 22; places++) {
        if (is_decimal(range.low, scale) && is_decimal(range.step, scale) &&
            fabs(range.high * scale) < 0x1p50)
            return (struct range){round(range.low * scale), range.high * scale,
                                  round(range.step * scale), scale};
        scale *= 10;
    }
    return range;
}

static bool add_range(struct fc_series *series, struct range given, farcall_error **error) {
    double reach = fmax(fabs(given.low), fabs(given.high));
    if (reach + fabs(given.step) / 16 == reach)
        return fc_fail(error, FARCALL_BAD_INPUT, "a step of %g does not move from %g", given.step,
                       given.low);
    if (given.low != given.high && (given.low < given.high) != (given.step > 0))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a step of %g leads away from %g; a range is LO:HI:STEP", given.step,
                       given.high);
    struct range range = in_whole_numbers(given);
    double steps = (range.high - range.low) / range.step;
    double slack = 1e-9 + 2 * DBL_EPSILON * (reach / fabs(given.step));
    double count = floor(steps + slack) + 1;
    if (!reserve(series, count, error))
        return false;
    for (size_t k = 0; k < (size_t)count; k++)
        series->values[series->count++] = (range.low + (double)k * range.step) / range.scale;
    if (steps - (count - 1) <= slack)
        series->values[series->count - 1] = given.high;
    return true;
}

static bool add_item(struct fc_series *series, char *item, farcall_error **error) {
    double numbers[3];
    size_t count = 0;
    while (item && count < 3)
        if (!fc_parse_real(strsep(&item, ":"), &numbers[count++], error))
            return false;
    if (item || count == 2)
        return fc_fail(error, FARCALL_BAD_INPUT, "a range is LO:HI:STEP, such as 90:110:5");
    if (count == 3)
        return add_range(series, (struct range){numbers[0], numbers[1], numbers[2], 1}, error);
    if (!reserve(series, 1, error))
        return false;
    series->values[series->count++] = numbers[0];
    return true;
}

bool fc_parse_series(const char *text, struct fc_series *series, farcall_error **error) {
    char *copy = strdup(text), *rest = copy;
    bool good = copy || fc_fail_no_memory(error);
    *series = (struct fc_series){0};
    while (good && rest)
        good = add_item(series, strsep(&rest, ","), error);
    free(copy);
    return good;
}

static bool check_values(const char *values, farcall_error **error) {
    if (strchr(values, '='))
        return fc_fail(error, FARCALL_BAD_INPUT, "give each parameter a --param of its own");
    struct fc_series series;
    bool good = fc_parse_series(values, &series, error);
    free(series.values);
    return good;
}

bool fc_check_numeric_params(const farcall_options *options, farcall_error **error) {
    for (size_t i = 0; fc_option_has(options, FC_OPT_PARAM) && i < options->count; i++) {
        const struct fc_setting *setting = options->settings[i];
        farcall_error *cause = NULL;
        if (setting->option->id != FC_OPT_PARAM ||
            check_values(strchr(setting->text, '=') + 1, &cause))
            continue;
        fc_error_set(error, FARCALL_BAD_INPUT, "--param '%.200s': %s", setting->text,
                     farcall_error_message(cause));
        farcall_error_free(cause);
        return false;
    }
    return true;
}
