/* The file is a JSON array of events, one to a line. Viewers accept it without its closing
 * bracket, so the trace of a coordinator that was killed still opens. */
#include "launcher/pool/pool.h"

#include "proto/support/array.h"
#include "proto/support/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_STINTS 2000000 /* about 300 MB, which a browser can still load */

static const char *path_of(const farcall_pool *pool) {
    return fc_option_text(pool->request.options, FC_OPT_TRACE);
}

bool fc_trace_open(farcall_pool *pool, farcall_error **error) {
    struct fc_trace *trace = &pool->trace;
    if (!path_of(pool))
        return true;
    if (!(trace->file = fopen(path_of(pool), "we")))
        return fc_fail(error, FARCALL_BAD_INPUT, "--trace: cannot write %s: %s", path_of(pool),
                       strerror(errno));
    trace->origin = fc_now();
    fputs("[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"farcall\"}}",
          trace->file);
    return true;
}

/* Not through fc_pool_notice, which is silent while the pool closes. */
static void warn(const farcall_pool *pool, const char *cause) {
    const farcall_options *options = pool->request.options;
    char text[512];
    snprintf(text, sizeof text, "the trace in %.300s is incomplete: %s", path_of(pool), cause);
    if (options->notice)
        options->notice(options->notice_context, FARCALL_WARNING, text);
}

void fc_trace_close(farcall_pool *pool) {
    struct fc_trace *trace = &pool->trace;
    if (!trace->file)
        return;
    fputs("]\n", trace->file);
    bool has_failed = ferror(trace->file);
    if (fclose(trace->file) || has_failed)
        warn(pool, strerror(errno ? errno : EIO));
    free(trace->named);
    *trace = (struct fc_trace){0};
}

void fc_trace_flush(farcall_pool *pool) {
    if (pool->trace.file && (fflush(pool->trace.file) || ferror(pool->trace.file)))
        fc_trace_close(pool);
}

static void write_text(FILE *file, const char *text, size_t size) {
    for (const char *at = text; at < text + size && *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc_unlocked('\\', file);
        fputc_unlocked(*at >= ' ' && *at <= '~' ? *at : '?', file);
    }
}

static bool is_new_row(struct fc_trace *trace, uint64_t worker) {
    if (worker >= trace->named_count) {
        uint8_t *named = worker < MOST_STINTS
                             ? fc_enlarge(trace->named, &trace->named_count, 2 * worker + 1, 1)
                             : NULL;
        if (!named)
            return false;
        trace->named = named;
    }
    bool is_new = !trace->named[worker];
    trace->named[worker] = 1;
    return is_new;
}

/* Rows count from 1, as viewers take thread 0 for the kernel's idle task. */
static void name_row(FILE *file, const struct fc_stint *stint) {
    fprintf(file,
            ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,\"tid\":%" PRIu64
            ",\"args\":{\"name\":\"worker %" PRIu64 " on ",
            stint->worker + 1, stint->worker);
    write_text(file, stint->host, sizeof stint->host);
    fprintf(file, " (%s)\"}}", stint->on_gpu ? "GPU" : "CPU");
}

/* Printed from integers, since a decimal point would follow the host program's locale. */
static void write_microseconds(FILE *file, const char *key, uint64_t nanoseconds) {
    fprintf(file, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000,
            (unsigned)(nanoseconds % 1000));
}

static uint64_t nanoseconds_at(const struct fc_trace *trace, double moment) {
    return (uint64_t)fmin(1e9 * fmax(moment - trace->origin, 0), 1e18);
}

void fc_trace_add(farcall_pool *pool, const struct fc_stint *stint) {
    static const char *const outcomes[FC_STINT_OUTCOMES] = {"ok", "failed", "cancelled", "lost"};
    struct fc_trace *trace = &pool->trace;
    FILE *file = trace->file;
    if (file && trace->stints++ == MOST_STINTS) {
        warn(pool, "it has reached the limit of 2,000,000 tasks");
        fc_trace_close(pool);
    }
    if (!trace->file)
        return;
    if (is_new_row(trace, stint->worker))
        name_row(file, stint);
    uint64_t start = nanoseconds_at(trace, stint->start);
    uint64_t end = nanoseconds_at(trace, stint->end);
    fputs_unlocked(",\n{\"ph\":\"X\",\"name\":\"", file);
    write_text(file, stint->title, sizeof stint->title);
    fprintf(file, "\",\"pid\":1,\"tid\":%" PRIu64, stint->worker + 1);
    write_microseconds(file, "ts", start);
    write_microseconds(file, "dur", end > start ? end - start : 0);
    fprintf(file, ",\"args\":{\"job\":%" PRIu64 ",\"status\":\"%s\"", stint->job,
            outcomes[stint->outcome % FC_STINT_OUTCOMES]);
    if (stint->samples)
        fprintf(file, ",\"first\":%" PRIu64 ",\"samples\":%" PRIu64, stint->first_sample,
                stint->samples);
    fputs_unlocked("}}", file);
}

bool fc_trace_add_relayed(farcall_pool *pool, const farcall_value *bytes) {
    struct fc_stint stint;
    if (farcall_value_type(bytes) != FARCALL_BYTES || farcall_value_length(bytes) != sizeof stint)
        return false;
    memcpy(&stint, farcall_value_data(bytes), sizeof stint);
    stint.start += pool->trace.origin;
    stint.end += pool->trace.origin;
    fc_trace_add(pool, &stint);
    return true;
}
