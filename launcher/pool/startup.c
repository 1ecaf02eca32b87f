/* From opening a pool to its first task: listening, launching, saying what is being waited for, and
 * deciding when there are workers enough or will be none. */
#include "launcher/attach/attach.h"

#include "launcher/options/forms.h"
#include "launcher/providers/slurm/query.h"
#include "launcher/providers/slurm/slurm.h"

#include <string.h>

/* In seconds. Work begins without stragglers, which join in when they come. */
#define STRAGGLER_PATIENCE 5.0

static void fail_and_free(farcall_pool *pool, farcall_error *error) {
    fc_pool_fail(pool, error);
    farcall_error_free(error);
}

static bool launch_all(farcall_pool *pool, farcall_error **error) {
    const struct fc_request *request = &pool->request;
    if (fc_pool_is_batch(pool))
        return fc_batch_begin(pool, error);
    fc_handover_decline(pool);
    while (pool->worker_count < request->workers)
        if (!fc_launch_workers(pool, fc_request_launch_size(request, (unsigned)pool->worker_count),
                               error))
            return false;
    bool is_under_slurm =
        request->launcher->program && (request->submits || request->in_allocation);
    return !is_under_slurm || fc_allocation_add(pool, 0, FC_JOB_SUBMITTED) ||
           fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
}

static bool listen_and_launch(farcall_pool *pool, struct fc_port_range ports,
                              farcall_error **error) {
    const char *address = fc_option_text(pool->request.options, FC_OPT_LISTEN);
    bool is_shared = pool->server && pool->request.on_login_node; /* with other login nodes */
    if (!address && !pool->request.launcher->program && !is_shared)
        address = "127.0.0.1";
    int socket = fc_endpoint_open(address, ports, &pool->ticket, error);
    memcpy(pool->ticket.key, pool->net.key, sizeof pool->ticket.key);
    return socket >= 0 && fc_net_listen(&pool->net, socket, error) &&
           (!pool->server || fc_server_publish(pool, !address, error)) && launch_all(pool, error);
}

static void on_configuration(void *context, const char *output, int status) {
    farcall_pool *pool = context;
    farcall_error *error = NULL;
    (void)status;
    pool->query = NULL;
    if (!pool->failure && !listen_and_launch(pool, fc_read_srun_ports(output), &error))
        fail_and_free(pool, error);
}

static void warn_of_unused_room(farcall_pool *pool) {
    const struct fc_request *request = &pool->request;
    unsigned room = fc_slurm_workers_per_job(request);
    const char *for_mpirun = fc_option_text(request->options, FC_OPT_MPIRUN_ARGS);
    if (fc_option_text(request->options, FC_OPT_WORKERS) || fc_pool_is_batch(pool))
        return;
    if (request->workers == 1 && for_mpirun &&
        (strstr(for_mpirun, "-host") || strstr(for_mpirun, "-machinefile")))
        fc_pool_notice(pool, FARCALL_WARNING,
                       "mpirun is given hosts, but only one worker starts unless you say --workers "
                       "N or give Farcall the --hostfile");
    else if (request->submits && request->workers < room)
        fc_pool_notice(pool, FARCALL_WARNING,
                       "Slurm is asked for room for %u workers, but only one starts unless you say "
                       "--workers %u",
                       room, room);
}

static bool begin(farcall_pool *pool, farcall_error **error) {
    const struct fc_request *request = &pool->request;
    const char *named_ports = fc_option_text(request->options, FC_OPT_PORTS);
    struct fc_port_range ports = {0};
    warn_of_unused_room(pool);
    if (named_ports)
        fc_parse_ports(named_ports, &ports, NULL);
    else if (request->launcher->program && (request->submits || request->in_allocation))
        pool->query = fc_query_configuration(&pool->loop, request, on_configuration, pool);
    return pool->query || listen_and_launch(pool, ports, error);
}

/* A journal may have every result already, or turn out to be of other work. */
bool fc_startup_begin(farcall_pool *pool, farcall_error **error) {
    const struct fc_journal *journal = pool->recorder.author.journal;
    pool->startup.is_put_off = journal && fc_journal_has_past(journal);
    return pool->startup.is_put_off || begin(pool, error);
}

void fc_startup_need_workers(farcall_pool *pool) {
    farcall_error *error = NULL;
    if (!pool->startup.is_put_off)
        return;
    pool->startup.is_put_off = false;
    if (!begin(pool, &error))
        fail_and_free(pool, error);
}

void fc_startup_report_wait(farcall_pool *pool, const char *text) {
    char *last = pool->startup.last_report;
    fc_launches_show_output(pool);
    if (strncmp(last, text, sizeof pool->startup.last_report - 1) != 0)
        fc_pool_notice(pool, FARCALL_NOTE, "%s", text);
    snprintf(last, sizeof pool->startup.last_report, "%s", text);
}

static void advise_on_gpus_that_ranks_missed(farcall_pool *pool) {
    const struct fc_request *request = &pool->request;
    bool lacks_gpu = false;
    for (size_t i = 0; i < pool->worker_count; i++)
        lacks_gpu |= pool->workers[i]->state == FC_GONE &&
                     farcall_error_status(pool->workers[i]->cause) == FARCALL_NO_GPU;
    if (lacks_gpu && request->grant.is_per_job_or_task && !request->launcher->is_slurms &&
        request->launcher->program && !request->own_gpu)
        fc_pool_notice(pool, FARCALL_NOTE,
                       "MPI ranks may miss GPUs of a job that has --gpus or --gpus-per-task. Start "
                       "one farcall, without mpirun, srun or --launcher, to use them all");
}

static void open_for_work(farcall_pool *pool) {
    pool->open_for_work = pool->held_may_move = true;
    for (size_t i = 0; i < pool->worker_count; i++)
        if (pool->workers[i]->state == FC_GONE &&
            !(fc_pool_is_batch(pool) && pool->workers[i]->allocation->stage >= FC_JOB_LOST))
            fc_pool_notice(pool, FARCALL_WARNING, "going on without %s",
                           farcall_error_message(pool->workers[i]->cause));
    advise_on_gpus_that_ranks_missed(pool);
    if (pool->reported < pool->worker_count && !fc_pool_is_batch(pool))
        fc_pool_notice(pool, FARCALL_NOTE, "%zu of %zu workers are still starting",
                       pool->worker_count - pool->reported, pool->worker_count);
}

static void on_node(void *context, const char *output, int status) {
    farcall_pool *pool = context;
    (void)status;
    pool->query = NULL;
    if (pool->failure)
        return;
    if (fc_read_node_has_gpus(output))
        fc_pool_notice(pool, FARCALL_WARNING,
                       "running on the CPUs of a GPU node, because Slurm granted no GPU. Ask for "
                       "GPUs with --device gpu, or say --device cpu");
    open_for_work(pool);
}

/* Whether Slurm is now being asked if a worker that was granted no GPU stands on a GPU node. */
static bool ask_about_node(farcall_pool *pool) {
    if (pool->request.device != FC_GPU_IF_GRANTED || pool->query)
        return false;
    for (size_t i = 0; i < pool->worker_count; i++) {
        const struct fc_worker *worker = pool->workers[i];
        const char *node = fc_get_text(worker->place, "node");
        if (worker->state == FC_WORKING && !fc_worker_has_gpu(worker) && *node) {
            pool->query = fc_query_node(&pool->loop, &pool->request, node, on_node, pool);
            break;
        }
    }
    return pool->query != NULL;
}

static void consider_opening(farcall_pool *pool) {
    bool all_reported = pool->reported == pool->worker_count;
    double patience = fc_pool_is_batch(pool) ? 0 : STRAGGLER_PATIENCE;
    pool->held_may_move |= all_reported;
    if (pool->open_for_work || pool->startup.asked_about_node || pool->failure ||
        !pool->startup.any_ready || (!all_reported && pool->startup.seconds_since_ready < patience))
        return;
    pool->startup.asked_about_node = ask_about_node(pool);
    if (!pool->startup.asked_about_node)
        open_for_work(pool);
}

void fc_startup_tick(farcall_pool *pool) {
    struct fc_startup *startup = &pool->startup;
    if (startup->any_joined && !pool->failure)
        fc_launches_retire_ended_tasks(pool);
    if (pool->failure || startup->is_put_off ||
        (pool->open_for_work && pool->reported == pool->worker_count))
        return;
    startup->seconds += pool->tick_seconds;
    startup->seconds_since_join +=
        (startup->any_joined && !fc_pool_is_batch(pool)) * pool->tick_seconds;
    startup->seconds_since_ready += startup->any_ready * pool->tick_seconds;
    if (!startup->any_joined && !pool->request.submits && startup->seconds >= STRAGGLER_PATIENCE)
        fc_startup_report_wait(pool, "waiting for the workers to connect");
    for (size_t i = 0; startup->seconds_since_join > pool->start_timeout && i < pool->worker_count;
         i++)
        if (pool->workers[i]->state == FC_EXPECTED)
            fc_worker_retire(pool->workers[i], FARCALL_LAUNCH_FAILED,
                             "it did not connect within --start-timeout of the first worker");
    consider_opening(pool);
}

static const char *gpu_fact(const struct fc_worker *worker, const char *key) {
    return fc_get_text(farcall_value_get(worker->device, "gpu"), key);
}

static void warn_if_sharing(const struct fc_worker *worker) {
    farcall_pool *pool = worker->pool;
    const char *uuid = gpu_fact(worker, "uuid");
    size_t others = 0, other = 0;
    for (size_t i = 0; i < pool->worker_count; i++) {
        if (pool->workers[i] != worker && pool->workers[i]->state != FC_GONE &&
            strcmp(gpu_fact(pool->workers[i], "uuid"), uuid) == 0) {
            others++;
            other = i;
        }
    }
    if (others >= pool->request.workers_per_gpu)
        fc_pool_notice(pool, FARCALL_WARNING,
                       "workers %zu and %zu on %s share one GPU (%s). Ask for a GPU per worker, or "
                       "say --workers-per-gpu",
                       other, worker->seat.id, fc_worker_host(worker), uuid);
}

/* Only a worker can count this machine's GPUs, so the first tells how many more to start. */
static void fill_machine(const struct fc_worker *first) {
    farcall_pool *pool = first->pool;
    farcall_error *error = NULL;
    uint64_t workers = fc_get_count(first->device, "visible_gpus") * pool->request.workers_per_gpu;
    if (workers > 1 && !fc_launch_workers(pool, (unsigned)workers - 1, &error))
        fail_and_free(pool, error);
}

void fc_startup_worker_joined(struct fc_worker *worker) {
    worker->pool->startup.any_joined = true;
    if (worker->allocation)
        worker->allocation->has_joined = true;
    fc_launches_show_output(worker->pool);
}

void fc_startup_worker_ready(struct fc_worker *worker) {
    farcall_pool *pool = worker->pool;
    pool->startup.any_ready = true;
    fc_allocation_worker_ready(worker);
    if (fc_worker_has_gpu(worker)) {
        warn_if_sharing(worker);
        if (pool->request.device == FC_GPU_IF_WORKING)
            fc_pool_notice(pool, FARCALL_NOTE, "worker %zu on %s uses %s", worker->seat.id,
                           fc_worker_host(worker), gpu_fact(worker, "name"));
        if (pool->request.one_per_gpu && worker->seat.id == 0)
            fill_machine(worker);
    }
    consider_opening(pool);
}

/* After a wait in the queue, some workers are better than none. On this machine there was no wait,
 * and a worker that the user asked for and cannot have is better known at once. */
void fc_startup_worker_gone(struct fc_worker *worker, bool had_reported) {
    farcall_pool *pool = worker->pool;
    const struct fc_request *request = &pool->request;
    const char *cause = farcall_error_message(worker->cause);
    if (fc_allocation_worker_gone(worker) ||
        (worker->is_leaving && pool->gone < pool->worker_count)) {
        consider_opening(pool);
        return;
    }
    if (!had_reported && !request->launcher->program && !request->one_per_gpu &&
        !pool->open_for_work) {
        fc_pool_fail(pool, worker->cause);
    } else if (pool->gone == pool->worker_count) {
        farcall_error *error = NULL;
        fc_error_set(&error, farcall_error_status(worker->cause), "%s%s",
                     had_reported             ? "no workers are left. The last was "
                     : pool->worker_count > 1 ? "no worker could start. The last was "
                                              : "",
                     cause);
        fail_and_free(pool, error);
    } else if (pool->open_for_work) {
        fc_pool_notice(pool, FARCALL_WARNING, "going on without %s", cause);
    }
    consider_opening(pool);
}
