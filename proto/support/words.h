/* A growing list of strings, as exec takes its arguments and environment. All zero is empty.
 * A failed allocation sticks in `failed`. */
#ifndef FC_SUPPORT_WORDS_H
#define FC_SUPPORT_WORDS_H

#include "proto/support/buffer.h"

struct fc_words {
    char **items; /* ends with NULL */
    size_t count, capacity;
    bool failed;
};

void fc_words_add(struct fc_words *words, const char *word);
void fc_words_printf(struct fc_words *words, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds each of a NULL-terminated list, which may itself be NULL. */
void fc_words_add_all(struct fc_words *words, char *const *list);

/* Splits as a shell does, minding quotes and backslashes, but expands nothing.
 * False when a quote is left open. */
bool fc_words_split(struct fc_words *words, const char *text);

/* Drops the words that match a shell pattern, such as "PREFIX_*" or "NAME=*". */
void fc_words_drop(struct fc_words *words, const char *pattern);

/* For a list of NAME=VALUE words. A variable that is empty reads as NULL, like one that is unset.
 */
const char *fc_words_variable(const struct fc_words *words, const char *name);
void fc_words_set_variable(struct fc_words *words, const char *name, const char *value);
void fc_words_assign(struct fc_words *words, const char *name_and_value); /* as NAME=VALUE */

void fc_words_release(struct fc_words *words);

/* Write text that a shell reads back as exactly these words. */
void fc_quote_word(struct fc_buffer *into, const char *word);
void fc_quote_words(struct fc_buffer *into, char *const *list);

#endif
