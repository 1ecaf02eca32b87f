/* Changing the number of a pool's workers. One that is to leave finishes its task first, and the
 * workers of a batch job leave together, since Slurm takes back no less. */
#include "launcher/pool/pool.h"

static bool stays(const struct fc_worker *worker) {
    return worker->state != FC_GONE && !worker->is_leaving;
}

struct group {
    size_t first, end;
    unsigned staying;
    bool has_started, is_busy;
};

/* The workers that would leave with this one. */
static struct group group_of(const farcall_pool *pool, size_t id) {
    const struct fc_allocation *job = fc_pool_is_batch(pool) ? pool->workers[id]->allocation : NULL;
    struct group group = {.first = job ? job->first_worker : id};
    group.end = group.first + (job ? job->workers : 1);
    for (size_t i = group.first; i < group.end; i++) {
        group.staying += stays(pool->workers[i]);
        group.has_started |= pool->workers[i]->has_reported;
        group.is_busy |= pool->workers[i]->seat.task_count > 0;
    }
    return group;
}

/* Those not yet started go first, then the idle, then the busy; of each, the newest. */
static void shrink(farcall_pool *pool, unsigned excess) {
    for (int dearest = 0; dearest <= 2; dearest++) {
        for (size_t end = pool->worker_count; end && excess;) {
            struct group group = group_of(pool, end - 1);
            end = group.first;
            if (group.staying > excess || group.has_started + group.is_busy > dearest)
                continue;
            excess -= group.staying;
            for (size_t i = group.first; i < group.end; i++)
                pool->workers[i]->is_leaving = true;
        }
    }
    fc_scale_tick(pool);
    if (excess)
        fc_pool_notice(pool, FARCALL_NOTE,
                       "%u more than asked for stay%s, as a Slurm job can only be given back whole",
                       excess, excess == 1 ? "s" : "");
}

static bool grow(farcall_pool *pool, unsigned count, farcall_error **error) {
    if (!fc_pool_is_batch(pool)) {
        pool->startup.seconds_since_join = 0;
        return fc_launch_workers(pool, count, error);
    }
    pool->batch.failures = 0;
    return fc_batch_grow(pool, count, error);
}

bool fc_pool_scale(farcall_pool *pool, uint64_t asked, farcall_error **error) {
    struct fc_request *request = &pool->request;
    unsigned staying = 0, workers = (unsigned)asked;
    if (!asked || asked > FC_MOST_WORKERS)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a pool has from 1 to %d workers; `farcall down` ends it", FC_MOST_WORKERS);
    for (size_t i = 0; i < pool->worker_count; i++)
        staying += stays(pool->workers[i]);
    if (workers != staying && request->launcher != &fc_local_launcher && !fc_pool_is_batch(pool))
        return fc_fail(
            error, FARCALL_BAD_INPUT,
            "this pool's workers are one %s call, whose size is fixed. End it with "
            "`farcall down`, and give `farcall up` another -j, or --launcher sbatch for a "
            "pool that scales",
            request->launcher->name);
    bool keeps_ceiling =
        fc_option_text(request->options, FC_OPT_MAX_WORKERS) && request->max_workers > workers;
    request->max_workers = keeps_ceiling && workers > staying ? request->max_workers : workers;
    request->workers = workers;
    if (workers < staying)
        shrink(pool, staying - workers);
    return workers <= staying || grow(pool, workers - staying, error);
}

void fc_scale_tick(farcall_pool *pool) {
    static const char cause[] = "it was given back by `farcall scale`";
    for (size_t i = 0; i < pool->worker_count && !pool->failure; i++) {
        struct fc_worker *worker = pool->workers[i];
        if (!worker->is_leaving || worker->state == FC_GONE)
            continue;
        fc_scheduler_pause_seat(&pool->scheduler, &worker->seat);
        if (group_of(pool, i).is_busy)
            continue;
        if (fc_pool_is_batch(pool))
            fc_allocation_end(pool, worker->allocation, FARCALL_CANCELLED, cause);
        else
            fc_worker_retire(worker, FARCALL_CANCELLED, cause);
    }
}
