/* Results go to standard output and all else to standard error, where notices from the pool's
 * thread share the last line with the progress bar. */
#include "launcher/cli/cli.h"

#include <math.h>
#include <stdarg.h>

static bool status_is_shown; /* under the lock of stderr */
FILE *cli_json_copy;

/* The janitor gives the allocation back. */
void *cli_allocated(void *memory) {
    if (memory)
        return memory;
    cli_notice(NULL, FARCALL_NOTE, "error: out of memory");
    _exit(1);
}

char **cli_argv(const struct fc_words *words) {
    return words->failed ? cli_allocated(NULL) : words->items;
}

/* In UTF-8, the controls from 0x80 to 0x9f begin with 0xc2. */
static bool is_plain(const unsigned char *at) {
    if (*at == 0xc2)
        return at[1] >= 0xa0;
    return *at == '\n' || *at == '\t' || (*at >= ' ' && *at != 0x7f);
}

static void write_escaped(FILE *stream, const char *text, const char *before, const char *after) {
    const unsigned char *at = (const unsigned char *)text;
    while (*at) {
        const unsigned char *plain = at;
        while (is_plain(at))
            at++;
        fwrite(plain, 1, (size_t)(at - plain), stream);
        for (int bytes = *at == 0xc2 && at[1] >= 0x80 ? 2 : 1; bytes && *at; bytes--)
            fprintf(stream, "%s\\x%02x%s", before, *at++, after);
    }
}

void cli_write_text(FILE *stream, const char *text) {
    write_escaped(stream, text, "", "");
}

void cli_write_line(FILE *stream, const char *text) {
    cli_write_text(stream, text);
    fputc('\n', stream);
}

/* A control character is always within single quotes, which $'...' interrupts. */
void cli_print_command(const char *line) {
    write_escaped(stdout, line, "'$'", "''");
    putchar('\n');
}

/* A carriage return reaches only its own line, and progress bars need it. */
void cli_write_to_terminal(FILE *stream, const char *text, size_t size) {
    for (const char *at = text; at < text + size;) {
        size_t length = strcspn(at, "\r");
        char *piece = cli_allocated(strndup(at, length));
        cli_write_text(stream, piece);
        free(piece);
        at += length;
        if (at < text + size)
            fputs(*at++ ? "\r" : "\\x00", stream);
    }
}

int cli_flush(void) {
    static int first_failure;
    if ((fflush(stdout) || ferror(stdout)) && !first_failure)
        first_failure = errno ? errno : EIO;
    return first_failure;
}

void cli_print_json(const farcall_value *value) {
    char *line = farcall_value_to_json(value);
    puts(line ? line : "{\"error\":{\"code\":\"no_memory\",\"message\":\"out of memory\"}}");
    farcall_free(line);
}

void cli_print_json_text(const char *key, const char *text) {
    farcall_value *map = farcall_value_map();
    farcall_value_put(map, key, farcall_value_string(text));
    cli_print_json(map);
    farcall_value_free(map);
}

void cli_copy_json(const farcall_value *value) {
    char *line = cli_json_copy ? cli_allocated(farcall_value_to_json(value)) : NULL;
    if (line)
        fprintf(cli_json_copy, "%s\n", line);
    farcall_free(line);
}

const char *cli_number_text(char text[32], const farcall_value *number) {
    double real = farcall_value_as_float(number);
    char *json = number && isfinite(real) ? farcall_value_to_json(number) : NULL;
    if (json || !number)
        fc_copy_text(text, 32, json ? json : "");
    else
        snprintf(text, 32, "%.17g", isnan(real) ? NAN : real);
    farcall_free(json);
    return text;
}

void cli_show_status(const char *line) {
    flockfile(stderr);
    if (*line || status_is_shown)
        fprintf(stderr, "\r%s\033[K", line);
    status_is_shown = *line;
    funlockfile(stderr);
}

/* What is in backticks is to be copied, so it counts as one word. */
static size_t word_length(const char *text) {
    const char *at = text;
    for (bool is_quoted = false; *at && (is_quoted || *at != ' '); at++)
        is_quoted ^= *at == '`' && (is_quoted || strchr(at + 1, '`'));
    return (size_t)(at - text);
}

/* A terminal would break the line within a word. Text that has lines of its own keeps them. */
static void write_message(FILE *line, const char *text, size_t column) {
    bool may_wrap = column && !strchr(text, '\n');
    size_t columns = may_wrap ? (size_t)cli_window_of(stderr).columns : 0;
    char *copy = columns ? strdup(text) : NULL;
    for (char *at = copy; at && *at;) {
        size_t length = 1 + word_length(at + 1);
        column += length;
        if (*at == ' ' && column > columns) {
            *at = '\n';
            column = length - 1;
        }
        at += length;
    }
    cli_write_text(line, copy ? copy : text);
    free(copy);
}

/* In one write, so that commands that share a log do not cut into each other's lines. */
static void say(const char *label, const char *colour, const char *text) {
    char *whole = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&whole, &size), *line = memory ? memory : stderr;
    flockfile(stderr);
    cli_show_status("");
    if (colour && cli_has_colour(stderr))
        fprintf(line, "\033[%sm%s\033[0m", colour, label);
    else
        fputs(label, line);
    write_message(line, text, strlen(label));
    fputc('\n', line);
    if (memory && fclose(memory) == 0)
        fwrite(whole, 1, size, stderr);
    funlockfile(stderr);
    free(whole);
}

void cli_notice(void *context, farcall_level level, const char *text) {
    (void)context;
    if (level == FARCALL_WARNING)
        say("farcall: warning: ", "33", text);
    else
        say(level == FARCALL_NOTE ? "farcall: " : "", NULL, text);
}

void cli_note(farcall_level level, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    text = cli_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    cli_notice(NULL, level, text);
    free(text);
}

void cli_say_error(const char *text) {
    say("farcall: error: ", "31", text);
}

farcall_value *cli_describe_error(farcall_status status, const char *message) {
    farcall_value *error = farcall_value_map();
    farcall_value_put(error, "code", farcall_value_string(farcall_status_name(status)));
    farcall_value_put(error, "message", farcall_value_string(message));
    return error;
}

farcall_value *cli_failed_reply(farcall_status status, const char *message) {
    farcall_value *reply = farcall_value_map();
    farcall_value_put(reply, "error", cli_describe_error(status, message));
    return cli_allocated(reply);
}

int cli_fail_as(const struct cli_call *call, farcall_status status, const char *message) {
    cli_say_error(message);
    if (call->json || cli_json_copy) {
        farcall_value *reply = cli_failed_reply(status, message);
        (call->json ? cli_print_json : cli_copy_json)(reply);
        farcall_value_free(reply);
    }
    return farcall_status_exit_code(status);
}

int cli_fail(const struct cli_call *call, farcall_error *error) {
    int code = cli_fail_as(call, farcall_error_status(error), farcall_error_message(error));
    farcall_error_free(error);
    return code;
}

int cli_refuse(const struct cli_call *call, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return cli_fail_as(call, FARCALL_BAD_INPUT, message);
}

const char *cli_with_prefix(char text[16], double number) {
    const char *prefix = " kMGTPE";
    for (; number >= 999.5 && prefix[1]; prefix++)
        number /= 1000;
    snprintf(text, 16, "%.3g %.*s", number, *prefix != ' ', prefix);
    return text;
}
