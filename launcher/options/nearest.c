#include "launcher/options/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    LONGEST = 32
};

/* Words from other tools, which no count of edits would connect with ours. */
static const char *const synonyms[][2] = {
    {"float", "f32"},     {"float32", "f32"},     {"single", "f32"},      {"double", "f64"},
    {"float64", "f64"},   {"avg", "mean"},        {"average", "mean"},    {"stddev", "std"},
    {"sem", "stderr"},    {"gaussian", "normal"}, {"gauss", "normal"},    {"cuda", "gpu"},
    {"slurm", "srun"},    {"ntasks", "workers"},  {"np", "workers"},      {"jobs", "workers"},
    {"samples", "count"}, {"size", "count"},      {"queue", "partition"}, {"sigma", "stddev"},
    {"mu", "mean"},       {"total", "sum"},       {"sd", "std"},          {"stdev", "std"},
};

static bool same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters added, dropped, changed or swapped with a neighbour. */
static size_t edits(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t table[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t cost = i + j;
            if (i && j) {
                size_t by_change = table[i - 1][j - 1] + !same(a[i - 1], b[j - 1]);
                size_t by_gap = MIN(table[i - 1][j], table[i][j - 1]) + 1;
                cost = MIN(by_change, by_gap);
            }
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                cost = MIN(cost, table[i - 2][j - 2] + 1);
            table[i][j] = cost;
        }
    }
    return table[a_length][b_length];
}

static bool spells(const char *text, size_t length, const char *word) {
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

/* Two edits make most short words into others, as "median" into "mean". */
static size_t most_edits(size_t shorter_length) {
    if (shorter_length >= 8)
        return 2;
    return shorter_length >= 2 ? 1 : 0;
}

/* SIZE_MAX for a candidate that is not near. */
static size_t cost_of(const char *word, size_t length, const char *candidate, size_t size) {
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (spells(word, length, synonyms[i][0]) && spells(candidate, size, synonyms[i][1]))
            return 0;
    size_t count = edits(word, MIN(length, LONGEST), candidate, MIN(size, LONGEST));
    size_t shorter = MIN(length, size);
    bool one_begins_the_other = shorter > 2 && strncasecmp(word, candidate, shorter) == 0;
    if (one_begins_the_other)
        return count;
    return count <= most_edits(shorter) ? LONGEST * count : SIZE_MAX;
}

struct fc_nearest fc_nearest_to(const char *word, size_t length) {
    return (struct fc_nearest){.word = word, .length = length, .best_cost = SIZE_MAX};
}

void fc_nearest_consider(struct fc_nearest *nearest, const char *candidate, size_t length) {
    size_t cost = cost_of(nearest->word, nearest->length, candidate, length);
    if (cost < nearest->best_cost) {
        nearest->best_cost = cost;
        snprintf(nearest->best, sizeof nearest->best, "%.*s", (int)length, candidate);
    }
}

const char *fc_nearest_question(struct fc_nearest *nearest, const char *otherwise) {
    if (!*nearest->best)
        return otherwise;
    snprintf(nearest->question, sizeof nearest->question, "; did you mean '%s'?", nearest->best);
    return nearest->question;
}

int fc_find_choice(const char *choices, struct fc_nearest *nearest) {
    for (int position = 0; *choices; position++) {
        size_t length = strcspn(choices, "|");
        if (length == nearest->length && strncmp(choices, nearest->word, length) == 0)
            return position;
        fc_nearest_consider(nearest, choices, length);
        choices += length + (choices[length] == '|');
    }
    return -1;
}
