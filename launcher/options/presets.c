/* --preset NAME: flags from a file. They give way to those set directly, before or after. */
#include "launcher/options/options.h"
#include "launcher/options/slurm_flags.h"
#include "launcher/options/text_file.h"
#include "proto/support/files.h"
#include "proto/support/text.h"
#include "proto/support/words.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool asks_for_gpus(const struct fc_setting *setting) {
    enum fc_option_id id = setting->option->id;
    return id == FC_OPT_GPUS || id == FC_OPT_GPUS_PER_NODE || id == FC_OPT_GPUS_PER_TASK ||
           (id == FC_OPT_GRES && strstr(setting->text, "gpu"));
}

static bool names_source(const struct fc_setting *setting) {
    enum fc_option_id id = setting->option->id;
    return id == FC_OPT_EXPR || id == FC_OPT_KERNEL || id == FC_OPT_SOURCE;
}

/* Whether `strong` says the same thing another way, or leaves `weak` no use. */
static bool displaces(const struct fc_setting *strong, const struct fc_setting *weak) {
    if (strong->option == weak->option)
        return !strong->option->repeats ||
               strncmp(strong->text, weak->text, strcspn(weak->text, "=") + 1) == 0;
    if (strong->option->id == FC_OPT_LAUNCHER)
        return (strcmp(strong->text, "local") == 0 && weak->option->group == FC_GROUP_SLURM) ||
               (weak->option->launcher && strcmp(strong->text, weak->option->launcher) != 0);
    return (asks_for_gpus(strong) && asks_for_gpus(weak)) ||
           (names_source(strong) && names_source(weak));
}

static bool is_displaced(const farcall_options *options, const struct fc_setting *weak) {
    for (size_t i = 0; i < options->count; i++) {
        const struct fc_setting *other = options->settings[i];
        if ((!other->preset || other->preset > weak->preset) && displaces(other, weak))
            return true;
    }
    return options->turned_off[weak->option->id];
}

static void drop_displaced(farcall_options *options) {
    for (size_t i = options->presets ? options->count : 0; i-- > 0;)
        if (options->settings[i]->preset && is_displaced(options, options->settings[i]))
            fc_options_remove_at(options, i);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static void report_missing(const char *name, const char *path, farcall_error **error) {
    struct fc_buffer folder = {0}, others = {0};
    struct dirent **entries = NULL;
    fc_add_preset_folder(&folder);
    int count = scandir(fc_buffer_text(&folder), &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        fc_buffer_printf(&others, "%s%s", i ? ", " : ", or choose one of ", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    fc_error_set(error, FARCALL_BAD_INPUT, "there is no preset '%s'. Write its flags into %s%s",
                 name, path, fc_buffer_text(&others));
    fc_buffer_release(&folder);
    fc_buffer_release(&others);
}

/* What documents and web pages put in place of a shell's characters. */
static const char *lookalike(const char *at, bool starts_word) {
    if (fc_starts_with(at, "\u00a0"))
        return "a no-break space; type a plain one";
    if (fc_starts_with(at, "\u2018") || fc_starts_with(at, "\u201c"))
        return "a curly quote; type ' or \"";
    if (starts_word && (fc_starts_with(at, "\u2013") || fc_starts_with(at, "\u2014")))
        return "a long dash; type --";
    return NULL;
}

static bool continues(const char *at) {
    return at[0] == '\\' && at[1 + strspn(at + 1, " \t")] == '\n';
}

/* Copies the line at `*rest` without its comment, and steps past it. A quote or a last backslash
 * joins lines, and ~/ at a word's start becomes the home folder. */
static bool copy_next_line(const char **rest, struct fc_buffer *line, farcall_error **error) {
    const char *at = *rest, *home = getenv("HOME");
    char quote = 0;
    for (bool starts_word = true; *at && (quote || *at != '\n');) {
        if (!quote && lookalike(at, starts_word))
            return fc_fail(error, FARCALL_BAD_INPUT, "it has %s", lookalike(at, starts_word));
        if (!quote && starts_word && *at == '#') {
            at += strcspn(at, "\n");
        } else if (quote != '\'' && continues(at)) {
            at = strchr(at, '\n') + 1;
        } else if (!quote && starts_word && home && fc_starts_with(at, "~/")) {
            fc_quote_word(line, home);
            at++;
        } else {
            size_t size = quote != '\'' && at[0] == '\\' && at[1] ? 2 : 1;
            if (*at == quote || (!quote && strchr("'\"", *at)))
                quote = quote ? 0 : *at;
            starts_word = *at == ' ' || *at == '\t';
            fc_buffer_add(line, at, size);
            at += size;
        }
    }
    *rest = at + (*at == '\n');
    return !quote || fc_fail(error, FARCALL_BAD_INPUT, "a quote is not closed");
}

static bool check_words(const char *line, farcall_error **error) {
    struct fc_words words = {0};
    fc_words_split(&words, line);
    const char *first = words.count ? words.items[0] : "-";
    int length = (int)strcspn(first, "=:");
    bool good = !fc_option_find(first, (size_t)length, ~0u, NULL) ||
                fc_fail(error, FARCALL_BAD_INPUT,
                        "write it as on the command line, as in `--%.*s VALUE`", length, first);
    if (*first != '-')
        good =
            fc_fail(error, FARCALL_BAD_INPUT,
                    "'%.100s' is not an option. A preset holds flags and #SBATCH lines; commands "
                    "for the nodes go in --setup '...'",
                    first);
    for (size_t i = 0; i < words.count; i++)
        if (strcmp(words.items[i], "--preset") == 0 || fc_starts_with(words.items[i], "--preset="))
            good = fc_fail(error, FARCALL_BAD_INPUT,
                           "a preset cannot name another; give --preset twice instead");
    fc_words_release(&words);
    return good;
}

static bool read_directive(farcall_options *flags, struct fc_directives *header, const char **at,
                           farcall_error **error) {
    struct fc_buffer line = {0};
    bool good = copy_next_line(at, &line, error) &&
                fc_directives_read(header, fc_buffer_text(&line), error);
    fc_buffer_reset(&line);
    fc_quote_words(&line, header->own.items);
    if (line.failed || header->own.failed)
        good = fc_fail_no_memory(error);
    good = good && fc_options_read_text(flags, fc_buffer_text(&line), error);
    fc_words_release(&header->own);
    fc_buffer_release(&line);
    return good;
}

/* They go before the preset's own --slurm-args, which then win. */
static bool pass_on_directives(farcall_options *flags, const struct fc_words *passed,
                               farcall_error **error) {
    const char *own = fc_option_text(flags, FC_OPT_SLURM_ARGS);
    struct fc_buffer all = {0};
    if (!passed->count && !passed->failed)
        return true;
    fc_quote_words(&all, passed->items);
    if (own)
        fc_buffer_printf(&all, " %s", own);
    bool good = all.failed || passed->failed
                    ? fc_fail_no_memory(error)
                    : fc_options_add(flags, &fc_options[FC_OPT_SLURM_ARGS], all.data, error);
    fc_buffer_release(&all);
    return good;
}

static bool read_line(farcall_options *flags, struct fc_directives *header, const char **at,
                      farcall_error **error) {
    struct fc_buffer line = {0};
    const char *directive = fc_directive_in(*at);
    if (directive) {
        *at = directive;
        return read_directive(flags, header, at, error);
    }
    bool good = copy_next_line(at, &line, error) && check_words(fc_buffer_text(&line), error) &&
                fc_options_read_text(flags, fc_buffer_text(&line), error);
    fc_buffer_release(&line);
    return good;
}

static bool read_file(farcall_options *flags, const char *path, unsigned groups,
                      farcall_error **error) {
    struct fc_directives header = {.is_for_batch_job = groups != ~0u && (groups & FC_GROUP_BATCH)};
    struct fc_buffer text = {0};
    farcall_error *cause = NULL;
    if (!fc_read_text_file(path, &text, &cause))
        fc_error_set(error, FARCALL_BAD_INPUT, "cannot read the preset %s: %s", path,
                     farcall_error_message(cause));
    unsigned number = 1;
    for (const char *at = fc_buffer_text(&text); !cause && *at;) {
        const char *start = at;
        if (!read_line(flags, &header, &at, &cause))
            fc_error_set(error, farcall_error_status(cause), "%s:%u: %s", path, number,
                         farcall_error_message(cause));
        for (; start < at; start++)
            number += *start == '\n';
    }
    bool good = !cause && pass_on_directives(flags, &header.passed, error) &&
                (flags->count ||
                 fc_fail(error, FARCALL_BAD_INPUT, "the preset %s has no flags in it", path));
    farcall_error_free(cause);
    fc_words_release(&header.own);
    fc_words_release(&header.passed);
    fc_buffer_release(&text);
    return good;
}

static bool adopt(farcall_options *options, const farcall_options *flags, unsigned groups,
                  farcall_error **error) {
    options->presets++;
    for (size_t i = 0; i < flags->count; i++) {
        struct fc_setting *setting = flags->settings[i]; /* which no other options have yet */
        setting->preset = options->presets;
        if (setting->option->group & groups && !is_displaced(options, setting) &&
            !fc_options_share(options, setting))
            return fc_fail_no_memory(error);
    }
    return true;
}

static bool load(farcall_options *options, const char *name, unsigned groups,
                 farcall_error **error) {
    struct fc_buffer path = {0};
    farcall_options *flags = farcall_options_new();
    bool good = false;
    if (!strchr(name, '/'))
        fc_add_preset_folder(&path);
    fc_buffer_add_text(&path, name);
    if (path.failed || !flags)
        fc_error_set_no_memory(error);
    else if (!strchr(name, '/') && access(path.data, F_OK))
        report_missing(name, path.data, error);
    else
        good = read_file(flags, path.data, groups, error) && adopt(options, flags, groups, error);
    farcall_options_free(flags);
    fc_buffer_release(&path);
    return good;
}

bool fc_options_take(farcall_options *options, const struct fc_option *option, const char *text,
                     unsigned groups, farcall_error **error) {
    bool is_preset = text && *text && option->id == FC_OPT_PRESET;
    if ((is_preset && !load(options, text, groups, error)) ||
        !fc_options_add(options, option, text, error))
        return false;
    options->turned_off[option->id] = !fc_option_has(options, option->id);
    drop_displaced(options);
    return true;
}
