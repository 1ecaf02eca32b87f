#include "launcher/jobs/totals.h"

#include "proto/summary_value.h"

#include <stdlib.h>

struct fc_totals *fc_totals_new(const struct fc_outputs *outputs, uint32_t bin_count) {
    struct fc_totals *totals = malloc(sizeof *totals + outputs->count * sizeof *totals->summaries);
    if (!totals)
        return NULL;
    totals->outputs = outputs;
    bool is_made = true;
    for (unsigned k = 0; k < outputs->count; k++)
        is_made &= fc_summary_init(&totals->summaries[k], bin_count);
    if (is_made)
        return totals;
    fc_totals_free(totals);
    return NULL;
}

void fc_totals_free(struct fc_totals *totals) {
    for (unsigned k = 0; totals && k < totals->outputs->count; k++)
        fc_summary_release(&totals->summaries[k]);
    free(totals);
}

static bool read_output(const struct fc_outputs *outputs, unsigned k, const farcall_value *result,
                        uint64_t count, struct fc_summary *summary, farcall_error **error) {
    const farcall_value *value = outputs->from_kernel ? farcall_value_at(result, k) : result;
    return (fc_summary_from_value(value, summary) && summary->count == count) ||
           fc_fail(error, FARCALL_PROTOCOL, "its answer is not a summary of the task's samples");
}

bool fc_totals_read(struct fc_totals *totals, const farcall_value *result, uint64_t count,
                    farcall_error **error) {
    for (unsigned k = 0; k < totals->outputs->count; k++)
        if (!read_output(totals->outputs, k, result, count, &totals->summaries[k], error))
            return false;
    return true;
}

farcall_value *fc_totals_to_value(struct fc_totals *totals) {
    if (!totals->outputs->from_kernel)
        return fc_summary_to_value(totals->summaries);
    farcall_value *list = fc_list_with_room(totals->outputs->count);
    for (unsigned k = 0; k < totals->outputs->count; k++)
        farcall_value_append(list, fc_summary_to_value(&totals->summaries[k]));
    return list;
}

void fc_totals_merge(struct fc_totals *totals, const struct fc_totals *other) {
    for (unsigned k = 0; k < totals->outputs->count; k++)
        fc_summary_merge(&totals->summaries[k], &other->summaries[k]);
}

/* `answers` is NULL before the first output. */
static void add_answers(farcall_value **answers, const struct fc_outputs *outputs, unsigned k,
                        const struct fc_operations *operations, const struct fc_summary *summary) {
    farcall_value *own = fc_operations_answer(operations, summary);
    if (!outputs->are_named) {
        *answers = own;
        return;
    }
    if (k == 0)
        *answers = fc_map_with_room(outputs->count);
    fc_map_add(*answers, farcall_value_at(outputs->output_names, k), own);
}

farcall_value *fc_totals_answer(const struct fc_totals *totals,
                                const struct fc_operations *operations) {
    farcall_value *answers = NULL;
    for (unsigned k = 0; k < totals->outputs->count; k++)
        add_answers(&answers, totals->outputs, k, operations, &totals->summaries[k]);
    return answers;
}

farcall_value *fc_totals_answer_alone(const struct fc_outputs *outputs,
                                      const struct fc_operations *operations,
                                      const farcall_value *result, uint64_t count,
                                      farcall_error **error) {
    farcall_value *answers = NULL;
    struct fc_summary summary;
    bool is_good = fc_summary_init(&summary, operations->bins.count);
    for (unsigned k = 0; is_good && k < outputs->count; k++) {
        is_good = read_output(outputs, k, result, count, &summary, error);
        if (is_good)
            add_answers(&answers, outputs, k, operations, &summary);
    }
    fc_summary_release(&summary);
    if (is_good && answers)
        return answers;
    farcall_value_free(answers);
    fc_error_set_no_memory(error);
    return NULL;
}
