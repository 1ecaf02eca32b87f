/* The flags of Slurm's own commands, which people type from habit and paste from job scripts. */
#ifndef FC_OPTIONS_SLURM_FLAGS_H
#define FC_OPTIONS_SLURM_FLAGS_H

#include "proto/error.h"
#include "proto/support/words.h"

/* Whether Slurm has this flag, which is given without its dashes, and --slurm-args is its place. */
bool fc_is_slurms_name(const char *name, size_t length);
bool fc_is_slurms_letter(char letter);

/* If a line is an #SBATCH directive, what follows that word; else NULL. */
const char *fc_directive_in(const char *line);

/* What the directives of a job script come to. Each word is --NAME or --NAME=VALUE. */
struct fc_directives {
    bool is_for_batch_job;  /* set by the caller: they shape one of `farcall sbatch` */
    struct fc_words own;    /* Farcall's options */
    struct fc_words passed; /* for --slurm-args */
};

/* Adds those of one directive. */
bool fc_directives_read(struct fc_directives *directives, const char *text, farcall_error **error);

#endif
