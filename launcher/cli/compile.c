/* The command compile. */
#include "launcher/cli/cli.h"

static void print(const char *what, const farcall_value *reply) {
    const farcall_value *archs = farcall_value_get(reply, "archs");
    if (what)
        cli_write_text(stdout, what);
    else
        printf("%llu built-in kernels", cli_count(reply, "kernels"));
    printf(": cached for");
    for (size_t i = 0; i < farcall_value_length(archs); i++)
        printf("%s %s", i ? "," : "", farcall_value_as_string(farcall_value_at(archs, i)));
    printf(" (NVRTC %s)\n", cli_text(reply, "nvrtc"));
}

static int run(const struct cli_call *call) {
    const char *path = cli_operand(call, 0);
    const char *extra = cli_operand(call, 1);
    const char *what = path ? path : cli_option(call->options, FC_OPT_EXPR);
    if (extra)
        return cli_refuse(call,
                          "unexpected '%s': give one kernel's file, and join architectures with "
                          "commas, as in --arch sm_80,sm_90",
                          extra);
    if (!what && cli_option(call->options, FC_OPT_ARCH))
        cli_notice(NULL, FARCALL_NOTE,
                   "compiling the built-in kernels, which can take a minute for each architecture");
    farcall_error *error = NULL;
    farcall_value *reply = farcall_compile(path, call->options, &error);
    if (!reply)
        return cli_fail(call, error);
    if (call->json)
        cli_print_json(reply);
    else
        print(what, reply);
    farcall_value_free(reply);
    return 0;
}

const struct cli_command cli_compile = {
    .name = "compile",
    .operands = "[FILE]",
    .summary = "build a kernel ahead of time, with no GPU or driver",
    .description =
        "Builds a kernel for the named GPU architectures into the cache, so that nodes\n"
        "with only a driver can run it. It needs the CUDA toolkit's NVRTC here. With no\n"
        "FILE and no --expr it builds the built-in kernels.\n",
    .examples = "  farcall compile option.c --arch sm_80,sm_90\n"
                "  farcall compile --arch sm_90\n",
    .run = run,
};
