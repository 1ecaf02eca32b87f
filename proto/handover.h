/* The files in a pool's batch folder by which its jobs pass from a coordinator that has died to the
 * next. That one rewrites each job's key file, which supervisors read again while they dial. */
#ifndef FC_PROTO_HANDOVER_H
#define FC_PROTO_HANDOVER_H

/* A line that names the coordinator. The janitor of any other has nothing more to clean up. */
#define FC_OWNER_FILE "owner"

/* Made by the janitor of a coordinator that has died. A job that starts waits while it exists. */
#define FC_AWAY_FILE "away"

/* Set by a job's script, for a supervisor that has yet to meet a coordinator: the seconds of grace,
 * a space and the key file's path. */
#define FC_GRACE_VARIABLE "FARCALL_GRACE"

/* Begins a line for the janitor: the seconds of grace, a space and the owner's line. */
#define FC_GRACE_PREFIX '+'

#endif
