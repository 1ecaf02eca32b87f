/* One detached job's files (try.h lists them), as they were when they were last read. Other
 * processes on other hosts change them at any time, and nothing is locked. */
#ifndef FC_DETACHED_RECORD_H
#define FC_DETACHED_RECORD_H

#include "launcher/client/detached/try.h"
#include "launcher/options/options.h"
#include "proto/support/array.h"
#include "proto/support/files.h"
#include "proto/value.h"

struct fc_detached {
    unsigned long long id;
    unsigned try_number; /* the latest; 0 if there is none */
    char folder[PATH_MAX];
    farcall_value *job, *state; /* the files; `state` is NULL until the try has written it */
};

enum fc_detached_state {
    FC_DETACHED_RUNNING,
    FC_DETACHED_OK,
    FC_DETACHED_FAILED,
    FC_DETACHED_CANCELLED,
    FC_DETACHED_STOPPED /* by the loss of its workers or of its own process */
};

/* Gives the job an id and a first try, and takes over the value. Close it even after a failure. */
bool fc_detached_create(struct fc_detached *record, farcall_value *job, farcall_error **error);
bool fc_detached_open(struct fc_detached *record, uint64_t id, farcall_error **error);
void fc_detached_close(struct fc_detached *record);

/* Calls `visit` for each job, oldest first, with a record that is not loaded yet. */
bool fc_detached_each(void (*visit)(void *context, struct fc_detached *record), void *context,
                      farcall_error **error);
bool fc_detached_load(struct fc_detached *record, farcall_error **error);

bool fc_detached_claim_try(struct fc_detached *record); /* sets errno */
enum fc_detached_state fc_detached_poll(struct fc_detached *record);
bool fc_detached_ask_to_end(const struct fc_detached *record, farcall_error **error);

const char *fc_detached_path(char path[PATH_MAX], const struct fc_detached *record,
                             const char *name);
const char *fc_try_path(char path[PATH_MAX], const struct fc_detached *record, const char *name);
const char *fc_try_json_path(char path[PATH_MAX], const struct fc_detached *record);

/* A list of the whole lines of that last file. */
farcall_value *fc_try_results(const struct fc_detached *record, farcall_error **error);

farcall_value *fc_map_without(const farcall_value *map, const char *key); /* a shallow copy */
farcall_value *fc_read_json_file(const char *path);                       /* or NULL */
bool fc_write_json_file(const char *path, const farcall_value *value, farcall_error **error);

#endif
