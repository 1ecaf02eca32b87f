/* The flags that the user gives Slurm, as options of Farcall's or in --slurm-args. Both mean the
 * same, and --slurm-args wins because it comes last on Slurm's command line. */
#ifndef FC_PROVIDERS_SLURM_FLAGS_H
#define FC_PROVIDERS_SLURM_FLAGS_H

#include "launcher/options/options.h"
#include "proto/support/words.h"

/* Lists them in the order in which they are passed on. */
void fc_flags_list(const farcall_options *options, struct fc_words *flags);

/* The value of the last flag of this long name, or of its letter; NULL if there is none. */
const char *fc_flags_value(const struct fc_words *flags, const char *name);

/* Whether a word matches one of the shell patterns, which are between spaces. */
bool fc_flags_match(const struct fc_words *flags, const char *patterns);

/* Removes the flags of these names, which are between spaces, with their values. */
void fc_flags_drop(struct fc_words *flags, const char *names);

#endif
