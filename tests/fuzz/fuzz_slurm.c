/* What squeue, sbatch, srun, scontrol and sinfo print, and host files. */
#include "launcher/providers/advice.h"
#include "launcher/providers/mpi/hostfile.h"
#include "launcher/providers/slurm/flags.h"
#include "launcher/providers/slurm/output.h"
#include "launcher/providers/slurm/part.h"
#include "tests/fuzz/fuzz.h"

#define DIGITS "0123456789"
#define MOST_NODES_TO_PLACE 200

static bool is_made_of(const char *text, const char *characters) {
    return *text && !text[strspn(text, characters)];
}

/* Ids go into scancel's arguments, so they must never look like anything else. */
static void read_listing(const char *text) {
    struct fc_slurm_job job, again;
    for (const char *at = text, *before = text; fc_read_job(&at, &job); before = at) {
        struct fc_buffer line = {0};
        CHECK(at > before && is_made_of(job.id, DIGITS "_+") && *job.state);
        CHECK(job.start >= 0 && job.end >= 0 && job.exit_code >= 0 && job.exit_code < 256);
        fc_compare_with_siblings(&job, text);
        fc_compare_with_partitions(&job, text);
        CHECK(!fc_job_hopeless(&job) || !fc_job_has_ended(&job));
        fc_describe_job(&job, &line);
        CHECK(strstr(line.data, job.id) && !strchr(line.data, '\n'));
        fc_buffer_reset(&line);
        fc_buffer_printf(&line, "Welcome\n%s " FC_SLURM_MARK "%s|%lld|%lld|%d:%d|%s|\n", job.id,
                         job.state, (long long)job.start, (long long)job.end, job.exit_code,
                         job.signal, job.reason);
        CHECK(fc_read_job(&(const char *){line.data}, &again) && strcmp(job.id, again.id) == 0);
        CHECK(job.start == again.start && job.end == again.end);
        CHECK(job.exit_code == again.exit_code && job.signal == again.signal);
        fc_buffer_release(&line);
    }
}

static void read_notices(const char *text) {
    struct fc_submission submission;
    struct fc_buffer lines = {0};
    char tasks[256];
    if (fc_read_submission(text, &submission))
        CHECK(is_made_of(submission.id, DIGITS) && !strpbrk(submission.cluster, " \r\n"));
    struct fc_slurm_job job;
    for (const char *at = text; fc_read_accounted_job(&at, &job);)
        CHECK(is_made_of(job.id, DIGITS) && fc_job_has_ended(&job));
    fc_read_min_job_age(text);
    if (fc_read_ended_tasks(text, tasks))
        CHECK(is_made_of(tasks, DIGITS "-,"));
    struct fc_port_range ports = fc_read_srun_ports(text);
    CHECK(ports.low <= ports.high && ports.high <= UINT16_MAX && !ports.low == !ports.high);
    CHECK(!fc_read_node_has_gpus(text) || strstr(text, "gpu"));
    fc_add_distinct_lines(&lines, text);
    size_t size = lines.size;
    fc_add_distinct_lines(&lines, text);
    CHECK(lines.size == size);
    fc_add_output_and_advice(&lines, text);
    fc_buffer_release(&lines);
}

/* Every worker is in exactly one step, and none is beyond its node's room while another has some.
 */
static void place_workers(struct fc_grant *grant, unsigned workers, unsigned siblings) {
    bool all_fit = workers <= fc_grant_room(grant);
    unsigned placed = 0;
    fc_grant_place(grant, workers);
    for (struct fc_step step; (step = fc_grant_step(grant, placed, siblings)).node_count;) {
        for (unsigned i = 0; i < step.node_count; i++) {
            const struct fc_granted_node *node = &step.nodes[i];
            CHECK(node->workers * step.node_count == step.workers && node->room);
            CHECK(!all_fit || node->workers <= node->room);
            CHECK(node->component == step.nodes->component && node->selected_gpus <= node->gpus);
        }
        CHECK(step.node_count == 1 || step.nodes->workers % siblings == 0);
        placed += step.workers;
    }
    CHECK(placed == workers);
}

static void check_counts(const struct fc_grant *grant) {
    uint64_t gpus = 0;
    bool has_fewest = false;
    for (size_t i = 0; i < grant->node_count; i++) {
        const struct fc_granted_node *node = &grant->nodes[i];
        CHECK(*node->name && strlen(node->name) < 256 && !strpbrk(node->name, " \n"));
        CHECK(node->tasks && (!node->gpus || node->gpus >= grant->fewest_gpus));
        has_fewest |= node->gpus == grant->fewest_gpus;
        gpus += node->gpus;
    }
    CHECK(gpus == grant->gpus && (has_fewest || !grant->fewest_gpus));
}

/* The first line is also read as the flags that select a part. */
static void read_grant(const char *text, size_t size) {
    struct fc_grant grant;
    struct fc_part part;
    struct fc_words flags = {0};
    farcall_error *error = NULL;
    char *first_line = strndup(text, strcspn(text, "\n"));
    fc_words_split(&flags, first_line);
    fc_part_read(&part, &flags);
    CHECK(fc_grant_read(&grant, text, part.gpu_type));
    check_counts(&grant);
    if (part.constraint && grant.node_count <= MOST_NODES_TO_PLACE)
        fc_part_apply_constraint(&part, &grant, text);
    if (grant.node_count <= MOST_NODES_TO_PLACE && fc_part_select(&part, &grant, size % 3, &error))
        place_workers(&grant, 1 + size % 13, 1 + size % 2);
    else
        CHECK(grant.node_count > MOST_NODES_TO_PLACE || *farcall_error_message(error));
    fc_flags_drop(&flags, FC_NODE_FLAGS);
    farcall_error_free(error);
    fc_words_release(&flags);
    fc_grant_release(&grant);
    free(first_line);
}

/* The list becomes an argument of mpirun, and each name in it one of ssh. */
static void read_as_hostfile(const char *data, size_t size) {
    farcall_error *error = NULL;
    struct fc_hosts hosts = {0};
    unsigned long slots = 0;
    fuzz_file("hosts", data, size);
    if (fuzz_outcome(fc_hostfile_read("hosts", &hosts, &error), &error, FARCALL_BAD_INPUT)) {
        for (char *rest = hosts.list.data, *host; (host = strsep(&rest, ","));) {
            CHECK(!strchr("-:", *host) && !strpbrk(host, " \t\r\n;$`'\"") && strchr(host, ':'));
            slots += strtoul(strchr(host, ':') + 1, NULL, 10);
        }
        CHECK(slots && slots == hosts.slots);
    }
    fc_buffer_release(&hosts.list);
}

void fuzz_one(const char *data, size_t size) {
    read_listing(data);
    read_notices(data);
    read_grant(data, size);
    read_as_hostfile(data, size);
    CHECK(!fc_count_gpus(data, true) || strstr(data, "gpu"));
    fc_count_gpus(data, false);
}
