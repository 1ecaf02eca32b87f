/* Summaries as values: the form in which they cross the wire, and in which journals store them. */
#ifndef FC_PROTO_SUMMARY_VALUE_H
#define FC_PROTO_SUMMARY_VALUE_H

#include "kernels/summary.h"
#include "proto/value.h"

/* Carries the summary's exact sums, which leaves their values as they are. */
farcall_value *fc_summary_to_value(struct fc_summary *summary);

/* Overwrites `summary`, which was made with the job's bin count. False if the value is not one. */
bool fc_summary_from_value(const farcall_value *value, struct fc_summary *summary);

#endif
