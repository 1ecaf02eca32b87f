/* What one cell of a table says, read the same in every locale. */
#ifndef FC_ARRAYS_NUMERALS_H
#define FC_ARRAYS_NUMERALS_H

#include "launcher/arrays/elements.h"
#include "launcher/arrays/rows.h"

/* A cell that is a number: its value is digits × 10^exponent, unless it is a word. */
struct fc_numeral {
    struct fc_cell unsigned_text;
    bool is_negative;
    uint64_t digits;
    long exponent;
    bool has_lost_digits; /* there were more than 64 bits hold */
    char mark;            /* the decimal point or comma, or 0 */
    bool may_be_grouped;  /* as in 1,234, where the mark could also set off thousands */
    bool is_word;         /* nan, inf, true or false */
    double meaning;       /* of the word */
};

/* False if the cell is no number. */
bool fc_numeral_parse(struct fc_cell cell, struct fc_numeral *numeral);

/* False if the dtype cannot hold it. Integers are exact, and floats are rounded as by NumPy. */
bool fc_numeral_store(const struct fc_numeral *numeral, farcall_dtype dtype, void *element);

/* Whether the cell is, or was meant as, a value: 12, but also 5%, $3 and N/A. A row with such a
 * cell is never passed over as a heading. */
bool fc_looks_like_value(struct fc_cell cell);

/* For a cell that is no number: what to do about it, or NULL if there is no telling. */
const char *fc_advise_on_cell(struct fc_cell cell);

#endif
