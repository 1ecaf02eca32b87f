/* A kernel's parameters, outputs, tallies and data, read from its source.
 *
 * A kernel's source is one text: the user's file with its local includes in place, #line marks that
 * say where each part came from, and no comments or carriage returns. It may begin with settings:
 * lines that define a macro for Farcall's own headers, and so are compiled before those. */
#ifndef FC_PROTO_SIGNATURE_H
#define FC_PROTO_SIGNATURE_H

#include "kernels/user/limits.h"
#include "proto/error.h"

#include <farcall/value.h>

#define FC_SETTING_MARK "#define FC_"

#define FC_NAME_BYTES 64
#define FC_MAX_SOURCE_BYTES (4 << 20)

struct fc_names {
    unsigned count;
    char items[FC_MAX_PARAMS][FC_NAME_BYTES];
};

/* Of an output, whose numbers are some of a sample's columns; or of a tally, among all cells. */
struct fc_shape {
    uint32_t rank, extents[FC_MAX_EXTENTS];
    uint32_t first, size;
};

struct fc_signature {
    struct fc_names params, outputs, tallies, data;
    struct fc_shape output_shapes[FC_MAX_OUTPUTS], tally_shapes[FC_MAX_TALLIES];
    farcall_dtype data_types[FC_MAX_DATA];
    uint32_t columns, cells;
    bool may_skip;
};

/* Whether it has a few plain numbers for outputs and nothing else, so that they can be added up as
 * they are made. Any other kernel's samples are reduced by measures. */
bool fc_signature_is_narrow(const struct fc_signature *signature);

/* Fails with FARCALL_BAD_INPUT, naming the file and line. */
bool fc_signature_read(const char *source, struct fc_signature *signature, farcall_error **error);

/* What follows the settings. */
const char *fc_source_after_settings(const char *source);

/* Whether it has a setting, such as "CHECK". */
bool fc_source_has_setting(const char *source, const char *name);

/* The name's position, or -1. */
int fc_names_find(const struct fc_names *names, const char *name);

#endif
