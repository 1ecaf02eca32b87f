#include "worker/kernel/service.h"

#include "proto/sampling.h"
#include "proto/support/files.h"
#include "worker/cpu/path.h"
#include "worker/cuda/fused.h"
#include "worker/cuda/toolkit.h"
#include "worker/kernel/build.h"
#include "worker/kernel/lint.h"
#include "worker/kernel/on_gpu.h"
#include "worker/kernel/warnings.h"
#include "worker/stored/devices.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

struct request {
    const char *text, *cuda_home;
    char **words;
    int count;
};

static int parse_number(const char *word) {
    return (int)strtol(word, NULL, 10);
}

static bool print_code(void *code, size_t size, farcall_error **error) {
    bool printed = code && fwrite(code, size, 1, stdout) == 1 && fflush(stdout) == 0;
    free(code);
    return printed || fc_fail(error, FARCALL_TASK_FAILED, "cannot hand the compiled code over");
}

/* --cuda-home names the workers' toolkit, which this host may not see. */
static struct fc_nvrtc *open_nvrtc(const struct request *request, struct fc_cuda_platform platform,
                                   farcall_error **error) {
    struct fc_nvrtc *nvrtc =
        request->cuda_home ? fc_nvrtc_open(request->cuda_home, platform, NULL) : NULL;
    return nvrtc ? nvrtc : fc_nvrtc_open(NULL, platform, error);
}

static bool build_for_gpu(const struct request *request, const char *text,
                          struct fc_cuda_platform platform, struct fc_cuda_code *code,
                          farcall_error **error) {
    struct fc_cuda_program program = fc_program_of(text);
    if (platform.arch && fc_prebuilt_find(&program, platform, code))
        return true;
    struct fc_nvrtc *nvrtc = open_nvrtc(request, platform, error);
    bool built = nvrtc && fc_cuda_compile_cached(nvrtc, &program, fc_nvrtc_target(nvrtc, platform),
                                                 code, error);
    fc_nvrtc_close(nvrtc);
    return built;
}

static bool serve_gpu(const struct request *request, farcall_error **error) {
    struct fc_cuda_platform platform = {parse_number(request->words[0]),
                                        parse_number(request->words[1])};
    struct fc_cuda_code code = {0};
    bool served = build_for_gpu(request, request->text, platform, &code, error) &&
                  print_code(code.bytes, code.size, error);
    free(code.log);
    return served;
}

static bool serve_cpu(const struct request *request, farcall_error **error) {
    if (strcmp(request->words[1], fc_cc_machine()) != 0)
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "its processor is %s and the worker's is %s",
                       fc_cc_machine(), request->words[1]);
    size_t size = 0;
    void *object = fc_build_for_cpu(request->text, request->words[0], &size, error);
    return print_code(object, size, error);
}

/* For the path that a worker on this host would take, so that one here finds it in the cache. */
static bool check_for_cpu(const char *source, farcall_error **error) {
    const struct fc_path *path = fc_path_find(fc_variable("FARCALL_SIMD"), NULL);
    size_t size = 0;
    void *object = fc_build_for_cpu(source, path ? path->name : "portable", &size, error);
    free(object);
    return object != NULL;
}

static bool check_for_gpu(const struct request *request, bool compiles, farcall_error **error) {
    struct fc_cuda_code code = {0};
    char *text = fc_gpu_text_of(request->text, FC_WANT_SUM, error);
    bool passed = text && (!compiles || build_for_gpu(request, text, (struct fc_cuda_platform){0},
                                                      &code, error));
    fc_cuda_code_release(&code);
    free(text);
    return passed;
}

/* gcc knows most of the C that C++ refuses, such as an int that is assigned to an enum. */
static bool check_as_cpp(const char *source, farcall_error **error) {
    struct fc_buffer strict = {0};
    const char *rest = fc_source_after_settings(source);
    fc_buffer_add(&strict, source, (size_t)(rest - source));
    fc_buffer_printf(&strict,
                     "#ifndef __clang__\n#pragma GCC diagnostic error \"-Wc++-compat\"\n#endif\n%s",
                     rest);
    bool passed = strict.failed || check_for_cpu(fc_buffer_text(&strict), error);
    fc_buffer_release(&strict);
    return passed;
}

/* Passes on what is the source's fault, and frees the rest. */
static bool is_blameless(farcall_error *cause, farcall_error **error) {
    bool blameless = farcall_error_status(cause) != FARCALL_BAD_INPUT;
    if (!blameless)
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    return blameless;
}

/* NVRTC has a say where the job is bound for a queue of GPUs, or where no C compiler has one.
 * Where this host lacks NVRTC, its C compiler stands in. */
static bool serve_check(const struct request *request, farcall_error **error) {
    farcall_error *on_cpu = NULL, *on_gpu = NULL, *as_cpp = NULL;
    bool compiled = check_for_cpu(request->text, &on_cpu);
    if (!is_blameless(on_cpu, error))
        return false;
    bool for_gpu = strcmp(request->words[0], "gpu") == 0;
    if ((compiled && !for_gpu) || fc_source_has_setting(request->text, "CHECK"))
        return true;
    if (check_for_gpu(request, strcmp(request->words[0], "cpu") != 0, &on_gpu))
        return true;
    if (!is_blameless(on_gpu, error))
        return false;
    return !compiled || check_as_cpp(request->text, &as_cpp) || is_blameless(as_cpp, error);
}

static bool print_warnings(const char *source) {
    struct fc_buffer lines = {0};
    fc_find_warnings(source, &lines);
    fputs(fc_buffer_text(&lines), stdout);
    fc_buffer_release(&lines);
    return true;
}

/* Stored samples are written by a kernel for each stream, and reduced by one for each type. */
static bool build_variant(const struct fc_nvrtc *nvrtc, struct fc_variant variant, int arch,
                          unsigned *built, farcall_error **error) {
    struct fc_variant_source sources[2];
    struct fc_cuda_program fused = fc_variant_program(variant, &sources[0]);
    struct fc_cuda_program stored = fc_stored_program(variant, &sources[1]);
    bool is_fused = variant.wants, is_stored = !variant.wants || variant.dist == FC_UNIFORM;
    *built += is_fused + is_stored;
    return (!is_fused || fc_prebuilt_make(nvrtc, &fused, arch, error)) &&
           (!is_stored || fc_prebuilt_make(nvrtc, &stored, arch, error));
}

static bool build_kernel(const struct fc_nvrtc *nvrtc, const char *source, unsigned wants, int arch,
                         farcall_error **error) {
    char *text = fc_gpu_text_of(source, wants, error);
    struct fc_cuda_program program = fc_program_of(text);
    bool built = text && fc_prebuilt_make(nvrtc, &program, arch, error);
    free(text);
    return built;
}

/* These two return how many kernels they built, or 0. A user's counts as one. */
static unsigned build_built_ins(const struct fc_nvrtc *nvrtc, int arch, farcall_error **error) {
    unsigned built = 0;
    for (enum fc_dist dist = FC_UNIFORM; dist <= FC_LOGNORMAL; dist++)
        for (enum fc_dtype dtype = FC_F32; dtype <= FC_F64; dtype++)
            for (unsigned wants = 0; wants <= FC_WANT_ALL; wants++) {
                struct fc_variant variant = {dist, dtype, fc_variant_wants(wants)};
                if (variant.wants == wants && !build_variant(nvrtc, variant, arch, &built, error))
                    return 0;
            }
    bool can_measure =
        build_kernel(nvrtc, fc_stream_source, FC_WANT_MEASURES, arch, error) &&
        build_kernel(nvrtc, fc_kernel_check_source, FC_KERNEL_CHECK_WANTS, arch, error);
    return can_measure ? built + 2 : 0;
}

static unsigned build_users(const struct fc_nvrtc *nvrtc, const char *source, int arch,
                            farcall_error **error) {
    struct fc_signature signature;
    if (!fc_signature_read(source, &signature, error))
        return 0;
    for (size_t k = 0; k < FC_AHEAD_BUILDS; k++) {
        unsigned wants = fc_ahead_wants[k];
        bool is_used = fc_gpu_wants(&signature, wants, false) == wants;
        if (is_used && !build_kernel(nvrtc, source, wants, arch, error))
            return 0;
    }
    return build_kernel(nvrtc, fc_kernel_check_source, FC_KERNEL_CHECK_WANTS, arch, error);
}

static bool knows_arch(const struct fc_nvrtc *nvrtc, int arch, farcall_error **error) {
    struct fc_buffer known = {0};
    bool found = false;
    for (int k = 0; k < nvrtc->arch_count; k++) {
        found |= nvrtc->archs[k] == arch;
        fc_buffer_printf(&known, "%ssm_%d", k ? ", " : "", nvrtc->archs[k]);
    }
    if (!found)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "NVRTC %d.%d (%s) does not know sm_%d. It has %s; name another toolkit with "
                     "--cuda-home",
                     FC_VERSION_PARTS(nvrtc->version), nvrtc->path, arch, fc_buffer_text(&known));
    fc_buffer_release(&known);
    return found;
}

static bool serve_ahead(const struct request *request, farcall_error **error) {
    farcall_error *on_cpu = NULL;
    if (*request->text && !check_for_cpu(request->text, &on_cpu) && !is_blameless(on_cpu, error))
        return false;
    struct fc_nvrtc *nvrtc = fc_nvrtc_open(request->cuda_home, (struct fc_cuda_platform){0}, error);
    unsigned built = nvrtc != NULL;
    for (int k = 0; built && k < request->count; k++)
        built = knows_arch(nvrtc, parse_number(request->words[k]), error);
    for (int k = 0; built && k < request->count; k++) {
        int arch = parse_number(request->words[k]);
        built = *request->text ? build_users(nvrtc, request->text, arch, error)
                               : build_built_ins(nvrtc, arch, error);
    }
    if (built)
        printf("%d.%d %u\n", FC_VERSION_PARTS(nvrtc->version), built);
    fc_nvrtc_close(nvrtc);
    return built;
}

static bool serve_request(const char *form, const struct request *request, farcall_error **error) {
    if (strcmp(form, "check") == 0 && request->count == 1)
        return serve_check(request, error) && print_warnings(request->text);
    if (strcmp(form, "cpu") == 0 && request->count == 2)
        return serve_cpu(request, error);
    if (strcmp(form, "gpu") == 0 && request->count == 2)
        return serve_gpu(request, error);
    if (strcmp(form, "ahead") == 0 && request->count > 0)
        return serve_ahead(request, error) && print_warnings(request->text);
    return fc_fail(error, FARCALL_PROTOCOL, "farcall-worker --compile is for farcall's own use");
}

int fc_compile_service(int count, char **words) {
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* in a session of its own, it would miss a Ctrl-C */
    struct fc_buffer text = {0};
    const char *form = count > 2 ? words[0] : "";
    if (*form)
        fc_read_rest(stdin, SIZE_MAX, &text);
    struct request request = {fc_buffer_text(&text), *form && *words[1] ? words[1] : NULL,
                              words + 2, count - 2};
    farcall_error *error = NULL;
    if (text.failed || !serve_request(form, &request, &error))
        fc_error_set_no_memory(&error);
    if (*form && strcmp(form, "gpu") != 0) /* whose text is no longer the user's */
        fc_syntax_blame_open_brace(request.text, &error);
    fputs(farcall_error_message(error), stderr);
    int code = farcall_status_exit_code(farcall_error_status(error));
    farcall_error_free(error);
    fc_buffer_release(&text);
    return code;
}
