/* Finds faults in a kernel's source that compilers miss, or report far from their cause. */
#ifndef FC_WORKER_KERNEL_LINT_H
#define FC_WORKER_KERNEL_LINT_H

#include "proto/error.h"

/* Refuses C that compilers accept and then silently disagree on: two draws with no order between
 * them, and long double. In a preprocessor's output it also sees what macros do with their
 * arguments. It fails with FARCALL_BAD_INPUT, naming the file and line. */
bool fc_lint(const char *source, farcall_error **error);

/* Refuses the forms of C that NVRTC lacks and that no C compiler warns of. */
bool fc_syntax_suits_gpu(const char *source, farcall_error **error);

/* Compilers miss a '}' only in the code that Farcall puts after the source. If *error is a
 * compiler's refusal and a '{' is still open at the end, this names that instead. */
void fc_syntax_blame_open_brace(const char *source, farcall_error **error);

#endif
