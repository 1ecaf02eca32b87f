/* A sweep's results as a table or as CSV. No cell needs quotes or can be taken for a formula: each
 * is a number, a word of Farcall's, or made of C identifiers. */
#include "launcher/cli/reduce/sweep.h"

#include <stdlib.h>
#include <string.h>

/* Only the last row settles the columns' widths and whether there is a status. Until then a row is
 * kept as its cells with commas between them, which takes little memory. */
struct line {
    char *cells;
    size_t cell_count; /* which is only that of the parameters if the point has failed */
    char *failure;
};

struct cli_sheet {
    bool as_csv, has_failures;
    farcall_value *model; /* a reply, which gives the columns; or NULL */
    farcall_value *first_point;
    farcall_value *histograms; /* for a table: a point, its reply, the next point and so on */
    struct line *lines;
    size_t line_count, line_room;

    /* The line that is being made. */
    bool in_header;
    char *text;
    size_t length, room, cell_count;
};

static void add_text(struct cli_sheet *sheet, const char *heading, const char *text) {
    text = sheet->in_header ? heading : text;
    size_t length = strlen(text);
    sheet->text = cli_grow(sheet->text, &sheet->room, sheet->length + length + 2, 1);
    if (sheet->cell_count++)
        sheet->text[sheet->length++] = ',';
    memcpy(sheet->text + sheet->length, text, length + 1);
    sheet->length += length;
}

/* A spreadsheet takes -inf for a formula, unless a space comes first. */
static void add_number(struct cli_sheet *sheet, const char *heading, const farcall_value *number) {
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

static bool is_taken(const struct cli_sheet *sheet, const char *heading) {
    return strcmp(heading, "count") == 0 || strcmp(heading, "stopped") == 0 ||
           strcmp(heading, "status") == 0 ||
           (!output_name(sheet->model, 0) &&
            farcall_value_get(answers_of(sheet->model, 0), heading));
}

static void add_point(struct cli_sheet *sheet, const farcall_value *point) {
    for (size_t i = 0; i < farcall_value_length(point); i++) {
        const char *name = farcall_value_key(point, i);
        char heading[160] = "";
        if (sheet->in_header)
            snprintf(heading, sizeof heading, "%s%s", is_taken(sheet, name) ? "param." : "", name);
        add_number(sheet, heading, farcall_value_at(point, i));
    }
}

static void add_bins(struct cli_sheet *sheet, const char *prefix, size_t bins,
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

static void add_answers(struct cli_sheet *sheet, const farcall_value *row, size_t output) {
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

/* `reply` is NULL for a point that has failed. */
static struct line make_line(struct cli_sheet *sheet, const farcall_value *point,
                             const farcall_value *reply) {
    bool has_goal = farcall_value_get(reply, "until") != NULL;
    sheet->length = sheet->cell_count = 0;
    add_point(sheet, point);
    for (size_t k = 0; k < count_outputs(reply); k++)
        add_answers(sheet, reply, k);
    if (has_goal || (sheet->as_csv && (reply || sheet->in_header)))
        add_number(sheet, "count", farcall_value_get(reply, "count"));
    if (has_goal)
        add_text(sheet, "stopped", cli_text(farcall_value_get(reply, "until"), "stopped"));
    return (struct line){.cells = cli_allocated(strdup(sheet->cell_count ? sheet->text : "")),
                         .cell_count = sheet->cell_count};
}

struct cli_sheet *cli_sheet_new(bool as_csv) {
    struct cli_sheet *sheet = cli_allocated(malloc(sizeof *sheet));
    *sheet = (struct cli_sheet){.as_csv = as_csv, .histograms = farcall_value_list()};
    return sheet;
}

void cli_sheet_add(struct cli_sheet *sheet, const farcall_value *point,
                   const farcall_value *reply) {
    const farcall_value *failure = farcall_value_get(reply, "error");
    if (!sheet->first_point)
        sheet->first_point = cli_allocated(farcall_value_copy(point));
    if (!sheet->model && !failure)
        sheet->model = cli_allocated(farcall_value_copy(reply));
    struct line line = make_line(sheet, point, failure ? NULL : reply);
    if (failure) {
        line.failure = cli_allocated(strdup(cli_text(failure, "code")));
        sheet->has_failures = true;
    }
    sheet->lines = cli_grow(sheet->lines, &sheet->line_room, sheet->line_count + 1, sizeof line);
    sheet->lines[sheet->line_count++] = line;
    if (!sheet->as_csv && farcall_value_get(answers_of(reply, 0), "hist")) {
        farcall_value_append(sheet->histograms, farcall_value_copy(point));
        farcall_value_append(sheet->histograms, farcall_value_copy(reply));
    }
}

/* Frees the line. `columns` are those before the status. */
static void print_line(const struct cli_sheet *sheet, struct line line, size_t columns,
                       const char *status, struct cli_table *table) {
    char *rest = line.cell_count ? line.cells : NULL;
    for (size_t column = 0; column < columns + sheet->has_failures; column++) {
        const char *cell = column == columns ? status : rest ? strsep(&rest, ",") : "";
        if (sheet->as_csv)
            printf("%s%s", column ? "," : "", cell);
        else
            cli_table_add(table, "%s", *cell ? cell : "-");
    }
    if (sheet->as_csv)
        putchar('\n');
    free(line.cells);
    free(line.failure);
}

static void print_lines(struct cli_sheet *sheet) {
    sheet->in_header = true;
    struct line header = make_line(sheet, sheet->first_point, sheet->model);
    struct cli_table table = {.columns = header.cell_count + sheet->has_failures};
    print_line(sheet, header, header.cell_count, "status", &table);
    for (size_t i = 0; i < sheet->line_count; i++) {
        struct line line = sheet->lines[i];
        print_line(sheet, line, header.cell_count, line.failure ? line.failure : "ok", &table);
    }
    if (!sheet->as_csv)
        cli_table_print(&table);
}

static void print_histograms(const farcall_value *point, const farcall_value *reply) {
    char point_name[512];
    cli_name_point(point_name, sizeof point_name, point);
    for (size_t k = 0; k < count_outputs(reply); k++) {
        const char *name = output_name(reply, k);
        printf("\n%s%s%s\n", name ? name : "", name ? " at " : "", point_name);
        cli_print_histogram(farcall_value_get(answers_of(reply, k), "hist"));
    }
}

void cli_sheet_print(struct cli_sheet *sheet) {
    if (sheet->line_count)
        print_lines(sheet);
    for (size_t i = 0; i < farcall_value_length(sheet->histograms); i += 2)
        print_histograms(farcall_value_at(sheet->histograms, i),
                         farcall_value_at(sheet->histograms, i + 1));
    farcall_value_free(sheet->histograms);
    farcall_value_free(sheet->first_point);
    farcall_value_free(sheet->model);
    free(sheet->lines);
    free(sheet->text);
    free(sheet);
}
