/* --detach: the command goes on in a background process, whose streams are files. The job is
 * accepted once that has its pool, so whatever is wrong before then is still reported at once. */
#include "launcher/cli/detached/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LARGEST_INPUT (1ULL << 30)

FILE *cli_json_copy;

/* In the background process. */
static struct {
    const struct cli_spool *spool;
    const char *pool;      /* NULL if it starts its own workers */
    farcall_future *ready; /* until those take tasks */
} this_try;

void cli_copy_json(const farcall_value *value) {
    char *line = cli_json_copy ? cli_allocated(farcall_value_to_json(value)) : NULL;
    if (line)
        fprintf(cli_json_copy, "%s\n", line);
    farcall_free(line);
}

bool cli_is_detached(void) {
    return this_try.spool != NULL;
}

void cli_accept_if_detached(farcall_pool *pool) {
    if (!this_try.spool)
        return;
    if (!this_try.pool)
        this_try.ready = farcall_pool_when(pool, FARCALL_POOL_READY, NULL);
    cli_let_go(0);
}

farcall_future *cli_next_finished(farcall_pool *pool) {
    farcall_future *future = farcall_pool_next_finished(pool, 0);
    if (!future || future != this_try.ready)
        return future;
    farcall_future_free(future);
    this_try.ready = NULL;
    cli_pulse_end_waiting();
    return farcall_pool_next_finished(pool, 0);
}

static const char *input_of(const struct cli_call *call) {
    return call->command == &cli_run ? cli_operand(call, 0)
                                     : cli_option(call->options, FC_OPT_EACH_LINE);
}

/* Returns an errno. */
static int copy_stream(FILE *from, FILE *to) {
    char data[65536];
    unsigned long long total = 0;
    for (size_t size; (size = fread(data, 1, sizeof data, from));) {
        if ((total += size) > LARGEST_INPUT)
            return EFBIG;
        if (fwrite(data, 1, size, to) < size)
            return errno;
    }
    return ferror(from) || fflush(to) ? errno : 0;
}

static FILE *create_private(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return file < 0 ? NULL : fdopen(file, "w");
}

/* A pipe can be read only once, and only while its writer lives. */
static int keep_input(const struct cli_call *call, const struct cli_spool *spool) {
    char path[PATH_MAX];
    struct stat facts;
    const char *name = input_of(call);
    bool is_standard = name && strcmp(name, "-") == 0;
    if (!is_standard && (!name || stat(name, &facts) ||
                         (!S_ISFIFO(facts.st_mode) && strncmp(name, "/dev/", 5) != 0)))
        return 0;
    FILE *from = is_standard ? stdin : fopen(name, "re");
    FILE *to = from ? create_private(cli_spool_path(path, spool, "input")) : NULL;
    int failure = to ? copy_stream(from, to) : errno;
    if (to)
        fclose(to);
    if (from && !is_standard)
        fclose(from);
    if (failure == EFBIG)
        return cli_refuse(call,
                          "--detach keeps at most 1 GiB from a pipe; put the lines in a file");
    return failure ? cli_refuse(call, "cannot copy '%.200s' to %s: %s", name, spool->folder,
                                strerror(failure))
                   : 0;
}

static farcall_value *list_of(char *const *texts, size_t most) {
    farcall_value *list = farcall_value_list();
    for (size_t i = 0; i < most && texts[i]; i++)
        farcall_value_append(list, farcall_value_string(texts[i]));
    return list;
}

static int keep_environment(const struct cli_call *call, const struct cli_spool *spool) {
    char path[PATH_MAX];
    farcall_value *variables = list_of(environ, SIZE_MAX);
    int code = cli_spool_write(cli_spool_path(path, spool, "environment"), variables)
                   ? 0
                   : cli_refuse(call, "cannot write %s: %s", path, strerror(errno));
    farcall_value_free(variables);
    return code;
}

/* Returns false, with errno set. */
static bool take_streams(const struct cli_spool *spool) {
    char path[PATH_MAX];
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
    int output = open(cli_try_path(path, spool, "stdout"), flags, 0600);
    int errors = open(cli_try_path(path, spool, "stderr"), flags, 0600);
    bool is_json = farcall_value_as_bool(farcall_value_get(spool->job, "json"));
    if (output < 0 || errors < 0 ||
        (!is_json && !(cli_json_copy = create_private(cli_try_path(path, spool, "json")))))
        return false;
    if (cli_json_copy)
        setlinebuf(cli_json_copy);
    cli_take_streams(open(cli_spool_path(path, spool, "input"), O_RDONLY | O_CLOEXEC), output,
                     errors);
    return true;
}

/* Results must be on the disk before the journal that could make them again is removed. */
static int save_results(int code) {
    int failure = cli_flush();
    if (!failure && cli_json_copy && (fflush(cli_json_copy) || ferror(cli_json_copy)))
        failure = errno ? errno : EIO;
    if (!failure && (fsync(STDOUT_FILENO) || (cli_json_copy && fsync(fileno(cli_json_copy)))))
        failure = errno == EINVAL ? 0 : errno;
    if (!failure)
        return code;
    cli_note(FARCALL_NOTE, "error: cannot write the results: %s", strerror(failure));
    return code ? code : 1;
}

static void remove_what_resumes(const struct cli_spool *spool) {
    static const char *const names[] = {"environment", "input", "journal"};
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        unlink(cli_spool_path(path, spool, names[i]));
}

static char **words_of(const farcall_value *list) {
    char **words = cli_allocated(calloc(farcall_value_length(list) + 1, sizeof(char *)));
    for (size_t i = 0; i < farcall_value_length(list); i++)
        words[i] = (char *)cli_spool_text(farcall_value_at(list, i));
    return words;
}

static void replace_environment(const farcall_value *variables) {
    clearenv();
    for (size_t i = 0; i < farcall_value_length(variables); i++) {
        char *value = cli_allocated(strdup(cli_spool_text(farcall_value_at(variables, i))));
        char *name = strsep(&value, "=");
        if (value)
            setenv(name, value, 0);
        free(name);
    }
}

/* A first try runs from the record too, so that a later one can differ from it in nothing. */
static int run_recorded(const struct cli_call *call, const struct cli_spool *spool) {
    char path[PATH_MAX], id[24];
    const farcall_value *arguments = farcall_value_get(spool->job, "arguments");
    const char *directory = cli_spool_text(farcall_value_get(spool->job, "directory"));
    farcall_value *variables = cli_spool_read(cli_spool_path(path, spool, "environment"));
    bool has_environment = variables != NULL;
    replace_environment(variables);
    farcall_value_free(variables);
    if (!has_environment || !farcall_value_length(arguments))
        return cli_refuse(call, "the record of job %llu in %s is damaged", spool->id,
                          spool->folder);
    if (spool->try_number > 1 && chdir(directory))
        return cli_refuse(call, "cannot enter the job's directory, %s: %s", directory,
                          strerror(errno));
    snprintf(id, sizeof id, "%llu", spool->id);
    setenv("FARCALL_JOB_ID", id, 1);
    char **words = words_of(arguments);
    int code = cli_run_command((int)farcall_value_length(arguments), words);
    free((void *)words);
    return code;
}

static _Noreturn void be_try(const struct cli_call *call, const struct cli_spool *spool,
                             const char *pool) {
    if (!take_streams(spool) || !cli_pulse_start(spool, pool))
        exit(cli_refuse(call, "cannot start job %llu in %s: %s", spool->id, spool->folder,
                        strerror(errno)));
    this_try.spool = spool;
    this_try.pool = pool;
    int code = run_recorded(call, spool);
    farcall_future_free(this_try.ready);
    cli_watch_signals(); /* a cancel comes too late now */
    code = save_results(code);
    if (cli_pulse_stop(code) && !code)
        remove_what_resumes(spool);
    cli_let_go(code);
    exit(code);
}

/* So that a cancel finds the Slurm jobs that wait for the next try. */
static void link_journal(const char *name) {
    char path[PATH_MAX], target[PATH_MAX];
    const char *directory = cli_spool_text(farcall_value_get(this_try.spool->job, "directory"));
    snprintf(target, sizeof target, "%s/%s", *name == '/' ? "" : directory, name + (*name == '/'));
    if (symlink(target, cli_spool_path(path, this_try.spool, "journal")))
        errno = 0; /* an earlier try has made it, or else they leave in their own time */
}

/* In the background process, the command itself. */
static int run_as_try(const struct cli_call *call) {
    char path[PATH_MAX];
    struct cli_call changed = *call;
    farcall_value *operands = farcall_value_list();
    farcall_error *error = NULL;
    const char *input = input_of(call);
    if (input && strcmp(input, "-") != 0 &&
        access(cli_spool_path(path, this_try.spool, "input"), F_OK) == 0) {
        if (call->command != &cli_run)
            cli_set_option(call->options, FC_OPT_EACH_LINE, "/dev/stdin", &error);
        else if (farcall_value_length(call->operands) == 1 &&
                 farcall_value_append(operands, farcall_value_string("/dev/stdin")))
            changed.operands = operands;
    }
    if (cli_option(call->options, FC_OPT_JOURNAL))
        link_journal(cli_option(call->options, FC_OPT_JOURNAL));
    else
        cli_set_option(call->options, FC_OPT_JOURNAL,
                       cli_spool_path(path, this_try.spool, "journal"), &error);
    cli_set_option(call->options, FC_OPT_DETACH, "false", &error);
    if (this_try.pool)
        cli_set_option(call->options, FC_OPT_POOL, this_try.pool, &error);
    int code = error ? cli_fail(call, error) : call->command->run(&changed);
    farcall_value_free(operands);
    return code;
}

const char *cli_results_path(char path[PATH_MAX], const struct cli_call *call,
                             const struct cli_spool *spool) {
    bool is_json = farcall_value_as_bool(farcall_value_get(spool->job, "json"));
    return cli_try_path(path, spool, call->json && !is_json ? "json" : "stdout");
}

static int start_try(const struct cli_call *call, const struct cli_spool *spool, const char *pool) {
    char path[PATH_MAX];
    int code = cli_fork_background(call);
    if (code < 0)
        be_try(call, spool, pool);
    if (code)
        cli_pass_on(cli_results_path(path, call, spool), 0, stdout);
    if (code || spool->try_number == 1)
        cli_pass_on(cli_try_path(path, spool, "stderr"), 0, stderr);
    return code;
}

int cli_resume_detached(const struct cli_call *call, struct cli_spool *spool) {
    char path[PATH_MAX];
    const char *pool = cli_option(call->options, FC_OPT_POOL);
    farcall_value *last_pool =
        farcall_value_copy(farcall_value_get(spool->state ? spool->state : spool->job, "pool"));
    int code = 0;
    if (!cli_spool_claim_try(spool)) {
        if (errno != EEXIST) /* else someone has just resumed it */
            code = cli_refuse(call, "cannot write in %s: %s", spool->folder, strerror(errno));
    } else if ((code = start_try(call, spool, pool ? pool : farcall_value_as_string(last_pool)))) {
        cli_spool_remove(cli_try_path(path, spool, ""));
    } else {
        unlink(cli_spool_path(path, spool, "fetched"));
    }
    farcall_value_free(last_pool);
    return code;
}

static farcall_value *describe(const struct cli_call *call, const char *pool) {
    farcall_value *job = farcall_value_map();
    char *directory = get_current_dir_name();
    farcall_value_put(job, "arguments", list_of(call->argv, (size_t)call->argc));
    farcall_value_put(job, "directory", farcall_value_string(directory ? directory : ""));
    farcall_value_put(job, "pool", pool ? farcall_value_string(pool) : farcall_value_nil());
    farcall_value_put(job, "json", farcall_value_bool(call->json));
    farcall_value_put(job, "submitted", farcall_value_int(time(NULL)));
    free(directory);
    return job;
}

static void announce(const struct cli_call *call, unsigned long long id, const char *pool) {
    if (!call->json)
        printf("%llu\n", id);
    else if (pool)
        printf("{\"id\":%llu,\"pool\":\"%s\"}\n", id, pool);
    else
        printf("{\"id\":%llu,\"pool\":null}\n", id);
    cli_flush();
    cli_note(FARCALL_NOTE, "job %llu runs on %s%s%s; `farcall wait %llu` prints its results", id,
             pool ? "pool '" : "workers of its own", pool ? pool : "", pool ? "'" : "", id);
    cli_warn_if_logout_kills("the job");
}

int cli_run_detached(const struct cli_call *call) {
    struct cli_spool spool = {0};
    if (this_try.spool)
        return run_as_try(call);
    cli_set_option(call->options, FC_OPT_DETACH, "false", NULL);
    if (cli_option(call->options, FC_OPT_DRY_RUN))
        return call->command->run(call);
    /* Settled now, so that a later try never falls back from a pool to the login node's CPUs. */
    const char *pool = cli_pool_to_use(call->options);
    const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
    if (!pool && ranks && strcmp(ranks, "1") != 0)
        return cli_refuse(call, "--detach cannot keep the ranks of mpirun. Leave mpirun out, and "
                                "give --launcher mpi");
    if (!pool && getenv("SLURM_JOB_ID"))
        cli_note(FARCALL_WARNING, "the job will stop when Slurm job %.20s ends",
                 getenv("SLURM_JOB_ID"));
    int code = cli_spool_create(call, &spool, describe(call, pool));
    if (!code) {
        code = keep_input(call, &spool);
        code = code ? code : keep_environment(call, &spool);
        code = code ? code : start_try(call, &spool, pool);
        if (code)
            cli_spool_remove(spool.folder);
    }
    if (!code) {
        announce(call, spool.id, pool);
        cli_spool_tidy();
    }
    cli_spool_close(&spool);
    return code;
}
