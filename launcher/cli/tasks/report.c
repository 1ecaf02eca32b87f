#include "launcher/cli/tasks/report.h"

#include "launcher/cli/reduce/reduce.h"
#include "launcher/cli/tasks/csv.h"

#include <math.h>

#define BAR_INTERVAL 0.1 /* seconds */

static const char *const outcome_names[] = {"ok", "failed", "skipped", "cancelled"};

void cli_report_open(struct cli_report *report, int signals) {
    report->signals = signals;
    report->csv = report->wants_csv ? cli_csv_open() : NULL;
    report->out = cli_open_output(report);
    report->stream =
        (struct cli_stream){.outputs = {report->out, stderr},
                            .is_terminal = {report->out_is_terminal, isatty(STDERR_FILENO)},
                            .json = report->json,
                            .is_tagged = report->noun != NULL};
    report->is_live = cli_is_screen(stderr);
    report->opened = fc_now();
    report->next_progress = report->is_live ? CLI_FIRST_BAR : CLI_FIRST_LINE;
    if (!cli_wants_progress())
        report->next_progress = INFINITY;
}

static enum cli_outcome find_outcome(const farcall_value *task) {
    const char *status = cli_text(task, "status");
    enum cli_outcome outcome = CLI_OK;
    while (outcome < CLI_CANCELLED && strcmp(status, outcome_names[outcome]) != 0)
        outcome++;
    return outcome;
}

static void put_json(FILE *out, const char *before, const farcall_value *value) {
    char *text = cli_allocated(farcall_value_to_json(value));
    fputs_unlocked(before, out);
    fputs_unlocked(text, out);
    farcall_free(text);
}

/* From "id" on: the keys before it are only for programs. None of those begins with an i, and none
 * of their values has a comma. */
static void print_json(FILE *out, const farcall_value *task) {
    farcall_value *abridged = cli_abridge_for_json(task);
    char *text = cli_allocated(farcall_value_to_json(abridged ? abridged : task));
    char *start = strchr(text, ',');
    farcall_value_free(abridged);
    while (start[2] != 'i')
        start = strchr(start + 1, ',');
    *start = '{';
    fputs_unlocked(start, out);
    fputc_unlocked('\n', out);
    farcall_free(text);
}

static const char *spell_id(char number[32], const farcall_value *task) {
    const farcall_value *id = farcall_value_get(task, "id");
    if (farcall_value_type(id) == FARCALL_STRING)
        return farcall_value_as_string(id);
    if (farcall_value_type(id) == FARCALL_NIL)
        id = farcall_value_get(task, "line");
    return cli_number_text(number, id);
}

/* `reply` is the task's own map, or that of one point of its sweep. */
static void print_answer(FILE *out, const farcall_value *task, const farcall_value *reply) {
    char number[32];
    cli_write_text(out, spell_id(number, task));
    if (cli_says(task, "kind", "sweep"))
        put_json(out, " ", farcall_value_get(reply, "params"));
    put_json(out, ": ", farcall_value_get(reply, "result"));
    for (const char *const *key = cli_matrix_keys; *key; key++) {
        if (farcall_value_get(reply, *key)) {
            fprintf(out, " %s", *key);
            put_json(out, ": ", farcall_value_get(reply, *key));
        }
    }
    if (farcall_value_get(reply, "stopped"))
        put_json(out, " count: ", farcall_value_get(reply, "count"));
    fputc_unlocked('\n', out);
}

static void print_reduction(struct cli_report *report, const farcall_value *task,
                            const farcall_value *reply) {
    farcall_value *abridged = NULL;
    if (cli_has_large_arrays(reply, CLI_MOST_IN_TASK_LINE)) {
        reply = abridged = cli_without_large_arrays(reply, CLI_MOST_IN_TASK_LINE);
        report->has_hidden_arrays |= !farcall_value_get(task, "file");
    }
    print_answer(report->out, task, reply);
    farcall_value_free(abridged);
}

static void print_command(struct cli_report *report, const farcall_value *id,
                          const farcall_value *result, bool has_failed) {
    if (cli_stream_end_task(&report->stream, id))
        cli_settle_streamed(report, result);
    else
        cli_relay_output(report, result, has_failed);
}

static void end_streams(struct cli_report *report, const farcall_value *task) {
    if (cli_says(task, "kind", "exec"))
        cli_stream_end_task(&report->stream, farcall_value_get(task, "id"));
    FC_EACH (id, farcall_value_get(task, "ids"))
        cli_stream_end_task(&report->stream, id);
}

static void print_plain(struct cli_report *report, const farcall_value *task, bool has_failed) {
    const farcall_value *result = farcall_value_get(task, "result");
    const char *kind = cli_text(task, "kind");
    if (strcmp(kind, "exec") == 0) {
        print_command(report, farcall_value_get(task, "id"), result, has_failed);
    } else if (strcmp(kind, "array") == 0) {
        const farcall_value *ids = farcall_value_get(task, "ids");
        for (size_t i = 0; i < farcall_value_length(ids); i++) {
            const farcall_value *each = farcall_value_at(result, i);
            print_command(report, farcall_value_at(ids, i), each, cli_count(each, "exit") != 0);
        }
    } else if (strcmp(kind, "sweep") == 0) {
        FC_EACH (reply, result)
            if (farcall_value_length(reply))
                print_reduction(report, task, reply);
    } else if (result && strcmp(kind, "reduce") == 0) {
        print_reduction(report, task, task);
    } else if (result) {
        print_answer(report->out, task, task);
    }
}

static void tell_dropped(const farcall_value *task, const farcall_value *reply) {
    char number[32], prefix[256];
    if (!cli_has_lost_numbers(reply))
        return;
    snprintf(prefix, sizeof prefix, "task %.200s: ", spell_id(number, task));
    cli_warn_of_dropped(prefix, reply);
}

static void remember_failure(struct cli_report *report, const char *id) {
    size_t used = strlen(report->failures);
    bool fits = used + strlen(id) + 8 < sizeof report->failures && used < 60;
    if (!strstr(report->failures, "..."))
        snprintf(report->failures + used, sizeof report->failures - used, "%s%s", used ? ", " : "",
                 fits ? id : "...");
}

static void tell_failure(struct cli_report *report, const farcall_value *task, bool is_skipped) {
    const farcall_value *error = farcall_value_get(task, "error");
    char number[32];
    const char *id = spell_id(number, task), *input = cli_text(task, "input");
    const char *message = cli_text(error, "message");
    fflush(report->out);
    if (!report->noun || !*cli_text(task, "kind"))
        cli_note(FARCALL_NOTE, "error: %s", message);
    else if (*input)
        cli_note(FARCALL_NOTE, "%s %s (%.80s) failed: %s", report->noun, id, input, message);
    else
        cli_note(FARCALL_NOTE, "%s %.200s %s: %s", report->noun, id,
                 is_skipped ? "was skipped" : "failed", message);
    if (!is_skipped)
        remember_failure(report, id);
    report->has_bad_input |= cli_says(error, "code", "bad_input");
}

static void tell_losses(struct cli_report *report, const farcall_value *task) {
    char number[32], name[256] = "the command";
    if (report->noun)
        snprintf(name, sizeof name, "%s %.200s", report->noun, spell_id(number, task));
    if (cli_says(task, "kind", "exec"))
        cli_tell_losses(report, farcall_value_get(task, "result"), name);
    else
        FC_EACH (each, farcall_value_get(task, "result"))
            cli_tell_losses(report, each, name);
}

static void report_task(struct cli_report *report, const farcall_value *task) {
    enum cli_outcome outcome = find_outcome(task);
    const char *kind = cli_text(task, "kind");
    bool is_command = strcmp(kind, "exec") == 0, is_array = strcmp(kind, "array") == 0;
    if (report->out_is_terminal) {
        flockfile(stderr);
        cli_show_status("");
    }
    if (outcome == CLI_OK && (is_command || is_array))
        tell_losses(report, task);
    if (report->json) {
        if (is_command || is_array)
            end_streams(report, task);
        print_json(report->out, task);
    } else {
        print_plain(report, task, outcome != CLI_OK);
    }
    if (report->json && is_command)
        cli_name_unreported_files(report, farcall_value_get(task, "result"));
    if (cli_json_copy)
        print_json(cli_json_copy, task);
    if (report->out_is_terminal) {
        fflush(report->out);
        funlockfile(stderr);
    }
    if (strcmp(kind, "reduce") == 0)
        tell_dropped(task, task);
    else if (strcmp(kind, "sweep") == 0)
        FC_EACH (reply, farcall_value_get(task, "result"))
            tell_dropped(task, reply);
    if (outcome == CLI_FAILED || outcome == CLI_SKIPPED)
        tell_failure(report, task, outcome == CLI_SKIPPED);
    if (report->csv)
        cli_csv_add(report->csv, task);
    report->printed[outcome]++;
}

void cli_report_output(struct cli_report *report, const farcall_value *pieces) {
    cli_keep_output(pieces);
    cli_stream_print(&report->stream, pieces);
    if (report->is_live && report->stream.tasks)
        report->next_progress = INFINITY; /* the commands' own bars take the last row */
}

void cli_report_results(struct cli_report *report, const farcall_value *results) {
    FC_EACH (task, results)
        report_task(report, task);
    fflush(report->out);
}

static void describe_progress(char text[128], const struct cli_report *report, double speed) {
    char left[32];
    unsigned long long done = report->finished, total = report->total;
    int length = total ? snprintf(text, 128, "%llu/%llu tasks", done, total)
                       : snprintf(text, 128, "%llu tasks", done);
    if (report->failed)
        length += snprintf(text + length, 40, "  %llu failed", report->failed);
    if (total && speed > 0 && fc_now() - report->speed.first.time > 1)
        snprintf(text + length, (size_t)(128 - length), "  %s left",
                 cli_duration(left, (double)(total - done) / speed));
}

void cli_report_progress(struct cli_report *report, farcall_value *progress) {
    char text[128];
    report->total = cli_count(progress, "total");
    report->finished = cli_count(progress, "done");
    report->failed = cli_count(progress, "failed");
    if (cli_is_detached()) {
        farcall_value_put(progress, "tasks", farcall_value_bool(true));
        cli_keep_progress(progress);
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
    double interval = fmin(seconds, CLI_LONGEST_LINE_INTERVAL);
    report->next_progress = seconds + (report->is_live ? BAR_INTERVAL : interval);
}

static void print_summary(const struct cli_report *report, unsigned long long printed) {
    char text[512];
    unsigned long long total = report->total ? report->total : printed;
    int length = sprintf(text, "%llu tasks in %.1f s: %llu ok", total, fc_now() - report->opened,
                         report->printed[CLI_OK]);
    for (int outcome = CLI_FAILED; outcome < CLI_OUTCOMES; outcome++) {
        if (report->printed[outcome])
            length += sprintf(text + length, ", %llu %s", report->printed[outcome],
                              outcome_names[outcome]);
        if (outcome == CLI_FAILED && *report->failures)
            length += sprintf(text + length, " (%s %s)", report->noun, report->failures);
    }
    if (total > printed)
        sprintf(text + length, ", %llu not started", total - printed);
    cli_notice(NULL, FARCALL_NOTE, text);
}

void cli_report_close(struct cli_report *report) {
    uint64_t printed = 0;
    cli_stream_close(&report->stream);
    fclose(report->out);
    cli_show_status("");
    int failure = report->csv ? cli_csv_close(report->csv) : 0;
    if (!report->write_failure)
        report->write_failure = failure;
    if (report->has_hidden_arrays)
        cli_note(FARCALL_NOTE, "large arrays are shown by their shape; a task's \"output\": "
                               "\"FILE.npz\" or --json gives their numbers");
    for (int outcome = 0; outcome < CLI_OUTCOMES; outcome++)
        printed += report->printed[outcome];
    if (!report->write_failure && printed && (printed > 1 || report->total > 1))
        print_summary(report, printed);
}
