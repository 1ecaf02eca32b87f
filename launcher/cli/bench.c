/* The command bench. */
#include "launcher/cli/cli.h"

static int decimals(double rate) {
    return rate < 1e7 ? 3 : 1;
}

static void add_row(struct cli_table *table, const farcall_value *row) {
    double rate = cli_number(row, "rate"), baseline = cli_number(row, "baseline_rate");
    cli_table_add(table, "%s", cli_text(row, "work"));
    cli_table_add(table, "%s", cli_text(row, "path"));
    if (rate > 0)
        cli_table_add(table, "%7.*f", decimals(rate), rate / 1e6);
    else
        cli_table_add(table, "      -");
    if (baseline > 0) {
        cli_table_add(table, "%5.1fx", cli_number(row, "ratio"));
        cli_table_add(table, "%.*f, %s", decimals(baseline), baseline / 1e6,
                      cli_text(row, "baseline"));
    } else {
        cli_table_add(table, "     -");
        cli_table_add(table, "%s", cli_text(row, "baseline"));
    }
}

static void print(const struct cli_call *call, const farcall_value *reply) {
    static const char *const titles[] = {"WORK", "PATH", "    M/S", " RATIO", "BASELINE M/S", NULL};
    struct cli_table table = cli_table_titled(titles);
    (void)call;
    FC_EACH (row, farcall_value_get(reply, "rows"))
        add_row(&table, row);
    cli_table_write(&table, stdout);
}

static int run(const struct cli_call *call) {
    farcall_error *error = NULL;
    farcall_job *job = farcall_job_bench(call->options, &error);
    return cli_run_job(call, job, error);
}

const struct cli_command cli_bench = {
    .name = "bench",
    .operands = "",
    .summary = "measure a worker beside plain CUDA, cuRAND or C",
    .description = "Measures one worker, in million samples a second. A GPU runs beside\n"
                   "hand-written CUDA. One core of a CPU runs beside cuRAND and plain C loops;\n"
                   "cuRAND comes with the CUDA toolkit.\n",
    .examples = "  farcall bench --device cpu\n"
                "  farcall bench --device gpu -p a100\n",
    .run = run,
    .print = print,
};
