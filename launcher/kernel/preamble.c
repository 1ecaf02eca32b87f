/* What options put before a kernel's own text. As it is part of the source, all that changes the
 * compiled code also changes the cache's key, and reaches any host that compiles. */
#include "launcher/kernel/source.h"

#include "launcher/options/statistics.h"
#include "proto/support/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void add_settings(struct fc_buffer *source, const farcall_options *options) {
    if (fc_option_is(options, FC_OPT_GENERATOR, "sobol"))
        fc_buffer_printf(source, FC_SETTING_MARK "SOBOL_REPLICATES %" PRIu64 "\n",
                         fc_option_whole(options, FC_OPT_REPLICATES));
    if (fc_option_has(options, FC_OPT_CHECK))
        fc_buffer_add_text(source, FC_SETTING_MARK "CHECK 1\n");
}

static void add_macros(struct fc_buffer *source, const farcall_options *options) {
    for (size_t i = 0; i < options->count; i++) {
        char name[FC_NAME_BYTES];
        const char *value = fc_option_named_value(options, FC_OPT_DEFINE, i, name);
        if (value)
            fc_buffer_printf(source, "#line 1 \"--define\"\n#define %s %s\n", name, value);
    }
}

static char *read_own(const char *path, const farcall_options *options, farcall_error **error) {
    if (!path)
        return fc_source_from_expression(fc_option_text(options, FC_OPT_EXPR), options, error);
    if (strcmp(path, FC_SOURCE_TEXT_NAME) == 0 && fc_option_has(options, FC_OPT_SOURCE))
        return fc_source_from_text(fc_option_text(options, FC_OPT_SOURCE), error);
    return fc_source_from_file(path, error);
}

char *fc_source_for_job(const char *path, const farcall_options *options, farcall_error **error) {
    char *own = read_own(path, options, error);
    if (!own)
        return NULL;
    struct fc_buffer source = {0};
    add_settings(&source, options);
    if (options)
        add_macros(&source, options);
    fc_buffer_add_text(&source, own);
    free(own);
    char *text = fc_buffer_take(&source);
    if (!text)
        fc_error_set_no_memory(error);
    return text;
}
