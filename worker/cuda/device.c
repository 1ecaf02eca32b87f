#include "worker/cuda/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VISIBLE "CUDA_VISIBLE_DEVICES"
#define FEWER_WORKERS                                                                              \
    "Start fewer workers (-j), ask for more GPUs (--gpus-per-task 1), or share them with "         \
    "--workers-per-gpu"

#define DEEPEST_STACK ((size_t)32 << 10)
#define STACKS_SHARE 8 /* all stacks together take at most one part in this of the memory */

static bool fail_past_last_gpu(unsigned slot, unsigned visible, const char *list,
                               farcall_error **error) {
    return fc_fail(error, FARCALL_NO_GPU,
                   "this worker needs GPU number %u of its host, but only %u %s visible (" VISIBLE
                   "=%s). " FEWER_WORKERS,
                   slot + 1, visible, visible == 1 ? "is" : "are", list);
}

/* Entries may be indices, UUIDs or MIG names, and only the driver knows what they mean. As in the
 * driver, a negative or empty one hides all that follow. Returns how many there are. */
static unsigned find_entry(const char *list, unsigned slot, const char **entry) {
    unsigned count = 0;
    while (list) {
        list += strspn(list, " ");
        if (*list == '\0' || *list == ',' || *list == '-')
            break;
        if (count++ == slot)
            *entry = list;
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return count;
}

static bool narrow_visible_gpus(struct fc_device *device, const char *list, unsigned slot,
                                farcall_error **error) {
    const char *entry = NULL;
    unsigned count = find_entry(list, slot, &entry);
    if (count == 0 || strcmp(list, "NoDevFiles") == 0)
        return fc_fail(error, FARCALL_NO_GPU,
                       "no GPU was granted: " VISIBLE " is \"%s\", which hides every GPU from the "
                       "NVIDIA driver %s. %s",
                       list, device->driver.path, FC_ASK_FOR_A_GPU);
    if (!entry)
        return fail_past_last_gpu(slot, count, list, error);
    device->info.visible_gpus = count;
    char *one = strndup(entry, strcspn(entry, ", "));
    bool set = one && setenv(VISIBLE, one, 1) == 0;
    free(one);
    return set || fc_fail_no_memory(error);
}

/* As nvidia-smi prints it, which is also a name that CUDA_VISIBLE_DEVICES takes. */
static void format_uuid(struct fc_device *device, const unsigned char bytes[16]) {
    char *end = stpcpy(device->uuid, strstr(device->name, " MIG ") ? "MIG" : "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, 4, "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
}

static fc_cu_result read_attributes(struct fc_device *device) {
    int multiprocessors = 0, threads = 0;
    const struct {
        unsigned attribute;
        int *value;
    } wanted[] = {
        {FC_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &device->info.compute_major},
        {FC_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &device->info.compute_minor},
        {FC_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &multiprocessors},
        {FC_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &threads},
        {FC_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, &device->compute_mode},
    };
    fc_cu_result result = FC_CUDA_SUCCESS;
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted && !result; i++)
        result =
            device->driver.device_attribute(wanted[i].value, wanted[i].attribute, device->handle);
    device->info.multiprocessors = (unsigned)multiprocessors;
    device->info.resident_threads = (unsigned)(multiprocessors * threads);
    return result;
}

static bool describe_device(struct fc_device *device, farcall_error **error) {
    const struct fc_driver *driver = &device->driver;
    unsigned char uuid[16] = {0};
    size_t memory = 0;
    fc_cu_result result = driver->device_get(&device->handle, 0);
    if (!result)
        result = driver->device_name(device->name, sizeof device->name - 1, device->handle);
    if (!result)
        result = driver->device_uuid((fc_cu_uuid *)uuid, device->handle);
    if (!result)
        result = driver->device_memory(&memory, device->handle);
    if (!result)
        result = read_attributes(device);
    if (result)
        return fc_fail(error, FARCALL_NO_GPU,
                       "the NVIDIA driver %s cannot describe its GPU: error %u (%s). See what "
                       "nvidia-smi says on that host, or use --device cpu",
                       driver->path, result, fc_driver_error_name(driver, result));
    format_uuid(device, uuid);
    device->info.memory_bytes = memory;
    if (device->compute_mode == FC_CU_COMPUTEMODE_PROHIBITED)
        return fc_fail(error, FARCALL_NO_GPU,
                       "%s (%s) is in compute mode \"prohibited\", so no process may use it. %s",
                       device->name, device->uuid, FC_ASK_FOR_A_GPU);
    return true;
}

static bool open_listed(struct fc_device *device, const char *list, unsigned slot,
                        farcall_error **error) {
    char *original = strdup(list);
    if (!original)
        return fc_fail_no_memory(error);
    bool opened = narrow_visible_gpus(device, original, slot, error) &&
                  fc_driver_start(&device->driver, error) && describe_device(device, error);
    if (!opened)
        setenv(VISIBLE, original, 1);
    free(original);
    return opened;
}

/* Only a started driver can count the GPUs, so the first worker keeps them all in view. */
static bool start_with_all(struct fc_device *device, farcall_error **error) {
    int count = 0;
    if (!fc_driver_start(&device->driver, error))
        return false;
    device->driver.device_count(&count);
    device->info.visible_gpus = (unsigned)count;
    return true;
}

/* The others hide the rest, as a plug-in that asks for device 0 means its worker's GPU. */
static bool start_with_one(const struct fc_device *device, unsigned slot, farcall_error **error) {
    char entry[16];
    snprintf(entry, sizeof entry, "%u", slot);
    if (setenv(VISIBLE, entry, 1) != 0)
        return fc_fail_no_memory(error);
    fc_cu_result result = device->driver.init(0);
    if (result)
        unsetenv(VISIBLE);
    if (result == FC_CUDA_ERROR_NO_DEVICE || result == FC_CUDA_ERROR_INVALID_DEVICE)
        return fc_fail(error, FARCALL_NO_GPU,
                       "this worker needs GPU number %u of its host, but the NVIDIA driver %s "
                       "finds fewer, or this host has none (" VISIBLE
                       " is not set). " FEWER_WORKERS,
                       slot + 1, device->driver.path);
    return fc_driver_start(&device->driver, error);
}

static bool open_unlisted(struct fc_device *device, unsigned slot, farcall_error **error) {
    bool started = slot ? start_with_one(device, slot, error) : start_with_all(device, error);
    if (!started || !describe_device(device, error))
        return false;
    return setenv(VISIBLE, device->uuid, 1) == 0 || fc_fail_no_memory(error);
}

bool fc_device_open(struct fc_device *device, const struct fc_gpu_request *request,
                    farcall_error **error) {
    unsigned slot = request->slot;
    *device = (struct fc_device){.info = {.name = device->name, .uuid = device->uuid}};
    if (!fc_driver_load(&device->driver, error))
        return false;
    device->info.driver_path = device->driver.path;
    device->info.driver_version = device->driver.version;
    if (request->keeps_all_visible)
        return fc_driver_start(&device->driver, error) && describe_device(device, error);
    const char *list = getenv(VISIBLE);
    return list ? open_listed(device, list, slot, error) : open_unlisted(device, slot, error);
}

static const char *context_advice(const struct fc_device *device, fc_cu_result result) {
    if (result == FC_CUDA_ERROR_OUT_OF_MEMORY)
        return "Other processes have filled its memory. Lower --workers-per-gpu, ask for a GPU "
               "per worker with --gpus-per-task 1";
    if (device->compute_mode == FC_CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
        return "It is in exclusive mode and another process holds it. Leave out "
               "--workers-per-gpu, ask for a GPU per worker with --gpus-per-task 1";
    if (result == FC_CUDA_ERROR_DEVICE_UNAVAILABLE)
        return "It is busy or out of service. See what nvidia-smi says on that host";
    return "See what nvidia-smi says on that host";
}

bool fc_device_enter(struct fc_device *device, farcall_error **error) {
    const struct fc_driver *driver = &device->driver;
    if (!device->context) {
        /* By default a wait spins, and a node may grant one CPU to all of its workers. This is only
         * a wish, so a refusal is no error. */
        driver->context_set_flags(device->handle, FC_CU_CTX_SCHED_BLOCKING_SYNC);
        fc_cu_context context = NULL;
        fc_cu_result result = driver->context_retain(&context, device->handle);
        if (result)
            return fc_fail(error, FARCALL_NO_GPU,
                           "the NVIDIA driver %s cannot make a context on %s (%s): error %u (%s). "
                           "%s, or use --device cpu",
                           driver->path, device->name, device->uuid, result,
                           fc_driver_error_name(driver, result), context_advice(device, result));
        device->context = context;
    }
    return fc_device_check(device, driver->context_set_current(device->context),
                           "entering its context", error);
}

void fc_device_leave(struct fc_device *device) {
    if (!device->context)
        return;
    device->driver.context_set_current(NULL);
    device->driver.context_release(device->handle);
    device->context = NULL;
}

bool fc_device_hold(struct fc_device *device, farcall_error **error) {
    fc_cu_context held = NULL;
    if (!fc_device_enter(device, error))
        return false;
    if (!device->is_held)
        device->is_held =
            fc_device_check(device, device->driver.context_retain(&held, device->handle),
                            "keeping its context", error);
    return device->is_held;
}

size_t fc_device_borrow_stack(struct fc_device *device, bool may_recurse) {
    size_t present = 0, bytes = DEEPEST_STACK;
    if (device->driver.get_limit(&present, FC_CU_LIMIT_STACK_SIZE))
        return 0;
    if (!device->usual_stack)
        device->usual_stack = present;
    if (!may_recurse)
        return 0;
    while (bytes * device->info.resident_threads > device->info.memory_bytes / STACKS_SHARE)
        bytes /= 2;
    while (bytes > present && device->driver.set_limit(FC_CU_LIMIT_STACK_SIZE, bytes))
        bytes /= 2;
    return bytes > present ? bytes : present;
}

void fc_device_return_stack(struct fc_device *device) {
    if (device->usual_stack)
        device->driver.set_limit(FC_CU_LIMIT_STACK_SIZE, device->usual_stack);
    device->usual_stack = 0;
}

bool fc_device_check(const struct fc_device *device, fc_cu_result result, const char *doing,
                     farcall_error **error) {
    if (result == FC_CUDA_SUCCESS)
        return true;
    return fc_fail(error, FARCALL_GPU_FAULT, "%s (%s) failed while %s: error %u (%s). %s",
                   device->name, device->uuid, doing, result,
                   fc_driver_error_name(&device->driver, result),
                   result == FC_CUDA_ERROR_OUT_OF_MEMORY
                       ? "Other processes may be using its memory: lower --workers-per-gpu"
                       : "If that recurs on this GPU alone, see what nvidia-smi -q says about it");
}
