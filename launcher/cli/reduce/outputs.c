/* The result of a reduction whose outputs have names. */
#include "launcher/cli/cli.h"

#include <string.h>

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
    cli_table_print(&table);
}

void cli_print_outputs(const farcall_value *result) {
    print_table(result);
    for (size_t k = 0; k < farcall_value_length(result); k++) {
        const farcall_value *histogram = farcall_value_get(farcall_value_at(result, k), "hist");
        if (histogram) {
            printf("\n%s\n", farcall_value_key(result, k));
            cli_print_histogram(histogram);
        }
    }
}

static void warn(const char *prefix, const char *name, const farcall_value *answers) {
    const farcall_value *odd = farcall_value_get(answers, "nonfinite");
    if (odd)
        cli_note(FARCALL_WARNING,
                 "%s%s%s%llu of the samples are NaN or infinite; the first is at index %llu",
                 prefix, name, *name ? ": " : "", cli_count(odd, "count"),
                 cli_count(odd, "first_index"));
}

bool cli_has_nonfinite(const farcall_value *reply) {
    const farcall_value *result = farcall_value_get(reply, "result");
    if (!farcall_value_get(reply, "outputs"))
        return farcall_value_get(result, "nonfinite") != NULL;
    for (size_t k = 0; k < farcall_value_length(result); k++)
        if (farcall_value_get(farcall_value_at(result, k), "nonfinite"))
            return true;
    return false;
}

void cli_warn_of_nonfinite(const char *prefix, const farcall_value *reply) {
    const farcall_value *result = farcall_value_get(reply, "result");
    if (!farcall_value_get(reply, "outputs"))
        warn(prefix, "", result);
    else
        for (size_t k = 0; k < farcall_value_length(result); k++)
            warn(prefix, farcall_value_key(result, k), farcall_value_at(result, k));
}
