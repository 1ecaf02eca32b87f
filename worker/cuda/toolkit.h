/* Finding the CUDA toolkit's libraries on this host, and their functions. It opens no driver. */
#ifndef FC_WORKER_TOOLKIT_H
#define FC_WORKER_TOOLKIT_H

#include <stdbool.h>
#include <stddef.h>

/* Is given a name for dlopen. Returns true to end the search. */
typedef bool fc_toolkit_visit(void *context, const char *library);

/* Offers each place where a library with one of `names` (NULL ends them) may be, best first: under
 * `cuda_home` alone if that is not NULL, else FC_TOOLKIT_PLACES. A path is offered only if it
 * exists, a bare name always. Returns whether `visit` ended the search. */
bool fc_toolkit_search(const char *cuda_home, const char *const *names, fc_toolkit_visit *visit,
                       void *context);

#define FC_TOOLKIT_PLACES                                                                          \
    "the loader's path, CUDA_HOME, beside nvcc, the usual install folders, and conda and pip "     \
    "environments"

struct fc_symbol {
    const char *name; /* NULL ends a list */
    size_t offset;    /* of its function pointer in the table */
};

/* Fills in every function that the library has. Returns the first name that it lacks, or NULL. */
const char *fc_library_bind(void *library, const struct fc_symbol *symbols, void *table);

/* The file that the loader chose. It lives while the library is open. */
const char *fc_library_path(void *library);

/* The two halves of a CUDA version such as 12040, as arguments for "%d.%d". */
#define FC_VERSION_PARTS(version) (version) / 1000, (version) % 1000 / 10

#endif
