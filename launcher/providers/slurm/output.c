#include "launcher/providers/slurm/output.h"

#include "launcher/options/forms.h"
#include "launcher/providers/slurm/lists.h"
#include "proto/support/text.h"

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

/* Reads "5:00", "2:00:00" or "1-02:00:00" as seconds. Words such as UNLIMITED give 0. */
static unsigned long take_duration(const char **at) {
    char field[32], *rest = field;
    unsigned long days = 0, seconds = 0;
    take_field(at, field, sizeof field);
    if (strchr(field, '-'))
        days = strtoul(strsep(&rest, "-"), NULL, 10);
    while (rest)
        seconds = 60 * seconds + strtoul(strsep(&rest, ":"), NULL, 10);
    return days * 24 * 60 * 60 + seconds;
}

static void take_request(const char **at, struct fc_slurm_job *job) {
    char field[256];
    take_field(at, job->partitions, sizeof job->partitions);
    take_field(at, field, sizeof field);
    job->has_several_qos = strchr(field, ',') != NULL;
    take_field(at, job->clusters, sizeof job->clusters);
    unsigned long limit = take_duration(at), least = take_duration(at);
    job->least_seconds = least ? least : limit;
    take_field(at, field, sizeof field);
    job->least_nodes = strtoul(field, NULL, 10);
}

bool fc_read_job(const char **listing, struct fc_slurm_job *job) {
    for (const char *at = *listing; *at; at = *listing) {
        *listing = next_line(at);
        const char *mark =
            memmem(at, (size_t)(*listing - at), FC_SLURM_MARK, strlen(FC_SLURM_MARK));
        if (!mark)
            continue;
        *job = (struct fc_slurm_job){0};
        take_field(&at, job->id, sizeof job->id);
        at = mark + strlen(FC_SLURM_MARK);
        take_field(&at, job->state, sizeof job->state);
        job->start = take_time(&at);
        job->end = take_time(&at);
        take_exit(&at, job);
        take_field(&at, job->reason, sizeof job->reason);
        take_request(&at, job);
        if (*job->id && !job->id[strspn(job->id, DIGITS "_+")] && *job->state)
            return true;
    }
    return false;
}

/* Such as "12|CANCELLED by 1000|0:15". */
bool fc_read_accounted_job(const char **listing, struct fc_slurm_job *job) {
    for (const char *at = *listing; *at; at = *listing) {
        *listing = next_line(at);
        *job = (struct fc_slurm_job){0};
        take_field(&at, job->id, sizeof job->id);
        take_field(&at, job->state, sizeof job->state);
        job->state[strcspn(job->state, " ")] = '\0';
        take_exit(&at, job);
        if (*job->id && !job->id[strspn(job->id, DIGITS)] && fc_job_has_ended(job))
            return true;
    }
    return false;
}

/* Only the record of the cluster that took the job in names the others. */
void fc_compare_with_siblings(struct fc_slurm_job *job, const char *listing) {
    size_t records = 0;
    for (struct fc_slurm_job other; fc_job_advice(job) && fc_read_job(&listing, &other);) {
        if (strcmp(other.id, job->id) != 0 || fc_job_is(&other, "REVOKED"))
            continue;
        if (!fc_job_advice(&other) || strchr(other.clusters, ','))
            *job = other;
        records++;
    }
    job->is_hopeless_on_all_clusters = records >= fc_count_items(job->clusters);
}

/* From a job's sizes, such as "1-4" or "1-infinite", and the partition's nodes. */
static unsigned long take_most_nodes(const char **at) {
    char sizes[32], count[32];
    take_field(at, sizes, sizeof sizes);
    take_field(at, count, sizeof count);
    const char *dash = strchr(sizes, '-');
    unsigned long most = strtoul(dash ? dash + 1 : sizes, NULL, 10);
    unsigned long nodes = strtoul(count, NULL, 10);
    return most && most < nodes ? most : nodes;
}

void fc_compare_with_partitions(struct fc_slurm_job *job, const char *partitions) {
    size_t too_brief = 0, too_small = 0;
    for (const char *at = partitions; (at = strstr(at, FC_SLURM_MARK)); at = next_line(at)) {
        char name[128];
        at += strlen(FC_SLURM_MARK);
        take_field(&at, name, sizeof name);
        if (!fc_list_has_item(job->partitions, name, strlen(name)))
            continue;
        unsigned long seconds = take_duration(&at), nodes = take_most_nodes(&at);
        too_brief += seconds && seconds < job->least_seconds;
        too_small += nodes && nodes < job->least_nodes;
    }
    job->exceeds_time_limits = too_brief && too_brief == fc_count_items(job->partitions);
    job->exceeds_node_limits = too_small && too_small == fc_count_items(job->partitions);
}

bool fc_listing_is_complete(const char *output, int status) {
    if (strstr(output, "Invalid job id"))
        return true;
    return status == 0 || (status == -1 && !strstr(output, "error"));
}

static bool read_id(const char *line, struct fc_submission *submission) {
    static const char usual[] = "Submitted batch job ", elsewhere[] = " on cluster ";
    bool is_sentence = fc_starts_with(line, usual);
    const char *id = line + (is_sentence ? strlen(usual) : 0), *rest = id + strspn(id, DIGITS);
    const char *separator = is_sentence ? elsewhere : ";", *cluster = rest;
    if (fc_starts_with(rest, separator))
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

unsigned fc_read_min_job_age(const char *configuration) {
    const char *line = strstr(configuration, "\nMinJobAge");
    char seconds[10];
    if (!line || sscanf(line, " MinJobAge = %9[0-9]", seconds) != 1)
        return 0;
    return (unsigned)strtoul(seconds, NULL, 10);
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
