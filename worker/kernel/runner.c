#include "worker/kernel/runner.h"

#include "proto/support/clock.h"
#include "worker/cuda/backend.h"
#include "worker/kernel/build.h"
#include "worker/kernel/comparison.h"
#include "worker/kernel/on_gpu.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LOADED_KERNELS 8

/* The GPU waits while the CPU makes the samples that are compared. So a kernel's tasks have only a
 * few compared, but for one task in each such interval. */
#define FEW_COMPARED 8
#define THOROUGH_INTERVAL_SECONDS 1.0

struct kernel {
    char *source;
    struct fc_signature signature;
    bool uses_gpu;                /* never under --check */
    struct fc_cpu_kernel *on_cpu; /* beside a GPU it is NULL if no build could be had */

    /* By the wants that they were compiled for. All are NULL while the GPU has no context. */
    struct fc_gpu_kernel *on_gpu[FC_WANT_MEASURES + 1];
    double next_thorough;
};

struct fc_runner {
    struct fc_cpu *cpu;
    struct fc_gpu *gpu;
    struct fc_gpu_resource modules, stack;
    struct fc_gpu_memory memory;
    bool gpu_is_trusted;
    struct kernel *kernels[LOADED_KERNELS]; /* the latest first; any may be NULL */
};

static void unload_from_gpu(struct kernel *kernel) {
    for (size_t wants = 0; kernel && wants <= FC_WANT_MEASURES; wants++) {
        fc_gpu_kernel_close(kernel->on_gpu[wants]);
        kernel->on_gpu[wants] = NULL;
    }
}

static void close_kernel(struct kernel *kernel) {
    if (!kernel)
        return;
    fc_cpu_kernel_close(kernel->on_cpu);
    unload_from_gpu(kernel);
    free(kernel->source);
    free(kernel);
}

static void unload_modules(void *context) {
    struct fc_runner *runner = context;
    for (size_t k = 0; k < LOADED_KERNELS; k++)
        unload_from_gpu(runner->kernels[k]);
}

static void return_stack(void *gpu) {
    fc_device_return_stack(fc_gpu_device(gpu));
}

struct fc_runner *fc_runner_create(struct fc_cpu *cpu, struct fc_gpu *gpu) {
    struct fc_runner *runner = malloc(sizeof *runner);
    if (!runner)
        return NULL;
    *runner = (struct fc_runner){.cpu = cpu,
                                 .gpu = gpu,
                                 .modules = {.release = unload_modules, .context = runner},
                                 .stack = {.release = return_stack, .context = gpu}};
    if (gpu) {
        fc_gpu_add_resource(gpu, &runner->modules);
        fc_gpu_add_resource(gpu, &runner->stack);
        fc_gpu_memory_init(&runner->memory, gpu);
    }
    return runner;
}

void fc_runner_destroy(struct fc_runner *runner) {
    if (!runner)
        return;
    for (size_t k = 0; k < LOADED_KERNELS; k++)
        close_kernel(runner->kernels[k]);
    if (runner->gpu) {
        return_stack(runner->gpu);
        fc_gpu_memory_release(&runner->memory);
        fc_list_remove(&runner->modules.link);
        fc_list_remove(&runner->stack.link);
    }
    free(runner);
}

/* A GPU goes unchecked where no C compiler is, but a kernel that one refuses is refused. */
static bool open_on_cpu(const struct fc_runner *runner, struct kernel *kernel,
                        farcall_error **error) {
    farcall_error *cause = NULL;
    kernel->uses_gpu = runner->gpu && !fc_source_has_setting(kernel->source, "CHECK");
    kernel->on_cpu = fc_cpu_kernel_open(runner->cpu, kernel->source, &kernel->signature, &cause);
    bool usable =
        kernel->on_cpu || (kernel->uses_gpu && farcall_error_status(cause) != FARCALL_BAD_INPUT);
    if (!usable)
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    return usable;
}

static struct kernel *open_kernel(const struct fc_runner *runner, const char *source,
                                  farcall_error **error) {
    struct kernel *kernel = calloc(1, sizeof *kernel);
    if (kernel && (kernel->source = strdup(source)) &&
        fc_signature_read(source, &kernel->signature, error) && open_on_cpu(runner, kernel, error))
        return kernel;
    fc_error_set_no_memory(error);
    close_kernel(kernel);
    return NULL;
}

static struct kernel *bring_to_front(struct fc_runner *runner, const char *source,
                                     farcall_error **error) {
    struct kernel **kernels = runner->kernels;
    size_t k = 0;
    while (k < LOADED_KERNELS && !(kernels[k] && strcmp(kernels[k]->source, source) == 0))
        k++;
    struct kernel *kernel = k < LOADED_KERNELS ? kernels[k] : open_kernel(runner, source, error);
    if (!kernel)
        return NULL;
    if (k == LOADED_KERNELS)
        close_kernel(kernels[--k]);
    for (; k > 0; k--)
        kernels[k] = kernels[k - 1];
    return kernels[0] = kernel;
}

/* What failed may have spoilt the kernel's variables, so the next job loads it afresh. */
static void drop_front(struct fc_runner *runner) {
    close_kernel(runner->kernels[0]);
    runner->kernels[0] = NULL;
}

static struct fc_gpu_kernel **find_build(const struct fc_runner *runner, struct kernel *kernel,
                                         unsigned wants) {
    bool has_nvrtc = fc_gpu_describe(runner->gpu)->nvrtc_path != NULL;
    return &kernel->on_gpu[fc_gpu_wants(&kernel->signature, wants, has_nvrtc)];
}

static bool prepare_gpu(struct fc_runner *runner, struct kernel *kernel, unsigned wants,
                        farcall_error **error) {
    struct fc_gpu_kernel **build = find_build(runner, kernel, wants);
    if (!*build)
        *build = fc_gpu_kernel_open(runner->gpu, kernel->source, &kernel->signature,
                                    (unsigned)(build - kernel->on_gpu), error);
    if (*build && !runner->gpu_is_trusted)
        runner->gpu_is_trusted = fc_kernel_check_gpu(runner->gpu, error);
    return *build && runner->gpu_is_trusted;
}

const struct fc_signature *fc_runner_prepare(struct fc_runner *runner, const char *source,
                                             unsigned wants, farcall_error **error) {
    struct kernel *kernel = bring_to_front(runner, source, error);
    if (!kernel)
        return NULL;
    if (!kernel->uses_gpu || prepare_gpu(runner, kernel, wants, error))
        return &kernel->signature;
    drop_front(runner);
    return NULL;
}

static bool run_on_gpu(struct fc_runner *runner, const struct fc_kernel_job *jobs, unsigned points,
                       const struct fc_kernel_range *range, farcall_error **error) {
    struct fc_gpu_kernel *build = *find_build(runner, runner->kernels[0], range->wants);
    farcall_error *cause = NULL;
    bool ran = fc_gpu_kernel_run(build, &runner->memory, jobs, points, range, &cause);
    if (fc_gpu_kernel_borrows_stack(build))
        fc_gpu_keep_briefly(&runner->stack);
    if (!ran) {
        fc_gpu_kernel_blame(build, error);
        fc_error_copy(error, cause);
    }
    farcall_error_free(cause);
    return ran;
}

static unsigned choose_comparison_budget(struct kernel *kernel) {
    double now = fc_now();
    if (now < kernel->next_thorough)
        return FEW_COMPARED;
    kernel->next_thorough = now + THOROUGH_INTERVAL_SECONDS;
    return FC_MOST_COMPARED;
}

static bool run_and_compare(struct fc_runner *runner, const struct fc_kernel_job *jobs,
                            unsigned points, const struct fc_kernel_range *range,
                            farcall_error **error) {
    struct kernel *kernel = runner->kernels[0];
    struct fc_comparison comparison;
    double found[FC_MOST_COMPARED_NUMBERS];
    comparison.signature = &kernel->signature;
    if (!fc_comparison_prepare(&comparison, kernel->on_cpu, jobs, points, range,
                               choose_comparison_budget(kernel), error))
        return false;
    struct fc_kernel_range storing = *range;
    if (!range->stored) {
        storing.samples = found;
        storing.stored = comparison.each;
    }
    return run_on_gpu(runner, jobs, points, &storing, error) &&
           fc_comparison_check(&comparison, storing.samples, error);
}

bool fc_runner_run(struct fc_runner *runner, const struct fc_kernel_job *jobs, unsigned points,
                   const struct fc_kernel_range *range, farcall_error **error) {
    const struct kernel *kernel = runner->kernels[0];
    assert(kernel);
    assert(points == 1 || (kernel->uses_gpu && !range->stored));
    assert(range->summaries || range->partial ? !range->stored : range->stored == range->count);
    if (!range->count)
        return true;
    if (range->count - 1 > UINT64_MAX - range->first)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%" PRIu64 " samples from index %" PRIu64
                       " run past the last one, 2^64 - 1; lower --offset or --count",
                       range->count, range->first);
    bool ran;
    if (!kernel->uses_gpu)
        ran = fc_cpu_kernel_run(kernel->on_cpu, jobs, range, error);
    else if (kernel->on_cpu && kernel->signature.columns)
        ran = run_and_compare(runner, jobs, points, range, error);
    else
        ran = run_on_gpu(runner, jobs, points, range, error);
    if (!ran)
        drop_front(runner);
    return ran;
}
