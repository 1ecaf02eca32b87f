/* The command top. Keys and signals are read while an answer is awaited, so a pool that does not
 * answer cannot trap the terminal. */
#include "launcher/cli/pools/pools.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/ttydefaults.h>
#include <termios.h>

enum {
    GO_ON = -1,
    PATIENCE_SECONDS = 3,
    USUAL_ROWS = 24,
    NUMBERED_KEY = 0x100 /* beside the digit of a key whose sequence ends in ~ */
};

struct top {
    farcall_pool *pool;
    farcall_future *asked, *shown;
    farcall_error *error;
    unsigned seconds_unanswered;
    char notice[200]; /* the pool's last, under the lock of stdout */

    struct termios settings;
    bool has_keys;
    long first_row, page_rows, worker_rows;
};

static void keep_notice(void *context, farcall_level level, const char *text) {
    struct top *top = context;
    if (level != FARCALL_WARNING)
        return;
    flockfile(stdout);
    snprintf(top->notice, sizeof top->notice, "warning: %.190s", text);
    for (char *at = top->notice; *at; at++)
        *at = (char)(*at >= ' ' && *at <= '~' ? *at : '?');
    funlockfile(stdout);
}

static void take_terminal(struct top *top) {
    top->has_keys = tcgetattr(STDIN_FILENO, &top->settings) == 0;
    struct termios raw = top->settings;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    if (top->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    fputs("\033[?1049h\033[?25l", stdout);
}

static void restore_terminal(const struct top *top) {
    fputs("\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (top->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &top->settings);
}

static long count_lines(const char *text) {
    long count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

/* The row is cleared first, as clearing after a full one would take its last cell. */
static const char *draw_row(long row, const char *text, int columns, bool stands_out) {
    printf("\033[%ldH\033[K%s", row + 1, stands_out ? "\033[1m" : "");
    text = cli_print_cut(text, columns);
    fputs(stands_out ? "\033[m" : "", stdout);
    return text;
}

static void scroll_to(struct top *top, long row) {
    long last_page = top->worker_rows - top->page_rows;
    top->first_row = MAX(MIN(row, last_page), 0);
}

static void draw_footer(const struct top *top, long row, int columns) {
    char text[400], range[96] = "";
    if (top->worker_rows > top->page_rows)
        snprintf(range, sizeof range, "  arrows, PgUp and PgDn scroll: rows %ld-%ld of %ld",
                 top->first_row + 1, top->first_row + top->page_rows, top->worker_rows);
    if (top->seconds_unanswered >= PATIENCE_SECONDS)
        snprintf(text, sizeof text, "q quits  no answer for %u s", top->seconds_unanswered);
    else
        snprintf(text, sizeof text, "q quits%s", range);
    draw_row(row, text, columns, false);
}

static char *render(const struct top *top, long rows, size_t *overview_size) {
    char *text;
    size_t size;
    FILE *page = cli_allocated(open_memstream(&text, &size));
    const farcall_value *status = top->shown ? farcall_future_output(top->shown) : NULL;
    if (status)
        cli_write_overview(page, status, rows < 20 ? 2 : (size_t)(rows - 8) / 4);
    fprintf(page, "%s\n", top->notice);
    *overview_size = (size_t)ftell(page);
    cli_write_workers(page, status);
    fclose(page);
    return text;
}

static void draw(struct top *top) {
    struct cli_window window = cli_window_of(stdout);
    long rows = window.rows ? window.rows : USUAL_ROWS;
    int columns = cli_columns(stdout);
    bool has_bold = cli_has_colour(stdout), follows_gap = true;
    size_t overview_size;
    long row = 0;
    flockfile(stdout);
    char *text = render(top, rows, &overview_size);
    const char *line = text, *workers = text + overview_size;
    for (; line < workers && (row == 0 || row < rows - 3); row++) {
        bool is_title = follows_gap;
        follows_gap = *line == '\n';
        line = draw_row(row, line, columns, has_bold && is_title);
    }
    line = draw_row(row++, workers, columns, has_bold);
    top->worker_rows = count_lines(line);
    top->page_rows = MAX(rows - 1 - row, 1);
    scroll_to(top, top->first_row);
    for (long skipped = 0; skipped < top->first_row; skipped++)
        line = strchr(line, '\n') + 1;
    for (; row < rows - 1; row++)
        line = draw_row(row, line, columns, false);
    draw_footer(top, rows - 1, columns);
    fflush(stdout);
    funlockfile(stdout);
    free(text);
}

/* A key's sequence is known by its end: A and B are arrows, H and F Home and End, and a number
 * before ~ is Home (1), End (4), PgUp (5) or PgDn (6). The other letters are those of less. */
static long find_row_after(const struct top *top, int key) {
    if (key == 'A' || key == 'k')
        return top->first_row - 1;
    if (key == 'B' || key == 'j')
        return top->first_row + 1;
    if (key == (NUMBERED_KEY | '5') || key == 'b')
        return top->first_row - top->page_rows;
    if (key == (NUMBERED_KEY | '6') || key == ' ')
        return top->first_row + top->page_rows;
    if (key == 'H' || key == (NUMBERED_KEY | '1') || key == 'g')
        return 0;
    if (key == 'F' || key == (NUMBERED_KEY | '4') || key == 'G')
        return top->worker_rows;
    return top->first_row;
}

static int read_keys(struct top *top) {
    char keys[64];
    ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
    for (ssize_t i = 0; i < count; i++) {
        int key = keys[i] == '~' && i ? NUMBERED_KEY | keys[i - 1] : keys[i];
        if (key == 'q' || key == 'Q' || key == CTRL('d'))
            return 0;
        scroll_to(top, find_row_after(top, key));
    }
    return count > 0 ? GO_ON : 0;
}

static int read_signal(struct top *top, int signals) {
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) < 0 || signal.ssi_signo == SIGWINCH ||
        signal.ssi_signo == SIGCHLD)
        return GO_ON;
    if (signal.ssi_signo != SIGTSTP)
        return 128 + (int)signal.ssi_signo;
    restore_terminal(top);
    cli_suspend();
    take_terminal(top);
    return GO_ON;
}

static int tick(struct top *top, int timer) {
    uint64_t ticks;
    if (read(timer, &ticks, sizeof ticks) < 0)
        return GO_ON;
    top->seconds_unanswered = top->asked ? top->seconds_unanswered + 1 : 0;
    if (!top->asked)
        top->asked = cli_ask_status(top->pool, &top->error);
    return top->asked ? GO_ON : 1;
}

static int take_answer(struct top *top) {
    if (!farcall_pool_next_finished(top->pool, 0))
        return GO_ON;
    farcall_future_free(top->shown);
    top->shown = top->asked;
    top->asked = NULL;
    top->seconds_unanswered = 0;
    return farcall_future_result(top->shown, &top->error) ? GO_ON : 1;
}

static int watch(struct top *top) {
    int signals = cli_watch_terminal_signals(), code = GO_ON;
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    timerfd_settime(timer, 0, &(struct itimerspec){{.tv_sec = 1}, {.tv_nsec = 1}}, NULL);
    take_terminal(top);
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = top->has_keys ? STDIN_FILENO : -1, .events = POLLIN},
                               {.fd = farcall_pool_descriptor(top->pool), .events = POLLIN},
                               {.fd = timer, .events = POLLIN}};
    while (code == GO_ON) {
        if (poll(watched, 4, -1) <= 0)
            continue;
        if (watched[0].revents)
            code = read_signal(top, signals);
        else if (watched[1].revents)
            code = read_keys(top);
        else
            code = watched[2].revents ? take_answer(top) : tick(top, timer);
        bool is_about_to_hear = watched[3].revents && top->seconds_unanswered < PATIENCE_SECONDS;
        if (code == GO_ON && !is_about_to_hear)
            draw(top);
    }
    restore_terminal(top);
    cli_stop_watching_signals(signals);
    close(timer);
    return code;
}

static int run(const struct cli_call *call) {
    static char screenful[1 << 16]; /* a frame that is written at once does not flicker */
    bool is_live = !call->json && cli_is_screen(stdout);
    struct top top = {0};
    int code;
    if (is_live) {
        setvbuf(stdout, screenful, _IOFBF, sizeof screenful);
        farcall_options_on_notice(call->options, keep_notice, &top);
    }
    if ((top.pool = cli_attach_to_watch(call, &code)))
        code = is_live ? watch(&top) : cli_show_pool_status(call, top.pool);
    farcall_pool_close(top.pool);
    farcall_future_free(top.asked);
    farcall_future_free(top.shown);
    return top.error ? cli_fail(call, top.error) : code;
}

const struct cli_command cli_top = {
    .name = "top",
    .operands = "[NAME]",
    .summary = "watch a pool live",
    .description =
        "Shows what `farcall status` shows, anew each second. q quits; the arrows, PgUp,\n"
        "PgDn, Home and End scroll the workers. Away from a terminal it prints once.\n",
    .examples = "  farcall top\n"
                "  farcall top big\n",
    .run = run,
};
