/* Runs this host's C compiler on a unit. Its flags give a kernel the arithmetic of a GPU. */
#include "worker/kernel/build.h"

#include "proto/support/files.h"
#include "proto/support/system.h"
#include "proto/support/words.h"
#include "worker/kernel/indexes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LOG_BYTES 6000

#define LINKING_TO(path) "-shared", "-nostdlib", "-lgcc", "-o", path

static const char flags[] =
    "-std=gnu11 -Ulinux -Uunix -O3 -fPIC -fvisibility=hidden -pipe -fdiagnostics-color=never "
    /* The arithmetic and the types of a GPU. */
    "-ffp-contract=off -fno-fast-math -fsigned-char -fno-strict-aliasing "
    /* Choices may become blends. gcc 12's vectoriser for straight code can drop a cast to float. */
    "-fno-math-errno -fno-trapping-math -fno-tree-slp-vectorize "
    /* A kernel uses no C library, and a huge local array has to crash. */
    "-ffreestanding -fno-stack-protector -fstack-clash-protection "
    /* What C++ refuses, or what gives other results there. */
    "-Werror=implicit-function-declaration -Werror=implicit-int -Werror=int-conversion "
    "-Werror=incompatible-pointer-types -Werror=return-type -Werror=vla -Werror=sequence-point "
    "-Werror=uninitialized";

/* These follow the others under --check. A plain `inline` function may now be left a call, so it
 * needs a definition. The lines are for worker/kernel/line_table.h. */
static const char check_flags[] =
    "-O1 -fgnu89-inline -ftrapping-math -gdwarf-4 -g1 -fsanitize=signed-integer-overflow,"
    "integer-divide-by-zero,shift,float-cast-overflow,null,alignment,object-size,unreachable,"
    "builtin";

static bool is_checked(const char *unit) {
    return fc_source_has_setting(unit, "CHECK");
}

static const char *choose_simd_flags(const char *simd) {
    if (strcmp(simd, "avx512") == 0)
        return "-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512";
    return strcmp(simd, "avx2") == 0 ? "-mavx2 -mfma" : "";
}

const char *fc_cc_machine(void) {
    static struct utsname host;
    uname(&host);
    return host.machine;
}

struct fc_cache_key fc_cc_content_key(const char *simd, const char *unit) {
    struct fc_cache_key key = {0};
    fc_cache_key_add_text(&key, fc_cc_machine());
    fc_cache_key_add_text(&key, flags);
    fc_cache_key_add_text(&key, choose_simd_flags(simd));
    if (is_checked(unit)) {
        fc_cache_key_add_text(&key, check_flags);
        fc_cache_key_add_text(&key, unit); /* checked code has the names of its files in it */
    } else {
        fc_cache_key_add_source(&key, unit);
    }
    return key;
}

static void read_whole(int descriptor, struct fc_buffer *into) {
    char piece[16384];
    off_t at = 0;
    for (ssize_t size; (size = pread(descriptor, piece, sizeof piece, at)) > 0; at += size)
        fc_buffer_add(into, piece, (size_t)size);
}

static bool spawn_and_wait(char *const *argv, const int streams[3], struct fc_buffer *log) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int k = 0; k < 3; k++)
        posix_spawn_file_actions_adddup2(&actions, streams[k], k);
    pid_t child;
    int status = -1, failure = fc_spawn(&child, argv, environ, &actions, false);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (failure || WIFSIGNALED(status))
        fc_buffer_printf(log, "%s\n", failure ? strerror(failure) : strsignal(WTERMSIG(status)));
    return status == 0;
}

/* Its three streams are files in memory, so that none can fill up while another is waited for. */
static bool run_program(const struct fc_words *argv, const char *input, struct fc_buffer *output,
                        struct fc_buffer *log) {
    int streams[3];
    bool ran = !argv->failed;
    for (int k = 0; k < 3; k++)
        ran &= (streams[k] = memfd_create("farcall-cc", MFD_CLOEXEC)) >= 0;
    ran = ran && fc_write_at(streams[0], input, strlen(input), 0) &&
          spawn_and_wait(argv->items, streams, log);
    read_whole(streams[1], output);
    read_whole(streams[2], log);
    for (int k = 0; k < 3; k++)
        if (streams[k] >= 0)
            close(streams[k]);
    return ran && !output->failed;
}

static bool try_program(struct fc_cc *cc, const char *program) {
    struct fc_words argv = {0};
    struct fc_buffer version = {0};
    fc_words_add(&argv, program);
    fc_words_add(&argv, "--version");
    bool found = run_program(&argv, "", &version, &version);
    const char *text = fc_buffer_text(&version);
    cc->program = program;
    cc->is_gcc = strstr(text, "Free Software Foundation") != NULL;
    snprintf(cc->version, sizeof cc->version, "%.*s", (int)strcspn(text, "\n"), text);
    fc_buffer_release(&version);
    fc_words_release(&argv);
    return found;
}

bool fc_cc_find(struct fc_cc *cc, farcall_error **error) {
    const char *named = fc_variable("FARCALL_CC");
    if (named)
        return try_program(cc, named) ||
               fc_fail(error, FARCALL_LAUNCH_FAILED,
                       "no C compiler: FARCALL_CC names '%s', which does not run (%s). Set it to "
                       "the path of gcc or clang, or unset it",
                       named, cc->version);
    return try_program(cc, "gcc") || try_program(cc, "clang") || try_program(cc, "cc") ||
           fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "no C compiler: none of gcc, clang and cc is on the PATH. Load one, as with "
                   "--setup 'module load gcc', or name it in FARCALL_CC");
}

static bool tells_of_full_disk(const char *log) {
    return strstr(log, "No space left on device") || strstr(log, "Disk quota exceeded");
}

static bool tells_of_missing(const char *log, const char *function) {
    static const char opening[] = "implicit-function-declaration";
    for (const char *at = log; (at = strstr(at, opening)); at++) {
        const char *start = memrchr(log, '\n', (size_t)(at - log));
        start = start ? start : log;
        if (memmem(start, (size_t)(at - start), function, strlen(function)))
            return true;
    }
    return false;
}

static const char *choose_advice(const char *log) {
    if (tells_of_missing(log, "printf") || tells_of_missing(log, "assert"))
        return "\nA kernel has printf and assert only under --check. To leave them in, put them "
               "between #ifdef FARCALL_CHECK and #endif";
    if (tells_of_missing(log, ""))
        return "\nA kernel can call its own functions and the math of <farcall/kernel.h>, which "
               "has the same bits on every device";
    return "";
}

static void explain_failure(const struct fc_cc *cc, const struct fc_buffer *log,
                            bool compiler_works, farcall_error **error) {
    const char *text = fc_buffer_text(log);
    int size = log->size < MAX_LOG_BYTES ? (int)log->size : MAX_LOG_BYTES;
    while (size > 0 && (text[size - 1] == '\n' || (text[size] & 0xc0) == 0x80))
        size--;
    if (tells_of_full_disk(text))
        fc_error_set(
            error, FARCALL_LAUNCH_FAILED,
            "the C compiler has no room for its files. Make room, or set TMPDIR to another "
            "folder. It said: %.*s",
            size, text);
    else if (compiler_works)
        fc_error_set(error, FARCALL_BAD_INPUT, "the kernel does not compile:\n%.*s%s", size, text,
                     choose_advice(text));
    else
        fc_error_set(error, FARCALL_LAUNCH_FAILED,
                     "the C compiler '%s' (%s) cannot build even an empty kernel. Name gcc 8 or "
                     "newer, or clang, in FARCALL_CC. It said: %.*s",
                     cc->program, cc->version, size, text);
}

/* For a unit on standard input. */
static struct fc_words start_command(const struct fc_cc *cc, const char *simd) {
    struct fc_words argv = {0};
    fc_words_add(&argv, cc->program);
    fc_words_split(&argv, flags);
    fc_words_split(&argv, choose_simd_flags(simd));
    fc_words_split(&argv, "-x c -");
    return argv;
}

static bool invoke_compiler(const struct fc_cc *cc, const char *simd, const char *unit,
                            char *const *more, struct fc_buffer *output, farcall_error **error) {
    struct fc_words argv = start_command(cc, simd);
    fc_words_add_all(&argv, more);
    struct fc_buffer log = {0}, ignored = {0};
    bool done = run_program(&argv, unit, output, &log);
    if (!done) {
        bool compiler_works =
            run_program(&argv, "#include <stdint.h>\nint x;\n", &ignored, &ignored);
        explain_failure(cc, &log, compiler_works, error);
    }
    fc_buffer_release(&ignored);
    fc_buffer_release(&log);
    fc_words_release(&argv);
    return done;
}

bool fc_cc_preprocess(const struct fc_cc *cc, const char *simd, const char *unit,
                      struct fc_buffer *text, farcall_error **error) {
    return invoke_compiler(cc, simd, unit, (char *[]){"-E", NULL}, text, error);
}

void fc_cc_find_errors(const struct fc_cc *cc, const char *unit, struct fc_buffer *log) {
    struct fc_words argv = start_command(cc, "portable");
    fc_words_split(&argv, "-w -fsyntax-only");
    if (!cc->is_gcc)
        fc_words_add(&argv, "-ferror-limit=0");
    run_program(&argv, unit, log, log);
    fc_words_release(&argv);
}

/* TMPDIR often names a folder of the submitting host, which a compute node lacks. */
static bool make_temporary(char path[PATH_MAX], farcall_error **error) {
    const char *folders[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t k = 0; k < sizeof folders / sizeof *folders; k++) {
        if (!folders[k] || *folders[k] != '/')
            continue;
        snprintf(path, PATH_MAX, "%s/farcall-kernel-XXXXXX", folders[k]);
        if (mkdtemp(path))
            return true;
    }
    return fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "cannot make a temporary folder for the C compiler (%s). Set TMPDIR",
                   strerror(errno));
}

/* One that is missing reads as empty. */
static void read_file(const char *path, struct fc_buffer *bytes) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    fc_buffer_reset(bytes);
    if (descriptor >= 0) {
        read_whole(descriptor, bytes);
        close(descriptor);
    }
}

/* With -fno-trapping-math, gcc turns (double)(int)x into trunc(x), which is -0 and not 0 for -0.5.
 * No flag stops that alone. Its dump shows when it has done so, and then the kernel is built again
 * without that flag, at some cost in vectorising. Clang has neither the fault nor the dump. */
static bool build_optimised(const struct fc_cc *cc, const char *simd, const char *unit, char *path,
                            farcall_error **error) {
    char dump_flag[PATH_MAX + 64];
    snprintf(dump_flag, sizeof dump_flag, "-fdump-tree-pre=%s.dump", path);
    char *usual[] = {"-s", LINKING_TO(path), cc->is_gcc ? dump_flag : NULL, NULL};
    char *trapping[] = {"-s", LINKING_TO(path), "-ftrapping-math", NULL};
    struct fc_buffer dump = {0};
    bool built = invoke_compiler(cc, simd, unit, usual, &dump, error);
    read_file(strchr(dump_flag, '=') + 1, &dump);
    if (built && (dump.failed || strstr(fc_buffer_text(&dump), ".TRUNC (")))
        built = invoke_compiler(cc, simd, unit, trapping, &dump, error);
    fc_buffer_release(&dump);
    return built;
}

/* Unless it is strict, gcc takes an array at the end of a struct to be of any length. */
static bool build_checked(const struct fc_cc *cc, const char *simd, const char *unit, char *path,
                          farcall_error **error) {
    struct fc_words more = {0};
    fc_words_split(&more, check_flags);
    fc_words_add(&more, cc->is_gcc ? "-fsanitize=bounds-strict" : "-fsanitize=array-bounds");
    fc_words_add_all(&more, (char *[]){LINKING_TO(path), NULL});
    struct fc_buffer printed = {0}, checked = {0};
    bool built = fc_cc_preprocess(cc, simd, unit, &printed, error);
    fc_add_index_checks(fc_buffer_text(&printed), &checked);
    if (checked.failed || more.failed)
        built = fc_fail_no_memory(error);
    built =
        built && invoke_compiler(cc, simd, fc_buffer_text(&checked), more.items, &printed, error);
    fc_buffer_release(&checked);
    fc_buffer_release(&printed);
    fc_words_release(&more);
    return built;
}

bool fc_cc_compile(const struct fc_cc *cc, const char *simd, const char *unit,
                   struct fc_buffer *object, farcall_error **error) {
    char folder[PATH_MAX], path[PATH_MAX + 16];
    if (!make_temporary(folder, error))
        return false;
    snprintf(path, sizeof path, "%s/kernel.so", folder);
    bool built = is_checked(unit) ? build_checked(cc, simd, unit, path, error)
                                  : build_optimised(cc, simd, unit, path, error);
    read_file(path, object);
    fc_remove_tree(folder);
    return built && ((object->size && !object->failed) ||
                     fc_fail(error, FARCALL_LAUNCH_FAILED,
                             "the C compiler '%s' left no output. Name gcc or clang in FARCALL_CC",
                             cc->program));
}
