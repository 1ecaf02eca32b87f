/* A job that runs one command, in the directory and environment of whoever made the job. */
#include "launcher/jobs/exec.h"

#include "launcher/jobs/attempts.h"
#include "launcher/jobs/log_file.h"
#include "launcher/json/text.h"
#include "proto/command.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_WORD = (128 << 10) - 1, /* as Linux has it */
    MOST_BYTES = 6 << 20,

    /* The worker enforces the time-out, so that the output comes back. The scheduler's is for a
     * worker that cannot. */
    TIMEOUT_MARGIN_SECONDS = 10
};

static pthread_mutex_t last_lock = PTHREAD_MUTEX_INITIALIZER;
static farcall_value *last_environment;

__attribute__((destructor)) static void forget_environment(void) {
    pthread_mutex_lock(&last_lock);
    farcall_value_free(last_environment);
    last_environment = NULL;
    pthread_mutex_unlock(&last_lock);
}

/* Jobs share one copy for as long as the environment stays the same. */
static farcall_value *read_environment(void) {
    farcall_value *contents = fc_pack_own_environment();
    if (!contents)
        return NULL;
    pthread_mutex_lock(&last_lock);
    if (!farcall_value_equal(fc_first_asset_field(last_environment, FC_ASSET_CONTENTS), contents)) {
        farcall_value_free(last_environment);
        last_environment = fc_list_of_one(fc_asset_new(FC_ASSET_ENVIRONMENT, contents, ""));
    }
    farcall_value *assets = fc_value_share(last_environment);
    pthread_mutex_unlock(&last_lock);
    farcall_value_free(contents);
    return assets;
}

static _Thread_local struct {
    bool is_open;
    farcall_value *environment; /* NULL until a job has needed it */
} series;

void fc_exec_begin_series(void) {
    series.is_open = true;
}

void fc_exec_end_series(void) {
    farcall_value_free(series.environment);
    series.environment = NULL;
    series.is_open = false;
}

farcall_value *fc_exec_environment(void) {
    if (!series.is_open)
        return read_environment();
    if (!series.environment)
        series.environment = read_environment();
    return fc_value_share(series.environment);
}

farcall_value *fc_exec_pack_variables(const farcall_options *options) {
    struct fc_words words = {0};
    for (size_t i = 0; options && i < options->count; i++)
        if (options->settings[i]->option->id == FC_OPT_ENV)
            fc_words_add(&words, options->settings[i]->text);
    farcall_value *packed =
        words.failed ? NULL : fc_pack_words((const char *const *)words.items, words.count);
    fc_words_release(&words);
    return packed;
}

bool fc_exec_check_words(size_t count, const char *const *arguments, farcall_error **error) {
    size_t total = 0;
    if (!count || !arguments || !arguments[0] || !*arguments[0])
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "there is no command to run; give one, as in `farcall exec -- nvidia-smi`");
    for (size_t i = 0; i < count; i++) {
        if (!arguments[i])
            return fc_fail(error, FARCALL_BAD_INPUT, "word %zu of the command is NULL", i + 1);
        size_t length = strlen(arguments[i]);
        if (length > LONGEST_WORD || (total += length + 1) > MOST_BYTES)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "word %zu of the command is past Linux's limit of 128 KiB for one and "
                           "6 MiB for all; pass it in a file",
                           i + 1);
    }
    return true;
}

/* Not the environment, which differs from one login to the next. */
static void identify(const farcall_job *job, farcall_value *identity) {
    farcall_value_append(identity, farcall_value_string("exec"));
    for (size_t field = FC_COMMAND_DIRECTORY; field <= FC_COMMAND_VARIABLES; field++)
        farcall_value_append(identity, fc_value_share(farcall_value_at(job->spec, field)));
}

/* Takes over the spec. */
static farcall_job *make_job(const struct fc_job_kind *kind, const farcall_options *options,
                             farcall_value *spec, farcall_error **error) {
    const char *log = fc_option_has(options, FC_OPT_LOG) ? fc_option_text(options, FC_OPT_LOG) : "";
    size_t log_size = strlen(log) + 1, size = sizeof(struct fc_command_detail) + log_size;
    farcall_job *job = fc_job_new(kind, options, spec, NULL, size, error);
    if (!job)
        return NULL;
    struct fc_command_detail *detail = (struct fc_command_detail *)job->detail;
    detail->is_streamed = fc_option_has(options, FC_OPT_STREAM);
    memcpy(detail->log, log, log_size);
    return job;
}

/* The folder need not exist here: an earlier task may make it, or only the nodes may have it. */
static farcall_value *find_directory(const char *folder, farcall_error **error) {
    if (*folder == '/')
        return farcall_value_string(folder);
    char *current = get_current_dir_name(); /* by $PWD, as nodes may mount it elsewhere */
    if (!current) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "cannot find the current directory: %s. Change to one that exists",
                     strerror(errno));
        return NULL;
    }
    struct fc_buffer path = {0};
    fc_buffer_printf(&path, "%s%s%s", current, *folder ? "/" : "", folder);
    farcall_value *directory = path.failed ? NULL : farcall_value_string(fc_buffer_text(&path));
    fc_buffer_release(&path);
    free(current);
    return directory;
}

static farcall_job *make_command_in(const char *folder, size_t count, const char *const *arguments,
                                    const farcall_options *options, farcall_error **error) {
    static const struct fc_job_kind kind = {.task = FC_TASK_EXEC,
                                            .has_effects = true,
                                            .take_output = fc_attempts_take_output,
                                            .complete_output = fc_attempts_complete,
                                            .end = fc_attempts_release,
                                            .identify = identify};
    const char *log = fc_option_text(options, FC_OPT_LOG);
    if (!fc_exec_check_words(count, arguments, error) || (log && !fc_log_check(log, error)))
        return NULL;
    farcall_value *directory = find_directory(folder, error);
    if (!directory) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    farcall_value *environment = fc_exec_environment(), *spec = farcall_value_list();
    farcall_value_append(spec, fc_value_share(fc_first_asset_field(environment, FC_ASSET_HASH)));
    farcall_value_append(spec, directory);
    farcall_value_append(spec, fc_pack_words(arguments, count));
    farcall_value_append(spec, fc_exec_pack_variables(options));
    farcall_value_append(spec, farcall_value_float(fc_option_real(options, FC_OPT_TIMEOUT)));
    farcall_value_append(spec, farcall_value_float(fc_option_real(options, FC_OPT_KILL_AFTER)));
    if (*folder)
        farcall_value_append(spec, farcall_value_bool(true));
    farcall_job *job = make_job(&kind, options, spec, error);
    if (!job) {
        farcall_value_free(environment);
        return NULL;
    }
    fc_job_entitle(job, "exec");
    for (size_t i = 0; i < count; i++)
        fc_job_entitle(job, arguments[i]);
    job->assets = environment;
    job->plan.duration_key = fc_duration_key_of(arguments[0]);
    if (job->plan.timeout > 0)
        job->plan.timeout += TIMEOUT_MARGIN_SECONDS + job->plan.kill_after;
    return job;
}

farcall_job *farcall_job_exec(size_t count, const char *const *arguments,
                              const farcall_options *options, farcall_error **error) {
    return make_command_in("", count, arguments, options, error);
}

static farcall_job *make_command(const farcall_value *task, const farcall_options *options,
                                 farcall_error **error) {
    const farcall_value *list = farcall_value_get(task, "exec");
    const farcall_value *cwd = farcall_value_get(task, "cwd");
    const char *folder = fc_plain_text_of(cwd);
    struct fc_words words = {0};
    farcall_job *job = NULL;
    if (farcall_value_type(cwd) != FARCALL_NIL && (!folder || !*folder)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "its \"cwd\" must be the name of a folder");
        return NULL;
    }
    bool is_good = farcall_value_type(list) == FARCALL_LIST;
    for (size_t i = 0; is_good && i < list->count; i++) {
        struct fc_buffer word = {0};
        is_good = fc_add_scalar_text(&word, list->items[i]);
        fc_words_add(&words, fc_buffer_text(&word));
        words.failed |= word.failed;
        fc_buffer_release(&word);
    }
    if (!is_good)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "it must be a list of words, such as [\"python\",\"a.py\"]. For a shell, use "
                     "[\"sh\",\"-c\",\"...\"]");
    else if (words.failed)
        fc_error_set_no_memory(error);
    else
        job = make_command_in(folder ? folder : "", words.count, (const char *const *)words.items,
                              options, error);
    fc_words_release(&words);
    return job;
}

const struct fc_task_form fc_exec_form = {"exec", "cwd", make_command};
