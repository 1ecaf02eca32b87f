#include "worker/cuda/compile.h"

#include "worker/cache/remote.h"
#include "worker/cuda/toolkit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    OPTION_COUNT = 10,
    NEEDED_OPTIONS = 8, /* the rest change no code, and older versions of NVRTC refuse them */
    OLDEST_CUDA_MAJOR = 11
};

struct options {
    char arch[48];
    const char *list[OPTION_COUNT];
};

static void choose_options(struct options *options, const struct fc_cuda_program *program,
                           struct fc_cuda_target target) {
    *options = (struct options){
        .list = {options->arch, "--std=c++17",
                 /* Users' kernels are C, and mark nothing as __device__. */
                 "--device-as-default-execution-space",
                 /* The arithmetic of the CPU back end. */
                 program->may_contract ? "--fmad=true" : "--fmad=false", "--ftz=false",
                 "--prec-div=true", "--prec-sqrt=true",
                 /* For profilers and fault reports, at no cost in speed. */
                 "-lineinfo",
                 /* Puts each kernel's registers into the log. NVRTC 11.2 and 11.3 lack it. */
                 "--ptxas-options=-v",
                 /* NVRTC's own cache starts the driver. Last, as the fewest versions have it. */
                 "--no-cache"}};
    snprintf(options->arch, sizeof options->arch, "--gpu-architecture=%s_%d",
             target.ptx ? "compute" : "sm", target.arch);
}

/* NULL when out of memory. */
static fc_nvrtc_program create_program(const struct fc_nvrtc *nvrtc,
                                       const struct fc_cuda_program *program) {
    size_t count = fc_embedded_source_count;
    const char **names = calloc(2 * count, sizeof *names);
    if (!names)
        return NULL;
    const char **texts = names + count;
    for (size_t i = 0; i < count; i++) {
        names[i] = fc_embedded_sources[i].name;
        texts[i] = fc_embedded_sources[i].text;
    }
    fc_nvrtc_program handle = NULL;
    unsigned result =
        nvrtc->create(&handle, program->main.text, program->main.name, (int)count, texts, names);
    free(names);
    return result == FC_NVRTC_SUCCESS ? handle : NULL;
}

static char *fetch_bytes(fc_nvrtc_program handle, unsigned (*get_size)(fc_nvrtc_program, size_t *),
                         unsigned (*get)(fc_nvrtc_program, char *), size_t *size) {
    char *bytes = get_size(handle, size) == FC_NVRTC_SUCCESS && *size ? malloc(*size) : NULL;
    if (bytes && get(handle, bytes) == FC_NVRTC_SUCCESS)
        return bytes;
    free(bytes);
    return NULL;
}

/* Success with no bytes means that memory ran out. */
static unsigned try_compiling(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program,
                              struct fc_cuda_target target, int option_count,
                              struct fc_cuda_code *code) {
    *code = (struct fc_cuda_code){0};
    fc_nvrtc_program handle = create_program(nvrtc, program);
    if (!handle)
        return FC_NVRTC_SUCCESS;
    struct options options;
    choose_options(&options, program, target);
    unsigned result = nvrtc->compile(handle, option_count, options.list);
    size_t log_size = 0;
    code->log = fetch_bytes(handle, nvrtc->log_size, nvrtc->get_log, &log_size);
    if (result == FC_NVRTC_SUCCESS && target.ptx)
        code->bytes = fetch_bytes(handle, nvrtc->ptx_size, nvrtc->get_ptx, &code->size);
    else if (result == FC_NVRTC_SUCCESS)
        code->bytes = fetch_bytes(handle, nvrtc->cubin_size, nvrtc->get_cubin, &code->size);
    nvrtc->destroy(&handle);
    return result;
}

bool fc_cuda_compile(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program,
                     struct fc_cuda_target target, struct fc_cuda_code *code,
                     farcall_error **error) {
    int option_count = OPTION_COUNT;
    unsigned result = try_compiling(nvrtc, program, target, option_count, code);
    while (result == FC_NVRTC_ERROR_INVALID_OPTION && option_count > NEEDED_OPTIONS) {
        fc_cuda_code_release(code);
        result = try_compiling(nvrtc, program, target, --option_count, code);
    }
    if (code->bytes)
        return true;
    if (result == FC_NVRTC_SUCCESS)
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory compiling %s", program->main.name);
    else
        fc_error_set(error,
                     result == FC_NVRTC_ERROR_COMPILATION ? FARCALL_BAD_INPUT : FARCALL_NO_GPU,
                     "NVRTC %d.%d (%s) cannot compile %s for sm_%d (%s):\n%s",
                     FC_VERSION_PARTS(nvrtc->version), nvrtc->path, program->main.name, target.arch,
                     nvrtc->error_name(result), code->log ? code->log : "");
    fc_cuda_code_release(code);
    return false;
}

/* All that decides the code, but for the compiler and the target. */
static struct fc_cache_key make_content_key(const struct fc_cuda_program *program) {
    struct fc_cache_key key = {0};
    struct options options;
    choose_options(&options, program, (struct fc_cuda_target){0});
    for (int i = 0; i < OPTION_COUNT; i++)
        fc_cache_key_add_text(&key, options.list[i]);
    fc_cache_key_add_source(&key, program->main.text);
    for (size_t i = 0; i < fc_embedded_source_count; i++) {
        fc_cache_key_add_text(&key, fc_embedded_sources[i].name);
        fc_cache_key_add_text(&key, fc_embedded_sources[i].text);
    }
    return key;
}

static struct fc_cache_key make_cache_key(const struct fc_nvrtc *nvrtc,
                                          const struct fc_cuda_program *program,
                                          struct fc_cuda_target target) {
    /* NVRTC does not tell its patch level, so the library's size stands for that. */
    struct stat status;
    char compiler[64];
    snprintf(compiler, sizeof compiler, "nvrtc %d %lld", nvrtc->version,
             stat(nvrtc->path, &status) == 0 ? (long long)status.st_size : 0);
    struct fc_cache_key key = make_content_key(program);
    fc_cache_key_add_text(&key, compiler);
    struct options options;
    choose_options(&options, program, target);
    fc_cache_key_add_text(&key, options.arch);
    return key;
}

bool fc_cuda_compile_cached(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program,
                            struct fc_cuda_target target, struct fc_cuda_code *code,
                            farcall_error **error) {
    struct fc_cache_key key = make_cache_key(nvrtc, program, target);
    *code = (struct fc_cuda_code){0};
    code->bytes = fc_cache_read(&key, &code->size);
    if (code->bytes)
        return true;
    if (!fc_cuda_compile(nvrtc, program, target, code, error))
        return false;
    fc_cache_write(&key, code->bytes, code->size);
    return true;
}

void fc_cuda_code_release(struct fc_cuda_code *code) {
    free(code->bytes);
    free(code->log);
    *code = (struct fc_cuda_code){0};
}

static struct fc_cache_key make_prebuilt_key(struct fc_cache_key content, int arch,
                                             int cuda_major) {
    char target[64];
    snprintf(target, sizeof target, "prebuilt sm_%d cuda %d", arch, cuda_major);
    fc_cache_key_add_text(&content, target);
    return content;
}

bool fc_prebuilt_make(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program, int arch,
                      farcall_error **error) {
    struct fc_cuda_code code;
    if (!fc_cuda_compile_cached(nvrtc, program, (struct fc_cuda_target){arch, false}, &code, error))
        return false;
    struct fc_cache_key key =
        make_prebuilt_key(make_content_key(program), arch, nvrtc->version / 1000);
    bool stored = fc_cache_keep(&key, code.bytes, code.size);
    fc_cuda_code_release(&code);
    return stored || fc_fail(error, FARCALL_TASK_FAILED,
                             "cannot store the compiled code in $XDG_CACHE_HOME/farcall (by "
                             "default ~/.cache/farcall). Set XDG_CACHE_HOME to the absolute path "
                             "of a folder that has room and that you may write to");
}

/* A cubin runs on later GPUs of its major version, and on drivers of its CUDA major or later. */
bool fc_prebuilt_find(const struct fc_cuda_program *program, struct fc_cuda_platform platform,
                      struct fc_cuda_code *code) {
    struct fc_cache_key content = make_content_key(program);
    *code = (struct fc_cuda_code){0};
    for (int arch = platform.arch; arch >= platform.arch / 10 * 10; arch--)
        for (int major = platform.driver_version / 1000; major >= OLDEST_CUDA_MAJOR; major--) {
            struct fc_cache_key key = make_prebuilt_key(content, arch, major);
            code->bytes = fc_cache_read(&key, &code->size);
            if (code->bytes)
                return true;
        }
    return false;
}

bool fc_prebuilt_obtain(const struct fc_cuda_program *program, struct fc_cuda_platform platform,
                        const farcall_error *lack, struct fc_cuda_code *code,
                        farcall_error **error) {
    if (fc_prebuilt_find(program, platform, code))
        return true;
    char arch[16], driver[16];
    snprintf(arch, sizeof arch, "%d", platform.arch);
    snprintf(driver, sizeof driver, "%d", platform.driver_version);
    struct fc_compile_request request = {"gpu", {arch, driver}, program->main.text};
    code->bytes = fc_remote_compile(&request, lack, &code->size, error);
    return code->bytes != NULL;
}
