/* The command call. */
#include "launcher/cli/cli.h"

/* The line that `farcall run` prints for a file of this one task. Either value may be NULL, and it
 * takes over the error. */
static void print_line(const farcall_value *result, farcall_value *error) {
    farcall_value *line = farcall_value_map();
    farcall_value_put(line, "id", farcall_value_int(1));
    farcall_value_put(line, "status", farcall_value_string(error ? "failed" : "ok"));
    if (result)
        farcall_value_put(line, "result", farcall_value_copy(result));
    if (error)
        farcall_value_put(line, "error", error);
    (cli_json_copy ? cli_copy_json : cli_print_json)(line);
    farcall_value_free(line);
}

/* `unsaved` is a result that could not be written to its file, or NULL. */
static int print_failure(const struct cli_call *call, farcall_error *error,
                         const farcall_value *unsaved) {
    farcall_status status = farcall_error_status(error);
    if (!(call->json || cli_json_copy) || farcall_status_exit_code(status) != 1)
        return cli_fail(call, error);
    print_line(unsaved, cli_describe_error(status, farcall_error_message(error)));
    cli_say_error(farcall_error_message(error));
    farcall_error_free(error);
    return 1;
}

static int print_outcome(const struct cli_call *call, farcall_future *future) {
    farcall_error *error = NULL;
    const farcall_value *result = farcall_future_result(future, &error);
    const farcall_value *unsaved = result ? NULL : farcall_future_output(future);
    if (unsaved && !call->json)
        cli_print_json(unsaved);
    if (!result)
        return print_failure(call, error, unsaved);
    if (call->json || cli_json_copy)
        print_line(result, NULL);
    if (!call->json && farcall_value_type(result) != FARCALL_NIL)
        cli_print_json(result);
    cli_flush();
    return 0;
}

/* Returns 0, or the exit code after it has said why. */
static int read_arguments(const struct cli_call *call, farcall_value *arguments) {
    for (size_t i = 1; cli_operand(call, i); i++) {
        farcall_error *error = NULL;
        const char *text = cli_operand(call, i);
        farcall_value *value = *text == '@' ? farcall_array_load(text + 1, &error)
                                            : farcall_value_from_json(text, strlen(text), &error);
        if (!value) {
            bool is_bare_word = !strchr("[{\"@", *text) || !*text;
            int code = cli_refuse(
                call, "argument %zu: %s%s", i, farcall_error_message(error),
                is_bare_word ? ". A string needs quotes that reach Farcall: '\"text\"'" : "");
            farcall_error_free(error);
            return code;
        }
        farcall_value_append(arguments, value);
    }
    return 0;
}

static int run(const struct cli_call *call) {
    const char *target = cli_operand(call, 0), *colon = target ? strrchr(target, ':') : NULL;
    if (!colon)
        return cli_refuse(call, "name a library and a function, as in `farcall call "
                                "./libfit.so:fit 1 2.5`");
    char *library = cli_allocated(strndup(target, (size_t)(colon - target)));
    farcall_value *arguments = cli_allocated(farcall_value_list());
    int code = read_arguments(call, arguments);
    if (!code) {
        farcall_error *error = NULL;
        farcall_job *job = farcall_job_call(library, colon + 1, arguments, call->options, &error);
        const char *path = cli_option(call->options, FC_OPT_OUTPUT);
        if (job && path) {
            farcall_job *saving = farcall_job_saving(job, path, &error);
            farcall_job_free(job);
            job = saving;
        }
        code = cli_run_job(call, job, error);
    }
    farcall_value_free(arguments);
    free(library);
    return code;
}

const struct cli_command cli_call_command = {
    .name = "call",
    .operands = "LIB.so:FUNCTION [JSON...]",
    .summary = "run a function of your shared library on a worker",
    .description =
        "Sends the library to a worker, calls the function there with the GPU's context\n"
        "current, and prints its result as JSON. Each argument is one JSON value, or @FILE\n"
        "for the array in a .npy file. Define the function with FARCALL_FUNCTION, from\n"
        "<farcall/plugin.h>.\n",
    .examples = "  farcall call ./libfit.so:fit 1 2.5 '\"x\"' '[1,2,3]'\n"
                "  farcall call ./libheat.so:heat 64 1000 --device gpu -p a100 --timeout 10m\n",
    .run = run,
    .print_outcome = print_outcome,
};
