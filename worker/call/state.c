/* What a plug-in keeps between calls: a list of named pointers, the newest first. */
#include "worker/call/loader.h"

#include <stdlib.h>
#include <string.h>

struct fc_state {
    struct fc_state *next;
    void *data;
    void (*destroy)(void *data);
    char name[];
};

static struct fc_state **find_state(struct fc_state **link, const char *name) {
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

static void drop_state(struct fc_state **link, const void *spared) {
    struct fc_state *state = *link;
    *link = state->next;
    if (state->destroy && state->data != spared)
        state->destroy(state->data);
    free(state);
}

bool fc_state_keep(struct fc_state **states, const char *name, void *data,
                   void (*destroy)(void *data)) {
    /* The name is copied first, as it may lie in what is about to be destroyed. */
    size_t size = strlen(name) + 1;
    struct fc_state *state = data ? malloc(sizeof *state + size) : NULL;
    if (state)
        memcpy(state->name, name, size);
    struct fc_state **old = find_state(states, name);
    if (*old)
        drop_state(old, data);
    if (state) {
        state->next = *states;
        state->data = data;
        state->destroy = destroy;
        *states = state;
    } else if (data && destroy) {
        destroy(data);
    }
    return state || !data;
}

void *fc_state_recall(struct fc_state **states, const char *name) {
    const struct fc_state *state = *find_state(states, name);
    return state ? state->data : NULL;
}

void fc_state_clear(struct fc_state **states) {
    while (*states)
        drop_state(states, NULL);
}
