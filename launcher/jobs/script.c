#include "launcher/jobs/script.h"

#include "launcher/jobs/interpret.h"
#include "launcher/process/child.h"
#include "proto/support/files.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_ENDING = 8,
    LARGEST_SCRIPT_MIB = 16
};

/* NULL for a shared library's, and for one that could not be part of a variable's name. */
static const char *ending_of(const char *path) {
    const char *dot = strrchr(path, '.');
    if (!dot || strcmp(dot, ".so") == 0)
        return NULL;
    size_t length = strspn(dot + 1, "abcdefghijklmnopqrstuvwxyz");
    if (!length || length > LONGEST_ENDING || dot[1 + length])
        return NULL;
    return dot + 1;
}

/* Adds the words of $FARCALL_CALL_PY, or else the path of farcall-py; or nothing. */
static void find_command(const char *ending, struct fc_words *command) {
    char variable[32], program[32];
    snprintf(program, sizeof program, "farcall-%s", ending);
    snprintf(variable, sizeof variable, "FARCALL_CALL_%s", ending);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)toupper(*letter);
    if (fc_variable(variable)) {
        fc_words_split(command, fc_variable(variable));
        return;
    }
    struct fc_words environment = {0};
    fc_words_set_variable(&environment, "PATH", fc_variable("PATH") ? fc_variable("PATH") : "");
    char *found = fc_find_program(&environment, program);
    if (found)
        fc_words_add(command, found);
    free(found);
    fc_words_release(&environment);
}

bool fc_is_script(const char *path) {
    const char *ending = ending_of(path);
    struct fc_words command = {0};
    if (ending)
        find_command(ending, &command);
    bool is_script = command.count > 0;
    fc_words_release(&command);
    return is_script;
}

static farcall_value *read_script(const char *path, farcall_error **error) {
    struct fc_buffer text = {0};
    FILE *file = fopen(path, "rbe");
    int failure = file ? fc_read_rest(file, (size_t)LARGEST_SCRIPT_MIB << 20, &text) : errno;
    if (file)
        fclose(file);
    if (failure == EFBIG)
        fc_error_set(error, FARCALL_BAD_INPUT, "the script %s is over the limit of %d MiB", path,
                     LARGEST_SCRIPT_MIB);
    else if (failure)
        fc_error_set(error, FARCALL_BAD_INPUT, "cannot read the script %s: %s", path,
                     strerror(failure));
    farcall_value *script = failure ? NULL : farcall_value_bytes(text.data, text.size);
    fc_buffer_release(&text);
    return script;
}

static farcall_value *write_call(const char *path, const char *function,
                                 const farcall_value *arguments) {
    char *full_path = fc_absolute_path(path);
    farcall_value *call = farcall_value_map();
    fc_put_text(call, "path", full_path);
    fc_put_text(call, "function", function);
    farcall_value_put(call, "args", arguments ? fc_value_share(arguments) : farcall_value_list());
    char *json = full_path && fc_value_check(call, "", NULL) ? farcall_value_to_json(call) : NULL;
    farcall_value *bytes = json ? farcall_value_bytes(json, strlen(json)) : NULL;
    free(json);
    free(full_path);
    farcall_value_free(call);
    return bytes;
}

static farcall_value *read_json(farcall_value *answer, farcall_error **error) {
    farcall_error *cause = NULL;
    const char *json = farcall_value_type(answer) == FARCALL_BYTES ? answer->data : "";
    farcall_value *result = farcall_value_from_json(json, strlen(json), &cause);
    if (!result)
        fc_error_set(error, FARCALL_TASK_FAILED, "the function's result cannot be read: %s",
                     farcall_error_message(cause));
    farcall_error_free(cause);
    farcall_value_free(answer);
    return result;
}

/* As with a library, a journal knows the file by what it holds. Takes over the script. */
static farcall_value *identify_call(farcall_value *script, const char *function,
                                    const farcall_value *arguments) {
    farcall_value *identity = farcall_value_list();
    farcall_value_append(identity, script);
    farcall_value_append(identity, farcall_value_string(function));
    for (size_t i = 0; i < farcall_value_length(arguments); i++)
        farcall_value_append(identity, fc_value_share(arguments->items[i]));
    return identity;
}

farcall_job *fc_script_job(const char *path, const char *function, const farcall_value *arguments,
                           const farcall_options *options, farcall_error **error) {
    static const struct fc_job_kind kind = {.task = FC_TASK_INTERPRET,
                                            .has_effects = true,
                                            .is_call = true,
                                            .read_answer = read_json,
                                            .identify = fc_interpret_identify};
    farcall_value *script = read_script(path, error);
    if (!script) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    struct fc_words command = {0};
    char title[64];
    find_command(ending_of(path), &command);
    snprintf(title, sizeof title, "call %s", function);
    farcall_interpreter *interpreter =
        farcall_interpreter_new(command.count, (const char *const *)command.items, error);
    farcall_value *identity = identify_call(script, function, arguments);
    farcall_value *bytes = write_call(path, function, arguments);
    farcall_request request = {.title = title, .bytes = bytes, .identity = identity};
    if (!bytes || !identity)
        fc_error_set_no_memory(error);
    farcall_job *job = fc_interpret_job(&kind, interpreter, &request, options, error);
    farcall_value_free(bytes);
    farcall_value_free(identity);
    farcall_interpreter_free(interpreter);
    fc_words_release(&command);
    return job;
}
