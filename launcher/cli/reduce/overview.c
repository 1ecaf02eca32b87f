/* An array that has too many numbers to read: their extremes, and a picture of its main answer. */
#include "launcher/cli/reduce/reduce.h"

struct extremes {
    size_t least_at, most_at, nans;
    double least, most, total;
};

static struct extremes find_extremes(struct cli_numbers numbers, size_t count) {
    struct extremes found = {.least = NAN, .most = NAN};
    for (size_t i = 0; i < count; i++) {
        double number = cli_real_at(numbers, i);
        if (isnan(number)) {
            found.nans++;
            continue;
        }
        found.total += number;
        if (!(number >= found.least)) {
            found.least = number;
            found.least_at = i;
        }
        if (!(number <= found.most)) {
            found.most = number;
            found.most_at = i;
        }
    }
    return found;
}

static void add_extreme(struct cli_table *table, const struct cli_output *output, double number,
                        size_t index) {
    char name[CLI_NAME_BYTES];
    const char *indexes = strchrnul(cli_name_element(name, output, index), '[');
    if (isnan(number))
        cli_table_add(table, "nan");
    else
        cli_table_add(table, "%.6g at %s", number, indexes);
}

/* Only sums and means add up to anything. */
static void add_total(struct cli_table *table, const char *label, const struct extremes *found) {
    if (found->nans)
        cli_table_add(table, "nan in %zu", found->nans);
    else if (strcmp(label, "sum") == 0 || strcmp(label, "mean") == 0)
        cli_table_add(table, "%.6g", cli_plain_nan(found->total));
    else
        cli_table_add(table, "-");
}

void cli_print_extremes(const struct cli_output *output) {
    char name[CLI_NAME_BYTES];
    struct cli_table table = cli_table_titled(
        (const char *[]){cli_name_with_shape(name, output), "least", "greatest", "total", NULL});
    for (size_t i = 0; i < output->measure_count; i++) {
        const struct cli_measure *measure = &output->measures[i];
        struct extremes found = find_extremes(measure->numbers, output->length);
        cli_table_add(&table, "%s", measure->label);
        add_extreme(&table, output, found.least, found.least_at);
        add_extreme(&table, output, found.most, found.most_at);
        add_total(&table, measure->label, &found);
    }
    cli_table_write(&table, stdout);
}

void cli_draw_output(const struct cli_output *output) {
    const struct cli_measure *mean = cli_find_measure(output, "mean");
    const struct cli_measure *error = cli_find_measure(output, "stderr");
    const struct cli_measure *shown = mean ? mean : output->measures;
    cli_write_text(stdout, output->name ? output->name : "");
    putchar('.');
    cli_write_line(stdout, shown->label);
    if (output->rank == 2)
        cli_draw_heat_map(shown->numbers, output->shape[0], output->shape[1]);
    else
        cli_draw_bars(shown->numbers, mean && error ? error->numbers : (struct cli_numbers){0},
                      output->length);
}
