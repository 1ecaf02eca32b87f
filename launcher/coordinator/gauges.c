/* How much of each worker's GPUs is in use. Workers are asked only while someone looks at the
 * pool's status, which then shows their answers to the look before. */
#include "launcher/coordinator/coordinator.h"

#include "proto/support/clock.h"

/* In seconds. */
#define SHORTEST_INTERVAL 1.0
#define SHOWN_FOR 10.0

static void ask_for_readings(struct fc_peer *peer, double now) {
    const struct fc_worker *worker = &peer->worker;
    struct fc_gauge *gauge = &peer->gauge;
    bool has_no_nvml = gauge->readings && !farcall_value_length(gauge->readings);
    double interval = has_no_nvml ? SHOWN_FOR : SHORTEST_INTERVAL;
    if (worker->state != FC_WORKING || !worker->facts.gpu_uuid || now < gauge->asked + interval)
        return;
    farcall_value *request = farcall_value_map();
    fc_put_text(request, "uuid", worker->facts.gpu_uuid);
    fc_put_text(request, "names", worker->facts.own_gpus);
    fc_connection_post(peer->supervisor, &(struct fc_message){.type = FC_GAUGE, .body = request});
    farcall_value_free(request);
    gauge->asked = now;
}

farcall_value *fc_gauge_describe(struct fc_peer *peer, double now) {
    const struct fc_gauge *gauge = &peer->gauge;
    ask_for_readings(peer, now);
    bool is_fresh = gauge->readings && now < gauge->answered + SHOWN_FOR;
    return is_fresh ? fc_value_share(gauge->readings) : farcall_value_list();
}

bool fc_gauge_take(struct fc_peer *peer, const farcall_value *readings) {
    if (farcall_value_type(readings) != FARCALL_LIST)
        return false;
    farcall_value_free(peer->gauge.readings);
    peer->gauge.readings = fc_value_share(readings);
    peer->gauge.answered = fc_now();
    return true;
}
