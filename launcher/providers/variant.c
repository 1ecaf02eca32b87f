#include "launcher/providers/variant.h"

#include <stdlib.h>

struct fc_request *fc_variant_new(const struct fc_request *usual) {
    struct fc_request *variant = malloc(sizeof *variant);
    if (!variant)
        return NULL;
    *variant = *usual;
    variant->slurm_flags = (struct fc_words){0};
    variant->options = farcall_options_copy(usual->options);
    if (variant->options)
        return variant;
    free(variant);
    return NULL;
}

void fc_variant_free(struct fc_request *variant) {
    if (!variant)
        return;
    farcall_options_free(variant->options);
    fc_words_release(&variant->slurm_flags);
    free(variant);
}
