/* The values of the options that say what a reduction is to work out, and on what. Errors are as in
 * numbers.h. */
#ifndef FC_OPTIONS_STATISTICS_H
#define FC_OPTIONS_STATISTICS_H

#include "kernels/reduction.h"
#include "launcher/options/options.h"
#include "proto/signature.h"

#define FC_MAX_LEVELS 32

/* Each of these has a name that is "" where none was given. */

struct fc_named_bins {
    char name[FC_NAME_BYTES];
    struct fc_bins bins;
    bool is_logarithmic;
};

struct fc_goal {
    char name[FC_NAME_BYTES];
    double standard_error;
    bool is_relative; /* then the error is in percent of the mean */
};

struct fc_control {
    char name[FC_NAME_BYTES];
    double mean;
};

struct fc_levels {
    unsigned count;
    double items[FC_MAX_LEVELS];
};

/* For an option that may be repeated. If the setting at this position is of it, and no later one
 * has the same name, this gives the name and returns what follows it. Otherwise NULL. */
const char *fc_option_named_value(const farcall_options *options, enum fc_option_id id,
                                  size_t position, char name[FC_NAME_BYTES]);

bool fc_parse_bins(const char *text, struct fc_named_bins *bins, farcall_error **error);
bool fc_parse_goal(const char *text, struct fc_goal *goal, farcall_error **error);
bool fc_parse_control(const char *text, struct fc_control *control, farcall_error **error);
bool fc_parse_levels(const char *text, struct fc_levels *levels, farcall_error **error);

bool fc_check_bins(const char *text, farcall_error **error);
bool fc_check_goal(const char *text, farcall_error **error);
bool fc_check_control(const char *text, farcall_error **error);
bool fc_check_levels(const char *text, farcall_error **error);
bool fc_check_data(const char *text, farcall_error **error);
bool fc_check_define(const char *text, farcall_error **error);

#endif
