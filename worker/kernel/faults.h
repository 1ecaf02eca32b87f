/* The worker's side of --check: what a kernel calls when it prints, or has done something wrong. A
 * fault is put into words, with its file and line, and ends the sample by fc_guard_fail. */
#ifndef FC_WORKER_KERNEL_FAULTS_H
#define FC_WORKER_KERNEL_FAULTS_H

#include "kernels/user/check_calls.h"

extern const struct fc_check_calls fc_workers_check_calls;

#endif
