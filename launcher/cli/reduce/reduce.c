/* The command reduce. */
#include "launcher/cli/reduce/reduce.h"

static int judge(const farcall_value *reply) {
    cli_warn_of_lost_numbers("", reply);
    if (farcall_value_get(reply, "until") || farcall_value_get(reply, "stopped"))
        cli_explain_stop("", reply);
    return 0;
}

static int run_sweep(const struct cli_call *call, const farcall_sweep *sweep) {
    farcall_value *point = farcall_sweep_point(sweep, 0);
    bool has_rows = farcall_value_length(point) || cli_option(call->options, FC_OPT_CSV);
    farcall_value_free(point);
    if (has_rows)
        return cli_run_sweep(call, sweep);
    farcall_error *error = NULL;
    farcall_job *job = farcall_sweep_job(sweep, 0, &error);
    return cli_run_job(call, job, error);
}

/* The library would leave such a name to `sample`, and write nothing. */
static bool names_sample_file(const char *path) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcmp(dot, ".npy") == 0;
}

static int run(const struct cli_call *call) {
    const char *operations = cli_operand(call, 0);
    const char *extra = cli_operand(call, 1);
    farcall_error *error = NULL;
    if (extra)
        return cli_refuse(call,
                          "unexpected '%s' after '%s'. Join operations with commas, as in "
                          "`mean,var`, and give the number of samples with --count",
                          extra, operations);
    if (call->json && cli_option(call->options, FC_OPT_CSV))
        return cli_refuse(call, "give --json or --csv, not both");
    if (names_sample_file(cli_option(call->options, FC_OPT_OUTPUT)))
        return cli_refuse(
            call, "a .npy file holds one array, and a reduction has several. End the name in .npz");
    farcall_sweep *sweep = farcall_sweep_new(operations, call->options, &error);
    int code = sweep ? run_sweep(call, sweep) : cli_fail(call, error);
    farcall_sweep_free(sweep);
    return code;
}

const struct cli_command cli_reduce = {
    .name = "reduce",
    .operands = "OPS",
    .summary = "reduce random samples over the workers",
    .description =
        "Reduces random samples over the workers. OPS is a comma list of sum, mean, var,\n"
        "std, stderr, min, max, argmin, argmax, hist, cov and corr, which take one pass,\n"
        "and of median, quantile and tailmean, which take several. A job gives the same\n"
        "bits on any number of GPUs or CPUs.\n",
    .examples = "  farcall reduce sum --count 10 --seed 42\n"
                "  farcall reduce hist --bins -4:4:16 --dist normal --count 1e9\n"
                "  farcall reduce mean,stderr --count 1e9 --expr '4*(u0*u0+u1*u1<=1)'\n"
                "  farcall reduce mean,stderr --count 1e9 --kernel call.c --param k=90:110:5\n"
                "  farcall reduce mean,stderr --dist lognormal --until-stderr 1e-4\n"
                "  farcall reduce sum,mean,var,min,max --count 1e12 --device gpu -p a100 -j 4\n",
    .run = run,
    .print = cli_print_outputs,
    .judge = judge,
    .abridge = cli_abridge_for_json,
};
