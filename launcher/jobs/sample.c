/* Samples into a NumPy file: each task returns its range, which is written in its place. */
#include "launcher/jobs/array_file.h"
#include "launcher/jobs/draft_writer.h"
#include "launcher/jobs/sample_table.h"
#include "proto/tokens.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Format 1.0 wants the data at a multiple of 64 bytes, and this has room for any shape. */
#define HEADER_BYTES 128

struct sample {
    struct fc_sample_table table;
    char path[PATH_MAX];
};

struct output {
    struct fc_draft draft;
    struct fc_draft_writer *writer; /* once the first piece has come */
};

static const struct sample *detail_of(const struct fc_run *run) {
    return (const struct sample *)run->job->detail;
}

static uint64_t offset_of_row(const struct sample *sample, uint64_t row) {
    return HEADER_BYTES + row * fc_sample_row_bytes(&sample->table);
}

static void make_header(const struct sample *sample, char header[HEADER_BYTES]) {
    static const char magic[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER_BYTES - 10, 0};
    char columns[32] = "", *text = header + sizeof magic;
    if (sample->table.columns > 1)
        snprintf(columns, sizeof columns, " %" PRIu64, sample->table.columns);
    memset(header, ' ', HEADER_BYTES);
    memcpy(header, magic, sizeof magic);
    int length =
        snprintf(text, HEADER_BYTES - sizeof magic,
                 "{'descr': '<f%zu', 'fortran_order': False, 'shape': (%" PRIu64 ",%s), }",
                 farcall_dtype_size(sample->table.dtype), sample->table.samples.count, columns);
    text[length] = ' ';
    header[HEADER_BYTES - 1] = '\n';
}

static struct fc_draft *new_draft(struct fc_run *run, farcall_error **error) {
    struct output *output = run->state = calloc(1, sizeof *output);
    if (!output)
        fc_error_set_no_memory(error);
    return output ? &output->draft : NULL;
}

/* NULL if a piece could not be written. */
static struct fc_draft *written_draft(struct fc_run *run, farcall_error **error) {
    struct output *output = run->state;
    return !output->writer || fc_draft_writer_catch_up(output->writer, error) ? &output->draft
                                                                              : NULL;
}

static bool begin(struct fc_run *run, farcall_error **error) {
    struct fc_draft *draft = new_draft(run, error);
    return draft && fc_draft_open(draft, detail_of(run)->path, error);
}

static bool absorb(struct fc_run *run, const struct fc_task *task, const farcall_value *result,
                   farcall_error **error) {
    const struct sample *sample = detail_of(run);
    if (!fc_sample_table_check(&sample->table, task, result, error))
        return false;
    struct output *output = run->state;
    if (!output->writer)
        output->writer = fc_draft_writer_start(&output->draft, error);
    uint64_t offset = offset_of_row(sample, task->first);
    return output->writer && fc_draft_writer_add(output->writer, offset, result, error);
}

static farcall_value *finish(struct fc_run *run, farcall_error **error) {
    const struct sample *sample = detail_of(run);
    char header[HEADER_BYTES];
    make_header(sample, header);
    struct fc_draft *draft = written_draft(run, error);
    if (!draft || !fc_draft_write(draft, 0, header, sizeof header, error) ||
        !fc_draft_publish(draft, error))
        return NULL;
    const struct fc_sample_table *table = &sample->table;
    const uint64_t shape[] = {table->samples.count, table->columns};
    farcall_value *file =
        fc_array_file_describe(sample->path, table->dtype, table->columns > 1 ? 2 : 1, shape);
    fc_put_count(file, "bytes", offset_of_row(sample, table->samples.count));
    return fc_sample_table_reply(run->job, file);
}

static void end(struct fc_run *run) {
    struct output *output = run->state;
    fc_draft_writer_end(output->writer);
    fc_draft_close(&output->draft);
    free(output);
}

static void identify(const farcall_job *job, farcall_value *identity) {
    const struct sample *sample = (const void *)job->detail;
    farcall_value_append(identity, farcall_value_string("sample"));
    fc_samples_identify(&sample->table.samples, job->spec, identity);
    farcall_value_append(identity, farcall_value_bytes(sample->path, strlen(sample->path)));
}

static farcall_value *save(struct fc_run *run, int *data_file) {
    struct fc_draft *draft = written_draft(run, NULL);
    if (!draft)
        return NULL;
    draft->is_kept = true;
    *data_file = fc_draft_share(draft);
    return *data_file < 0 ? NULL : farcall_value_uint(draft->tag);
}

static bool resume(struct fc_run *run, struct fc_saved *saved, farcall_error **error) {
    const struct sample *sample = detail_of(run);
    uint64_t tag =
        saved->units == sample->table.samples.count ? farcall_value_as_uint(saved->state) : 0;
    struct fc_draft *draft = new_draft(run, error);
    if (!draft)
        return false;
    bool is_open = fc_draft_open_lasting(draft, sample->path, tag,
                                         offset_of_row(sample, fc_ranges_end(saved->done)), error);
    if (!draft->is_kept)
        saved->state = NULL;
    return is_open;
}

static farcall_value *stamp(const farcall_job *job) {
    const struct sample *sample = (const void *)job->detail;
    struct stat file = {0};
    stat(sample->path, &file);
    return fc_vector_new(FARCALL_I64, 3,
                         (int64_t[]){file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec});
}

static bool check_path(const char *path, const char *output, farcall_error **error) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    if (output && strcmp(output, path) != 0)
        return fc_fail(error, FARCALL_BAD_INPUT, "give farcall_job_sample a path or -o, not both");
    if (dot && fc_span_is_among(fc_span_of(dot),
                                ".csv .tsv .txt .json .jsonl .npz .h5 .hdf5 .parquet .mat .gz"))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "'%s' would hold NumPy's binary format, the only one that sample writes, "
                       "and not %s. End the name in .npy",
                       path, dot);
    return (path && *path && strcmp(path, "-") != 0) ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "name a file for the samples, as in -o samples.npy; they arrive in any "
                   "order, so standard output will not do");
}

static bool check_room(struct sample *sample, const char *path, const char *journal,
                       farcall_error **error) {
    double bytes = HEADER_BYTES + (double)sample->table.samples.count *
                                      (double)fc_sample_row_bytes(&sample->table);
    bool has_begun = journal && bytes < 0x1p62 && fc_draft_has_lasted(path);
    return fc_draft_check(path, has_begun ? 0 : bytes, journal, sample->path, error);
}

farcall_job *farcall_job_sample(const char *path, const farcall_options *options,
                                farcall_error **error) {
    static const struct fc_job_kind kind = {.task = FC_TASK_SAMPLE,
                                            .begin = begin,
                                            .absorb = absorb,
                                            .finish = finish,
                                            .end = end,
                                            .identify = identify,
                                            .save = save,
                                            .resume = resume,
                                            .stamp = stamp};
    struct sample sample = {0};
    const char *output = fc_option_text(options, FC_OPT_OUTPUT);
    path = path ? path : output;
    if (!check_path(path, output, error))
        return NULL;
    farcall_job *job = fc_sample_table_job(&kind, options, &sample.table, sizeof sample, error);
    struct sample *detail = job ? (struct sample *)job->detail : NULL;
    if (!job || !check_room(detail, path, fc_option_text(options, FC_OPT_JOURNAL), error)) {
        farcall_job_free(job);
        return NULL;
    }
    fc_job_entitle(job, path);
    return job;
}
