/* A line that is typed at the shell: as a command, and as what Tab completes. Nothing is run. */
#include "launcher/cli/shell/shell.h"
#include "tests/fuzz/fuzz.h"

static void add_quoted(struct fc_buffer *line, const char *word) {
    fc_buffer_add_text(line, " '");
    for (; *word; word++) {
        if (*word == '\'')
            fc_buffer_add_text(line, "'\\''");
        else
            fc_buffer_add(line, word, 1);
    }
    fc_buffer_add_text(line, "'");
}

/* Whatever is in quotes stays text: it starts no pipe, job or comment. */
static void survives_quoting(const struct fc_words *words) {
    struct fc_buffer line = {0};
    for (size_t i = 0; i < words->count; i++)
        add_quoted(&line, words->items[i]);
    struct cli_sentence again = cli_parse_sentence(fc_buffer_text(&line));
    CHECK(!again.plumbing && !again.foreign_sign && !again.is_in_background && !again.open_quote);
    CHECK(again.words.count == words->count);
    for (size_t i = 0; i < words->count; i++)
        CHECK(strcmp(again.words.items[i], words->items[i]) == 0);
    cli_sentence_release(&again);
    fc_buffer_release(&line);
}

static void read_as_command(const struct fc_words *words) {
    struct cli_call call;
    farcall_error *error = NULL;
    bool is_read = cli_read_call(&call, cli_all_commands, words->count, words->items, &error);
    CHECK(!is_read || (call.command && !error));
    farcall_error_free(error);
    cli_release_call(&call);
}

void fuzz_one(const char *data, size_t size) {
    struct fc_words choices = {0};
    struct cli_sentence sentence = cli_parse_sentence(data);
    (void)size;
    CHECK(!sentence.plumbing || strstr(data, sentence.plumbing));
    survives_quoting(&sentence.words);
    if (sentence.words.count)
        read_as_command(&sentence.words);
    cli_sentence_release(&sentence);

    char *addition = shell_complete(cli_all_commands, data, &choices);
    CHECK(!*addition || !choices.count);
    free(addition);
    fc_words_release(&choices);
}
