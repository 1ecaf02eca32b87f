/* What the files of `farcall reduce` share. */
#ifndef FC_CLI_REDUCE_H
#define FC_CLI_REDUCE_H

#include "launcher/cli/cli.h"

#include <math.h>

/* The most numbers of one array that each kind of output spells out. */
enum {
    CLI_MOST_IN_TABLE = 20,
    CLI_MOST_IN_TASK_LINE = 256,
    CLI_MOST_IN_CSV = 1024,
    CLI_MOST_BESIDE_FILE = 4096 /* in JSON, when -o has them all */
};

/* answers.c: a reply as its printers see it. Nothing here owns memory. */

/* Numbers in a number, a list or an array, from position `first` on. */
struct cli_numbers {
    const farcall_value *value;
    size_t first;
};

double cli_real_at(struct cli_numbers numbers, size_t index);
uint64_t cli_whole_at(struct cli_numbers numbers, size_t index);
const char *cli_text_at(char text[32], struct cli_numbers numbers, size_t index); /* every digit */

/* printf would write some NaNs as -nan. */
static inline double cli_plain_nan(double number) {
    return isnan(number) ? NAN : number;
}

#define CLI_LABEL_BYTES 48
#define CLI_MOST_MEASURES 96

/* One number for each element of an output, such as mean, quantile@0.99 or controlled.stderr. */
struct cli_measure {
    char label[CLI_LABEL_BYTES];
    struct cli_numbers numbers;
};

/* A reply has one output with no name, or a kernel's named ones and then its tallies. */
struct cli_output {
    const char *name; /* or NULL */
    bool is_tally;
    size_t rank, length; /* 0 and 1 for a scalar */
    const uint64_t *shape;
    const farcall_value *histogram; /* or NULL */
    size_t histogram_place;         /* the measures that were asked for before it */
    size_t measure_count;
    struct cli_measure measures[CLI_MOST_MEASURES];
};

size_t cli_count_outputs(const farcall_value *reply);
const char *cli_output_name(const farcall_value *reply, size_t k);
const farcall_value *cli_answers_of(const farcall_value *reply, size_t k);
void cli_read_output(struct cli_output *output, const farcall_value *reply, size_t k);
const struct cli_measure *cli_find_measure(const struct cli_output *output, const char *label);

#define CLI_NAME_BYTES 192

/* "delta[3]" or "map[2][0]", and for the whole "map[500][500]". A scalar has just its name. */
const char *cli_name_element(char text[CLI_NAME_BYTES], const struct cli_output *output,
                             size_t index);
const char *cli_name_with_shape(char text[CLI_NAME_BYTES], const struct cli_output *output);

/* The square arrays beside a result, between the outputs that "scalars" lists. NULL ends it. */
extern const char *const cli_matrix_keys[];

/* A copy in which each array of more than `most` numbers is only {"dtype","shape"}. */
farcall_value *cli_without_large_arrays(const farcall_value *value, size_t most);
bool cli_has_large_arrays(const farcall_value *value, size_t most);

/* sweep.c: runs every point on a pool of the command's own, and returns the exit code. */
int cli_run_sweep(const struct cli_call *call, const farcall_sweep *sweep);

/* rows.c: a row for each point. `point` is from farcall_sweep_point, and `reply` is the point's
 * result or else a map with "error". Printing frees them. */
struct cli_rows *cli_rows_new(const farcall_options *options);
void cli_rows_add(struct cli_rows *rows, const farcall_value *point, const farcall_value *reply);
void cli_rows_print(struct cli_rows *rows);

/* "strike=90, vol=0.2" */
const char *cli_name_point(char *text, size_t size, const farcall_value *point);

/* outputs.c. The second gives a reply, or a task's result, as JSON is to show it. That is NULL
 * where it is to be shown as it is. */
void cli_print_outputs(const struct cli_call *call, const farcall_value *reply);
farcall_value *cli_abridge_for_json(const farcall_value *reply);

/* remarks.c: what goes to standard error. */
bool cli_has_lost_numbers(const farcall_value *reply);
void cli_warn_of_lost_numbers(const char *prefix, const farcall_value *reply);
void cli_warn_of_dropped(const char *prefix, const farcall_value *reply); /* one part of that */
void cli_explain_stop(const char *prefix, const farcall_value *reply);    /* before --count */

/* Says where to find the arrays that have more than `most` numbers. `path` is of -o, or NULL. */
void cli_point_to_file(const char *path, const farcall_value *reply, size_t most,
                       farcall_level level);

/* overview.c: an array in a few lines and, if it has one or two axes, a picture. */
void cli_print_extremes(const struct cli_output *output);
void cli_draw_output(const struct cli_output *output);

/* histogram.c. The last takes that of an array too, and a name that may be NULL. */
size_t cli_count_bins(const farcall_value *histogram);
void cli_print_histogram(const farcall_value *histogram);
void cli_print_titled_histogram(const char *name, const char *place,
                                const farcall_value *histogram);

/* bars.c. `errors` may have no value. The second ends the line. */
void cli_draw_bars(struct cli_numbers numbers, struct cli_numbers errors, size_t count);
void cli_print_bar(int indent, double cells);

/* heat_map.c: the first axis goes down, and the second across. */
void cli_draw_heat_map(struct cli_numbers numbers, size_t rows, size_t columns);

/* The most lines that one picture takes. */
size_t cli_picture_lines(void);

#endif
