/* Which pool a name means.
 *
 * A pool that is started in an allocation belongs to it. Its full name is the one given, followed
 * by the allocation's, as in "default.job4711". So batch jobs can neither take nor end each other's
 * pools, nor the one that the user works with. A full name means the same everywhere. */
#ifndef FC_CLIENT_NAMES_H
#define FC_CLIENT_NAMES_H

#include "launcher/options/forms.h"

enum fc_name_purpose {
    FC_TO_START,
    FC_TO_USE,
    FC_TO_END
};

struct fc_full_name {
    char text[FC_POOL_NAME_BYTES + 1];
};

/* NULL is "default". The result is `name` itself or lies in `room`. A name that is not valid is
 * left as it is, for whoever uses it to refuse. */
const char *fc_pool_full_name(const char *name, enum fc_name_purpose purpose,
                              struct fc_full_name *room);

/* Whether the present allocation has a pool of this name that has not ended. */
bool fc_allocation_has_pool(const char *name);

/* Nobody will use their names again, so the logs of allocations' pools go after a week. */
void fc_remove_old_pool_logs(void);

#endif
