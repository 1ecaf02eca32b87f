/* What a kernel that was compiled for --check calls in its worker. The worker fills the table in
 * when it loads the kernel. */
#ifndef FC_KERNELS_USER_CHECK_CALLS_H
#define FC_KERNELS_USER_CHECK_CALLS_H

#include "kernels/base.h"

/* What -fsanitize finds, each with the end of the name that gcc and clang call for it. */
#define FC_FAULTS(X)                                                                               \
    X(FC_FAULT_ADD, add_overflow)                                                                  \
    X(FC_FAULT_SUBTRACT, sub_overflow)                                                             \
    X(FC_FAULT_MULTIPLY, mul_overflow)                                                             \
    X(FC_FAULT_NEGATE, negate_overflow)                                                            \
    X(FC_FAULT_DIVIDE, divrem_overflow)                                                            \
    X(FC_FAULT_SHIFT, shift_out_of_bounds)                                                         \
    X(FC_FAULT_INDEX, out_of_bounds)                                                               \
    X(FC_FAULT_CAST, float_cast_overflow)                                                          \
    X(FC_FAULT_POINTER, type_mismatch_v1)                                                          \
    X(FC_FAULT_UNREACHABLE, builtin_unreachable)                                                   \
    X(FC_FAULT_BUILTIN, invalid_builtin)

#define FC_NUMBER_OF_FAULT(fault, name) fault,
enum fc_fault {
    FC_FAULTS(FC_NUMBER_OF_FAULT)
};

/* A failure does not return to the kernel. A fault does if it lies in Farcall's own math, which may
 * work out a value that it then does not use. */
struct fc_check_calls {
    /* With the compiler's description of the place, and those operands that the fault has. */
    void (*report_fault)(enum fc_fault fault, const void *site, uint64_t left, uint64_t right);
    void (*fail_assertion)(const char *file, unsigned line, const char *condition);
    void (*fail_data_index)(const char *file, unsigned line, const char *name, int64_t index,
                            uint64_t count);
    int (*print)(const char *format, ...) __attribute__((format(printf, 1, 2)));
};

#define FC_CHECK_CALLS_SYMBOL "fc_check_calls"

#endif
