#include "launcher/jobs/operations.h"

#include "launcher/options/nearest.h"
#include "launcher/options/statistics.h"
#include "proto/value.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#define NAME(literal) &(const farcall_value)FC_CONSTANT_TEXT(literal)

static const struct {
    const farcall_value *name;
    unsigned wants;
} table[FC_OPERATIONS] = {
    [FC_OP_SUM] = {NAME("sum"), FC_WANT_SUM},
    [FC_OP_MEAN] = {NAME("mean"), FC_WANT_SUM},
    [FC_OP_VAR] = {NAME("var"), FC_WANT_SUM | FC_WANT_SQUARES},
    [FC_OP_STD] = {NAME("std"), FC_WANT_SUM | FC_WANT_SQUARES},
    [FC_OP_STDERR] = {NAME("stderr"), FC_WANT_SUM | FC_WANT_SQUARES},
    [FC_OP_MIN] = {NAME("min"), FC_WANT_EXTREMES},
    [FC_OP_MAX] = {NAME("max"), FC_WANT_EXTREMES},
    [FC_OP_ARGMIN] = {NAME("argmin"), FC_WANT_EXTREMES | FC_WANT_POSITIONS},
    [FC_OP_ARGMAX] = {NAME("argmax"), FC_WANT_EXTREMES | FC_WANT_POSITIONS},
    [FC_OP_HIST] = {NAME("hist"), FC_WANT_HISTOGRAM},
    [FC_OP_MEDIAN] = {NAME("median"), FC_WANT_EXTREMES},
    [FC_OP_QUANTILE] = {NAME("quantile"), FC_WANT_EXTREMES},
    [FC_OP_TAILMEAN] = {NAME("tailmean"), FC_WANT_EXTREMES},
    [FC_OP_COV] = {NAME("cov"), FC_WANT_SUM | FC_WANT_SQUARES},
    [FC_OP_CORR] = {NAME("corr"), FC_WANT_SUM | FC_WANT_SQUARES},
};

static const char all_names[] = "sum, mean, var, std, stderr, min, max, argmin, argmax, hist, "
                                "median, quantile, tailmean, cov and corr";

bool fc_operations_have(const struct fc_operations *operations, enum fc_operation operation) {
    return memchr(operations->order, (int)operation, operations->count) != NULL;
}

const farcall_value *fc_operation_name(enum fc_operation operation) {
    return table[operation].name;
}

static bool add_operation(struct fc_operations *operations, const char *name, size_t length,
                          farcall_error **error) {
    for (int i = 0; i < FC_OPERATIONS; i++) {
        if (table[i].name->size == length && memcmp(table[i].name->data, name, length) == 0) {
            if (!fc_operations_have(operations, i))
                operations->order[operations->count++] = (uint8_t)i;
            operations->wants |= table[i].wants;
            operations->are_plain &= i <= FC_OP_HIST;
            return true;
        }
    }
    struct fc_nearest nearest = fc_nearest_to(name, length);
    for (int i = 0; i < FC_OPERATIONS; i++)
        fc_nearest_consider(&nearest, table[i].name->data, table[i].name->size);
    return fc_fail(error, FARCALL_BAD_INPUT, "unknown operation '%.*s'%s There are %s", (int)length,
                   name, fc_nearest_question(&nearest, "."), all_names);
}

static bool check_levels(const struct fc_operations *operations, const farcall_options *options,
                         farcall_error **error) {
    bool has_levels = fc_option_has(options, FC_OPT_AT);
    if (operations->are_plain && !has_levels)
        return true;
    bool has_quantile = fc_operations_have(operations, FC_OP_QUANTILE);
    if (has_quantile || fc_operations_have(operations, FC_OP_TAILMEAN))
        return has_levels || fc_fail(error, FARCALL_BAD_INPUT,
                                     "%s needs --at, such as --at 0.99 or --at 0.025,0.975",
                                     has_quantile ? "quantile" : "tailmean");
    return !has_levels || fc_fail(error, FARCALL_BAD_INPUT,
                                  "--at is only for quantile and tailmean; add one of them to the "
                                  "operations");
}

static void read_bins(struct fc_operations *operations, const farcall_options *options) {
    for (size_t i = 0; i < options->count; i++) {
        struct fc_named_bins named;
        if (!fc_option_named_value(options, FC_OPT_BINS, i, named.name))
            continue;
        fc_parse_bins(options->settings[i]->text, &named, NULL);
        operations->bins = named.bins;
        operations->are_plain &= !*named.name && !named.is_logarithmic;
    }
}

bool fc_operations_read(struct fc_operations *operations, const char *list,
                        const farcall_options *options, farcall_error **error) {
    const char *bins = fc_option_text(options, FC_OPT_BINS);
    *operations = (struct fc_operations){.are_plain = true};
    for (const char *at = list ? list : ""; *(at += strspn(at, ", ")); at += strcspn(at, ", "))
        if (!add_operation(operations, at, strcspn(at, ", "), error))
            return false;
    if (!operations->count)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "say what to reduce to, such as `sum` or `mean,stderr`. There are %s",
                       all_names);
    if (!bins != !(operations->wants & FC_WANT_HISTOGRAM))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       bins ? "--bins is only for hist; add hist to the operations"
                            : "hist needs --bins LO:HI:N, such as --bins 0:1:10");
    if (bins)
        read_bins(operations, options);
    return check_levels(operations, options, error);
}

farcall_value *fc_histogram_answer(const struct fc_bins *bins, const struct fc_summary *summary) {
    farcall_value *map = farcall_value_map(), *counts = farcall_value_list();
    for (uint32_t i = 0; i < bins->count; i++)
        farcall_value_append(counts, farcall_value_uint(summary->bins[i]));
    fc_put_real(map, "low", bins->low);
    fc_put_real(map, "high", bins->high);
    farcall_value_put(map, "counts", counts);
    fc_put_count(map, "below", summary->below);
    fc_put_count(map, "above", summary->above);
    return map;
}

void fc_report_nonfinite(farcall_value *answers, const struct fc_summary *summaries, size_t count) {
    uint64_t nonfinite = 0, first = FC_NO_INDEX;
    for (const struct fc_summary *summary = summaries; summary < summaries + count; summary++) {
        nonfinite += summary->nans + summary->positive_infinities + summary->negative_infinities;
        first = MIN(first, summary->first_nonfinite);
    }
    if (!nonfinite)
        return;
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "count", nonfinite);
    fc_put_count(map, "first_index", first);
    farcall_value_put(answers, "nonfinite", map);
}

double fc_statistic_of(const struct fc_statistics *statistics, enum fc_operation operation) {
    const double reals[] = {[FC_OP_SUM] = statistics->sum,
                            [FC_OP_MEAN] = statistics->mean,
                            [FC_OP_VAR] = statistics->var,
                            [FC_OP_STD] = statistics->std,
                            [FC_OP_STDERR] = statistics->standard_error,
                            [FC_OP_MIN] = statistics->min,
                            [FC_OP_MAX] = statistics->max};
    assert(operation < FC_OP_ARGMIN);
    return reals[operation];
}

farcall_value *fc_operations_answer(const struct fc_operations *operations,
                                    const struct fc_summary *summary) {
    struct fc_statistics all = fc_summary_statistics(summary);
    farcall_value *answers = fc_map_with_room(operations->count);
    for (size_t i = 0; i < operations->count; i++) {
        enum fc_operation operation = operations->order[i];
        const farcall_value *name = table[operation].name;
        if (operation == FC_OP_HIST)
            fc_map_add(answers, name, fc_histogram_answer(&operations->bins, summary));
        else if (operation == FC_OP_ARGMIN || operation == FC_OP_ARGMAX)
            fc_map_add(answers, name,
                       farcall_value_uint(operation == FC_OP_ARGMIN ? all.argmin : all.argmax));
        else
            fc_map_add(answers, name, farcall_value_float(fc_statistic_of(&all, operation)));
    }
    fc_report_nonfinite(answers, summary, 1);
    return answers;
}
