#include "worker/kernel/gpu_tallies.h"

#include "kernels/gpu/measuring_layout.h"

#include <stdlib.h>
#include <sys/param.h>

/* They come in pieces, so that the host needs no second copy of a large tally. */
#define PIECE_CELLS ((size_t)1 << 18)

struct fc_gpu_tallies {
    struct fc_gpu_resource resource;
    struct fc_device *device;
    struct fc_measured *measured;
    fc_cu_pointer address;  /* 0 while nothing is there */
    farcall_error *failure; /* of a fetch, after which some deposits are lost */
};

static fc_cu_result copy_notes(const struct fc_gpu_tallies *tallies) {
    struct fc_gpu_tally_notes notes;
    fc_cu_result result =
        tallies->device->driver.copy_to_host(&notes, tallies->address, sizeof notes);
    if (!result)
        fc_measured_add_notes(tallies->measured, notes.dropped,
                              notes.bulk.high ? FC_MOST_BULK : notes.bulk.low);
    return result;
}

static fc_cu_result copy_cells(const struct fc_gpu_tallies *tallies, struct fc_cell *piece) {
    fc_cu_pointer cells = tallies->address + sizeof(struct fc_gpu_tally_notes);
    size_t total = tallies->measured->cell_count;
    for (size_t first = 0; first < total; first += PIECE_CELLS) {
        size_t count = MIN(PIECE_CELLS, total - first);
        fc_cu_result result = tallies->device->driver.copy_to_host(
            piece, cells + first * sizeof *piece, count * sizeof *piece);
        if (result)
            return result;
        fc_measured_add_cells(tallies->measured, first, piece, count);
    }
    return FC_CUDA_SUCCESS;
}

static void move_to_host(void *context) {
    struct fc_gpu_tallies *tallies = context;
    if (!tallies->address)
        return;
    struct fc_cell *piece = malloc(PIECE_CELLS * sizeof *piece);
    if (!piece) {
        fc_error_set_no_memory(&tallies->failure);
    } else if (fc_device_enter(tallies->device, &tallies->failure)) {
        fc_cu_result result = copy_notes(tallies);
        if (!result)
            result = copy_cells(tallies, piece);
        fc_device_check(tallies->device, result, "fetching tallies", &tallies->failure);
    }
    free(piece);
    tallies->device->driver.deallocate(tallies->address);
    tallies->address = 0;
}

static struct fc_gpu_tallies *new_tallies(struct fc_gpu *gpu, struct fc_measured *measured) {
    struct fc_gpu_tallies *tallies = malloc(sizeof *tallies);
    if (!tallies)
        return NULL;
    *tallies = (struct fc_gpu_tallies){.resource = {move_to_host, .context = tallies},
                                       .device = fc_gpu_device(gpu),
                                       .measured = measured};
    fc_gpu_add_resource(gpu, &tallies->resource);
    return tallies;
}

static bool make_cells(struct fc_gpu_tallies *tallies, struct fc_gpu_memory *memory,
                       farcall_error **error) {
    size_t bytes =
        sizeof(struct fc_gpu_tally_notes) + tallies->measured->cell_count * sizeof(struct fc_cell);
    fc_cu_pointer address;
    if (!fc_gpu_memory_allocate(memory, bytes, "the kernel's tallies", &address, error))
        return false;
    tallies->address = address;
    return fc_device_check(tallies->device, tallies->device->driver.fill(address, 0, bytes),
                           "clearing memory", error);
}

bool fc_gpu_tallies_find(struct fc_partial *partial, struct fc_gpu_memory *memory,
                         fc_cu_pointer *address, farcall_error **error) {
    if (!partial->on_gpu && !(partial->on_gpu = new_tallies(memory->gpu, partial->measured)))
        return fc_fail_no_memory(error);
    if (!partial->on_gpu->address && !make_cells(partial->on_gpu, memory, error))
        return false;
    *address = partial->on_gpu->address;
    return true;
}

bool fc_gpu_tallies_fetch(struct fc_gpu_tallies *tallies, farcall_error **error) {
    move_to_host(tallies);
    if (tallies->failure)
        fc_error_copy(error, tallies->failure);
    return !tallies->failure;
}

void fc_gpu_tallies_free(struct fc_gpu_tallies *tallies) {
    if (!tallies)
        return;
    if (tallies->address && fc_device_enter(tallies->device, NULL))
        tallies->device->driver.deallocate(tallies->address);
    fc_list_remove(&tallies->resource.link);
    farcall_error_free(tallies->failure);
    free(tallies);
}
