/* What a named pool leaves in the state folder, which several hosts may share over NFS:
 *
 *     pools/NAME/ticket    its key and addresses, then its format, pid, build and host;
 *                          touched while the pool lives
 *     pools/NAME/log       what it has had to say
 *
 * A ticket is made by link() and removed under a lock made by mkdir(), which are atomic there too.
 */
#ifndef FC_STATE_RECORD_H
#define FC_STATE_RECORD_H

#include "launcher/options/forms.h"
#include "launcher/state/home.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/support/system.h"
#include "proto/ticket.h"

#include <limits.h>

#define FC_TOUCH_SECONDS 5.0

#define FC_BUILD_BYTES 48

struct fc_record {
    char name[FC_POOL_NAME_BYTES + 1], folder[PATH_MAX];
    struct fc_ticket ticket;
    char host[HOST_NAME_MAX + 1], build[FC_BUILD_BYTES];
    unsigned long pid;
    bool listens_everywhere;
    double age; /* seconds since it was touched */
};

enum fc_finding {
    FC_FOUND,
    FC_MISSING, /* with no error */
    FC_UNKNOWN  /* with one */
};

/* record.c */
bool fc_check_builds(const char *name, const char *pools, const char *clients,
                     farcall_error **error);

/* Checks the name, of which NULL is "default", and fills in that and the folder. */
bool fc_record_locate(struct fc_record *record, const char *name, farcall_error **error);
enum fc_finding fc_record_read(struct fc_record *record, farcall_error **error);
bool fc_record_publish(const struct fc_record *record, farcall_error **error);

/* False if the file is gone, or is now another pool's. */
bool fc_record_touch(const struct fc_record *record);

/* Removes the file unless it is now another pool's. */
void fc_record_remove(const struct fc_record *record);

/* reach.c */

struct fc_line {
    int socket;
    struct fc_channel channel;
};

/* Connects to the named pool. What a pool that is over has left is cleared on the way. */
enum fc_finding fc_reach(struct fc_record *record, const char *name, struct fc_line *line,
                         farcall_error **error);
void fc_line_close(struct fc_line *line);
bool fc_fail_absent(const struct fc_record *record, bool is_to_be_used, farcall_error **error);
bool fc_fail_taken(const struct fc_record *record, farcall_error **error);

#endif
