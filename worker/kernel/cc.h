/* This host's C compiler: $FARCALL_CC, else the first of gcc, clang and cc on the PATH. */
#ifndef FC_WORKER_KERNEL_CC_H
#define FC_WORKER_KERNEL_CC_H

#include "proto/error.h"
#include "proto/support/buffer.h"

struct fc_cc {
    const char *program;
    char version[256];
    bool is_gcc;
};

/* Having no compiler that works is FARCALL_LAUNCH_FAILED, here and below. */
bool fc_cc_find(struct fc_cc *cc, farcall_error **error);

/* All that decides the code for a SIMD path, but for the compiler and the source. */
void fc_cc_describe_target(const char *simd, struct fc_buffer *description);

/* "x86_64" or "aarch64". */
const char *fc_cc_machine(void);

/* An error in the unit is FARCALL_BAD_INPUT, with the compiler's words. */
bool fc_cc_preprocess(const struct fc_cc *cc, const char *simd, const char *unit,
                      struct fc_buffer *text, farcall_error **error);

/* Makes a shared object that names no library, so that it loads on any host of its machine. */
bool fc_cc_compile(const struct fc_cc *cc, const char *simd, const char *unit,
                   struct fc_buffer *object, farcall_error **error);

#endif
