/* The result of one reduction as text: a table of what is small, and then a paragraph for each
 * matrix, large array and histogram. */
#include "launcher/cli/reduce/reduce.h"

#include <sys/param.h>

#define NARROWEST_LABEL 8

struct page {
    const farcall_value *reply;
    struct cli_output *outputs;
    size_t count;
    bool has_text;
};

static void begin_paragraph(struct page *page) {
    if (page->has_text)
        putchar('\n');
    page->has_text = true;
}

static bool is_in_table(const struct cli_output *output) {
    return output->length <= CLI_MOST_IN_TABLE && output->measure_count;
}

/* A control has no controlled mean, and a tally no extremes, so the outputs may differ. */
static farcall_value *list_columns(const struct page *page) {
    farcall_value *labels = farcall_value_map();
    for (const struct cli_output *output = page->outputs; output < page->outputs + page->count;
         output++)
        for (size_t i = 0; is_in_table(output) && i < output->measure_count; i++)
            farcall_value_put(labels, output->measures[i].label, farcall_value_nil());
    return cli_allocated(labels);
}

static void add_rows(struct cli_table *table, const farcall_value *labels,
                     const struct cli_output *output) {
    char name[CLI_NAME_BYTES], number[32];
    for (size_t index = 0; index < output->length; index++) {
        cli_table_add(table, "%s", cli_name_element(name, output, index));
        for (size_t i = 0; farcall_value_key(labels, i); i++) {
            const struct cli_measure *found =
                cli_find_measure(output, farcall_value_key(labels, i));
            cli_table_add(table, "%s", found ? cli_text_at(number, found->numbers, index) : "-");
        }
    }
}

static void print_table(struct page *page) {
    farcall_value *labels = list_columns(page);
    struct cli_table table = {.columns = 1 + farcall_value_length(labels)};
    if (table.columns > 1) {
        begin_paragraph(page);
        cli_table_add(&table, "output");
        for (size_t i = 0; farcall_value_key(labels, i); i++)
            cli_table_add(&table, "%s", farcall_value_key(labels, i));
        for (size_t k = 0; k < page->count; k++)
            if (is_in_table(&page->outputs[k]))
                add_rows(&table, labels, &page->outputs[k]);
        cli_table_write(&table, stdout);
    }
    farcall_value_free(labels);
}

/* One answer stands alone, for $(farcall reduce …); several have their names before them. */
static void print_only_output(struct page *page) {
    const struct cli_output *output = page->outputs;
    const struct cli_measure *skipped = cli_find_measure(output, "skipped");
    bool is_alone = output->measure_count + (output->histogram != NULL) - (skipped != NULL) == 1;
    int width = NARROWEST_LABEL;
    char number[32];
    for (size_t i = 0; i < output->measure_count; i++)
        width = MAX(width, (int)strlen(output->measures[i].label) + 2);
    for (const struct cli_measure *measure = output->measures;
         measure < output->measures + output->measure_count; measure++) {
        cli_text_at(number, measure->numbers, 0);
        if (is_alone && measure == skipped)
            cli_note(FARCALL_NOTE, "%s of the samples were skipped", number);
        else
            printf("%-*s%s\n", is_alone ? 0 : width, is_alone ? "" : measure->label, number);
    }
    if (output->histogram)
        cli_print_histogram(output->histogram);
    page->has_text = output->measure_count || output->histogram;
}

static void print_matrix(const char *key, const farcall_value *matrix, const farcall_value *names) {
    size_t size = farcall_value_length(names);
    struct cli_numbers numbers = {matrix, 0};
    if (size > CLI_MOST_IN_TABLE) {
        printf("%s between %zu outputs\n", key, size);
        cli_draw_heat_map(numbers, size, size);
        return;
    }
    struct cli_table table = {.columns = 1 + size};
    cli_table_add(&table, "%s", key);
    FC_EACH (name, names)
        cli_table_add(&table, "%s", fc_stored_text(name));
    for (size_t row = 0; row < size; row++) {
        cli_table_add(&table, "%s", fc_stored_text(farcall_value_at(names, row)));
        for (size_t column = 0; column < size; column++)
            cli_table_add(&table, "%.6g", cli_plain_nan(cli_real_at(numbers, row * size + column)));
    }
    cli_table_write(&table, stdout);
}

static void print_matrices(struct page *page) {
    for (const char *const *key = cli_matrix_keys; *key; key++) {
        const farcall_value *matrix = farcall_value_get(page->reply, *key);
        if (!matrix)
            continue;
        begin_paragraph(page);
        print_matrix(*key, matrix, farcall_value_get(page->reply, "scalars"));
    }
}

static void print_array(struct page *page, const struct cli_output *output, bool draws) {
    bool is_large = output->length > CLI_MOST_IN_TABLE;
    if (!output->measure_count || !output->rank)
        return;
    if (is_large) {
        begin_paragraph(page);
        cli_print_extremes(output);
    }
    if (draws && output->rank <= 2 && (is_large || output->is_tally)) {
        begin_paragraph(page);
        cli_draw_output(output);
    }
}

static void print_several_outputs(struct page *page, bool draws) {
    print_table(page);
    print_matrices(page);
    for (const struct cli_output *output = page->outputs; output < page->outputs + page->count;
         output++) {
        print_array(page, output, draws);
        if (output->histogram)
            cli_print_titled_histogram(output->name, "", output->histogram);
        page->has_text |= output->histogram != NULL;
    }
}

/* A log needs no pictures of what is in a file. */
void cli_print_outputs(const struct cli_call *call, const farcall_value *reply) {
    struct page page = {reply, .count = cli_count_outputs(reply)};
    page.outputs = cli_allocated(calloc(page.count + 1, sizeof *page.outputs));
    for (size_t k = 0; k < page.count; k++)
        cli_read_output(&page.outputs[k], reply, k);
    if (page.count == 1 && !page.outputs->rank) {
        print_only_output(&page);
        print_matrices(&page);
    } else {
        print_several_outputs(&page, cli_is_screen(stdout) || !farcall_value_get(reply, "file"));
    }
    free(page.outputs);
    cli_flush();
    cli_point_to_file(cli_option(call->options, FC_OPT_OUTPUT), reply, CLI_MOST_IN_TABLE,
                      FARCALL_NOTE);
}

farcall_value *cli_abridge_for_json(const farcall_value *reply) {
    if (!farcall_value_get(reply, "file"))
        return NULL;
    return cli_without_large_arrays(reply, CLI_MOST_BESIDE_FILE);
}
