/* What the coordinator and a worker say to each other. A worker has two connections: its
 * supervisor's, for control, and its executor's, for tasks. Every message is a type, some numbers
 * and a value. */
#ifndef FC_PROTO_MESSAGE_H
#define FC_PROTO_MESSAGE_H

#include "proto/value.h"

#define FC_PROTOCOL_VERSION 1

/* Both ends of a connection have to be of one build. The revision counts changes to what they say
 * to each other between two versions. */
#define FC_ATTACH_REVISION 7
#define FC_BUILD FC_VERSION "/7" /* which ends in the revision */

#define FC_MESSAGE_FIELDS 5

/* Comments give the numbers and then, after a semicolon, the body. */
enum fc_message_type {
    /* supervisor to coordinator */
    FC_JOIN = 1,   /* worker id, its count of joins, its port, slot; a map: host, node, pid */
    FC_HEARTBEAT,  /* a number, which the coordinator sends back in one of its own */
    FC_TAKEN_BACK, /* the last task started, the last task dropped */
    FC_DIED,       /* the task that was running or 0, status; the cause */
    FC_PRINTED,    /* a mark or 0, bytes of them so far; whole lines that the executor wrote */
    FC_LEAVING,    /* it was told to end, and its tasks are dead */
    FC_LOCATED,    /* task, the first of the samples that it is stuck in, their number or 0 */
    FC_ENDING,     /* it was told to end, and will once its command has */
    FC_GAUGED,     /* ; a list with a map for each of its GPUs: used_memory, load */

    /* coordinator to supervisor */
    FC_START = 16, /* the last task sent before; an executor's settings and the lease's terms */
    FC_TAKE_BACK,  /* a task: drop those up to it that have not started */
    FC_ABORT,      /* a task or 0 for any, milliseconds of grace: end its executor if it runs on */
    FC_MARK_SEEN,  /* the two numbers of an FC_PRINTED */
    FC_DISMISS,    /* leave, and do not dial again */
    FC_LOCATE,     /* a task: find the samples that it is stuck in */
    FC_SIGNAL,     /* a task, a signal: send it to that task's command, if that is running */
    FC_TIME_IS_UP, /* a task: stop it, and leave the killing of a command to the batch system */
    FC_START_SLOT, /* its number, from 1: start a worker that joins as that slot of this one */
    FC_GAUGE,      /* ; a map of its first GPU's uuid and the names of all: read their use */

    /* executor to coordinator */
    FC_READY = 32, /* worker id, samples at once, whether it batches, slot, port; its device */
    FC_DONE,       /* task, nanoseconds, units that it left undone; the result */
    FC_FAILED,     /* task, status, whether it could not start; the cause, or [cause, output] */
    FC_OUTPUT,     /* task, stream, offset; a piece of a command's output (command.h) */

    /* on a connection of their own: executor to coordinator, and back */
    FC_COMPILE =
        80,  /* ; a form of `farcall-worker --compile`, two words for the target, the text */
    FC_CODE, /* status; the code, or the cause */

    /* coordinator to executor */
    FC_TASK = 48,    /* task, kind, first unit, units, fc_task_flags; what to do */
    FC_ASSET,        /* ; what later tasks will name by its hash (proto/asset.h) */
    FC_FORGET,       /* an asset's type; its hash */
    FC_DROP_HOLDING, /* its place */
    FC_GRANT,        /* to a slot, before each task; see proto/grant.h */

    /* An attached process to its pool. The first four begin a connection, and stay as they are in
     * all versions, so that any version can list and end any pool. */
    FC_ATTACH = 96, /* revision, most workers or 0, kind of device; its version, host and so on */
    FC_DESCRIBE,
    FC_DROP_CLIENT, /* a client */
    FC_DOWN,
    FC_KEEP, /* a place among its assets; the asset */
    FC_PLAN, /* ; the fc_job_header of the jobs that follow, and the ranges that are done already */
    FC_SUBMIT, /* slot, the asset's place plus 1 or 0; the spec */
    FC_EXTEND, /* slot, units in all or 0 to finish */
    FC_CANCEL, /* slot */
    FC_STOP,   /* slot */

    /* and back */
    FC_SUMMARY = 112, /* ; the answer to FC_DESCRIBE or FC_DROP_CLIENT */
    FC_ENDED,         /* status; why the connection is closed */
    FC_NOTICE,        /* level; the text */
    FC_PIECE,         /* slot, first unit, units, nanoseconds since the job began; the result */
    FC_OUTCOME,       /* slot, status, nanoseconds, retries; the output, or the cause and that */
    FC_TRACED,        /* ; an fc_trace_event, timed from the attaching */
    FC_OUTPUT_OF_JOB, /* as FC_OUTPUT, with a slot in place of the task */
    FC_HELD,          /* slot, units done or held on workers, nanoseconds since the job began */
    FC_COLLECTED, /* slot, nanoseconds since the job began; [the ranges of units, their result] */
};

/* The kinds of task, each with the executor's handler for it. They are numbered from 1. */
#define FC_TASK_KINDS(X)                                                                           \
    X(FC_TASK_REDUCE, fc_reduce_handler)                                                           \
    X(FC_TASK_SAMPLE, fc_sample_handler)                                                           \
    X(FC_TASK_CALL, fc_call_handler)                                                               \
    X(FC_TASK_EXEC, fc_exec_handler)                                                               \
    X(FC_TASK_CHECKUP, fc_checkup_handler)                                                         \
    X(FC_TASK_BENCH, fc_bench_handler)                                                             \
    X(FC_TASK_INTERPRET, fc_interpret_handler)

#define FC_NUMBER_OF_KIND(kind, handler) kind,
enum fc_task_kind {
    FC_NO_TASK,
    FC_TASK_KINDS(FC_NUMBER_OF_KIND)
};

/* What a job with no task asks of the coordinator. */
enum fc_question {
    FC_NO_QUESTION,
    FC_ASK_DEVICES,
    FC_ASK_STATUS,
    FC_ASK_LISTENING, /* these three are answered once it has happened */
    FC_ASK_READY,
    FC_ASK_ENDED,
    FC_ASK_SCALE, /* to the number of workers that is its spec */
    FC_ASK_GROW   /* by workers with the flags that are its spec */
};

enum fc_task_flags {
    FC_TASK_IS_SHORT = 1, /* answers may wait for its own */
    FC_TASK_MAY_STOP = 2, /* early, if it proves long, and answer for its first units */
    FC_TASK_MAY_JOIN = 4, /* its neighbours, to run with them in one launch */

    /* With either of these, the bits from FC_HOLDING_SHIFT on give the place of a holding. */
    FC_TASK_HOLDS = 8,    /* it adds its result to that, and answers with nil */
    FC_TASK_COLLECTS = 16 /* it has no units, answers with what is there, and empties it */
};

/* An executor keeps sums of results for this many jobs at once. See launcher/core/holding.h. */
#define FC_MOST_HOLDINGS 4
#define FC_HOLDING_SHIFT 8

/* The bits of a task's flags from here on count its earlier attempts. */
#define FC_ATTEMPT_SHIFT 16

struct fc_message {
    enum fc_message_type type;
    uint64_t fields[FC_MESSAGE_FIELDS];
    farcall_value *body; /* may be NULL */
};

#endif
