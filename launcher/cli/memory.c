#include "launcher/cli/cli.h"

#include <stdlib.h>
#include <unistd.h>

/* The janitor gives the allocation back. */
void *cli_allocated(void *memory) {
    if (memory)
        return memory;
    cli_notice(NULL, FARCALL_NOTE, "error: out of memory");
    _exit(1);
}

char **cli_argv(const struct fc_words *words) {
    return words->failed ? cli_allocated(NULL) : words->items;
}

void *cli_grow(void *items, size_t *capacity, size_t count, size_t item_size) {
    if (count <= *capacity)
        return items;
    *capacity = count + count / 2 + 16;
    return cli_allocated(reallocarray(items, *capacity, item_size));
}
