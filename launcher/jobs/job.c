#include "launcher/jobs/job.h"

#include "launcher/jobs/plan.h"

#include <stdlib.h>
#include <string.h>

farcall_job *fc_job_new(const struct fc_job_kind *kind, const farcall_options *options,
                        farcall_value *spec, const void *detail, size_t detail_size,
                        farcall_error **error) {
    struct fc_journal *journal;
    struct fc_plan plan;
    bool has_parts = spec && !spec->incomplete && fc_journal_of_options(options, &journal, error) &&
                     fc_options_suit_job(options, error) &&
                     fc_plan_read(&plan, kind, spec, options, error);
    farcall_job *job = has_parts ? malloc(sizeof *job + detail_size) : NULL;
    if (!job) {
        farcall_value_free(spec);
        fc_error_set_no_memory(error);
        return NULL;
    }
    *job = (farcall_job){.kind = kind,
                         .plan = plan,
                         .worker = -1,
                         .spec = spec,
                         .journal = fc_journal_share(journal),
                         .detail_size = detail_size};
    if (fc_option_has(options, FC_OPT_ON))
        job->worker = (int64_t)fc_option_whole(options, FC_OPT_ON);
    atomic_init(&job->references, 1);
    if (detail)
        memcpy(job->detail, detail, detail_size);
    return job;
}

farcall_job *fc_job_copy(const farcall_job *job, farcall_value *spec, farcall_error **error) {
    farcall_job *copy = fc_job_new(job->kind, NULL, spec, job->detail, job->detail_size, error);
    if (!copy)
        return NULL;
    fc_job_entitle(copy, job->title);
    copy->plan = job->plan;
    copy->worker = job->worker;
    copy->expected_bytes = job->expected_bytes;
    copy->count = job->count;
    copy->first_unit = job->first_unit;
    copy->assets = fc_value_share(job->assets);
    copy->kept = fc_value_share(job->kept);
    copy->answer_path = fc_value_share(job->answer_path);
    copy->replay = fc_value_share(job->replay);
    copy->journal = fc_journal_share(job->journal);
    copy->key = job->key;
    copy->is_numbered = job->is_numbered;
    copy->known_as = job->known_as ? fc_job_share(job->known_as) : NULL;
    return copy;
}

farcall_job *farcall_job_numbered(const farcall_job *job, uint64_t number, uint32_t part,
                                  const farcall_options *options, farcall_error **error) {
    if (!job || (error && *error)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "farcall_job_numbered needs a job");
        return NULL;
    }
    struct fc_journal *journal;
    if (!fc_journal_of_options(options, &journal, error))
        return NULL;
    farcall_job *copy = fc_job_copy(job, fc_value_share(job->spec), error);
    if (!copy)
        return NULL;
    copy->is_numbered = true;
    copy->key = (struct fc_key){number, part};
    if (!copy->journal)
        copy->journal = fc_journal_share(journal);
    if (!copy->journal ||
        fc_journal_check_place(copy->journal, fc_job_for_journal(copy), options, error))
        return copy;
    farcall_job_free(copy);
    return NULL;
}

/* The number of ranks decides a result, and what each of them needs does not. */
static void identify_with_ranks(const farcall_job *job, farcall_value *identity) {
    job->kind->identify(job, identity);
    farcall_value_append(
        identity, farcall_value_string(job->plan.needs.grouping == FC_AS_MPI ? "mpi" : "ranks"));
    farcall_value_append(identity, farcall_value_uint(job->plan.needs.ranks));
}

struct fc_journal_job fc_job_for_journal(const farcall_job *job) {
    bool has_ranks = job->plan.needs.grouping != FC_ALONE && job->kind->identify;
    return (struct fc_journal_job){job->known_as ? job->known_as : job,
                                   has_ranks ? identify_with_ranks : job->kind->identify,
                                   job->count, job->is_numbered, job->key};
}

/* Only printable ASCII is kept, so a title is safe anywhere and can be cut anywhere. */
void fc_job_entitle(farcall_job *job, const char *word) {
    if (!job)
        return;
    char *at = job->title + strlen(job->title), *end = job->title + sizeof job->title - 1;
    if (at > job->title && at < end)
        *at++ = ' ';
    for (; *word && at < end; word++)
        if ((*word & 0xc0) != 0x80)
            *at++ = (char)(*word >= ' ' && *word <= '~' ? *word : '?');
    *at = '\0';
}

uint64_t fc_duration_key_of(const char *name) {
    uint64_t duration_key = 0;
    while (*name)
        duration_key = 31 * duration_key + (uint8_t)*name++;
    return duration_key ? duration_key : 1;
}

farcall_job *fc_job_share(const farcall_job *job) {
    farcall_job *shared = (farcall_job *)job;
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void farcall_job_free(farcall_job *job) {
    if (!job || !fc_drop_reference(&job->references))
        return;
    farcall_value_free(job->spec);
    farcall_value_free(job->assets);
    farcall_value_free(job->kept);
    farcall_value_free(job->answer_path);
    farcall_value_free(job->replay);
    farcall_value_free(job->task_id);
    fc_journal_release(job->journal);
    farcall_job_free(job->known_as);
    free(job);
}

farcall_job *farcall_job_devices(farcall_error **error) {
    static const struct fc_job_kind kind = {.question = FC_ASK_DEVICES};
    return fc_job_new(&kind, NULL, farcall_value_nil(), NULL, 0, error);
}

farcall_job *farcall_job_status(farcall_error **error) {
    static const struct fc_job_kind kind = {.question = FC_ASK_STATUS};
    return fc_job_new(&kind, NULL, farcall_value_nil(), NULL, 0, error);
}

farcall_job *farcall_job_bench(const farcall_options *options, farcall_error **error) {
    static const struct fc_job_kind kind = {.task = FC_TASK_BENCH};
    farcall_job *job = fc_job_new(&kind, options, farcall_value_nil(), NULL, 0, error);
    fc_job_entitle(job, "bench");
    return job;
}

farcall_job *farcall_job_checkup(farcall_error **error) {
    static const struct fc_job_kind kind = {.task = FC_TASK_CHECKUP};
    return fc_job_new(&kind, NULL, farcall_value_nil(), NULL, 0, error);
}
