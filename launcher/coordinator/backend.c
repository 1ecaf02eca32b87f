#include "launcher/coordinator/backend.h"

#include <stdarg.h>
#include <stdlib.h>

void fc_backend_notice(const struct fc_backend *backend, farcall_level level, const char *format,
                       ...) {
    const farcall_options *options = backend->options;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (options->notice && !backend->is_closing && vasprintf(&text, format, arguments) >= 0) {
        options->notice(options->notice_context, level, text);
        free(text);
    }
    va_end(arguments);
}
