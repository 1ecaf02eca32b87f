#include "launcher/providers/slurm/output.h"

#include "launcher/options/forms.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static const char *next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

/* Copies a field without the spaces around it, and steps past its bar. */
static void take_field(const char **at, char *field, size_t size) {
    const char *start = *at + strspn(*at, " ");
    size_t length = strcspn(start, "|\n");
    *at = start + length + (start[length] == '|');
    while (length && start[length - 1] == ' ')
        length--;
    snprintf(field, size, "%.*s", (int)length, start);
}

static time_t take_time(const char **at) {
    char field[32];
    take_field(at, field, sizeof field);
    return field[strspn(field, DIGITS)] ? 0 : (time_t)strtoll(field, NULL, 10);
}

/* Slurm prints either the wait status or "CODE:SIGNAL". */
static void take_exit(const char **at, struct fc_slurm_job *job) {
    char field[32], *end;
    take_field(at, field, sizeof field);
    long number = strtol(field, &end, 10);
    job->exit_code = (int)((*end == ':' ? number : number >> 8) & 0xff);
    job->signal = (int)((*end == ':' ? strtol(end + 1, NULL, 10) : number) & 0x7f);
}

bool fc_read_job(const char **listing, struct fc_slurm_job *job) {
    for (const char *at = *listing; *at; at = *listing) {
        *listing = next_line(at);
        const char *mark =
            memmem(at, (size_t)(*listing - at), FC_SLURM_MARK, strlen(FC_SLURM_MARK));
        if (!mark)
            continue;
        take_field(&at, job->id, sizeof job->id);
        at = mark + strlen(FC_SLURM_MARK);
        take_field(&at, job->state, sizeof job->state);
        job->start = take_time(&at);
        job->end = take_time(&at);
        take_exit(&at, job);
        take_field(&at, job->reason, sizeof job->reason);
        if (*job->id && !job->id[strspn(job->id, DIGITS "_+")] && *job->state)
            return true;
    }
    return false;
}

bool fc_job_is(const struct fc_slurm_job *job, const char *state) {
    return strcmp(job->state, state) == 0;
}

static const char *ending(const struct fc_slurm_job *job) {
    static const char *const endings[][2] = {
        {"COMPLETED", "ended"},
        {"FAILED", "failed"},
        {"CANCELLED", "was cancelled"},
        {"TIMEOUT", "reached its time limit"},
        {"DEADLINE", "reached its deadline"},
        {"PREEMPTED", "was preempted"},
        {"NODE_FAIL", "lost a node"},
        {"BOOT_FAIL", "could not boot a node"},
        {"OUT_OF_MEMORY", "ran out of memory (see --mem)"},
        {"PURGED", "is no longer known to Slurm"}, /* Farcall's own word */
    };
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (fc_job_is(job, endings[i][0]))
            return endings[i][1];
    return NULL;
}

bool fc_job_has_ended(const struct fc_slurm_job *job) {
    return ending(job) != NULL;
}

/* InvalidAccount is not here: Slurm refuses a wrong account at once, and shows that reason for good
 * jobs too while it cannot look theirs up. */
const char *fc_job_hopeless(const struct fc_slurm_job *job) {
    static const char *const reasons[][2] = {
        {"PartitionTimeLimit", "ask for less --time, or another --partition"},
        {"*MaxWallDurationPerJob*", "ask for less --time, or another --qos"},
        {"PartitionNodeLimit", "ask for another number of --nodes, or another --partition"},
        {"*Max*PerJob*", "ask for less, or another --qos or --account"},
        {"*Max*PerNode*", "ask for less on each node, or another --qos or --account"},
        {"QOSMin*", "this --qos has a minimum, often of one GPU: try --device gpu"},
        {"PartitionConfig", "the partition allows no such --time or nodes; see `sinfo`"},
        {"BadConstraints", "no nodes meet the request; see `sinfo`"},
        {"AccountNotAllowed", "name another --account or --partition"},
        {"InvalidQOS", "name another --qos"},
        {"QOSNotAllowed", "name another --qos or --partition"},
        {"DependencyNeverSatisfied", "the job that it depends on has failed"},
    };
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++)
        if (fc_job_is(job, "PENDING") && fnmatch(reasons[i][0], job->reason, 0) == 0)
            return reasons[i][1];
    return NULL;
}

static void describe_wait(const struct fc_slurm_job *job, struct fc_buffer *text) {
    char start[32];
    struct tm parts;
    fc_buffer_add_text(text, "is waiting in the queue");
    if (*job->reason && strcmp(job->reason, "None") != 0)
        fc_buffer_printf(text, " (%s)", job->reason);
    if (job->start && localtime_r(&job->start, &parts) &&
        strftime(start, sizeof start, "%Y-%m-%d %H:%M", &parts))
        fc_buffer_printf(text, "; estimated start %s", start);
}

void fc_describe_job(const struct fc_slurm_job *job, struct fc_buffer *text) {
    fc_buffer_printf(text, "Slurm job %s ", job->id);
    if (fc_job_hopeless(job))
        fc_buffer_printf(text, "can never start (%s), so it was cancelled; %s", job->reason,
                         fc_job_hopeless(job));
    else if (fc_job_is(job, "PENDING"))
        describe_wait(job, text);
    else if (!ending(job))
        fc_buffer_printf(text, "is %s", job->state);
    else if (fc_job_is(job, "FAILED") && job->exit_code && !job->signal)
        fc_buffer_printf(text, "failed with status %d", job->exit_code);
    else if (fc_job_is(job, "FAILED") && job->signal && job->signal < FC_NOT_A_SIGNAL)
        fc_buffer_printf(text, "failed with signal %d", job->signal);
    else if (fc_job_is(job, "FAILED"))
        fc_buffer_printf(text, "failed (%s)", job->reason);
    else
        fc_buffer_add_text(text, ending(job));
}

bool fc_listing_is_complete(const char *output, int status) {
    if (strstr(output, "Invalid job id"))
        return true;
    return status == 0 || (status == -1 && !strstr(output, "error"));
}

static bool read_id(const char *line, struct fc_submission *submission) {
    static const char usual[] = "Submitted batch job ", elsewhere[] = " on cluster ";
    bool is_sentence = strncmp(line, usual, strlen(usual)) == 0;
    const char *id = line + (is_sentence ? strlen(usual) : 0), *rest = id + strspn(id, DIGITS);
    const char *separator = is_sentence ? elsewhere : ";", *cluster = rest;
    if (strncmp(rest, separator, strlen(separator)) == 0)
        cluster += strlen(separator);
    size_t length = strcspn(cluster, " \r\n");
    if (rest == id || rest - id > 10 || (cluster == rest && length) ||
        length >= sizeof submission->cluster || !strchr("\r\n", cluster[length]))
        return false;
    snprintf(submission->id, sizeof submission->id, "%.*s", (int)(rest - id), id);
    snprintf(submission->cluster, sizeof submission->cluster, "%.*s", (int)length, cluster);
    return true;
}

/* A banner comes before the id more often than after it, so the last line that fits counts. */
bool fc_read_submission(const char *output, struct fc_submission *submission) {
    bool found = false;
    for (const char *line = output; *line; line = next_line(line))
        found |= read_id(line, submission);
    return found;
}

static bool mentions_any(const char *output, const char *const *phrases) {
    for (; *phrases; phrases++)
        if (strcasestr(output, *phrases))
            return true;
    return false;
}

bool fc_slurm_was_silent(const char *output) {
    static const char *const phrases[] = {"timed out",
                                          "Zero Bytes",
                                          "Connection reset",
                                          "receive failure",
                                          "Unexpected message",
                                          "killed by signal",
                                          NULL};
    return mentions_any(output, phrases);
}

bool fc_slurm_was_away(const char *output) {
    static const char *const phrases[] = {"Unable to contact", "temporarily", "standby mode", NULL};
    return mentions_any(output, phrases);
}

bool fc_read_ended_tasks(const char *line, char tasks[256]) {
    return sscanf(line, "srun: error: %*[^:\n]: task%*[s ]%255[-0-9,]", tasks) == 1;
}

struct fc_port_range fc_read_srun_ports(const char *configuration) {
    struct fc_port_range ports = {0};
    const char *line = strstr(configuration, "\nSrunPortRange");
    char range[16];
    if (line && sscanf(line, " SrunPortRange = %15s", range) == 1)
        fc_parse_ports(range, &ports, NULL);
    return ports;
}

bool fc_read_node_has_gpus(const char *output) {
    const char *line = strstr(output, FC_SLURM_MARK);
    return line && strstr(line, "gpu:");
}

void fc_add_distinct_lines(struct fc_buffer *text, const char *output) {
    for (const char *line = output; *line; line = next_line(line)) {
        size_t length = strcspn(line, "\n");
        length -= length && line[length - 1] == '\r'; /* as ssh ends its lines */
        if (length && !memmem(fc_buffer_text(text), text->size, line, length))
            fc_buffer_printf(text, "\n  %.*s", (int)length, line);
    }
}
