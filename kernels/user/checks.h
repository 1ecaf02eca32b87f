/* What a kernel has under --check: printf, assert, and the functions that the compiler's checks
 * call. A kernel is linked with no library, so they all pass the matter on to the worker. */
#ifndef FC_KERNELS_USER_CHECKS_H
#define FC_KERNELS_USER_CHECKS_H

#ifdef FC_CHECK
#include "kernels/user/check_calls.h"

__attribute__((visibility("default"))) struct fc_check_calls fc_check_calls;

#define FARCALL_CHECK 1

#define printf(...) fc_check_calls.print(__VA_ARGS__)
#define assert(condition)                                                                          \
    ((condition) ? (void)0 : fc_check_calls.fail_assertion(__FILE__, __LINE__, #condition))

/* The name is given to the linker alone, since gcc has a prototype of its own for each. */
#define FC_DEFINE_HANDLER(fault, name)                                                             \
    void fc_handle_##name(const void *, uint64_t, uint64_t) __asm__("__ubsan_handle_" #name);      \
    __attribute__((used)) void fc_handle_##name(const void *site, uint64_t left, uint64_t right) { \
        fc_check_calls.report_fault(fault, site, left, right);                                     \
    }
FC_FAULTS(FC_DEFINE_HANDLER)

/* The worker puts a call of this around each index into data. An address may be taken of the place
 * just past the end. */
FC_INLINE int64_t fc_check_data_index(const char *file, unsigned line, const char *name,
                                      uint64_t count, bool is_address, int64_t index) {
    if ((uint64_t)index >= count + is_address)
        fc_check_calls.fail_data_index(file, line, name, index, count);
    return index;
}
#endif

#endif
