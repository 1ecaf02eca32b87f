#include "worker/kernel/on_cpu.h"

#include "proto/support/clock.h"
#include "worker/cpu/path.h"
#include "worker/cpu/team.h"
#include "worker/kernel/build.h"
#include "worker/kernel/cpu_measures.h"
#include "worker/kernel/guard.h"
#include "worker/pace.h"

#include <fenv.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* The words that are made ahead for each sample, until a batch has shown how many they draw. */
#define FIRST_SHARE 16

/* A few samples may all be quick by chance, so pieces grow by steps. */
#define GROWTH 16

#define MANY_MEASURES 256

struct fc_cpu_kernel {
    struct fc_cpu *cpu;
    struct fc_object object;
    unsigned params, columns, data_count;
    bool may_skip;
    double *batches; /* the columns of one batch for each member of the team */
    struct fc_kernel_data bound[FC_MAX_DATA];
    bool has_dry_run, is_planned;
    char dry_run_params[sizeof(double[FC_MAX_PARAMS])];
    struct fc_draw_plan plan;
};

struct run {
    struct fc_cpu_kernel *kernel;
    const struct fc_kernel_job *job;
    const struct fc_kernel_range *range;
};

/* One thread's means of making samples. */
struct thread_state {
    struct fc_draw_buffers buffers; /* first, so that its callbacks can find the rest */
    const struct fc_path *path;
    double *table; /* rows of parameters and then of draws, or NULL */
    double *out;
    struct fc_member_part *part; /* where measures are taken; else NULL */
    struct fc_sink *sink;        /* where deposits are wanted; else NULL */
};

/* A kernel with no columns gets one, so that this is never empty. */
static size_t count_batch_doubles(unsigned columns) {
    return (size_t)(columns ? columns : 1) * fc_column_stride(columns);
}

struct fc_cpu_kernel *fc_cpu_kernel_open(struct fc_cpu *cpu, const char *source,
                                         const struct fc_signature *signature,
                                         farcall_error **error) {
    size_t size = 0;
    void *bytes = fc_obtain_for_cpu(source, fc_cpu_simd(cpu), &size, error);
    struct fc_cpu_kernel *kernel = bytes ? calloc(1, sizeof *kernel) : NULL;
    bool loaded = kernel && fc_object_load(&kernel->object, bytes, size, error);
    free(bytes);
    if (!loaded) {
        fc_error_set_no_memory(error);
        free(kernel);
        return NULL;
    }
    kernel->cpu = cpu;
    kernel->params = signature->params.count;
    kernel->columns = signature->columns;
    kernel->data_count = signature->data.count;
    kernel->may_skip = signature->may_skip;
    kernel->batches = aligned_alloc(64, fc_team_size(cpu->team) * sizeof(double) *
                                            count_batch_doubles(kernel->columns));
    if (kernel->batches)
        return kernel;
    fc_error_set_no_memory(error);
    fc_cpu_kernel_close(kernel);
    return NULL;
}

void fc_cpu_kernel_close(struct fc_cpu_kernel *kernel) {
    if (!kernel)
        return;
    fc_object_unload(&kernel->object);
    free(kernel->batches);
    free(kernel);
}

bool fc_cpu_kernel_is_planned(const struct fc_cpu_kernel *kernel) {
    return kernel->is_planned;
}

static void fill_shared(struct fc_draw_buffers *buffers, uint64_t first) {
    const struct fc_path *path = ((struct thread_state *)buffers)->path;
    path->fill_buffer(&buffers->shared, buffers->seed, first, 0, buffers->share);
}

static void fill_own(struct fc_draw_buffers *buffers, uint64_t index, uint64_t block) {
    const struct fc_path *path = ((struct thread_state *)buffers)->path;
    path->fill_buffer(&buffers->own, buffers->seed, index, block, FC_BUFFER_WORDS);
}

/* A sample that outruns its share costs a whole buffer, so the share is twice what most need. */
static unsigned choose_share(uint64_t words, unsigned samples) {
    unsigned share = 4;
    while (share < FC_BUFFER_WORDS && (uint64_t)share * samples < 2 * words)
        share *= 2;
    return share;
}

static void make_batch(const struct run *run, struct thread_state *state, uint64_t first,
                       unsigned count) {
    const struct fc_entries *entries = run->kernel->object.entries;
    const struct fc_kernel_job *job = run->job;
    struct fc_position *position = fc_guard_position();
    unsigned done = 0;
    for (; state->table && done + FC_TABLE_SAMPLES <= count; done += FC_TABLE_SAMPLES) {
        double *draws = state->table + (size_t)run->kernel->params * FC_TABLE_STRIDE;
        state->path->fill_table(&run->kernel->plan, job->seed, first + done, draws);
        fc_position_set(position, first + done, FC_TABLE_SAMPLES);
        entries->run_table(state->table, draws, first + done, state->out + done, state->sink);
    }
    if (done < count) {
        fc_position_set(position, first + done, 1);
        uint64_t words = entries->run_buffered(job->params, &state->buffers, first + done,
                                               count - done, state->out + done, state->sink);
        state->buffers.share = choose_share(words, count - done);
    }
}

static void deliver_samples(const struct run *run, const struct thread_state *state, uint64_t first,
                            unsigned count, struct fc_summary *summaries) {
    const struct fc_kernel_range *range = run->range;
    unsigned columns = run->kernel->columns;
    size_t stride = fc_column_stride(columns);
    if (state->part) {
        struct fc_batch batch = {state->out, stride, first, count, run->kernel->may_skip};
        fc_measure_batch(state->path, range->measures, &batch, state->part->measured);
        return;
    }
    for (size_t k = 0; k < columns; k++) {
        const double *column = state->out + k * stride;
        if (range->samples)
            for (size_t n = 0; n < count; n++)
                range->samples[(first - range->first + n) * columns + k] = column[n];
        else
            state->path->add_doubles(&summaries[k], range->wants, &range->bins, first, column,
                                     count);
    }
}

static double *make_table(const struct run *run) {
    size_t params = run->kernel->params, rows = params + run->kernel->plan.rows;
    double *table = aligned_alloc(64, (rows + 1) * sizeof(double[FC_TABLE_STRIDE]));
    for (size_t cell = 0; table && cell < params * FC_TABLE_STRIDE; cell++)
        table[cell] = run->job->params[cell / FC_TABLE_STRIDE];
    return table;
}

/* Without memory for a table the samples come from buffers, with the same bits. */
static void make_piece(void *context, unsigned member, uint64_t first, uint64_t count,
                       struct fc_summary *summaries) {
    const struct run *run = context;
    const struct fc_cpu_kernel *kernel = run->kernel;
    const struct fc_kernel_range *range = run->range;
    struct thread_state state;
    state.out = kernel->batches + member * count_batch_doubles(kernel->columns);
    state.part =
        range->partial ? fc_partial_part_of(range->partial, range->measures, member) : NULL;
    if (range->partial && !state.part)
        return;
    state.sink = state.part && range->measures->cells ? &state.part->sink : NULL;
    state.path = kernel->cpu->path;
    state.table = kernel->is_planned && count >= FC_TABLE_SAMPLES ? make_table(run) : NULL;
    state.buffers = (struct fc_draw_buffers){.fill_shared = fill_shared,
                                             .fill_own = fill_own,
                                             .make_normals = state.path->make_normals,
                                             .position = &fc_guard_position()->first,
                                             .seed = run->job->seed,
                                             .share = FIRST_SHARE};
    unsigned batch_samples = fc_batch_samples(kernel->columns);
    for (uint64_t done = 0; done < count; done += batch_samples) {
        unsigned size = count - done < batch_samples ? count - done : batch_samples;
        make_batch(run, &state, first + done, size);
        deliver_samples(run, &state, first + done, size, summaries);
    }
    free(state.table);
}

/* A sample may take nanoseconds or minutes, so every thread gets some, however few there are. But
 * each piece pays for each measure, so with many of those the pieces are few. */
static uint64_t choose_grain(const struct run *run, uint64_t count) {
    const struct fc_measures *measures = run->range->measures;
    uint64_t pieces = measures && measures->count > MANY_MEASURES ? 4 : 64;
    uint64_t each = count / fc_team_size(run->kernel->cpu->team);
    uint64_t grain = run->kernel->is_planned && each >= FC_TABLE_SAMPLES ? FC_TABLE_SAMPLES : 1;
    while (grain < FC_OUTPUT_SAMPLES && grain * pieces <= each)
        grain *= 2;
    return grain;
}

struct recorder {
    struct fc_dry_run dry_run; /* first, so that its callbacks can find the rest */
    struct fc_draw_plan *plan;
    struct fc_draw_step *with_spare[FC_DRAW_NORMAL + 1];
    jmp_buf give_up;
};

/* A kernel that copies its generator makes some draws twice, which a plan cannot say. */
static void record_draw(struct fc_dry_run *dry_run, enum fc_draw draw, uint64_t draws_before) {
    struct recorder *recorder = (struct recorder *)dry_run;
    struct fc_draw_plan *plan = recorder->plan;
    if (plan->rows == FC_PLAN_DRAWS || draws_before != plan->rows)
        longjmp(recorder->give_up, 1);
    uint16_t row = (uint16_t)plan->rows++;
    struct fc_draw_step **waiting = &recorder->with_spare[draw];
    if (*waiting) {
        (*waiting)->spare_row = row;
        *waiting = NULL;
        return;
    }
    struct fc_draw_step *step = &plan->steps[plan->step_count++];
    *step = (struct fc_draw_step){draw, row, 0};
    if (draw == FC_DRAW_NORMAL || draw == FC_DRAW_NORMALF)
        *waiting = step;
}

static uint64_t ask_for_value(struct fc_dry_run *dry_run, uint64_t draw_number) {
    (void)draw_number;
    longjmp(((struct recorder *)dry_run)->give_up, 1);
}

/* False where, with these parameters, the draws may depend on the sample or are too many. */
static bool record_plan(const struct fc_entries *entries, const double *params,
                        struct fc_draw_plan *plan) {
    struct recorder recorder = {.dry_run = {record_draw, ask_for_value}, .plan = plan};
    plan->rows = plan->step_count = 0;
    if (setjmp(recorder.give_up))
        return false;
    entries->dry_run(params, &recorder.dry_run);
    return true;
}

/* An fc_summarise, so that it can be guarded. It uses the arithmetic of the team's threads, since
 * it has to find the draws that they make. */
static void plan_draws(void *context, unsigned member, uint64_t first, uint64_t count,
                       struct fc_summary *summaries) {
    (void)member, (void)first, (void)count, (void)summaries;
    const struct run *run = context;
    struct fc_cpu_kernel *kernel = run->kernel;
    const struct fc_kernel_job *job = run->job;
    /* By their bytes, since a kernel can tell -0 from 0 and a NaN is not equal to itself. */
    if (kernel->has_dry_run &&
        memcmp(kernel->dry_run_params, (const char *)job->params, sizeof job->params) == 0)
        return;
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    kernel->is_planned = record_plan(kernel->object.entries, job->params, &kernel->plan);
    fesetenv(&environment);
    kernel->has_dry_run = true;
    memcpy(kernel->dry_run_params, job->params, sizeof job->params);
}

static bool run_piece(struct fc_cpu_kernel *kernel, const struct fc_kernel_job *job,
                      const struct fc_kernel_range *range, struct fc_piece piece,
                      farcall_error **error) {
    struct run run = {kernel, job, range};
    struct fc_guard planning = {
        .make_samples = plan_draws, .context = &run, .object = &kernel->object};
    if (piece.count >= FC_TABLE_SAMPLES && !kernel->object.is_checked)
        fc_guard_make_samples(&planning, 0, range->first + piece.offset, 1, NULL);
    if (!fc_object_is_unchanged(&kernel->object, error))
        return false;
    struct fc_guard guard = {
        .make_samples = make_piece, .context = &run, .object = &kernel->object};
    struct fc_team_work work = {.summarise = fc_guard_make_samples,
                                .context = &guard,
                                .first = range->first + piece.offset,
                                .count = piece.count,
                                .grain = choose_grain(&run, piece.count),
                                .summaries = range->summaries,
                                .summary_count = range->summaries ? kernel->columns : 0};
    fc_team_run(kernel->cpu->team, &work);
    if (range->partial)
        range->partial->measured->count += piece.count;
    return fc_guard_finish(&guard, error) && fc_object_is_unchanged(&kernel->object, error);
}

/* A kernel's draws may depend on its data. Other data can come to lie at the same address, so a
 * plan is kept only while the key is the same. */
static void bind_data(struct fc_cpu_kernel *kernel, const struct fc_kernel_data *data) {
    size_t size = kernel->data_count * sizeof *data;
    if (!size || memcmp(kernel->bound, data, size) == 0)
        return;
    struct fc_data_views views;
    for (unsigned k = 0; k < kernel->data_count; k++)
        views.items[k] = data[k].view;
    kernel->object.entries->bind_data(views.items);
    fc_object_accept_changes(&kernel->object);
    memcpy(kernel->bound, data, size);
    kernel->has_dry_run = false;
}

bool fc_cpu_kernel_run(struct fc_cpu_kernel *kernel, const struct fc_kernel_job *job,
                       const struct fc_kernel_range *range, farcall_error **error) {
    bind_data(kernel, job->data);
    if (!range->may_stop)
        return run_piece(kernel, job, range, (struct fc_piece){0, range->count}, error);
    uint64_t threads = fc_team_size(kernel->cpu->team);
    struct fc_pace_limits limits = {
        .wave = threads, .first = threads, .most = UINT64_MAX / 2, .growth = GROWTH};
    struct fc_pace pace = fc_pace_start(limits, range->count, true, fc_now());
    while (pace.left) {
        if (!run_piece(kernel, job, range, fc_pace_take(&pace), error))
            return false;
        fc_pace_record(&pace, fc_now());
    }
    return true;
}
