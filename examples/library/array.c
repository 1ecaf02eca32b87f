/* Runs a command for each index, as `farcall exec --array 1-3` does, and prints the results. */
#include <farcall.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const char *command[] = {"echo", "seed", "{}"};
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse(argc > 1 ? argv[1] : "", &error);
    farcall_options_set(options, "array", "1-3", &error);
    farcall_tasks *tasks = farcall_tasks_exec(3, command, options, &error);
    farcall_pool *pool = farcall_pool_open(options, &error);
    farcall_tasks_start(tasks, pool);
    for (farcall_value *results; (results = farcall_tasks_next(tasks, -1, &error));) {
        for (size_t i = 0; i < farcall_value_length(results); i++) {
            char *line = farcall_value_to_json(farcall_value_at(results, i));
            puts(line ? line : "out of memory");
            farcall_free(line);
        }
        farcall_value_free(results);
    }
    if (error)
        fprintf(stderr, "%s\n", farcall_error_message(error));
    int code = farcall_status_exit_code(farcall_error_status(error));
    farcall_tasks_free(tasks);
    farcall_pool_close(pool);
    farcall_options_free(options);
    farcall_error_free(error);
    return code;
}
