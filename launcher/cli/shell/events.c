/* The shell's one loop: signals, its pool's news, and input. */
#include "launcher/cli/shell/shell.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

static void suspend(struct shell *shell) {
    shell_editor_hide(shell->editor);
    cli_suspend();
    shell_editor_show(shell->editor);
    shell_editor_resize(shell->editor);
}

/* What a key has sent has reached the foreground too. */
static void interrupt(struct shell *shell, int number, bool is_from_key) {
    shell->interruption = number;
    if (shell->foreground && !is_from_key)
        cli_child_signal(shell->foreground, number);
    if (shell->is_interactive && (number == SIGINT || number == SIGQUIT))
        return;
    shell->is_leaving = true;
    shell->code = 128 + number;
}

static void take_signals(struct shell *shell) {
    for (struct signalfd_siginfo signal; read(shell->signals, &signal, sizeof signal) > 0;) {
        int number = (int)signal.ssi_signo;
        if (number == SIGWINCH)
            shell_editor_resize(shell->editor);
        else if (number == SIGTSTP)
            suspend(shell);
        else if (number != SIGCHLD)
            interrupt(shell, number, number != SIGHUP && signal.ssi_code == SI_KERNEL);
    }
}

bool shell_await_event(struct shell *shell, int input, int milliseconds) {
    struct shell_pool *own = &shell->own;
    struct pollfd watched[] = {
        {.fd = input, .events = POLLIN},
        {.fd = shell->signals, .events = POLLIN},
        {.fd = own->bell, .events = POLLIN},
        {.fd = own->handle ? farcall_pool_descriptor(own->handle) : -1, .events = POLLIN}};
    poll(watched, sizeof watched / sizeof *watched, milliseconds);
    take_signals(shell);
    eventfd_read(own->bell, &(eventfd_t){0});
    while (own->handle && farcall_pool_next_finished(own->handle, 0))
        continue;
    /* Whoever asked for its end is waiting for this. Its futures stay, to tell of it. */
    if (own->handle && farcall_future_wait(own->end, 0)) {
        farcall_pool_close(own->handle);
        own->handle = NULL;
    }
    /* Ctrl-C drops what has been typed, and a read would then wait. */
    return watched[0].revents && !watched[1].revents;
}

void shell_tell_news(struct shell *shell) {
    if (!shell_pool_has_news(shell) && !shell_jobs_have_news(shell))
        return;
    shell_editor_hide(shell->editor);
    shell_tell_pool_news(shell);
    shell_tell_jobs_news(shell);
    shell_editor_show(shell->editor);
}

void shell_note_failure(struct shell *shell, const char *place, int code) {
    if (!code || shell->is_interactive || shell->is_leaving)
        return;
    shell->is_leaving = code == 128 + SIGPIPE; /* nobody reads the results any more */
    if (!shell->is_leaving)
        cli_note(FARCALL_NOTE, "%sthe line failed with status %d", place, code);
    shell->code = shell->code ? shell->code : code;
}
