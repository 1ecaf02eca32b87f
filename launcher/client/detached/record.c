#include "launcher/client/detached/record.h"

#include <assert.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

enum {
    FORMAT = 1,
    LARGEST_FILE = 64 << 20,
    STALE_SECONDS = 120 /* long enough for NFS's caches and for clocks that differ */
};

const char *fc_detached_path(char path[PATH_MAX], const struct fc_detached *record,
                             const char *name) {
    return fc_path_in(path, record->folder, name);
}

const char *fc_try_path(char path[PATH_MAX], const struct fc_detached *record, const char *name) {
    char entry[64];
    snprintf(entry, sizeof entry, "%u/%s", record->try_number, name);
    return fc_detached_path(path, record, entry);
}

const char *fc_try_json_path(char path[PATH_MAX], const struct fc_detached *record) {
    bool prints_json = farcall_value_as_bool(farcall_value_get(record->job, "json"));
    return fc_try_path(path, record, prints_json ? "stdout" : "json");
}

farcall_value *fc_map_without(const farcall_value *map, const char *key) {
    farcall_value *copy = farcall_value_map();
    for (size_t i = 0; i < map->count; i += 2)
        if (strcmp(map->items[i]->data, key) != 0)
            fc_map_add(copy, map->items[i], fc_value_share(map->items[i + 1]));
    return copy;
}

farcall_value *fc_read_json_file(const char *path) {
    struct fc_buffer text = {0};
    farcall_value *value = NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    if (!fc_read_rest(file, LARGEST_FILE, &text))
        value = farcall_value_from_json(text.data, text.size, NULL);
    fclose(file);
    fc_buffer_release(&text);
    return value;
}

bool fc_write_json_file(const char *path, const farcall_value *value, farcall_error **error) {
    char *text = farcall_value_to_json(value);
    bool is_written =
        (text && fc_replace_file(path, text)) ||
        fc_fail(error, FARCALL_BAD_INPUT,
                "cannot write %s: %s. Make room there, or set FARCALL_HOME", path, strerror(errno));
    free(text);
    return is_written;
}

farcall_value *fc_try_results(const struct fc_detached *record, farcall_error **error) {
    char path[PATH_MAX], *line = NULL;
    size_t capacity = 0;
    FILE *file = fopen(fc_try_json_path(path, record), "re");
    farcall_value *results = farcall_value_list();
    bool good = file || errno == ENOENT ||
                fc_fail(error, FARCALL_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    for (ssize_t size; good && file && (size = getline(&line, &capacity, file)) > 0;)
        if (line[size - 1] == '\n')
            good = fc_value_push(results, farcall_value_from_json(line, (size_t)size, error));
    if (file)
        fclose(file);
    free(line);
    if (good && results)
        return results;
    farcall_value_free(results);
    fc_error_set_no_memory(error);
    return NULL;
}

/* 0 for anything but a plain number. */
static unsigned long long read_number(const char *name) {
    size_t digits = strspn(name, "0123456789");
    return digits <= 18 && !name[digits] ? strtoull(name, NULL, 10) : 0;
}

static unsigned long long find_highest_number(const char *path) {
    unsigned long long highest = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (read_number(entry->d_name) > highest)
            highest = read_number(entry->d_name);
    if (folder)
        closedir(folder);
    return highest;
}

static void read_state(struct fc_detached *record) {
    char path[PATH_MAX];
    farcall_value *state = fc_read_json_file(fc_try_path(path, record, "state"));
    if (!state)
        return;
    farcall_value_free(record->state);
    record->state = state;
}

bool fc_detached_claim_try(struct fc_detached *record) {
    char path[PATH_MAX];
    record->try_number++;
    farcall_value_free(record->state);
    record->state = NULL;
    return mkdir(fc_try_path(path, record, ""), 0700) == 0;
}

static void locate_job(struct fc_detached *record, const char *jobs, unsigned long long id) {
    record->id = id;
    snprintf(record->folder, sizeof record->folder, "%s/%llu", jobs, id);
}

bool fc_detached_load(struct fc_detached *record, farcall_error **error) {
    char path[PATH_MAX];
    unsigned long long id = record->id;
    assert(!record->job && !record->state);
    record->job = fc_read_json_file(fc_detached_path(path, record, "job"));
    record->try_number = (unsigned)find_highest_number(record->folder);
    read_state(record);
    if (fc_get_count(record->job, "format") == FORMAT)
        return true;
    if (fc_get_count(record->job, "format") > FORMAT)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "job %llu was submitted by a later version of Farcall; use that one", id);
    if (access(record->folder, F_OK) == 0)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the record of job %llu is damaged; what is left of it is in %s", id,
                       record->folder);
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "there is no job %llu; `farcall jobs --all` lists them", id);
}

void fc_detached_close(struct fc_detached *record) {
    farcall_value_free(record->job);
    farcall_value_free(record->state);
}

bool fc_detached_open(struct fc_detached *record, uint64_t id, farcall_error **error) {
    char *jobs = farcall_state_folder("jobs", error);
    *record = (struct fc_detached){0};
    if (!jobs)
        return false;
    locate_job(record, jobs, id);
    free(jobs);
    return fc_detached_load(record, error);
}

bool fc_detached_each(void (*visit)(void *context, struct fc_detached *record), void *context,
                      farcall_error **error) {
    struct dirent **entries = NULL;
    char *jobs = farcall_state_folder("jobs", error);
    if (!jobs)
        return false;
    int count = scandir(jobs, &entries, NULL, versionsort);
    if (count < 0)
        fc_error_set(error, FARCALL_BAD_INPUT, "cannot read %s: %s", jobs, strerror(errno));
    for (int i = 0; i < count; i++) {
        struct fc_detached record = {0};
        locate_job(&record, jobs, read_number(entries[i]->d_name));
        if (record.id)
            visit(context, &record);
        fc_detached_close(&record);
        free(entries[i]);
    }
    free((void *)entries);
    free(jobs);
    return count >= 0;
}

static bool claim_id(struct fc_detached *record, const char *jobs) {
    for (unsigned long long id = find_highest_number(jobs) + 1;; id++) {
        locate_job(record, jobs, id);
        if (mkdir(record->folder, 0700) == 0)
            return true;
        if (errno != EEXIST)
            return false;
    }
}

bool fc_detached_create(struct fc_detached *record, farcall_value *job, farcall_error **error) {
    char path[PATH_MAX], *jobs = farcall_state_folder("jobs", error);
    *record = (struct fc_detached){.job = job};
    fc_put_count(job, "format", FORMAT);
    bool has_id = jobs && claim_id(record, jobs), has_try = has_id && fc_detached_claim_try(record);
    if (jobs && !has_try)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "cannot write in %s: %s. Make room there, or set FARCALL_HOME", jobs,
                     strerror(errno));
    bool is_made = has_try && fc_write_json_file(fc_detached_path(path, record, "job"), job, error);
    if (has_id && !is_made)
        fc_remove_tree(record->folder);
    free(jobs);
    return is_made;
}

/* On the try's own host its process can be asked, which is exact and immediate. */
static bool is_on_this_host(const farcall_value *state) {
    char host[HOST_NAME_MAX + 1];
    fc_host_name(host);
    return fc_get_count(state, "birth") && strcmp(fc_get_text(state, "host"), host) == 0;
}

static bool is_alive(const struct fc_detached *record) {
    char path[PATH_MAX];
    struct stat facts;
    if (is_on_this_host(record->state))
        return fc_process_birth(fc_get_count(record->state, "pid")) ==
               fc_get_count(record->state, "birth");
    return stat(fc_try_path(path, record, record->state ? "state" : ""), &facts) == 0 &&
           difftime(time(NULL), facts.st_mtime) < STALE_SECONDS;
}

/* Life is looked for first, as a try records its exit code before it ends. */
enum fc_detached_state fc_detached_poll(struct fc_detached *record) {
    char path[PATH_MAX];
    bool was_alive = is_alive(record);
    read_state(record);
    const farcall_value *code = farcall_value_get(record->state, "exit");
    if (!code && was_alive)
        return FC_DETACHED_RUNNING;
    if (code && farcall_value_as_uint(code) <= 2)
        return farcall_value_as_uint(code) ? FC_DETACHED_FAILED : FC_DETACHED_OK;
    bool is_cancelled = fc_try_is_cancelled(fc_try_path(path, record, ""));
    return is_cancelled ? FC_DETACHED_CANCELLED : FC_DETACHED_STOPPED;
}

bool fc_detached_ask_to_end(const struct fc_detached *record, farcall_error **error) {
    char path[PATH_MAX];
    pid_t pid = (pid_t)fc_get_count(record->state, "pid");
    bool is_marked = fc_touch_file(fc_try_path(path, record, "cancel"));
    int failure = errno;
    if (!is_on_this_host(record->state) || !is_alive(record))
        return is_marked || fc_fail(error, FARCALL_BAD_INPUT, "cannot write in %s: %s",
                                    record->folder, strerror(failure));
    kill(pid, is_marked ? FC_TRY_WAKE_SIGNAL : SIGINT);
    kill(pid, SIGCONT);
    return true;
}
