/* The options that were set. They were checked then, so reading cannot fail, and NULL has none set.
 * One set of options serves pools and jobs, so a call passes over those that are for another. But
 * it refuses one that would make its caller expect something else to happen. */
#ifndef FC_OPTIONS_H
#define FC_OPTIONS_H

#include "launcher/options/table.h"

#include <farcall.h>
#include <stdatomic.h>

/* One use of an option. Copies of the options share it, so but for its memo it never changes. */
struct fc_setting {
    atomic_uint references;
    const struct fc_option *option;
    uint64_t whole;  /* a whole number, or a choice's position */
    double real;     /* a real number, or a duration in seconds */
    unsigned preset; /* which one it came from, counted from 1; 0 if it was set directly */
    char *path;      /* for FC_PATH, the text as an absolute path */

    /* What a higher layer has made of the setting, such as an open file, and how that is freed. */
    void *_Atomic memo;
    void (*_Atomic free_memo)(void *memo);

    char text[];
};

struct farcall_options {
    struct fc_setting **settings; /* in the order given */
    size_t count, capacity;
    uint64_t present[(FC_OPTION_IDS + 63) / 64]; /* a bit for each option that has a setting */

    farcall_notice_callback *notice;
    farcall_wait_callback *keep_waiting;
    void *notice_context, *wait_context;
    unsigned presets;
    bool turned_off[FC_OPTION_IDS]; /* switches */
    bool is_checkup;                /* workers whose GPU fails stay, on the CPU, to be asked why */
};

static inline bool fc_option_has(const farcall_options *options, enum fc_option_id id) {
    return options && (options->present[id / 64] >> id % 64 & 1);
}

/* Of an option that is set. */
struct fc_setting *fc_option_last_use(const farcall_options *options, enum fc_option_id id);

/* These give NULL, or the table's usual value, for one that is not set. They are inline, since
 * every job reads dozens of options and has few. */
static inline struct fc_setting *fc_option_setting(const farcall_options *options,
                                                   enum fc_option_id id) {
    return fc_option_has(options, id) ? fc_option_last_use(options, id) : NULL;
}

static inline const char *fc_option_text(const farcall_options *options, enum fc_option_id id) {
    const struct fc_setting *setting = fc_option_setting(options, id);
    return setting ? setting->text : NULL;
}

static inline uint64_t fc_option_whole(const farcall_options *options, enum fc_option_id id) {
    const struct fc_setting *setting = fc_option_setting(options, id);
    return setting ? setting->whole : (uint64_t)fc_options[id].usual;
}

static inline double fc_option_real(const farcall_options *options, enum fc_option_id id) {
    const struct fc_setting *setting = fc_option_setting(options, id);
    return setting ? setting->real : fc_options[id].usual;
}

/* Whether a choice was made, and is this one. */
bool fc_option_is(const farcall_options *options, enum fc_option_id id, const char *choice);

/* The first option of these groups that was set, or NULL. */
const struct fc_option *fc_options_first_of(const farcall_options *options, unsigned groups);

/* Fails if the option is set, and names the call that it is for. */
bool fc_option_is_unset(const farcall_options *options, enum fc_option_id id,
                        farcall_error **error);

/* Fails for those that ask for many jobs, or for one in another process. */
bool fc_options_suit_job(const farcall_options *options, farcall_error **error);

/* These call the options' callbacks, if they have them. */
void fc_options_notify(const farcall_options *options, farcall_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool fc_options_keep_waiting(const farcall_options *options);

void fc_options_unset(farcall_options *options, enum fc_option_id id); /* its last use */
bool fc_options_add(farcall_options *options, const struct fc_option *option, const char *text,
                    farcall_error **error);

/* The same for an FC_WHOLE whose number need not be parsed. */
bool fc_options_add_whole(farcall_options *options, const struct fc_option *option, uint64_t number,
                          farcall_error **error);

/* Adds a setting of other options. False when out of memory. */
bool fc_options_share(farcall_options *options, struct fc_setting *setting);
void fc_options_remove_at(farcall_options *options, size_t position);

/* As fc_options_add, for what the user sets: a preset brings those of its flags that are in
 * `groups`, and any other option displaces the presets' flags that it rivals. */
bool fc_options_take(farcall_options *options, const struct fc_option *option, const char *text,
                     unsigned groups, farcall_error **error);

/* Fails with the name of the call that a program should use for this option. */
bool fc_option_refuse(const struct fc_option *option, farcall_error **error);

/* Reads flags as a shell would split them, and refuses any other word. */
bool fc_options_read_text(farcall_options *options, const char *flags, farcall_error **error);

#endif
