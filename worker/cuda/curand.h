/* The cuRAND library, opened at run time. Its host generators need no GPU. */
#ifndef FC_WORKER_CURAND_H
#define FC_WORKER_CURAND_H

#include "kernels/reduction.h"
#include "proto/error.h"

#include <stddef.h>

typedef struct curandGenerator_st *fc_curand_generator;

#define FC_CURAND_CONSTANTS(X)                                                                     \
    X(CURAND_STATUS_SUCCESS, 0)                                                                    \
    X(CURAND_STATUS_ALLOCATION_FAILED, 102)                                                        \
    X(CURAND_RNG_PSEUDO_XORWOW, 101)                                                               \
    X(CURAND_RNG_PSEUDO_PHILOX4_32_10, 161)

/* X(our name, NVIDIA's name, parameters) */
#define FC_CURAND_CALLS(X)                                                                         \
    X(get_version, curandGetVersion, int *)                                                        \
    X(create_on_device, curandCreateGenerator, fc_curand_generator *, unsigned)                    \
    X(create_on_host, curandCreateGeneratorHost, fc_curand_generator *, unsigned)                  \
    X(destroy, curandDestroyGenerator, fc_curand_generator)                                        \
    X(set_seed, curandSetPseudoRandomGeneratorSeed, fc_curand_generator, unsigned long long)       \
    X(set_offset, curandSetGeneratorOffset, fc_curand_generator, unsigned long long)               \
    X(uniform_f32, curandGenerateUniform, fc_curand_generator, float *, size_t)                    \
    X(uniform_f64, curandGenerateUniformDouble, fc_curand_generator, double *, size_t)             \
    X(normal_f32, curandGenerateNormal, fc_curand_generator, float *, size_t, float, float)        \
    X(normal_f64, curandGenerateNormalDouble, fc_curand_generator, double *, size_t, double,       \
      double)                                                                                      \
    X(lognormal_f32, curandGenerateLogNormal, fc_curand_generator, float *, size_t, float, float)  \
    X(lognormal_f64, curandGenerateLogNormalDouble, fc_curand_generator, double *, size_t, double, \
      double)

#define FC_CURAND_CONSTANT(name, value) FC_##name = (value),
enum {
    FC_CURAND_CONSTANTS(FC_CURAND_CONSTANT)
};

#define FC_CURAND_FIELD(field, name, ...) unsigned (*(field))(__VA_ARGS__);
struct fc_curand {
    const char *path;
    int version; /* as cuRAND counts: 10400 is 10.4.0 */
    FC_CURAND_CALLS(FC_CURAND_FIELD)
};

/* The library stays open for good, since it registers work for the process's exit. Copies that
 * are too new for the driver are passed over; its version is 0 where only the host generates. */
bool fc_curand_load(struct fc_curand *curand, const char *cuda_home, int driver_version,
                    farcall_error **error);

/* A generator of a FC_CURAND_RNG type, for `destroy`. One on the device works in the current
 * context. */
fc_curand_generator fc_curand_create(const struct fc_curand *curand, unsigned type, bool on_device,
                                     uint64_t seed, farcall_error **error);

/* The offset is cuRAND's own, which is not an element's index: see worker/stored/reader.h. */
bool fc_curand_move(const struct fc_curand *curand, fc_curand_generator generator, uint64_t offset,
                    farcall_error **error);

/* Writes the generator's next `count` values, an even number, in the stream's distribution and
 * type. `values` is on the generator's side, host or device. */
bool fc_curand_generate(const struct fc_curand *curand, fc_curand_generator generator,
                        const struct fc_stream *stream, void *values, size_t count,
                        farcall_error **error);

#endif
