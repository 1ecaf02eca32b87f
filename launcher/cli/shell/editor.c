/* Line editing. libedit is opened here at run time, as linking it would make every command load
 * three more libraries. */
#include "launcher/cli/shell/shell.h"

#include <dlfcn.h>
#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <wchar.h>

/* clang-format off */
#define EACH_FUNCTION(DO) \
    DO(el_init) DO(el_end) DO(el_gets) DO(el_set) DO(el_line) DO(el_insertstr) DO(el_resize) \
    DO(el_source) DO(history_init) DO(history_end) DO(history)
/* clang-format on */

#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

/* There is one, since libedit's callbacks are given no context. */
static struct shell_editor {
    EACH_FUNCTION(DECLARE)
    struct shell *shell;
    EditLine *line;
    History *past;
    const char *prompt;
    char *text;
    bool is_reading;
} the_editor;

/* Debian's name for it, and everyone else's. */
static bool load(struct shell_editor *editor) {
    void *library = dlopen("libedit.so.2", RTLD_NOW);
    bool is_whole = library || (library = dlopen("libedit.so.0", RTLD_NOW));
#define FIND(name) is_whole = is_whole && (*(void **)&editor->name = dlsym(library, #name));
    EACH_FUNCTION(FIND)
    return is_whole;
}

static char *give_prompt(EditLine *line) {
    (void)line;
    return (char *)the_editor.prompt;
}

static bool read_byte(struct shell *shell, char *byte) {
    while (!shell->interruption) {
        shell_tell_news(shell);
        if (shell_await_event(shell, STDIN_FILENO, -1))
            return read(STDIN_FILENO, byte, 1) == 1;
    }
    return false;
}

static int read_character(EditLine *line, wchar_t *character) {
    mbstate_t state = {0};
    (void)line;
    for (char byte; read_byte(the_editor.shell, &byte);) {
        size_t result = mbrtowc(character, &byte, 1, &state);
        if (result == (size_t)-1)
            state = (mbstate_t){0};
        else if (result != (size_t)-2)
            return 1;
    }
    *character = L'\0';
    return 0;
}

static char *before_cursor(struct shell_editor *editor) {
    const LineInfo *info = editor->el_line(editor->line);
    return cli_allocated(strndup(info->buffer, (size_t)(info->cursor - info->buffer)));
}

static unsigned char complete(EditLine *line, int key) {
    struct fc_words choices = {0};
    char *typed = before_cursor(&the_editor),
         *addition = shell_complete(the_editor.shell->call->table, typed, &choices);
    unsigned char outcome = CC_ERROR;
    (void)key;
    if (*addition) {
        the_editor.el_insertstr(line, addition);
        outcome = CC_REFRESH;
    } else if (choices.count) {
        fputs("\n\033[J", stderr);
        shell_print_choices(&choices);
        outcome = CC_REDISPLAY;
    }
    fc_words_release(&choices);
    free(addition);
    free(typed);
    return outcome;
}

/* As in bash, where libedit's own differ. ~/.editrc comes after them. */
static void bind_keys(struct shell_editor *editor) {
    static const char *const keys[][2] = {{"^I", "complete"},
                                          {"^R", "em-inc-search-prev"},
                                          {"^W", "ed-delete-prev-word"},
                                          {"^U", "vi-kill-line-prev"},
                                          {"\\e[3~", "ed-delete-next-char"},
                                          {"\\e[1~", "ed-move-to-beg"},
                                          {"\\e[4~", "ed-move-to-end"},
                                          {"\\e[1;5C", "em-next-word"},
                                          {"\\e[1;5D", "ed-prev-word"}};
    editor->el_set(editor->line, EL_EDITOR, "emacs");
    editor->el_set(editor->line, EL_ADDFN, "complete", "Complete the word", complete);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        editor->el_set(editor->line, EL_BIND, keys[i][0], keys[i][1], NULL);
    editor->el_source(editor->line, NULL);
}

static void recall_history(struct shell_editor *editor) {
    struct fc_words lines = shell_load_history();
    HistEvent event;
    editor->history(editor->past, &event, H_SETSIZE, SHELL_HISTORY_LINES);
    editor->history(editor->past, &event, H_SETUNIQUE, 1);
    for (size_t i = 0; i < lines.count; i++)
        editor->history(editor->past, &event, H_ENTER, lines.items[i]);
    editor->el_set(editor->line, EL_HIST, editor->history, editor->past);
    fc_words_release(&lines);
}

/* The tarball's libedit cannot read the system's descriptions of terminals, so it brings its own.
 */
static EditLine *start_editing(struct shell_editor *editor) {
    bool was_told = getenv("TERMINFO_DIRS");
    const char *program = cli_own_program();
    char folders[PATH_MAX + 64];
    snprintf(folders, sizeof folders, ":%.*s../lib/farcall/terminfo",
             (int)(basename(program) - program), program);
    setenv("TERMINFO_DIRS", folders, 0);
    EditLine *line = cli_allocated(editor->el_init("farcall", stdin, stderr, stderr));
    if (!was_told)
        unsetenv("TERMINFO_DIRS");
    return line;
}

struct shell_editor *shell_editor_open(struct shell *shell) {
    struct shell_editor *editor = &the_editor;
    if (!load(editor)) {
        cli_note(FARCALL_WARNING, "no line editing, history or completion: %s", dlerror());
        return NULL;
    }
    /* In the C locale, what is not ASCII could not be typed. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "ANSI_X3.4-1968") == 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    editor->shell = shell;
    editor->line = start_editing(editor);
    editor->past = cli_allocated(editor->history_init());
    editor->el_set(editor->line, EL_PROMPT, give_prompt);
    editor->el_set(editor->line, EL_GETCFN, read_character);
    recall_history(editor);
    bind_keys(editor);
    return editor;
}

void shell_editor_close(struct shell_editor *editor) {
    if (!editor)
        return;
    editor->el_end(editor->line);
    editor->history_end(editor->past);
    free(editor->text);
}

const char *shell_editor_read(struct shell_editor *editor, const char *prompt) {
    HistEvent event;
    int count;
    editor->prompt = prompt;
    editor->is_reading = true;
    const char *text = editor->el_gets(editor->line, &count);
    editor->is_reading = false;
    if (!text || !strchr(text, '\n'))
        return NULL;
    free(editor->text);
    editor->text = cli_allocated(strndup(text, strcspn(text, "\n")));
    if (*text != ' ' && *editor->text &&
        editor->history(editor->past, &event, H_ENTER, editor->text) > 0)
        shell_add_to_history(editor->text);
    return editor->text;
}

void shell_editor_hide(struct shell_editor *editor) {
    if (!editor || !editor->is_reading)
        return;
    char *typed = before_cursor(editor);
    size_t cells = strlen(editor->prompt) + mbstowcs(NULL, typed, 0);
    for (size_t row = cells / (size_t)cli_columns(stderr); row; row--)
        fputs("\033[A", stderr);
    fputs("\r\033[J", stderr);
    editor->el_set(editor->line, EL_PREP_TERM, 0);
    free(typed);
}

void shell_editor_show(struct shell_editor *editor) {
    if (!editor || !editor->is_reading)
        return;
    editor->el_set(editor->line, EL_PREP_TERM, 1);
    editor->el_set(editor->line, EL_REFRESH);
}

void shell_editor_resize(struct shell_editor *editor) {
    if (!editor)
        return;
    shell_editor_hide(editor);
    editor->el_resize(editor->line);
    shell_editor_show(editor);
}
