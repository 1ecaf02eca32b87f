#include "launcher/kernel/names.h"

#include "launcher/options/nearest.h"
#include "proto/support/buffer.h"

#include <string.h>

bool fc_refuse_name(const char *what, const char *name, const struct fc_names *names,
                    const char *kernel, farcall_error **error) {
    if (!names->count)
        return fc_fail(error, FARCALL_BAD_INPUT, "unknown %s '%s': %s has none", what, name,
                       kernel);
    struct fc_nearest nearest = fc_nearest_to(name, strlen(name));
    struct fc_buffer all = {0};
    for (unsigned k = 0; k < names->count; k++) {
        fc_nearest_consider(&nearest, names->items[k], strlen(names->items[k]));
        fc_buffer_printf(&all, "%s%s", k ? ", " : "", names->items[k]);
    }
    fc_error_set(error, FARCALL_BAD_INPUT, "unknown %s '%s'%s %s has %s", what, name,
                 fc_nearest_question(&nearest, "."), kernel, fc_buffer_text(&all));
    fc_buffer_release(&all);
    return false;
}
