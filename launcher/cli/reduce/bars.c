/* An array with one axis as bars that start from zero. Where it has more numbers than there are
 * lines, each bar is the average of a run of them. */
#include "launcher/cli/reduce/reduce.h"

#include <sys/param.h>

enum {
    FEWEST_LINES = 8,
    USUAL_LINES = 25,
    MOST_LINES = 50,
    LINES_AROUND_PICTURE = 6,
    NARROWEST_BAR = 10,
    TEXT_BYTES = 48
};

struct bar {
    char cells[TEXT_BYTES], value[TEXT_BYTES], error[TEXT_BYTES];
    double height;
};

struct chart {
    struct bar bars[MOST_LINES];
    size_t count;
    int cells_width, value_width, error_width;
    double low, high; /* zero lies between them */
};

size_t cli_picture_lines(void) {
    int rows = cli_window_of(stdout).rows;
    if (!rows)
        return USUAL_LINES;
    int lines = MAX(rows - LINES_AROUND_PICTURE, FEWEST_LINES);
    return (size_t)MIN(lines, MOST_LINES);
}

void cli_print_bar(int indent, double cells) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = cli_has_unicode();
    long length = unicode ? lround(8 * cells) : 8 * lround(cells);
    if (length)
        printf("%*s", 2 + indent, "");
    for (; length >= 8; length -= 8)
        fputs(unicode ? "█" : "#", stdout);
    puts(eighths[length]);
}

static void add_bar(struct chart *chart, struct cli_numbers numbers, size_t first, size_t end) {
    struct bar *bar = &chart->bars[chart->count++];
    for (size_t i = first; i < end; i++)
        bar->height += cli_real_at(numbers, i) / (double)(end - first);
    if (end - first == 1)
        snprintf(bar->cells, TEXT_BYTES, "%zu", first);
    else
        snprintf(bar->cells, TEXT_BYTES, "%zu-%zu", first, end - 1);
    snprintf(bar->value, TEXT_BYTES, "%.5g", cli_plain_nan(bar->height));
    if (!isfinite(bar->height))
        bar->height = 0;
    chart->low = fmin(chart->low, bar->height);
    chart->high = fmax(chart->high, bar->height);
    chart->cells_width = MAX(chart->cells_width, (int)strlen(bar->cells));
    chart->value_width = MAX(chart->value_width, (int)strlen(bar->value));
}

static void add_errors(struct chart *chart, struct cli_numbers errors) {
    for (size_t i = 0; i < chart->count; i++) {
        int width = snprintf(chart->bars[i].error, TEXT_BYTES, " +/- %.2g",
                             cli_plain_nan(cli_real_at(errors, i)));
        chart->error_width = MAX(chart->error_width, width);
    }
}

/* As a part of the chart's width. Dividing first keeps the largest doubles from overflowing. */
static double find_share(const struct chart *chart, double length) {
    double reach = fmax(chart->high, -chart->low);
    return length ? length / reach / (chart->high / reach - chart->low / reach) : 0;
}

static void print_chart(const struct chart *chart) {
    int text_width = chart->cells_width + 2 + chart->value_width + chart->error_width;
    int width = MAX(NARROWEST_BAR, cli_columns(stdout) - text_width - 4);
    int zero = (int)lround(width * find_share(chart, -chart->low));
    for (const struct bar *bar = chart->bars; bar < chart->bars + chart->count; bar++) {
        double cells = width * find_share(chart, fabs(bar->height));
        int indent = chart->error_width - (int)strlen(bar->error) + zero;
        printf("%*s  %*s%s", chart->cells_width, bar->cells, chart->value_width, bar->value,
               bar->error);
        if (bar->height < 0) { /* blocks come in parts only for a bar's right end */
            cells = round(cells);
            indent -= (int)cells;
        }
        cli_print_bar(indent, cells);
    }
}

void cli_draw_bars(struct cli_numbers numbers, struct cli_numbers errors, size_t count) {
    struct chart chart = {0};
    size_t run = (count - 1) / cli_picture_lines() + 1;
    for (size_t first = 0; first < count; first += run)
        add_bar(&chart, numbers, first, MIN(first + run, count));
    if (run == 1 && errors.value)
        add_errors(&chart, errors);
    print_chart(&chart);
    if (run > 1)
        printf("each bar is the average of up to %zu elements\n", run);
}
