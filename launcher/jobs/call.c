/* A job that calls one function of a user's shared library. */
#include "proto/call.h"
#include "launcher/call/library.h"
#include "launcher/jobs/script.h"
#include "proto/codec.h"

#include <limits.h>
#include <string.h>

/* Calls of one function in one build are taken to last about as long as each other. The key
 * is never 0. */
static uint64_t duration_key_of(const farcall_value *target) {
    uint64_t build;
    memcpy(&build, target->data, sizeof build);
    return (build ^ fc_duration_key_of(target->data + FC_HASH_BYTES)) | UINT64_C(1) << 63;
}

static size_t count_values(const farcall_value *value) {
    size_t count = 1;
    if (fc_is_container(value))
        for (size_t i = 0; i < value->count; i++)
            count += count_values(value->items[i]);
    return count;
}

/* Only very many small values can outgrow a message, and only then is a trial worth its cost. */
static bool fits_a_message(const farcall_value *arguments, farcall_error **error) {
    enum {
        LARGEST_HEADER = 16 + 8 * FARCALL_MAX_RANK,
        ENVELOPE = 4096
    };
    static const char envelope[ENVELOPE];
    if (count_values(arguments) < FC_MAX_ENCODED / 2 / LARGEST_HEADER)
        return true;
    struct fc_buffer trial = {0};
    farcall_value *trailing = NULL;
    fc_buffer_add(&trial, envelope, sizeof envelope);
    bool fits = fc_encode(&(struct fc_message){.body = (farcall_value *)arguments}, &trial,
                          &trailing, error) &&
                (trial.size <= FC_MAX_ENCODED ||
                 fc_fail(error, FARCALL_BAD_INPUT,
                         "the arguments' lists and maps take %u MiB; use a typed array",
                         FC_MAX_ENCODED >> 20));
    farcall_value_free(trailing);
    fc_buffer_release(&trial);
    return fits;
}

static bool check_call(const char *library, const char *function, const farcall_value *arguments,
                       farcall_error **error) {
    if (!library || !function || !*library || !*function)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a call needs a library and a function, as in ./libfit.so:fit");
    if (!arguments)
        return true;
    if (arguments->type != FARCALL_LIST)
        return fc_fail(error, FARCALL_BAD_INPUT, "a call's arguments must be a list");
    return fc_value_check(arguments, "the argument list", error) &&
           fits_a_message(arguments, error);
}

/* The spec has the library's hash, the function and the arguments. */
static void identify(const farcall_job *job, farcall_value *identity) {
    farcall_value_append(identity, farcall_value_string("call"));
    farcall_value_append(identity, fc_value_share(job->spec));
}

static farcall_value *add_caller(const farcall_value *given, uint64_t process,
                                 const farcall_value *directory, unsigned umask) {
    const farcall_value *target = farcall_value_at(given, FC_CALL_TARGET);
    const farcall_value *arguments = farcall_value_at(given, FC_CALL_ARGUMENTS);
    farcall_value *spec = fc_list_with_room(FC_CALL_UMASK + 1);
    farcall_value_append(spec, fc_value_share(target ? target : given));
    farcall_value_append(spec, arguments ? fc_value_share(arguments) : farcall_value_nil());
    farcall_value_append(spec, farcall_value_uint(process));
    farcall_value_append(spec, fc_value_share(directory));
    farcall_value_append(spec, farcall_value_uint(umask));
    return spec;
}

farcall_job *farcall_job_call(const char *library, const char *function,
                              const farcall_value *arguments, const farcall_options *options,
                              farcall_error **error) {
    static const struct fc_job_kind kind = {.task = FC_TASK_CALL,
                                            .has_effects = true,
                                            .is_call = true,
                                            .spec_for_named_pool = add_caller,
                                            .identify = identify};
    farcall_value *assets, *target;
    if (!check_call(library, function, arguments, error))
        return NULL;
    if (fc_is_script(library))
        return fc_script_job(library, function, arguments, options, error);
    if (!fc_library_resolve(library, function, &assets, &target, error))
        return NULL;
    uint64_t duration_key = duration_key_of(target);
    farcall_value *spec = target;
    if (farcall_value_length(arguments)) {
        spec = fc_list_with_room(2);
        farcall_value_append(spec, target);
        farcall_value_append(spec, farcall_value_copy(arguments));
    }
    farcall_job *job = fc_job_new(&kind, options, spec, NULL, 0, error);
    if (!job) {
        farcall_value_free(assets);
        return NULL;
    }
    fc_job_entitle(job, "call");
    fc_job_entitle(job, function);
    job->assets = assets;
    job->plan.duration_key = duration_key;
    return job;
}

/* {"$npy": PATH} stands for that file's array. */
static farcall_value *load_arrays(const farcall_value *arguments, farcall_error **error) {
    farcall_value *loaded = fc_list_with_room(arguments->count);
    for (size_t i = 0; i < arguments->count; i++) {
        const char *path = farcall_value_as_string(farcall_value_get(arguments->items[i], "$npy"));
        farcall_value *item =
            path ? farcall_array_load(path, error) : fc_value_share(arguments->items[i]);
        if (!fc_value_push(loaded, item)) {
            fc_error_set_no_memory(error);
            farcall_value_free(loaded);
            return NULL;
        }
    }
    return loaded;
}

static bool names_files(const farcall_value *arguments) {
    for (size_t i = 0; arguments && i < arguments->count; i++)
        if (farcall_value_get(arguments->items[i], "$npy"))
            return true;
    return false;
}

static farcall_job *call_with_files(const char *library, const char *function,
                                    const farcall_value *arguments, const farcall_options *options,
                                    farcall_error **error) {
    if (!names_files(arguments))
        return farcall_job_call(library, function, arguments, options, error);
    farcall_value *loaded = load_arrays(arguments, error);
    farcall_job *job = loaded ? farcall_job_call(library, function, loaded, options, error) : NULL;
    farcall_value_free(loaded);
    return job;
}

static farcall_job *make_call(const farcall_value *task, const farcall_options *options,
                              farcall_error **error) {
    const char *function = farcall_value_as_string(farcall_value_get(task, "call"));
    const farcall_value *arguments = farcall_value_get(task, "args");
    farcall_type type = farcall_value_type(arguments);
    const char *colon = function ? strrchr(function, ':') : NULL;
    char library[PATH_MAX];
    if (!colon || colon - function >= PATH_MAX) {
        fc_error_set(error, FARCALL_BAD_INPUT, "it must be text such as \"./libfit.so:fit\"");
        return NULL;
    }
    if (type != FARCALL_LIST && type != FARCALL_NIL) {
        fc_error_set(error, FARCALL_BAD_INPUT, "\"args\" must be a list, such as [1,\"x\"]");
        return NULL;
    }
    *(char *)mempcpy(library, function, (size_t)(colon - function)) = '\0';
    farcall_job *job =
        call_with_files(library, colon + 1, type == FARCALL_NIL ? NULL : arguments, options, error);
    if (!job || !fc_option_has(options, FC_OPT_OUTPUT) || !farcall_value_get(task, "output"))
        return job;
    farcall_job *saving = farcall_job_saving(job, fc_option_text(options, FC_OPT_OUTPUT), error);
    farcall_job_free(job);
    return saving;
}

const struct fc_task_form fc_call_form = {"call", "args", make_call};
