/* How the command for an Open MPI daemon gets from rank 0 to the node that is to run it.
 *
 * Rank 0 listens on MASTER_PORT until every node has its command. Both ends hold the key of this
 * attempt (proto/grant.h). A node sends its place with a proof of that key, and gets the command
 * sealed with it, so no stranger can read a command or have one run. */
#ifndef FC_WORKER_MPI_HANDOUT_H
#define FC_WORKER_MPI_HANDOUT_H

#include "proto/grant.h"

#include <stdbool.h>
#include <stdint.h>

/* With its place after it, this is the name by which mpirun knows a node, and that of the file in
 * which mpirun's agent leaves its command. It is made up, as two nodes may be parts of one host. */
#define FC_MPI_NODE_NAME "farcall-node-"

struct fc_handout {
    int listener; /* -1 once no node is left to serve */
    unsigned waiting_nodes;
    uint8_t key[FC_MPI_KEY_BYTES];
};

/* Those that fail set errno. */

/* For rank 0. The count of nodes includes its own. */
bool fc_handout_open(struct fc_handout *handout, unsigned nodes);
void fc_handout_serve(struct fc_handout *handout, const char *folder); /* one connection */

/* For another node. The caller frees the command. EAGAIN means that it is not there yet. */
char *fc_handout_fetch(unsigned place);

#endif
