/* The options by number, so that a misspelt one does not compile. The command uses these too. */
#ifndef FC_OPTIONS_IDS_H
#define FC_OPTIONS_IDS_H

enum fc_option_id {
#define FC_OPTION(id, ...) FC_OPT_##id,
#include "launcher/options/table.inc"
#undef FC_OPTION
    FC_OPTION_IDS
};

/* The choice of --launcher whose workers come and go in batch jobs. */
#define FC_BATCH_LAUNCHER "sbatch"

/* The long flag, without its dashes. */
static inline const char *fc_option_name(enum fc_option_id id) {
    static const char *const names[FC_OPTION_IDS] = {
#define FC_OPTION(id, name, ...) name,
#include "launcher/options/table.inc"
#undef FC_OPTION
    };
    return names[id];
}

#endif
