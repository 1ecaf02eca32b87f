#include "launcher/cli/reduce/sweep.h"

#include <string.h>

static bool is_number(const farcall_value *value) {
    return farcall_value_type(value) != FARCALL_MAP;
}

/* One answer stands alone, for $(farcall reduce …); several have their names before them. */
static void print(const struct cli_call *call, const farcall_value *reply) {
    const farcall_value *answers = farcall_value_get(reply, "result");
    size_t outputs = farcall_value_length(farcall_value_get(reply, "outputs"));
    if (outputs > 1) {
        cli_print_outputs(answers);
        return;
    }
    answers = outputs ? farcall_value_at(answers, 0) : answers;
    size_t count = farcall_value_length(answers);
    bool is_alone = count - (farcall_value_get(answers, "nonfinite") != NULL) == 1;
    char number[32];
    (void)call;
    for (size_t i = 0; i < count; i++) {
        if (!is_number(farcall_value_at(answers, i)))
            continue;
        if (!is_alone)
            printf("%-8s", farcall_value_key(answers, i));
        puts(cli_number_text(number, farcall_value_at(answers, i)));
    }
    if (farcall_value_get(answers, "hist"))
        cli_print_histogram(farcall_value_get(answers, "hist"));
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

void cli_explain_stop(const char *prefix, const farcall_value *reply) {
    const farcall_value *until = farcall_value_get(reply, "until");
    const char *reason = cli_text(until, "stopped");
    cli_note(strcmp(reason, "stderr") == 0 ? FARCALL_NOTE : FARCALL_WARNING,
             "%sstopped after %llu samples%s %g", prefix, cli_count(reply, "count"),
             words_for(reason), cli_number(until, "stderr"));
}

static int judge(const farcall_value *reply) {
    cli_warn_of_nonfinite("", reply);
    if (farcall_value_get(reply, "until"))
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
    return cli_run_job(call, job, error, print, judge);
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
        "std, stderr, min, max, argmin, argmax and hist, all from one pass. A job gives\n"
        "the same bits on any number of GPUs or CPUs.\n",
    .examples = "  farcall reduce sum --count 10 --seed 42\n"
                "  farcall reduce hist --bins -4:4:16 --dist normal --count 1e9\n"
                "  farcall reduce mean,stderr --count 1e9 --expr '4*(u0*u0+u1*u1<=1)'\n"
                "  farcall reduce mean,stderr --count 1e9 --kernel call.c --param k=90:110:5\n"
                "  farcall reduce mean,stderr --dist lognormal --until-stderr 1e-4\n"
                "  farcall reduce sum,mean,var,min,max --count 1e12 --device gpu -p a100 -j 4\n",
    .run = run,
};
