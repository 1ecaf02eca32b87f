/* The draws of gpu/draws.cuh as a CPU runs them: read from the worker's buffers. The source is a
 * constant wherever the kernel is inlined, so only one of each function's branches is left. */
#ifndef FC_KERNELS_USER_BATCHED_DRAWS_H
#define FC_KERNELS_USER_BATCHED_DRAWS_H

#include "kernels/draws.h"
#include "kernels/user/interface.h"

/* A kernel with this setting has the draws of sobol_draws.h. */
#ifndef FC_SOBOL_REPLICATES

typedef struct farcall_rng {
    enum {
        FC_FROM_DRY_RUN,
        FC_FROM_TABLE,
        FC_FROM_BUFFERS
    } source;
    uint64_t index;

    struct fc_dry_run *dry_run;
    uint64_t draws;

    const double *cell;

    struct fc_draw_buffers *buffers;
    struct fc_word_buffer *buffer;
    uint64_t position, end; /* in the buffer */
    uint64_t origin;        /* added to a position, it gives the word's number in the sample */
    uint64_t generation;    /* of the buffer; a copy of this struct may have had it refilled */
    bool has_spare, has_sparef;
    double spare;
    float sparef;
} farcall_rng;

/* A dry run throws the outputs away, and `const` lets the compiler drop a call whose result is not
 * needed. So a dry run that ends without this call has shown that no value steers the draws. */
static __attribute__((const, noinline, unused)) uint64_t fc_unknown(struct fc_dry_run *dry_run,
                                                                    uint64_t draw_number) {
    return dry_run->ask_for_value(dry_run, draw_number);
}

FC_INLINE double fc_planned_draw(farcall_rng *rng, enum fc_draw draw) {
    if (rng->source == FC_FROM_DRY_RUN) {
        rng->dry_run->note(rng->dry_run, draw, rng->draws);
        return fc_from_bits(fc_unknown(rng->dry_run, ++rng->draws));
    }
    double value = *rng->cell;
    rng->cell += FC_TABLE_STRIDE;
    return value;
}

/* The position of the next `count` words, in what may now be another buffer. */
FC_INLINE uint64_t fc_claim_words(farcall_rng *rng, unsigned count) {
    if (__builtin_expect(rng->position + count > rng->end ||
                             rng->generation != rng->buffer->generation,
                         false)) {
        uint64_t word = rng->origin + rng->position;
        rng->buffers->fill_own(rng->buffers, rng->index, word / 4);
        rng->buffer = &rng->buffers->own;
        rng->generation = ++rng->buffer->generation;
        rng->position = word % 4;
        rng->origin = word - word % 4;
        rng->end = FC_BUFFER_WORDS;
    }
    rng->position += count;
    return rng->position - count;
}

FC_INLINE void fc_need_normals(farcall_rng *rng, unsigned list) {
    if (__builtin_expect(!(rng->buffer->ready >> list & 1), false))
        rng->buffers->make_normals(rng->buffer, list);
}

FC_INLINE uint64_t farcall_index(const farcall_rng *rng) {
    return rng->source == FC_FROM_DRY_RUN ? fc_unknown(rng->dry_run, 0) : rng->index;
}

/* A table holds these bits in the low half of a cell. */
FC_INLINE uint32_t farcall_u32(farcall_rng *rng) {
    if (rng->source != FC_FROM_BUFFERS)
        return (uint32_t)fc_bits(fc_planned_draw(rng, FC_DRAW_U32));
    uint64_t at = fc_claim_words(rng, 1);
    return rng->buffer->words[at];
}

FC_INLINE float farcall_uniformf(farcall_rng *rng) {
    if (rng->source != FC_FROM_BUFFERS)
        return (float)fc_planned_draw(rng, FC_DRAW_UNIFORMF);
    return (float)farcall_u32(rng) * 0x1p-32F + 0x1p-33F;
}

/* The product is exact, so these two need no fma, which baseline x86-64 lacks. */
FC_INLINE double farcall_uniform(farcall_rng *rng) {
    if (rng->source != FC_FROM_BUFFERS)
        return fc_planned_draw(rng, FC_DRAW_UNIFORM);
    uint64_t at = fc_claim_words(rng, 2);
    const uint32_t *words = rng->buffer->words + at;
    return (double)(int64_t)(words[0] ^ (uint64_t)words[1] << 21) * 0x1p-53 + 0x1p-54;
}

FC_INLINE float farcall_normalf(farcall_rng *rng) {
    if (rng->source != FC_FROM_BUFFERS)
        return (float)fc_planned_draw(rng, FC_DRAW_NORMALF);
    rng->has_sparef = !rng->has_sparef;
    if (!rng->has_sparef)
        return rng->sparef;
    uint64_t at = fc_claim_words(rng, 2);
    fc_need_normals(rng, 4 + at % 2);
    rng->sparef = rng->buffer->normalsf[at % 2][1][at / 2];
    return rng->buffer->normalsf[at % 2][0][at / 2];
}

FC_INLINE double farcall_normal(farcall_rng *rng) {
    if (rng->source != FC_FROM_BUFFERS)
        return fc_planned_draw(rng, FC_DRAW_NORMAL);
    rng->has_spare = !rng->has_spare;
    if (!rng->has_spare)
        return rng->spare;
    uint64_t at = fc_claim_words(rng, 4);
    fc_need_normals(rng, at % 4);
    rng->spare = rng->buffer->normals[at % 4][1][at / 4];
    return rng->buffer->normals[at % 4][0][at / 4];
}

#endif
#endif
