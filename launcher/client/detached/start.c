/* Starting a detached job, and further tries of it. A job is accepted once its try has a pool, so
 * whatever is wrong before then is reported at once and leaves no record. A first try runs from the
 * record too, so that a later one can differ from it in nothing. */
#include "launcher/client/detached/record.h"
#include "launcher/process/child.h"
#include "launcher/providers/request.h"
#include "proto/support/inherited.h"
#include "proto/support/text.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#define LARGEST_INPUT (1ULL << 30)
#define FETCHED_KEPT_SECONDS (7 * 86400)
#define LOOK_MILLISECONDS 100

/* Returns an errno. */
static int copy_stream(FILE *from, int to) {
    char data[65536];
    uint64_t total = 0;
    for (size_t size; (size = fread(data, 1, sizeof data, from)); total += size) {
        if (total + size > LARGEST_INPUT)
            return EFBIG;
        if (!fc_write_at(to, data, size, total))
            return errno;
    }
    return ferror(from) ? errno : 0;
}

/* A pipe can be read only once, and only while its writer lives. `name` may be NULL. */
static bool keep_input(const struct fc_detached *record, const char *name, farcall_error **error) {
    char path[PATH_MAX];
    struct stat facts;
    bool is_standard = name && strcmp(name, "-") == 0;
    if (!is_standard && (!name || stat(name, &facts) ||
                         (!S_ISFIFO(facts.st_mode) && !fc_starts_with(name, "/dev/"))))
        return true;
    FILE *from = is_standard ? stdin : fopen(name, "re");
    int to = open(fc_detached_path(path, record, "input"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int failure = from && to >= 0 ? copy_stream(from, to) : errno;
    if (to >= 0 && close(to) && !failure)
        failure = errno;
    if (from && !is_standard)
        fclose(from);
    if (failure == EFBIG)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--detach keeps at most 1 GiB from a pipe; put the lines in a file");
    return !failure || fc_fail(error, FARCALL_BAD_INPUT, "cannot copy '%.200s' to %s: %s", name,
                               record->folder, strerror(failure));
}

static farcall_value *list_texts(const char *const *texts, size_t most) {
    farcall_value *list = farcall_value_list();
    for (size_t i = 0; texts && i < most && texts[i]; i++)
        farcall_value_append(list, farcall_value_string(texts[i]));
    return list;
}

static bool keep_environment(const struct fc_detached *record, farcall_error **error) {
    char path[PATH_MAX];
    farcall_value *variables = list_texts((const char *const *)environ, SIZE_MAX);
    bool is_kept =
        fc_write_json_file(fc_detached_path(path, record, "environment"), variables, error);
    farcall_value_free(variables);
    return is_kept;
}

static void add_stored_texts(struct fc_words *words, const farcall_value *list) {
    FC_EACH (text, list)
        fc_words_add(words, fc_stored_text(text));
}

/* False if the record has lost its environment. */
static bool make_environment(struct fc_words *environment, const struct fc_detached *record,
                             const char *pool) {
    char path[PATH_MAX];
    farcall_value *variables = fc_read_json_file(fc_detached_path(path, record, "environment"));
    if (!variables)
        return false;
    farcall_value *try = farcall_value_map();
    fc_put_text(try, "folder", record->folder);
    fc_put_text(try, "try_folder", fc_try_path(path, record, ""));
    fc_put_text(try, "pool", pool);
    FC_ADD(try, "json", fc_value_share(farcall_value_get(record->job, "json")));
    if (farcall_value_get(record->job, "umask"))
        fc_put_count(try, "umask", fc_get_count(record->job, "umask"));
    if (record->try_number > 1)
        FC_ADD(try, "directory", fc_value_share(farcall_value_get(record->job, "directory")));
    char *text = farcall_value_to_json(try);
    add_stored_texts(environment, variables);
    fc_words_set_variable(environment, "FARCALL_JOB_ID", basename(record->folder));
    fc_words_set_variable(environment, FC_TRY_VARIABLE, text ? text : "");
    environment->failed |= !text;
    free(text);
    farcall_value_free(try);
    farcall_value_free(variables);
    return true;
}

/* The child leaves the work to one of its own and ends, so the host is left nothing to reap.
 * Returns the pipe on which the try answers, or -1 with errno set. */
static int spawn_try(const struct fc_detached *record, char **command, char **environment) {
    char path[PATH_MAX];
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, fc_try_path(path, record, "stderr"),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    int failure = fc_spawn(&child, command, environment, &actions, true);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    while (!failure && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (failure)
        close(ends[0]);
    errno = failure;
    return failure ? -1 : ends[0];
}

/* What the try has had to say, up to any error, which the caller gets as one. */
static void pass_on_messages(const struct fc_detached *record, const farcall_options *options) {
    char path[PATH_MAX], text[16384], *rest = text;
    fc_read_start(fc_try_path(path, record, "stderr"), text, sizeof text);
    for (const char *line; (line = strsep(&rest, "\n")) && rest && !strstr(line, "farcall: error");)
        fc_options_notify(options, FARCALL_PRINTED, "%s", line);
}

static bool fail_as_try_did(const struct fc_detached *record, farcall_error **error) {
    farcall_value *results = fc_try_results(record, NULL);
    const farcall_value *cause = farcall_value_get(farcall_value_at(results, 0), "error");
    for (int status = FARCALL_TASK_FAILED; cause && status <= FARCALL_PROTOCOL; status++)
        if (strcmp(farcall_status_name(status), fc_get_text(cause, "code")) == 0)
            fc_error_set(error, status, "%s", fc_get_text(cause, "message"));
    farcall_value_free(results);
    return fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "the background process ended before it had a pool. It may have been killed, "
                   "or been unable to write in %s",
                   record->folder);
}

/* After a failure the caller removes the try's folder, which cancels it if it still runs. */
static bool await_answer(const struct fc_detached *record, int answer,
                         const farcall_options *options, farcall_error **error) {
    unsigned char code;
    while (poll(&(struct pollfd){.fd = answer, .events = POLLIN}, 1, LOOK_MILLISECONDS) <= 0)
        if (!fc_options_keep_waiting(options))
            return fc_fail(error, FARCALL_CANCELLED, "the job's start was cancelled");
    bool is_accepted = read(answer, &code, 1) == 1 && !code;
    if (!is_accepted || record->try_number == 1)
        pass_on_messages(record, options);
    return is_accepted || fail_as_try_did(record, error);
}

/* `pool` is NULL if the try starts its own workers. */
static bool start_try(const struct fc_detached *record, const char *pool,
                      const farcall_options *options, farcall_error **error) {
    struct fc_words command = {0}, environment = {0};
    char *program = fc_find_command_program(error);
    int answer = -1;
    if (!program)
        return false;
    fc_words_add(&command, program);
    add_stored_texts(&command, farcall_value_get(record->job, "arguments"));
    if (!make_environment(&environment, record, pool) || command.count < 2)
        fc_error_set(error, FARCALL_BAD_INPUT, "the record of job %llu in %s is damaged",
                     record->id, record->folder);
    else if (command.failed || environment.failed)
        fc_error_set_no_memory(error);
    else if (!fc_options_keep_waiting(options))
        fc_error_set(error, FARCALL_CANCELLED, "the job's start was cancelled");
    else if ((answer = spawn_try(record, command.items, environment.items)) < 0)
        fc_error_set(error, FARCALL_BAD_INPUT, "cannot start %s: %s", program, strerror(errno));
    bool is_accepted = answer >= 0 && await_answer(record, answer, options, error);
    if (answer >= 0)
        close(answer);
    fc_words_release(&command);
    fc_words_release(&environment);
    free(program);
    return is_accepted;
}

static bool start_next_try(struct fc_detached *record, const farcall_options *options,
                           farcall_error **error) {
    char path[PATH_MAX];
    const char *pool = fc_option_text(options, FC_OPT_POOL);
    farcall_value *last = fc_value_share(record->state ? record->state : record->job);
    bool good;
    if (!pool)
        pool = farcall_value_as_string(farcall_value_get(last, "pool"));
    if (!fc_detached_claim_try(record))
        good = errno == EEXIST || /* someone has just resumed it */
               fc_fail(error, FARCALL_BAD_INPUT, "cannot write in %s: %s", record->folder,
                       strerror(errno));
    else if ((good = start_try(record, pool, options, error)))
        unlink(fc_detached_path(path, record, "fetched"));
    else
        fc_remove_tree(fc_try_path(path, record, ""));
    farcall_value_free(last);
    return good;
}

bool farcall_detached_resume(uint64_t id, const farcall_options *options, farcall_error **error) {
    struct fc_detached record;
    bool good = fc_detached_open(&record, id, error) && !(error && *error);
    enum fc_detached_state state = good ? fc_detached_poll(&record) : FC_DETACHED_OK;
    if (state != FC_DETACHED_RUNNING && state != FC_DETACHED_OK)
        good = start_next_try(&record, options, error);
    fc_detached_close(&record);
    return good;
}

/* Only for after a new job has its id, or an id could be used again. */
static void remove_if_fetched_long_ago(void *context, struct fc_detached *record) {
    char path[PATH_MAX];
    struct stat facts;
    (void)context;
    if (stat(fc_detached_path(path, record, "fetched"), &facts) == 0 &&
        difftime(time(NULL), facts.st_mtime) > FETCHED_KEPT_SECONDS)
        fc_remove_tree(record->folder);
}

/* Takes over the arguments. `flags` are what they say. */
static farcall_value *start_job(farcall_value *arguments, const farcall_options *flags,
                                const char *input, const farcall_options *options,
                                farcall_error **error) {
    /* Settled now, so that a later try never falls back from a pool to the login node's CPUs. */
    const char *pool = farcall_pool_choose(fc_option_has(options, FC_OPT_POOL) ? options : flags);
    const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
    char *directory = get_current_dir_name();
    farcall_value *job = farcall_value_map(), *reply = NULL;
    struct fc_detached record = {.job = job};
    FC_ADD(job, "arguments", arguments);
    fc_put_text(job, "directory", directory ? directory : "");
    fc_put_count(job, "umask", fc_read_umask());
    fc_put_text(job, "pool", pool);
    FC_ADD(job, "json", farcall_value_bool(fc_option_has(flags, FC_OPT_JSON)));
    FC_ADD(job, "submitted", farcall_value_int(time(NULL)));
    if (!pool && ranks && strcmp(ranks, "1") != 0) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "--detach cannot keep the ranks of mpirun. Leave mpirun out, and give "
                     "--launcher mpi");
    } else if (fc_detached_create(&record, job, error)) {
        if (!pool && fc_allocation_id())
            fc_options_notify(options, FARCALL_WARNING,
                              "the job will stop when Slurm job %.20s ends", fc_allocation_id());
        if (keep_input(&record, input, error) && keep_environment(&record, error) &&
            start_try(&record, pool, options, error) && (reply = farcall_value_map())) {
            fc_put_count(reply, "id", record.id);
            fc_put_text(reply, "pool", pool);
            fc_detached_each(remove_if_fetched_long_ago, NULL, NULL);
        } else {
            fc_remove_tree(record.folder);
            fc_error_set_no_memory(error);
        }
    }
    fc_detached_close(&record);
    free(directory);
    return reply;
}

static bool can_detach(const char *command, const farcall_options *options, farcall_error **error) {
    if (!command || (error && *error) || !(fc_command_groups(command, error) & FC_GROUP_DETACH))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "farcall_detach needs a command that takes --detach, such as \"reduce\"");
    for (size_t i = 0; options && i < options->count; i++)
        if (options->settings[i]->option->id != FC_OPT_POOL)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "--%s would have no effect here; put it among the job's arguments",
                           options->settings[i]->option->name);
    return true;
}

/* The file from which a job reads its tasks, lines or rows as it begins; or NULL. */
static const char *find_input(const char *command, const farcall_options *flags,
                              const farcall_value *operands) {
    if (strcmp(command, "run") == 0)
        return farcall_value_as_string(farcall_value_at(operands, 0));
    if (fc_option_has(flags, FC_OPT_EACH_ROW))
        return fc_option_text(flags, FC_OPT_EACH_ROW);
    return fc_option_text(flags, FC_OPT_EACH_LINE);
}

farcall_value *farcall_detach(size_t count, const char *const *arguments,
                              const farcall_options *options, farcall_error **error) {
    if (!can_detach(count && arguments ? arguments[0] : NULL, options, error))
        return NULL;
    farcall_options *flags = farcall_options_new();
    farcall_value *operands = farcall_options_read_arguments(flags, arguments[0], count - 1,
                                                             (char *const *)arguments + 1, error);
    farcall_value *reply = NULL;
    const char *input = find_input(arguments[0], flags, operands);
    if (operands && fc_option_is_unset(flags, FC_OPT_DRY_RUN, error) &&
        fc_option_is_unset(flags, FC_OPT_HELP, error))
        reply = start_job(list_texts(arguments, count), flags, input, options, error);
    farcall_value_free(operands);
    farcall_options_free(flags);
    return reply;
}
