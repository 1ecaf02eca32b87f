/* The result of one reduction, and what there is to remark on it. */
#include "launcher/cli/reduce/reduce.h"

#include <string.h>

size_t cli_count_outputs(const farcall_value *reply) {
    size_t named = farcall_value_length(farcall_value_get(reply, "outputs"));
    return named ? named : reply != NULL;
}

const char *cli_output_name(const farcall_value *reply, size_t k) {
    return farcall_value_as_string(farcall_value_at(farcall_value_get(reply, "outputs"), k));
}

const farcall_value *cli_answers_of(const farcall_value *reply, size_t k) {
    const farcall_value *result = farcall_value_get(reply, "result");
    return cli_output_name(reply, k) ? farcall_value_at(result, k) : result;
}

static bool is_number(const farcall_value *answers, size_t position) {
    return farcall_value_type(farcall_value_at(answers, position)) != FARCALL_MAP;
}

/* Every output has the same operations, and those that give a number are its columns. */
static void print_table(const farcall_value *result) {
    const farcall_value *first = farcall_value_at(result, 0);
    struct cli_table table = {.columns = 1};
    char number[32];
    for (size_t i = 0; i < farcall_value_length(first); i++)
        table.columns += is_number(first, i);
    if (table.columns == 1)
        return;
    cli_table_add(&table, "output");
    for (size_t i = 0; i < farcall_value_length(first); i++)
        if (is_number(first, i))
            cli_table_add(&table, "%s", farcall_value_key(first, i));
    for (size_t k = 0; k < farcall_value_length(result); k++) {
        const farcall_value *answers = farcall_value_at(result, k);
        cli_table_add(&table, "%s", farcall_value_key(result, k));
        for (size_t i = 0; i < farcall_value_length(answers); i++)
            if (is_number(answers, i))
                cli_table_add(&table, "%s", cli_number_text(number, farcall_value_at(answers, i)));
    }
    cli_table_write(&table, stdout);
}

static void print_numbers(const farcall_value *answers) {
    size_t count = farcall_value_length(answers);
    bool is_alone = count - (farcall_value_get(answers, "nonfinite") != NULL) == 1;
    char number[32];
    for (size_t i = 0; i < count; i++) {
        if (!is_number(answers, i))
            continue;
        if (!is_alone)
            printf("%-8s", farcall_value_key(answers, i));
        puts(cli_number_text(number, farcall_value_at(answers, i)));
    }
}

/* One answer stands alone, for $(farcall reduce …); several have their names before them. */
void cli_print_outputs(const struct cli_call *call, const farcall_value *reply) {
    size_t outputs = cli_count_outputs(reply);
    (void)call;
    if (outputs > 1)
        print_table(farcall_value_get(reply, "result"));
    else
        print_numbers(cli_answers_of(reply, 0));
    for (size_t k = 0; k < outputs; k++) {
        const farcall_value *histogram = farcall_value_get(cli_answers_of(reply, k), "hist");
        if (histogram && outputs > 1)
            printf("\n%s\n", cli_output_name(reply, k));
        if (histogram)
            cli_print_histogram(histogram);
    }
}

bool cli_has_nonfinite(const farcall_value *reply) {
    for (size_t k = 0; k < cli_count_outputs(reply); k++)
        if (farcall_value_get(cli_answers_of(reply, k), "nonfinite"))
            return true;
    return false;
}

void cli_warn_of_nonfinite(const char *prefix, const farcall_value *reply) {
    for (size_t k = 0; k < cli_count_outputs(reply); k++) {
        const farcall_value *odd = farcall_value_get(cli_answers_of(reply, k), "nonfinite");
        const char *name = cli_output_name(reply, k);
        if (odd)
            cli_note(FARCALL_WARNING,
                     "%s%s%s%llu of the samples are NaN or infinite; the first is at index %llu",
                     prefix, name ? name : "", name ? ": " : "", cli_count(odd, "count"),
                     cli_count(odd, "first_index"));
    }
}

static const char *words_for(const char *reason) {
    if (strcmp(reason, "stderr") == 0)
        return ", with the standard error under";
    if (strcmp(reason, "count") == 0)
        return ", the cap of --count, before the standard error was under";
    if (strcmp(reason, "constant") == 0)
        return ", in which an output never varied; a rarer event could put its standard error over";
    return ": with a NaN or an infinity the standard error will never be under";
}

static void explain_early_stop(const char *prefix, const farcall_value *reply) {
    bool is_timed = cli_says(reply, "stopped", "time");
    bool misses_goal = farcall_value_get(reply, "until") != NULL;
    cli_note(is_timed && !misses_goal ? FARCALL_NOTE : FARCALL_WARNING,
             "%s%s%s; --count %llu gives the same result", prefix,
             is_timed ? "stopped by --for" : "interrupted",
             misses_goal ? " before the goal of --until-stderr was reached" : "",
             cli_count(reply, "count"));
}

void cli_explain_stop(const char *prefix, const farcall_value *reply) {
    if (farcall_value_get(reply, "stopped")) {
        explain_early_stop(prefix, reply);
        return;
    }
    const farcall_value *until = farcall_value_get(reply, "until");
    const char *reason = cli_text(until, "stopped");
    cli_note(strcmp(reason, "stderr") == 0 ? FARCALL_NOTE : FARCALL_WARNING,
             "%sstopped after %llu samples%s %g", prefix, cli_count(reply, "count"),
             words_for(reason), cli_number(until, "stderr"));
}
