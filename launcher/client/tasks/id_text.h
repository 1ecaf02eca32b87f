/* A task's id as text. The command uses this too. */
#ifndef FC_TASKS_ID_TEXT_H
#define FC_TASKS_ID_TEXT_H

#include <farcall/value.h>
#include <stdio.h>

/* A string that is not UTF-8 comes back from JSON as bytes. */
static inline const char *fc_stored_text(const farcall_value *value) {
    farcall_type type = farcall_value_type(value);
    return type == FARCALL_STRING || type == FARCALL_BYTES ? farcall_value_data(value) : "";
}

#define FC_TASK_NUMBER_BYTES 24

/* As it is written in ID.TASK, where 7 and "7" are one id. */
static inline const char *fc_task_name(char number[FC_TASK_NUMBER_BYTES], const farcall_value *id) {
    if (farcall_value_type(id) == FARCALL_INT)
        snprintf(number, FC_TASK_NUMBER_BYTES, "%lld", (long long)farcall_value_as_int(id));
    else if (farcall_value_type(id) == FARCALL_UINT)
        snprintf(number, FC_TASK_NUMBER_BYTES, "%llu",
                 (unsigned long long)farcall_value_as_uint(id));
    else
        return fc_stored_text(id);
    return number;
}

#endif
