#include "launcher/jobs/totals.h"

#include "proto/reduction_value.h"

#include <stdlib.h>

struct fc_totals *fc_totals_new(const struct fc_outputs *outputs, uint32_t bin_count) {
    struct fc_totals *totals =
        calloc(1, sizeof *totals + outputs->count * sizeof *totals->summaries);
    if (!totals)
        return NULL;
    totals->outputs = outputs;
    for (unsigned k = 0; k < outputs->count; k++)
        if (!fc_summary_init(&totals->summaries[k], bin_count)) {
            fc_totals_free(totals);
            return NULL;
        }
    return totals;
}

void fc_totals_free(struct fc_totals *totals) {
    for (unsigned k = 0; totals && k < totals->outputs->count; k++)
        fc_summary_release(&totals->summaries[k]);
    free(totals);
}

bool fc_totals_read(struct fc_totals *totals, const farcall_value *result, uint64_t count) {
    const struct fc_outputs *outputs = totals->outputs;
    for (unsigned k = 0; k < outputs->count; k++)
        if (!fc_summary_from_value(outputs->from_kernel ? farcall_value_at(result, k) : result,
                                   &totals->summaries[k]) ||
            totals->summaries[k].count != count)
            return false;
    return true;
}

farcall_value *fc_totals_to_value(struct fc_totals *totals) {
    if (!totals->outputs->from_kernel)
        return fc_summary_to_value(totals->summaries);
    farcall_value *list = farcall_value_list();
    for (unsigned k = 0; k < totals->outputs->count; k++)
        farcall_value_append(list, fc_summary_to_value(&totals->summaries[k]));
    return list;
}

void fc_totals_merge(struct fc_totals *totals, const struct fc_totals *other) {
    for (unsigned k = 0; k < totals->outputs->count; k++)
        fc_summary_merge(&totals->summaries[k], &other->summaries[k]);
}

farcall_value *fc_totals_answer(const struct fc_totals *totals,
                                const struct fc_operations *operations) {
    const struct fc_outputs *outputs = totals->outputs;
    if (!outputs->are_named)
        return fc_operations_answer(operations, totals->summaries);
    farcall_value *answers = farcall_value_map();
    for (unsigned k = 0; k < outputs->count; k++)
        farcall_value_put(answers, fc_output_name(outputs, k),
                          fc_operations_answer(operations, &totals->summaries[k]));
    return answers;
}
