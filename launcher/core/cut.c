#include "launcher/core/cut.h"

#include <math.h>
#include <stdlib.h>

/* A first timing may be mostly overhead or luck, so sizes grow by steps. */
#define GROWTH 8

/* A plan's first chunk is meant for a worker up to this wide. A wider one gets more in proportion.
 */
#define FIRST_CHUNK_WIDTH 4096

/* A job that takes no longer is not worth splitting, however many workers are idle. */
#define QUICK_SECONDS (2 * FC_SHORT_SECONDS)

static const struct fc_share *share_of(const struct fc_job *job, const struct fc_worker *worker) {
    static const struct fc_share nothing;
    return worker->id < job->share_count ? &job->shares[worker->id] : &nothing;
}

static double count_workers(const struct fc_scheduler *scheduler, const struct fc_job *job) {
    if (job->only)
        return 1;
    if (job->submitter && job->submitter->chosen_count)
        return (double)job->submitter->chosen_count;
    return (double)scheduler->ready_workers;
}

/* Aims at the target time, and shrinks near the job's end so that all workers finish together. */
static double size_for_rate(const struct fc_job *job, const struct fc_worker *worker,
                            double workers) {
    const struct fc_share *share = share_of(job, worker);
    if (share->rate <= 0)
        return (double)job->plan.first_chunk * fmax((double)worker->width / FIRST_CHUNK_WIDTH, 1);
    double seconds = fmax(FC_TARGET_SECONDS, job->plan.task_seconds);
    double size = fmin(share->rate * seconds, GROWTH * (double)share->last_count);
    if (workers <= 1)
        return size;
    double even_split = ceil((double)(job->plan.units - job->uncut - job->skipped.units) / workers);
    double least_seconds = fmax(QUICK_SECONDS, job->plan.task_seconds / 2);
    return fmin(size, fmax(even_split / 2, share->rate * least_seconds));
}

/* A worker takes as long for a few units as for its whole width. So it gets whole widths, or its
 * even share of a job that has too few, and a scrap at the end is not left for a task of its own.
 */
static uint64_t adaptive_size(const struct fc_job *job, const struct fc_worker *worker,
                              double workers, uint64_t left) {
    uint64_t width = worker->width ? worker->width : 1;
    uint64_t least = (uint64_t)fmin((double)width, ceil((double)job->plan.units / workers));
    uint64_t size = (uint64_t)fmin(size_for_rate(job, worker, workers), 0x1p62);
    if (size > width)
        size -= size % width;
    if (size < least)
        size = least;
    bool leaves_scrap = size < left && (double)(left - size) < (double)least / workers;
    return leaves_scrap ? left : size;
}

static uint64_t end_of_gap(const struct fc_job *job) {
    return job->skipped.units ? job->skipped.items[job->next_skipped].first : job->plan.units;
}

static uint64_t next_size(const struct fc_scheduler *scheduler, const struct fc_job *job,
                          const struct fc_worker *worker) {
    uint64_t left = end_of_gap(job) - job->uncut, size = job->plan.fixed_chunk;
    if (!job->plan.first_chunk)
        return left;
    if (!size)
        size = adaptive_size(job, worker, count_workers(scheduler, job), left);
    if (job->plan.largest_chunk && size > job->plan.largest_chunk)
        size = job->plan.largest_chunk;
    return size < left ? size : left;
}

/* Of the whole job, going by the last ones like it; or negative. */
static double usual_seconds(const struct fc_scheduler *scheduler, const struct fc_job *job) {
    uint64_t duration_key = job->plan.duration_key;
    size_t slot = duration_key % FC_KNOWN_DURATIONS;
    if (!duration_key || scheduler->durations[slot].duration_key != duration_key)
        return -1;
    return scheduler->durations[slot].seconds;
}

bool fc_job_may_join(const struct fc_job *job, const struct fc_worker *worker) {
    /* A neighbour that hangs would use up the job's time. */
    return worker->facts.joins && job->plan.launch_key && job->plan.timeout <= 0;
}

static bool has_idle_neighbour(const struct fc_scheduler *scheduler,
                               const struct fc_worker *worker) {
    const struct fc_list *idle = &scheduler->idle;
    return !fc_list_is_empty(idle) &&
           (idle->next != &worker->in_available || idle->previous != &worker->in_available);
}

static bool goes_whole(const struct fc_scheduler *scheduler, const struct fc_job *job,
                       const struct fc_list *queue, const struct fc_worker *worker) {
    const struct fc_plan *plan = &job->plan;
    bool is_untouched = !job->uncut && !job->skipped.units;
    if (!plan->first_chunk || plan->fixed_chunk || !plan->duration_key || !is_untouched)
        return false;
    double seconds = usual_seconds(scheduler, job);
    bool others_wait = queue->next != queue->previous;
    bool could_share = has_idle_neighbour(scheduler, worker);
    if (seconds >= 0 && seconds <= QUICK_SECONDS) {
        /* With other parameters one of a kernel's samples may take minutes, and idle workers would
         * wait for it. */
        bool may_surprise = plan->first_chunk == 1;
        return !may_surprise || others_wait || !could_share;
    }
    bool cannot_fill_worker = fc_job_may_join(job, worker) && plan->units < worker->width;
    return others_wait && !could_share && (seconds <= FC_TARGET_SECONDS || cannot_fill_worker);
}

struct fc_task_cut fc_job_next_cut(const struct fc_scheduler *scheduler, const struct fc_job *job,
                                   const struct fc_list *queue, const struct fc_worker *worker) {
    struct fc_task_cut cut = {.returned = fc_job_tried_task(job), .seconds = -1};
    if (cut.returned) {
        cut.count = cut.returned->count;
        cut.is_whole = cut.returned->is_whole;
    } else {
        cut.is_whole = goes_whole(scheduler, job, queue, worker);
        cut.count = cut.is_whole ? job->plan.units : next_size(scheduler, job, worker);
    }
    if (cut.is_whole || !job->plan.first_chunk)
        cut.seconds = usual_seconds(scheduler, job);
    else if (share_of(job, worker)->rate > 0)
        cut.seconds = (double)cut.count / share_of(job, worker)->rate;
    return cut;
}

void fc_job_pass_skipped(struct fc_job *job) {
    if (!job->skipped.units || job->uncut < end_of_gap(job))
        return;
    const struct fc_range *range = &job->skipped.items[job->next_skipped++];
    job->skipped.units -= range->end - range->first;
    job->uncut = range->end;
}

struct fc_task *fc_job_make_task(struct fc_job *job, struct fc_task_cut cut) {
    if (cut.returned)
        return cut.returned;
    struct fc_task *task = malloc(sizeof *task);
    if (!task)
        return NULL;
    *task = (struct fc_task){.job = job,
                             .first = job->uncut,
                             .count = cut.count,
                             .is_split = job->plan.first_chunk != 0,
                             .is_whole = cut.is_whole};
    job->uncut += cut.count;
    fc_job_pass_skipped(job);
    return task;
}
