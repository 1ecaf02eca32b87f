/* libFuzzer's entry, and the functions that the linker's --wrap puts around the product's. */
#include "tests/fuzz/fuzz.h"

#include "launcher/kernel/compiler.h"
#include "proto/value.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_FILES = 4
};

static struct file {
    const char *path;
    int descriptor;
    char link[32];
} files[MOST_FILES];
static size_t file_count;
static bool is_running;
static char own_folder[PATH_MAX];

void fuzz_fail(const char *file, int line, const char *promise) {
    fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, promise);
    abort();
}

bool fuzz_outcome(bool succeeded, farcall_error **error, farcall_status refusal) {
    if (*error && (succeeded || farcall_error_status(*error) != refusal))
        fuzz_fail(__FILE__, __LINE__, farcall_error_message(*error));
    CHECK(succeeded || *farcall_error_message(*error));
    farcall_error_free(*error);
    *error = NULL;
    return succeeded;
}

static struct file *find_file(const char *path) {
    for (size_t i = 0; i < file_count; i++)
        if (strcmp(files[i].path, path) == 0)
            return &files[i];
    return NULL;
}

void fuzz_file(const char *path, const void *data, size_t size) {
    struct file *file = find_file(path);
    if (!file) {
        CHECK(file_count < MOST_FILES);
        file = &files[file_count++];
        *file = (struct file){.path = path, .descriptor = memfd_create("fuzz", MFD_CLOEXEC)};
        snprintf(file->link, sizeof file->link, "/proc/self/fd/%d", file->descriptor);
    }
    CHECK(ftruncate(file->descriptor, 0) == 0);
    CHECK(pwrite(file->descriptor, data, size, 0) == (ssize_t)size);
}

size_t fuzz_piece_size(const char *data, size_t size) {
    return 1 + (size + (size ? (unsigned char)data[size - 1] : 0)) % 16;
}

bool fuzz_is_plain(const char *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((data[i] < ' ' || data[i] > '~') && data[i] != '\n' && data[i] != '\t')
            return false;
    return true;
}

void fuzz_windows_file(const char *path, const char *text, bool is_wide) {
    struct fc_buffer saved = {0};
    fc_buffer_add_text(&saved, is_wide ? "\xff\xfe" : "\xef\xbb\xbf");
    for (; *text; text++) {
        if (*text == '\n')
            fc_buffer_add(&saved, "\r", 1 + is_wide);
        fc_buffer_add(&saved, (char[]){*text, 0}, 1 + is_wide);
    }
    fuzz_file(path, saved.data, saved.size);
    fc_buffer_release(&saved);
}

void fuzz_open_own_folder(void) {
    CHECK(getcwd(own_folder, sizeof own_folder));
}

static bool is_in_own_folder(const char *path) {
    return *own_folder && !strstr(path, "..") &&
           (*path != '/' || strncmp(path, own_folder, strlen(own_folder)) == 0);
}

/* The empty path never exists. */
static const char *confine(const char *path) {
    if (!is_running || is_in_own_folder(path))
        return path;
    return find_file(path) ? find_file(path)->link : "";
}

int real_open(const char *path, int flags, ...) ORIGINAL(open);
int confined_open(const char *path, int flags, ...) WRAPPER_OF(open);
int confined_open(const char *path, int flags, ...) {
    return real_open(confine(path), flags, 0600);
}

/* libFuzzer writes the input that failed through this, while it is still running. */
FILE *real_fopen(const char *path, const char *mode) ORIGINAL(fopen);
FILE *confined_fopen(const char *path, const char *mode) WRAPPER_OF(fopen);
FILE *confined_fopen(const char *path, const char *mode) {
    return real_fopen(*mode == 'r' ? confine(path) : path, mode);
}

/* As on a host with no compiler, where a kernel is left to the workers to check. */
__typeof__(fc_compiler_run) no_compiler WRAPPER_OF(fc_compiler_run);
farcall_value *no_compiler(const farcall_options *options, struct fc_compile_task task,
                           farcall_error **error) {
    (void)options, (void)task;
    fc_error_set(error, FARCALL_LAUNCH_FAILED, "there is no compiler");
    return NULL;
}

/* A peer with the key may announce 16 GiB of contents. Here such a claim finds no memory. */
__typeof__(fc_value_blob) real_blob ORIGINAL(fc_value_blob), small_blob WRAPPER_OF(fc_value_blob);
farcall_value *small_blob(farcall_type type, const void *data, size_t size) {
    return data || size <= FUZZ_LARGEST_CLAIM ? real_blob(type, data, size) : NULL;
}

__typeof__(fc_value_blank_array) real_array ORIGINAL(fc_value_blank_array), small_array
    WRAPPER_OF(fc_value_blank_array);
farcall_value *small_array(farcall_dtype dtype, size_t rank, const uint64_t *shape) {
    size_t size;
    bool is_large = fc_array_size(dtype, rank, shape, &size) && size > FUZZ_LARGEST_CLAIM;
    return is_large ? NULL : real_array(dtype, rank, shape);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    CHECK(sodium_init() >= 0 && setenv("HOME", "/no one's home", 1) == 0);
    CHECK(setenv("FARCALL_WORKER", "/bin/true", 1) == 0); /* it is looked for, and never started */
    unsetenv("XDG_CONFIG_HOME");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = malloc(size + 1);
    CHECK(text);
    *(char *)mempcpy(text, data, size) = '\0';
    is_running = true;
    fuzz_one(text, size);
    is_running = false;
    while (file_count)
        close(files[--file_count].descriptor);
    free(text);
    return 0;
}
