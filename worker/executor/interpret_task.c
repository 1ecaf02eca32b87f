/* A task that the executor hands to an interpreter, without reading it. */
#include "kernels/user/limits.h"
#include "proto/interpreter.h"
#include "proto/support/clock.h"
#include "proto/task_variables.h"
#include "worker/cuda/backend.h"
#include "worker/executor/submitter.h"
#include "worker/interpreter/warm.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

static size_t count_assets(const farcall_value *spec) {
    return farcall_value_at(spec, FC_REQUEST_HASHES)->size / FC_HASH_BYTES;
}

static struct fc_hash_key key_of(const farcall_value *spec, size_t place, enum fc_asset_type type) {
    const farcall_value hash = {.type = FARCALL_BYTES,
                                .data = farcall_value_at(spec, FC_REQUEST_HASHES)->data +
                                        place * FC_HASH_BYTES,
                                .size = FC_HASH_BYTES};
    return fc_asset_key(type, &hash);
}

static bool is_complete(const farcall_value *spec) {
    if (farcall_value_type(farcall_value_at(spec, FC_REQUEST_HASHES)) != FARCALL_BYTES ||
        farcall_value_type(farcall_value_at(spec, FC_REQUEST_BYTES)) != FARCALL_BYTES ||
        count_assets(spec) < FC_REQUEST_FIRST_BLOB)
        return false;
    for (size_t place = FC_REQUEST_FIRST_BLOB; place < count_assets(spec); place++)
        if (!fc_held_asset_find(key_of(spec, place, FC_ASSET_BLOB)))
            return false;
    return true;
}

/* A GPU in exclusive mode takes one process, so no interpreter may stay warm on it. */
static void give_up_exclusive_gpu(struct fc_hardware *hardware) {
    if (hardware->gpu &&
        fc_gpu_device(hardware->gpu)->compute_mode == FC_CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
        fc_warm_end_all();
}

/* NULL if the words have none. */
static char *const *find_command(const struct fc_words *words) {
    for (size_t i = FC_INTERPRETER_VARIABLES; words && i + 1 < words->count; i++)
        if (!*words->items[i])
            return words->items + i + 1;
    return NULL;
}

/* As for a plug-in, a directory that this node lacks is no error. */
static bool start_process(struct fc_process *process, const struct fc_words *words,
                          const struct fc_submitter_environment *base, const struct fc_work *work,
                          farcall_error **error) {
    const struct fc_gpu *gpu = work->hardware->gpu;
    const char *wanted = words->items[FC_INTERPRETER_DIRECTORY];
    struct fc_words environment = {0};
    struct fc_command command = {.arguments = find_command(words),
                                 .environment = &environment,
                                 .directory = access(wanted, X_OK) == 0 ? wanted : "/",
                                 .limits = &base->limits};
    fc_words_add_all(&environment, base->merged.items);
    fc_submitter_tell_place(base, command.directory, &environment);
    fc_words_set_variable(&environment, FC_TASK_GPU, gpu ? fc_gpu_describe(gpu)->name : "");
    fc_task_grant_tell(work->grant, &work->hardware->surroundings, &environment);
    for (char *const *variable = words->items + FC_INTERPRETER_VARIABLES; **variable; variable++)
        fc_words_assign(&environment, *variable);
    bool has_started = !environment.failed && fc_process_start(process, command, error);
    fc_words_release(&environment);
    return has_started;
}

static bool start_interpreter(struct fc_warm *interpreter, struct fc_work *work,
                              farcall_error **error) {
    struct fc_hardware *hardware = work->hardware;
    const struct fc_words *words = fc_held_asset_find(interpreter->key);
    if (!find_command(words))
        return fc_fail(error, FARCALL_PROTOCOL, "a task came before its interpreter");
    const struct fc_submitter_environment *base =
        fc_submitter_environment(key_of(work->spec, FC_REQUEST_ENVIRONMENT, FC_ASSET_ENVIRONMENT),
                                 &hardware->surroundings, error);
    if (!base || (hardware->gpu && !fc_free_gpu_for_process(hardware->gpu, error)))
        return false;
    give_up_exclusive_gpu(hardware);
    work->could_not_start = !start_process(&interpreter->process, words, base, work, error);
    work->started = fc_now();
    return !work->could_not_start;
}

static bool is_json(const farcall_value *spec) {
    return farcall_value_as_bool(farcall_value_at(spec, FC_REQUEST_IS_JSON));
}

static bool may_go_ahead(const struct fc_warm *interpreter, const farcall_value *spec) {
    if (!is_complete(spec) || is_json(spec))
        return false;
    struct fc_hash_key key = key_of(spec, FC_REQUEST_INTERPRETER, FC_ASSET_INTERPRETER);
    for (size_t place = FC_REQUEST_FIRST_BLOB; place < count_assets(spec); place++)
        if (!fc_blob_is_given(fc_held_asset_find(key_of(spec, place, FC_ASSET_BLOB)), interpreter))
            return false;
    return memcmp(&key, &interpreter->key, sizeof key) == 0;
}

static void send_following(struct fc_warm *interpreter, const struct fc_work *work) {
    const farcall_value *requests[FC_MAX_POINTS];
    unsigned count = 0;
    assert(work->following_count <= FC_MAX_POINTS);
    for (; count < work->following_count; count++) {
        const farcall_value *spec = work->following[count].body;
        if (!may_go_ahead(interpreter, spec))
            break;
        requests[count] = farcall_value_at(spec, FC_REQUEST_BYTES);
    }
    fc_ahead_send(&interpreter->ahead, &interpreter->process, work->replies->shared, work->number,
                  requests, count);
}

static bool send_request(struct fc_warm *interpreter, const struct fc_work *work) {
    const farcall_value *spec = work->spec;
    if (fc_ahead_take(&interpreter->ahead))
        return true;
    for (size_t place = FC_REQUEST_FIRST_BLOB; place < count_assets(spec); place++)
        if (!fc_blob_give(fc_held_asset_find(key_of(spec, place, FC_ASSET_BLOB)), interpreter))
            return false;
    if (!fc_process_send(&interpreter->process, is_json(spec) ? FC_FRAME_CALL : FC_FRAME_REQUEST,
                         NULL, farcall_value_at(spec, FC_REQUEST_BYTES)))
        return false;
    send_following(interpreter, work);
    return true;
}

/* A crash ends the executor too, so that the supervisor clears away all that the task has started
 * before it runs again. */
static void report_end(struct fc_warm *interpreter, farcall_error **error) {
    struct fc_buffer how = {0};
    fc_process_end(&interpreter->process, *error ? 0 : fc_now() + FC_EXIT_SECONDS, &how);
    fc_error_set(error, FARCALL_CRASHED, "the interpreter %s", fc_buffer_text(&how));
    fc_buffer_release(&how);
}

static farcall_value *await_answer(struct fc_warm *interpreter, struct fc_work *work,
                                   farcall_error **error) {
    struct fc_frame frame;
    farcall_value *result = NULL;
    const farcall_value *request = farcall_value_at(work->spec, FC_REQUEST_BYTES);
    if (!fc_ahead_receive(&interpreter->ahead, &interpreter->process, request, &frame, error)) {
        report_end(interpreter, error);
    } else if (frame.type == FC_FRAME_RESULT) {
        result = fc_value_share(frame.body);
    } else if (frame.type == FC_FRAME_GPU_FAULT) {
        fc_error_set(error, FARCALL_GPU_FAULT, "%s", frame.label->data);
    } else {
        fc_error_set(error, FARCALL_TASK_FAILED, "%s", frame.label->data);
        work->output = frame.body->size ? fc_value_share(frame.body) : NULL;
    }
    fc_frame_release(&frame);
    return result;
}

/* An interpreter keeps the variables that it was started with, but can be moved to other cores. */
static void follow_grant(const struct fc_task_grant *grant) {
    static uint64_t variables_version, cores_version;
    if (grant->variables_version != variables_version)
        fc_warm_end_all();
    else if (grant->cores_version != cores_version)
        fc_warm_bind_all(grant);
    variables_version = grant->variables_version;
    cores_version = grant->cores_version;
}

static farcall_value *run_request(struct fc_work *work, farcall_error **error) {
    if (!is_complete(work->spec)) {
        fc_error_set(error, FARCALL_PROTOCOL, "a task came before what it needs");
        return NULL;
    }
    if (work->hardware->gpu)
        fc_gpu_make_room(work->hardware->gpu);
    if (work->grant)
        follow_grant(work->grant);
    struct fc_hash_key key = key_of(work->spec, FC_REQUEST_INTERPRETER, FC_ASSET_INTERPRETER);
    struct fc_warm *interpreter = fc_warm_find(key);
    if (interpreter->process.id) {
        if (send_request(interpreter, work))
            return await_answer(interpreter, work, error);
        /* It ended before it had the task, which is therefore not to blame. */
        fc_process_end(&interpreter->process, 0, NULL);
        interpreter = fc_warm_find(key);
    }
    if (!start_interpreter(interpreter, work, error))
        return NULL;
    if (send_request(interpreter, work))
        return await_answer(interpreter, work, error);
    report_end(interpreter, error);
    return NULL;
}

static void *receive_interpreter(const farcall_value *asset) {
    struct fc_words *words = calloc(1, sizeof *words);
    if (words)
        fc_unpack_words(words, farcall_value_at(asset, FC_ASSET_CONTENTS));
    return words;
}

/* Its process stays warm, and is found again if the asset comes back. */
static void forget_interpreter(void *words) {
    fc_words_release(words);
    free(words);
}

const struct fc_task_handler fc_interpret_handler = {.run = run_request,
                                                     .looks_ahead = true,
                                                     .give_way = give_up_exclusive_gpu,
                                                     .finish = fc_warm_end_all};
const struct fc_asset_handler fc_interpreter_handler = {receive_interpreter, forget_interpreter};
const struct fc_asset_handler fc_blob_handler = {fc_blob_receive, fc_blob_forget};
