/* Reading what Slurm's commands print, among whatever a site's wrappers add. No I/O. */
#ifndef FC_PROVIDERS_SLURM_OUTPUT_H
#define FC_PROVIDERS_SLURM_OUTPUT_H

#include "launcher/net/endpoint.h"
#include "launcher/providers/slurm/job.h"

/* Marks the lines that Farcall asked for. */
#define FC_SLURM_MARK "|farcall|"

/* TimeLeft is left out because it misses an end time that was changed. */
#define FC_JOB_FORMAT                                                                              \
    "JobID:" FC_SLURM_MARK ",State:|,StartTime:|,EndTime:|,exit_code:|,Reason:|,"                  \
    "Partition:|,QOS:|,SiblingsActive:|,TimeLimit:|,MinTime:|,NumNodes:|"

/* For sinfo and for sacct. */
#define FC_PARTITION_FORMAT FC_SLURM_MARK "%R|%l|%s|%D|"
#define FC_ACCOUNT_FORMAT "JobIDRaw,State,ExitCode"

/* Reads the next job of a listing and steps past it. False when there is none. */
bool fc_read_job(const char **listing, struct fc_slurm_job *job);

/* In a federation, each cluster that may run a waiting job lists it. If this record has a hopeless
 * reason, it is replaced by one of the same job in the listing that has not. */
void fc_compare_with_siblings(struct fc_slurm_job *job, const char *listing);

/* Sets which limits the job exceeds, from sinfo's output. */
void fc_compare_with_partitions(struct fc_slurm_job *job, const char *partitions);

/* Reads the next job that has ended from sacct's output, and steps past it. */
bool fc_read_accounted_job(const char **listing, struct fc_slurm_job *job);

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

/* How long Slurm lists a job that has ended, in seconds; 0 for ever, or if that is not said. */
unsigned fc_read_min_job_age(const char *configuration);

bool fc_read_node_has_gpus(const char *output);

/* Adds a command's lines, indented, to a message. Many workers tend to say the same thing. */
void fc_add_distinct_lines(struct fc_buffer *text, const char *output);

#endif
