/* Random numbers for users' kernels: the tables and buffers of kernels/user/interface.h. */
#ifndef FC_WORKER_CPU_SIMD_DRAWS_H
#define FC_WORKER_CPU_SIMD_DRAWS_H

#include "worker/cpu/simd/philox.h"

enum {
    TABLE_VECTORS = FC_TABLE_SAMPLES / LANES32,
    BUFFER_BLOCKS = FC_BUFFER_WORDS / 4,
    RING_WORDS = 8
};

FC_INLINE struct vec_pair add_wide(uint64_t base, vec_u32 offsets) {
    vec_u32 low = (uint32_t)base + offsets;
    return (struct vec_pair){low, (uint32_t)(base >> 32) - (vec_u32)(low < offsets)};
}

FC_INLINE void encrypt_chains(uint64_t seed, struct blocks chains[PHILOX_CHAINS]) {
#pragma GCC unroll 10
    for (uint32_t round = 0; round < FC_PHILOX_ROUNDS; round++) {
        vec_u32 keys[2] = {splat_u32((uint32_t)seed + round * FC_PHILOX_KEY_STEP0),
                           splat_u32((uint32_t)(seed >> 32) + round * FC_PHILOX_KEY_STEP1)};
#pragma GCC unroll 4
        for (size_t chain = 0; chain < PHILOX_CHAINS; chain++)
            chains[chain] = philox_round(chains[chain], keys);
    }
}

/* One block of each sample of a table. */
FC_INLINE void make_table_block(uint64_t seed, uint64_t first, uint32_t block,
                                vec_u32 words[4][TABLE_VECTORS]) {
    vec_u32 dealt = deal_for_zipping();
    for (uint32_t k = 0; k < TABLE_VECTORS; k += PHILOX_CHAINS) {
        struct blocks chains[PHILOX_CHAINS];
        for (uint32_t chain = 0; chain < PHILOX_CHAINS; chain++) {
            struct vec_pair sample = add_wide(first, dealt + (k + chain) * LANES32);
            chains[chain] =
                (struct blocks){splat_u32(block), splat_u32(0), sample.low, sample.high};
        }
        encrypt_chains(seed, chains);
        for (uint32_t chain = 0; chain < PHILOX_CHAINS; chain++) {
            words[0][k + chain] = chains[chain].w0;
            words[1][k + chain] = chains[chain].w1;
            words[2][k + chain] = chains[chain].w2;
            words[3][k + chain] = chains[chain].w3;
        }
    }
}

FC_INLINE void store_words(void *row, const vec_u32 *words) {
    for (size_t k = 0; k < TABLE_VECTORS; k++) {
        struct vec_pair cells = zip_fours(words[k], splat_u32(0));
        memcpy((char *)row + k * sizeof cells, &cells, sizeof cells);
    }
}

FC_INLINE void store_uniforms(double *row, const vec_u32 *first, const vec_u32 *second) {
    for (size_t k = 0; k < TABLE_VECTORS; k++) {
        struct vec_pair pairs = zip_fours(first[k], second[k]);
        vec_f64 low = uniforms_f64(pairs.low), high = uniforms_f64(pairs.high);
        memcpy(row + k * LANES32, &low, sizeof low);
        memcpy(row + k * LANES32 + LANES64, &high, sizeof high);
    }
}

FC_INLINE void store_uniformsf(float *uniforms, const vec_u32 *words) {
    _Alignas(64) uint64_t cells[FC_TABLE_SAMPLES];
    store_words(cells, words);
    for (size_t n = 0; n < FC_TABLE_SAMPLES; n++)
        uniforms[n] = fc_uniformf((uint32_t)cells[n]);
}

static void store_normalsf(double *restrict row, double *restrict spare, const vec_u32 *first,
                           const vec_u32 *second) {
    _Alignas(64) float radii[FC_TABLE_SAMPLES], turns[FC_TABLE_SAMPLES];
    store_uniformsf(radii, first);
    store_uniformsf(turns, second);
    for (size_t n = 0; n < FC_TABLE_SAMPLES; n++) {
        struct fc_couplef pair = fc_box_mullerf(radii[n], turns[n]);
        row[n] = pair.first;
        spare[n] = pair.second;
    }
}

/* Both rows hold uniforms. The second is left as it is unless its normals are wanted. */
static void turn_into_normals(double *restrict row, double *restrict spare, bool both) {
    for (size_t n = 0; n < FC_TABLE_SAMPLES; n++)
        row[n] = fc_normal_radius(row[n]);
    for (size_t n = 0; n < FC_TABLE_SAMPLES && !both; n++)
        row[n] = fc_normal_turn(row[n], spare[n]).first;
    for (size_t n = 0; n < FC_TABLE_SAMPLES && both; n++) {
        struct fc_couple pair = fc_normal_turn(row[n], spare[n]);
        row[n] = pair.first;
        spare[n] = pair.second;
    }
}

FC_INLINE void take_step(struct fc_draw_step step, vec_u32 ring[RING_WORDS][TABLE_VECTORS],
                         unsigned at, double *table) {
    _Alignas(64) double unwanted[FC_TABLE_SAMPLES];
    _Alignas(64) float uniforms[FC_TABLE_SAMPLES];
    double *row = table + (size_t)step.row * FC_TABLE_STRIDE;
    double *spare = step.spare_row ? table + (size_t)step.spare_row * FC_TABLE_STRIDE : unwanted;
    const vec_u32 *first = ring[at % RING_WORDS], *second = ring[(at + 1) % RING_WORDS];
    switch (step.draw) {
    case FC_DRAW_U32:
        store_words(row, first);
        break;
    case FC_DRAW_UNIFORMF:
        store_uniformsf(uniforms, first);
        for (size_t n = 0; n < FC_TABLE_SAMPLES; n++)
            row[n] = uniforms[n];
        break;
    case FC_DRAW_UNIFORM:
        store_uniforms(row, first, second);
        break;
    case FC_DRAW_NORMALF:
        store_normalsf(row, spare, first, second);
        break;
    case FC_DRAW_NORMAL:
        store_uniforms(row, first, second);
        store_uniforms(spare, ring[(at + 2) % RING_WORDS], ring[(at + 3) % RING_WORDS]);
        turn_into_normals(row, spare, step.spare_row != 0);
        break;
    }
}

static void fill_table(const struct fc_draw_plan *plan, uint64_t seed, uint64_t first,
                       double *table) {
    vec_u32 ring[RING_WORDS][TABLE_VECTORS];
    for (unsigned k = 0, taken = 0, made = 0; k < plan->step_count; k++) {
        enum fc_draw draw = plan->steps[k].draw;
        unsigned words = draw == FC_DRAW_NORMAL ? 4 : draw >= FC_DRAW_UNIFORM ? 2 : 1;
        if (taken + words > made) {
            make_table_block(seed, first, made / 4, ring + made % RING_WORDS);
            made += 4;
        }
        take_step(plan->steps[k], ring, taken, table);
        taken += words;
    }
}

/* Blocks are dealt to the lanes so that two rounds of zip_fours bring their words into order. */
static void fill_buffer(struct fc_word_buffer *buffer, uint64_t seed, uint64_t first,
                        uint64_t block, unsigned share) {
    vec_u32 lanes = lane_numbers(), dealt = lanes % 4 * (LANES32 / 4) + lanes / 4;
    int shift = __builtin_ctz(share / 4);
    for (uint32_t done = 0; done < BUFFER_BLOCKS; done += PHILOX_CHAINS * LANES32) {
        struct blocks chains[PHILOX_CHAINS];
        for (uint32_t chain = 0; chain < PHILOX_CHAINS; chain++) {
            vec_u32 places = dealt + (done + chain * LANES32);
            struct vec_pair counter = add_wide(block, places & (share / 4 - 1));
            struct vec_pair sample = add_wide(first, places >> shift);
            chains[chain] = (struct blocks){counter.low, counter.high, sample.low, sample.high};
        }
        encrypt_chains(seed, chains);
        for (uint32_t chain = 0; chain < PHILOX_CHAINS; chain++) {
            struct vec_pair even = zip_fours(chains[chain].w0, chains[chain].w2);
            struct vec_pair odd = zip_fours(chains[chain].w1, chains[chain].w3);
            struct vec_pair words[2] = {zip_fours(even.low, odd.low),
                                        zip_fours(even.high, odd.high)};
            memcpy(buffer->words + 4 * (done + chain * LANES32), words, sizeof words);
        }
    }
    buffer->ready = 0;
}

static void list_normals(const uint32_t *words, double *restrict sines, double *restrict cosines) {
    _Alignas(64) double uniforms[2 * BUFFER_BLOCKS];
    for (size_t k = 0; k < 2 * BUFFER_BLOCKS; k += LANES64) {
        vec_f64 some = uniforms_f64(load_vector(words + 2 * k));
        memcpy(uniforms + k, &some, sizeof some);
    }
    for (size_t k = 0; k < BUFFER_BLOCKS; k++) {
        sines[k] = uniforms[2 * k];
        cosines[k] = uniforms[2 * k + 1];
    }
    _Static_assert(BUFFER_BLOCKS == FC_TABLE_SAMPLES, "a list is as long as a table's row");
    turn_into_normals(sines, cosines, true);
}

static void list_normalsf(const uint32_t *restrict words, float *restrict sines,
                          float *restrict cosines) {
    for (size_t k = 0; k < FC_BUFFER_WORDS / 2; k++) {
        struct fc_couplef pair =
            fc_box_mullerf(fc_uniformf(words[2 * k]), fc_uniformf(words[2 * k + 1]));
        sines[k] = pair.first;
        cosines[k] = pair.second;
    }
}

static void make_normals(struct fc_word_buffer *buffer, unsigned list) {
    unsigned start = list % 4;
    if (list < 4)
        list_normals(buffer->words + start, buffer->normals[start][0], buffer->normals[start][1]);
    else
        list_normalsf(buffer->words + start, buffer->normalsf[start][0],
                      buffer->normalsf[start][1]);
    buffer->ready |= 1U << list;
}

#endif
