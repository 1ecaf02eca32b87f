/* The command sample. */
#include "launcher/cli/cli.h"

#include <malloc.h>

static void print(const struct cli_call *call, const farcall_value *reply) {
    const farcall_value *file = farcall_value_get(reply, "result");
    const farcall_value *outputs = farcall_value_get(reply, "outputs");
    char size[16];
    cli_write_text(stdout, cli_option(call->options, FC_OPT_OUTPUT));
    printf(": %llu %s samples", cli_count(reply, "count"), cli_text(file, "dtype"));
    for (size_t k = 0; k < farcall_value_length(outputs); k++)
        printf("%s%s", k ? " " : " of ", farcall_value_as_string(farcall_value_at(outputs, k)));
    printf(", %sB\n", cli_with_prefix(size, cli_number(file, "bytes")));
}

/* Samples come in pieces of a MiB. glibc would give the memory of a few free ones back to the
 * system, which then has to clear it for the next. */
static void keep_free_pieces(void) {
#ifdef M_TRIM_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

static int run(const struct cli_call *call) {
    farcall_error *error = NULL;
    keep_free_pieces();
    farcall_job *job =
        farcall_job_sample(cli_option(call->options, FC_OPT_OUTPUT), call->options, &error);
    return cli_run_job(call, job, error);
}

const struct cli_command cli_sample = {
    .name = "sample",
    .operands = "",
    .summary = "write random samples to a NumPy file",
    .description =
        "Writes the samples that `reduce` would reduce to a .npy file, in bounded memory.\n"
        "The file takes its name only when it is whole. A kernel with several outputs\n"
        "gives a column for each.\n",
    .examples = "  farcall sample -o z.npy --dist normal --count 1e6 --seed 42\n"
                "  farcall sample -o paths.npy --kernel option.c --param strike=105 --count 1e7\n"
                "  farcall sample -o u.npy --generator xorwow --count 1e9 --device gpu -p a100\n",
    .run = run,
    .print = print,
};
