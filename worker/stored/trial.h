/* What cuRAND's device generator must show before its samples are used. */
#ifndef FC_WORKER_STORED_TRIAL_H
#define FC_WORKER_STORED_TRIAL_H

#include "worker/cpu/cpu.h"
#include "worker/stored/bay.h"

/* A jump and a second call both continue what one call gives, uniforms are the host generator's,
 * and the bay reduces as the CPU does. The bay is prepared for an order of cuRAND's. */
bool fc_trial_pass(struct fc_bay *bay, const struct fc_cpu *cpu, farcall_error **error);

#endif
