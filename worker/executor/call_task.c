#include "proto/call.h"
#include "proto/support/clock.h"
#include "worker/call/host.h"
#include "worker/cuda/backend.h"
#include "worker/executor/task.h"

#include <fenv.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

/* Looking is far cheaper than setting. Only the flags of past exceptions may differ. */
static bool has_default_rounding(void) {
#ifdef __x86_64__
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return control == 0x37f && (__builtin_ia32_stmxcsr() & ~0x3fu) == 0x1f80;
#else
    return false;
#endif
}

/* Merely loading what was linked with -ffast-math can flush denormals, and so change the bits of
 * every later task. */
static void undo_side_effects(void) {
    if (!has_default_rounding())
        fesetenv(FE_DFL_ENV);
    if (__fpending(stdout))
        fflush(stdout);
}

static const struct fc_callee *find_callee(struct fc_work *work, const farcall_value *target,
                                           farcall_error **error) {
    struct fc_plugin *plugin = fc_held_asset_find(fc_asset_key(FC_ASSET_LIBRARY, target));
    if (!plugin || !target || target->type != FARCALL_BYTES || target->size <= FC_HASH_BYTES) {
        fc_error_set(error, FARCALL_PROTOCOL, "a call came before its library");
        return NULL;
    }
    const char *symbol = target->data + FC_HASH_BYTES;
    const struct fc_callee *callee = fc_loader_recall(plugin, symbol);
    if (callee)
        return callee;
    callee = fc_loader_find(plugin, symbol, work->hardware->cuda_home, error);
    undo_side_effects();
    work->started = fc_now();
    return callee;
}

/* A fault that the function left behind is its own, and not the next task's. */
static bool blame_callee(const struct fc_callee *callee, struct fc_device *device,
                         farcall_error *failure, farcall_error **error) {
    farcall_error *fault = NULL;
    if (fc_memory_settle(device, &fault) && !failure)
        return false;
    const farcall_error *cause = fault ? fault : failure;
    if (fault && failure && farcall_error_status(failure) != FARCALL_GPU_FAULT)
        fc_error_set(error, farcall_error_status(fault), "%s: %s; %s", callee->name,
                     farcall_error_message(failure), farcall_error_message(fault));
    else
        fc_error_set(error, farcall_error_status(cause), "%s: %s", callee->name,
                     farcall_error_message(cause));
    farcall_error_free(fault);
    farcall_error_free(failure);
    return true;
}

/* A library needs no shared file system, so a directory that this node lacks is no error. From the
 * root, a relative path at least cannot name the file of another client. */
static void work_for_client(uint64_t client, const farcall_value *spec,
                            const struct fc_surroundings *worker) {
    static uint64_t last_client;
    static char *first_directory;
    if (client == last_client)
        return;
    const farcall_value *clients = farcall_value_at(spec, FC_CALL_UMASK);
    umask(clients ? fc_limits_choose_umask(worker, (mode_t)farcall_value_as_uint(clients))
                  : worker->own.umask);
    if (!first_directory)
        first_directory = get_current_dir_name();
    const char *directory =
        client ? fc_text_of(farcall_value_at(spec, FC_CALL_DIRECTORY)) : first_directory;
    if ((directory && !chdir(directory)) || !chdir("/"))
        last_client = client;
}

static farcall_value *call_function(const struct fc_caller *caller, const struct fc_callee *callee,
                                    const farcall_value *arguments, farcall_error **error) {
    farcall_error *failure = NULL;
    farcall_value *result = fc_host_call(caller, callee, arguments, &failure);
    undo_side_effects();
    if (!blame_callee(callee, caller->device, failure, error))
        return result;
    farcall_value_free(result);
    return NULL;
}

/* It runs within the first call's task, which takes the blame. After a failure the next call tries
 * it again. */
static bool run_init(struct fc_work *work, const struct fc_caller *caller,
                     const farcall_value *no_arguments, farcall_error **error) {
    const farcall_value *asset = farcall_value_at(work->hardware->init, FC_INIT_ASSET);
    const farcall_value *target = farcall_value_at(work->hardware->init, FC_INIT_TARGET);
    if (!fc_held_asset_add(fc_asset_handler_of(FC_ASSET_LIBRARY),
                           fc_asset_key(FC_ASSET_LIBRARY, target), asset))
        return false;
    farcall_error *cause = NULL;
    const struct fc_callee *callee = find_callee(work, target, &cause);
    farcall_value *result = callee ? call_function(caller, callee, no_arguments, &cause) : NULL;
    if (cause)
        fc_error_set(error, farcall_error_status(cause), "--init failed: %s",
                     farcall_error_message(cause));
    if (result)
        work->hardware->init = NULL;
    farcall_error_free(cause);
    farcall_value_free(result);
    work->started = fc_now();
    return !work->hardware->init;
}

static farcall_value *run_call(struct fc_work *work, farcall_error **error) {
    static farcall_value *empty;
    const struct fc_hardware *hardware = work->hardware;
    work->could_not_start =
        work->grant && !fc_hardware_take_grant(work->hardware, work->grant, error);
    if (work->could_not_start)
        return NULL;
    struct fc_caller caller = {hardware->gpu ? fc_gpu_device(hardware->gpu) : NULL,
                               hardware->surroundings.id, hardware->threads,
                               hardware->has_restarted};
    if (!empty && !(empty = farcall_value_list()))
        return NULL;
    /* Plug-ins leave memory and modules in the context, so from the first call on it is kept. */
    if (caller.device && !fc_device_hold(caller.device, error))
        return NULL;
    if (hardware->gpu)
        fc_gpu_make_room(hardware->gpu);
    const farcall_value *target = work->spec, *arguments = empty;
    uint64_t client = 0;
    if (farcall_value_type(work->spec) == FARCALL_LIST) {
        target = farcall_value_at(work->spec, FC_CALL_TARGET);
        client = farcall_value_as_uint(farcall_value_at(work->spec, FC_CALL_CLIENT));
        if (farcall_value_length(farcall_value_at(work->spec, FC_CALL_ARGUMENTS)))
            arguments = farcall_value_at(work->spec, FC_CALL_ARGUMENTS);
    }
    work_for_client(client, work->spec, &hardware->surroundings);
    work->could_not_start = true;
    if (hardware->init && !run_init(work, &caller, empty, error))
        return NULL;
    const struct fc_callee *callee = find_callee(work, target, error);
    work->could_not_start = !callee;
    return callee ? call_function(&caller, callee, arguments, error) : NULL;
}

const struct fc_task_handler fc_call_handler = {.run = run_call, .finish = fc_loader_finish};
const struct fc_asset_handler fc_library_handler = {fc_loader_receive, fc_loader_forget};
