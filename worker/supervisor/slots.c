#include "worker/supervisor/slots.h"

#include "proto/support/array.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t fc_slots_fork(struct fc_slots *slots) {
    fc_slots_remain(slots);
    pid_t *processes = fc_grow(slots->processes, &slots->capacity, slots->count + 1, sizeof(pid_t));
    if (!processes) {
        errno = ENOMEM;
        return -1;
    }
    slots->processes = processes;
    pid_t child = fork();
    if (child > 0)
        processes[slots->count++] = child;
    return child;
}

/* Other code reaps children too, so one may be no child any more. */
bool fc_slots_remain(struct fc_slots *slots) {
    for (size_t i = slots->count; i-- > 0;)
        if (waitpid(slots->processes[i], NULL, WNOHANG) != 0)
            slots->processes[i] = slots->processes[--slots->count];
    return slots->count > 0;
}

void fc_slots_signal(struct fc_slots *slots, int number) {
    fc_slots_remain(slots);
    for (size_t i = 0; i < slots->count; i++)
        kill(slots->processes[i], number);
}
