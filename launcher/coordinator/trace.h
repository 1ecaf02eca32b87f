/* --trace: a timeline of tasks, in Chrome's trace format, with a row for each worker. */
#ifndef FC_COORDINATOR_TRACE_H
#define FC_COORDINATOR_TRACE_H

#include <farcall.h>
#include <stdio.h>

enum fc_trace_outcome {
    FC_TRACE_OK,
    FC_TRACE_FAILED,
    FC_TRACE_CANCELLED,
    FC_TRACE_LOST, /* with its executor */
    FC_TRACE_OUTCOMES
};

/* One task's time on one worker. It travels to an attached process as bytes, any pattern of which
 * can be read. A change to it takes a new FC_ATTACH_REVISION. */
struct fc_trace_event {
    double start, end;              /* on the coordinator's clock */
    uint64_t worker, job;           /* their numbers */
    uint64_t first_sample, samples; /* 0 for a job that is not split */
    uint64_t slot;                  /* of that worker, numbered from 1 in the pool; or 0 */
    uint32_t outcome, on_gpu;
    char title[56], host[64]; /* which need not end with a NUL */
};

/* All zero is no trace. */
struct fc_trace {
    FILE *file;
    const farcall_options *options;
    double origin; /* the time that is shown as 0 */
    uint64_t events;
    uint8_t *named; /* by row, whether its name has been written */
    size_t named_count;
};

/* Does nothing without the option. A path that cannot be written is FARCALL_BAD_INPUT. */
bool fc_trace_open(struct fc_trace *trace, const farcall_options *options, farcall_error **error);
void fc_trace_add(struct fc_trace *trace, const struct fc_trace_event *event);

/* False if the bytes are no event. */
bool fc_trace_add_relayed(struct fc_trace *trace, const farcall_value *bytes);
void fc_trace_flush(struct fc_trace *trace);
void fc_trace_close(struct fc_trace *trace);

#endif
