/* The value of an array's extent in a kernel's source, found with no compiler: whole numbers, the
 * source's own macros and enum constants, + - * / << and parentheses.
 *
 * Of several definitions of a name it takes the first, as it does not follow #if. So whoever
 * compiles the source has the compiler confirm the value. */
#ifndef FC_PROTO_EXTENT_H
#define FC_PROTO_EXTENT_H

#include "proto/tokens.h"

#include <stdint.h>

/* Each name takes a search of the source, so all of a source's extents may have only so many. */
#define FC_MOST_EXTENT_NAMES 1024

struct fc_extent_reader {
    const char *source;
    unsigned names_left;
    struct fc_span unknown; /* after a failure, the name that has no value; or empty */
};

/* Leaves the lexer before the first token that cannot go on the expression. */
bool fc_extent_read(struct fc_extent_reader *reader, struct fc_lexer *lexer, int64_t *value);

#endif
