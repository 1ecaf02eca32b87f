/* The bits of every function: pinned, and the same for each instruction set. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/math/cases.h"

#include <cmocka.h>

/* These belong to numerics 1. A change that moves one needs a new numerics number. */
static const struct {
    const char *name;
    uint64_t checksum;
} pinned[] = {
    {"exp", 0xdb96efe0fb4ccdeeU},       {"exp2", 0x32cfbb4c1ae8caebU},
    {"expm1", 0xecbc445e1f99a17bU},     {"log", 0x601b0aaf85488f05U},
    {"log2", 0x4e94c31129d235fbU},      {"log10", 0x01a71f60786ab220U},
    {"log1p", 0x2f20074fa1dc0bd1U},     {"pow", 0x88302f9ed2c94e0aU},
    {"sqrt", 0x953c5e46f3b404bbU},      {"cbrt", 0xcc2a6d6dd5898a9dU},
    {"hypot", 0x580dd9a28bb7001fU},     {"sin", 0x10238d1604155061U},
    {"cos", 0xbf870c296fddd6afU},       {"tan", 0xa1dc8922571999dfU},
    {"sin_near", 0x9bdfd6929edb8226U},  {"asin", 0xc4585e3ac0e990a5U},
    {"acos", 0x17186d359093456bU},      {"atan", 0xb633fdf87b1ed4e4U},
    {"atan2", 0x8bc80a9cf313cff7U},     {"sinh", 0x1e0d157930efbcfdU},
    {"cosh", 0x43d35e48d7c3131dU},      {"tanh", 0x5dfc4ed3d92bc5e1U},
    {"asinh", 0x2ef5349c155982e3U},     {"acosh", 0x4dba6870a028831cU},
    {"atanh", 0xa8ed78cafad3e46cU},     {"erf", 0x520497857699ea11U},
    {"erfc", 0xc635a6b1f4423a93U},      {"lgamma", 0xbf186250540c3cbcU},
    {"tgamma", 0xed432fd857ab2d31U},    {"fma", 0xa35f195691d08587U},
    {"fabs", 0xe6301d07e71023edU},      {"floor", 0x1b68c171db863a0dU},
    {"ceil", 0xb478d587cb0ffe2dU},      {"trunc", 0xac8cae3c91388e6dU},
    {"round", 0x90a6650523ba7fa6U},     {"rint", 0x12be0f9551fa7f63U},
    {"nearbyint", 0x12be0f9551fa7f63U}, {"lround", 0x19390f9aef3e7761U},
    {"llround", 0x19390f9aef3e7761U},   {"lrint", 0x01b7084858072ff1U},
    {"llrint", 0x01b7084858072ff1U},    {"fmin", 0x9b70be1050896ebaU},
    {"fmax", 0x0c02e7e6c6da1fa8U},      {"fdim", 0x7b40a7a93ddb76b4U},
    {"fmod", 0x63cfa38ea91d89baU},      {"remainder", 0xdc1535d858ff33eeU},
    {"copysign", 0xba26a179c7b911f1U},  {"nextafter", 0xa9a7067d3e66b5aaU},
    {"ldexp", 0x2d0db198733f7f55U},     {"scalbn", 0x2d0db198733f7f55U},
    {"frexp", 0x6f492c507bb4b1bbU},     {"frexp_exponent", 0xa8f9412339b4880fU},
    {"modf", 0xa4e384c4c3a0a687U},      {"modf_whole", 0xac8cae3c91388e6dU},
    {"isnan", 0xe037c20e848cd1aaU},     {"isinf", 0xb3b3951200d1a5a8U},
    {"isfinite", 0x1cebf160154b1ea7U},  {"signbit", 0x6d9f3e0a4165c339U},
    {"normcdf", 0x4f204da91e04a375U},   {"normcdfinv", 0xdf5a16a5fc56ca28U},
    {"erfinv", 0x0cf210b4a84f89faU},
};

static math_cases cases;
static double got[CASE_COUNT], want[CASE_COUNT];

static uint64_t checksum(const math_loop *loop) {
    uint64_t sum = 0;
    for (int run = 0; run < 8; run++) {
        cases_fill(&cases, loop->name, run % 2, run / 2);
        cases_run(&cases, loop, got);
        for (size_t i = 0; i < CASE_COUNT; i++) {
            sum = (sum ^ result_bits(got[i])) * 0x9e3779b97f4a7c15U;
            sum ^= sum >> 29;
        }
    }
    return sum;
}

static uint64_t pinned_checksum(const char *name) {
    for (size_t i = 0; i < sizeof pinned / sizeof *pinned; i++)
        if (strcmp(pinned[i].name, name) == 0)
            return pinned[i].checksum;
    return 0;
}

static void bits_never_change(void **state) {
    (void)state;
    size_t changed = 0;
    for (const math_loop *loop = loops_scalar; loop->name; loop++) {
        uint64_t sum = checksum(loop);
        if (sum != pinned_checksum(loop->name)) {
            fprintf(stderr, "%s now has the checksum 0x%016" PRIx64 "\n", loop->name, sum);
            changed++;
        }
    }
    assert_int_equal(changed, 0);
}

#ifdef __x86_64__
static void assert_same_as_scalar(const math_loop *loops) {
    size_t wrong = 0;
    for (size_t f = 0; loops[f].name; f++)
        for (int run = 0; run < 8; run++) {
            cases_fill(&cases, loops[f].name, run % 2, run / 2);
            cases_run(&cases, &loops_scalar[f], want);
            cases_run(&cases, &loops[f], got);
            wrong += cases_compare(&cases, loops[f].name, got, want);
        }
    assert_int_equal(wrong, 0);
}

static void avx2_matches_scalar(void **state) {
    (void)state;
    if (!has_avx2())
        skip();
    assert_same_as_scalar(loops_fma);
    assert_same_as_scalar(loops_avx2);
}

static void avx512_matches_scalar(void **state) {
    (void)state;
    if (!has_avx512())
        skip();
    assert_same_as_scalar(loops_avx512);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_never_change),
#ifdef __x86_64__
        cmocka_unit_test(avx2_matches_scalar),
        cmocka_unit_test(avx512_matches_scalar),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
