#include <farcall/plugin.h>

/* The second element of an array of doubles, in the order of C. */
FARCALL_FUNCTION(second) {
    const double *elements = fc->data(fc->at(args, 0));
    return fc->real(elements[1]);
}
