/* What the terminal behind a stream can show, if there is one. */
#include "launcher/cli/cli.h"

#include <sys/ioctl.h>

enum {
    USUAL_COLUMNS = 80
};

bool cli_is_screen(FILE *stream) {
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool cli_has_colour(FILE *stream) {
    return cli_is_screen(stream) && getenv("TERM") && !fc_variable("NO_COLOR");
}

bool cli_has_unicode(void) {
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *locale = fc_variable(names[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct cli_window cli_window_of(FILE *stream) {
    struct winsize size = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &size); /* a failure leaves the zeros */
    return (struct cli_window){size.ws_row, size.ws_col};
}

int cli_columns(FILE *stream) {
    int columns = cli_window_of(stream).columns;
    return columns ? columns : USUAL_COLUMNS;
}
