/* A job's progress: a bar on a terminal, and an occasional line in a log. */
#include "launcher/cli/cli.h"

#include <math.h>
#include <sys/param.h>

enum {
    MARGIN = 3, /* for the echo of Ctrl-C, which must not wrap if the bar is to be cleared */
    WIDEST_BAR = 30,
    NARROWEST_BAR = 8
};

/* The marks move on whenever the run's age has doubled, so the older one lies in its first half. */
double cli_speed_at(struct cli_speed *speed, double done) {
    struct cli_mark now = {fc_now(), done};
    if (done > speed->last.done && speed->last.done == 0)
        speed->first = speed->older = speed->newer = now;
    if (done > speed->last.done) {
        speed->last = now;
        if (now.time - speed->newer.time > speed->newer.time - speed->first.time) {
            speed->older = speed->newer;
            speed->newer = now;
        }
    }
    double gained = speed->last.done - speed->older.done;
    return gained > 0 ? gained / (now.time - speed->older.time) : 0;
}

const char *cli_duration(char text[32], double seconds) {
    long whole = (long)ceil(fmin(seconds, 1e15));
    if (whole < 60)
        snprintf(text, 32, "%lds", whole);
    else if (whole < 3600)
        snprintf(text, 32, "%ldm%02lds", whole / 60, whole % 60);
    else if (whole < 2 * 86400)
        snprintf(text, 32, "%ldh%02ldm", whole / 3600, whole / 60 % 60);
    else
        snprintf(text, 32, "%ld days", whole / 86400);
    return text;
}

/* To the second digit of the standard error. */
static void write_mean(char *text, size_t size, const char *name, const farcall_value *estimate) {
    double mean = cli_number(estimate, "mean"), error = cli_number(estimate, "stderr");
    const char *sign = cli_has_unicode() ? "±" : "+/-";
    if (!(error > 0)) {
        snprintf(text, size, "  %.24s %.6g", name, isnan(mean) ? NAN : mean);
        return;
    }
    int last = (int)floor(log10(error)) - 1, first = (int)floor(log10(fmax(fabs(mean), error)));
    int digits = first - last < 16 ? first - last : 16;
    if (last <= 0 && last >= -7 && first < 9)
        snprintf(text, size, "  %.24s %.*f %s %.*f", name, -last, mean, sign, -last, error);
    else if (first >= -3 && first < 6 && last < 0)
        snprintf(text, size, "  %.24s %.*f %s %.1e", name, digits - first, mean, sign, error);
    else
        snprintf(text, size, "  %.24s %.*e %s %.1e", name, digits, mean, sign, error);
}

/* Of a kernel's outputs, the first. */
static void write_estimate(char *text, size_t size, const farcall_value *estimate) {
    const farcall_value *first = farcall_value_at(estimate, 0);
    *text = '\0';
    if (farcall_value_type(first) == FARCALL_MAP)
        write_mean(text, size, farcall_value_key(estimate, 0), first);
    else if (estimate)
        write_mean(text, size, "mean", estimate);
}

static int width_of(const char *text) {
    return (int)strlen(text) - (strstr(text, "±") != NULL);
}

char *cli_draw_bar(char *text, int width, double fraction) {
    const char *full = cli_has_unicode() ? "█" : "#", *empty = cli_has_unicode() ? "░" : "-";
    *text = '\0';
    for (int i = 0; i < width; i++)
        text = stpcpy(text, i + 0.5 <= fraction * width ? full : empty);
    return text;
}

/* On a narrow terminal the bar goes first, and then the estimate. */
void cli_show_bar(struct cli_progress *display, double fraction, const char *figures,
                  const char *estimate) {
    char line[512];
    int columns = cli_columns(stderr) - MARGIN, text = width_of(figures) + width_of(estimate);
    display->widest_text = MAX(display->widest_text, text);
    int width = columns - display->widest_text - 1;
    width = width < NARROWEST_BAR ? 0 : MIN(width, WIDEST_BAR);
    char *end = cli_draw_bar(line, width, fraction);
    snprintf(end, sizeof line - (size_t)(end - line), "%s%.*s%s", width ? " " : "", columns,
             figures, text <= columns ? estimate : "");
    cli_show_status(line);
}

bool cli_wants_progress(void) {
    return !fc_variable("FARCALL_NO_PROGRESS");
}

void cli_show_progress(struct cli_progress *display, const farcall_value *progress) {
    double done = cli_number(progress, "done"), total = cli_number(progress, "total");
    double seconds = cli_number(progress, "seconds");
    double speed =
        farcall_value_get(progress, "rate") ? cli_number(progress, "rate") : done / seconds;
    char figures[128], estimate[128], rate[16], left[32];
    if (cli_keep_progress(progress) || !(speed > 0) || !cli_wants_progress() ||
        seconds < (display->on_terminal ? CLI_FIRST_BAR : fmax(display->next_line, CLI_FIRST_LINE)))
        return;
    char pass[32] = "";
    if (farcall_value_get(progress, "pass"))
        snprintf(pass, sizeof pass, " of pass %.0f", cli_number(progress, "pass"));
    snprintf(figures, sizeof figures, "%3.0f%%%s  %ssamples/s  %s left", floor(100 * done / total),
             pass, cli_with_prefix(rate, speed), cli_duration(left, (total - done) / speed));
    write_estimate(estimate, sizeof estimate, farcall_value_get(progress, "estimate"));
    if (display->on_terminal) {
        cli_show_bar(display, done / total, figures, estimate);
    } else {
        cli_note(FARCALL_NOTE, "%s%s", figures + strspn(figures, " "), estimate);
        display->next_line = seconds + fmin(seconds, CLI_LONGEST_LINE_INTERVAL);
    }
}
