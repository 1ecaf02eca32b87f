#include "launcher/cli/syntax.h"

#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static bool is_alone(const char *at, const char *word) {
    return strcspn(at, SPACES) == strlen(word) && strncmp(at, word, strlen(word)) == 0;
}

static bool is_plumbing(const char *at) {
    return strchr("|<>", *at) || (strchr("12", *at) && at[1] == '>');
}

/* Passed on as a word, it would quietly do something else than in sh. */
static const char *foreign_sign(const char *word, const char *end) {
    static const char *const signs[] = {"&&", "||", "&>", "&"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strncmp(word, signs[i], strlen(signs[i])) == 0)
            return signs[i];
    return end[-1] == ';' && (end - word == 1 || end[-2] != '\\') ? ";" : NULL;
}

static bool is_end(const char *at) {
    const char *next = at + strspn(at, SPACES);
    return !*next || (*next == '#' && next > at);
}

/* Returns where the word ends. */
static const char *read_word(const char *at, FILE *word, char *quote) {
    if (*at == '~' && (at[1] == '/' || is_alone(at, "~")) && getenv("HOME")) {
        fputs(getenv("HOME"), word);
        at++;
    }
    for (; *at && (*quote || !(strchr(SPACES, *at) || (*at == '&' && is_end(at + 1)))); at++) {
        if (*at == '\\' && at[1] && (!*quote || (*quote == '"' && strchr("\"\\$`", at[1]))))
            fputc(*++at, word);
        else if (*quote ? *at == *quote : *at == '"' || *at == '\'')
            *quote = (char)(*quote ? '\0' : *at);
        else
            fputc(*at, word);
    }
    return at;
}

struct cli_sentence cli_parse_sentence(const char *line) {
    struct cli_sentence sentence = {0};
    const char *at = line, *plumbing = NULL;
    while (*(at += strspn(at, SPACES)) && *at != '#' && !(*at == '&' && is_end(at + 1))) {
        char *text;
        size_t size;
        FILE *word = cli_allocated(open_memstream(&text, &size));
        const char *start = at;
        at = read_word(at, word, &sentence.open_quote);
        fclose(word);
        if (!plumbing && !sentence.foreign_sign)
            sentence.foreign_sign = foreign_sign(start, at);
        plumbing = !plumbing && is_plumbing(start) ? start : plumbing;
        if (!plumbing)
            fc_words_add(&sentence.words, text);
        if (*at)
            free(text);
        else
            sentence.unfinished = text;
    }
    cli_argv(&sentence.words);
    sentence.is_in_background = *at == '&';
    if (plumbing)
        sentence.plumbing = cli_allocated(strndup(plumbing, (size_t)(at - plumbing)));
    return sentence;
}

void cli_sentence_release(struct cli_sentence *sentence) {
    fc_words_release(&sentence->words);
    free(sentence->plumbing);
    free(sentence->unfinished);
}
