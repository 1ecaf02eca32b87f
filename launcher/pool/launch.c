/* One launch of workers, from starting its janitor to hearing of its end. */
#include "launcher/pool/pool.h"

#include "launcher/process/child.h"
#include "launcher/providers/advice.h"
#include "launcher/providers/slurm/slurm.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEPT_OUTPUT = 4096,
    LONGEST_UNSHOWN = 65536
};

static struct fc_launch *launch_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_launch, link);
}

void fc_pool_pass_on_lines(farcall_pool *pool, struct fc_buffer *text) {
    size_t done = 0;
    for (char *end; done < text->size && (end = memchr(text->data + done, '\n', text->size - done));
         done = (size_t)(end - text->data) + 1)
        if (end > text->data + done)
            fc_pool_notice(pool, FARCALL_PRINTED, "%.*s", (int)(end - text->data - done),
                           text->data + done);
    if (done)
        fc_buffer_drop_front(text, done);
}

void fc_launches_show_output(farcall_pool *pool) {
    for (struct fc_list *at = pool->launches.next; at != &pool->launches; at = at->next)
        fc_pool_pass_on_lines(pool, &launch_at(at)->unshown);
}

static void keep_end(struct fc_buffer *text, const struct fc_buffer *more, size_t size) {
    fc_buffer_add(text, more->data, more->size);
    if (text->size > size)
        fc_buffer_drop_front(text, text->size - size);
}

/* Until a worker has joined, what the launcher prints may yet become part of an error. */
static void on_printed(void *context, struct fc_buffer *output) {
    struct fc_launch *launch = context;
    farcall_pool *pool = launch->pool;
    keep_end(&launch->last_output, output, KEPT_OUTPUT);
    keep_end(&launch->unshown, output, LONGEST_UNSHOWN);
    fc_buffer_reset(output);
    if (pool->startup.any_joined && !pool->failure)
        fc_pool_pass_on_lines(pool, &launch->unshown);
}

static void retire_expected(farcall_pool *pool, size_t first, size_t end, farcall_status status,
                            const char *cause) {
    for (size_t i = first; i < end; i++)
        if (pool->workers[i]->state == FC_EXPECTED)
            fc_worker_retire(pool->workers[i], status, cause);
}

/* A killed supervisor may reset its connection, which alone does not show that it is dead. */
static void retire_task(const struct fc_launch *launch, size_t task, const char *line) {
    size_t siblings = fc_slurm_siblings(&launch->pool->request);
    for (size_t i = task * siblings; i < (task + 1) * siblings && i < launch->workers; i++) {
        struct fc_worker *worker = launch->pool->workers[launch->first_worker + i];
        char cause[400];
        snprintf(cause, sizeof cause, "it ended%s (%.*s)",
                 worker->state == FC_EXPECTED ? " before it had connected" : "",
                 (int)strcspn(line, "\n"), line);
        if (worker->state == FC_EXPECTED)
            fc_worker_retire(worker, FARCALL_LAUNCH_FAILED, cause);
        else if (worker->state == FC_ABSENT)
            fc_presence_left(worker, cause);
    }
}

static void retire_tasks(const struct fc_launch *launch, const char *tasks, const char *line) {
    for (char *end; *tasks; tasks = end + (*end != '\0')) {
        size_t first = strtoul(tasks, &end, 10);
        size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (size_t task = first; task <= last && last < launch->workers; task++)
            retire_task(launch, task, line);
    }
}

/* srun runs on when some of its tasks have failed, and only its output says which. */
void fc_launches_retire_ended_tasks(farcall_pool *pool) {
    char tasks[256];
    for (struct fc_list *at = pool->launches.next; at != &pool->launches; at = at->next)
        for (const char *line = fc_buffer_text(&launch_at(at)->last_output);
             (line = strstr(line, "srun: error: ")); line++)
            if (fc_read_ended_tasks(line, tasks))
                retire_tasks(launch_at(at), tasks, line);
}

static void free_launch(struct fc_launch *launch) {
    fc_buffer_release(&launch->last_output);
    fc_buffer_release(&launch->unshown);
    free(launch);
}

/* Workers that had joined tell their own end, by their connections. */
static void on_ended(void *context, const char *rest, int status) {
    struct fc_launch *launch = context;
    farcall_pool *pool = launch->pool;
    const char *output = fc_buffer_text(&launch->last_output);
    struct fc_buffer cause = {0};
    (void)rest, (void)status;
    fc_list_remove(&launch->link);
    fc_buffer_printf(
        &cause, "%s ended before %s connected%s",
        pool->request.launcher->program ? pool->request.launcher->program : "the worker program",
        pool->startup.any_joined ? "this worker had" : "any worker had", *output ? ":" : "");
    fc_add_output_and_advice(&cause, output);
    farcall_status code = strstr(output, "cannot reach the coordinator") ? FARCALL_UNREACHABLE
                                                                         : FARCALL_LAUNCH_FAILED;
    if (launch->workers == pool->worker_count && !pool->startup.any_joined) {
        farcall_error *error = NULL;
        fc_error_set(&error, code, "%s", fc_buffer_text(&cause));
        fc_pool_fail(pool, error);
        farcall_error_free(error);
    }
    retire_expected(pool, launch->first_worker, launch->first_worker + launch->workers, code,
                    fc_buffer_text(&cause));
    for (unsigned i = launch->first_worker; i < launch->first_worker + launch->workers; i++)
        if (pool->workers[i]->state == FC_ABSENT)
            fc_worker_retire(pool->workers[i], FARCALL_WORKERS_LOST,
                             pool->workers[i]->presence.why_absent);
    fc_buffer_release(&cause);
    free_launch(launch);
}

static bool start_janitor(struct fc_launch *launch, struct fc_launch_plan *plan,
                          farcall_error **error) {
    farcall_pool *pool = launch->pool;
    struct fc_words command = {0};
    char ticket[FC_TICKET_BYTES];
    pool->ticket.first_worker = plan->first_worker - plan->first_rank;
    fc_ticket_write(&pool->ticket, ticket);
    if (plan->ticket_variable)
        fc_words_set_variable(&plan->environment, plan->ticket_variable, ticket);
    fc_words_add(&command, pool->request.worker_program);
    fc_words_add(&command, "--guard");
    fc_words_printf(&command, "%u", plan->first_rank);
    fc_words_printf(&command, "%u", plan->copies);
    fc_words_printf(&command, "%zu", plan->cleanup.count);
    fc_words_add_all(&command, plan->cleanup.items);
    fc_words_add_all(&command, plan->command.items);
    struct fc_child_spec spec = {command.items,
                                 plan->environment.items,
                                 ticket,
                                 .kept_output = KEPT_OUTPUT,
                                 .printed = on_printed,
                                 .ended = on_ended,
                                 .context = launch};
    if (!command.failed)
        launch->janitor = fc_child_start(&pool->loop, &spec, error);
    sodium_memzero(ticket, sizeof ticket);
    fc_words_release(&command);
    return launch->janitor != NULL;
}

bool fc_launch_workers(farcall_pool *pool, unsigned count, farcall_error **error) {
    struct fc_launch_plan plan = {0};
    struct fc_launch *launch = malloc(sizeof *launch);
    if (launch)
        *launch = (struct fc_launch){
            .pool = pool, .first_worker = (unsigned)pool->worker_count, .workers = count};
    bool started = launch && fc_workers_expect(pool, count) &&
                   fc_launch_plan_init(&plan, &pool->request, launch->first_worker, count, error) &&
                   start_janitor(launch, &plan, error);
    fc_launch_plan_release(&plan);
    if (!started) {
        free(launch);
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    }
    fc_list_push_back(&pool->launches, &launch->link);
    return true;
}

/* Workers that have joined leave when their connections close, and Slurm then records a job that
 * completed. The others must be ended. */
void fc_launches_stop(farcall_pool *pool) {
    for (struct fc_list *at = pool->launches.next; at != &pool->launches; at = at->next) {
        struct fc_launch *launch = launch_at(at);
        bool all_will_leave = true;
        fc_pool_pass_on_lines(pool, &launch->unshown);
        for (unsigned i = launch->first_worker; i < launch->first_worker + launch->workers; i++)
            all_will_leave &= pool->workers[i]->place && pool->workers[i]->state != FC_ABSENT;
        fc_child_hang_up(launch->janitor, all_will_leave ? "\n" : "");
    }
}
