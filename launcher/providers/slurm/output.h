/* Reading what Slurm's commands print, among whatever a site's wrappers add. No I/O. */
#ifndef FC_PROVIDERS_SLURM_OUTPUT_H
#define FC_PROVIDERS_SLURM_OUTPUT_H

#include "launcher/net/endpoint.h"
#include "proto/support/buffer.h"

#include <time.h>

/* Marks the lines that Farcall asked for. */
#define FC_SLURM_MARK "|farcall|"

/* TimeLeft is left out because it misses an end time that was changed. */
#define FC_JOB_FORMAT "JobID:" FC_SLURM_MARK ",State:|,StartTime:|,EndTime:|,exit_code:|,Reason:|"

/* From here on, a job's "signal" is part of an error number of Slurm's own. */
#define FC_NOT_A_SIGNAL 32

struct fc_slurm_job {
    char id[32], state[32], reason[160];
    time_t start, end; /* estimates until they have come; 0 for unknown or never */
    int exit_code, signal;
};

/* Reads the next job of a listing and steps past it. False when there is none. */
bool fc_read_job(const char **listing, struct fc_slurm_job *job);

bool fc_job_is(const struct fc_slurm_job *job, const char *state);
bool fc_job_has_ended(const struct fc_slurm_job *job);

/* What to change in a request that waits for a reason that time will not cure; else NULL. */
const char *fc_job_hopeless(const struct fc_slurm_job *job);

/* "Slurm job 12 is waiting in the queue (Priority); estimated start …", or how it ended. */
void fc_describe_job(const struct fc_slurm_job *job, struct fc_buffer *text);

/* Whether squeue's listing is complete, even if it failed because the one job has been purged.
 * The status is waitpid's, or -1 if that is unknown. */
bool fc_listing_is_complete(const char *output, int status);

struct fc_submission {
    char id[32], cluster[64];
};

/* Finds the job id in sbatch's output. */
bool fc_read_submission(const char *output, struct fc_submission *submission);

/* Whether a command failed for want of an answer, so that Slurm may have acted all the same. */
bool fc_slurm_was_silent(const char *output);

/* Whether it failed because the controller is away or busy, which passes. */
bool fc_slurm_was_away(const char *output);

/* The tasks in "srun: error: gpu1: tasks 0-1,4: Exited with exit code 3", as "0-1,4". */
bool fc_read_ended_tasks(const char *line, char tasks[256]);

/* Any port where the site sets no SrunPortRange. */
struct fc_port_range fc_read_srun_ports(const char *configuration);

bool fc_read_node_has_gpus(const char *output);

/* Adds a command's lines, indented, to a message. Many workers tend to say the same thing. */
void fc_add_distinct_lines(struct fc_buffer *text, const char *output);

#endif
