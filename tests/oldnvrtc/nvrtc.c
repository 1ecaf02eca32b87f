/* The toolkit's NVRTC, but with only the options that NVRTC 11.2 has. Every other function is found
 * in the real library, to which this one is linked. With OLD_NVRTC_FINDS_ERRORS set, it finds an
 * error in every program. */
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is_known(const char *option) {
    static const char *const known[] = {"--gpu-architecture=",
                                        "--std=",
                                        "--device-as-default-execution-space",
                                        "--fmad=",
                                        "--ftz=",
                                        "--prec-div=",
                                        "--prec-sqrt=",
                                        "-lineinfo"};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strncmp(option, known[i], strlen(known[i])) == 0)
            return true;
    return false;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): NVIDIA's are terse */
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    nvrtcResult (*compile)(nvrtcProgram, int, const char *const *);
    for (int i = 0; i < count; i++)
        if (!is_known(options[i]))
            return NVRTC_ERROR_INVALID_OPTION;
    if (getenv("OLD_NVRTC_FINDS_ERRORS"))
        return NVRTC_ERROR_COMPILATION;
    *(void **)&compile = dlsym(RTLD_NEXT, "nvrtcCompileProgram");
    return compile(program, count, options);
}
