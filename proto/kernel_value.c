#include "proto/kernel_value.h"

#include <string.h>

/* As bytes, because a file's name need not be UTF-8. */
void fc_spec_put_source(farcall_value *spec, const char *source) {
    farcall_value_put(spec, "source", farcall_value_bytes(source, strlen(source)));
}

void fc_spec_put_params(farcall_value *spec, const double *values, unsigned count) {
    farcall_value_put(spec, "params",
                      farcall_value_array(FARCALL_F64, 1, &(uint64_t){count}, values));
}

const char *fc_spec_source(const farcall_value *spec) {
    const farcall_value *source = farcall_value_get(spec, "source");
    return farcall_value_type(source) == FARCALL_BYTES ? farcall_value_data(source) : NULL;
}

bool fc_spec_params(const farcall_value *spec, double values[FC_MAX_PARAMS]) {
    const farcall_value *params = farcall_value_get(spec, "params");
    size_t count = farcall_value_length(params);
    if (farcall_value_type(params) != FARCALL_ARRAY || farcall_value_dtype(params) != FARCALL_F64 ||
        count > FC_MAX_PARAMS)
        return false;
    memset(values, 0, FC_MAX_PARAMS * sizeof *values);
    memcpy(values, farcall_value_data(params), count * sizeof *values);
    return true;
}

bool fc_specs_are_points(const farcall_value *a, const farcall_value *b) {
    if (!fc_spec_source(a) || !fc_spec_source(b) ||
        farcall_value_length(a) != farcall_value_length(b))
        return false;
    for (size_t i = 0; i < farcall_value_length(a); i++) {
        const char *key = farcall_value_key(a, i);
        if (strcmp(key, "params") != 0 &&
            !farcall_value_equal(farcall_value_at(a, i), farcall_value_get(b, key)))
            return false;
    }
    return true;
}
