/* A sweep's results as a table or as CSV. No cell needs quotes or can be taken for a formula: each
 * is a number, a word of Farcall's, or made of C identifiers. */
#include "launcher/cli/reduce/reduce.h"

#include "proto/support/scratch.h"

/* Only the last row settles the columns' widths and whether there is a status. Until then a row is
 * kept as its cells with commas between them, which takes little room. */
struct line {
    struct fc_scratch_item cells;
    struct fc_scratch_item histograms; /* for a table: the point and its histograms, as JSON */
    char *failure;                     /* and then the cells are only the parameters */
};

struct cli_rows {
    const char *path;
    bool as_csv, has_failures;
    bool is_timed;           /* by --for, so that each point has a count of its own */
    farcall_value *skipping; /* a map whose keys are the outputs that have skipped a sample */
    farcall_value *model;    /* a reply, which gives the columns; or NULL */
    farcall_value *first_point;
    struct fc_scratch scratch;
    struct line *lines;
    size_t line_count, line_room;

    /* The line that is being made. */
    bool in_header;
    struct fc_buffer text;
    size_t cell_count;
};

static void add_text(struct cli_rows *rows, const char *heading, const char *text) {
    if (rows->cell_count++)
        fc_buffer_add_text(&rows->text, ",");
    fc_buffer_add_text(&rows->text, rows->in_header ? heading : text);
}

/* A spreadsheet takes -inf for a formula, unless a space comes first. */
static void add_number_text(struct cli_rows *rows, const char *heading, const char *text) {
    add_text(rows, heading, rows->as_csv && strcmp(text, "-inf") == 0 ? " -inf" : text);
}

static void add_number(struct cli_rows *rows, const char *heading, const farcall_value *number) {
    char text[32];
    add_number_text(rows, heading, cli_number_text(text, number));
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

static bool is_taken(const struct cli_rows *rows, const char *heading) {
    return strcmp(heading, "count") == 0 || strcmp(heading, "stopped") == 0 ||
           strcmp(heading, "status") == 0 ||
           (!cli_output_name(rows->model, 0) &&
            farcall_value_get(cli_answers_of(rows->model, 0), heading));
}

static void add_point(struct cli_rows *rows, const farcall_value *point) {
    for (size_t i = 0; i < farcall_value_length(point); i++) {
        const char *name = farcall_value_key(point, i);
        char heading[160] = "";
        if (rows->in_header)
            snprintf(heading, sizeof heading, "%s%s", is_taken(rows, name) ? "param." : "", name);
        add_number(rows, heading, farcall_value_at(point, i));
    }
}

/* The heading is "NAME[INDEX].LABEL", or the label alone for an output with no name. */
static void add_cell(struct cli_rows *rows, const struct cli_output *output, size_t element,
                     const char *label, const char *text) {
    char name[CLI_NAME_BYTES], heading[CLI_NAME_BYTES + CLI_LABEL_BYTES];
    if (rows->in_header)
        snprintf(heading, sizeof heading, "%s%s%s", cli_name_element(name, output, element),
                 output->name ? "." : "", label);
    add_number_text(rows, heading, text);
}

static void add_bins(struct cli_rows *rows, const struct cli_output *output, size_t element) {
    size_t bins = cli_count_bins(output->histogram);
    struct cli_numbers below = {farcall_value_get(output->histogram, "below"), 0};
    struct cli_numbers counts = {farcall_value_get(output->histogram, "counts"), element * bins};
    struct cli_numbers above = {farcall_value_get(output->histogram, "above"), 0};
    char label[CLI_LABEL_BYTES], text[32];
    add_cell(rows, output, element, "hist.below", cli_text_at(text, below, element));
    for (size_t k = 0; k < bins; k++) {
        if (rows->in_header)
            snprintf(label, sizeof label, "hist.%zu", k);
        add_cell(rows, output, element, label, cli_text_at(text, counts, k));
    }
    add_cell(rows, output, element, "hist.above", cli_text_at(text, above, element));
}

/* Any point may be the first to skip a sample, so every row has the cell. Its column has a heading,
 * and is printed, only if some point has. */
static void add_skipped(struct cli_rows *rows, const struct cli_output *output, size_t element) {
    const struct cli_measure *skipped = cli_find_measure(output, "skipped");
    char text[32] = "0";
    if (skipped) {
        farcall_value_put(rows->skipping, output->name ? output->name : "", farcall_value_nil());
        cli_text_at(text, skipped->numbers, element);
    }
    if (rows->in_header && !farcall_value_get(rows->skipping, output->name ? output->name : ""))
        add_text(rows, "", "");
    else
        add_cell(rows, output, element, "skipped", text);
}

static void add_element(struct cli_rows *rows, const struct cli_output *output, size_t element) {
    char text[32];
    for (size_t i = 0; i <= output->measure_count; i++) {
        const struct cli_measure *measure = &output->measures[i];
        if (output->histogram && i == output->histogram_place && rows->as_csv)
            add_bins(rows, output, element);
        if (i < output->measure_count && strcmp(measure->label, "skipped") != 0)
            add_cell(rows, output, element, measure->label,
                     cli_text_at(text, measure->numbers, element));
    }
    add_skipped(rows, output, element);
}

static size_t find_most_elements(const struct cli_rows *rows) {
    return rows->as_csv ? CLI_MOST_IN_CSV : CLI_MOST_IN_TABLE;
}

static void add_outputs(struct cli_rows *rows, const farcall_value *reply) {
    struct cli_output output;
    size_t outputs = cli_count_outputs(reply);
    for (size_t k = 0; k < outputs; k++) {
        cli_read_output(&output, reply, k);
        for (size_t i = 0; i < output.length && output.length <= find_most_elements(rows); i++)
            add_element(rows, &output, i);
    }
}

/* It is symmetric, so each pair comes once. A correlation's diagonal says nothing. */
static void add_matrix(struct cli_rows *rows, const farcall_value *reply, const char *key) {
    struct cli_numbers matrix = {farcall_value_get(reply, key), 0};
    const farcall_value *names = matrix.value ? farcall_value_get(reply, "scalars") : NULL;
    size_t size = farcall_value_length(names);
    char heading[CLI_NAME_BYTES], text[32];
    for (size_t row = 0; row < size && size <= find_most_elements(rows); row++) {
        for (size_t column = row + (strcmp(key, "corr") == 0); column < size; column++) {
            snprintf(heading, sizeof heading, "%s[%s][%s]", key,
                     fc_stored_text(farcall_value_at(names, row)),
                     fc_stored_text(farcall_value_at(names, column)));
            add_number_text(rows, heading, cli_text_at(text, matrix, row * size + column));
        }
    }
}

static struct fc_scratch_item keep_text(struct cli_rows *rows, char *text) {
    return fc_scratch_put(&rows->scratch, text, strlen(cli_allocated(text)) + 1);
}

/* `reply` is NULL for a point that has failed. */
static struct line make_line(struct cli_rows *rows, const farcall_value *point,
                             const farcall_value *reply) {
    bool has_goal = farcall_value_get(reply, "until") != NULL;
    fc_buffer_reset(&rows->text);
    rows->cell_count = 0;
    add_point(rows, point);
    add_outputs(rows, reply);
    for (const char *const *key = cli_matrix_keys; *key; key++)
        add_matrix(rows, reply, *key);
    if (has_goal || ((rows->as_csv || rows->is_timed) && (reply || rows->in_header)))
        add_number(rows, "count", farcall_value_get(reply, "count"));
    if (has_goal)
        add_text(rows, "stopped", cli_text(farcall_value_get(reply, "until"), "stopped"));
    char *cells = rows->text.failed ? NULL : strdup(fc_buffer_text(&rows->text));
    return (struct line){.cells = keep_text(rows, cells)};
}

struct cli_rows *cli_rows_new(const farcall_options *options) {
    struct cli_rows *rows = cli_allocated(malloc(sizeof *rows));
    *rows = (struct cli_rows){.path = cli_option(options, FC_OPT_OUTPUT),
                              .as_csv = cli_option(options, FC_OPT_CSV) != NULL,
                              .is_timed = cli_option(options, FC_OPT_FOR) != NULL,
                              .skipping = cli_allocated(farcall_value_map())};
    return rows;
}

static struct fc_scratch_item keep_histograms(struct cli_rows *rows, const farcall_value *point,
                                              const farcall_value *reply) {
    farcall_value *histograms = NULL;
    for (size_t k = 0; k < cli_count_outputs(reply); k++) {
        const farcall_value *histogram = farcall_value_get(cli_answers_of(reply, k), "hist");
        const char *name = cli_output_name(reply, k);
        if (histogram && !histograms)
            histograms = cli_allocated(farcall_value_map());
        if (histogram)
            farcall_value_put(histograms, name ? name : "", farcall_value_copy(histogram));
    }
    if (!histograms)
        return (struct fc_scratch_item){0};
    farcall_value *pair = farcall_value_list();
    farcall_value_append(pair, farcall_value_copy(point));
    farcall_value_append(pair, histograms);
    struct fc_scratch_item kept = keep_text(rows, farcall_value_to_json(pair));
    farcall_value_free(pair);
    return kept;
}

void cli_rows_add(struct cli_rows *rows, const farcall_value *point, const farcall_value *reply) {
    const farcall_value *failure = farcall_value_get(reply, "error");
    if (!rows->first_point)
        rows->first_point = cli_allocated(farcall_value_copy(point));
    if (!rows->model && !failure)
        rows->model = cli_allocated(farcall_value_copy(reply));
    struct line line = make_line(rows, point, failure ? NULL : reply);
    if (failure) {
        line.failure = cli_allocated(strdup(cli_text(failure, "code")));
        rows->has_failures = true;
    }
    if (!rows->as_csv && !failure)
        line.histograms = keep_histograms(rows, point, reply);
    rows->lines =
        cli_allocated(fc_grow(rows->lines, &rows->line_room, rows->line_count + 1, sizeof line));
    rows->lines[rows->line_count++] = line;
}

static void print_cell(const struct cli_rows *rows, const char *cell, bool is_first,
                       struct cli_table *table) {
    if (!rows->as_csv) {
        cli_table_add(table, "%s", *cell ? cell : "-");
        return;
    }
    if (!is_first)
        putchar_unlocked(',');
    fputs_unlocked(cell, stdout);
}

/* Leaves out the cells whose heading is empty, and returns how many it has printed. */
static size_t print_cells(const struct cli_rows *rows, const char *headings, char *cells,
                          const char *status, struct cli_table *table) {
    size_t printed = 0;
    for (const char *heading = headings; *heading; heading += *heading == ',') {
        const char *cell = cells ? strsep(&cells, ",") : "";
        if (*heading != ',')
            print_cell(rows, cell, !printed++, table);
        heading = strchrnul(heading, ',');
    }
    if (rows->has_failures)
        print_cell(rows, status, !printed++, table);
    if (rows->as_csv)
        putchar('\n');
    return printed;
}

static void print_lines(struct cli_rows *rows) {
    rows->in_header = true;
    struct line header = make_line(rows, rows->first_point, rows->model);
    const char *headings = fc_buffer_text(&rows->text);
    struct cli_table table = {0};
    char *cells = cli_allocated(fc_scratch_take(&rows->scratch, header.cells));
    table.columns = print_cells(rows, headings, cells, "status", &table);
    free(cells);
    for (struct line *line = rows->lines; line < rows->lines + rows->line_count; line++) {
        cells = cli_allocated(fc_scratch_take(&rows->scratch, line->cells));
        print_cells(rows, headings, cells, line->failure ? line->failure : "ok", &table);
        free(cells);
        free(line->failure);
    }
    if (!rows->as_csv)
        cli_table_write(&table, stdout);
}

static void print_histograms(struct cli_rows *rows, struct fc_scratch_item kept) {
    char point_name[512], *text = cli_allocated(fc_scratch_take(&rows->scratch, kept));
    farcall_value *pair = farcall_value_from_json(text, strlen(text), NULL);
    if (!pair)
        cli_note(FARCALL_WARNING, "a histogram cannot be drawn; --json or --csv prints it");
    const farcall_value *histograms = farcall_value_at(pair, 1);
    cli_name_point(point_name, sizeof point_name, farcall_value_at(pair, 0));
    for (size_t k = 0; farcall_value_key(histograms, k); k++)
        cli_print_titled_histogram(farcall_value_key(histograms, k), point_name,
                                   farcall_value_at(histograms, k));
    farcall_value_free(pair);
    free(text);
}

void cli_rows_print(struct cli_rows *rows) {
    if (rows->line_count)
        print_lines(rows);
    for (size_t i = 0; i < rows->line_count; i++)
        if (rows->lines[i].histograms.size)
            print_histograms(rows, rows->lines[i].histograms);
    cli_flush();
    cli_point_to_file(rows->path, rows->model, find_most_elements(rows), FARCALL_WARNING);
    farcall_value_free(rows->skipping);
    fc_scratch_release(&rows->scratch);
    farcall_value_free(rows->first_point);
    farcall_value_free(rows->model);
    free(rows->lines);
    fc_buffer_release(&rows->text);
    free(rows);
}
