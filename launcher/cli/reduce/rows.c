/* A sweep's results as a table or as CSV. No cell needs quotes or can be taken for a formula: each
 * is a number, a word of Farcall's, or made of C identifiers. */
#include "launcher/cli/reduce/reduce.h"

#include "proto/support/scratch.h"

#include <stdlib.h>
#include <string.h>

/* Only the last row settles the columns' widths and whether there is a status. Until then a row is
 * kept as its cells with commas between them, which takes little room. */
struct line {
    struct fc_scratch_item cells;
    struct fc_scratch_item histograms; /* for a table: the point and its reply, as JSON */
    size_t cell_count; /* which is only that of the parameters if the point has failed */
    char *failure;
};

struct cli_rows {
    bool as_csv, has_failures;
    bool is_timed;        /* by --for, so that each point has a count of its own */
    farcall_value *model; /* a reply, which gives the columns; or NULL */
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
static void add_number(struct cli_rows *rows, const char *heading, const farcall_value *number) {
    char text[32];
    cli_number_text(text, number);
    add_text(rows, heading, rows->as_csv && strcmp(text, "-inf") == 0 ? " -inf" : text);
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

static void add_bins(struct cli_rows *rows, const char *prefix, size_t bins,
                     const farcall_value *histogram) {
    char heading[192];
    snprintf(heading, sizeof heading, "%s.below", prefix);
    add_number(rows, heading, farcall_value_get(histogram, "below"));
    for (size_t k = 0; k < bins; k++) {
        snprintf(heading, sizeof heading, "%s.%zu", prefix, k);
        add_number(rows, heading, farcall_value_at(farcall_value_get(histogram, "counts"), k));
    }
    snprintf(heading, sizeof heading, "%s.above", prefix);
    add_number(rows, heading, farcall_value_get(histogram, "above"));
}

static void add_answers(struct cli_rows *rows, const farcall_value *row, size_t output) {
    const farcall_value *model = cli_answers_of(rows->model, output);
    const char *name = cli_output_name(rows->model, output);
    for (size_t i = 0; i < farcall_value_length(model); i++) {
        const char *operation = farcall_value_key(model, i);
        const farcall_value *answer = farcall_value_get(cli_answers_of(row, output), operation);
        const farcall_value *bins = farcall_value_get(farcall_value_at(model, i), "counts");
        char heading[160] = "";
        if (rows->in_header)
            snprintf(heading, sizeof heading, "%s%s%s", name ? name : "", name ? "." : "",
                     operation);
        if (farcall_value_type(farcall_value_at(model, i)) != FARCALL_MAP)
            add_number(rows, heading, answer);
        else if (bins && rows->as_csv)
            add_bins(rows, heading, farcall_value_length(bins), answer);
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
    for (size_t k = 0; k < cli_count_outputs(reply); k++)
        add_answers(rows, reply, k);
    if (has_goal || ((rows->as_csv || rows->is_timed) && (reply || rows->in_header)))
        add_number(rows, "count", farcall_value_get(reply, "count"));
    if (has_goal)
        add_text(rows, "stopped", cli_text(farcall_value_get(reply, "until"), "stopped"));
    char *cells = rows->text.failed ? NULL : strdup(fc_buffer_text(&rows->text));
    return (struct line){.cells = keep_text(rows, cells), .cell_count = rows->cell_count};
}

struct cli_rows *cli_rows_new(bool as_csv, bool is_timed) {
    struct cli_rows *rows = cli_allocated(malloc(sizeof *rows));
    *rows = (struct cli_rows){.as_csv = as_csv, .is_timed = is_timed};
    return rows;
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
    if (!rows->as_csv && farcall_value_get(cli_answers_of(reply, 0), "hist")) {
        farcall_value *pair = farcall_value_list();
        farcall_value_append(pair, farcall_value_copy(point));
        farcall_value_append(pair, farcall_value_copy(reply));
        line.histograms = keep_text(rows, farcall_value_to_json(pair));
        farcall_value_free(pair);
    }
    rows->lines =
        cli_allocated(fc_grow(rows->lines, &rows->line_room, rows->line_count + 1, sizeof line));
    rows->lines[rows->line_count++] = line;
}

/* Frees the line. `columns` are those before the status. */
static void print_line(struct cli_rows *rows, struct line line, size_t columns, const char *status,
                       struct cli_table *table) {
    char *cells = cli_allocated(fc_scratch_take(&rows->scratch, line.cells));
    char *rest = line.cell_count ? cells : NULL;
    for (size_t column = 0; column < columns + rows->has_failures; column++) {
        const char *cell = rest ? strsep(&rest, ",") : "";
        if (column == columns)
            cell = status;
        if (rows->as_csv)
            printf("%s%s", column ? "," : "", cell);
        else
            cli_table_add(table, "%s", *cell ? cell : "-");
    }
    if (rows->as_csv)
        putchar('\n');
    free(cells);
    free(line.failure);
}

static void print_lines(struct cli_rows *rows) {
    rows->in_header = true;
    struct line header = make_line(rows, rows->first_point, rows->model);
    struct cli_table table = {.columns = header.cell_count + rows->has_failures};
    print_line(rows, header, header.cell_count, "status", &table);
    for (size_t i = 0; i < rows->line_count; i++) {
        struct line line = rows->lines[i];
        print_line(rows, line, header.cell_count, line.failure ? line.failure : "ok", &table);
    }
    if (!rows->as_csv)
        cli_table_write(&table, stdout);
}

static void print_histograms(struct cli_rows *rows, struct fc_scratch_item kept) {
    char point_name[512], *text = cli_allocated(fc_scratch_take(&rows->scratch, kept));
    farcall_value *pair = farcall_value_from_json(text, strlen(text), NULL);
    if (!pair)
        cli_note(FARCALL_WARNING, "a histogram cannot be drawn; --json or --csv prints it");
    const farcall_value *reply = farcall_value_at(pair, 1);
    cli_name_point(point_name, sizeof point_name, farcall_value_at(pair, 0));
    for (size_t k = 0; k < cli_count_outputs(reply); k++) {
        const char *name = cli_output_name(reply, k);
        printf("\n%s%s%s\n", name ? name : "", name ? " at " : "", point_name);
        cli_print_histogram(farcall_value_get(cli_answers_of(reply, k), "hist"));
    }
    farcall_value_free(pair);
    free(text);
}

void cli_rows_print(struct cli_rows *rows) {
    if (rows->line_count)
        print_lines(rows);
    for (size_t i = 0; i < rows->line_count; i++)
        if (rows->lines[i].histograms.size)
            print_histograms(rows, rows->lines[i].histograms);
    fc_scratch_release(&rows->scratch);
    farcall_value_free(rows->first_point);
    farcall_value_free(rows->model);
    free(rows->lines);
    fc_buffer_release(&rows->text);
    free(rows);
}
