/* one_command POOL_FLAGS JOB_FLAGS COMMAND...: runs the command through the library, and prints its
 * result as JSON. */
#include <farcall.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    farcall_error *error = NULL;
    farcall_options *pool_options = farcall_options_parse(argv[1], &error);
    farcall_options *job_options = farcall_options_parse(argv[2], &error);
    farcall_job *job =
        farcall_job_exec((size_t)argc - 3, (const char *const *)argv + 3, job_options, &error);
    farcall_pool *pool = farcall_pool_open(pool_options, &error);
    farcall_future *future = farcall_submit(pool, job, &error);
    const farcall_value *result = farcall_future_result(future, &error);
    char *json = result ? farcall_value_to_json(result) : NULL;
    puts(json ? json : farcall_error_message(error));
    farcall_free(json);
    farcall_future_free(future);
    farcall_pool_close(pool);
    farcall_job_free(job);
    farcall_options_free(job_options);
    farcall_options_free(pool_options);
    int code = error != NULL;
    farcall_error_free(error);
    return code;
}
