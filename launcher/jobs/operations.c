#include "launcher/jobs/operations.h"

#include "launcher/options/nearest.h"
#include "launcher/options/statistics.h"
#include "proto/value.h"

#include <string.h>

enum operation {
    SUM,
    MEAN,
    VAR,
    STD,
    STDERR,
    MIN,
    MAX,
    ARGMIN,
    ARGMAX,
    HIST
};

#define NAME(literal) &(const farcall_value)FC_CONSTANT_TEXT(literal)

static const struct {
    const farcall_value *name;
    unsigned wants;
} table[FC_OPERATIONS] = {
    [SUM] = {NAME("sum"), FC_WANT_SUM},
    [MEAN] = {NAME("mean"), FC_WANT_SUM},
    [VAR] = {NAME("var"), FC_WANT_SUM | FC_WANT_SQUARES},
    [STD] = {NAME("std"), FC_WANT_SUM | FC_WANT_SQUARES},
    [STDERR] = {NAME("stderr"), FC_WANT_SUM | FC_WANT_SQUARES},
    [MIN] = {NAME("min"), FC_WANT_EXTREMES},
    [MAX] = {NAME("max"), FC_WANT_EXTREMES},
    [ARGMIN] = {NAME("argmin"), FC_WANT_EXTREMES | FC_WANT_POSITIONS},
    [ARGMAX] = {NAME("argmax"), FC_WANT_EXTREMES | FC_WANT_POSITIONS},
    [HIST] = {NAME("hist"), FC_WANT_HISTOGRAM},
};

static const char all_names[] = "sum, mean, var, std, stderr, min, max, argmin, argmax and hist";

static bool add(struct fc_operations *operations, const char *name, size_t length,
                farcall_error **error) {
    for (int i = 0; i < FC_OPERATIONS; i++) {
        if (table[i].name->size == length && memcmp(table[i].name->data, name, length) == 0) {
            if (!memchr(operations->order, i, operations->count))
                operations->order[operations->count++] = (uint8_t)i;
            operations->wants |= table[i].wants;
            return true;
        }
    }
    struct fc_nearest nearest = fc_nearest_to(name, length);
    for (int i = 0; i < FC_OPERATIONS; i++)
        fc_nearest_consider(&nearest, table[i].name->data, table[i].name->size);
    return fc_fail(error, FARCALL_BAD_INPUT, "unknown operation '%.*s'%s There are %s", (int)length,
                   name, fc_nearest_question(&nearest, "."), all_names);
}

bool fc_operations_read(struct fc_operations *operations, const char *list,
                        const farcall_options *options, farcall_error **error) {
    const char *bins = fc_option_text(options, FC_OPT_BINS);
    *operations = (struct fc_operations){0};
    for (const char *at = list ? list : ""; *(at += strspn(at, ", ")); at += strcspn(at, ", "))
        if (!add(operations, at, strcspn(at, ", "), error))
            return false;
    if (!operations->count)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "say what to reduce to, such as `sum` or `mean,stderr`. There are %s",
                       all_names);
    if (!bins != !(operations->wants & FC_WANT_HISTOGRAM))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       bins ? "--bins is only for hist; add hist to the operations"
                            : "hist needs --bins LO:HI:N, such as --bins 0:1:10");
    struct fc_named_bins named = {0};
    bool is_read = !bins || fc_parse_bins(bins, &named, error);
    operations->bins = named.bins;
    return is_read;
}

static farcall_value *histogram(const struct fc_bins *bins, const struct fc_summary *summary) {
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

static void report_nonfinite(farcall_value *answers, const struct fc_summary *summary) {
    uint64_t count = summary->nans + summary->positive_infinities + summary->negative_infinities;
    if (!count)
        return;
    farcall_value *map = farcall_value_map();
    fc_put_count(map, "count", count);
    fc_put_count(map, "first_index", summary->first_nonfinite);
    farcall_value_put(answers, "nonfinite", map);
}

farcall_value *fc_operations_answer(const struct fc_operations *operations,
                                    const struct fc_summary *summary) {
    struct fc_statistics all = fc_summary_statistics(summary);
    const double reals[] = {[SUM] = all.sum,
                            [MEAN] = all.mean,
                            [VAR] = all.var,
                            [STD] = all.std,
                            [STDERR] = all.standard_error,
                            [MIN] = all.min,
                            [MAX] = all.max};
    farcall_value *answers = fc_map_with_room(operations->count);
    for (size_t i = 0; i < operations->count; i++) {
        enum operation operation = operations->order[i];
        const farcall_value *name = table[operation].name;
        if (operation == HIST)
            fc_map_add(answers, name, histogram(&operations->bins, summary));
        else if (operation == ARGMIN || operation == ARGMAX)
            fc_map_add(answers, name,
                       farcall_value_uint(operation == ARGMIN ? all.argmin : all.argmax));
        else
            fc_map_add(answers, name, farcall_value_float(reals[operation]));
    }
    report_nonfinite(answers, summary);
    return answers;
}
