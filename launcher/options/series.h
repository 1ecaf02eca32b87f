/* The values of a --param: a comma list of numbers and ranges LO:HI:STEP. */
#ifndef FC_OPTIONS_SERIES_H
#define FC_OPTIONS_SERIES_H

#include "launcher/options/options.h"

#include <stddef.h>

struct fc_series {
    double *values; /* the caller's to free, even after a failure */
    size_t count;   /* at most FARCALL_MAX_POINTS */
};

/* Whether the text is a list or a range, even one with a single value. */
bool fc_is_series(const char *text);

/* Errors are as in numbers.h. */
bool fc_parse_series(const char *text, struct fc_series *series, farcall_error **error);

/* A command's parameters may be any text. This checks that those of a kernel are series. */
bool fc_check_numeric_params(const farcall_options *options, farcall_error **error);

#endif
