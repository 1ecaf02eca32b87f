/* Finds the outputs of a reply, their shapes, and the numbers that each has. A reply may come from
 * a journal, so no shape is trusted: what is not there reads as NaN or zero. */
#include "launcher/cli/reduce/reduce.h"

const char *const cli_matrix_keys[] = {"cov", "corr", NULL};

static bool has_element(const farcall_value *array, farcall_dtype dtype, size_t index) {
    return farcall_value_type(array) == FARCALL_ARRAY && farcall_value_dtype(array) == dtype &&
           index < farcall_value_length(array);
}

/* The number, if it is a value of its own. */
static const farcall_value *find_item(struct cli_numbers numbers, size_t index) {
    farcall_type type = farcall_value_type(numbers.value);
    if (type == FARCALL_LIST || type == FARCALL_ARRAY)
        return farcall_value_at(numbers.value, numbers.first + index);
    return numbers.value;
}

uint64_t cli_whole_at(struct cli_numbers numbers, size_t index) {
    if (has_element(numbers.value, FARCALL_U64, numbers.first + index))
        return ((const uint64_t *)farcall_value_data(numbers.value))[numbers.first + index];
    return farcall_value_as_uint(find_item(numbers, index));
}

double cli_real_at(struct cli_numbers numbers, size_t index) {
    if (has_element(numbers.value, FARCALL_F64, numbers.first + index))
        return ((const double *)farcall_value_data(numbers.value))[numbers.first + index];
    if (has_element(numbers.value, FARCALL_U64, numbers.first + index))
        return (double)cli_whole_at(numbers, index);
    const farcall_value *item = find_item(numbers, index);
    return item ? farcall_value_as_float(item) : NAN;
}

const char *cli_text_at(char text[32], struct cli_numbers numbers, size_t index) {
    if (farcall_value_type(numbers.value) != FARCALL_ARRAY)
        return cli_number_text(text, find_item(numbers, index));
    farcall_value *number = farcall_value_dtype(numbers.value) == FARCALL_U64
                                ? farcall_value_uint(cli_whole_at(numbers, index))
                                : farcall_value_float(cli_real_at(numbers, index));
    cli_number_text(text, cli_allocated(number));
    farcall_value_free(number);
    return text;
}

static bool has_names(const farcall_value *reply) {
    return cli_length(reply, "outputs") || cli_length(reply, "tallies");
}

size_t cli_count_outputs(const farcall_value *reply) {
    const farcall_value *result = farcall_value_get(reply, "result");
    return has_names(reply) ? farcall_value_length(result) : reply != NULL;
}

const char *cli_output_name(const farcall_value *reply, size_t k) {
    return has_names(reply) ? farcall_value_key(farcall_value_get(reply, "result"), k) : NULL;
}

const farcall_value *cli_answers_of(const farcall_value *reply, size_t k) {
    const farcall_value *result = farcall_value_get(reply, "result");
    return has_names(reply) ? farcall_value_at(result, k) : result;
}

/* `answer` has the output's shape after its first `extra_axes`. */
static void learn_shape(struct cli_output *output, const farcall_value *answer, size_t extra_axes) {
    if (farcall_value_rank(answer) <= extra_axes || !farcall_value_length(answer))
        return;
    output->rank = farcall_value_rank(answer) - extra_axes;
    output->shape = farcall_value_shape(answer) + extra_axes;
    output->length = 1;
    for (size_t axis = 0; axis < output->rank; axis++)
        output->length *= output->shape[axis];
}

static void add_measure(struct cli_output *output, const char *label, struct cli_numbers numbers) {
    if (output->measure_count == CLI_MOST_MEASURES)
        return;
    struct cli_measure *measure = &output->measures[output->measure_count++];
    fc_copy_text(measure->label, sizeof measure->label, label);
    measure->numbers = numbers;
}

/* With several levels, the answer has a first axis for them. */
static void add_levels(struct cli_output *output, const char *key, const farcall_value *answer,
                       const farcall_value *levels) {
    size_t count = farcall_value_length(levels);
    learn_shape(output, answer, count > 1);
    for (size_t i = 0; i < count; i++) {
        char level[32], label[CLI_LABEL_BYTES];
        cli_text_at(level, (struct cli_numbers){levels, 0}, i);
        snprintf(label, sizeof label, "%s@%s", key, level);
        add_measure(output, label, (struct cli_numbers){answer, i * output->length});
    }
}

static void add_answer(struct cli_output *output, const char *key, const farcall_value *answer,
                       const farcall_value *levels) {
    if (levels && (strcmp(key, "quantile") == 0 || strcmp(key, "tailmean") == 0)) {
        add_levels(output, key, answer, levels);
    } else if (strcmp(key, "hist") == 0) {
        output->histogram = answer;
        output->histogram_place = output->measure_count;
        learn_shape(output, farcall_value_get(answer, "below"), 0);
    } else if (strcmp(key, "controlled") == 0) {
        for (size_t i = 0; farcall_value_key(answer, i); i++) {
            char label[CLI_LABEL_BYTES];
            snprintf(label, sizeof label, "%s.%s", key, farcall_value_key(answer, i));
            learn_shape(output, farcall_value_at(answer, i), 0);
            add_measure(output, label, (struct cli_numbers){farcall_value_at(answer, i), 0});
        }
    } else if (farcall_value_type(answer) != FARCALL_MAP) {
        learn_shape(output, answer, 0);
        add_measure(output, key, (struct cli_numbers){answer, 0});
    }
}

void cli_read_output(struct cli_output *output, const farcall_value *reply, size_t k) {
    const farcall_value *answers = cli_answers_of(reply, k);
    const farcall_value *levels = farcall_value_get(reply, "at");
    output->name = cli_output_name(reply, k);
    output->is_tally = output->name && k >= cli_length(reply, "outputs");
    output->rank = output->measure_count = 0;
    output->length = 1;
    output->shape = NULL;
    output->histogram = NULL;
    for (size_t i = 0; farcall_value_key(answers, i); i++)
        add_answer(output, farcall_value_key(answers, i), farcall_value_at(answers, i), levels);
}

const struct cli_measure *cli_find_measure(const struct cli_output *output, const char *label) {
    for (size_t i = 0; i < output->measure_count; i++)
        if (strcmp(output->measures[i].label, label) == 0)
            return &output->measures[i];
    return NULL;
}

static const char *name_with_indexes(char text[CLI_NAME_BYTES], const struct cli_output *output,
                                     const uint64_t *indexes) {
    int used = snprintf(text, CLI_NAME_BYTES, "%s", output->name ? output->name : "");
    for (size_t axis = 0; axis < output->rank && used < CLI_NAME_BYTES; axis++)
        used += snprintf(text + used, (size_t)(CLI_NAME_BYTES - used), "[%llu]",
                         (unsigned long long)indexes[axis]);
    return text;
}

const char *cli_name_element(char text[CLI_NAME_BYTES], const struct cli_output *output,
                             size_t index) {
    uint64_t indexes[FARCALL_MAX_RANK];
    for (size_t axis = output->rank; axis-- > 0; index /= output->shape[axis])
        indexes[axis] = index % output->shape[axis];
    return name_with_indexes(text, output, indexes);
}

const char *cli_name_with_shape(char text[CLI_NAME_BYTES], const struct cli_output *output) {
    return name_with_indexes(text, output, output->shape);
}

bool cli_has_large_arrays(const farcall_value *value, size_t most) {
    if (farcall_value_type(value) == FARCALL_ARRAY)
        return farcall_value_length(value) > most;
    FC_EACH (item, value)
        if (cli_has_large_arrays(item, most))
            return true;
    return false;
}

static farcall_value *describe_array(const farcall_value *array) {
    farcall_value *map = farcall_value_map(), *shape = farcall_value_list();
    for (size_t axis = 0; axis < farcall_value_rank(array); axis++)
        farcall_value_append(shape, farcall_value_uint(farcall_value_shape(array)[axis]));
    farcall_value_put(map, "dtype",
                      farcall_value_string(farcall_dtype_name(farcall_value_dtype(array))));
    farcall_value_put(map, "shape", shape);
    return map;
}

farcall_value *cli_without_large_arrays(const farcall_value *value, size_t most) {
    farcall_type type = farcall_value_type(value);
    if (!cli_has_large_arrays(value, most))
        return cli_allocated(farcall_value_copy(value));
    if (type == FARCALL_ARRAY)
        return cli_allocated(describe_array(value));
    farcall_value *copy = type == FARCALL_MAP ? farcall_value_map() : farcall_value_list();
    for (size_t i = 0; i < farcall_value_length(value); i++) {
        farcall_value *item = cli_without_large_arrays(farcall_value_at(value, i), most);
        if (type == FARCALL_MAP)
            farcall_value_put(copy, farcall_value_key(value, i), item);
        else
            farcall_value_append(copy, item);
    }
    return cli_allocated(copy);
}
