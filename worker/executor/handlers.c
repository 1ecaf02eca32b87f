/* The kinds of task and the types of asset that an executor knows. */
#include "proto/message.h"
#include "worker/executor/task.h"

#define ASSET_TYPES(X)                                                                             \
    X(FC_ASSET_LIBRARY, fc_library_handler)                                                        \
    X(FC_ASSET_ENVIRONMENT, fc_environment_handler)                                                \
    X(FC_ASSET_DATA, fc_data_handler)                                                              \
    X(FC_ASSET_INTERPRETER, fc_interpreter_handler)                                                \
    X(FC_ASSET_BLOB, fc_blob_handler)

#define DECLARE_TASK(kind, handler) extern const struct fc_task_handler handler;
#define DECLARE_ASSET(type, handler) extern const struct fc_asset_handler handler;
FC_TASK_KINDS(DECLARE_TASK)
ASSET_TYPES(DECLARE_ASSET)

#define ROW(number, handler) [number] = &(handler),
static const struct fc_task_handler *const tasks[] = {FC_TASK_KINDS(ROW)};
static const struct fc_asset_handler *const assets[] = {ASSET_TYPES(ROW)};

static farcall_value *refuse_task(struct fc_work *work, farcall_error **error) {
    (void)work;
    fc_error_set(error, FARCALL_PROTOCOL,
                 "it does not know this kind of task. Its farcall-worker (" FC_BUILD
                 ") must be of the coordinator's build");
    return NULL;
}

const struct fc_task_handler *fc_task_handler_of(uint64_t kind) {
    static const struct fc_task_handler unknown = {.run = refuse_task};
    if (kind >= sizeof tasks / sizeof(void *) || !tasks[kind])
        return &unknown;
    return tasks[kind];
}

const struct fc_asset_handler *fc_asset_handler_of(uint64_t type) {
    return type < sizeof assets / sizeof(void *) ? assets[type] : NULL;
}

void fc_task_handlers_finish(void) {
    for (size_t kind = 0; kind < sizeof tasks / sizeof(void *); kind++)
        if (tasks[kind] && tasks[kind]->finish)
            tasks[kind]->finish();
}
