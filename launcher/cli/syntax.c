#include "launcher/cli/syntax.h"

#define SPACES " \t\r\n"

static bool is_alone(const char *at, const char *word) {
    return strcspn(at, SPACES) == strlen(word) && fc_starts_with(at, word);
}

static bool is_plumbing(const char *at) {
    return strchr("|<>", *at) || (strchr("12", *at) && at[1] == '>');
}

/* Passed on as a word, it would quietly do something else than in sh. */
static const char *foreign_sign(const char *word, const char *end) {
    static const char *const signs[] = {"&&", "||", "&>", "&"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (fc_starts_with(word, signs[i]))
            return signs[i];
    return end[-1] == ';' && (end - word == 1 || end[-2] != '\\') ? ";" : NULL;
}

static bool is_end(const char *at) {
    const char *next = at + strspn(at, SPACES);
    return !*next || (*next == '#' && next > at);
}

/* Returns where the word ends. */
static const char *read_word(const char *at, struct fc_buffer *word, char *quote) {
    const char *home = getenv("HOME");
    if (home && *at == '~' && (at[1] == '/' || is_alone(at, "~"))) {
        fc_buffer_add_text(word, home);
        at++;
    }
    for (; *at && (*quote || !(strchr(SPACES, *at) || (*at == '&' && is_end(at + 1)))); at++) {
        if (*at == '\\' && at[1] && (!*quote || (*quote == '"' && strchr("\"\\$`", at[1]))))
            fc_buffer_add(word, ++at, 1);
        else if (*quote ? *at == *quote : *at == '"' || *at == '\'')
            *quote = (char)(*quote ? '\0' : *at);
        else
            fc_buffer_add(word, at, 1);
    }
    return at;
}

struct cli_sentence cli_parse_sentence(const char *line) {
    struct cli_sentence sentence = {0};
    const char *at = line, *plumbing = NULL;
    while (*(at += strspn(at, SPACES)) && *at != '#' && !(*at == '&' && is_end(at + 1))) {
        struct fc_buffer word = {0};
        const char *start = at;
        at = read_word(at, &word, &sentence.open_quote);
        char *text = cli_allocated(fc_buffer_take(&word));
        if (!plumbing && !sentence.foreign_sign)
            sentence.foreign_sign = foreign_sign(start, at);
        if (!plumbing && is_plumbing(start))
            plumbing = start;
        if (!plumbing)
            fc_words_add(&sentence.words, text);
        if (*at)
            free(text);
        else
            sentence.unfinished = text;
    }
    cli_argv(&sentence.words); /* ends the command if memory has run out */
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
