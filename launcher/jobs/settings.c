#include "launcher/jobs/settings.h"

#include "launcher/json/text.h"
#include "proto/error.h"
#include "proto/support/text.h"

#include <math.h>

/* JSON reads 1e9 as a double. One that is too long to be exact has lost the user's digits. */
static bool is_rounded(const farcall_value *number, const char *text) {
    return number->type == FARCALL_FLOAT && fabs(number->real) >= 0x1p53 && strcspn(text, "e") > 16;
}

/* The library's messages name flags, and a task has keys. */
void fc_blame_key(const char *key, farcall_error *cause, farcall_error **error) {
    const char *message = farcall_error_message(cause), *rest = message;
    if (fc_skip_start(&rest, "--") && fc_skip_start(&rest, key) && *rest == ' ')
        fc_error_set(error, farcall_error_status(cause), "\"%s\"%s", key, rest);
    else
        fc_error_set(error, farcall_error_status(cause), "\"%s\": %s", key, message);
    farcall_error_free(cause);
}

struct target {
    farcall_options *options;
    const struct fc_option *option;
    bool is_users; /* a program's own setting, and no task file's */
};

static void set_from_text(struct target target, const char *name, const farcall_value *value,
                          farcall_error **cause) {
    struct fc_buffer text = {0};
    if (name)
        fc_buffer_printf(&text, "%s=", name);
    bool has_text = fc_add_value_text(&text, value);
    bool is_number = value->type >= FARCALL_INT && value->type <= FARCALL_FLOAT;
    if (target.is_users && target.option->type == FC_DURATION && is_number)
        fc_buffer_add_text(&text, "s");
    if (!has_text)
        fc_error_set(cause, FARCALL_BAD_INPUT, "it must be %s",
                     target.option->type == FC_SWITCH ? "true or false" : "text or a number");
    else if (text.failed)
        fc_error_set_no_memory(cause);
    else if (target.option->type == FC_WHOLE && is_rounded(value, fc_buffer_text(&text)))
        fc_error_set(cause, FARCALL_BAD_INPUT,
                     "a number this long is rounded when it has a point or an exponent; write "
                     "only its digits");
    else if (target.is_users)
        farcall_options_set(target.options, target.option->name, fc_buffer_text(&text), cause);
    else
        fc_options_add(target.options, target.option, fc_buffer_text(&text), cause);
    fc_buffer_release(&text);
}

/* Whole numbers are what the tasks of a large file differ in, so those skip being text. */
static bool set_once(struct target target, const char *name, const farcall_value *value,
                     farcall_error **error) {
    const struct fc_option *option = target.option;
    farcall_error *cause = NULL;
    bool is_whole = value->type == FARCALL_INT && value->bits <= INT64_MAX;
    if (option->type == FC_WHOLE && is_whole && !target.is_users)
        fc_options_add_whole(target.options, option, value->bits, &cause);
    else if (option->id == FC_OPT_DATA && value->type == FARCALL_ARRAY && name)
        farcall_options_set_data(target.options, name, value, &cause);
    else
        set_from_text(target, name, value, &cause);
    if (!cause)
        return true;
    fc_blame_key(option->name, cause, error);
    return false;
}

/* A flag that may be repeated takes a list, or a map for NAME=VALUE. */
static bool set_all(struct target target, const farcall_value *value, farcall_error **error) {
    farcall_type type = farcall_value_type(value);
    if (!target.option->repeats || (type != FARCALL_LIST && type != FARCALL_MAP))
        return type == FARCALL_NIL || set_once(target, NULL, value, error);
    for (size_t i = 0; i < farcall_value_length(value); i++)
        if (!set_once(target, farcall_value_key(value, i), farcall_value_at(value, i), error))
            return false;
    return true;
}

bool fc_options_add_value(farcall_options *options, const struct fc_option *option,
                          const farcall_value *value, farcall_error **error) {
    return set_all((struct target){options, option, false}, value, error);
}

bool farcall_options_set_value(farcall_options *options, const char *name,
                               const farcall_value *value, farcall_error **error) {
    if (!options || !name || !value)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "farcall_options_set_value needs options, a name and a value");
    const struct fc_option *option = fc_option_find(name, strlen(name), ~0u, error);
    return option && fc_value_check(value, name, error) &&
           set_all((struct target){options, option, true}, value, error);
}
