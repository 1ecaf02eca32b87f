#include "launcher/call/init.h"

#include "launcher/call/library.h"

#include <stdlib.h>

bool fc_init_read(const farcall_options *options, farcall_value **init, farcall_error **error) {
    const char *text = fc_option_text(options, FC_OPT_INIT);
    const char *colon = text ? strrchr(text, ':') : NULL;
    if (!text)
        return true;
    if (!colon || colon == text || !colon[1])
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--init takes a library and a function, as in ./libfit.so:load");
    char *path = strndup(text, (size_t)(colon - text));
    farcall_value *assets, *target;
    if (path && fc_library_resolve(path, colon + 1, &assets, &target, error)) {
        *init = fc_list_of_one(fc_value_share(farcall_value_at(assets, 0)));
        farcall_value_append(*init, target);
        farcall_value_free(assets);
    }
    free(path);
    return (*init && !(*init)->incomplete) || fc_fail_no_memory(error);
}
