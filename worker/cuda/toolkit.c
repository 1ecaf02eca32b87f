#include "worker/cuda/toolkit.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#ifdef __aarch64__
#define MACHINE "aarch64"
#define CUDA_TARGETS "{sbsa,aarch64}-linux"
#else
#define MACHINE "x86_64"
#define CUDA_TARGETS "x86_64-linux"
#endif

/* Where libraries lie under a root: the root itself, NVIDIA's installers and conda, Debian, the
 * HPC SDK (whose cuRAND is apart from its toolkit), and pip's nvidia-* packages. */
static const char *const library_folders[] = {
    "",
    "/{lib64,lib}",
    ("/targets/" CUDA_TARGETS "/lib"),
    ("/lib/" MACHINE "-linux-gnu"),
    "/{cuda,math_libs}/lib64",
    "/../../math_libs/*/lib64",
    "/{lib64,lib}/python3*/{site,dist}-packages/nvidia/*/lib",
};

static const char *const install_folders[] = {
    "/usr/local/cuda",
    "/usr/local/cuda-*",
    "/opt/{cuda,cuda-*,cuda/[0-9]*}",
    "/usr/lib/cuda",
    ("/opt/nvidia/hpc_sdk/Linux_" MACHINE "/*/cuda/[0-9]*"),
};

struct search {
    const char *const *names;
    fc_toolkit_visit *visit;
    void *context;
};

typedef bool folder_visit(const struct search *search, const char *folder);

static int compare_versions(const void *a, const void *b) {
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* `root` is plain text and `pattern` is a glob to follow it. */
static bool visit_matches(const struct search *search, const char *root, const char *pattern,
                          folder_visit *visit) {
    char whole[2 * PATH_MAX + 128], *end = whole;
    if (strlen(root) >= PATH_MAX)
        return false;
    for (; *root; root++) {
        if (strchr("\\*?[]{},", *root))
            *end++ = '\\';
        *end++ = *root;
    }
    snprintf(end, (size_t)(whole + sizeof whole - end), "%s", pattern);
    glob_t found = {0};
    bool ended = false;
    if (glob(whole, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0) {
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_versions);
        for (size_t i = 0; i < found.gl_pathc && !ended; i++)
            ended = visit(search, found.gl_pathv[i]);
    }
    globfree(&found);
    return ended;
}

static bool search_folder(const struct search *search, const char *folder) {
    for (const char *const *name = search->names; *name; name++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", folder, *name) < (int)sizeof path &&
            access(path, F_OK) == 0 && search->visit(search->context, path))
            return true;
    }
    return false;
}

static bool search_root(const struct search *search, const char *root) {
    for (size_t i = 0; root && *root && i < COUNT(library_folders); i++)
        if (visit_matches(search, root, library_folders[i], search_folder))
            return true;
    return false;
}

static bool search_loader_path(const struct search *search) {
    for (const char *const *name = search->names; *name; name++)
        if (search->visit(search->context, *name))
            return true;
    return false;
}

/* Cuts ROOT/bin/PROGRAM down to ROOT. */
static const char *root_of_program(char *path) {
    for (int i = 0; i < 2; i++) {
        char *slash = strrchr(path, '/');
        if (!slash)
            return NULL;
        *slash = '\0';
    }
    return path;
}

/* A link to nvcc leads to its toolkit, and a link to Python leads out of its environment, so the
 * root is tried both ways. */
static bool search_beside(const struct search *search, const char *program) {
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        char path[PATH_MAX], real[PATH_MAX];
        if (*folder == '/' &&
            snprintf(path, sizeof path, "%.*s/%s", length, folder, program) < (int)sizeof path &&
            access(path, X_OK) == 0 && realpath(path, real) &&
            (search_root(search, root_of_program(real)) ||
             search_root(search, root_of_program(path))))
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

static bool search_install_folders(const struct search *search) {
    for (size_t i = 0; i < COUNT(install_folders); i++)
        if (visit_matches(search, "", install_folders[i], search_root))
            return true;
    return false;
}

static bool search_python_environments(const struct search *search) {
    const char *home = getenv("HOME");
    return search_root(search, getenv("CONDA_PREFIX")) ||
           search_root(search, getenv("VIRTUAL_ENV")) || search_beside(search, "python3") ||
           (home && visit_matches(search, home, "/.local", search_root)) ||
           search_root(search, "/usr/local");
}

bool fc_toolkit_search(const char *cuda_home, const char *const *names, fc_toolkit_visit *visit,
                       void *context) {
    const struct search search = {names, visit, context};
    if (cuda_home)
        return search_root(&search, cuda_home);
    return search_loader_path(&search) || search_root(&search, getenv("CUDA_HOME")) ||
           search_root(&search, getenv("CUDA_PATH")) || search_root(&search, getenv("CUDA_ROOT")) ||
           search_beside(&search, "nvcc") || search_install_folders(&search) ||
           search_python_environments(&search);
}

const char *fc_library_bind(void *library, const struct fc_symbol *symbols, void *table) {
    const char *missing = NULL;
    for (; symbols->name; symbols++) {
        void *function = dlsym(library, symbols->name);
        memcpy((char *)table + symbols->offset, &function, sizeof function);
        if (!function && !missing)
            missing = symbols->name;
    }
    return missing;
}

const char *fc_library_path(void *library) {
    struct link_map *map = NULL;
    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "an unknown path";
}
