/* The file is a JSON array of events, one to a line. Viewers accept it without its closing
 * bracket, so the trace of a coordinator that was killed still opens. */
#include "launcher/coordinator/trace.h"

#include "launcher/options/options.h"
#include "proto/support/array.h"
#include "proto/support/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_EVENTS 2000000 /* about 300 MB, which a browser can still load */

static const char *path_of(const struct fc_trace *trace) {
    return fc_option_text(trace->options, FC_OPT_TRACE);
}

bool fc_trace_open(struct fc_trace *trace, const farcall_options *options, farcall_error **error) {
    trace->options = options;
    if (!path_of(trace))
        return true;
    if (!(trace->file = fopen(path_of(trace), "we")))
        return fc_fail(error, FARCALL_BAD_INPUT, "--trace: cannot write %s: %s", path_of(trace),
                       strerror(errno));
    trace->origin = fc_now();
    fputs("[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"farcall\"}}",
          trace->file);
    return true;
}

/* Not through fc_backend_notice, which is silent while the pool closes. */
static void warn(const struct fc_trace *trace, const char *cause) {
    const farcall_options *options = trace->options;
    char text[512];
    snprintf(text, sizeof text, "the trace in %.300s is incomplete: %s", path_of(trace), cause);
    if (options->notice)
        options->notice(options->notice_context, FARCALL_WARNING, text);
}

void fc_trace_close(struct fc_trace *trace) {
    if (!trace->file)
        return;
    fputs("]\n", trace->file);
    bool has_failed = ferror(trace->file);
    if (fclose(trace->file) || has_failed)
        warn(trace, strerror(errno ? errno : EIO));
    free(trace->named);
    *trace = (struct fc_trace){0};
}

void fc_trace_flush(struct fc_trace *trace) {
    if (trace->file && (fflush(trace->file) || ferror(trace->file)))
        fc_trace_close(trace);
}

static void write_text(FILE *file, const char *text, size_t size) {
    for (const char *at = text; at < text + size && *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc_unlocked('\\', file);
        fputc_unlocked(*at >= ' ' && *at <= '~' ? *at : '?', file);
    }
}

/* Those of slots come after those of all workers. */
static uint64_t row_of(const struct fc_trace_event *event) {
    return event->slot ? FC_MOST_WORKERS + event->slot : event->worker;
}

static bool is_new_row(struct fc_trace *trace, uint64_t worker) {
    if (worker >= trace->named_count) {
        uint8_t *named = worker < MOST_EVENTS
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
static void name_row(FILE *file, const struct fc_trace_event *event) {
    fprintf(file,
            ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,\"tid\":%" PRIu64
            ",\"args\":{\"name\":\"worker %" PRIu64 " on ",
            row_of(event) + 1, event->worker);
    write_text(file, event->host, sizeof event->host);
    fprintf(file, " (%s)\"}}", event->slot ? "slot" : event->on_gpu ? "GPU" : "CPU");
}

/* Printed from integers, since a decimal point would follow the host program's locale. */
static void write_microseconds(FILE *file, const char *key, uint64_t nanoseconds) {
    fprintf(file, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000,
            (unsigned)(nanoseconds % 1000));
}

static uint64_t nanoseconds_at(const struct fc_trace *trace, double moment) {
    return (uint64_t)fmin(1e9 * fmax(moment - trace->origin, 0), 1e18);
}

void fc_trace_add(struct fc_trace *trace, const struct fc_trace_event *event) {
    static const char *const outcomes[FC_TRACE_OUTCOMES] = {"ok", "failed", "cancelled", "lost"};
    FILE *file = trace->file;
    if (!file)
        return;
    if (trace->events++ == MOST_EVENTS) {
        warn(trace, "it has reached the limit of 2,000,000 tasks");
        fc_trace_close(trace);
        return;
    }
    if (is_new_row(trace, row_of(event)))
        name_row(file, event);
    uint64_t start = nanoseconds_at(trace, event->start);
    uint64_t end = nanoseconds_at(trace, event->end);
    fputs_unlocked(",\n{\"ph\":\"X\",\"name\":\"", file);
    write_text(file, event->title, sizeof event->title);
    fprintf(file, "\",\"pid\":1,\"tid\":%" PRIu64, row_of(event) + 1);
    write_microseconds(file, "ts", start);
    write_microseconds(file, "dur", end > start ? end - start : 0);
    fprintf(file, ",\"args\":{\"job\":%" PRIu64 ",\"status\":\"%s\"", event->job,
            outcomes[event->outcome % FC_TRACE_OUTCOMES]);
    if (event->samples)
        fprintf(file, ",\"first\":%" PRIu64 ",\"samples\":%" PRIu64, event->first_sample,
                event->samples);
    fputs_unlocked("}}", file);
}

bool fc_trace_add_relayed(struct fc_trace *trace, const farcall_value *bytes) {
    struct fc_trace_event event;
    if (farcall_value_type(bytes) != FARCALL_BYTES || farcall_value_length(bytes) != sizeof event)
        return false;
    memcpy(&event, farcall_value_data(bytes), sizeof event);
    event.start += trace->origin;
    event.end += trace->origin;
    fc_trace_add(trace, &event);
    return true;
}
