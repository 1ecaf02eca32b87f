#include "launcher/jobs/answer_file.h"

#include "launcher/jobs/array_file.h"
#include "proto/support/files.h"

#include <unistd.h>

static bool has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, extension) == 0;
}

bool fc_answer_file_check_name(const char *name, farcall_error **error) {
    return !name || has_extension(name, ".npz") ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "'%s' would hold NumPy's .npz format, the only one that a reduction writes. End "
                   "the name in .npz, or for Slurm's log write --slurm-args='--output ...'",
                   name);
}

/* A program may use one set of options for a sample and a reduction, and a .npy is the sample's. */
static bool choose_path(farcall_job *job, const farcall_options *options, farcall_error **error) {
    double bytes = (double)job->expected_bytes / 3; /* that counts two partial results too */
    const char *name = fc_option_text(options, FC_OPT_OUTPUT);
    const char *journal = fc_option_text(options, FC_OPT_JOURNAL);
    char path[PATH_MAX];
    if (!name || has_extension(name, ".npy"))
        return true;
    if (!fc_answer_file_check_name(name, error) ||
        !fc_draft_check(name, bytes, journal, path, error))
        return false;
    job->answer_path = farcall_value_string(path);
    return job->answer_path || fc_fail_no_memory(error);
}

farcall_job *fc_answer_file_plan(farcall_job *job, const farcall_options *options,
                                 farcall_error **error) {
    if (!job || choose_path(job, options, error))
        return job;
    farcall_job_free(job);
    return NULL;
}

/* The empty file keeps the name, and gives the archive its private mode. */
static bool write_elsewhere(char path[PATH_MAX], const struct fc_npz_contents *contents) {
    int file = fc_open_temporary(path, ".npz");
    if (file < 0)
        return false;
    close(file);
    if (fc_npz_write(path, contents, NULL))
        return true;
    unlink(path);
    return false;
}

bool fc_answer_file_write(const char *path, const struct fc_npz_contents *contents,
                          farcall_error **error) {
    farcall_error *cause = NULL;
    char other_path[PATH_MAX];
    if (fc_npz_write(path, contents, &cause))
        return true;
    if (write_elsewhere(other_path, contents))
        fc_error_set(error, farcall_error_status(cause), "%s. The answers are in '%s' instead",
                     farcall_error_message(cause), other_path);
    else
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    return false;
}

/* A journal's thread may be reading the reply, so the key goes into a new map. */
static void name_file_in_reply(struct fc_run *run, farcall_error **error) {
    farcall_value *reply = fc_map_shallow_copy(run->output);
    FC_ADD(reply, "file", fc_value_share(run->job->answer_path));
    if (!reply || reply->incomplete)
        fc_error_set_no_memory(error);
    farcall_value_free(run->output);
    run->output = reply;
}

void fc_answer_file_write_run(struct fc_run *run, farcall_error **error) {
    const farcall_value *reply = run->output;
    if (run->job->kind->is_call) {
        fc_array_file_write(run, error);
        return;
    }
    if (!farcall_value_get(reply, "result"))
        return;
    if (fc_answer_file_write(run->job->answer_path->data,
                             &(struct fc_npz_contents){&reply, 1, false}, error))
        name_file_in_reply(run, error);
}
