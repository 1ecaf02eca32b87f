/* A kernel's parameters and outputs, read from its source.
 *
 * A kernel's source is one text: the user's file with its local includes in place, #line marks that
 * say where each part came from, and no comments or carriage returns. It may begin with settings:
 * lines that define a macro for Farcall's own headers, and so are compiled before those. */
#ifndef FC_PROTO_SIGNATURE_H
#define FC_PROTO_SIGNATURE_H

#include "kernels/user/limits.h"
#include "proto/error.h"

#define FC_SETTING_MARK "#define FC_"

#define FC_NAME_BYTES 64
#define FC_MAX_SOURCE_BYTES (4 << 20)

struct fc_names {
    unsigned count;
    char items[FC_MAX_PARAMS][FC_NAME_BYTES];
};

struct fc_signature {
    struct fc_names params, outputs;
};

/* Fails with FARCALL_BAD_INPUT, naming the file and line. */
bool fc_signature_read(const char *source, struct fc_signature *signature, farcall_error **error);

/* What follows the settings. */
const char *fc_source_after_settings(const char *source);

/* Whether it has a setting, such as "CHECK". */
bool fc_source_has_setting(const char *source, const char *name);

/* The name's position, or -1. */
int fc_names_find(const struct fc_names *names, const char *name);

#endif
