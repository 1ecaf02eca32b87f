#include "launcher/jobs/until.h"

#include "launcher/kernel/names.h"
#include "launcher/options/statistics.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

/* Few samples tell little about their own variance. But a sample may take minutes, and the first
 * number is fixed only for a goal with no name and no %, whose results must not change. */
#define FIRST_LOOK 4096
#define EARLY_FIRST_LOOK 64

/* Equal samples may just not have met a rare event yet. They are believed at the count where one
 * that differed by 1 would leave the standard error under the goal, kept within these. */
#define FEWEST_EQUAL 0x1p20
#define MOST_EQUAL 0x1p32
#define FIRST_LOOKS_FOR_PART 16

static bool check_name(const char *name, const struct fc_samples *samples,
                       const struct fc_signature *signature, farcall_error **error) {
    if (!samples->outputs.are_named)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--until-stderr names '%s', but only a --kernel's outputs have names", name);
    if (fc_names_find(&signature->outputs, name) >= 0 ||
        fc_names_find(&signature->tallies, name) >= 0)
        return true;
    return fc_refuse_name("output", name,
                          signature->outputs.count ? &signature->outputs : &signature->tallies,
                          "the kernel", error);
}

static farcall_value *describe_bound(struct fc_bound bound) {
    farcall_value *map = farcall_value_map();
    fc_put_real(map, "stderr", bound.standard_error);
    farcall_value_put(map, "relative", farcall_value_bool(bound.is_relative));
    return map;
}

static bool read_goals(struct fc_until *until, const struct fc_samples *samples,
                       const struct fc_signature *signature, const farcall_options *options,
                       farcall_value *by_name, farcall_error **error) {
    for (size_t i = 0; i < options->count; i++) {
        struct fc_goal goal;
        if (!fc_option_named_value(options, FC_OPT_UNTIL_STDERR, i, goal.name))
            continue;
        fc_parse_goal(options->settings[i]->text, &goal, NULL);
        struct fc_bound bound = {goal.standard_error, goal.is_relative};
        if (!*goal.name)
            until->of_any = bound;
        else if (check_name(goal.name, samples, signature, error))
            farcall_value_put(by_name, goal.name, describe_bound(bound));
        else
            return false;
    }
    return fc_value_check(by_name, "the goals", error);
}

static uint64_t choose_first_look(const struct fc_until *until, const struct fc_samples *samples,
                                  const farcall_options *options) {
    uint64_t least = until->by_name || until->of_any.is_relative ? EARLY_FIRST_LOOK : FIRST_LOOK;
    if (fc_option_has(options, FC_OPT_FIRST_LOOK))
        least = fc_option_whole(options, FC_OPT_FIRST_LOOK);
    if (!samples->sobol_replicates)
        return least;
    uint64_t balanced = samples->sobol_replicates;
    while (balanced < least)
        balanced *= 2;
    return balanced;
}

bool fc_until_read(struct fc_until *until, const struct fc_samples *samples,
                   const struct fc_signature *signature, const farcall_options *options,
                   farcall_error **error) {
    *until = (struct fc_until){.cap = samples->count, .doubles = samples->sobol_replicates != 0};
    if (!fc_option_has(options, FC_OPT_UNTIL_STDERR))
        return !fc_option_has(options, FC_OPT_FIRST_LOOK) ||
               fc_fail(error, FARCALL_BAD_INPUT, "--first-look is only for --until-stderr");
    farcall_value *by_name = farcall_value_map();
    bool is_read = read_goals(until, samples, signature, options, by_name, error);
    if (is_read && farcall_value_length(by_name)) {
        until->by_name = by_name;
        is_read = farcall_value_append(samples->outputs.names, fc_value_share(by_name)) ||
                  fc_fail_no_memory(error);
    }
    farcall_value_free(by_name);
    until->first_look = choose_first_look(until, samples, options);
    return is_read;
}

struct fc_bound fc_until_own_bound(const struct fc_until *until, const farcall_value *name) {
    const farcall_value *goal = farcall_value_get(until->by_name, fc_text_of(name));
    if (!goal)
        return (struct fc_bound){0};
    return (struct fc_bound){fc_get_real(goal, "stderr"),
                             farcall_value_as_bool(farcall_value_get(goal, "relative"))};
}

struct fc_bound fc_until_bound(const struct fc_until *until, const farcall_value *name) {
    struct fc_bound own = fc_until_own_bound(until, name);
    return own.standard_error ? own : until->of_any;
}

/* Unless it doubles, that is 4, 5, 6 and 7 times each power of two, so that at most a quarter too
 * many samples are drawn. */
uint64_t fc_until_next_look(const struct fc_until *until, uint64_t count) {
    uint64_t look = until->first_look, step = 1;
    while (until->doubles && look <= count)
        look *= 2;
    while (step <= count / 8)
        step *= 2;
    if (look <= count)
        look = (count / step + 1) * step;
    return MIN(look, until->cap);
}

uint64_t fc_until_units(const struct fc_until *until, uint64_t end) {
    return until->first_look ? fc_until_next_look(until, end - 1) : until->cap;
}

struct fc_estimate fc_estimate_of(const struct fc_summary *summary) {
    struct fc_statistics all = fc_summary_statistics(summary);
    return (struct fc_estimate){all.mean, all.standard_error,
                                summary->first_nonfinite != FC_NO_INDEX};
}

farcall_value *fc_estimate_describe(struct fc_estimate estimate, bool is_error_known) {
    farcall_value *map = farcall_value_map();
    fc_put_real(map, "mean", estimate.mean);
    if (is_error_known && isfinite(estimate.mean) && isfinite(estimate.standard_error))
        fc_put_real(map, "stderr", estimate.standard_error);
    return map;
}

/* A time course starts at a fixed value, and a map has corners that nothing reaches. So where other
 * numbers of an array vary, equal ones are believed much sooner. */
static void look_at_constant(struct fc_look *look, struct fc_bound bound, bool others_vary) {
    double needed = bound.is_relative ? 0 : 1 / bound.standard_error;
    needed = fmin(fmax(needed, FEWEST_EQUAL), MOST_EQUAL);
    if (others_vary)
        needed = FIRST_LOOKS_FOR_PART * (double)look->until->first_look;
    look->has_constant = true;
    look->is_short |= (double)look->count < needed;
    look->needed = fmax(look->needed, needed - 1);
}

/* An error is NaN while nearly all samples are skipped. Such a number has not varied either. */
void fc_look_at(struct fc_look *look, struct fc_bound bound, fc_estimator *estimate,
                const void *output, size_t elements) {
    assert(elements > 0);
    size_t varying = 0;
    if (!bound.standard_error)
        return;
    for (size_t k = 0; k < elements; k++) {
        struct fc_estimate found = estimate(output, k);
        look->has_nonfinite |= found.has_nonfinite || isinf(found.standard_error);
        if (!(found.standard_error > 0))
            continue;
        double most = bound.standard_error * (bound.is_relative ? fabs(found.mean) / 100 : 1);
        double ratio = found.standard_error / most;
        varying++;
        look->is_short |= !(found.standard_error < most);
        look->needed = fmax(look->needed, (double)look->count * ratio * ratio);
    }
    if (varying < elements)
        look_at_constant(look, bound, varying > 0);
}

enum fc_verdict fc_look_verdict(const struct fc_look *look) {
    if (look->has_nonfinite)
        return FC_NONFINITE;
    if (!look->is_short)
        return look->has_constant ? FC_CONSTANT : FC_REACHED;
    return look->count < look->until->cap ? FC_GO_ON : FC_CAPPED;
}

uint64_t fc_look_forecast(const struct fc_look *look) {
    const struct fc_until *until = look->until;
    double needed = fmax(look->needed, (double)look->count);
    return needed < (double)until->cap ? fc_until_next_look(until, (uint64_t)needed) : until->cap;
}

void fc_until_identify(const struct fc_until *until, farcall_value *identity) {
    farcall_value_append(identity, farcall_value_float(until->of_any.standard_error));
    bool is_plain =
        !until->of_any.is_relative && !until->by_name && until->first_look == FIRST_LOOK;
    if (is_plain || !until->first_look)
        return;
    farcall_value_append(identity, farcall_value_bool(until->of_any.is_relative));
    farcall_value_append(identity, farcall_value_uint(until->first_look));
    if (until->by_name)
        farcall_value_append(identity, fc_value_share(until->by_name));
}

farcall_value *fc_until_describe(const struct fc_until *until, enum fc_verdict verdict,
                                 const char *stopped) {
    static const char *const reasons[] = {[FC_REACHED] = "stderr",
                                          [FC_CONSTANT] = "constant",
                                          [FC_CAPPED] = "count",
                                          [FC_NONFINITE] = "nonfinite"};
    farcall_value *map = farcall_value_map();
    if (until->of_any.standard_error)
        fc_put_real(map, "stderr", until->of_any.standard_error);
    if (until->of_any.is_relative)
        farcall_value_put(map, "relative", farcall_value_bool(true));
    if (until->by_name)
        farcall_value_put(map, "goals", fc_value_share(until->by_name));
    farcall_value_put(map, "reached",
                      farcall_value_bool(verdict == FC_REACHED || verdict == FC_CONSTANT));
    fc_put_text(map, "stopped", stopped ? stopped : reasons[verdict]);
    return map;
}
