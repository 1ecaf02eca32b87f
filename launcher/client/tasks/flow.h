/* Results that flow into later tasks, where {"$result": ID} stands among a call's "args" or a
 * command's words. */
#ifndef FC_TASKS_FLOW_H
#define FC_TASKS_FLOW_H

#include "proto/value.h"

/* Gives the value that takes the place of a mark with this id, or NULL. */
typedef farcall_value *fc_result_filler(void *context, const farcall_value *id);

bool fc_flow_has_marks(const farcall_value *task);

/* A copy of the task with each mark filled, in order. Among a command's words, anything but text
 * becomes its JSON. NULL if the filler gives that. */
farcall_value *fc_flow_fill(const farcall_value *task, fc_result_filler *fill, void *context);

#endif
