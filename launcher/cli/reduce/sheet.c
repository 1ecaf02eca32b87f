/* A sweep's results as a table or as CSV. No cell needs quotes or can be taken for a formula: each
 * is a number, a word of Farcall's, or made of C identifiers. */
#include "launcher/cli/reduce/sweep.h"

#include <stdlib.h>
#include <string.h>

struct sheet {
    bool as_csv, has_failures;
    const farcall_value *model; /* a row with a result, which gives the columns; or NULL */

    bool in_header;
    size_t column;
    struct cli_table table;
};

static void add_text(struct sheet *sheet, const char *heading, const char *text) {
    text = sheet->in_header ? heading : text;
    if (sheet->as_csv && sheet->column)
        putchar(',');
    if (sheet->as_csv)
        fputs(text, stdout);
    else
        cli_table_add(&sheet->table, "%s", *text ? text : "-");
    sheet->column++;
}

/* A spreadsheet takes -inf for a formula, unless a space comes first. */
static void add_number(struct sheet *sheet, const char *heading, const farcall_value *number) {
    char text[32];
    cli_number_text(text, number);
    add_text(sheet, heading, sheet->as_csv && strcmp(text, "-inf") == 0 ? " -inf" : text);
}

const char *cli_name_point(char *text, size_t size, const farcall_value *point) {
    char number[32];
    size_t used = 0;
    *text = '\0';
    for (size_t i = 0; i < farcall_value_length(point) && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s=%s", i ? ", " : "",
                                 farcall_value_key(point, i),
                                 cli_number_text(number, farcall_value_at(point, i)));
    return text;
}

static size_t count_outputs(const farcall_value *row) {
    size_t named = farcall_value_length(farcall_value_get(row, "outputs"));
    return named ? named : row != NULL;
}

static const char *output_name(const farcall_value *row, size_t k) {
    return farcall_value_as_string(farcall_value_at(farcall_value_get(row, "outputs"), k));
}

static const farcall_value *answers_of(const farcall_value *row, size_t k) {
    const farcall_value *result = farcall_value_get(row, "result");
    return output_name(row, k) ? farcall_value_at(result, k) : result;
}

static bool is_taken(const struct sheet *sheet, const char *heading) {
    return strcmp(heading, "count") == 0 || strcmp(heading, "stopped") == 0 ||
           strcmp(heading, "status") == 0 ||
           (!output_name(sheet->model, 0) &&
            farcall_value_get(answers_of(sheet->model, 0), heading));
}

static void add_point(struct sheet *sheet, const farcall_value *point) {
    for (size_t i = 0; i < farcall_value_length(point); i++) {
        const char *name = farcall_value_key(point, i);
        char heading[160] = "";
        if (sheet->in_header)
            snprintf(heading, sizeof heading, "%s%s", is_taken(sheet, name) ? "param." : "", name);
        add_number(sheet, heading, farcall_value_at(point, i));
    }
}

static void add_bins(struct sheet *sheet, const char *prefix, size_t bins,
                     const farcall_value *histogram) {
    char heading[192];
    snprintf(heading, sizeof heading, "%s.below", prefix);
    add_number(sheet, heading, farcall_value_get(histogram, "below"));
    for (size_t k = 0; k < bins; k++) {
        snprintf(heading, sizeof heading, "%s.%zu", prefix, k);
        add_number(sheet, heading, farcall_value_at(farcall_value_get(histogram, "counts"), k));
    }
    snprintf(heading, sizeof heading, "%s.above", prefix);
    add_number(sheet, heading, farcall_value_get(histogram, "above"));
}

static void add_answers(struct sheet *sheet, const farcall_value *row, size_t output) {
    const farcall_value *model = answers_of(sheet->model, output);
    const char *name = output_name(sheet->model, output);
    for (size_t i = 0; i < farcall_value_length(model); i++) {
        const char *operation = farcall_value_key(model, i);
        const farcall_value *answer = farcall_value_get(answers_of(row, output), operation);
        const farcall_value *bins = farcall_value_get(farcall_value_at(model, i), "counts");
        char heading[160] = "";
        if (sheet->in_header)
            snprintf(heading, sizeof heading, "%s%s%s", name ? name : "", name ? "." : "",
                     operation);
        if (farcall_value_type(farcall_value_at(model, i)) != FARCALL_MAP)
            add_number(sheet, heading, answer);
        else if (bins && sheet->as_csv)
            add_bins(sheet, heading, farcall_value_length(bins), answer);
    }
}

static void add_row(struct sheet *sheet, const farcall_value *row) {
    const farcall_value *failure = farcall_value_get(row, "error");
    bool has_goal = farcall_value_get(sheet->model, "until") != NULL;
    sheet->column = 0;
    add_point(sheet, farcall_value_get(row, "point"));
    for (size_t k = 0; k < count_outputs(sheet->model); k++)
        add_answers(sheet, row, k);
    if (has_goal || sheet->as_csv)
        add_number(sheet, "count", farcall_value_get(row, "count"));
    if (has_goal)
        add_text(sheet, "stopped", cli_text(farcall_value_get(row, "until"), "stopped"));
    if (sheet->has_failures)
        add_text(sheet, "status", failure ? cli_text(failure, "code") : "ok");
    if (sheet->as_csv)
        putchar('\n');
}

static void print_histograms(const farcall_value *row) {
    for (size_t k = 0; k < count_outputs(row); k++) {
        const farcall_value *histogram = farcall_value_get(answers_of(row, k), "hist");
        const char *name = output_name(row, k);
        char point[512];
        if (!histogram)
            return;
        cli_name_point(point, sizeof point, farcall_value_get(row, "point"));
        printf("\n%s%s%s\n", name ? name : "", name ? " at " : "", point);
        cli_print_histogram(histogram);
    }
}

void cli_print_sheet(const farcall_value *rows, bool as_csv) {
    struct sheet sheet = {.as_csv = as_csv, .in_header = true};
    size_t count = farcall_value_length(rows);
    for (size_t i = 0; i < count; i++) {
        if (farcall_value_get(farcall_value_at(rows, i), "error"))
            sheet.has_failures = true;
        else
            sheet.model = farcall_value_at(rows, i);
    }
    if (!count)
        return;
    add_row(&sheet, farcall_value_at(rows, 0));
    sheet.in_header = false;
    sheet.table.columns = sheet.column;
    for (size_t i = 0; i < count; i++)
        add_row(&sheet, farcall_value_at(rows, i));
    if (as_csv)
        return;
    cli_table_print(&sheet.table);
    for (size_t i = 0; i < count; i++)
        print_histograms(farcall_value_at(rows, i));
}
