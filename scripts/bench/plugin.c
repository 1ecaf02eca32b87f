/* What the benchmark's tasks do. */
#include "proto/support/clock.h"

#include <farcall/plugin.h>
#include <stddef.h>

FARCALL_FUNCTION(nothing) {
    return NULL;
}

FARCALL_FUNCTION(successor) {
    int64_t number;
    return fc->unpack(args, "i", &number) ? fc->int64(number + 1) : NULL;
}

FARCALL_FUNCTION(echo) {
    return (farcall_value *)fc->at(args, 0);
}

/* The array 0, 1, 2 and so on, and the time at which it was full. */
FARCALL_FUNCTION(counting) {
    uint64_t count;
    farcall_value *array = fc->unpack(args, "u", &count) ? fc->zeros(FARCALL_U32, 1, &count) : NULL;
    uint32_t *elements = array ? fc->elements(array) : NULL;
    for (size_t i = 0, end = elements ? count : 0; i < end; i++)
        elements[i] = (uint32_t)i;
    farcall_value *pair = fc->list();
    return fc->append(pair, array) && fc->append(pair, fc->real(fc_now())) ? pair : NULL;
}
