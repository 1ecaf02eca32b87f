/* A histogram as rows: a bin's edges, its count, and a bar. Those of a large array's elements
 * together make a heat map. */
#include "launcher/cli/reduce/reduce.h"

#include <sys/param.h>

#define MOST_DRAWN_SINGLY 4

/* That of a scalar, or of one element of an array. */
struct histogram {
    double low, high;
    bool is_logarithmic;
    size_t bins;
    struct cli_numbers counts;
    uint64_t below, above;
};

struct layout {
    int digits, edge_width, count_width, bar_width;
    double tallest;
};

size_t cli_count_bins(const farcall_value *histogram) {
    const farcall_value *counts = farcall_value_get(histogram, "counts");
    size_t rank = farcall_value_rank(counts), length = farcall_value_length(counts);
    return rank && length ? farcall_value_shape(counts)[rank - 1] : length;
}

static struct histogram read_histogram(const farcall_value *map, size_t element) {
    size_t bins = cli_count_bins(map);
    return (struct histogram){
        .low = cli_number(map, "low"),
        .high = cli_number(map, "high"),
        .is_logarithmic = cli_flag(map, "log"),
        .bins = bins,
        .counts = {farcall_value_get(map, "counts"), element * bins},
        .below = cli_whole_at((struct cli_numbers){farcall_value_get(map, "below"), 0}, element),
        .above = cli_whole_at((struct cli_numbers){farcall_value_get(map, "above"), 0}, element)};
}

static double find_edge(const struct histogram *histogram, size_t k) {
    double along = (double)k / (double)histogram->bins;
    double low = histogram->low, high = histogram->high;
    if (histogram->is_logarithmic)
        return exp(log(low) * (1 - along) + log(high) * along);
    double at = low * (1 - along) + high * along;
    return fabs(at) < 1e-15 * fmax(fabs(low), fabs(high)) && low < 0 && high > 0 ? 0 : at;
}

/* Enough to tell neighbouring edges apart. */
static int choose_digits(const struct histogram *histogram) {
    double reach = fmax(fabs(histogram->low), fabs(histogram->high));
    double step = find_edge(histogram, 1) - find_edge(histogram, 0);
    if (histogram->is_logarithmic)
        reach = find_edge(histogram, 1);
    return (int)fmin(ceil(log10(reach / step)) + 3, 17);
}

static struct layout lay_out(const struct histogram *histogram) {
    struct layout layout = {.digits = choose_digits(histogram), .tallest = 1};
    for (size_t k = 0; k <= histogram->bins; k++)
        layout.edge_width = MAX(layout.edge_width,
                                snprintf(NULL, 0, "%.*g", layout.digits, find_edge(histogram, k)));
    for (size_t k = 0; k < histogram->bins; k++)
        layout.tallest = fmax(layout.tallest, (double)cli_whole_at(histogram->counts, k));
    double outside = (double)MAX(histogram->below, histogram->above);
    layout.count_width = snprintf(NULL, 0, "%.0f", fmax(layout.tallest, outside));
    layout.bar_width =
        MAX(10, cli_columns(stdout) - 2 * layout.edge_width - layout.count_width - 9);
    return layout;
}

static void print_outside(const char *side, unsigned long long count, const struct layout *layout) {
    if (count)
        printf("%*s  %*llu\n", 2 * layout->edge_width + 4, side, layout->count_width, count);
}

static void print_bins(struct histogram histogram) {
    struct layout layout = lay_out(&histogram);
    print_outside("below", histogram.below, &layout);
    for (size_t k = 0; k < histogram.bins; k++) {
        unsigned long long count = cli_whole_at(histogram.counts, k);
        printf("%*.*g to %*.*g  %*llu", layout.edge_width, layout.digits, find_edge(&histogram, k),
               layout.edge_width, layout.digits, find_edge(&histogram, k + 1), layout.count_width,
               count);
        cli_print_bar(0, (double)count / layout.tallest * layout.bar_width);
    }
    print_outside("above", histogram.above, &layout);
}

void cli_print_histogram(const farcall_value *histogram) {
    print_bins(read_histogram(histogram, 0));
}

static void print_title(const char *name, const char *place) {
    putchar('\n');
    cli_write_text(stdout, name);
    cli_write_text(stdout, *name && *place ? " at " : "");
    cli_write_line(stdout, place);
}

static void draw_together(const farcall_value *map, size_t elements) {
    struct histogram first = read_histogram(map, 0);
    unsigned long long below = 0, above = 0;
    for (size_t i = 0; i < elements; i++) {
        below += read_histogram(map, i).below;
        above += read_histogram(map, i).above;
    }
    printf("elements down, and %zu%s bins from %g to %g across\n", first.bins,
           first.is_logarithmic ? " logarithmic" : "", first.low, first.high);
    cli_draw_heat_map(first.counts, elements, first.bins);
    if (below || above)
        printf("in all, %llu are below and %llu above\n", below, above);
}

void cli_print_titled_histogram(const char *name, const char *place,
                                const farcall_value *histogram) {
    const farcall_value *below = farcall_value_get(histogram, "below");
    struct cli_output output = {.name = name, .length = 1};
    char title[CLI_NAME_BYTES];
    if (farcall_value_type(below) == FARCALL_ARRAY && farcall_value_length(below)) {
        output.rank = farcall_value_rank(below);
        output.shape = farcall_value_shape(below);
        output.length = farcall_value_length(below);
    }
    if (output.length > MOST_DRAWN_SINGLY) {
        print_title(cli_name_with_shape(title, &output), place);
        draw_together(histogram, output.length);
        return;
    }
    for (size_t i = 0; i < output.length; i++) {
        print_title(cli_name_element(title, &output, i), place);
        print_bins(read_histogram(histogram, i));
    }
}
