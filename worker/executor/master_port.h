/* The port on which the ranks of a task meet, when this slot has rank 0. */
#ifndef FC_WORKER_MASTER_PORT_H
#define FC_WORKER_MASTER_PORT_H

/* One that is free, and that no other slot on this host chooses while this process lives; or 0. */
unsigned fc_choose_master_port(void);

#endif
