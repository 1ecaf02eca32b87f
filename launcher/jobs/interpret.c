#include "launcher/jobs/interpret.h"

#include "launcher/jobs/exec.h"
#include "proto/command.h"
#include "proto/interpreter.h"

#include <fnmatch.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(FARCALL_KEY_BYTES == FC_HASH_BYTES, "a blob's key is its asset's hash");

/* What every request without blobs has, and so shares. */
struct farcall_interpreter {
    farcall_value *assets, *hashes;
};

struct farcall_blob {
    farcall_value *asset;
};

/* These differ from one terminal or login to the next, which is no reason for a new process. */
static bool is_of_login(const char *variable) {
    static const char *const patterns[] = {
        "_=*",     "OLDPWD=*",  "PWD=*",         "SHLVL=*",         "SSH_*",
        "TERM*",   "TMUX*",     "STY=*",         "WINDOW*",         "DISPLAY=*",
        "LINES=*", "COLUMNS=*", "XDG_SESSION_*", "DBUS_*",          "GPG_TTY=*",
        "JPY_*",   "VSCODE_*",  "KRB5CCNAME=*",  "FARCALL_JOB_ID=*"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], variable, 0) == 0)
            return true;
    return false;
}

/* The variables' order does not count. */
static void add_digest(struct fc_words *words, const farcall_value *environment) {
    uint8_t sum[FC_HASH_BYTES] = {0}, hash[FC_HASH_BYTES];
    char text[2 * FC_HASH_BYTES + 1];
    const char *end = environment->data + environment->size;
    for (const char *variable = environment->data; variable < end;
         variable += strlen(variable) + 1) {
        if (is_of_login(variable))
            continue;
        crypto_generichash(hash, sizeof hash, (const uint8_t *)variable, strlen(variable), NULL, 0);
        sodium_add(sum, hash, sizeof sum);
    }
    fc_words_add(words, sodium_bin2hex(text, sizeof text, sum, sizeof sum));
}

static farcall_value *make_asset(size_t count, const char *const *command,
                                 const farcall_value *environment) {
    struct fc_words words = {0};
    char *directory = get_current_dir_name();
    fc_words_add(&words, directory ? directory : "/");
    free(directory);
    add_digest(&words, farcall_value_at(environment, FC_ASSET_CONTENTS));
    fc_words_add(&words, "");
    for (size_t i = 0; i < count; i++)
        fc_words_add(&words, command[i]);
    farcall_value *contents =
        words.failed ? NULL : fc_pack_words((const char *const *)words.items, words.count);
    farcall_value *asset = contents ? fc_asset_new(FC_ASSET_INTERPRETER, contents, "") : NULL;
    farcall_value_free(contents);
    fc_words_release(&words);
    return asset;
}

static farcall_value *join_hashes(const farcall_value *assets) {
    if (!assets || assets->incomplete)
        return NULL;
    farcall_value *hashes = fc_value_blob(FARCALL_BYTES, NULL, assets->count * FC_HASH_BYTES);
    for (size_t i = 0; hashes && i < assets->count; i++)
        memcpy(hashes->data + i * FC_HASH_BYTES,
               farcall_value_at(assets->items[i], FC_ASSET_HASH)->data, FC_HASH_BYTES);
    return hashes;
}

farcall_interpreter *farcall_interpreter_new(size_t count, const char *const *command,
                                             farcall_error **error) {
    if (!fc_exec_check_words(count, command, error))
        return NULL;
    farcall_interpreter *interpreter = calloc(1, sizeof *interpreter);
    farcall_value *environments = fc_exec_environment();
    const farcall_value *environment = farcall_value_at(environments, 0);
    if (interpreter && environment) {
        interpreter->assets = farcall_value_list();
        farcall_value_append(interpreter->assets, make_asset(count, command, environment));
        farcall_value_append(interpreter->assets, fc_value_share(environment));
        interpreter->hashes = join_hashes(interpreter->assets);
    }
    farcall_value_free(environments);
    if (interpreter && interpreter->hashes)
        return interpreter;
    farcall_interpreter_free(interpreter);
    fc_error_set_no_memory(error);
    return NULL;
}

void farcall_interpreter_free(farcall_interpreter *interpreter) {
    if (!interpreter)
        return;
    farcall_value_free(interpreter->assets);
    farcall_value_free(interpreter->hashes);
    free(interpreter);
}

farcall_value *farcall_bytes_join(size_t count, const void *const *parts, const size_t *sizes,
                                  farcall_error **error) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (sizes[i] > FARCALL_MAX_BYTES - size) {
            fc_error_set(error, FARCALL_BAD_INPUT,
                         "a value of over %u GiB cannot be sent; pass it in a file",
                         (unsigned)(FARCALL_MAX_BYTES >> 30));
            return NULL;
        }
        size += sizes[i];
    }
    farcall_value *bytes = fc_value_blob(FARCALL_BYTES, NULL, size);
    if (!bytes) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    char *end = bytes->data;
    for (size_t i = 0; i < count; i++)
        end = sizes[i] ? mempcpy(end, parts[i], sizes[i]) : end;
    return bytes;
}

farcall_blob *farcall_blob_new(const farcall_value *bytes, farcall_error **error) {
    if (farcall_value_type(bytes) != FARCALL_BYTES) {
        fc_error_set(error, FARCALL_BAD_INPUT, "a blob is made of bytes");
        return NULL;
    }
    farcall_blob *blob = malloc(sizeof *blob);
    if (blob && (blob->asset = fc_asset_new(FC_ASSET_BLOB, bytes, "")))
        return blob;
    free(blob);
    fc_error_set_no_memory(error);
    return NULL;
}

const uint8_t *farcall_blob_key(const farcall_blob *blob) {
    return blob ? farcall_value_data(farcall_value_at(blob->asset, FC_ASSET_HASH)) : NULL;
}

void farcall_blob_free(farcall_blob *blob) {
    if (blob)
        farcall_value_free(blob->asset);
    free(blob);
}

static bool check_request(const farcall_interpreter *interpreter, const farcall_request *request,
                          farcall_error **error) {
    if (!interpreter || !request || !request->title ||
        farcall_value_type(request->bytes) != FARCALL_BYTES || (error && *error))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a request needs an interpreter, a title and bytes");
    if (request->blob_count > FARCALL_MAX_BLOBS)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a task can use at most %d stored values, and this has %zu; store them "
                       "together",
                       FARCALL_MAX_BLOBS, request->blob_count);
    for (size_t i = 0; i < request->blob_count; i++)
        if (!request->blobs || !request->blobs[i])
            return fc_fail(error, FARCALL_BAD_INPUT, "blob %zu of the request is NULL", i + 1);
    return !request->identity || fc_value_check(request->identity, "a request's identity", error);
}

/* A process has its variables from its start, so with these it is another interpreter. */
static farcall_value *add_variables(const farcall_value *asset, const farcall_value *variables) {
    const farcall_value *words = farcall_value_at(asset, FC_ASSET_CONTENTS);
    size_t place = 0;
    for (int word = 0; word < FC_INTERPRETER_VARIABLES; word++)
        place += strlen(words->data + place) + 1;
    const void *parts[] = {words->data, variables->data, words->data + place};
    const size_t sizes[] = {place, variables->size, words->size - place};
    farcall_value *contents = farcall_bytes_join(sizeof parts / sizeof *parts, parts, sizes, NULL);
    farcall_value *made = contents ? fc_asset_new(FC_ASSET_INTERPRETER, contents, "") : NULL;
    farcall_value_free(contents);
    return made;
}

/* `variables` may be NULL. */
static farcall_value *list_assets(const farcall_interpreter *interpreter,
                                  const farcall_request *request, const farcall_value *variables) {
    if (!request->blob_count && !variables)
        return fc_value_share(interpreter->assets);
    const farcall_value *plain = interpreter->assets->items[FC_REQUEST_INTERPRETER];
    farcall_value *assets = fc_list_with_room(FC_REQUEST_FIRST_BLOB + request->blob_count);
    farcall_value_append(assets,
                         variables ? add_variables(plain, variables) : fc_value_share(plain));
    farcall_value_append(assets,
                         fc_value_share(interpreter->assets->items[FC_REQUEST_ENVIRONMENT]));
    for (size_t i = 0; i < request->blob_count; i++)
        farcall_value_append(assets, fc_value_share(request->blobs[i]->asset));
    return assets;
}

void fc_interpret_identify(const farcall_job *job, farcall_value *identity) {
    farcall_value_append(identity, farcall_value_string("interpret"));
    farcall_value_append(identity, fc_value_share(job->kept));
}

static farcall_value *make_spec(const farcall_interpreter *interpreter, const farcall_value *assets,
                                const farcall_value *bytes, bool is_json) {
    farcall_value *spec = fc_list_with_room(FC_REQUEST_IS_JSON + 1);
    bool is_plain = assets == interpreter->assets;
    farcall_value_append(spec,
                         is_plain ? fc_value_share(interpreter->hashes) : join_hashes(assets));
    farcall_value_append(spec, fc_value_share(bytes));
    if (is_json)
        farcall_value_append(spec, farcall_value_bool(true));
    return spec;
}

/* As for a command, --env counts and the rest of the environment does not. */
static farcall_value *make_identity(const farcall_request *request,
                                    const farcall_value *variables) {
    farcall_value *own = farcall_value_copy(request->identity ? request->identity : request->bytes);
    if (!variables)
        return own;
    farcall_value *both = farcall_value_map();
    farcall_value_put(both, "request", own);
    farcall_value_put(both, "env", fc_value_share(variables));
    return both;
}

farcall_job *fc_interpret_job(const struct fc_job_kind *kind,
                              const farcall_interpreter *interpreter,
                              const farcall_request *request, const farcall_options *options,
                              farcall_error **error) {
    if (!check_request(interpreter, request, error))
        return NULL;
    bool has_variables = fc_option_has(options, FC_OPT_ENV);
    farcall_value *variables = has_variables ? fc_exec_pack_variables(options) : NULL;
    farcall_value *assets = list_assets(interpreter, request, variables);
    farcall_value *identity = make_identity(request, variables);
    bool is_whole = identity && !identity->incomplete && (variables || !has_variables);
    farcall_value_free(variables);
    farcall_value *spec =
        is_whole ? make_spec(interpreter, assets, request->bytes, kind->is_call) : NULL;
    farcall_job *job = fc_job_new(kind, options, spec, NULL, 0, error);
    if (!job) {
        farcall_value_free(assets);
        farcall_value_free(identity);
        return NULL;
    }
    fc_job_entitle(job, request->title);
    job->assets = assets;
    job->kept = identity;
    job->plan.duration_key = fc_duration_key_of(request->title);
    return job;
}

farcall_job *farcall_job_interpret(const farcall_interpreter *interpreter,
                                   const farcall_request *request, const farcall_options *options,
                                   farcall_error **error) {
    static const struct fc_job_kind kind = {
        .task = FC_TASK_INTERPRET, .has_effects = true, .identify = fc_interpret_identify};
    return fc_interpret_job(&kind, interpreter, request, options, error);
}
