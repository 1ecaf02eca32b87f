#include "launcher/options/options.h"

#include "launcher/options/nearest.h"
#include "launcher/options/numbers.h"
#include "proto/support/files.h"
#include "proto/support/words.h"
#include "proto/value.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* So many settings can be added to a copy before it has to grow. */
#define SPARE_SETTINGS 8

farcall_options *farcall_options_new(void) {
    return farcall_options_copy(NULL);
}

static void release(struct fc_setting *setting) {
    if (!fc_drop_reference(&setting->references))
        return;
    if (setting->memo)
        setting->free_memo(setting->memo);
    free(setting->path);
    free(setting);
}

void farcall_options_free(farcall_options *options) {
    if (!options)
        return;
    for (size_t i = 0; i < options->count; i++)
        release(options->settings[i]);
    free(options->settings);
    free(options);
}

/* The count of settings if there is none. */
static size_t find_last(const farcall_options *options, enum fc_option_id id) {
    for (size_t i = options->count; i-- > 0;)
        if (options->settings[i]->option->id == id)
            return i;
    return options->count;
}

void fc_options_remove_at(farcall_options *options, size_t position) {
    assert(position < options->count);
    enum fc_option_id id = options->settings[position]->option->id;
    release(options->settings[position]);
    for (options->count--; position < options->count; position++)
        options->settings[position] = options->settings[position + 1];
    if (find_last(options, id) == options->count)
        options->present[id / 64] &= ~(UINT64_C(1) << id % 64);
}

void fc_options_unset(farcall_options *options, enum fc_option_id id) {
    if (fc_option_has(options, id))
        fc_options_remove_at(options, find_last(options, id));
}

static bool reserve(farcall_options *options, size_t capacity) {
    struct fc_setting **settings =
        reallocarray(options->settings, capacity, sizeof(struct fc_setting *));
    if (!settings)
        return false;
    options->settings = settings;
    options->capacity = capacity;
    return true;
}

/* Takes over a reference, even if it fails. */
static bool append(farcall_options *options, struct fc_setting *setting) {
    enum fc_option_id id = setting->option->id;
    if (options->count == options->capacity && !reserve(options, 2 * options->capacity)) {
        release(setting);
        return false;
    }
    if (!setting->option->repeats)
        fc_options_unset(options, id);
    options->settings[options->count++] = setting;
    options->present[id / 64] |= UINT64_C(1) << id % 64;
    return true;
}

static struct fc_setting *share(struct fc_setting *setting) {
    atomic_fetch_add_explicit(&setting->references, 1, memory_order_relaxed);
    return setting;
}

bool fc_options_share(farcall_options *options, struct fc_setting *setting) {
    return append(options, share(setting));
}

farcall_options *farcall_options_copy(const farcall_options *options) {
    static const farcall_options none;
    const farcall_options *original = options ? options : &none;
    farcall_options *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *original;
    copy->settings = NULL;
    if (!reserve(copy, original->count + SPARE_SETTINGS)) {
        free(copy);
        return NULL;
    }
    for (size_t i = 0; i < original->count; i++)
        copy->settings[i] = share(original->settings[i]);
    return copy;
}

static bool read_choice(const char *choices, const char *text, uint64_t *position,
                        farcall_error **error) {
    struct fc_nearest nearest = fc_nearest_to(text, strlen(text));
    int found = fc_find_choice(choices, &nearest);
    *position = (uint64_t)found;
    return found >= 0 || fc_fail(error, FARCALL_BAD_INPUT, "not one of %s%s", choices,
                                 fc_nearest_question(&nearest, ""));
}

static bool check_words(const char *text, farcall_error **error) {
    struct fc_words words = {0};
    bool closed = fc_words_split(&words, text);
    fc_words_release(&words);
    return closed || fc_fail(error, FARCALL_BAD_INPUT, "a quote is not closed");
}

static bool read_value(struct fc_setting *setting, const char *text, farcall_error **error) {
    const struct fc_option *option = setting->option;
    switch (option->type) {
    case FC_SWITCH:
        return read_choice("false|true", text, &setting->whole, error);
    case FC_CHOICE:
        return read_choice(option->value, text, &setting->whole, error);
    case FC_WHOLE:
        return fc_parse_whole(text, option->least, option->most, &setting->whole, error);
    case FC_REAL:
        return fc_parse_real(text, &setting->real, error);
    case FC_DURATION:
        setting->real = INFINITY;
        return (option->may_be_never && strcmp(text, "never") == 0) ||
               fc_parse_duration(text, &setting->real, error);
    case FC_WORDS:
        return check_words(text, error);
    case FC_FORM:
        return option->check(text, error);
    default:
        return *text || fc_fail(error, FARCALL_BAD_INPUT, "it cannot be empty");
    }
}

/* NULL when out of memory. */
static struct fc_setting *make_setting(const struct fc_setting *read, const char *text) {
    size_t size = strlen(text) + 1;
    struct fc_setting *setting = malloc(sizeof *setting + size);
    if (!setting)
        return NULL;
    *setting = (struct fc_setting){
        .references = 1, .option = read->option, .whole = read->whole, .real = read->real};
    memcpy(setting->text, text, size);
    if (read->option->type != FC_PATH || (setting->path = fc_absolute_path(text)))
        return setting;
    free(setting);
    return NULL;
}

bool fc_options_add(farcall_options *options, const struct fc_option *option, const char *text,
                    farcall_error **error) {
    struct fc_setting setting = {.option = option};
    farcall_error *cause = NULL;
    if (!text && option->type != FC_SWITCH)
        return fc_fail(error, FARCALL_BAD_INPUT, "--%s needs a value: --%s %s", option->name,
                       option->name, option->value);
    text = text ? text : "true";
    if (!read_value(&setting, text, &cause)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "--%s '%.200s': %s", option->name, text,
                     farcall_error_message(cause));
        farcall_error_free(cause);
        return false;
    }
    if (option->type == FC_SWITCH && !setting.whole) {
        fc_options_unset(options, option->id);
        return true;
    }
    struct fc_setting *made = make_setting(&setting, text);
    return (made && append(options, made)) || fc_fail_no_memory(error);
}

bool fc_options_add_whole(farcall_options *options, const struct fc_option *option, uint64_t number,
                          farcall_error **error) {
    char room[FC_WHOLE_TEXT_BYTES];
    const char *text = fc_whole_text(room, number);
    if (number < option->least || number > option->most)
        return fc_options_add(options, option, text, error); /* which says why not */
    struct fc_setting *made =
        make_setting(&(struct fc_setting){.option = option, .whole = number}, text);
    return (made && append(options, made)) || fc_fail_no_memory(error);
}

bool farcall_options_set(farcall_options *options, const char *name, const char *value,
                         farcall_error **error) {
    if (!options || !name)
        return fc_fail(error, FARCALL_BAD_INPUT, "farcall_options_set needs options and a name");
    const struct fc_option *option = fc_option_find(name, strlen(name), ~0u, error);
    if (option && option->is_commands_own && !(value && strcmp(value, "false") == 0))
        return fc_option_refuse(option, error);
    return option && fc_options_take(options, option, value, ~0u, error);
}

bool fc_option_refuse(const struct fc_option *option, farcall_error **error) {
    assert(option->call);
    return fc_fail(error, FARCALL_BAD_INPUT, "--%s would have no effect here; use %s", option->name,
                   option->call);
}

bool fc_option_is_unset(const farcall_options *options, enum fc_option_id id,
                        farcall_error **error) {
    return !fc_option_has(options, id) || fc_option_refuse(&fc_options[id], error);
}

bool fc_options_suit_job(const farcall_options *options, farcall_error **error) {
    return fc_option_is_unset(options, FC_OPT_ARRAY, error) &&
           fc_option_is_unset(options, FC_OPT_EACH_LINE, error) &&
           fc_option_is_unset(options, FC_OPT_EACH_ROW, error) &&
           fc_option_is_unset(options, FC_OPT_REPLACE, error) &&
           fc_option_is_unset(options, FC_OPT_MAX_FAILURES, error) &&
           fc_option_is_unset(options, FC_OPT_KEEP_ORDER, error) &&
           fc_option_is_unset(options, FC_OPT_DETACH, error);
}

void farcall_options_on_notice(farcall_options *options, farcall_notice_callback *callback,
                               void *context) {
    if (!options)
        return;
    options->notice = callback;
    options->notice_context = context;
}

void fc_options_notify(const farcall_options *options, farcall_level level, const char *format,
                       ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (options && options->notice)
        options->notice(options->notice_context, level, text);
}

void farcall_options_on_wait(farcall_options *options, farcall_wait_callback *callback,
                             void *context) {
    if (!options)
        return;
    options->keep_waiting = callback;
    options->wait_context = context;
}

bool fc_options_keep_waiting(const farcall_options *options) {
    return !options || !options->keep_waiting || options->keep_waiting(options->wait_context);
}

const char *farcall_options_get(const farcall_options *options, const char *name) {
    for (size_t i = options && name ? options->count : 0; i-- > 0;)
        if (fc_is_same_text(options->settings[i]->option->name, name))
            return options->settings[i]->text;
    return NULL;
}

struct fc_setting *fc_option_last_use(const farcall_options *options, enum fc_option_id id) {
    assert(fc_option_has(options, id));
    return options->settings[find_last(options, id)];
}

bool fc_option_is(const farcall_options *options, enum fc_option_id id, const char *choice) {
    const struct fc_setting *setting = fc_option_setting(options, id);
    return setting && strcmp(setting->text, choice) == 0;
}

const struct fc_option *fc_options_first_of(const farcall_options *options, unsigned groups) {
    for (size_t i = 0; options && i < options->count; i++)
        if (options->settings[i]->option->group & groups)
            return options->settings[i]->option;
    return NULL;
}
