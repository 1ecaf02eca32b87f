#include "launcher/jobs/samples.h"

#include "kernels/sobol_limits.h"
#include "launcher/jobs/replay.h"
#include "launcher/kernel/source.h"
#include "proto/sampling.h"
#include "proto/support/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <string.h>

/* Under a millisecond on a CPU, and enough to time. A kernel's one sample may take minutes. */
#define FIRST_CHUNK (UINT64_C(1) << 20)

/* cuRAND takes tens of milliseconds to jump to where a task starts. */
#define CURAND_TASK_SECONDS 0.5

static bool check_shape(const struct fc_stream *stream, const farcall_options *options,
                        farcall_error **error) {
    bool has_mean = fc_option_has(options, FC_OPT_MEAN);
    if (fc_option_text(options, FC_OPT_KERNEL) || fc_option_text(options, FC_OPT_SOURCE) ||
        fc_option_text(options, FC_OPT_EXPR))
        return true; /* fc_kernel_attach refuses what shapes a stream */
    if ((has_mean || fc_option_has(options, FC_OPT_STDDEV)) && stream->dist == FC_UNIFORM)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--%s does not apply to the uniform distribution; add --dist normal",
                       has_mean ? "mean" : "stddev");
    if (stream->stddev < 0)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--stddev '%s' cannot be negative; did you mean %g?",
                       fc_option_text(options, FC_OPT_STDDEV), -stream->stddev);
    if (stream->dtype == FC_F32 && fmax(fabs(stream->mean), stream->stddev) > FLT_MAX)
        return fc_fail(error, FARCALL_BAD_INPUT, "--%s is too large for f32; add --dtype f64",
                       stream->stddev > FLT_MAX ? "stddev" : "mean");
    return true;
}

static bool read_engine(enum fc_engine *engine, const farcall_options *options,
                        farcall_error **error) {
    bool is_xorwow = fc_option_is(options, FC_OPT_GENERATOR, "xorwow");
    *engine = fc_option_is(options, FC_OPT_ENGINE, "curand") ? FC_CURAND_PHILOX : FC_FUSED;
    if (is_xorwow)
        *engine = FC_CURAND_XORWOW;
    return !is_xorwow || !fc_option_is(options, FC_OPT_ENGINE, "fused") ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "--engine fused has only Philox; for --generator xorwow use --engine curand");
}

/* A job that has no count and ends itself may go on to the last point. */
static bool check_sobol_range(struct fc_samples *samples, const farcall_options *options,
                              bool ends_itself, farcall_error **error) {
    if (!fc_option_is(options, FC_OPT_GENERATOR, "sobol"))
        return true;
    uint64_t replicates = fc_option_whole(options, FC_OPT_REPLICATES);
    uint64_t end = replicates << FC_SOBOL_BITS;
    samples->sobol_replicates = (uint32_t)replicates;
    if (!samples->count && ends_itself && samples->offset < end)
        samples->count = end - samples->offset;
    if (samples->offset < end && samples->count <= end - samples->offset)
        return true;
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "--generator sobol has 2^%d points in each replicate, so with --replicates "
                   "%" PRIu64 " the sum of --offset and --count may be at most %" PRIu64
                   ". Lower them, or raise --replicates",
                   FC_SOBOL_BITS, replicates, end);
}

static bool check_range(struct fc_samples *samples, bool ends_itself, farcall_error **error) {
    uint64_t end = fc_engine_end(samples->engine, samples->stream.dtype);
    uint64_t left = samples->offset < end ? end - samples->offset : 1;
    if (!samples->count && !ends_itself)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--count is missing: how many samples, such as 1e9?");
    if (!samples->count)
        samples->count = left < FC_MOST_SAMPLES ? left : FC_MOST_SAMPLES;
    return samples->offset <= end - samples->count ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "--offset %" PRIu64 " with --count %" PRIu64
                   " runs past %s; the nearest valid offset is %" PRIu64,
                   samples->offset, samples->count,
                   end == UINT64_MAX ? "the stream's end" : "2^63, where cuRAND's f64 offsets end",
                   end - samples->count);
}

bool fc_samples_read(struct fc_samples *samples, const farcall_options *options, bool ends_itself,
                     farcall_error **error) {
    *samples = (struct fc_samples){
        .stream = {.seed = fc_option_whole(options, FC_OPT_SEED),
                   .dist = (enum fc_dist)fc_option_whole(options, FC_OPT_DIST),
                   .dtype = (enum fc_dtype)fc_option_whole(options, FC_OPT_DTYPE),
                   .mean = fc_option_real(options, FC_OPT_MEAN),
                   .stddev = fc_option_real(options, FC_OPT_STDDEV)},
        .offset = fc_option_whole(options, FC_OPT_OFFSET),
        .count = fc_option_whole(options, FC_OPT_COUNT),
        .chunk = fc_option_whole(options, FC_OPT_CHUNK),
    };
    return read_engine(&samples->engine, options, error) &&
           check_sobol_range(samples, options, ends_itself, error) &&
           check_range(samples, ends_itself, error) &&
           check_shape(&samples->stream, options, error);
}

void fc_samples_discard(const struct fc_samples *samples, struct fc_sample_source *source) {
    farcall_value_free(source->spec);
    farcall_value_free(source->assets);
    farcall_value_free(samples->outputs.names);
}

bool fc_samples_prepare(struct fc_samples *samples, struct fc_sample_source *source, unsigned wants,
                        struct fc_bins bins, const farcall_options *options,
                        farcall_error **error) {
    source->assets = NULL;
    source->spec =
        fc_spec_of_stream(&(struct fc_sampling){{samples->stream, wants, bins}, samples->engine});
    const char *expression = fc_option_text(options, FC_OPT_EXPR);
    if (expression)
        crypto_generichash(samples->expression_hash, sizeof samples->expression_hash,
                           (const uint8_t *)expression, strlen(expression), NULL, 0);
    if (fc_kernel_attach(source, options, &samples->outputs, error))
        return true;
    fc_samples_discard(samples, source);
    return false;
}

farcall_job *fc_samples_job(const struct fc_job_kind *kind, struct fc_sample_source *source,
                            const farcall_options *options, const void *detail, size_t detail_size,
                            farcall_error **error) {
    const struct fc_samples *samples = detail;
    farcall_job *job = fc_job_new(kind, options, source->spec, detail, detail_size, error);
    if (job && source->assets && source->assets->count)
        job->assets = source->assets;
    else
        farcall_value_free(source->assets);
    if (!job) {
        farcall_value_free(samples->outputs.names);
        return NULL;
    }
    job->kept = samples->outputs.names;
    job->replay = samples->outputs.from_kernel ? fc_replay_command(options) : NULL;
    job->first_unit = samples->offset;
    job->plan.units = samples->count;
    job->plan.first_chunk = samples->outputs.from_kernel ? 1 : FIRST_CHUNK;
    job->plan.fixed_chunk = samples->chunk;
    if (samples->engine != FC_FUSED)
        job->plan.task_seconds = CURAND_TASK_SECONDS;
    return job;
}

/* Never 0. Two that are equal by chance only make a guess of the scheduler's wrong. */
static uint64_t mix_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    return (hash ^ hash >> 29) | UINT64_C(1) << 63;
}

void fc_samples_plan_whole(const struct fc_samples *samples, unsigned wants, uint32_t bin_count,
                           farcall_job *job) {
    if (samples->engine != FC_FUSED)
        return;
    const char *source = fc_spec_source(job->spec);
    uint64_t work =
        mix_word(mix_word(mix_word(0, wants), samples->stream.dist), samples->stream.dtype);
    for (const char *at = source; at && *at; at++)
        work = mix_word(work, (uint8_t)*at);
    for (size_t k = 0; job->assets && k < job->assets->count; k++)
        work = mix_word(work, fc_value_weight(job->assets->items[k]));
    /* Counts within a factor of two are alike enough. */
    job->plan.duration_key = mix_word(work, (uint64_t)__builtin_clzll(samples->count));
    size_t params = farcall_value_length(fc_spec_param_array(job->spec));
    job->plan.launch_size = source ? fc_most_points(params, bin_count) : 1;
    if (job->plan.launch_size > 1)
        job->plan.launch_key = mix_word(mix_word(mix_word(work, samples->count), samples->offset),
                                        samples->stream.seed);
}

/* Without its #line marks, since the name by which a kernel's file was reached changes nothing. */
static farcall_value *identify_source(const char *source, const char *end) {
    struct fc_buffer code = {0};
    for (size_t length; source < end; source += length) {
        length = strcspn(source, "\n");
        length += source[length] != '\0';
        if (!fc_starts_with(source, "#line "))
            fc_buffer_add(&code, source, length);
    }
    farcall_value *value = code.failed ? NULL : farcall_value_bytes(code.data, code.size);
    fc_buffer_release(&code);
    return value;
}

/* Not the C that is made of it, which a later release may write otherwise; but all that options
 * have put before that. */
static void identify_expression(const struct fc_samples *samples, const char *source,
                                farcall_value *identity) {
    const char *start = strstr(source, FC_EXPRESSION_MARK);
    farcall_value_append(
        identity, farcall_value_bytes(samples->expression_hash, sizeof samples->expression_hash));
    if (start > source)
        farcall_value_append(identity, identify_source(source, start));
}

void fc_samples_identify(const struct fc_samples *samples, const farcall_value *spec,
                         farcall_value *identity) {
    const struct fc_stream *stream = &samples->stream;
    const uint64_t words[] = {samples->count, samples->offset, stream->seed,
                              stream->dist,   stream->dtype,   samples->engine};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        farcall_value_append(identity, farcall_value_uint(words[i]));
    farcall_value_append(identity, farcall_value_float(stream->mean));
    farcall_value_append(identity, farcall_value_float(stream->stddev));
    if (!samples->outputs.from_kernel)
        return;
    const char *source = fc_spec_source(spec);
    if (samples->outputs.are_named)
        farcall_value_append(identity, identify_source(source, source + strlen(source)));
    else
        identify_expression(samples, source, identity);
    farcall_value_append(identity, fc_value_share(fc_spec_param_array(spec)));
    if (farcall_value_length(fc_spec_data(spec)))
        farcall_value_append(identity, fc_value_share(fc_spec_data(spec)));
}

void fc_samples_describe(const struct fc_samples *samples, uint64_t count, farcall_value *reply) {
    FC_ADD(reply, "count", farcall_value_uint(count));
    FC_ADD(reply, "seed", farcall_value_uint(samples->stream.seed));
    FC_ADD(reply, "offset", farcall_value_uint(samples->offset));
    FC_ADD(reply, "numerics", farcall_value_uint(FC_NUMERICS));
    if (samples->sobol_replicates) {
        fc_put_text(reply, "generator", "sobol");
        fc_put_count(reply, "replicates", samples->sobol_replicates);
    }
    if (samples->engine == FC_FUSED)
        return;
    fc_put_text(reply, "engine", "curand");
    fc_put_text(reply, "generator", samples->engine == FC_CURAND_XORWOW ? "xorwow" : "philox");
}
