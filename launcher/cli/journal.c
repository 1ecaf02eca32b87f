/* A command's jobs are numbered in their journal, so that a changed one is noticed, and so that all
 * can be checked against it before anything is launched. */
#include "launcher/cli/cli.h"

bool cli_has_journal(const farcall_options *options) {
    return cli_option(options, FC_OPT_JOURNAL) && !cli_option(options, FC_OPT_DRY_RUN);
}

farcall_job *cli_number_job(farcall_job *job, uint64_t number, size_t point,
                            const farcall_options *options, farcall_error **error) {
    if (!job || !cli_has_journal(options))
        return job;
    farcall_job *numbered = farcall_job_numbered(job, number, (uint32_t)point, options, error);
    farcall_job_free(job);
    return numbered;
}

/* Journals store it, so it must never change. A name is hashed, with FNV-1a. */
uint64_t cli_task_number(const farcall_value *id, uint32_t line) {
    const char *name = farcall_value_as_string(id);
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    if (farcall_value_type(id) == FARCALL_INT)
        return (uint64_t)farcall_value_as_int(id);
    if (!name)
        return farcall_value_type(id) == FARCALL_UINT ? farcall_value_as_uint(id) : line;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return hash;
}

/* A journal keeps no job of this kind, so only the file itself can be refused. */
bool cli_open_journal(const farcall_options *options, farcall_error **error) {
    farcall_job_free(cli_number_job(farcall_job_devices(error), 0, 0, options, error));
    return !*error;
}

bool cli_check_journal(const farcall_job *job, const farcall_sweep *sweep, uint64_t number,
                       const farcall_options *options, farcall_error **error) {
    if (!cli_has_journal(options))
        return true;
    if (job)
        farcall_job_free(farcall_job_numbered(job, number, 0, options, error));
    for (size_t point = 0; point < farcall_sweep_size(sweep) && !*error; point++)
        farcall_job_free(
            cli_number_job(farcall_sweep_job(sweep, point, error), number, point, options, error));
    return !*error;
}
