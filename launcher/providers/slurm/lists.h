/* Slurm's lists of resources, hosts and indices, as users write them and as its commands print
 * them. A list ends at a space or a line's end. Counts stop at a million, and never wrap around. */
#ifndef FC_PROVIDERS_SLURM_LISTS_H
#define FC_PROVIDERS_SLURM_LISTS_H

#include "proto/support/words.h"

/* How many of one resource a list such as "gpu:a100:2(IDX:0,2),tmp:10G" has. Without a name, the
 * list has no names either, as in "a100:2,v100:1". Without a type, all types count. */
unsigned fc_count_resource(const char *list, const char *name, const char *type);

/* The GPUs in "2", "a100:2,v100:1" or, among other resources, "gpu:2,tmp:10G". */
unsigned fc_count_gpus(const char *list, bool among_others);

/* Shards and MPS shares, by which several jobs use one GPU. */
unsigned fc_count_gpu_parts(const char *list);

/* Adds the type of each GPU item, which is "" where it names none. */
void fc_add_gpu_types(struct fc_words *types, const char *list, bool among_others);

/* Adds the items that are not GPUs, with commas between them. */
void fc_add_other_resources(struct fc_buffer *others, const char *list);

size_t fc_count_items(const char *list);
bool fc_list_has_item(const char *list, const char *item, size_t length);

/* How many numbers "0-3,8" stands for. */
unsigned fc_count_indices(const char *list);

/* Adds up to `most` of the names in a list such as "a[08-10,12],b". */
void fc_expand_hosts(struct fc_words *names, const char *list, size_t most);

#endif
