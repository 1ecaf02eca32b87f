/* The samples that a job covers, as its options give them. */
#ifndef FC_JOBS_SAMPLES_H
#define FC_JOBS_SAMPLES_H

#include "launcher/jobs/job.h"
#include "launcher/kernel/kernel.h"
#include "proto/engine.h"

struct fc_samples {
    struct fc_stream stream;
    enum fc_engine engine;
    uint64_t offset, count, chunk;
    uint32_t sobol_replicates; /* 0 for other generators */
    struct fc_outputs outputs; /* fc_samples_prepare fills these in */
    uint8_t expression_hash[16];
};

/* A job that `ends_itself` needs no --count, and then has as many as there can be. */
bool fc_samples_read(struct fc_samples *samples, const farcall_options *options, bool ends_itself,
                     farcall_error **error);

/* Reads the options' kernel and its data, if they name one. What this makes is for fc_samples_job
 * or fc_samples_discard to take over. */
bool fc_samples_prepare(struct fc_samples *samples, struct fc_sample_source *source, unsigned wants,
                        struct fc_bins bins, const farcall_options *options, farcall_error **error);
void fc_samples_discard(const struct fc_samples *samples, struct fc_sample_source *source);

/* A job whose units are the samples with which `detail` begins. */
farcall_job *fc_samples_job(const struct fc_job_kind *kind, struct fc_sample_source *source,
                            const farcall_options *options, const void *detail, size_t detail_size,
                            farcall_error **error);

/* Lets a reduction go to one worker whole, and share a launch with other points of its sweep. */
void fc_samples_plan_whole(const struct fc_samples *samples, unsigned wants, uint32_t bin_count,
                           farcall_job *job);

/* Adds all that decides them to a job's identity. */
void fc_samples_identify(const struct fc_samples *samples, const farcall_value *spec,
                         farcall_value *identity);

/* Adds what it takes to repeat the job to its result. */
void fc_samples_describe(const struct fc_samples *samples, uint64_t count, farcall_value *reply);

#endif
