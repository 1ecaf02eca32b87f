/* A job from one line of a task file. Its keys come from the table of options. */
#include "launcher/jobs/job.h"
#include "launcher/options/nearest.h"
#include "proto/support/words.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GROUPS_OF_WHOLE_RUN                                                                        \
    (FC_GROUPS_OF_POOL | FC_GROUP_JOURNAL | FC_GROUP_INPUTS | FC_GROUP_ORDER | FC_GROUP_TRACE |    \
     FC_GROUP_DETACH)

typedef farcall_job *job_maker(const farcall_value *task, const farcall_options *options,
                               farcall_error **error);

struct kind {
    const char *key;   /* also the command whose flags it takes */
    const char *extra; /* a key of its own */
    job_maker *make;
};

/* JSON reads 1e9 as a double. One that is too long to be exact has lost the user's digits. */
static bool is_rounded(const farcall_value *number, const char *text) {
    return number->type == FARCALL_FLOAT && fabs(number->real) >= 0x1p53 && strcspn(text, "e") > 16;
}

static bool add_scalar(struct fc_buffer *text, const farcall_value *value) {
    farcall_type type = farcall_value_type(value);
    if (type == FARCALL_STRING || type == FARCALL_BYTES) {
        fc_buffer_add(text, value->data, value->size);
        return !memchr(value->data, '\0', value->size);
    }
    if (type == FARCALL_NIL || type > FARCALL_FLOAT)
        return false;
    char *json = farcall_value_to_json(value);
    text->failed |= !json;
    fc_buffer_add_text(text, json ? json : "");
    free(json);
    return true;
}

/* A list is written with commas, as on the command line. */
static bool add_text(struct fc_buffer *text, const farcall_value *value) {
    if (farcall_value_type(value) != FARCALL_LIST)
        return add_scalar(text, value);
    for (size_t i = 0; i < value->count; i++) {
        fc_buffer_add(text, ",", i > 0);
        if (!add_scalar(text, value->items[i]))
            return false;
    }
    return true;
}

/* The library's messages name flags, and a task has keys. */
static void blame_key(const char *key, farcall_error *cause, farcall_error **error) {
    const char *message = farcall_error_message(cause);
    size_t length = strlen(key);
    bool names_flag = strncmp(message, "--", 2) == 0 && strncmp(message + 2, key, length) == 0 &&
                      message[2 + length] == ' ';
    fc_error_set(error, farcall_error_status(cause), "\"%s\"%s%s", key, names_flag ? "" : ": ",
                 message + (names_flag ? 2 + length : 0));
    farcall_error_free(cause);
}

static void set_from_text(farcall_options *options, const struct fc_option *option,
                          const char *name, const farcall_value *value, farcall_error **cause) {
    struct fc_buffer text = {0};
    if (name)
        fc_buffer_printf(&text, "%s=", name);
    if (!add_text(&text, value))
        fc_error_set(cause, FARCALL_BAD_INPUT, "it must be %s",
                     option->type == FC_SWITCH ? "true or false" : "text or a number");
    else if (text.failed)
        fc_error_set(cause, FARCALL_NO_MEMORY, "out of memory");
    else if (option->type == FC_WHOLE && is_rounded(value, fc_buffer_text(&text)))
        fc_error_set(cause, FARCALL_BAD_INPUT,
                     "a number this long is rounded when it has a point or an exponent; write "
                     "only its digits");
    else
        fc_options_add(options, option, fc_buffer_text(&text), cause);
    fc_buffer_release(&text);
}

static bool set_once(farcall_options *options, const struct fc_option *option, const char *name,
                     const farcall_value *value, farcall_error **error) {
    farcall_error *cause = NULL;
    if (option->type == FC_WHOLE && value->type == FARCALL_INT && value->bits <= INT64_MAX)
        fc_options_add_whole(options, option, value->bits, &cause);
    else
        set_from_text(options, option, name, value, &cause);
    if (!cause)
        return true;
    blame_key(option->name, cause, error);
    return false;
}

/* A flag that may be repeated takes a list, or a map for NAME=VALUE. */
static bool set(farcall_options *options, const struct fc_option *option,
                const farcall_value *value, farcall_error **error) {
    farcall_type type = farcall_value_type(value);
    if (!option->repeats || (type != FARCALL_LIST && type != FARCALL_MAP))
        return type == FARCALL_NIL || set_once(options, option, NULL, value, error);
    for (size_t i = 0; i < farcall_value_length(value); i++)
        if (!set_once(options, option, farcall_value_key(value, i), farcall_value_at(value, i),
                      error))
            return false;
    return true;
}

static bool read_operations(struct fc_buffer *operations, const farcall_value *task,
                            farcall_error **error) {
    return add_text(operations, farcall_value_get(task, "reduce")) ||
           fc_fail(error, FARCALL_BAD_INPUT, "it must be text such as \"mean,var\"");
}

static farcall_job *make_reduction(const farcall_value *task, const farcall_options *options,
                                   farcall_error **error) {
    const farcall_value *given = farcall_value_get(task, "reduce");
    if (given->type == FARCALL_STRING && strlen(given->data) == given->size)
        return farcall_job_reduce(given->data, options, error);
    struct fc_buffer operations = {0};
    farcall_job *job = read_operations(&operations, task, error)
                           ? farcall_job_reduce(fc_buffer_text(&operations), options, error)
                           : NULL;
    fc_buffer_release(&operations);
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
    return farcall_job_call(library, colon + 1, type == FARCALL_NIL ? NULL : arguments, options,
                            error);
}

static farcall_job *make_command(const farcall_value *task, const farcall_options *options,
                                 farcall_error **error) {
    const farcall_value *list = farcall_value_get(task, "exec");
    struct fc_words words = {0};
    farcall_job *job = NULL;
    bool is_good = farcall_value_type(list) == FARCALL_LIST;
    for (size_t i = 0; is_good && i < list->count; i++) {
        struct fc_buffer word = {0};
        is_good = add_scalar(&word, list->items[i]);
        fc_words_add(&words, fc_buffer_text(&word));
        words.failed |= word.failed;
        fc_buffer_release(&word);
    }
    if (!is_good)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "it must be a list of words, such as [\"python\",\"a.py\"]. For a shell, use "
                     "[\"sh\",\"-c\",\"...\"]");
    else if (words.failed)
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
    else
        job = farcall_job_exec(words.count, (const char *const *)words.items, options, error);
    fc_words_release(&words);
    return job;
}

static const struct kind kinds[] = {{"call", "args", make_call},
                                    {"exec", "exec", make_command},
                                    {"reduce", "reduce", make_reduction}};
#define KIND_COUNT (sizeof kinds / sizeof *kinds)

static void explain_key(const char *key, const struct kind *kind, farcall_error **error) {
    static const char *const own[] = {"id", "after", "reduce", "call", "args", "exec"};
    const struct fc_option *option = fc_option_find(key, strlen(key), ~0u, NULL);
    unsigned groups = fc_command_groups(kind ? kind->key : NULL, NULL) & ~GROUPS_OF_WHOLE_RUN;
    struct fc_nearest nearest = fc_nearest_to(key, strlen(key));
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        fc_nearest_consider(&nearest, own[i], strlen(own[i]));
    for (size_t i = 0; i < FC_OPTION_IDS; i++)
        if (fc_options[i].group & groups)
            fc_nearest_consider(&nearest, fc_options[i].name, strlen(fc_options[i].name));
    if (option && option->group & GROUPS_OF_WHOLE_RUN & ~FC_GROUP_INPUTS)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "\"%s\" is not one task's to choose; give --%s on the command line", key, key);
    else if (kind && (option || strcmp(key, "args") == 0))
        fc_error_set(error, FARCALL_BAD_INPUT, "\"%s\" does not apply to \"%s\"", key, kind->key);
    else if (strcmp(key, nearest.best) != 0)
        fc_error_set(error, FARCALL_BAD_INPUT, "unknown key \"%.200s\"; did you mean \"%s\"?", key,
                     nearest.best);
}

static const struct kind *find_kind(const farcall_value *task, farcall_error **error) {
    const struct kind *found = NULL;
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        if (farcall_value_type(farcall_value_get(task, kind->key)) == FARCALL_NIL)
            continue;
        if (found) {
            fc_error_set(error, FARCALL_BAD_INPUT,
                         "a task cannot have both \"%s\" and \"%s\"; give each its own line",
                         found->key, kind->key);
            return NULL;
        }
        found = kind;
    }
    for (size_t i = 0; !found && farcall_value_key(task, i); i++)
        explain_key(farcall_value_key(task, i), NULL, error);
    if (!found)
        fc_error_set(error, FARCALL_BAD_INPUT, "a task needs \"reduce\", \"call\" or \"exec\"");
    return found;
}

/* A table that was exported has every key in every line, and null where one does not apply. */
static bool is_option_key(const farcall_value *task, size_t index, const struct kind *kind) {
    const char *key = farcall_value_key(task, index);
    return !fc_is_same_text(key, kind->key) && !fc_is_same_text(key, kind->extra) &&
           !fc_is_same_text(key, "id") && !fc_is_same_text(key, "after") &&
           farcall_value_type(farcall_value_at(task, index)) != FARCALL_NIL;
}

/* Leaves *options NULL for a task that has none of its own, as most have. */
static bool read_options(farcall_options **options, const farcall_value *task,
                         const struct kind *kind, const farcall_options *defaults,
                         farcall_error **error) {
    for (size_t i = 0; i < farcall_value_length(task); i++) {
        if (!is_option_key(task, i, kind))
            continue;
        const char *key = farcall_value_key(task, i);
        unsigned groups = fc_command_groups(kind->key, NULL) & ~GROUPS_OF_WHOLE_RUN;
        const struct fc_option *option = fc_option_find(key, strlen(key), groups, NULL);
        if (!option) {
            explain_key(key, kind, error);
            return false;
        }
        if (!*options && !(*options = farcall_options_copy(defaults)))
            return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
        if (!set(*options, option, farcall_value_at(task, i), error))
            return false;
    }
    return true;
}

farcall_job *farcall_job_from_task(const farcall_value *task, const farcall_options *defaults,
                                   farcall_error **error) {
    const struct kind *kind = find_kind(task, error);
    farcall_options *options = NULL;
    farcall_error *cause = NULL;
    farcall_job *job = kind && read_options(&options, task, kind, defaults, error)
                           ? kind->make(task, options ? options : defaults, &cause)
                           : NULL;
    if (cause)
        blame_key(kind->key, cause, error);
    farcall_options_free(options);
    return job;
}

farcall_sweep *farcall_sweep_from_task(const farcall_value *task, const farcall_options *defaults,
                                       farcall_error **error) {
    const struct kind *kind = find_kind(task, error);
    struct fc_buffer operations = {0};
    farcall_options *options = NULL;
    farcall_error *cause = NULL;
    farcall_sweep *sweep = NULL;
    if (kind && read_options(&options, task, kind, defaults, error) &&
        read_operations(&operations, task, &cause))
        sweep =
            farcall_sweep_new(fc_buffer_text(&operations), options ? options : defaults, &cause);
    if (cause)
        blame_key("reduce", cause, error);
    farcall_options_free(options);
    fc_buffer_release(&operations);
    return sweep;
}
