#include "worker/kernel/build.h"

#include "worker/cache/remote.h"
#include "worker/cuda/fused.h"
#include "worker/kernel/job.h"
#include "worker/kernel/lint.h"
#include "worker/kernel/unit.h"

#include <stdlib.h>
#include <string.h>

static bool lint_preprocessed(const struct fc_cc *cc, const char *simd, const char *unit,
                              farcall_error **error) {
    struct fc_buffer text = {0};
    bool passed = fc_cc_preprocess(cc, simd, unit, &text, error);
    const char *source = strstr(fc_buffer_text(&text), FC_UNIT_SOURCE_MARK);
    passed = passed && fc_lint(source ? source : unit, error);
    fc_buffer_release(&text);
    return passed;
}

static void *compile_unit(const struct fc_cc *cc, const char *simd, const char *unit, size_t *size,
                          farcall_error **error) {
    struct fc_buffer object = {0};
    if (fc_cc_compile(cc, simd, unit, &object, error) && lint_preprocessed(cc, simd, unit, error) &&
        fc_object_check(object.data, object.size, error)) {
        *size = object.size;
        return fc_buffer_take(&object);
    }
    fc_buffer_release(&object);
    return NULL;
}

/* An object is also stored without its compiler's version, for hosts that have no compiler. */
static void *build_unit(const char *unit, const char *simd, size_t *size, farcall_error **error) {
    struct fc_cache_key content = fc_cc_content_key(simd, unit), key = content;
    struct fc_cc cc;
    farcall_error *lack = NULL;
    if (fc_cc_find(&cc, &lack))
        fc_cache_key_add_text(&key, cc.version);
    void *object = fc_cache_read(&key, size);
    if (!object && lack)
        fc_error_copy(error, lack);
    else if (!object && (object = compile_unit(&cc, simd, unit, size, error))) {
        fc_cache_write(&key, object, *size);
        fc_cache_write(&content, object, *size);
    }
    farcall_error_free(lack);
    return object;
}

void *fc_build_for_cpu(const char *source, const char *simd, size_t *size, farcall_error **error) {
    struct fc_signature signature;
    if (!fc_signature_read(source, &signature, error))
        return NULL;
    char *unit = fc_unit_for_cpu(source, &signature);
    if (!unit)
        fc_error_set_no_memory(error);
    void *object = unit ? build_unit(unit, simd, size, error) : NULL;
    free(unit);
    return object;
}

void *fc_obtain_for_cpu(const char *source, const char *simd, size_t *size, farcall_error **error) {
    farcall_error *cause = NULL;
    void *object = fc_build_for_cpu(source, simd, size, &cause);
    if (farcall_error_status(cause) == FARCALL_LAUNCH_FAILED)
        object =
            fc_remote_compile(&(struct fc_compile_request){"cpu", {simd, fc_cc_machine()}, source},
                              cause, size, error);
    else if (cause)
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    return object;
}

const unsigned fc_ahead_wants[FC_AHEAD_BUILDS] = {FC_WANT_SUM, FC_WANT_SUM | FC_WANT_SQUARES,
                                                  FC_WANT_ALL & ~FC_WANT_HISTOGRAM, FC_WANT_ALL,
                                                  FC_WANT_MEASURES};

unsigned fc_gpu_wants(const struct fc_signature *signature, unsigned wants, bool has_nvrtc) {
    if (wants == FC_WANT_MEASURES || !fc_signature_is_narrow(signature))
        return FC_WANT_MEASURES;
    wants = fc_variant_wants(wants);
    if (has_nvrtc)
        return wants;
    size_t k = 0;
    while (wants & ~fc_ahead_wants[k])
        k++;
    return fc_ahead_wants[k];
}

char *fc_gpu_text_of(const char *source, unsigned wants, farcall_error **error) {
    struct fc_signature signature;
    if (!fc_lint(source, error) || !fc_syntax_suits_gpu(source, error) ||
        !fc_signature_read(source, &signature, error))
        return NULL;
    char *unit = fc_unit_for_gpu(source, &signature, fc_gpu_wants(&signature, wants, true));
    if (!unit)
        fc_error_set_no_memory(error);
    return unit;
}
