#include "worker/call/host.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

/* An executor runs one call at a time, so the table's entries need no handle. */
static struct {
    const struct fc_caller *caller;
    struct fc_plugin *plugin;
    farcall_value *made; /* a list of every value that the call has made */
    farcall_error *failure;
} call;

__attribute__((format(printf, 1, 2))) static farcall_value *fail_call(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format ? format : "it failed", arguments);
    va_end(arguments);
    fc_error_set(&call.failure, FARCALL_TASK_FAILED, "%s", message);
    return NULL;
}

static bool unpack_arguments(const farcall_value *list, const char *letters, ...) {
    va_list places;
    va_start(places, letters);
    bool unpacked = fc_unpack(list, letters, &places, &call.failure);
    va_end(places);
    return unpacked;
}

static bool check_memory(bool had) {
    return had || fc_fail(&call.failure, FARCALL_NO_MEMORY, "out of memory for a value");
}

static farcall_value *own_value(farcall_value *value) {
    return check_memory(fc_value_push(call.made, value)) ? value : NULL;
}

static farcall_value *make_nil(void) {
    return own_value(farcall_value_nil());
}

static farcall_value *make_boolean(bool truth) {
    return own_value(farcall_value_bool(truth));
}

static farcall_value *make_int64(int64_t number) {
    return own_value(farcall_value_int(number));
}

static farcall_value *make_uint64(uint64_t number) {
    return own_value(farcall_value_uint(number));
}

static farcall_value *make_real(double number) {
    return own_value(farcall_value_float(number));
}

static farcall_value *make_string(const char *text) {
    if (!fc_memory_is_readable(text))
        return fail_call("fc->string was given %p, which is not host memory. " FC_HOST_ONLY_RULE
                         ". Use fc->bytes for text on the GPU",
                         (const void *)text);
    return own_value(farcall_value_string(text));
}

static farcall_value *make_list(void) {
    return own_value(farcall_value_list());
}

static farcall_value *make_map(void) {
    return own_value(farcall_value_map());
}

static bool append_item(farcall_value *into, const farcall_value *item) {
    if (farcall_value_type(into) != FARCALL_LIST || !item || item == into)
        return fail_call("fc->append needs a list, and another value to add to it");
    return check_memory(fc_value_push(into, fc_value_share(item)));
}

static bool put_item(farcall_value *into, const char *key, const farcall_value *item) {
    if (farcall_value_type(into) != FARCALL_MAP || !key || !item || item == into)
        return fail_call("fc->put needs a map, a key, and another value to put there");
    return check_memory(farcall_value_put(into, key, fc_value_share(item)));
}

static farcall_value *fill_value(farcall_value *value, const void *data) {
    bool filled =
        value && fc_memory_copy(call.caller->device, value->data, data, value->size, &call.failure);
    return filled ? value : NULL;
}

static farcall_value *fail_as_too_large(void) {
    return fail_call("a result cannot be larger than %d GiB; write a file",
                     (int)(FARCALL_MAX_BYTES >> 30));
}

static farcall_value *make_bytes(const void *data, size_t size) {
    if (size > FARCALL_MAX_BYTES)
        return fail_as_too_large();
    return fill_value(own_value(fc_value_blob(FARCALL_BYTES, NULL, size)), data);
}

static farcall_value *make_blank_array(farcall_dtype dtype, size_t rank, const uint64_t *shape) {
    size_t size;
    if (!farcall_dtype_size(dtype) || rank > FARCALL_MAX_RANK || (rank && !shape))
        return fail_call("an array needs a farcall_dtype and a shape of at most %d dimensions",
                         FARCALL_MAX_RANK);
    if (!fc_array_size(dtype, rank, shape, &size))
        return fail_as_too_large();
    return own_value(fc_value_blank_array(dtype, rank, shape));
}

static farcall_value *make_array(farcall_dtype dtype, size_t rank, const uint64_t *shape,
                                 const void *data) {
    return fill_value(make_blank_array(dtype, rank, shape), data);
}

static farcall_value *make_vector(farcall_dtype dtype, uint64_t count, const void *data) {
    return make_array(dtype, 1, &count, data);
}

static farcall_value *make_zeros(farcall_dtype dtype, size_t rank, const uint64_t *shape) {
    farcall_value *value = make_blank_array(dtype, rank, shape);
    if (value)
        memset(value->data, 0, value->size);
    return value;
}

static void *get_elements(farcall_value *value) {
    if (farcall_value_type(value) != FARCALL_ARRAY)
        return fail_call("fc->elements needs an array");
    return value->data;
}

static bool keep_state(const char *name, void *state, void (*destroy)(void *state)) {
    if (!name)
        return fail_call("fc->keep needs a name");
    return check_memory(fc_state_keep(&call.plugin->states, name, state, destroy));
}

static void *recall_state(const char *name) {
    return name ? fc_state_recall(&call.plugin->states, name) : fail_call("state needs a name");
}

static void *require_state(const char *name) {
    void *state = recall_state(name);
    if (state || !name)
        return state;
    if (call.caller->has_restarted)
        return fail_call(
            "the state '%s' is lost, if it was ever here: this worker has restarted after "
            "a crash, time-out or cancel. Make it again",
            name);
    return fail_call("there is no state '%s' on this worker for this build of the library. Make it "
                     "first, on each worker that needs it",
                     name);
}

static farcall_host table = {
    .version = FARCALL_PLUGIN_VERSION,
    .fail = fail_call,
    .unpack = unpack_arguments,
    .nil = make_nil,
    .boolean = make_boolean,
    .int64 = make_int64,
    .uint64 = make_uint64,
    .real = make_real,
    .string = make_string,
    .list = make_list,
    .map = make_map,
    .append = append_item,
    .put = put_item,
    .bytes = make_bytes,
    .vector = make_vector,
    .array = make_array,
    .zeros = make_zeros,
    .elements = get_elements,
    .type = farcall_value_type,
    .as_bool = farcall_value_as_bool,
    .as_int = farcall_value_as_int,
    .as_uint = farcall_value_as_uint,
    .as_float = farcall_value_as_float,
    .as_string = farcall_value_as_string,
    .length = farcall_value_length,
    .data = farcall_value_data,
    .at = farcall_value_at,
    .key = farcall_value_key,
    .get = farcall_value_get,
    .dtype = farcall_value_dtype,
    .rank = farcall_value_rank,
    .shape = farcall_value_shape,
    .keep = keep_state,
    .recall = recall_state,
    .require = require_state,
};

static bool is_within(const farcall_value *whole, const void *part) {
    bool found = whole == part;
    for (size_t i = 0; !found && fc_is_container(whole) && i < whole->count; i++)
        found = is_within(whole->items[i], part);
    return found;
}

/* Never looks behind the pointer, which may be a buffer that was cast. */
static bool is_value(const void *returned, const farcall_value *arguments) {
    for (size_t i = call.made->count; i--;)
        if (call.made->items[i] == returned)
            return true;
    return is_within(arguments, returned);
}

static farcall_value *accept_result(const farcall_value *returned, const farcall_value *arguments) {
    farcall_error *excess = NULL;
    if (call.failure)
        return NULL;
    if (!returned)
        return farcall_value_nil();
    if (!is_value(returned, arguments))
        return fail_call("it returned %p, which is not a value of this call. " FC_HOST_ONLY_RULE
                         ". Return fc->array or fc->bytes of it",
                         (const void *)returned);
    if (fc_value_check(returned, "its result", &excess))
        return fc_value_share(returned);
    fail_call("%s", farcall_error_message(excess));
    farcall_error_free(excess);
    return NULL;
}

static void empty_container(farcall_value *container) {
    while (container->count)
        farcall_value_free(container->items[--container->count]);
    container->incomplete = false;
}

/* A result that was refused may contain itself, so its containers are taken apart. */
static void free_values(bool take_apart) {
    for (size_t i = 0; take_apart && i < call.made->count; i++)
        if (fc_is_container(call.made->items[i]))
            empty_container(call.made->items[i]);
    empty_container(call.made);
}

farcall_value *fc_host_call(const struct fc_caller *caller, const struct fc_callee *callee,
                            const farcall_value *arguments, farcall_error **error) {
    if (!call.made && !(call.made = farcall_value_list()))
        return NULL;
    assert(!call.made->count && !call.failure); /* calls never overlap */
    call.caller = caller;
    call.plugin = callee->plugin;
    table.worker = caller->worker;
    table.threads = caller->threads;
    table.has_gpu = caller->device != NULL;
    farcall_value *result = accept_result(callee->function(&table, arguments), arguments);
    free_values(!result);
    if (call.failure)
        fc_error_copy(error, call.failure);
    farcall_error_free(call.failure);
    call.failure = NULL;
    return result;
}
