/* A plain file with a line for each entry. Shells append to it, so several can run at once. */
#include "launcher/cli/shell/shell.h"

static FILE *open_history(const char *mode) {
    char *folder = farcall_state_folder("shell", NULL), path[PATH_MAX];
    FILE *file = folder ? fopen(fc_path_in(path, folder, "history"), mode) : NULL;
    farcall_free(folder);
    return file;
}

static void keep_the_newest(const struct fc_words *lines) {
    FILE *file = open_history("we");
    for (size_t i = lines->count - SHELL_HISTORY_LINES; file && i < lines->count; i++)
        fprintf(file, "%s\n", lines->items[i]);
    if (file)
        fclose(file);
}

struct fc_words shell_load_history(void) {
    struct fc_words lines = {0};
    FILE *file = open_history("re");
    char *line = NULL;
    size_t capacity = 0;
    while (file && getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\r\n")] = '\0';
        fc_words_add(&lines, line);
    }
    free(line);
    if (file)
        fclose(file);
    if (lines.count / 2 > SHELL_HISTORY_LINES)
        keep_the_newest(&lines);
    return lines;
}

void shell_add_to_history(const char *line) {
    FILE *file = open_history("ae");
    if (!file)
        return;
    fprintf(file, "%s\n", line);
    fclose(file);
}
