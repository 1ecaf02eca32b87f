/* What an executor prints, on its way from a pipe to the coordinator in whole lines.
 *
 * The supervisor's connection also carries its heartbeats, so prints must never fill it. No more is
 * sent than the kernel of a suspended coordinator will take. Beyond that the pipe is left unread,
 * and the task waits as it would for any slow reader. */
#ifndef FC_WORKER_SUPERVISOR_PRINTS_H
#define FC_WORKER_SUPERVISOR_PRINTS_H

#include "worker/link.h"
#include "worker/shared.h"

struct fc_prints {
    struct fc_link *link;
    struct fc_shared *shared;
    int pipe[2]; /* the second is the executor's standard output and error */
    struct fc_buffer unfinished_line;
    uint64_t sent, confirmed; /* bytes */
};

bool fc_prints_open(struct fc_prints *prints); /* sets errno */

/* The descriptor to poll, or -1 while the coordinator is behind. */
int fc_prints_awaited(const struct fc_prints *prints);

/* These fail if the connection does. With `is_last`, an unfinished line is sent too. */
bool fc_prints_forward(struct fc_prints *prints, bool is_last);
bool fc_prints_mark(struct fc_prints *prints); /* see executor/replies.h */

void fc_prints_confirm(struct fc_prints *prints, const struct fc_message *seen);

#endif
