/* What a try keeps of its single tasks for other processes (client/detached/try.h): all that its
 * commands write, and which tasks have no result yet. It also takes the requests to cancel one. */
#include "launcher/cli/cli.h"
#include "proto/support/files.h"

#include <dirent.h>

#define LOOK_SECONDS 0.25
#define SECONDS_A_TASK 5e-4 /* a long list is written more rarely */
#define QUIET_SECONDS 2.0   /* the end of one index of an array changes no count */
#define CUT_OFF "\nfarcall: this log ends after 64 MiB; the task's result names all of its output\n"

/* Of each stream of an attempt, as the state folder is often under a small quota. */
#define MOST_KEPT_BYTES (64u << 20)

static struct {
    FILE *output;
    bool has_failed;
    double next_look, next_list;
    farcall_value *list;            /* as it was last written */
    unsigned long long taken, done; /* by then */
} files;

static void write_record(const farcall_value *piece, const char *data, size_t size) {
    static const char *const keys[] = {"id", "attempt", "worker", "host", "stream"};
    farcall_value *heading = farcall_value_map();
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (farcall_value_get(piece, keys[i]))
            farcall_value_put(heading, keys[i],
                              farcall_value_copy(farcall_value_get(piece, keys[i])));
    if (size)
        farcall_value_put(heading, "bytes", farcall_value_uint(size));
    char *json = cli_allocated(farcall_value_to_json(heading));
    fprintf(files.output, "%s\n", json);
    fwrite(data, 1, size, files.output);
    farcall_free(json);
    farcall_value_free(heading);
}

static void keep_piece(const farcall_value *piece) {
    const farcall_value *data = farcall_value_get(piece, "data");
    unsigned long long offset = cli_count(piece, "offset");
    size_t size = farcall_value_length(data);
    if (offset > MOST_KEPT_BYTES)
        return;
    write_record(piece, data ? farcall_value_data(data) : "", size);
    if (offset + size > MOST_KEPT_BYTES)
        write_record(piece, CUT_OFF, strlen(CUT_OFF));
}

/* Nothing is added after a failure, as a record may be incomplete. */
void cli_keep_output(const farcall_value *pieces) {
    char path[PATH_MAX];
    if (!cli_is_detached() || !pieces || files.has_failed)
        return;
    if (!files.output)
        files.output = fdopen(cli_create_try_file("output"), "w");
    FC_EACH (piece, pieces)
        if (files.output && !ferror(files.output))
            keep_piece(piece);
    files.has_failed = !files.output || ferror(files.output) || fflush(files.output);
    if (files.has_failed)
        cli_note(FARCALL_WARNING, "the tasks' logs end here: cannot write %s: %s",
                 cli_try_path(path, "output"), strerror(errno));
}

static void write_list(const farcall_tasks *tasks) {
    char path[PATH_MAX];
    farcall_value *list = cli_allocated(farcall_tasks_list(tasks));
    char *json = cli_allocated(farcall_value_to_json(list));
    if (!farcall_value_equal(list, files.list))
        fc_replace_file(cli_try_path(path, "tasks"), json);
    files.next_list = fc_now() + LOOK_SECONDS + SECONDS_A_TASK * (double)farcall_value_length(list);
    farcall_free(json);
    farcall_value_free(files.list);
    files.list = list;
}

/* A request goes only once the list has its task, if there is one: that is the answer. */
static void take_request(farcall_tasks *tasks, const char *path) {
    struct fc_buffer id = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (!fc_read_rest(file, FC_LONGEST_REQUEST, &id) && id.size) {
        fc_buffer_truncate(&id, id.size - 1); /* the line's end */
        farcall_tasks_cancel_one(tasks, fc_buffer_text(&id));
    }
    fclose(file);
    fc_buffer_release(&id);
    write_list(tasks);
    unlink(path);
}

/* A name with a dot is of a file that is still being written. */
static void take_requests(farcall_tasks *tasks) {
    char folder_path[PATH_MAX], path[PATH_MAX];
    DIR *folder = opendir(cli_try_path(folder_path, FC_TRY_REQUESTS));
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!strchr(entry->d_name, '.'))
            take_request(tasks, fc_path_in(path, folder_path, entry->d_name));
    closedir(folder);
}

void cli_keep_tasks(farcall_tasks *tasks, const farcall_value *progress) {
    unsigned long long taken = cli_count(progress, "taken"), done = cli_count(progress, "done");
    if (!cli_is_detached())
        return;
    bool is_filling = !done && taken != files.taken;
    bool has_changed = taken != files.taken || done != files.done;
    if (is_filling || fc_now() > files.next_list + (has_changed ? 0 : QUIET_SECONDS)) {
        write_list(tasks);
        files.taken = taken;
        files.done = done;
    }
    if (!is_filling && fc_now() > files.next_look) {
        take_requests(tasks);
        files.next_look = fc_now() + LOOK_SECONDS;
    }
}
