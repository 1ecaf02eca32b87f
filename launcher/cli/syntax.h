/* A typed line. Quotes and backslashes work as in sh, and ~/ is the home folder; nothing else is
 * expanded. | > 2> and < count only at the start of a word, so `--expr 4*(u0>.5)` needs no
 * quotes. */
#ifndef FC_CLI_SYNTAX_H
#define FC_CLI_SYNTAX_H

#include "launcher/cli/cli.h"

struct cli_sentence {
    struct fc_words words;
    char *plumbing;           /* from the first pipe or redirection on, for sh; or NULL */
    const char *foreign_sign; /* the first that sh has and this has not, such as &&; or NULL */
    bool is_in_background;
    char open_quote;
    char *unfinished; /* the last word, unless a space follows it; or NULL */
};

struct cli_sentence cli_parse_sentence(const char *line);
void cli_sentence_release(struct cli_sentence *sentence);

/* help/complete.c */
struct cli_completion {
    cli_commands *table;
    struct fc_words choices; /* each begins with the stem */
    char *stem;              /* what has been typed of the last word, after any --flag= */
    char open_quote;
    bool wants_file;
};

/* For the end of a line, less the word "farcall". `more_commands` ends with NULL, or is NULL. */
struct cli_completion cli_complete(cli_commands *table, const char *line,
                                   const char *const *more_commands);
void cli_completion_release(struct cli_completion *completion);

#endif
