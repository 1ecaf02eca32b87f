/* NVRTC alone: nothing here uses a driver. */
#include "launcher/kernel/source.h"
#include "tests/gpu/support.h"
#include "worker/bench/bench.h"
#include "worker/kernel/build.h"
#include "worker/stored/devices.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THREADS 4
#define NO_LOCAL_MEMORY " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"

static char root[PATH_MAX];

struct build {
    struct fc_variant variant;
    int arch;
    farcall_error *error;
};

struct queue {
    const struct fc_nvrtc *nvrtc;
    struct build builds[FC_VARIANT_NUMBERS * FC_NVRTC_MAX_ARCHS];
    size_t count;
    atomic_size_t next;
};

/* Away from the sources, so that only the embedded copies can be included. */
static int open_nvrtc(void **state) {
    *state = fc_nvrtc_open(test_cuda_home(), (struct fc_cuda_platform){0}, NULL);
    return *state && getcwd(root, sizeof root) ? chdir("/") : -1;
}

static int close_nvrtc(void **state) {
    fc_nvrtc_close(*state);
    return 0;
}

/* Only a warning with a line number counts: some versions also warn of old architectures. */
static void compile_cleanly(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program,
                            int arch, farcall_error **error) {
    struct fc_cuda_code code;
    if (!fc_cuda_compile(nvrtc, program, (struct fc_cuda_target){.arch = arch}, &code, error))
        return;
    if (!strstr(code.log, NO_LOCAL_MEMORY) || strstr(code.log, "): warning") ||
        memcmp(code.bytes, "\177ELF", 4) != 0)
        fc_error_set(error, FARCALL_TASK_FAILED, "sm_%d:\n%s%s", arch, program->main.text,
                     code.log);
    fc_cuda_code_release(&code);
}

static void *work_off(void *context) {
    struct queue *queue = context;
    for (size_t i = queue->next++; i < queue->count; i = queue->next++) {
        struct build *build = &queue->builds[i];
        struct fc_variant_source source;
        struct fc_cuda_program program = fc_variant_program(build->variant, &source);
        compile_cleanly(queue->nvrtc, &program, build->arch, &build->error);
    }
    return NULL;
}

/* By default each variant meets one architecture, and they take turns, so that every architecture
 * meets several. Each also meets the variant that needs the most registers. */
static void variants_compile_with_no_spills(void **state) {
    static struct queue queue;
    const struct fc_nvrtc *nvrtc = queue.nvrtc = *state;
    struct fc_variant variants[FC_VARIANT_NUMBERS];
    size_t count = list_variants(variants);
    assert_int_equal(count, 3 * 2 * 11);
    for (size_t i = 0; i < count; i++)
        for (int a = 0; a < nvrtc->arch_count; a++)
            if (wants_full_tests() || (int)i % nvrtc->arch_count == a || i == count - 1)
                queue.builds[queue.count++] = (struct build){variants[i], nvrtc->archs[a], NULL};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work_off, &queue), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < queue.count; i++)
        assert_no_error(queue.builds[i].error);
    print_message("compiled %zu kernels for %d architectures\n", queue.count, nvrtc->arch_count);
}

static void the_baselines_compile(void **state) {
    const struct fc_nvrtc *nvrtc = *state;
    farcall_error *error = NULL;
    compile_cleanly(nvrtc, &fc_array_sum_program, nvrtc->archs[0], &error);
    compile_cleanly(nvrtc, &fc_array_sum_program, nvrtc->archs[nvrtc->arch_count - 1], &error);
    compile_cleanly(nvrtc, &fc_by_hand_program, nvrtc->archs[0], &error);
    assert_no_error(error);
}

static void stored_kernels_compile_with_no_spills(void **state) {
    const struct fc_nvrtc *nvrtc = *state;
    const struct fc_variant variants[] = {{FC_LOGNORMAL, FC_F64, 0},
                                          {FC_NORMAL, FC_F32, 0},
                                          {FC_UNIFORM, FC_F64, FC_WANT_ALL},
                                          {FC_UNIFORM, FC_F32, FC_WANT_ALL}};
    farcall_error *error = NULL;
    for (size_t i = 0; i < COUNT(variants); i++) {
        struct fc_variant_source source;
        struct fc_cuda_program program = fc_stored_program(variants[i], &source);
        for (int a = 0; a < nvrtc->arch_count; a++)
            if (wants_full_tests() || a == (int)i * 3 % nvrtc->arch_count)
                compile_cleanly(nvrtc, &program, nvrtc->archs[a], &error);
    }
    assert_no_error(error);
}

/* Compiles a program that has one kernel, and gives that kernel's PTX or the compiler's log. */
static char *compiled_text(const struct fc_nvrtc *nvrtc, const struct fc_cuda_program *program,
                           struct fc_cuda_target target) {
    struct fc_cuda_code code;
    farcall_error *error = NULL;
    fc_cuda_compile(nvrtc, program, target, &code, &error);
    assert_no_error(error);
    char *text = strdup(target.ptx ? code.bytes : code.log);
    fc_cuda_code_release(&code);
    return text;
}

static char *compiled_kernel(const struct fc_nvrtc *nvrtc, const char *source, unsigned wants,
                             struct fc_cuda_target target) {
    farcall_error *error = NULL;
    char *unit = fc_gpu_text_of(source, wants, &error);
    assert_no_error(error);
    struct fc_cuda_program program = fc_program_of(unit);
    char *text = compiled_text(nvrtc, &program, target);
    free(unit);
    return text;
}

static size_t count_of(const char *text, const char *word) {
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, word)); at++)
        count++;
    return count;
}

/* Whether a warp barrier stands in a loop: before some branch back to a label above it. */
static bool has_barrier_in_loop(const char *ptx) {
    const char *barrier = strstr(ptx, "bar.warp.sync");
    for (const char *at = barrier; at && (at = strstr(at, "bra")); at++) {
        char label[64], mark[68];
        if (sscanf(at, "%*s %63[^;]", label) != 1)
            continue;
        snprintf(mark, sizeof mark, "%s:", label);
        const char *target = strstr(ptx, mark);
        if (target && target < barrier)
            return true;
    }
    return false;
}

static void loops_with_a_rare_branch_end_in_a_warp_barrier(void **state) {
    const unsigned extremes = FC_WANT_EXTREMES | FC_WANT_POSITIONS;
    const struct {
        struct fc_variant variant;
        bool is_stored, has_barrier;
    } cases[] = {
        {{FC_NORMAL, FC_F32, FC_WANT_SUM}, false, true},
        {{FC_NORMAL, FC_F64, FC_WANT_ALL}, false, true},
        {{FC_LOGNORMAL, FC_F32, FC_WANT_SUM}, false, true},
        {{FC_UNIFORM, FC_F32, extremes}, false, true},
        {{FC_UNIFORM, FC_F32, FC_WANT_SUM}, true, true},
        {{FC_UNIFORM, FC_F64, FC_WANT_ALL}, true, true},
        {{FC_UNIFORM, FC_F32, FC_WANT_SUM}, false, false},
        {{FC_UNIFORM, FC_F64, FC_WANT_SUM | FC_WANT_SQUARES}, false, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fc_variant_source source;
        struct fc_cuda_program program = cases[i].is_stored
                                             ? fc_stored_program(cases[i].variant, &source)
                                             : fc_variant_program(cases[i].variant, &source);
        char *ptx = compiled_text(*state, &program, (struct fc_cuda_target){80, true});
        if (has_barrier_in_loop(ptx) != cases[i].has_barrier)
            fail_msg("the barrier is wrong in:\n%s", source.text);
        free(ptx);
    }
}

static char *read_example(const char *name) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/examples/%s", root, name);
    farcall_error *error = NULL;
    char *source = fc_source_from_file(path, &error);
    assert_no_error(error);
    return source;
}

static long registers_in(const char *log) {
    const char *used = strstr(log, "Used ");
    assert_non_null(used);
    return strtol(used + strlen("Used "), NULL, 10);
}

static bool knows_arch(const struct fc_nvrtc *nvrtc, int arch) {
    return arch <= nvrtc->archs[nvrtc->arch_count - 1];
}

/* The limits are the counts at which one more block fits a multiprocessor: 6, 5, 4, 3 and 2. */
static void examples_take_few_registers_and_do_not_spill(void **state) {
    const unsigned moments = FC_WANT_SUM | FC_WANT_SQUARES;
    const struct {
        const char *name;
        unsigned wants;
        long most;
    } cases[] = {{"pi.c", FC_WANT_SUM, 40},       {"pi.c", moments, 48},
                 {"european.c", FC_WANT_SUM, 64}, {"european.c", moments, 80},
                 {"asian_f32.c", moments, 64},    {"asian.c", moments, 128},
                 {"slab.c", FC_WANT_SUM, 80},     {"slab.c", moments, 128}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *source = read_example(cases[i].name);
        for (int arch = 80; arch <= 90 && knows_arch(*state, arch); arch += 10) {
            char *log = compiled_kernel(*state, source, cases[i].wants,
                                        (struct fc_cuda_target){arch, false});
            if (registers_in(log) > cases[i].most || !strstr(log, NO_LOCAL_MEMORY))
                fail_msg("%s with wants %u:\n%s", cases[i].name, cases[i].wants, log);
            free(log);
        }
        free(source);
    }
}

#define KERNEL "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out)"

static void no_kernel_takes_over_128_registers(void **state) {
    static const char source[] =
        "FARCALL_OUTPUTS(a, b, c, d, e, f, g, h);\n" KERNEL " {\n"
        "for (int k = 0; k < 8; k++) (&out->a)[k] = farcall_uniform(rng);\n}\n";
    for (int arch = 80; arch <= 90 && knows_arch(*state, arch); arch += 10) {
        char *log =
            compiled_kernel(*state, source, FC_WANT_ALL, (struct fc_cuda_target){arch, false});
        assert_in_range(registers_in(log), 1, 128);
        free(log);
    }
}

/* Unrolled, the loop holds two steps, each with the constant, and an odd step may follow it. */
static void a_loop_that_draws_normals_is_unrolled(void **state) {
    static const char source[] =
        "FARCALL_PARAMS(n); FARCALL_OUTPUTS(x);\n" KERNEL " {\nint n = (int)p->n;\n"
        "for (int k = 0; k < n; k++) out->x = out->x * 0.84375 + farcall_normal(rng);\n}\n";
    char *ptx = compiled_kernel(*state, source, FC_WANT_SUM, (struct fc_cuda_target){80, true});
    assert_in_range(count_of(ptx, "0d3FEB000000000000"), 2, 3);
    free(ptx);
}

static void a_source_error_names_its_file_and_line(void **state) {
    const struct fc_nvrtc *nvrtc = *state;
    struct fc_cuda_program program = {
        .main = {"main.cu", "#line 1 \"mine.h\"\n\n\nint broken = nowhere;\n"}};
    struct fc_cuda_code code;
    farcall_error *error = NULL;
    assert_false(fc_cuda_compile(nvrtc, &program, (struct fc_cuda_target){nvrtc->archs[0], true},
                                 &code, &error));
    assert_int_equal(farcall_error_status(error), FARCALL_BAD_INPUT);
    assert_non_null(strstr(farcall_error_message(error), "mine.h(3)"));
    farcall_error_free(error);
}

static void ptx_is_text_with_no_contraction(void **state) {
    const struct fc_nvrtc *nvrtc = *state;
    struct fc_cuda_program program = {
        .main = {"main.cu", "__global__ void k(float *x) { x[0] = x[1] * x[2] + x[3]; }"}};
    struct fc_cuda_code code;
    assert_true(fc_cuda_compile(nvrtc, &program, (struct fc_cuda_target){nvrtc->archs[0], true},
                                &code, NULL));
    assert_int_equal(strlen(code.bytes) + 1, code.size);
    assert_non_null(strstr(code.bytes, "mul.rn.f32"));
    assert_null(strstr(code.bytes, "fma."));
    fc_cuda_code_release(&code);
}

static void compiling_opened_no_driver(void **state) {
    ptx_is_text_with_no_contraction(state);
    assert_null(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
}

static void the_target_suits_gpu_and_driver(void **state) {
    (void)state;
    const struct fc_nvrtc nvrtc = {.version = 12040, .archs = {50, 80, 86, 90}, .arch_count = 4};
    const struct {
        struct fc_cuda_platform platform;
        struct fc_cuda_target target;
    } cases[] = {
        {{90, 12040}, {90, false}}, {{86, 12000}, {86, false}}, {{50, 13000}, {50, false}},
        {{100, 12080}, {90, true}}, {{89, 12040}, {86, true}},  {{100, 0}, {90, true}},
        {{89, 12030}, {0}},         {{80, 11080}, {0}},         {{37, 12040}, {0}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fc_cuda_target target = fc_nvrtc_target(&nvrtc, cases[i].platform);
        assert_int_equal(target.arch, cases[i].target.arch);
        assert_true(!target.arch || target.ptx == cases[i].target.ptx);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variants_compile_with_no_spills),
        cmocka_unit_test(the_baselines_compile),
        cmocka_unit_test(stored_kernels_compile_with_no_spills),
        cmocka_unit_test(loops_with_a_rare_branch_end_in_a_warp_barrier),
        cmocka_unit_test(examples_take_few_registers_and_do_not_spill),
        cmocka_unit_test(no_kernel_takes_over_128_registers),
        cmocka_unit_test(a_loop_that_draws_normals_is_unrolled),
        cmocka_unit_test(a_source_error_names_its_file_and_line),
        cmocka_unit_test(ptx_is_text_with_no_contraction),
        cmocka_unit_test(compiling_opened_no_driver),
        cmocka_unit_test(the_target_suits_gpu_and_driver),
    };
    return cmocka_run_group_tests(tests, open_nvrtc, close_nvrtc);
}
