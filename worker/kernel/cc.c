#include "worker/kernel/build.h"

#include "proto/signature.h"
#include "proto/support/system.h"
#include "proto/support/words.h"
#include "worker/kernel/indexes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LOG_BYTES 6000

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

void fc_cc_add_target(struct fc_cache_key *key, const char *simd) {
    fc_cache_key_add_text(key, fc_cc_machine());
    fc_cache_key_add_text(key, flags);
    fc_cache_key_add_text(key, choose_simd_flags(simd));
}

/* Checked code has the names of its files in it. */
void fc_cc_add_unit(struct fc_cache_key *key, const char *unit) {
    if (is_checked(unit)) {
        fc_cache_key_add_text(key, check_flags);
        fc_cache_key_add_text(key, unit);
    } else {
        fc_cache_key_add_source(key, unit);
    }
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
    int status = -1, failure = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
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

static void explain_failure(const struct fc_cc *cc, const struct fc_buffer *log, bool is_users,
                            farcall_error **error) {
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
    else if (is_users)
        fc_error_set(error, FARCALL_BAD_INPUT, "the kernel does not compile:\n%.*s%s", size, text,
                     choose_advice(text));
    else
        fc_error_set(error, FARCALL_LAUNCH_FAILED,
                     "the C compiler '%s' (%s) cannot build even an empty kernel. Name gcc 8 or "
                     "newer, or clang, in FARCALL_CC. It said: %.*s",
                     cc->program, cc->version, size, text);
}

static bool invoke_compiler(const struct fc_cc *cc, const char *simd, const char *unit,
                            char *const *more, struct fc_buffer *output, farcall_error **error) {
    struct fc_words argv = {0};
    fc_words_add(&argv, cc->program);
    fc_words_split(&argv, flags);
    fc_words_split(&argv, choose_simd_flags(simd));
    fc_words_split(&argv, "-x c -");
    fc_words_add_all(&argv, more);
    struct fc_buffer log = {0}, ignored = {0};
    bool done = run_program(&argv, unit, output, &log);
    if (!done)
        explain_failure(cc, &log,
                        run_program(&argv, "#include <stdint.h>\nint x;\n", &ignored, &ignored),
                        error);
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
    struct fc_words argv = {0};
    fc_words_add(&argv, cc->program);
    fc_words_split(&argv, flags);
    fc_words_split(&argv, "-w -fsyntax-only -x c -");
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

/* Reads a file and removes it. */
static void take_file(const char *path, struct fc_buffer *bytes) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    fc_buffer_reset(bytes);
    if (descriptor >= 0) {
        read_whole(descriptor, bytes);
        close(descriptor);
    }
    unlink(path);
}

/* With -fno-trapping-math, gcc turns (double)(int)x into trunc(x), which is -0 and not 0 for -0.5.
 * No flag stops that alone. Its dump shows when it has done so, and then the kernel is built again
 * without that flag, at some cost in vectorising. Clang has neither the fault nor the dump. */
static bool build_in(const char *folder, const struct fc_cc *cc, const char *simd, const char *unit,
                     struct fc_buffer *object, farcall_error **error) {
    char path[PATH_MAX + 16], dump_flag[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/kernel.so", folder);
    snprintf(dump_flag, sizeof dump_flag, "-fdump-tree-pre=%s/dump", folder);
    char *more[] = {
        "-shared", "-nostdlib", "-s", "-lgcc", "-o", path, cc->is_gcc ? dump_flag : NULL, NULL};
    struct fc_buffer dump = {0};
    bool built = invoke_compiler(cc, simd, unit, more, &dump, error);
    take_file(strchr(dump_flag, '=') + 1, &dump);
    more[6] = "-ftrapping-math";
    if (built && (dump.failed || strstr(fc_buffer_text(&dump), ".TRUNC (")))
        built = invoke_compiler(cc, simd, unit, more, &dump, error);
    fc_buffer_release(&dump);
    take_file(path, object);
    return built;
}

static bool prepare_checked(const struct fc_cc *cc, const char *simd, const char *unit,
                            struct fc_buffer *checked, farcall_error **error) {
    struct fc_buffer text = {0};
    bool is_prepared = fc_cc_preprocess(cc, simd, unit, &text, error);
    fc_add_index_checks(fc_buffer_text(&text), checked);
    fc_buffer_release(&text);
    return is_prepared && (!checked->failed || fc_fail(error, FARCALL_NO_MEMORY, "out of memory"));
}

/* Unless it is strict, gcc takes an array at the end of a struct to be of any length. */
static bool build_checked_in(const char *folder, const struct fc_cc *cc, const char *simd,
                             const char *unit, struct fc_buffer *object, farcall_error **error) {
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/kernel.so", folder);
    struct fc_words more = {0};
    fc_words_split(&more, check_flags);
    fc_words_add(&more, cc->is_gcc ? "-fsanitize=bounds-strict" : "-fsanitize=array-bounds");
    fc_words_add_all(&more, (char *[]){"-shared", "-nostdlib", "-lgcc", "-o", path, NULL});
    struct fc_buffer text = {0}, printed = {0};
    bool built = prepare_checked(cc, simd, unit, &text, error) &&
                 (!more.failed || fc_fail(error, FARCALL_NO_MEMORY, "out of memory")) &&
                 invoke_compiler(cc, simd, fc_buffer_text(&text), more.items, &printed, error);
    fc_buffer_release(&text);
    fc_buffer_release(&printed);
    fc_words_release(&more);
    take_file(path, object);
    return built;
}

bool fc_cc_compile(const struct fc_cc *cc, const char *simd, const char *unit,
                   struct fc_buffer *object, farcall_error **error) {
    char folder[PATH_MAX];
    if (!make_temporary(folder, error))
        return false;
    bool built = is_checked(unit) ? build_checked_in(folder, cc, simd, unit, object, error)
                                  : build_in(folder, cc, simd, unit, object, error);
    rmdir(folder);
    return built && ((object->size && !object->failed) ||
                     fc_fail(error, FARCALL_LAUNCH_FAILED,
                             "the C compiler '%s' left no output. Name gcc or clang in FARCALL_CC",
                             cc->program));
}
