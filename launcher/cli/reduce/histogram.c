/* A histogram as rows: a bin's edges, its count, and a bar. */
#include "launcher/cli/reduce/reduce.h"

#include <math.h>
#include <sys/param.h>

struct layout {
    int digits, edge_width, count_width, bar_width;
    double tallest;
};

static double edge(const farcall_value *histogram, size_t k, size_t bins) {
    double along = (double)k / (double)bins;
    double low = cli_number(histogram, "low"), high = cli_number(histogram, "high");
    double at = low * (1 - along) + high * along;
    return fabs(at) < 1e-15 * fmax(fabs(low), fabs(high)) && low < 0 && high > 0 ? 0 : at;
}

static struct layout lay_out(const farcall_value *histogram, const farcall_value *counts) {
    size_t bins = farcall_value_length(counts);
    double reach = fmax(fabs(cli_number(histogram, "low")), fabs(cli_number(histogram, "high")));
    double step = edge(histogram, 1, bins) - edge(histogram, 0, bins);
    struct layout layout = {.digits = (int)fmin(ceil(log10(reach / step)) + 3, 17), .tallest = 1};
    for (size_t k = 0; k <= bins; k++) {
        layout.edge_width = MAX(layout.edge_width,
                                snprintf(NULL, 0, "%.*g", layout.digits, edge(histogram, k, bins)));
        layout.tallest = fmax(layout.tallest, farcall_value_as_float(farcall_value_at(counts, k)));
    }
    double outside = fmax(cli_number(histogram, "below"), cli_number(histogram, "above"));
    layout.count_width = snprintf(NULL, 0, "%.0f", fmax(layout.tallest, outside));
    layout.bar_width =
        MAX(10, cli_columns(stdout) - 2 * layout.edge_width - layout.count_width - 9);
    return layout;
}

static void print_bar(double cells) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = cli_has_unicode();
    long length = unicode ? lround(8 * cells) : 8 * lround(cells);
    fputs(length ? "  " : "", stdout);
    for (; length >= 8; length -= 8)
        fputs(unicode ? "█" : "#", stdout);
    puts(eighths[length]);
}

static void print_outside(const farcall_value *histogram, const char *side,
                          const struct layout *layout) {
    if (cli_count(histogram, side))
        printf("%*s  %*llu\n", 2 * layout->edge_width + 4, side, layout->count_width,
               cli_count(histogram, side));
}

void cli_print_histogram(const farcall_value *histogram) {
    const farcall_value *counts = farcall_value_get(histogram, "counts");
    size_t bins = farcall_value_length(counts);
    struct layout layout = lay_out(histogram, counts);
    print_outside(histogram, "below", &layout);
    for (size_t k = 0; k < bins; k++) {
        unsigned long long count = farcall_value_as_uint(farcall_value_at(counts, k));
        printf("%*.*g to %*.*g  %*llu", layout.edge_width, layout.digits, edge(histogram, k, bins),
               layout.edge_width, layout.digits, edge(histogram, k + 1, bins), layout.count_width,
               count);
        print_bar((double)count / layout.tallest * layout.bar_width);
    }
    print_outside(histogram, "above", &layout);
}
