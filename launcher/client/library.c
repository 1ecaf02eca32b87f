/* The public calls that need no handle. */
#include <farcall.h>
#include <stdlib.h>

const char *farcall_version(void) {
    return FC_VERSION;
}

void farcall_free(char *text) {
    free(text);
}
