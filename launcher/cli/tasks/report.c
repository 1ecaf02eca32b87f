/* A batch's results, its progress and its summary. */
#include "launcher/cli/tasks/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BAR_INTERVAL 0.1 /* seconds */

static const char *const outcome_names[] = {"ok", "failed", "skipped", "cancelled"};

void cli_report_open(struct cli_report *report, int signals) {
    report->signals = signals;
    report->out = cli_open_output(report);
    report->is_live = cli_is_live_terminal();
    report->opened = fc_now();
    report->next_progress = !cli_wants_progress() ? INFINITY
                            : report->is_live     ? CLI_FIRST_BAR
                                                  : CLI_FIRST_LINE;
}

static enum cli_outcome outcome_of(farcall_status status) {
    return status == FARCALL_OK          ? CLI_OK
           : status == FARCALL_SKIPPED   ? CLI_SKIPPED
           : status == FARCALL_CANCELLED ? CLI_CANCELLED
                                         : CLI_FAILED;
}

static void put_json(FILE *out, const char *before, const farcall_value *value) {
    char *text = cli_allocated(farcall_value_to_json(value));
    fputs_unlocked(before, out);
    fputs_unlocked(text, out);
    farcall_free(text);
}

static void put_error(FILE *out, const struct cli_task *task, const char *message) {
    farcall_value *error = cli_describe_error(task->status, message);
    put_json(out, ",\"error\":", error);
    farcall_value_free(error);
}

/* A reduction's reply has "result" among its own keys. */
static void put_result(FILE *out, const struct cli_task *task, const farcall_value *result) {
    if (task->kind != CLI_REDUCTION || !farcall_value_get(result, "result")) {
        put_json(out, ",\"result\":", result);
        return;
    }
    char *reply = cli_allocated(farcall_value_to_json(result));
    reply[0] = ','; /* without its braces */
    fwrite_unlocked(reply, 1, strlen(reply) - 1, out);
    farcall_free(reply);
}

static void print_json(FILE *out, const struct cli_task *task, const farcall_value *result,
                       const char *message) {
    if (task->id)
        put_json(out, "{\"id\":", task->id);
    else
        fprintf(out, "{\"id\":%u", task->line);
    if (task->input)
        put_json(out, ",\"input\":", task->input);
    fputs_unlocked(",\"status\":\"", out);
    fputs_unlocked(outcome_names[outcome_of(task->status)], out);
    fputc_unlocked('"', out);
    if (result)
        put_result(out, task, result);
    if (task->status != FARCALL_OK)
        put_error(out, task, message);
    fputs_unlocked("}\n", out);
}

static const char *id_text(char number[24], const struct cli_task *task) {
    const char *text = farcall_value_as_string(task->id);
    if (farcall_value_type(task->id) == FARCALL_UINT)
        snprintf(number, 24, "%llu", (unsigned long long)farcall_value_as_uint(task->id));
    else if (farcall_value_type(task->id) == FARCALL_INT)
        snprintf(number, 24, "%lld", (long long)farcall_value_as_int(task->id));
    else
        snprintf(number, 24, "%u", task->line);
    return text ? text : number;
}

static void print_answer(FILE *out, const struct cli_task *task, const farcall_value *result) {
    char number[24];
    const farcall_value *answers =
        task->kind == CLI_REDUCTION ? farcall_value_get(result, "result") : NULL;
    cli_write_text(out, id_text(number, task));
    if (task->points.futures)
        put_json(out, " ", farcall_value_get(result, "params"));
    put_json(out, ": ", answers ? answers : result);
    fputc('\n', out);
}

static void print_plain(struct cli_report *report, const struct cli_task *task,
                        const farcall_value *result) {
    if (task->kind == CLI_COMMAND)
        cli_relay_output(report, result, task->status != FARCALL_OK);
    else if (!task->points.futures)
        print_answer(report->out, task, result);
    for (size_t i = 0; i < task->points.count; i++)
        if (farcall_value_length(farcall_value_at(result, i)))
            print_answer(report->out, task, farcall_value_at(result, i));
}

static void remember_failure(struct cli_report *report, const char *id) {
    size_t used = strlen(report->failures);
    bool fits = used + strlen(id) + 8 < sizeof report->failures && used < 60;
    if (!strstr(report->failures, "..."))
        snprintf(report->failures + used, sizeof report->failures - used, "%s%s", used ? ", " : "",
                 fits ? id : "...");
}

static void tell_failure(struct cli_report *report, const struct cli_task *task,
                         const char *message) {
    char number[24], *text;
    const char *id = id_text(number, task), *input = farcall_value_as_string(task->input);
    enum cli_outcome outcome = outcome_of(task->status);
    int length;
    if (!report->noun || (!task->future && outcome == CLI_FAILED))
        length = asprintf(&text, "error: %s", message);
    else if (input)
        length = asprintf(&text, "%s %s (%.80s) failed: %s", report->noun, id, input, message);
    else
        length = asprintf(&text, "%s %.200s %s: %s", report->noun, id,
                          outcome == CLI_SKIPPED ? "was skipped" : "failed", message);
    fflush(report->out);
    cli_notice(NULL, FARCALL_NOTE, cli_allocated(length < 0 ? NULL : text));
    free(text);
    if (outcome == CLI_FAILED)
        remember_failure(report, id);
}

/* A reply for each point, and nil for one that has none. */
static farcall_value *gather_points(const struct cli_points *points) {
    farcall_value *replies = farcall_value_list();
    for (size_t i = 0; i < points->count; i++) {
        const farcall_value *reply = farcall_future_output(points->futures[i]);
        farcall_value_append(replies, reply ? farcall_value_copy(reply) : farcall_value_nil());
    }
    return replies;
}

void cli_report_task(struct cli_report *report, const struct cli_task *task) {
    bool has_points = task->points.futures && task->status != FARCALL_SKIPPED;
    farcall_value *points = has_points ? gather_points(&task->points) : NULL;
    const farcall_value *result = has_points ? points : farcall_future_output(task->future);
    farcall_error *error = NULL;
    if (task->status != FARCALL_OK && task->future)
        farcall_future_result(task->future, &error);
    const char *message = task->message ? task->message : farcall_error_message(error);
    if (report->out_is_terminal) {
        flockfile(stderr);
        cli_show_status("");
    }
    if (report->json)
        print_json(report->out, task, result, message);
    else if (result)
        print_plain(report, task, result);
    if (cli_json_copy)
        print_json(cli_json_copy, task, result, message);
    if (report->out_is_terminal) {
        fflush(report->out);
        funlockfile(stderr);
    }
    if (task->status != FARCALL_OK && task->status != FARCALL_CANCELLED)
        tell_failure(report, task, message);
    report->printed[outcome_of(task->status)]++;
    farcall_value_free(points);
    farcall_error_free(error);
}

static void describe_progress(char text[128], const struct cli_report *report, double speed) {
    char left[32];
    unsigned long long done = report->finished, total = report->total;
    int length = total ? snprintf(text, 128, "%llu/%llu tasks", done, total)
                       : snprintf(text, 128, "%llu tasks", done);
    if (report->failed)
        length += snprintf(text + length, 40, "  %llu failed", (unsigned long long)report->failed);
    if (total && speed > 0 && fc_now() - report->speed.first.time > 1)
        snprintf(text + length, (size_t)(128 - length), "  %s left",
                 cli_duration(left, (double)(total - done) / speed));
}

static void keep_progress(const struct cli_report *report) {
    farcall_value *progress = farcall_value_map();
    farcall_value_put(progress, "done", farcall_value_uint(report->finished));
    farcall_value_put(progress, "total", farcall_value_uint(report->total));
    farcall_value_put(progress, "tasks", farcall_value_bool(true));
    cli_keep_progress(progress);
    farcall_value_free(progress);
}

void cli_report_progress(struct cli_report *report) {
    char text[128];
    if (cli_is_detached()) {
        keep_progress(report);
        return;
    }
    double seconds = fc_now() - report->opened;
    double speed = cli_speed_at(&report->speed, (double)report->finished);
    if (seconds < report->next_progress || report->total == 1 ||
        (!report->finished && !(report->is_live && report->total)) || report->is_typed)
        return;
    describe_progress(text, report, speed);
    if (!report->is_live)
        cli_notice(NULL, FARCALL_NOTE, text);
    else if (report->total)
        cli_show_bar(&report->bar, (double)report->finished / (double)report->total, text, "");
    else
        cli_show_status(text);
    double interval = seconds < CLI_LONGEST_LINE_INTERVAL ? seconds : CLI_LONGEST_LINE_INTERVAL;
    report->next_progress = seconds + (report->is_live ? BAR_INTERVAL : interval);
}

static void summarise(const struct cli_report *report, unsigned long long printed) {
    char text[512];
    unsigned long long total = report->total ? report->total : printed;
    int length = sprintf(text, "%llu tasks in %.1f s: %llu ok", total, fc_now() - report->opened,
                         (unsigned long long)report->printed[CLI_OK]);
    for (int outcome = CLI_FAILED; outcome < CLI_OUTCOMES; outcome++) {
        if (report->printed[outcome])
            length += sprintf(text + length, ", %llu %s",
                              (unsigned long long)report->printed[outcome], outcome_names[outcome]);
        if (outcome == CLI_FAILED && *report->failures)
            length += sprintf(text + length, " (%s %s)", report->noun, report->failures);
    }
    if (total > printed)
        sprintf(text + length, ", %llu not started", total - printed);
    cli_notice(NULL, FARCALL_NOTE, text);
}

void cli_report_close(struct cli_report *report) {
    uint64_t printed = 0;
    fclose(report->out);
    cli_show_status("");
    for (int outcome = 0; outcome < CLI_OUTCOMES; outcome++)
        printed += report->printed[outcome];
    if (!report->write_failure && printed && (printed > 1 || report->total > 1))
        summarise(report, printed);
}
