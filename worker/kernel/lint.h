/* Refuses C that compilers accept and then silently disagree on: two draws with no order between
 * them, and long double. It reads a kernel's source, or a preprocessor's output for one, in which
 * it also sees what macros do with their arguments. */
#ifndef FC_WORKER_KERNEL_LINT_H
#define FC_WORKER_KERNEL_LINT_H

#include "proto/error.h"

/* Fails with FARCALL_BAD_INPUT, naming the file and line. */
bool fc_lint(const char *source, farcall_error **error);

/* Refuses the forms of C that NVRTC lacks and that no C compiler warns of. */
bool fc_syntax_suits_gpu(const char *source, farcall_error **error);

/* Compilers miss a '}' only in the code that Farcall puts after the source. If *error is a
 * compiler's refusal and a '{' is still open at the end, this names that instead. */
void fc_syntax_blame_open_brace(const char *source, farcall_error **error);

#endif
