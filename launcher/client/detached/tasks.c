/* Listing and cancelling single tasks of a detached job. What is known of a task is put together
 * from three of its try's files, of which the later overrule the earlier. */
#include "launcher/client/detached/output.h"
#include "proto/support/clock.h"

#include <math.h>
#include <search.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>

#define CANCEL_PATIENCE_SECONDS 60.0
#define CANCEL_SILENT_SECONDS 2.0
#define LONGEST_PAUSE_SECONDS 0.5

struct listing {
    void *by_id; /* a search tree of the maps */
    bool has_failed;
};

static int compare_ids(const void *one, const void *other) {
    char first[FC_TASK_NUMBER_BYTES], second[FC_TASK_NUMBER_BYTES];
    return strverscmp(fc_task_name(first, farcall_value_get(one, "id")),
                      fc_task_name(second, farcall_value_get(other, "id")));
}

static void copy_key(farcall_value *to, const farcall_value *from, const char *key) {
    if (farcall_value_get(from, key))
        farcall_value_put(to, key, fc_value_share(farcall_value_get(from, key)));
}

/* NULL when out of memory. */
static farcall_value *find_or_add(struct listing *listing, const farcall_value *id) {
    farcall_value *task = farcall_value_map();
    FC_ADD(task, "id", fc_value_share(id));
    fc_put_text(task, "state", "waiting");
    farcall_value **place = task ? tsearch(task, &listing->by_id, compare_ids) : NULL;
    if (!place || *place != task)
        farcall_value_free(task);
    listing->has_failed |= !place;
    return place ? *place : NULL;
}

static bool has_ended(const farcall_value *task) {
    const char *state = fc_get_text(task, "state");
    return strcmp(state, "waiting") != 0 && strcmp(state, "running") != 0 &&
           strcmp(state, "submitted") != 0;
}

static void read_unfinished(struct listing *listing, const struct fc_detached *record) {
    char path[PATH_MAX];
    farcall_value *list = fc_read_json_file(fc_try_path(path, record, "tasks"));
    FC_EACH (item, list) {
        farcall_value *task = find_or_add(listing, farcall_value_get(item, "id"));
        if (*fc_get_text(item, "status"))
            fc_put_text(task, "state", fc_get_text(item, "status"));
        else if (strcmp(fc_get_text(item, "kind"), "exec") != 0)
            fc_put_text(task, "state", "submitted");
        copy_key(task, item, "input");
        copy_key(task, item, "waiting_for");
    }
    farcall_value_free(list);
}

static void read_attempts(struct listing *listing, const struct fc_detached *record) {
    struct fc_kept_output kept;
    fc_kept_output_open(&kept, record, 0);
    for (farcall_value *heading; (heading = fc_kept_output_next(&kept));) {
        if (farcall_value_get(heading, "host")) {
            farcall_value *task = find_or_add(listing, farcall_value_get(heading, "id"));
            if (!has_ended(task))
                fc_put_text(task, "state", "running");
            copy_key(task, heading, "attempt");
            copy_key(task, heading, "worker");
            copy_key(task, heading, "host");
        }
        farcall_value_free(heading);
    }
    fc_kept_output_close(&kept);
}

/* An array's commands have only their results to tell how they ended. */
static void take_index(struct listing *listing, const farcall_value *id,
                       const farcall_value *output) {
    farcall_value *task = find_or_add(listing, id);
    if (farcall_value_get(output, "exit"))
        fc_put_text(task, "state", fc_get_count(output, "exit") ? "failed" : "ok");
    else if (!has_ended(task))
        fc_put_text(task, "state", "cancelled");
    copy_key(task, output, "exit");
    copy_key(task, output, "host");
}

static void take_result(struct listing *listing, const farcall_value *result) {
    const farcall_value *id = farcall_value_get(result, "id");
    if (farcall_value_type(id) == FARCALL_NIL || !*fc_get_text(result, "status"))
        return;
    farcall_value *task = find_or_add(listing, id);
    const farcall_value *output = farcall_value_get(result, "result");
    fc_put_text(task, "state", fc_get_text(result, "status"));
    copy_key(task, result, "input");
    if (farcall_value_get(output, "stdout")) {
        copy_key(task, output, "exit");
        copy_key(task, output, "host");
    }
    copy_key(task, result, "error");
    const farcall_value *ids = farcall_value_get(result, "ids");
    for (size_t i = 0; i < farcall_value_length(ids); i++)
        take_index(listing, farcall_value_at(ids, i), farcall_value_at(output, i));
}

/* One at a time, as all of them with their output may be large. */
static void read_results(struct listing *listing, const struct fc_detached *record) {
    char path[PATH_MAX], *line = NULL;
    size_t capacity = 0;
    FILE *file = fopen(fc_try_json_path(path, record), "re");
    if (!file)
        return;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0 && line[size - 1] == '\n';) {
        farcall_value *result = farcall_value_from_json(line, (size_t)size, NULL);
        take_result(listing, result);
        farcall_value_free(result);
    }
    fclose(file);
    free(line);
}

/* Takes over the task. The list of those that are unfinished does not know which have begun. */
static farcall_value *drop_stale_reason(farcall_value *task) {
    if (!farcall_value_get(task, "waiting_for") || !strcmp(fc_get_text(task, "state"), "waiting"))
        return task;
    farcall_value *copy = fc_map_without(task, "waiting_for");
    farcall_value_free(task);
    return copy;
}

static int compare_places(const void *one, const void *other) {
    return compare_ids(*(farcall_value *const *)one, *(farcall_value *const *)other);
}

/* In the order of their ids. NULL when out of memory. */
static farcall_value *list_tasks(struct fc_detached *record, bool only_failed) {
    struct listing listing = {0};
    bool is_running = fc_detached_poll(record) == FC_DETACHED_RUNNING;
    farcall_value *tasks = farcall_value_list();
    read_unfinished(&listing, record);
    read_attempts(&listing, record);
    read_results(&listing, record);
    while (listing.by_id) {
        farcall_value *task = *(farcall_value **)listing.by_id;
        tdelete(task, &listing.by_id, compare_ids);
        if (!is_running && !has_ended(task))
            fc_put_text(task, "state", "stopped");
        if (only_failed && strcmp(fc_get_text(task, "state"), "failed") != 0)
            farcall_value_free(task);
        else
            listing.has_failed |= !fc_value_push(tasks, drop_stale_reason(task));
    }
    if (!tasks || listing.has_failed) {
        farcall_value_free(tasks);
        return NULL;
    }
    if (tasks->count)
        qsort((void *)tasks->items, tasks->count, sizeof(farcall_value *), compare_places);
    return tasks;
}

farcall_value *farcall_detached_tasks(uint64_t id, const farcall_options *options,
                                      farcall_error **error) {
    struct fc_detached record;
    farcall_value *tasks = NULL;
    if (fc_detached_open(&record, id, error) &&
        !(tasks = list_tasks(&record, fc_option_has(options, FC_OPT_FAILED))))
        fc_error_set_no_memory(error);
    fc_detached_close(&record);
    return tasks;
}

/* For the caller to free; or NULL. */
static farcall_value *find_task(struct fc_detached *record, const char *name, bool *has_work_left) {
    char number[FC_TASK_NUMBER_BYTES];
    farcall_value *tasks = list_tasks(record, false), *found = NULL;
    *has_work_left = false;
    FC_EACH (task, tasks) {
        *has_work_left |= !has_ended(task);
        if (!found && strcmp(fc_task_name(number, farcall_value_get(task, "id")), name) == 0)
            found = fc_value_share(task);
    }
    farcall_value_free(tasks);
    return found;
}

static bool write_request(char path[PATH_MAX], const struct fc_detached *record, const char *name,
                          farcall_error **error) {
    char entry[48];
    mkdir(fc_try_path(path, record, FC_TRY_REQUESTS), 0700);
    snprintf(entry, sizeof entry, FC_TRY_REQUESTS "/%08x%08x", randombytes_random(),
             randombytes_random());
    return fc_replace_file(fc_try_path(path, record, entry), name) ||
           fc_fail(error, FARCALL_BAD_INPUT, "cannot write in %s: %s", record->folder,
                   strerror(errno));
}

static void pause_since(double began) {
    usleep((useconds_t)(1e6 * fmin(0.02 + (fc_now() - began) / 8, LONGEST_PAUSE_SECONDS)));
}

static bool await_request_taken(struct fc_detached *record, const char *request) {
    for (double began = fc_now(); access(request, F_OK) == 0; pause_since(began)) {
        if (fc_detached_poll(record) != FC_DETACHED_RUNNING) {
            unlink(request);
            return true;
        }
        if (fc_now() - began > CANCEL_PATIENCE_SECONDS)
            return false;
    }
    return true;
}

/* NULL if there is no such task. A job that ends with this task is waited for too, so that it can
 * be resumed at once. */
static farcall_value *await_task(struct fc_detached *record, const char *name,
                                 const farcall_options *options) {
    bool has_told = false;
    for (double began = fc_now();; pause_since(began)) {
        bool is_running = fc_detached_poll(record) == FC_DETACHED_RUNNING, has_work_left;
        farcall_value *task = find_task(record, name, &has_work_left);
        if (!task || (has_ended(task) && (has_work_left || !is_running)))
            return task;
        if (!has_told && !has_ended(task) && fc_now() - began > CANCEL_SILENT_SECONDS) {
            has_told = true;
            fc_options_notify(options, FARCALL_NOTE,
                              "task %llu.%.100s was told to end, and has its --kill-after to do so",
                              record->id, name);
        }
        farcall_value_free(task);
    }
}

static farcall_value *cancel_task(struct fc_detached *record, const char *name,
                                  const farcall_options *options, farcall_error **error) {
    char request[PATH_MAX];
    if (!write_request(request, record, name, error))
        return NULL;
    if (!await_request_taken(record, request)) {
        fc_error_set(error, FARCALL_UNREACHABLE,
                     "task %llu.%.100s was told to end, and its job has not answered", record->id,
                     name);
        return NULL;
    }
    farcall_value *task = await_task(record, name, options);
    if (!task)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "job %llu has no task '%.100s' so far; `farcall tasks %llu` lists them",
                     record->id, name, record->id);
    return task;
}

farcall_value *farcall_detached_cancel_task(uint64_t id, const char *task,
                                            const farcall_options *options, farcall_error **error) {
    struct fc_detached record;
    farcall_value *ended = NULL;
    if (!task || (error && *error)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "farcall_detached_cancel_task needs a task");
        return NULL;
    }
    if (fc_detached_open(&record, id, error))
        ended = cancel_task(&record, task, options, error);
    fc_detached_close(&record);
    return ended;
}
