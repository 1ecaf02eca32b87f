/* Finding the valid word that a mistyped one was meant to be. Only a near miss counts: a word that
 * is merely the least unlike would send the user the wrong way. */
#ifndef FC_OPTIONS_NEAREST_H
#define FC_OPTIONS_NEAREST_H

#include <stddef.h>

struct fc_nearest {
    const char *word;
    size_t length;
    char best[64]; /* empty while no candidate is near */
    size_t best_cost;
    char question[96];
};

struct fc_nearest fc_nearest_to(const char *word, size_t length);
void fc_nearest_consider(struct fc_nearest *nearest, const char *candidate, size_t length);

/* For a message: "; did you mean 'WORD'?", or `otherwise` if nothing is near. */
const char *fc_nearest_question(struct fc_nearest *nearest, const char *otherwise);

/* The word's position among `choices`, which are between bars; else -1, and the nearest is found.
 */
int fc_find_choice(const char *choices, struct fc_nearest *nearest);

#endif
