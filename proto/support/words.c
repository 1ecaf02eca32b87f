#include "proto/support/words.h"

#include "proto/support/array.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void adopt_word(struct fc_words *words, char *word) {
    char **items =
        word ? fc_grow(words->items, &words->capacity, words->count + 2, sizeof word) : NULL;
    if (!items) {
        free(word);
        words->failed = true;
        return;
    }
    words->items = items;
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void fc_words_add(struct fc_words *words, const char *word) {
    adopt_word(words, strdup(word));
}

void fc_words_printf(struct fc_words *words, const char *format, ...) {
    char *word;
    va_list arguments;
    va_start(arguments, format);
    adopt_word(words, vasprintf(&word, format, arguments) < 0 ? NULL : word);
    va_end(arguments);
}

void fc_words_add_all(struct fc_words *words, char *const *list) {
    for (; list && *list; list++)
        fc_words_add(words, *list);
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

/* Returns where the word ends, or NULL inside a quote. */
static const char *read_word(const char *at, struct fc_buffer *word) {
    char quote = 0;
    for (; *at && (quote || !is_blank(*at)); at++) {
        if (*at == quote) {
            quote = 0;
        } else if (!quote && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else {
            if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
                at++;
            fc_buffer_add(word, at, 1);
        }
    }
    return quote ? NULL : at;
}

bool fc_words_split(struct fc_words *words, const char *text) {
    while (text && *text) {
        if (is_blank(*text)) {
            text++;
            continue;
        }
        struct fc_buffer word = {0};
        text = read_word(text, &word);
        adopt_word(words, fc_buffer_take(&word));
    }
    return text != NULL;
}

void fc_words_drop(struct fc_words *words, const char *pattern) {
    size_t kept = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (fnmatch(pattern, words->items[i], 0) == 0)
            free(words->items[i]);
        else
            words->items[kept++] = words->items[i];
    }
    words->count = kept;
    if (words->items)
        words->items[kept] = NULL;
}

static char **find_variable(const struct fc_words *words, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < words->count; i++)
        if (strncmp(words->items[i], name, length) == 0 && words->items[i][length] == '=')
            return &words->items[i];
    return NULL;
}

const char *fc_words_variable(const struct fc_words *words, const char *name) {
    char **word = find_variable(words, name);
    const char *value = word ? *word + strlen(name) + 1 : "";
    return *value ? value : NULL;
}

void fc_words_set_variable(struct fc_words *words, const char *name, const char *value) {
    char **old = find_variable(words, name), *word;
    if (asprintf(&word, "%s=%s", name, value) < 0) {
        words->failed = true;
    } else if (old) {
        free(*old);
        *old = word;
    } else {
        adopt_word(words, word);
    }
}

void fc_words_assign(struct fc_words *words, const char *name_and_value) {
    char *name = strdup(name_and_value), *value = name;
    strsep(&value, "=");
    if (name)
        fc_words_set_variable(words, name, value ? value : "");
    words->failed |= !name;
    free(name);
}

void fc_words_release(struct fc_words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct fc_words){0};
}

void fc_quote_word(struct fc_buffer *into, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@";
    if (*word && !word[strspn(word, plain)]) {
        fc_buffer_add_text(into, word);
        return;
    }
    fc_buffer_add_text(into, "'");
    for (; *word; word++) {
        if (*word == '\'')
            fc_buffer_add_text(into, "'\\''");
        else
            fc_buffer_add(into, word, 1);
    }
    fc_buffer_add_text(into, "'");
}

void fc_quote_words(struct fc_buffer *into, char *const *list) {
    for (size_t i = 0; list && list[i]; i++) {
        if (i)
            fc_buffer_add_text(into, " ");
        fc_quote_word(into, list[i]);
    }
}
