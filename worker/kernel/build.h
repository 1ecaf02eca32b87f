/* From a kernel's source, as proto/signature.h describes it, to something that runs. An error in
 * the source is FARCALL_BAD_INPUT, with the user's file and line. */
#ifndef FC_WORKER_KERNEL_BUILD_H
#define FC_WORKER_KERNEL_BUILD_H

#include "kernels/user/interface.h"
#include "proto/signature.h"
#include "proto/support/buffer.h"
#include "worker/cuda/compile.h"
#include "worker/kernel/line_table.h"

/* A shared object for the caller to free: from the cache, or else from this host's C compiler.
 * With neither it fails with FARCALL_LAUNCH_FAILED. */
void *fc_build_for_cpu(const char *source, const char *simd, size_t *size, farcall_error **error);

/* The same, but as a last resort from the coordinator's host. */
void *fc_obtain_for_cpu(const char *source, const char *simd, size_t *size, farcall_error **error);

/* The wants to compile a kernel for, when a job has these. A host with no NVRTC may have only what
 * was compiled ahead, and so takes the cheapest of fc_ahead_wants that serves. */
unsigned fc_gpu_wants(const struct fc_signature *signature, unsigned wants, bool has_nvrtc);

/* The last is FC_WANT_MEASURES, the only one for a kernel that is not narrow. */
#define FC_AHEAD_BUILDS 5
extern const unsigned fc_ahead_wants[FC_AHEAD_BUILDS];

/* The text for NVRTC, for the caller to free. */
char *fc_gpu_text_of(const char *source, unsigned wants, farcall_error **error);

static inline struct fc_cuda_program fc_program_of(const char *gpu_text) {
    return (struct fc_cuda_program){.main = {"the-kernel.cu", gpu_text}};
}

/* cc.c: this host's C compiler, which is $FARCALL_CC, or gcc, clang or cc from the PATH. */
struct fc_cc {
    const char *program;
    char version[256];
    bool is_gcc;
};

/* Having no compiler that works is FARCALL_LAUNCH_FAILED, here and below. */
bool fc_cc_find(struct fc_cc *cc, farcall_error **error);

/* All that decides the code, but for the compiler. */
struct fc_cache_key fc_cc_content_key(const char *simd, const char *unit);

/* "x86_64" or "aarch64". */
const char *fc_cc_machine(void);

/* An error in the unit is FARCALL_BAD_INPUT, with the compiler's words. */
bool fc_cc_preprocess(const struct fc_cc *cc, const char *simd, const char *unit,
                      struct fc_buffer *text, farcall_error **error);

/* Adds what the compiler says of the unit's errors to the log, and builds nothing. */
void fc_cc_find_errors(const struct fc_cc *cc, const char *unit, struct fc_buffer *log);

/* Makes a shared object that names no library, so that it loads on any host of its machine. */
bool fc_cc_compile(const struct fc_cc *cc, const char *simd, const char *unit,
                   struct fc_buffer *object, farcall_error **error);

/* object.c: a kernel's shared object, loaded. */
struct fc_object {
    const struct fc_entries *entries; /* NULL unless it is loaded */
    void *library;
    int descriptor;
    const char *variables; /* its writable memory */
    char *initial;         /* a copy from when it was loaded */
    size_t variables_size;

    bool is_checked;            /* it was built for --check */
    uintptr_t base;             /* where it was loaded */
    struct fc_line_table lines; /* empty unless it is checked */
};

/* Refuses one that needs a function from outside whose results could differ between hosts. */
bool fc_object_check(const void *bytes, size_t size, farcall_error **error);

bool fc_object_load(struct fc_object *object, const void *bytes, size_t size,
                    farcall_error **error);
void fc_object_unload(struct fc_object *object);

/* For after the worker itself has set some of its variables. */
void fc_object_accept_changes(struct fc_object *object);

/* Fails if the kernel has written to a global or static variable. */
bool fc_object_is_unchanged(const struct fc_object *object, farcall_error **error);

#endif
