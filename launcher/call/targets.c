#include "launcher/call/targets.h"

#include "launcher/options/nearest.h"
#include "proto/support/text.h"

#include <farcall/plugin.h>
#include <stdlib.h>
#include <string.h>

/* The NAME of a symbol farcallVERSION_NAME, or NULL. */
static const char *name_in(const char *symbol, unsigned long *version) {
    const char *digits = symbol;
    if (!fc_skip_start(&digits, "farcall"))
        return NULL;
    const char *end = digits + strspn(digits, "0123456789");
    *version = strtoul(digits, NULL, 10);
    return end > digits && *end == '_' ? end + 1 : NULL;
}

static farcall_value *make_target(const uint8_t hash[FC_HASH_BYTES], const farcall_value *symbol) {
    farcall_value *target = fc_value_blob(FARCALL_BYTES, NULL, FC_HASH_BYTES + symbol->size);
    if (target) {
        memcpy(target->data, hash, FC_HASH_BYTES);
        memcpy(target->data + FC_HASH_BYTES, symbol->data, symbol->size);
    }
    return target;
}

farcall_value *fc_targets_new(const uint8_t hash[FC_HASH_BYTES], const farcall_value *symbols) {
    farcall_value *targets = farcall_value_map();
    for (size_t i = 0; i < symbols->count; i++) {
        unsigned long version;
        const char *name = name_in(symbols->items[i]->data, &version);
        if (name)
            farcall_value_put(targets, name,
                              version > FARCALL_PLUGIN_VERSION
                                  ? farcall_value_nil()
                                  : make_target(hash, symbols->items[i]));
    }
    return targets;
}

static void explain_absence(const farcall_value *targets, const char *path, const char *function,
                            farcall_error **error) {
    struct fc_nearest nearest = fc_nearest_to(function, strlen(function));
    struct fc_buffer all = {0};
    for (size_t i = 0; i < farcall_value_length(targets); i++) {
        const char *name = farcall_value_key(targets, i);
        fc_nearest_consider(&nearest, name, strlen(name));
        fc_buffer_printf(&all, "%s%s", i ? ", " : ". It has ", name);
    }
    if (farcall_value_length(targets))
        fc_error_set(error, FARCALL_BAD_INPUT, "%s has no FARCALL_FUNCTION(%s)%.1000s", path,
                     function, fc_nearest_question(&nearest, fc_buffer_text(&all)));
    else
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "%s has no function that Farcall can call. Include <farcall/plugin.h> and "
                     "define it as FARCALL_FUNCTION(%s) { ... }",
                     path, function);
    fc_buffer_release(&all);
}

const farcall_value *fc_targets_find(const farcall_value *targets, const char *path,
                                     const char *function, farcall_error **error) {
    const farcall_value *target = farcall_value_get(targets, function);
    if (farcall_value_type(target) == FARCALL_BYTES)
        return target;
    if (target)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "%s was built for a newer Farcall. Rebuild it with this one's "
                     "<farcall/plugin.h>, which is version %d",
                     path, FARCALL_PLUGIN_VERSION);
    else
        explain_absence(targets, path, function, error);
    return NULL;
}
