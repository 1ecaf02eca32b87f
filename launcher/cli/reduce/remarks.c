/* What there is to remark on a reduction's result, on standard error. */
#include "launcher/cli/reduce/reduce.h"

static bool is_controlled_in_vain(const farcall_value *answers) {
    const farcall_value *means =
        farcall_value_get(farcall_value_get(answers, "controlled"), "mean");
    size_t count = farcall_value_type(means) == FARCALL_ARRAY ? farcall_value_length(means) : 1;
    for (size_t k = 0; means && k < count; k++)
        if (isnan(cli_real_at((struct cli_numbers){means, 0}, k)))
            return true;
    return false;
}

bool cli_has_lost_numbers(const farcall_value *reply) {
    size_t outputs = cli_count_outputs(reply);
    for (size_t k = 0; k < outputs; k++) {
        const farcall_value *answers = cli_answers_of(reply, k);
        if (farcall_value_get(answers, "nonfinite") || farcall_value_get(answers, "dropped") ||
            is_controlled_in_vain(answers))
            return true;
    }
    return false;
}

static const char *explain_drop(const char *reason) {
    if (strcmp(reason, "outside") == 0)
        return "outside its cells";
    if (strcmp(reason, "too_large") == 0)
        return "too large for it, or not finite";
    return strcmp(reason, "too_small") == 0 ? "too small for its resolution" : reason;
}

void cli_warn_of_dropped(const char *prefix, const farcall_value *reply) {
    for (size_t k = 0; cli_output_name(reply, k); k++) {
        const farcall_value *dropped = farcall_value_get(cli_answers_of(reply, k), "dropped");
        for (size_t i = 0; farcall_value_key(dropped, i); i++) {
            const farcall_value *deposits = farcall_value_at(dropped, i);
            unsigned long long count = cli_count(deposits, "count");
            cli_note(
                FARCALL_WARNING,
                "%s%s: %llu %s dropped as %s; the first is in the sample at index %llu", prefix,
                cli_output_name(reply, k), count, count == 1 ? "deposit was" : "deposits were",
                explain_drop(farcall_value_key(dropped, i)), cli_count(deposits, "first_index"));
        }
    }
}

void cli_warn_of_lost_numbers(const char *prefix, const farcall_value *reply) {
    for (size_t k = 0; k < cli_count_outputs(reply); k++) {
        const farcall_value *odd = farcall_value_get(cli_answers_of(reply, k), "nonfinite");
        const char *name = cli_output_name(reply, k);
        if (odd)
            cli_note(FARCALL_WARNING,
                     "%s%s%s%llu of the samples are NaN or infinite; the first is at index %llu",
                     prefix, name ? name : "", name ? ": " : "", cli_count(odd, "count"),
                     cli_count(odd, "first_index"));
        if (is_controlled_in_vain(cli_answers_of(reply, k)))
            cli_note(
                FARCALL_WARNING,
                "%s%s: a controlled mean is NaN where a sample is skipped or not finite, since "
                "the control's known mean is that of all samples",
                prefix, name);
    }
    cli_warn_of_dropped(prefix, reply);
}

static void add_name(struct fc_buffer *names, const char *name) {
    fc_buffer_printf(names, "%s%s", names->size ? ", " : "", name);
}

static void list_large_arrays(struct fc_buffer *names, const farcall_value *reply, size_t most) {
    struct cli_output output;
    char name[CLI_NAME_BYTES];
    for (size_t k = 0; k < cli_count_outputs(reply); k++) {
        cli_read_output(&output, reply, k);
        if (output.length > most)
            add_name(names, cli_name_with_shape(name, &output));
    }
    for (const char *const *key = cli_matrix_keys; *key; key++)
        if (cli_length(reply, *key) > most * most)
            add_name(names, *key);
}

void cli_point_to_file(const char *path, const farcall_value *reply, size_t most,
                       farcall_level level) {
    struct fc_buffer names = {0};
    list_large_arrays(&names, reply, most);
    if (names.size && path)
        cli_note(FARCALL_NOTE, "every number of %s is in %s", fc_buffer_text(&names), path);
    else if (names.size)
        cli_note(level, "too many numbers to print in %s; `-o FILE.npz` or --json gives them all",
                 fc_buffer_text(&names));
    fc_buffer_release(&names);
}

static const char *words_for(const char *reason) {
    if (strcmp(reason, "stderr") == 0)
        return ", with the standard error under";
    if (strcmp(reason, "count") == 0)
        return ", the cap of --count, before the standard error was under";
    if (strcmp(reason, "constant") == 0)
        return ", in which an output, or part of one, never varied; a rarer event could put its "
               "standard error over";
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
    char goal[32] = "its goal";
    bool is_relative = cli_flag(until, "relative");
    if (!farcall_value_get(until, "goals"))
        snprintf(goal, sizeof goal, "%g%s", cli_number(until, "stderr"), is_relative ? "%" : "");
    cli_note(strcmp(reason, "stderr") == 0 ? FARCALL_NOTE : FARCALL_WARNING,
             "%sstopped after %llu samples%s %s", prefix, cli_count(reply, "count"),
             words_for(reason), goal);
}
