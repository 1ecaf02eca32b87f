/* What the Tab key does. */
#include "launcher/cli/shell/shell.h"

#include <dirent.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    MOST_CHOICES_SHOWN = 120
};

/* These may begin a line, beside the commands. */
static const char *const shell_words[] = {"@all",    "cd",   "exit", "fg",
                                          "history", "quit", "use",  NULL};

static bool is_printable(const char *name) {
    for (; *name; name++)
        if ((unsigned char)*name < ' ' || *name == 0x7f)
            return false;
    return true;
}

/* Leaves the stem without its folder, like the choices. */
static void offer_files(struct cli_completion *completion) {
    char *slash = strrchr(completion->stem, '/'), *stem = completion->stem, text[PATH_MAX];
    snprintf(text, sizeof text, "%.*s", slash ? (int)(slash + 1 - stem) : 1, slash ? stem : ".");
    if (slash)
        memmove(stem, slash + 1, strlen(slash + 1) + 1);
    DIR *folder = opendir(text);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat facts;
        if (!fc_starts_with(entry->d_name, stem) || (*entry->d_name == '.' && !*stem) ||
            !is_printable(entry->d_name))
            continue;
        bool is_folder =
            !fstatat(dirfd(folder), entry->d_name, &facts, 0) && S_ISDIR(facts.st_mode);
        snprintf(text, sizeof text, "%s%s", entry->d_name, is_folder ? "/" : "");
        fc_words_add(&completion->choices, text);
    }
    if (folder)
        closedir(folder);
}

static size_t shared_length(const struct fc_words *choices) {
    const char *first = choices->items[0];
    size_t length = strlen(first);
    for (size_t i = 1; i < choices->count; i++)
        while (strncmp(first, choices->items[i], length) != 0 ||
               (length && (first[length] & 0xc0) == 0x80))
            length--;
    return length;
}

static void write_addition(struct fc_buffer *addition, const struct cli_completion *completion) {
    const char *first = completion->choices.items[0];
    size_t length = shared_length(&completion->choices);
    for (size_t i = strlen(completion->stem); i < length; i++) {
        if (!completion->open_quote && strchr(" '\"\\&#|<>;()$`*?", first[i]))
            fc_buffer_add_text(addition, "\\");
        fc_buffer_add(addition, &first[i], 1);
    }
    if (completion->choices.count > 1 || first[length - 1] == '/')
        return;
    if (completion->open_quote)
        fc_buffer_add(addition, &completion->open_quote, 1);
    if (!completion->wants_file || !strstr(first, ".so")) /* where :FUNCTION is to follow */
        fc_buffer_add_text(addition, " ");
}

static int by_name(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

char *shell_complete(cli_commands *table, const char *typed, struct fc_words *choices) {
    struct fc_buffer addition = {0};
    typed = cli_without_prefix("farcall ", typed + strspn(typed, " "));
    struct cli_completion completion = cli_complete(table, typed, shell_words);
    if (completion.wants_file && !completion.choices.count)
        offer_files(&completion);
    if (completion.choices.count) {
        qsort(completion.choices.items, completion.choices.count, sizeof(char *), by_name);
        write_addition(&addition, &completion);
    }
    if (!addition.size)
        fc_words_add_all(choices, completion.choices.items);
    cli_completion_release(&completion);
    return cli_allocated(fc_buffer_take(&addition));
}

void shell_print_choices(const struct fc_words *choices) {
    size_t shown = MIN(choices->count, MOST_CHOICES_SHOWN);
    size_t widest = 0;
    for (size_t i = 0; i < shown; i++)
        widest = MAX(widest, strlen(choices->items[i]));
    size_t fitting = ((size_t)cli_columns(stderr) + 1) / (widest + 2);
    struct cli_table table = {.columns = fitting ? fitting : 1};
    for (size_t i = 0; i < shown || i % table.columns; i++)
        cli_table_add(&table, "%s", i < shown ? choices->items[i] : "");
    cli_table_write(&table, stderr);
    if (shown < choices->count)
        fprintf(stderr, "and %zu more\n", choices->count - shown);
}
