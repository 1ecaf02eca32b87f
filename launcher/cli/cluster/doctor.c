/* The command doctor, which prints the findings of farcall_doctor. */
#include "launcher/cli/cli.h"

#define HOSTS_NAMED 4

static void print_finding(const farcall_value *finding) {
    const farcall_value *hosts = farcall_value_get(finding, "hosts");
    size_t count = farcall_value_length(hosts);
    printf("%-8s %-9s ",
           cli_says(finding, "status", "failed") ? "FAILED" : cli_text(finding, "status"),
           cli_text(finding, "check"));
    for (size_t i = 0; i < count && i < HOSTS_NAMED; i++) {
        fputs(i ? "," : "", stdout);
        cli_write_text(stdout, farcall_value_as_string(farcall_value_at(hosts, i)));
    }
    if (count > HOSTS_NAMED)
        printf(" and %zu more", count - HOSTS_NAMED);
    fputs(count ? ": " : "", stdout);
    cli_write_line(stdout, cli_text(finding, "message"));
}

/* What goes wrong gets its line at the end. */
static void pass_on_notes(void *context, farcall_level level, const char *text) {
    if (level != FARCALL_WARNING || strstr(text, "share one GPU"))
        cli_notice(context, level, text);
}

static int run(const struct cli_call *call) {
    farcall_error *error = NULL;
    if (cli_option(call->options, FC_OPT_DRY_RUN))
        return cli_print_launch_command(call);
    farcall_options_on_notice(call->options, pass_on_notes, NULL);
    cli_begin_wait(call->options);
    farcall_value *report = farcall_doctor(call->options, &error);
    int code = cli_end_wait(call, error);
    if (!report)
        return code;
    if (call->json)
        cli_print_json(report);
    else
        FC_EACH (finding, farcall_value_get(report, "checks"))
            print_finding(finding);
    if (!cli_flag(report, "ok"))
        code = farcall_status_exit_code(FARCALL_LAUNCH_FAILED);
    farcall_value_free(report);
    return code;
}

const struct cli_command cli_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "check the whole path, from submission to a kernel's result",
    .description =
        "Starts workers with the options given and prints a line for each check, with the\n"
        "fix for what failed. Without Slurm's options it checks this machine or allocation\n"
        "and submits nothing. Exits 3 if a check failed; a warning does not count.\n",
    .examples = "  farcall doctor\n"
                "  farcall doctor --device gpu -p a100 --setup 'module load cuda'\n",
    .run = run,
};
