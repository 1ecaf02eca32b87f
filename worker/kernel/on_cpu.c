#include "worker/kernel/on_cpu.h"

#include "proto/support/clock.h"
#include "worker/cpu/path.h"
#include "worker/cpu/team.h"
#include "worker/kernel/build.h"
#include "worker/kernel/object.h"
#include "worker/pace.h"

#include <fenv.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_SHARE 16

/* A few samples may all be quick by chance, so pieces grow by steps. */
#define GROWTH 16

struct fc_cpu_kernel {
    struct fc_cpu *cpu;
    struct fc_object object;
    unsigned params, outputs;
    bool surveyed, scripted;
    double surveyed_params[FC_MAX_PARAMS];
    struct fc_script script;
};

struct run {
    const struct fc_cpu_kernel *kernel;
    const struct fc_kernel_job *job;
    const struct fc_kernel_range *range;
};

/* One thread's means of making samples. */
struct workbench {
    struct fc_supply supply;
    const struct fc_path *path;
    double *table; /* rows of parameters and then of draws, or NULL */
    _Alignas(64) double out[FC_MAX_OUTPUTS * FC_OUTPUT_STRIDE];
};

struct fc_cpu_kernel *fc_cpu_kernel_open(struct fc_cpu *cpu, const char *source,
                                         const struct fc_signature *signature,
                                         farcall_error **error) {
    size_t size = 0;
    void *bytes = fc_obtain_for_cpu(source, fc_cpu_simd(cpu), &size, error);
    struct fc_cpu_kernel *kernel = bytes ? calloc(1, sizeof *kernel) : NULL;
    bool loaded = kernel && fc_object_load(&kernel->object, bytes, size, error);
    free(bytes);
    if (!loaded) {
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
        free(kernel);
        return NULL;
    }
    kernel->cpu = cpu;
    kernel->params = signature->params.count;
    kernel->outputs = signature->outputs.count;
    return kernel;
}

void fc_cpu_kernel_close(struct fc_cpu_kernel *kernel) {
    if (kernel)
        fc_object_unload(&kernel->object);
    free(kernel);
}

bool fc_cpu_kernel_is_scripted(const struct fc_cpu_kernel *kernel) {
    return kernel->scripted;
}

static void deal(struct fc_supply *supply, uint64_t first) {
    const struct fc_path *path = ((struct workbench *)supply)->path;
    path->fill_sheet(&supply->shared, supply->seed, first, 0, supply->share);
}

static void extend(struct fc_supply *supply, uint64_t index, uint64_t block) {
    const struct fc_path *path = ((struct workbench *)supply)->path;
    path->fill_sheet(&supply->own, supply->seed, index, block, FC_SHEET_WORDS);
}

/* A sample that outruns its share costs a whole sheet, so the share is twice what most need. */
static unsigned share_for(uint64_t words, unsigned samples) {
    unsigned share = 4;
    while (share < FC_SHEET_WORDS && (uint64_t)share * samples < 2 * words)
        share *= 2;
    return share;
}

static void make_batch(const struct run *run, struct workbench *bench, uint64_t first,
                       unsigned count) {
    const struct fc_entries *entries = run->kernel->object.entries;
    const struct fc_kernel_job *job = run->job;
    unsigned done = 0;
    for (; bench->table && done + FC_TABLE_SAMPLES <= count; done += FC_TABLE_SAMPLES) {
        double *draws = bench->table + (size_t)run->kernel->params * FC_TABLE_STRIDE;
        bench->path->fill_table(&run->kernel->script, job->seed, first + done, draws);
        entries->run_table(bench->table, draws, first + done, bench->out + done);
    }
    if (done < count) {
        uint64_t words = entries->run_sheets(job->params, &bench->supply, first + done,
                                             count - done, bench->out + done);
        bench->supply.share = share_for(words, count - done);
    }
}

static void hand_over(const struct run *run, const struct workbench *bench, uint64_t first,
                      unsigned count, struct fc_summary *summaries) {
    const struct fc_kernel_range *range = run->range;
    unsigned outputs = run->kernel->outputs;
    for (size_t k = 0; k < outputs; k++) {
        const double *column = bench->out + k * FC_OUTPUT_STRIDE;
        if (range->samples)
            for (size_t n = 0; n < count; n++)
                range->samples[(first - range->first + n) * outputs + k] = column[n];
        else
            bench->path->add_doubles(&summaries[k], range->wants, &range->bins, first, column,
                                     count);
    }
}

static double *make_table(const struct run *run) {
    size_t params = run->kernel->params, rows = params + run->kernel->script.rows;
    double *table = aligned_alloc(64, (rows + 1) * sizeof(double[FC_TABLE_STRIDE]));
    for (size_t cell = 0; table && cell < params * FC_TABLE_STRIDE; cell++)
        table[cell] = run->job->params[cell / FC_TABLE_STRIDE];
    return table;
}

/* Without memory for a table the samples come from sheets, with the same bits. */
static void make_piece(void *context, unsigned member, uint64_t first, uint64_t count,
                       struct fc_summary *summaries) {
    (void)member;
    const struct run *run = context;
    const struct fc_cpu_kernel *kernel = run->kernel;
    struct workbench bench;
    bench.path = fc_cpu_path(kernel->cpu);
    bench.table = kernel->scripted && count >= FC_TABLE_SAMPLES ? make_table(run) : NULL;
    bench.supply = (struct fc_supply){.deal = deal,
                                      .extend = extend,
                                      .make_normals = bench.path->make_normals,
                                      .seed = run->job->seed,
                                      .share = FIRST_SHARE};
    for (uint64_t done = 0; done < count; done += FC_OUTPUT_SAMPLES) {
        unsigned size = count - done < FC_OUTPUT_SAMPLES ? count - done : FC_OUTPUT_SAMPLES;
        make_batch(run, &bench, first + done, size);
        hand_over(run, &bench, first + done, size, summaries);
    }
    free(bench.table);
}

/* A sample may take nanoseconds or minutes, so every thread gets some, however few there are. */
static uint64_t grain_for(const struct fc_cpu_kernel *kernel, uint64_t count) {
    uint64_t each = count / fc_team_size(fc_cpu_team(kernel->cpu));
    uint64_t grain = kernel->scripted && each >= FC_TABLE_SAMPLES ? FC_TABLE_SAMPLES : 1;
    while (grain < FC_OUTPUT_SAMPLES && grain * 64 <= each)
        grain *= 2;
    return grain;
}

struct surveyor {
    struct fc_survey survey;
    struct fc_script *script;
    struct fc_script_step *with_spare[FC_DRAW_NORMAL + 1];
    jmp_buf give_up;
};

/* A kernel that copies its generator makes some draws twice, which a script cannot say. */
static void note(struct fc_survey *survey, enum fc_draw draw, uint64_t draws_before) {
    struct surveyor *surveyor = (struct surveyor *)survey;
    struct fc_script *script = surveyor->script;
    if (script->rows == FC_SCRIPT_DRAWS || draws_before != script->rows)
        longjmp(surveyor->give_up, 1);
    uint16_t row = (uint16_t)script->rows++;
    struct fc_script_step **waiting = &surveyor->with_spare[draw];
    if (*waiting) {
        (*waiting)->spare_row = row;
        *waiting = NULL;
        return;
    }
    struct fc_script_step *step = &script->steps[script->step_count++];
    *step = (struct fc_script_step){draw, row, 0};
    if (draw == FC_DRAW_NORMAL || draw == FC_DRAW_NORMALF)
        *waiting = step;
}

static uint64_t ask_for_value(struct fc_survey *survey, uint64_t draw_number) {
    (void)draw_number;
    longjmp(((struct surveyor *)survey)->give_up, 1);
}

/* False where, with these parameters, the draws may depend on the sample or are too many. */
static bool fc_survey_kernel(const struct fc_entries *entries, const double *params,
                             struct fc_script *script) {
    struct surveyor surveyor = {.survey = {note, ask_for_value}, .script = script};
    script->rows = script->step_count = 0;
    if (setjmp(surveyor.give_up))
        return false;
    entries->survey(params, &surveyor.survey);
    return true;
}

/* In the arithmetic that the team's threads use, since it has to find the draws that they make. */
static void survey(struct fc_cpu_kernel *kernel, const struct fc_kernel_job *job) {
    if (kernel->surveyed && fc_params_equal(kernel->surveyed_params, job->params))
        return;
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    kernel->scripted = fc_survey_kernel(kernel->object.entries, job->params, &kernel->script);
    fesetenv(&environment);
    kernel->surveyed = true;
    memcpy(kernel->surveyed_params, job->params, sizeof job->params);
}

static bool run_piece(struct fc_cpu_kernel *kernel, const struct fc_kernel_job *job,
                      const struct fc_kernel_range *range, struct fc_piece piece,
                      farcall_error **error) {
    if (piece.count >= FC_TABLE_SAMPLES)
        survey(kernel, job);
    if (!fc_object_is_unchanged(&kernel->object, error))
        return false;
    struct run run = {kernel, job, range};
    struct fc_team_work work = {.summarise = make_piece,
                                .context = &run,
                                .first = range->first + piece.offset,
                                .count = piece.count,
                                .grain = grain_for(kernel, piece.count),
                                .summaries = range->summaries,
                                .summary_count = range->summaries ? kernel->outputs : 0};
    fc_team_run(fc_cpu_team(kernel->cpu), &work);
    return fc_object_is_unchanged(&kernel->object, error);
}

bool fc_cpu_kernel_run(struct fc_cpu_kernel *kernel, const struct fc_kernel_job *job,
                       const struct fc_kernel_range *range, farcall_error **error) {
    if (!range->may_stop)
        return run_piece(kernel, job, range, (struct fc_piece){0, range->count}, error);
    uint64_t threads = fc_team_size(fc_cpu_team(kernel->cpu));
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
