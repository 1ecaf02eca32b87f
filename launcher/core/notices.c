/* How the core speaks: in notices, and in the causes of failures. */
#include "launcher/core/core.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void fc_core_notice(struct fc_core *core, farcall_level level, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) >= 0) {
        core->actions->notice(core, level, text);
        free(text);
    }
    va_end(arguments);
}

void fc_worker_blame(const struct fc_worker *worker, farcall_error **error, farcall_status status,
                     const char *cause) {
    int exit_code = farcall_status_exit_code(status);
    if (exit_code < 1 || exit_code > 3) /* it came over the wire */
        status = FARCALL_PROTOCOL;
    fc_error_set(error, status, "worker %zu%s%s: %s", worker->id, worker->facts.host ? " on " : "",
                 fc_worker_host(worker), cause);
}
