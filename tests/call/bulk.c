/* Measures calls through the library, and prints the figures as JSON.
 *
 *     bulk PLUGIN array BYTES   one large result on worker 0, and small calls meanwhile
 *     bulk PLUGIN rate CALLS    calls that do nothing, each made as a job of its own
 */
#include "proto/support/clock.h"

#include <farcall.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static const char *plugin;
static farcall_error *error;
static farcall_pool *pool;

static void check(void) {
    if (!error)
        return;
    fprintf(stderr, "%s\n", farcall_error_message(error));
    exit(1);
}

static farcall_future *submit(const char *function, const farcall_value *arguments,
                              const char *flags) {
    farcall_options *options = flags ? farcall_options_parse(flags, &error) : NULL;
    farcall_job *job = farcall_job_call(plugin, function, arguments, options, &error);
    farcall_future *future = farcall_submit(pool, job, &error);
    farcall_job_free(job);
    farcall_options_free(options);
    check();
    return future;
}

static void finish(farcall_future *future) {
    farcall_future_result(future, &error);
    check();
    farcall_future_free(future);
}

static double peak_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024.0 * (double)usage.ru_maxrss;
}

static double worker_peak_bytes(void) {
    farcall_future *future = submit("about", NULL, "--on 0");
    const farcall_value *about = farcall_future_result(future, &error);
    double peak = farcall_value_as_float(farcall_value_get(about, "peak_bytes"));
    finish(future);
    return peak;
}

/* The array is on its way while this process holds a part of it. The small calls name no worker, so
 * one that is queued behind the array has to be taken back. */
static unsigned call_meanwhile(farcall_future *large, double size, double *longest) {
    unsigned calls = 0;
    while (!farcall_future_wait(large, 0.002)) {
        bool had_begun = peak_bytes() > 0.1 * size;
        double sent = fc_now();
        finish(submit("nothing", NULL, NULL));
        *longest = fmax(*longest, fc_now() - sent);
        calls += had_begun && peak_bytes() < 0.9 * size;
    }
    return calls;
}

static void measure_array(uint64_t size) {
    farcall_value *arguments = farcall_value_list();
    farcall_value_append(arguments, farcall_value_uint(size / sizeof(uint32_t)));
    double started = fc_now(), longest = 0;
    farcall_future *future = submit("counting", arguments, "--on 0");
    unsigned calls = call_meanwhile(future, (double)size, &longest);
    double seconds = fc_now() - started;
    const farcall_value *array = farcall_future_result(future, &error);
    const uint32_t *elements = farcall_value_data(array);
    size_t right = 0;
    for (size_t i = 0, length = farcall_value_length(array); i < length; i++)
        right += elements[i] == i;
    finish(future);
    farcall_value_free(arguments);
    printf("{\"right_bytes\":%zu,\"coordinator_peak\":%.4f,\"worker_peak\":%.4f,"
           "\"calls_meanwhile\":%u,\"longest_call\":%.3f,\"seconds\":%.2f}\n",
           right * sizeof *elements, peak_bytes() / (double)size,
           worker_peak_bytes() / (double)size, calls, longest, seconds);
}

static void measure_rate(uint64_t calls) {
    enum {
        IN_FLIGHT = 16384
    };
    double started = fc_now();
    for (uint64_t submitted = 0, finished = 0; finished < calls; finished++) {
        for (; submitted < calls && submitted - finished < IN_FLIGHT; submitted++)
            submit("nothing", NULL, NULL);
        finish(farcall_pool_next_finished(pool, -1));
    }
    printf("{\"calls_a_second\":%.0f}\n", (double)calls / (fc_now() - started));
}

static void show(void *context, farcall_level level, const char *text) {
    (void)context;
    if (level == FARCALL_WARNING)
        fprintf(stderr, "%s\n", text);
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    plugin = argv[1];
    farcall_options *options =
        farcall_options_parse("--launcher local --device cpu -j 2 --heartbeat-timeout 2s", &error);
    farcall_options_on_notice(options, show, NULL);
    pool = farcall_pool_open(options, &error);
    farcall_options_free(options);
    finish(submit("nothing", NULL, "--on 0"));
    finish(submit("nothing", NULL, "--on 1"));
    (strcmp(argv[2], "array") == 0 ? measure_array : measure_rate)(strtoull(argv[3], NULL, 10));
    farcall_pool_close(pool);
    return 0;
}
