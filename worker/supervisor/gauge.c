#include "worker/supervisor/gauge.h"

#include "proto/value.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The last child may have been reaped with a dead executor's leavings. */
pid_t fc_gauge_fork(pid_t *child) {
    siginfo_t end;
    if (*child > 0 && waitid(P_PID, (id_t)*child, &end, WEXITED | WNOHANG | WNOWAIT) == 0)
        return -1;
    return *child = fork();
}

void fc_gauge_read(const farcall_value *request, struct fc_gpu_readings *readings) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fc_nvml_read(fc_get_text(request, "uuid"), fc_get_text(request, "names"), readings);
    _exit(0);
}

bool fc_gauge_send(struct fc_link *link, const struct fc_gpu_readings *readings) {
    farcall_value *list = farcall_value_list();
    for (unsigned i = 0; i < readings->count && i < FC_MOST_READINGS; i++) {
        const struct fc_gpu_reading *reading = &readings->gpus[i];
        farcall_value *map = farcall_value_map();
        fc_put_count(map, "used_memory", reading->used_memory);
        if (reading->load < 0)
            fc_put_text(map, "load", NULL);
        else
            fc_put_real(map, "load", reading->load / 100.0);
        farcall_value_append(list, map);
    }
    return fc_link_send(link, (struct fc_message){.type = FC_GAUGED, .body = list});
}
