/* A whole command as a batch job, coordinator included. */
#include "launcher/providers/advice.h"
#include "launcher/providers/slurm/query.h"
#include "launcher/providers/slurm/slurm.h"
#include "proto/support/inherited.h"
#include "proto/value.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_SCRIPT = 120000, /* it is one argument, and Linux allows those 128 KiB */
    LOOKS_FOR_SILENT_SUBMISSION = 10
};

/* The options that are for the pools inside the job, and not for sbatch. */
static void add_pool_options(const farcall_options *options, struct fc_buffer *text) {
    struct fc_words flags = {0};
    for (size_t i = 0; options && i < options->count; i++) {
        const struct fc_setting *setting = options->settings[i];
        const char *name = setting->option->name;
        bool is_for_pools = setting->option->group & (FC_GROUP_POOL | FC_GROUP_SITE) ||
                            setting->option->id == FC_OPT_CONTINUE;
        if (is_for_pools && setting->option->id != FC_OPT_DRY_RUN &&
            setting->option->id != FC_OPT_PRESET)
            fc_words_printf(&flags, "--%s=%s", name, setting->text);
    }
    fc_quote_words(text, flags.items);
    text->failed |= flags.failed;
    fc_words_release(&flags);
}

/* A symbolic link may lead elsewhere on the node, or be missing there. */
static void write_exec(const char *program, struct fc_buffer *script) {
    char *real = *program == '/' && fc_path_has_link(program) ? realpath(program, NULL) : NULL;
    if (!real) {
        fc_buffer_add_text(script, "exec ");
        fc_quote_word(script, program);
        return;
    }
    fc_buffer_add_text(script, "program=");
    fc_quote_word(script, program);
    fc_buffer_add_text(script, "; [ -x \"$program\" ] || program=");
    fc_quote_word(script, real);
    fc_buffer_add_text(script, "; exec \"$program\"");
    free(real);
}

/* The login node's soft limit on CPU time would end a coordinator as it would a worker. */
static void write_script(const farcall_options *options, size_t count, char *const *command,
                         struct fc_buffer *script) {
    struct fc_buffer flags = {0};
    add_pool_options(options, &flags);
    fc_buffer_add_text(script, "export " FC_POOL_OPTIONS "=");
    fc_quote_word(script, fc_buffer_text(&flags));
    fc_buffer_add_text(script, "; ulimit -S -t $(ulimit -H -t); ");
    write_exec(command[0], script);
    for (size_t i = 1; i < count; i++) {
        fc_buffer_add_text(script, " ");
        fc_quote_word(script, command[i]);
    }
    script->failed |= flags.failed;
    fc_buffer_release(&flags);
}

/* Slurm reads the whole path as a pattern, the working folder included. */
static void write_output_pattern(const char *folder, struct fc_buffer *pattern) {
    for (const char *at = folder; *at; at++)
        fc_buffer_add(pattern, (char[]){*at, *at}, *at == '%' ? 2 : 1);
    fc_buffer_add_text(pattern, "/farcall-%j.out");
}

/* Slurm 26.05 drops every backslash from a pattern, so there the script opens the file itself. */
static bool opens_own_output(const struct fc_request *request, const char *folder) {
    return strchr(folder, '\\') && !fc_flags_value(&request->slurm_flags, "output");
}

static void write_redirection(const struct fc_request *request, const char *folder,
                              struct fc_buffer *script) {
    fc_buffer_add_text(script,
                       fc_option_whole(request->options, FC_OPT_CONTINUE) ? "exec >>" : "exec >");
    fc_quote_word(script, folder);
    fc_buffer_add_text(script, "/farcall-$SLURM_JOB_ID.out");
    fc_buffer_add_text(script, fc_flags_value(&request->slurm_flags, "error") ? "; " : " 2>&1; ");
}

static farcall_value *expand_output_pattern(const char *pattern, char special, const char *id) {
    struct fc_buffer path = {0};
    for (const char *at = pattern; *at; at++) {
        bool is_id = *at == '%' && special == '%' && at[1] == 'j';
        at += is_id || (*at == special && at[1] == special);
        fc_buffer_add(&path, is_id ? id : at, is_id ? strlen(id) : 1);
    }
    farcall_value *value = path.failed ? NULL : farcall_value_string(fc_buffer_text(&path));
    fc_buffer_release(&path);
    return value;
}

static void add_sbatch(const struct fc_request *request, const char *output, const char *script,
                       struct fc_words *command) {
    bool is_sized = fc_option_text(request->options, FC_OPT_WORKERS) ||
                    fc_option_text(request->options, FC_OPT_GPUS_PER_TASK) ||
                    !fc_slurm_user_places(request);
    fc_words_split(command, "sbatch --parsable --export=ALL");
    fc_words_printf(command, "--job-name=%s", request->job_name);
    fc_words_printf(command, "--output=%s", output);
    if (fc_option_whole(request->options, FC_OPT_CONTINUE))
        fc_words_split(command, "--requeue --open-mode=append");
    fc_slurm_add_shape(request,
                       is_sized || request->own_gpu ? fc_slurm_tasks(request, request->workers) : 0,
                       command);
    fc_words_printf(command, "--wrap=%s", script);
}

static bool find_by_name(const struct fc_request *request, struct fc_submission *submission) {
    struct fc_slurm_job job;
    bool found = false;
    for (int look = 0; look < LOOKS_FOR_SILENT_SUBMISSION && !found; look++) {
        poll(NULL, 0, look ? 1000 : 0);
        char *listing = fc_list_jobs_now(request, NULL);
        found = listing && fc_read_job(&(const char *){listing}, &job);
        free(listing);
    }
    if (found)
        snprintf(submission->id, sizeof submission->id, "%s", job.id);
    return found;
}

static void pass_on_remarks(const farcall_options *options, char *output, const char *id) {
    for (char *line; options->notice && (line = strsep(&output, "\n"));)
        if (*line && !strstr(line, id))
            options->notice(options->notice_context, FARCALL_PRINTED, line);
}

static bool run_sbatch(struct fc_request *request, char *const *command,
                       struct fc_submission *submission, farcall_error **error) {
    struct fc_buffer words = {0};
    int status;
    fc_slurm_clear_inherited(&request->environment);
    char *output = fc_query_now(request, command, &status);
    if (!output)
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "sbatch cannot be run");
    bool is_unclear =
        status == 0 || (status > 0 && WIFSIGNALED(status)) || fc_slurm_was_silent(output);
    bool is_in = (status <= 0 && fc_read_submission(output, submission)) ||
                 (is_unclear && find_by_name(request, submission));
    fc_add_output_and_advice(&words, output);
    if (is_in)
        pass_on_remarks(request->options, output, submission->id);
    else if (is_unclear)
        fc_error_set(error, FARCALL_LAUNCH_FAILED,
                     "sbatch gave no job id, and no job named %s is in the queue. Look at `squeue "
                     "--me` before you submit it again:%s",
                     request->job_name, fc_buffer_text(&words));
    else
        fc_error_set(error, FARCALL_LAUNCH_FAILED, "Slurm refused the job:%s",
                     fc_buffer_text(&words));
    fc_buffer_release(&words);
    free(output);
    return is_in;
}

static farcall_value *submit(struct fc_request *request, const struct fc_words *command,
                             const char *output, farcall_error **error) {
    struct fc_submission submission = {0};
    struct fc_buffer line = {0};
    const char *chosen = fc_flags_value(&request->slurm_flags, "output");
    bool is_dry = fc_option_text(request->options, FC_OPT_DRY_RUN) != NULL;
    if (!is_dry && !run_sbatch(request, command->items, &submission, error))
        return NULL;
    farcall_value *reply = farcall_value_map();
    if (is_dry) {
        fc_quote_words(&line, command->items);
        fc_put_text(reply, "command", fc_buffer_text(&line));
        fc_buffer_release(&line);
        return reply;
    }
    /* In the user's own pattern, a backslash turns all of %j, %% and the like off. */
    char special = chosen && strchr(chosen, '\\') ? '\\' : '%';
    const char *cluster = *submission.cluster ? submission.cluster : request->cluster;
    fc_put_text(reply, "job", submission.id);
    fc_put_text(reply, "cluster", *cluster ? cluster : NULL);
    farcall_value_put(reply, "output",
                      expand_output_pattern(chosen ? chosen : output, special, submission.id));
    return reply;
}

/* The request is that of a pool of one batch job. A request that fails must still be released. */
static bool init_request(struct fc_request *request, const farcall_options *options,
                         farcall_error **error) {
    bool is_elastic = fc_option_is(options, FC_OPT_LAUNCHER, "sbatch") ||
                      fc_option_has(options, FC_OPT_MAX_WORKERS) ||
                      fc_option_has(options, FC_OPT_IDLE_TIMEOUT);
    *request = (struct fc_request){0};
    if (is_elastic)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "the workers of a batch job run inside it. If it is to submit further jobs, "
                       "put --launcher sbatch and its options in the command, after the --");
    return fc_request_init_job(request, options, error);
}

farcall_value *farcall_batch_submit(const farcall_options *options, size_t count,
                                    char *const *command, farcall_error **error) {
    struct fc_request request;
    struct fc_buffer script = {0}, output = {0};
    struct fc_words words = {0};
    farcall_value *reply = NULL;
    if (!count || !command || (error && *error)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "there is no command to submit");
        return NULL;
    }
    if (init_request(&request, options, error)) {
        char folder[PATH_MAX];
        if (!getcwd(folder, sizeof folder))
            strcpy(folder, ".");
        bool is_opened = opens_own_output(&request, folder);
        if (is_opened)
            write_redirection(&request, folder, &script);
        write_script(options, count, command, &script);
        write_output_pattern(folder, &output);
        add_sbatch(&request, is_opened ? "/dev/null" : fc_buffer_text(&output),
                   fc_buffer_text(&script), &words);
        if (script.size > LONGEST_SCRIPT)
            fc_error_set(error, FARCALL_BAD_INPUT,
                         "the command is longer than %d bytes; put it in a script and submit that",
                         LONGEST_SCRIPT);
        else if (!script.failed && !output.failed && !words.failed)
            reply = submit(&request, &words, fc_buffer_text(&output), error);
    }
    if (!reply)
        fc_error_set_no_memory(error);
    fc_words_release(&words);
    fc_buffer_release(&script);
    fc_buffer_release(&output);
    fc_request_release(&request);
    return reply;
}
