/* --hostfile: the hosts for mpirun. Open MPI's own reader refuses a file that Windows has saved,
 * and would not tell how many workers to expect. */
#ifndef FC_PROVIDERS_MPI_HOSTFILE_H
#define FC_PROVIDERS_MPI_HOSTFILE_H

#include "proto/error.h"
#include "proto/support/buffer.h"

struct fc_hosts {
    struct fc_buffer list; /* as `mpirun --host` takes it; for the caller to release */
    unsigned slots;
};

/* Each line is HOST, HOST:N or HOST slots=N. A host's lines add up. */
bool fc_hostfile_read(const char *path, struct fc_hosts *hosts, farcall_error **error);

#endif
