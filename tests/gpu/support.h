/* What the GPU tests share. They run on whichever driver the loader finds. */
#ifndef FC_TESTS_GPU_SUPPORT_H
#define FC_TESTS_GPU_SUPPORT_H

#include "worker/cuda/fused.h"
#include "worker/cuda/gpu.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* FARCALL_TEST_CUDA_HOME, to test another toolkit than the one that a search finds, or NULL. */
const char *test_cuda_home(void);

/* A group's set-up and tear-down. The state is the back end. */
int open_gpu(void **state);
int close_gpu(void **state);

bool is_standin(const struct fc_gpu *gpu);

/* Whether FARCALL_TEST_FULL=1 asks for the slow cases too. */
bool wants_full_tests(void);

/* Lists every variant of the fused kernel, and returns how many there are. */
size_t list_variants(struct fc_variant variants[FC_VARIANT_NUMBERS]);

/* Fails the test with the error's message. */
void assert_no_error(const farcall_error *error);

#endif
