/* A job from one line of a task file. Its keys come from the table of options. */
#include "launcher/jobs/answer_file.h"
#include "launcher/jobs/reduce.h"
#include "launcher/jobs/settings.h"
#include "launcher/options/nearest.h"

#include <string.h>

#define GROUPS_OF_WHOLE_RUN                                                                        \
    (FC_GROUPS_OF_POOL | FC_GROUP_JOURNAL | FC_GROUP_INPUTS | FC_GROUP_ORDER | FC_GROUP_TRACE |    \
     FC_GROUP_DETACH)

/* The kinds of job that a task file can hold. Each one's file defines its form. */
#define FORMS(X) X(fc_reduce_form) X(fc_call_form) X(fc_exec_form)

#define DECLARE(form) extern const struct fc_task_form form;
#define ADDRESS_OF(form) &(form),
FORMS(DECLARE)
static const struct fc_task_form *const forms[] = {FORMS(ADDRESS_OF)};
#define FORM_COUNT (sizeof forms / sizeof forms[0])

static void explain_key(const char *key, const struct fc_task_form *form, farcall_error **error) {
    const struct fc_option *option = fc_option_find(key, strlen(key), ~0u, NULL);
    unsigned groups = fc_command_groups(form ? form->key : NULL, NULL) & ~GROUPS_OF_WHOLE_RUN;
    struct fc_nearest nearest = fc_nearest_to(key, strlen(key));
    fc_nearest_consider(&nearest, "id", strlen("id"));
    fc_nearest_consider(&nearest, "after", strlen("after"));
    for (size_t i = 0; i < FORM_COUNT; i++) {
        fc_nearest_consider(&nearest, forms[i]->key, strlen(forms[i]->key));
        fc_nearest_consider(&nearest, forms[i]->extra, strlen(forms[i]->extra));
    }
    for (size_t i = 0; i < FC_OPTION_IDS; i++)
        if (fc_options[i].group & groups)
            fc_nearest_consider(&nearest, fc_options[i].name, strlen(fc_options[i].name));
    if (option && option->group & GROUPS_OF_WHOLE_RUN & ~FC_GROUP_INPUTS)
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "\"%s\" is not one task's to choose; give --%s on the command line", key, key);
    else if (form && (option || strcmp(key, "args") == 0 || strcmp(key, "cwd") == 0))
        fc_error_set(error, FARCALL_BAD_INPUT, "\"%s\" does not apply to \"%s\"", key, form->key);
    else if (!*nearest.best)
        fc_error_set(
            error, FARCALL_BAD_INPUT,
            "unknown key \"%.200s\". A task has \"reduce\", \"call\" or \"exec\", and may have "
            "\"id\", \"after\" and that command's long flags",
            key);
    else if (strcmp(key, nearest.best) != 0)
        fc_error_set(error, FARCALL_BAD_INPUT, "unknown key \"%.200s\"; did you mean \"%s\"?", key,
                     nearest.best);
}

static const struct fc_task_form *find_form(const farcall_value *task, farcall_error **error) {
    const struct fc_task_form *found = NULL;
    for (size_t i = 0; i < FORM_COUNT; i++) {
        const struct fc_task_form *form = forms[i];
        if (farcall_value_type(farcall_value_get(task, form->key)) == FARCALL_NIL)
            continue;
        if (found) {
            fc_error_set(error, FARCALL_BAD_INPUT,
                         "a task cannot have both \"%s\" and \"%s\"; give each its own line",
                         found->key, form->key);
            return NULL;
        }
        found = form;
    }
    for (size_t i = 0; !found && farcall_value_key(task, i); i++)
        explain_key(farcall_value_key(task, i), NULL, error);
    if (!found)
        fc_error_set(error, FARCALL_BAD_INPUT, "a task needs \"reduce\", \"call\" or \"exec\"");
    return found;
}

/* A table that was exported has every key in every line, and null where one does not apply. */
static bool is_option_key(const farcall_value *task, size_t index,
                          const struct fc_task_form *form) {
    const char *key = farcall_value_key(task, index);
    return !fc_is_same_text(key, form->key) && !fc_is_same_text(key, form->extra) &&
           !fc_is_same_text(key, "id") && !fc_is_same_text(key, "after") &&
           farcall_value_type(farcall_value_at(task, index)) != FARCALL_NIL;
}

/* Leaves *options NULL for a task that has none of its own, as most have. */
static bool read_options(farcall_options **options, const farcall_value *task,
                         const struct fc_task_form *form, const farcall_options *defaults,
                         farcall_error **error) {
    for (size_t i = 0; i < farcall_value_length(task); i++) {
        if (!is_option_key(task, i, form))
            continue;
        const char *key = farcall_value_key(task, i);
        unsigned groups = fc_command_groups(form->key, NULL) & ~GROUPS_OF_WHOLE_RUN;
        const struct fc_option *option = fc_option_find(key, strlen(key), groups, NULL);
        if (!option) {
            explain_key(key, form, error);
            return false;
        }
        if (!*options && !(*options = farcall_options_copy(defaults)))
            return fc_fail_no_memory(error);
        if (!fc_options_add_value(*options, option, farcall_value_at(task, i), error))
            return false;
        if (option->id == FC_OPT_OUTPUT && form == &fc_reduce_form &&
            !fc_answer_file_check_name(fc_option_text(*options, FC_OPT_OUTPUT), error))
            return false;
    }
    return true;
}

farcall_job *farcall_job_from_task(const farcall_value *task, const farcall_options *defaults,
                                   farcall_error **error) {
    const struct fc_task_form *form = find_form(task, error);
    farcall_options *options = NULL;
    farcall_error *cause = NULL;
    farcall_job *job = form && read_options(&options, task, form, defaults, error)
                           ? form->make(task, options ? options : defaults, &cause)
                           : NULL;
    if (cause)
        fc_blame_key(form->key, cause, error);
    farcall_options_free(options);
    return job;
}

farcall_sweep *farcall_sweep_from_task(const farcall_value *task, const farcall_options *defaults,
                                       farcall_error **error) {
    const struct fc_task_form *form = find_form(task, error);
    struct fc_buffer operations = {0};
    farcall_options *options = NULL;
    farcall_error *cause = NULL;
    farcall_sweep *sweep = NULL;
    if (form && read_options(&options, task, form, defaults, error) &&
        fc_task_operations(&operations, task, &cause))
        sweep =
            farcall_sweep_new(fc_buffer_text(&operations), options ? options : defaults, &cause);
    if (cause)
        fc_blame_key("reduce", cause, error);
    farcall_options_free(options);
    fc_buffer_release(&operations);
    return sweep;
}
