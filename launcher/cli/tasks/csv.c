#include "launcher/cli/tasks/csv.h"

#include <fcntl.h>

/* Of the keys of last lines, so that a line that is a large map cannot swamp the table. */
#define MOST_COLUMNS 1000

struct row {
    uint64_t id;
    farcall_value *cells; /* a map from headings to text */
};

struct cli_csv {
    int output;              /* the real standard output */
    farcall_value *headings; /* as the keys of a map, in the order of their first use */
    struct row *rows;
    size_t count, capacity;
    bool has_left_out;
};

struct cli_csv *cli_csv_open(void) {
    struct cli_csv *csv = cli_allocated(calloc(1, sizeof *csv));
    csv->headings = cli_allocated(farcall_value_map());
    fflush(stdout);
    csv->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (csv->output >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return csv;
}

/* A heading that the row has already gets the prefix. */
static void add_cell(struct cli_csv *csv, farcall_value *cells, const char *prefix,
                     const char *name, const char *text) {
    struct fc_buffer heading = {0};
    fc_buffer_printf(&heading, "%s%s", farcall_value_get(cells, name) ? prefix : "", name);
    const char *key = fc_buffer_text(&heading);
    bool is_new = !farcall_value_get(csv->headings, key);
    if (is_new && farcall_value_length(csv->headings) >= MOST_COLUMNS) {
        csv->has_left_out = true;
    } else {
        farcall_value_put(csv->headings, key, farcall_value_nil());
        farcall_value_put(cells, key, farcall_value_string(text));
    }
    fc_buffer_release(&heading);
}

static void add_value(struct cli_csv *csv, farcall_value *cells, const char *prefix,
                      const char *name, const farcall_value *value) {
    const char *text =
        farcall_value_type(value) == FARCALL_NIL ? "" : farcall_value_as_string(value);
    char *json = text ? NULL : cli_allocated(farcall_value_to_json(value));
    add_cell(csv, cells, prefix, name, text ? text : json);
    farcall_free(json);
}

static size_t measure_nonfinite(const char *at) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t k = 0; k < sizeof words / sizeof *words; k++)
        if (fc_starts_with(at, words[k]))
            return strlen(words[k]);
    return 0;
}

/* Python writes the loss of a run that has diverged as a bare NaN, which is no JSON. */
static farcall_value *parse_line(const char *line, const char *end) {
    struct fc_buffer json = {0};
    bool is_in_string = false;
    while (line < end) {
        size_t size = is_in_string ? 0 : measure_nonfinite(line);
        if (size) {
            fc_buffer_printf(&json, "\"%.*s\"", (int)size, line);
        } else {
            size = *line == '\\' && line + 1 < end ? 2 : 1;
            is_in_string ^= *line == '"';
            fc_buffer_add(&json, line, size);
        }
        line += size;
    }
    farcall_value *value = farcall_value_from_json(fc_buffer_text(&json), json.size, NULL);
    fc_buffer_release(&json);
    return value;
}

static void add_last_line(struct cli_csv *csv, farcall_value *cells, const farcall_value *output) {
    const char *text = farcall_value_data(output);
    if (!text)
        return;
    const char *end = text + farcall_value_length(output);
    const char *line = fc_find_last_line(text, &end);
    farcall_value *last = parse_line(line, end);
    for (size_t i = 0; farcall_value_key(last, i); i++)
        add_value(csv, cells, "result.", farcall_value_key(last, i), farcall_value_at(last, i));
    farcall_value_free(last);
}

static bool is_own_heading(const char *name) {
    static const char *const own[] = {"id", "status", "exit", "seconds", "host"};
    for (size_t k = 0; k < sizeof own / sizeof *own; k++)
        if (strcmp(name, own[k]) == 0)
            return true;
    return false;
}

static void add_inputs(struct cli_csv *csv, farcall_value *cells, const farcall_value *task) {
    const farcall_value *params = farcall_value_get(task, "params");
    if (!params && farcall_value_get(task, "input"))
        add_cell(csv, cells, "", "input", cli_text(task, "input"));
    for (size_t i = 0; farcall_value_key(params, i); i++) {
        struct fc_buffer heading = {0};
        const char *name = farcall_value_key(params, i);
        fc_buffer_printf(&heading, "%s%s", is_own_heading(name) ? "param." : "", name);
        add_value(csv, cells, "param.", fc_buffer_text(&heading), farcall_value_at(params, i));
        fc_buffer_release(&heading);
    }
}

void cli_csv_add(struct cli_csv *csv, const farcall_value *task) {
    const farcall_value *result = farcall_value_get(task, "result");
    const farcall_value *attempt = result ? result : farcall_value_get(task, "last_attempt");
    farcall_value *cells = cli_allocated(farcall_value_map());
    add_value(csv, cells, "", "id", farcall_value_get(task, "id"));
    add_inputs(csv, cells, task);
    add_value(csv, cells, "", "status", farcall_value_get(task, "status"));
    add_value(csv, cells, "", "exit", farcall_value_get(result, "exit"));
    add_value(csv, cells, "", "seconds", farcall_value_get(attempt, "seconds"));
    add_value(csv, cells, "", "host", farcall_value_get(attempt, "host"));
    add_last_line(csv, cells, farcall_value_get(attempt, result ? "stdout" : "last_line"));
    csv->rows =
        cli_allocated(fc_grow(csv->rows, &csv->capacity, csv->count + 1, sizeof *csv->rows));
    csv->rows[csv->count++] = (struct row){cli_count(task, "id"), cells};
}

static bool is_plain_number(const char *text) {
    char *end;
    strtod(text, &end);
    return !*end && !text[strspn(text, "0123456789+-.eE")];
}

/* A space keeps a spreadsheet from taking the text for a formula. */
static void print_cell(const char *text, bool is_terminal) {
    struct fc_buffer cell = {0};
    bool needs_quotes = strpbrk(text, ",;\"\n\r\t") != NULL;
    bool is_like_formula = *text && strchr("=+-@\t\r", *text) && !is_plain_number(text);
    fc_buffer_printf(&cell, "%s%s", needs_quotes ? "\"" : "", is_like_formula ? " " : "");
    for (const char *at = text; *at; at++)
        fc_buffer_printf(&cell, *at == '"' ? "\"%c" : "%c", *at);
    fc_buffer_add_text(&cell, needs_quotes ? "\"" : "");
    if (is_terminal)
        cli_write_text(stdout, fc_buffer_text(&cell));
    else
        fputs(fc_buffer_text(&cell), stdout);
    fc_buffer_release(&cell);
}

/* With no cells it prints the headings. */
static void print_row(const struct cli_csv *csv, const farcall_value *cells, bool is_terminal) {
    for (size_t i = 0; farcall_value_key(csv->headings, i); i++) {
        const char *heading = farcall_value_key(csv->headings, i);
        fputs(i ? "," : "", stdout);
        print_cell(cells ? cli_text(cells, heading) : heading, is_terminal);
    }
    fputc('\n', stdout);
}

static int compare_rows(const void *a, const void *b) {
    uint64_t first = ((const struct row *)a)->id, second = ((const struct row *)b)->id;
    return (first > second) - (first < second);
}

int cli_csv_close(struct cli_csv *csv) {
    fflush(stdout);
    if (csv->output >= 0) {
        dup2(csv->output, STDOUT_FILENO);
        close(csv->output);
    }
    bool is_terminal = isatty(STDOUT_FILENO);
    if (csv->count) {
        qsort(csv->rows, csv->count, sizeof *csv->rows, compare_rows);
        print_row(csv, NULL, is_terminal);
    }
    for (size_t i = 0; i < csv->count; i++) {
        print_row(csv, csv->rows[i].cells, is_terminal);
        farcall_value_free(csv->rows[i].cells);
    }
    int failure = fflush(stdout) || ferror(stdout) ? errno : 0;
    if (csv->has_left_out)
        cli_note(FARCALL_WARNING, "the table has its most columns, %d, and leaves other keys out",
                 MOST_COLUMNS);
    farcall_value_free(csv->headings);
    free(csv->rows);
    free(csv);
    return failure;
}
