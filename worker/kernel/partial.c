#include "worker/kernel/partial.h"

#include "worker/kernel/gpu_tallies.h"

#include <assert.h>
#include <stdlib.h>

/* Threads add fastest to cells of their own. Beyond this for all of them, they share one set. */
#define MOST_PRIVATE_BYTES ((size_t)1 << 30)

struct fc_partial *fc_partial_new(const struct fc_measures *measures, unsigned team_size) {
    struct fc_partial *partial = calloc(1, sizeof *partial + team_size * sizeof(void *));
    if (partial && (partial->measured = fc_measured_new(measures))) {
        partial->member_count = team_size;
        return partial;
    }
    free(partial);
    return NULL;
}

static void free_part(struct fc_partial *partial, unsigned member) {
    if (member && partial->members[member])
        fc_measured_free(partial->members[member]->measured);
    free(partial->members[member]);
    partial->members[member] = NULL;
}

void fc_partial_free(struct fc_partial *partial) {
    if (!partial)
        return;
    fc_gpu_tallies_free(partial->on_gpu);
    for (unsigned member = 0; member < partial->member_count; member++)
        free_part(partial, member);
    fc_measured_free(partial->measured);
    free(partial);
}

/* Whoever makes the low half wrap carries, so the total is right in any order. */
static void add_atomically(struct fc_cell *sum, struct fc_cell term) {
    if (term.low)
        term.high += __atomic_add_fetch(&sum->low, term.low, __ATOMIC_RELAXED) < term.low;
    if (term.high)
        __atomic_add_fetch(&sum->high, term.high, __ATOMIC_RELAXED);
}

static bool shares_cells(const struct fc_partial *partial) {
    size_t bytes = partial->measured->cell_count * sizeof(struct fc_cell);
    return partial->member_count > 1 && bytes > MOST_PRIVATE_BYTES / partial->member_count;
}

static struct fc_member_part *make_part(struct fc_partial *partial,
                                        const struct fc_measures *measures, unsigned member) {
    bool is_shared = shares_cells(partial);
    struct fc_measures own = *measures;
    if (is_shared)
        own.cells = 0;
    struct fc_member_part *part = calloc(1, sizeof *part);
    if (part)
        part->measured = member ? fc_measured_new(&own) : partial->measured;
    if (!part || !part->measured) {
        free(part);
        return NULL;
    }
    part->sink.cells = is_shared ? partial->measured->cells : part->measured->cells;
    part->sink.cell_count = measures->cells;
    part->sink.replicates = measures->replicates;
    part->sink.add_atomically = is_shared ? add_atomically : NULL;
    return part;
}

struct fc_member_part *fc_partial_part_of(struct fc_partial *partial,
                                          const struct fc_measures *measures, unsigned member) {
    assert(member < partial->member_count);
    if (!partial->members[member])
        partial->members[member] = make_part(partial, measures, member);
    if (!partial->members[member])
        partial->lacks_memory = true;
    return partial->members[member];
}

farcall_value *fc_partial_collect(struct fc_partial *partial, farcall_error **error) {
    if (partial->on_gpu && !fc_gpu_tallies_fetch(partial->on_gpu, error))
        return NULL;
    for (unsigned member = 0; member < partial->member_count; member++) {
        const struct fc_member_part *part = partial->members[member];
        if (!part)
            continue;
        for (size_t k = 0; k < FC_WAITING_DEPOSITS; k++)
            fc_make_deposit(&part->sink, part->sink.waiting[k]);
        fc_measured_add_notes(partial->measured, part->sink.dropped, part->sink.bulk);
        if (member && !fc_measured_merge(partial->measured, part->measured))
            partial->lacks_memory = true;
        free_part(partial, member);
    }
    farcall_value *value = partial->lacks_memory ? NULL : fc_measured_to_value(partial->measured);
    if (!value)
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory for the job's tallies and sums");
    return value;
}
