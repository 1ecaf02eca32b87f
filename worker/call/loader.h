/* Users' libraries in an executor. None is ever unloaded: its threads, exit handlers and kernels
 * may be known to others. So forgetting one that is loaded frees nothing, and it keeps its state
 * for when it is received again. Only the bytes of one that was never loaded are freed. An
 * executor that has loaded too many ends itself. */
#ifndef FC_WORKER_LOADER_H
#define FC_WORKER_LOADER_H

#include "proto/error.h"
#include "proto/value.h"

#include <farcall/plugin.h>

/* What a plug-in keeps between calls, by name. NULL is an empty list. */
struct fc_state;

/* Destroys what the name held, unless that is `data`. NULL data frees the name. Without memory it
 * destroys `data` too, and fails. */
bool fc_state_keep(struct fc_state **states, const char *name, void *data,
                   void (*destroy)(void *data));
void *fc_state_recall(struct fc_state **states, const char *name);

/* Destroys all, the newest first. */
void fc_state_clear(struct fc_state **states);

struct fc_plugin {
    struct fc_plugin *next; /* among those that are loaded */
    farcall_value *hash, *path;
    farcall_value *contents; /* until it is loaded */
    size_t size;
    void *handle;
    struct fc_state *states;
    struct fc_callee *callees;
};

struct fc_callee {
    struct fc_callee *next;
    const char *name; /* the end of the symbol */
    struct fc_plugin *plugin;
    farcall_function *function;
    char symbol[];
};

/* An asset's handler, which makes a struct fc_plugin. It does not load the library: that runs the
 * user's code, for which a task must take the blame. */
void *fc_loader_receive(const farcall_value *asset);
void fc_loader_forget(void *held);

/* The first gives NULL until the second has loaded the library and found the function. */
const struct fc_callee *fc_loader_recall(const struct fc_plugin *plugin, const char *symbol);
const struct fc_callee *fc_loader_find(struct fc_plugin *plugin, const char *symbol,
                                       const char *cuda_home, farcall_error **error);

/* Destroys every library's state, and writes out the files that they left open. */
void fc_loader_finish(void);

#endif
