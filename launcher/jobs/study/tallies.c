/* The answers of a study's tallies. */
#include "launcher/jobs/study/study.h"

/* The nearest double. */
static double number_of(struct fc_cell cell) {
    __int128 units = (__int128)((unsigned __int128)cell.high << 64 | cell.low);
    return units ? (double)units * FC_WEIGHT_RESOLUTION : 0;
}

static struct fc_cell cell_of(struct fc_findings findings, uint32_t replicate, uint32_t cell) {
    return findings.measured->cells[(size_t)replicate * findings.study->cells + cell];
}

static double sum_cell(struct fc_findings findings, uint32_t cell) {
    struct fc_cell sum = {0};
    for (uint32_t r = 0; r < findings.study->tally_replicates; r++)
        fc_cell_add(&sum, cell_of(findings, r, cell));
    return number_of(sum);
}

static double average_cell(struct fc_findings findings, uint32_t cell) {
    return sum_cell(findings, cell) / (double)findings.measured->count;
}

/* Samples are dealt to the replicates in turn, and those that come first may get one more. */
static double find_error_of_cell(struct fc_findings findings, uint32_t cell) {
    uint32_t replicates = findings.study->tally_replicates;
    uint64_t each = findings.measured->count / replicates;
    uint64_t more = findings.measured->count % replicates;
    uint32_t r = (uint32_t)(findings.study->reduce.samples.offset % replicates);
    double mean = average_cell(findings, cell);
    struct fc_scatter scatter = {0};
    for (uint32_t turn = 0; turn < replicates; turn++) {
        uint64_t samples = each + (turn < more);
        fc_scatter_add(&scatter, number_of(cell_of(findings, r, cell)) / (double)samples - mean,
                       samples);
        r = r + 1 == replicates ? 0 : r + 1;
    }
    return fc_scatter_error(&scatter);
}

struct fc_estimate fc_estimate_cell(struct fc_findings findings, uint32_t cell) {
    return (struct fc_estimate){average_cell(findings, cell), find_error_of_cell(findings, cell),
                                false};
}

static void add_answer(farcall_value *answers, struct fc_findings findings,
                       const struct fc_shape *shape, enum fc_operation operation) {
    static double (*const ways[FC_OPERATIONS])(struct fc_findings, uint32_t) = {
        [FC_OP_SUM] = sum_cell, [FC_OP_MEAN] = average_cell, [FC_OP_STDERR] = find_error_of_cell};
    if (!ways[operation])
        return;
    farcall_value *array = fc_study_array(FARCALL_F64, 0, shape, 0);
    double *numbers = array ? (void *)array->data : NULL;
    for (uint32_t k = 0; numbers && k < shape->size; k++)
        numbers[k] = ways[operation](findings, shape->first + k);
    fc_map_add(answers, fc_operation_name(operation), array);
}

static void report_dropped(farcall_value *answers, const struct fc_dropped dropped[FC_DROPS]) {
    static const char *const reasons[FC_DROPS] = {[FC_DROP_OUTSIDE] = "outside",
                                                  [FC_DROP_TOO_LARGE] = "too_large",
                                                  [FC_DROP_TOO_SMALL] = "too_small"};
    farcall_value *all = farcall_value_map();
    for (size_t reason = 0; reason < FC_DROPS; reason++) {
        if (!dropped[reason].count)
            continue;
        farcall_value *deposits = farcall_value_map();
        fc_put_count(deposits, "count", dropped[reason].count);
        fc_put_count(deposits, "first_index", ~dropped[reason].inverted_first_index);
        farcall_value_put(all, reasons[reason], deposits);
    }
    if (all && !all->count && !all->incomplete)
        farcall_value_free(all);
    else
        farcall_value_put(answers, "dropped", all);
}

/* If none of the operations suits a tally, it gets its mean. */
farcall_value *fc_answer_tally(struct fc_findings findings, unsigned tally) {
    const struct fc_operations *operations = &findings.study->reduce.operations;
    const struct fc_shape *shape = &findings.study->tallies[tally];
    farcall_value *answers = farcall_value_map();
    for (size_t i = 0; i < operations->count; i++)
        add_answer(answers, findings, shape, operations->order[i]);
    if (!farcall_value_length(answers))
        add_answer(answers, findings, shape, FC_OP_MEAN);
    report_dropped(answers, findings.measured->dropped[tally]);
    return answers;
}
