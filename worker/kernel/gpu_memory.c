#include "worker/kernel/gpu_memory.h"

#include <math.h>
#include <stdlib.h>

struct array {
    struct fc_list link; /* first, so that a link is its array */
    struct fc_hash_key key;
    fc_cu_pointer address;
    size_t bytes;
    uint64_t last_run;
};

static void free_oldest(struct fc_gpu_memory *memory) {
    struct array *array = (struct array *)fc_list_pop_front(&memory->arrays);
    fc_gpu_device(memory->gpu)->driver.deallocate(array->address);
    memory->array_bytes -= array->bytes;
    free(array);
}

/* Those of this run are the last in the list, and stay. */
static void free_data_beyond(struct fc_gpu_memory *memory, size_t bytes) {
    while (memory->array_bytes > bytes && !fc_list_is_empty(&memory->arrays) &&
           ((struct array *)memory->arrays.next)->last_run != memory->run)
        free_oldest(memory);
}

static void free_all_data(void *context) {
    struct fc_gpu_memory *memory = context;
    while (!fc_list_is_empty(&memory->arrays))
        free_oldest(memory);
}

static void free_scratch(void *context) {
    struct fc_gpu_memory *memory = context;
    if (memory->scratch)
        fc_gpu_device(memory->gpu)->driver.deallocate(memory->scratch);
    memory->scratch = 0;
    memory->scratch_bytes = 0;
}

void fc_gpu_memory_init(struct fc_gpu_memory *memory, struct fc_gpu *gpu) {
    *memory = (struct fc_gpu_memory){.gpu = gpu,
                                     .data_resource = {free_all_data, .context = memory},
                                     .scratch_resource = {free_scratch, .context = memory}};
    fc_list_init(&memory->arrays);
    fc_gpu_add_resource(gpu, &memory->data_resource);
    fc_gpu_add_resource(gpu, &memory->scratch_resource);
}

void fc_gpu_memory_release(struct fc_gpu_memory *memory) {
    free_all_data(memory);
    free_scratch(memory);
    fc_list_remove(&memory->data_resource.link);
    fc_list_remove(&memory->scratch_resource.link);
}

bool fc_gpu_memory_allocate(struct fc_gpu_memory *memory, size_t bytes, const char *purpose,
                            fc_cu_pointer *address, farcall_error **error) {
    const struct fc_device *device = fc_gpu_device(memory->gpu);
    fc_cu_result result = device->driver.allocate(address, bytes);
    if (result == FC_CUDA_ERROR_OUT_OF_MEMORY) {
        fc_gpu_make_room(memory->gpu);
        free_data_beyond(memory, 0);
        result = device->driver.allocate(address, bytes);
    }
    if (result == FC_CUDA_ERROR_OUT_OF_MEMORY)
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "%s has no room for the %.1f MB of %s; it has %.1f MB in all. Use a GPU "
                       "with more memory, or --device cpu",
                       device->name, (double)bytes / 1e6, purpose,
                       (double)device->info.memory_bytes / 1e6);
    return fc_device_check(device, result, "allocating memory", error);
}

/* It becomes the newest. */
static struct array *use_array(struct fc_gpu_memory *memory, struct fc_hash_key key) {
    for (struct fc_list *link = memory->arrays.previous; link != &memory->arrays;
         link = link->previous) {
        struct array *array = (struct array *)link;
        if (memcmp(&array->key, &key, sizeof key) == 0) {
            array->last_run = memory->run;
            fc_list_push_back(&memory->arrays, link);
            return array;
        }
    }
    return NULL;
}

static struct array *copy_array(struct fc_gpu_memory *memory, const struct fc_kernel_data *data,
                                farcall_error **error) {
    const struct fc_device *device = fc_gpu_device(memory->gpu);
    size_t budget = device->info.memory_bytes / 2;
    free_data_beyond(memory, budget > data->bytes ? budget - data->bytes : 0);
    struct array *array = calloc(1, sizeof *array);
    size_t room = data->bytes ? data->bytes : 1;
    if (!array ||
        !fc_gpu_memory_allocate(memory, room, "the kernel's data", &array->address, error)) {
        free(array);
        return NULL;
    }
    fc_cu_result result = device->driver.copy_to_device(array->address, data->view.at, data->bytes);
    if (!fc_device_check(device, result, "copying data", error)) {
        device->driver.deallocate(array->address);
        free(array);
        return NULL;
    }
    array->key = data->key;
    array->bytes = data->bytes;
    array->last_run = memory->run;
    memory->array_bytes += array->bytes;
    fc_list_push_back(&memory->arrays, &array->link);
    return array;
}

bool fc_gpu_memory_place(struct fc_gpu_memory *memory, const struct fc_kernel_data *data,
                         unsigned count, struct fc_data_views *views, farcall_error **error) {
    memory->run++;
    memory->data_resource.expires_at = 0;
    for (unsigned k = 0; k < count; k++) /* so that none makes room for another */
        use_array(memory, data[k].key);
    for (unsigned k = 0; k < count; k++) {
        const struct array *array = use_array(memory, data[k].key);
        if (!array && !(array = copy_array(memory, &data[k], error)))
            return fc_fail_no_memory(error);
        views->items[k] = data[k].view;
        views->items[k].at = (const void *)(uintptr_t)array->address;
    }
    return true;
}

bool fc_gpu_memory_reserve_scratch(struct fc_gpu_memory *memory, size_t bytes,
                                   farcall_error **error) {
    if (bytes <= memory->scratch_bytes)
        return true;
    free_scratch(memory);
    fc_cu_pointer address;
    if (!fc_gpu_memory_allocate(memory, bytes, "the samples' outputs", &address, error))
        return false;
    memory->scratch = address;
    memory->scratch_bytes = bytes;
    return true;
}

void fc_gpu_memory_end_run(struct fc_gpu_memory *memory) {
    if (memory->scratch)
        fc_gpu_keep_briefly(&memory->scratch_resource);
    if (memory->array_bytes) /* so that fc_gpu_make_room frees it */
        memory->data_resource.expires_at = INFINITY;
    if (memory->array_bytes > fc_gpu_describe(memory->gpu)->memory_bytes / 2)
        fc_gpu_keep_briefly(&memory->data_resource);
}
