/* A program that uses every rank when it is started as several, and works alone too:
 *
 *     cc ranks.c $(pkg-config --cflags --libs farcall) -o ranks
 *     mpirun -n 8 ./ranks '--count 1e12 --seed 42' */
#include <farcall.h>
#include <stdio.h>

static void print_sum(const char *flags, farcall_error **error) {
    farcall_options *options = farcall_options_parse(flags, error);
    farcall_job *job = farcall_job_reduce("sum", options, error);
    farcall_pool *pool = farcall_pool_open(options, error);
    farcall_future *future = farcall_submit(pool, job, error);
    const farcall_value *reply = farcall_future_result(future, error);
    if (reply)
        printf("%.15f from %zu workers\n",
               farcall_value_as_float(farcall_value_get(farcall_value_get(reply, "result"), "sum")),
               farcall_value_length(farcall_value_get(reply, "workers")));
    farcall_future_free(future);
    farcall_pool_close(pool);
    farcall_job_free(job);
    farcall_options_free(options);
}

int main(int argc, char **argv) {
    farcall_error *error = NULL;
    if (farcall_ranks_enter(&error))
        print_sum(argc > 1 ? argv[1] : "--count 1e9", &error);
    farcall_ranks_leave();
    if (error)
        fprintf(stderr, "%s\n", farcall_error_message(error));
    int code = farcall_status_exit_code(farcall_error_status(error));
    farcall_error_free(error);
    return code;
}
