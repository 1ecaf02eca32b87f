#include "proto/measured.h"

#include "proto/error.h"
#include "proto/summary_value.h"

#include <assert.h>
#include <stdlib.h>

/* The items of the value, which is a list. */
enum part {
    COUNT,
    SUMMARIES,
    KEPT,     /* a list with bytes for each measure */
    OCCUPIED, /* a u64 array with a bit for each cell that is not zero */
    CELLS,    /* a u64 array of those cells */
    DROPPED,
    BULK,
    PARTS
};

#define DROPPED_WORDS ((uint64_t)FC_MAX_TALLIES * FC_DROPS * 2)

/* What one measure may keep. It is above what a coordinator asks for. */
#define MOST_KEPT ((uint64_t)1 << 24)

static bool has_sound_bins(const struct fc_measure *measure) {
    struct fc_bins bins = fc_measure_bins(measure);
    if (!(measure->wants & FC_WANT_HISTOGRAM))
        return !bins.count;
    return measure->wants == FC_WANT_HISTOGRAM && bins.count >= 1 && bins.count <= FC_MAX_BINS &&
           bins.low < bins.high;
}

static bool is_sound(const struct fc_measure *measure, uint32_t columns) {
    return measure->kind < FC_MEASURE_KINDS && measure->wants <= FC_WANT_ALL &&
           measure->column < columns && measure->other < columns &&
           measure->replicate < measure->replicates && measure->replicates <= FC_MAX_REPLICATES &&
           measure->key_shift < 64 && measure->most_kept <= MOST_KEPT && has_sound_bins(measure);
}

bool fc_measures_are_sound(const struct fc_measures *measures, uint32_t columns, uint32_t cells) {
    for (size_t k = 0; k < measures->count; k++)
        if (!is_sound(&measures->items[k], columns))
            return false;
    return measures->count <= FC_MAX_MEASURES && (!measures->cells || measures->cells == cells) &&
           measures->replicates >= 1 && measures->replicates <= FC_MAX_REPLICATES &&
           (uint64_t)measures->cells * measures->replicates <= FC_MAX_REPLICATED_CELLS;
}

size_t fc_measures_weight(const struct fc_measures *measures) {
    size_t bytes = (size_t)measures->cells * measures->replicates * sizeof(struct fc_cell);
    for (const struct fc_measure *measure = measures->items;
         measure < measures->items + measures->count; measure++)
        bytes += sizeof(struct fc_summary) + (measure->bin_count + measure->most_kept) * 8;
    return bytes;
}

struct fc_measured *fc_measured_new(const struct fc_measures *measures) {
    struct fc_measured *measured = calloc(1, sizeof *measured);
    if (!measured)
        return NULL;
    measured->cell_count = (size_t)measures->cells * measures->replicates;
    measured->cells = calloc(measured->cell_count + 1, sizeof *measured->cells);
    measured->summaries = calloc(measures->count + 1, sizeof *measured->summaries);
    measured->kept = calloc(measures->count + 1, sizeof *measured->kept);
    bool is_made = measured->cells && measured->summaries && measured->kept;
    if (is_made)
        fc_prefer_huge_pages((char *)measured->cells,
                             measured->cell_count * sizeof(struct fc_cell));
    for (size_t k = 0; is_made && k < measures->count; k++) {
        is_made = fc_summary_init(&measured->summaries[k], measures->items[k].bin_count);
        measured->measure_count++;
    }
    if (is_made)
        return measured;
    fc_measured_free(measured);
    return NULL;
}

void fc_measured_free(struct fc_measured *measured) {
    if (!measured)
        return;
    for (size_t k = 0; k < measured->measure_count; k++) {
        fc_summary_release(&measured->summaries[k]);
        fc_buffer_release(&measured->kept[k]);
    }
    free(measured->summaries);
    free(measured->kept);
    free(measured->cells);
    free(measured);
}

bool fc_measured_is_of(const struct fc_measured *measured, const struct fc_measures *measures) {
    if (measured->measure_count != measures->count)
        return false;
    for (size_t k = 0; k < measures->count; k++)
        if (measured->summaries[k].bin_count != measures->items[k].bin_count)
            return false;
    return measured->cell_count == (size_t)measures->cells * measures->replicates;
}

static bool is_occupied(struct fc_cell cell) {
    return (cell.low | cell.high) != 0;
}

/* Zeros are passed over, so that pages of empty cells stay unused. */
void fc_measured_add_cells(struct fc_measured *measured, size_t first, const struct fc_cell *cells,
                           size_t count) {
    assert(first + count <= measured->cell_count);
    for (size_t k = 0; k < count; k++)
        if (is_occupied(cells[k]))
            fc_cell_add(&measured->cells[first + k], cells[k]);
}

void fc_measured_add_notes(struct fc_measured *measured, const void *dropped, uint64_t bulk) {
    const struct fc_dropped *theirs = dropped;
    for (size_t tally = 0; tally < FC_MAX_TALLIES; tally++) {
        for (size_t reason = 0; reason < FC_DROPS; reason++, theirs++) {
            struct fc_dropped *ours = &measured->dropped[tally][reason];
            ours->count += theirs->count;
            if (ours->inverted_first_index < theirs->inverted_first_index)
                ours->inverted_first_index = theirs->inverted_first_index;
        }
    }
    measured->bulk = bulk < FC_MOST_BULK - measured->bulk ? measured->bulk + bulk : FC_MOST_BULK;
}

static bool add_kept(struct fc_buffer *kept, const void *numbers, size_t size) {
    if (size)
        fc_buffer_add(kept, numbers, size);
    return !kept->failed;
}

bool fc_measured_merge(struct fc_measured *measured, const struct fc_measured *other) {
    assert(measured->measure_count == other->measure_count);
    bool has_room = true;
    measured->count += other->count;
    for (size_t k = 0; k < measured->measure_count; k++) {
        const struct fc_buffer *kept = &other->kept[k];
        fc_summary_merge(&measured->summaries[k], &other->summaries[k]);
        has_room &= !kept->failed && add_kept(&measured->kept[k], kept->data, kept->size);
    }
    fc_measured_add_cells(measured, 0, other->cells, other->cell_count);
    fc_measured_add_notes(measured, other->dropped, other->bulk);
    return has_room;
}

static uint64_t count_bitmap_words(const struct fc_measured *measured) {
    return (measured->cell_count + 63) / 64;
}

static uint64_t count_bits(const farcall_value *bitmap) {
    const uint64_t *words = farcall_value_data(bitmap);
    uint64_t count = 0;
    for (size_t k = 0, length = farcall_value_length(bitmap); k < length; k++)
        count += (uint64_t)__builtin_popcountll(words[k]);
    return count;
}

static farcall_value *mark_occupied(const struct fc_measured *measured) {
    farcall_value *bitmap = fc_vector_new(FARCALL_U64, count_bitmap_words(measured), NULL);
    uint64_t *words = bitmap ? (void *)bitmap->data : NULL;
    for (size_t k = 0; words && k < measured->cell_count; k++)
        words[k / 64] |= (uint64_t)is_occupied(measured->cells[k]) << k % 64;
    return bitmap;
}

static farcall_value *pack_cells(const struct fc_measured *measured, const farcall_value *bitmap) {
    farcall_value *packed =
        fc_value_blank_array(FARCALL_U64, 1, &(uint64_t){2 * count_bits(bitmap)});
    if (!packed || !bitmap)
        return packed;
    const uint64_t *words = farcall_value_data(bitmap);
    struct fc_cell *next = (void *)packed->data;
    for (size_t word = 0; word < count_bitmap_words(measured); word++)
        for (uint64_t bits = words[word]; bits; bits &= bits - 1)
            *next++ = measured->cells[64 * word + (size_t)__builtin_ctzll(bits)];
    return packed;
}

farcall_value *fc_measured_to_value(struct fc_measured *measured) {
    farcall_value *summaries = farcall_value_list(), *kept = farcall_value_list();
    for (size_t k = 0; k < measured->measure_count; k++) {
        const struct fc_buffer *numbers = &measured->kept[k];
        farcall_value_append(summaries, fc_summary_to_value(&measured->summaries[k]));
        farcall_value_append(
            kept,
            numbers->failed ? NULL : farcall_value_bytes(fc_buffer_text(numbers), numbers->size));
    }
    farcall_value *value = fc_list_with_room(PARTS), *occupied = mark_occupied(measured);
    farcall_value *cells = pack_cells(measured, occupied);
    farcall_value_append(value, farcall_value_uint(measured->count));
    farcall_value_append(value, summaries);
    farcall_value_append(value, kept);
    farcall_value_append(value, occupied);
    farcall_value_append(value, cells);
    farcall_value_append(value, fc_vector_new(FARCALL_U64, DROPPED_WORDS, measured->dropped));
    farcall_value_append(value, farcall_value_uint(measured->bulk));
    if (fc_value_check(value, "", NULL))
        return value;
    farcall_value_free(value);
    return NULL;
}

static bool has_sound_cells(const struct fc_measured *measured, const farcall_value *value) {
    const farcall_value *bitmap = farcall_value_at(value, OCCUPIED);
    uint64_t length = count_bitmap_words(measured), last_bits = measured->cell_count % 64;
    const uint64_t *words = fc_elements_of(bitmap, FARCALL_U64, length);
    if (!words ||
        !fc_elements_of(farcall_value_at(value, CELLS), FARCALL_U64, 2 * count_bits(bitmap)))
        return false;
    return !last_bits || words[length - 1] >> last_bits == 0;
}

/* `scratch` has room for any number of bins. */
static bool read_summary(const struct fc_measured *measured, const farcall_value *value, size_t k,
                         struct fc_summary *scratch) {
    scratch->bin_count = measured->summaries[k].bin_count;
    return fc_summary_from_value(farcall_value_at(farcall_value_at(value, SUMMARIES), k), scratch);
}

static const farcall_value *find_kept(const farcall_value *value, size_t k) {
    return farcall_value_at(farcall_value_at(value, KEPT), k);
}

static bool is_sound_value(const struct fc_measured *measured, const farcall_value *value,
                           uint64_t count, struct fc_summary *scratch) {
    for (size_t k = 0; k < measured->measure_count; k++) {
        const farcall_value *kept = find_kept(value, k);
        if (!read_summary(measured, value, k, scratch) || scratch->count > count ||
            farcall_value_type(kept) != FARCALL_BYTES || kept->size % sizeof(double))
            return false;
    }
    return farcall_value_as_uint(farcall_value_at(value, COUNT)) == count &&
           farcall_value_length(farcall_value_at(value, SUMMARIES)) == measured->measure_count &&
           has_sound_cells(measured, value) &&
           fc_elements_of(farcall_value_at(value, DROPPED), FARCALL_U64, DROPPED_WORDS);
}

static void add_packed_cells(struct fc_measured *measured, const farcall_value *value) {
    const uint64_t *words = farcall_value_data(farcall_value_at(value, OCCUPIED));
    const struct fc_cell *next = farcall_value_data(farcall_value_at(value, CELLS));
    for (size_t word = 0; word < count_bitmap_words(measured); word++)
        for (uint64_t bits = words[word]; bits; bits &= bits - 1)
            fc_cell_add(&measured->cells[64 * word + (size_t)__builtin_ctzll(bits)], *next++);
}

static bool add_sound_value(struct fc_measured *measured, const farcall_value *value,
                            struct fc_summary *scratch) {
    bool has_room = true;
    for (size_t k = 0; k < measured->measure_count; k++) {
        const farcall_value *kept = find_kept(value, k);
        read_summary(measured, value, k, scratch);
        fc_summary_merge(&measured->summaries[k], scratch);
        has_room &= add_kept(&measured->kept[k], kept->data, kept->size);
    }
    measured->count += farcall_value_as_uint(farcall_value_at(value, COUNT));
    add_packed_cells(measured, value);
    fc_measured_add_notes(measured, farcall_value_data(farcall_value_at(value, DROPPED)),
                          farcall_value_as_uint(farcall_value_at(value, BULK)));
    return has_room;
}

bool fc_measured_add_value(struct fc_measured *measured, const farcall_value *value, uint64_t count,
                           farcall_error **error) {
    uint32_t most_bins = 0;
    for (size_t k = 0; k < measured->measure_count; k++)
        if (most_bins < measured->summaries[k].bin_count)
            most_bins = measured->summaries[k].bin_count;
    struct fc_summary scratch;
    bool is_added = fc_summary_init(&scratch, most_bins);
    if (is_added && !is_sound_value(measured, value, count, &scratch))
        is_added = fc_fail(error, FARCALL_PROTOCOL, "its answer is not of the task's samples");
    is_added = is_added && add_sound_value(measured, value, &scratch);
    fc_summary_release(&scratch);
    return is_added || fc_fail_no_memory(error);
}
