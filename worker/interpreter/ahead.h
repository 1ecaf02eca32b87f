/* Short requests that an interpreter is sent ahead, so that it need not wake the executor for each.
 *
 * Such tasks are not claimed yet, and one of them may prove long. So each carries a deadline, after
 * which the interpreter declines it. Until that has passed, or all are answered, the *window* is
 * open, and the supervisor takes no task back. It then closes with exactly one task that may have
 * started, which is the executor's own. Between two tasks, the window is open if and only if
 * requests are outstanding, and those are the tasks that come next. */
#ifndef FC_INTERPRETER_AHEAD_H
#define FC_INTERPRETER_AHEAD_H

#include "worker/interpreter/process.h"
#include "worker/shared.h"

/* All zero is a closed window with nothing outstanding. */
struct fc_ahead {
    struct fc_shared *shared; /* while the window is open, and else NULL */
    double deadline;
    unsigned outstanding; /* behind the executor's task */
    unsigned room;        /* for the next window, which follows what the last has had time for */
};

/* Behind the request of the task with this number, sends as many of these as there is room for. */
void fc_ahead_send(struct fc_ahead *ahead, struct fc_process *process, struct fc_shared *shared,
                   uint64_t task, const farcall_value *const *requests, unsigned count);

/* Whether the task that begins now has been sent already. */
bool fc_ahead_take(struct fc_ahead *ahead);

/* As fc_process_receive, for the executor's task, which it sends again if that was declined. */
bool fc_ahead_receive(struct fc_ahead *ahead, struct fc_process *process,
                      const farcall_value *request, struct fc_frame *frame, farcall_error **error);

#endif
