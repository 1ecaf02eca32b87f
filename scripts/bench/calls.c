/* Farcall's side of the benchmark, through the library. Every answer is checked.
 *
 *     calls PLUGIN WORKERS race CALLS    the first answer, the round trip, and calls a second
 *     calls PLUGIN WORKERS array BYTES   large results, one at a time
 *     calls PLUGIN WORKERS echo BYTES    a large array there and back, one at a time
 *     calls PLUGIN WORKERS crowd CALLS   starting many workers, their memory here, calls a second
 */
#include "scripts/bench/figures.h"

#include <farcall.h>
#include <string.h>
#include <unistd.h>

enum {
    IN_FLIGHT = 8192,
    CALLS_PER_TRIP = 100,
    ARRAYS = 5
};

static const char *plugin;
static farcall_error *error;
static farcall_pool *pool;

/* Each call is a job of its own, as it would be with arguments of its own. */
static farcall_future *submit(const char *function, const farcall_value *arguments) {
    farcall_job *job = farcall_job_call(plugin, function, arguments, NULL, &error);
    farcall_future *future = farcall_submit(pool, job, &error);
    farcall_job_free(job);
    return future;
}

static farcall_future *submit_with(const char *function, int64_t number) {
    farcall_value *arguments = farcall_value_list();
    farcall_value_append(arguments, farcall_value_int(number));
    farcall_future *future = submit(function, arguments);
    farcall_value_free(arguments);
    return future;
}

static const farcall_value *result_of(farcall_future *future) {
    const farcall_value *result = farcall_future_result(future, &error);
    if (!result)
        require(false, farcall_error_message(error));
    return result;
}

static void expect_nothing(farcall_future *future) {
    require(farcall_value_type(result_of(future)) == FARCALL_NIL, "a call gave a wrong answer");
    farcall_future_free(future);
}

static void make_trip(void) {
    expect_nothing(submit("nothing", NULL));
}

static void reach_all(size_t workers) {
    farcall_job *job = farcall_job_call(plugin, "nothing", NULL, NULL, &error);
    farcall_future *future = farcall_submit_on_all(pool, job, &error);
    require(farcall_value_length(result_of(future)) == workers, "a worker did not answer");
    farcall_future_free(future);
    farcall_job_free(job);
}

static void measure_rate(size_t calls) {
    double started = fc_now();
    for (size_t submitted = 0, finished = 0; finished < calls; finished++) {
        for (; submitted < calls && submitted - finished < IN_FLIGHT; submitted++)
            submit("nothing", NULL);
        expect_nothing(farcall_pool_next_finished(pool, -1));
    }
    report("rate", (double)calls / (fc_now() - started));
}

static void race(size_t workers, size_t calls) {
    farcall_future *first = submit_with("successor", 41);
    require(farcall_value_as_int(result_of(first)) == 42, "the first call gave a wrong answer");
    report("first", 0);
    farcall_future_free(first);
    reach_all(workers);
    report("trip", median_seconds(make_trip, calls / CALLS_PER_TRIP + 1));
    measure_rate(calls);
}

/* From when the worker has made it. Both ends read one machine's clock. */
static double seconds_for_array(size_t count) {
    size_t right = 0;
    farcall_future *future = submit_with("counting", (int64_t)count);
    const farcall_value *pair = result_of(future), *array = farcall_value_at(pair, 0);
    double seconds = fc_now() - farcall_value_as_float(farcall_value_at(pair, 1));
    const uint32_t *elements = farcall_value_data(array);
    require(farcall_value_length(array) == count, "the array has a wrong length");
    for (size_t i = 0; i < count; i++)
        right += elements[i] == i;
    require(right == count, "the array has a wrong element");
    farcall_future_free(future);
    return seconds;
}

/* From the program's own memory. */
static double seconds_for_echo(size_t count) {
    uint32_t *elements = malloc(count * sizeof *elements);
    require(elements, "out of memory");
    for (size_t i = 0; i < count; i++)
        elements[i] = (uint32_t)i;
    double started = fc_now();
    farcall_value *arguments = farcall_value_list();
    farcall_value_append(arguments, farcall_value_array(FARCALL_U32, 1, &count, elements));
    farcall_future *future = submit("echo", arguments);
    farcall_value_free(arguments);
    const farcall_value *array = result_of(future);
    double seconds = fc_now() - started;
    require(farcall_value_length(array) == count &&
                memcmp(farcall_value_data(array), elements, count * sizeof *elements) == 0,
            "another array came back");
    farcall_future_free(future);
    free(elements);
    return seconds;
}

/* Several, as a virtual machine is slow to give memory for the first time. */
static void measure_array(size_t bytes, double (*seconds_for)(size_t count)) {
    double rates[ARRAYS];
    for (size_t i = 0; i < ARRAYS; i++)
        rates[i] = (double)bytes / seconds_for(bytes / sizeof(uint32_t));
    report("bytes", median_of(rates, ARRAYS));
}

/* Pages of files are left out: they do not grow with the pool. */
static double resident_bytes(void) {
    char line[128], *at = line;
    FILE *file = fopen("/proc/self/statm", "re");
    require(file && fgets(line, sizeof line, file), "cannot read /proc/self/statm");
    fclose(file);
    strtod(at, &at);
    double all = strtod(at, &at), of_files = strtod(at, &at);
    return (all - of_files) * (double)sysconf(_SC_PAGESIZE);
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: calls PLUGIN WORKERS race|array|echo|crowd SIZE");
    plugin = argv[1];
    size_t workers = strtoul(argv[2], NULL, 10), size = strtoul(argv[4], NULL, 10);
    double resident = resident_bytes(), started = fc_now();
    farcall_options *options =
        farcall_options_parse("--launcher local --device cpu --threads 1", &error);
    farcall_options_set(options, "workers", argv[2], &error);
    pool = farcall_pool_open(options, &error);
    farcall_options_free(options);
    if (strcmp(argv[3], "race") == 0) {
        race(workers, size);
    } else if (strcmp(argv[3], "array") == 0) {
        measure_array(size, seconds_for_array);
    } else if (strcmp(argv[3], "echo") == 0) {
        measure_array(size, seconds_for_echo);
    } else {
        reach_all(workers);
        report("ready", fc_now() - started);
        report("memory", (resident_bytes() - resident) / (double)workers);
        measure_rate(size);
    }
    farcall_pool_close(pool);
    return 0;
}
