#include "worker/command/command.h"

#include "worker/cuda/toolkit.h"
#include "worker/providers/place.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Unlike fc_words_variable, this tells an empty variable from one that is unset. */
static const char *value_of(const struct fc_words *environment, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < environment->count; i++)
        if (strncmp(environment->items[i], name, length) == 0 &&
            environment->items[i][length] == '=')
            return environment->items[i] + length + 1;
    return NULL;
}

static bool is_same(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

static const char *next_folder(const char *list) {
    const char *colon = strchr(list, ':');
    return colon ? colon + 1 : NULL;
}

static bool has_folder(const char *list, const char *folder) {
    size_t length = strcspn(folder, ":");
    for (; list; list = next_folder(list))
        if (strcspn(list, ":") == length && memcmp(list, folder, length) == 0)
            return true;
    return false;
}

static void add_folder(struct fc_buffer *list, const char *folder) {
    size_t length = strcspn(folder, ":");
    if (!length || has_folder(list->data, folder))
        return;
    fc_buffer_add(list, ":", list->size > 0);
    fc_buffer_add(list, folder, length);
}

/* What the node put before or after the launch's folders goes before or after the submitter's. */
static void merge_folders(struct fc_buffer *list, const char *submitter, const char *launch,
                          const char *worker, bool inherits) {
    for (const char *at = worker; at && !has_folder(launch, at); at = next_folder(at))
        add_folder(list, at);
    for (const char *at = submitter; at; at = next_folder(at))
        if (!inherits || !has_folder(launch, at) || has_folder(worker, at))
            add_folder(list, at);
    for (const char *at = worker; at; at = next_folder(at))
        if (!has_folder(launch, at))
            add_folder(list, at);
}

/* A worker that mpirun started through ssh has not inherited the launch's environment, so what it
 * lacks was not removed on purpose. */
static bool has_inherited(const struct fc_environments *sources) {
    return is_same(value_of(&sources->launch, "FARCALL_LAUNCH"),
                   value_of(&sources->worker, "FARCALL_LAUNCH"));
}

static void merge_variable(struct fc_words *merged, const struct fc_environments *sources,
                           const char *name, bool is_node_fact) {
    const char *submitter = value_of(&sources->submitter, name);
    const char *launch = value_of(&sources->launch, name);
    const char *worker = value_of(&sources->worker, name), *value = worker;
    bool inherits = has_inherited(sources);
    struct fc_buffer folders = {0};
    bool was_removed = !worker && launch && inherits;
    bool node_changed_it = was_removed || (worker && !is_same(worker, launch));
    if (is_node_fact || (inherits && is_same(submitter, launch))) {
        value = worker;
    } else if (!node_changed_it) {
        value = submitter;
    } else if (submitter && worker && fnmatch("*PATH", name, 0) == 0) {
        merge_folders(&folders, submitter, launch, worker, inherits);
        value = fc_buffer_text(&folders);
    }
    if (value)
        fc_words_set_variable(merged, name, value);
    merged->failed |= folders.failed;
    fc_buffer_release(&folders);
}

static void merge_names_of(struct fc_words *merged, const struct fc_environments *sources,
                           const struct fc_words *environment) {
    for (size_t i = 0; i < environment->count; i++) {
        const char *variable = environment->items[i];
        char *name = strndup(variable, strcspn(variable, "="));
        if (name && !fc_is_rank_variable(variable))
            merge_variable(merged, sources, name, fc_is_node_variable(variable));
        merged->failed |= !name;
        free(name);
    }
}

static bool take_compiler(void *path, const char *found) {
    return found[0] == '/' && access(found, X_OK) == 0 &&
           snprintf(path, PATH_MAX, "%s", found) < PATH_MAX;
}

/* A toolkit that was merely found comes last, so that it never shadows the user's choice. */
static void add_toolkit(struct fc_words *merged, const char *pinned) {
    static const char *const names[] = {"bin/nvcc", NULL};
    const char *path = fc_words_variable(merged, "PATH");
    const char *home = fc_words_variable(merged, "CUDA_HOME");
    char found[PATH_MAX];
    struct fc_buffer list = {0};
    bool has_home = !pinned && home && fc_toolkit_search(home, names, take_compiler, found);
    if (pinned)
        fc_words_set_variable(merged, "CUDA_HOME", pinned);
    if (!has_home && !fc_toolkit_search(pinned, names, take_compiler, found))
        return;
    found[strlen(found) - strlen("/nvcc")] = '\0';
    path = path ? path : "/usr/bin:/bin";
    if (!has_folder(path, found)) {
        fc_buffer_printf(&list, "%s:%s", pinned ? found : path, pinned ? path : found);
        fc_words_set_variable(merged, "PATH", fc_buffer_text(&list));
    }
    found[strlen(found) - strlen("/bin")] = '\0';
    if (!pinned && home && access(home, F_OK) != 0) /* it was the submit host's */
        fc_words_set_variable(merged, "CUDA_HOME", found);
    merged->failed |= list.failed;
    fc_buffer_release(&list);
}

static bool is_set_by_node(const struct fc_environments *sources, const char *name) {
    const char *value = value_of(&sources->worker, name);
    return value && !is_same(value, value_of(&sources->launch, name));
}

/* A batch script has the variables of the login that submitted it, though it is on a node. */
void fc_environment_leave_session(struct fc_words *environment,
                                  const struct fc_environments *sources) {
    static const char *const names[] = {"XDG_RUNTIME_DIR", "XDG_SESSION_ID",
                                        "DBUS_SESSION_BUS_ADDRESS"};
    const char *folder = value_of(&sources->submitter, "XDG_RUNTIME_DIR");
    bool lacks_folder = sources->is_on_node && folder && access(folder, W_OK) != 0;
    if (!sources->is_far && !lacks_folder)
        return;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "%s=*", names[i]);
        if (!is_set_by_node(sources, names[i]))
            fc_words_drop(environment, pattern);
    }
}

/* As srun has it: a folder that the site gives the job comes first, then the submitter's, which is
 * made if the node lacks it, and /tmp last. */
static void choose_temporary_folder(struct fc_words *merged,
                                    const struct fc_environments *sources) {
    const char *own = value_of(&sources->worker, "TMPDIR");
    const char *wanted = value_of(&sources->submitter, "TMPDIR");
    if (is_set_by_node(sources, "TMPDIR") && !is_same(own, "/tmp"))
        return;
    if (wanted && sources->is_on_node)
        mkdir(wanted, 0700);
    if (wanted && access(wanted, W_OK | X_OK) == 0)
        fc_words_set_variable(merged, "TMPDIR", wanted);
    else if (sources->is_on_node)
        fc_words_set_variable(merged, "TMPDIR", "/tmp");
    else
        fc_words_drop(merged, "TMPDIR=*");
}

void fc_environment_merge(struct fc_words *merged, const struct fc_environments *sources) {
    char host[256] = "";
    merge_names_of(merged, sources, &sources->submitter);
    merge_names_of(merged, sources, &sources->worker);
    fc_environment_leave_session(merged, sources);
    choose_temporary_folder(merged, sources);
    if (!sources->has_gpu)
        fc_words_set_variable(merged, "CUDA_VISIBLE_DEVICES", "");
    if (value_of(merged, "HOSTNAME") && gethostname(host, sizeof host - 1) == 0)
        fc_words_set_variable(merged, "HOSTNAME", host);
    add_toolkit(merged, sources->cuda_home);
    merged->failed |= sources->submitter.failed || sources->launch.failed || sources->worker.failed;
}
