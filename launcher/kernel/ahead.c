/* Compiling ahead of time, into the cache. */
#include "launcher/kernel/compiler.h"
#include "launcher/kernel/source.h"
#include "proto/value.h"

#include <stdlib.h>
#include <string.h>

/* Takes sm_90, 90 and, as compute capabilities are written, 9.0. */
static long number_of_arch(const char *word, size_t size) {
    const char *digits = word + (strncasecmp(word, "sm_", 3) == 0 ? 3 : 0);
    char *end = NULL;
    long number = *digits >= '1' && *digits <= '9' ? strtol(digits, &end, 10) : 0;
    if (number && number < 100 && *end == '.' && end[1] >= '0' && end[1] <= '9') {
        number = 10 * number + (end[1] - '0');
        end += 2;
    }
    return end == word + size && number >= 30 && number < 1000 ? number : 0;
}

static bool read_archs(const char *list, struct fc_words *numbers, farcall_value *names,
                       farcall_error **error) {
    for (const char *at = list ? list : ""; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        long number = number_of_arch(at, strcspn(at, ", "));
        if (!number)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "--arch '%.*s' is no GPU architecture such as sm_80. `farcall devices` "
                           "shows those of your GPUs",
                           (int)strcspn(at, ", "), at);
        char name[32];
        snprintf(name, sizeof name, "sm_%ld", number);
        fc_words_add(numbers, name + 3);
        farcall_value_append(names, farcall_value_string(name));
    }
    return numbers->count || fc_fail(error, FARCALL_BAD_INPUT,
                                     "--arch is missing: which GPUs, such as --arch sm_80,sm_90?");
}

static char *read_source(const char *path, const farcall_options *options, farcall_error **error) {
    const char *expression = fc_option_text(options, FC_OPT_EXPR);
    if (path && expression) {
        fc_error_set(error, FARCALL_BAD_INPUT, "give a kernel's file or --expr, not both");
        return NULL;
    }
    return path || expression ? fc_source_for_job(path, options, error) : strdup("");
}

farcall_value *farcall_compile(const char *path, const farcall_options *options,
                               farcall_error **error) {
    struct fc_words archs = {0};
    farcall_value *reply = farcall_value_map(), *names = farcall_value_list(), *printed = NULL;
    bool has_archs = read_archs(fc_option_text(options, FC_OPT_ARCH), &archs, names, error);
    char *source = has_archs ? read_source(path, options, error) : NULL;
    if (source && !archs.failed)
        printed = fc_compiler_run(
            options, (struct fc_compile_task){"ahead", archs.items, source, .timeout = 0}, error);
    farcall_value_put(reply, "archs", names);
    char *version = printed ? printed->data : NULL, *count = printed ? strchr(version, ' ') : NULL;
    if (count) {
        *count = '\0';
        fc_put_text(reply, "nvrtc", version);
        char *warnings;
        fc_put_count(reply, "kernels", strtoul(count + 1, &warnings, 10));
        fc_compiler_warn(options, warnings);
    } else {
        fc_error_set_no_memory(error);
        farcall_value_free(reply);
        reply = NULL;
    }
    farcall_value_free(printed);
    fc_words_release(&archs);
    free(source);
    return reply;
}
