#include "launcher/providers/launch.h"

#include "launcher/process/child.h"
#include "launcher/providers/advice.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FILES_FOR_LAUNCH = 2,
    KEPT_OUTPUT = 4096,
    LONGEST_UNSHOWN = 65536
};

void fc_fleet_pass_on_lines(struct fc_fleet *fleet, struct fc_buffer *text) {
    size_t done = 0;
    for (char *end; done < text->size && (end = memchr(text->data + done, '\n', text->size - done));
         done = (size_t)(end - text->data) + 1)
        if (end > text->data + done)
            fc_core_notice(fleet->core, FARCALL_PRINTED, "%.*s", (int)(end - text->data - done),
                           text->data + done);
    if (done)
        fc_buffer_drop_front(text, done);
}

void fc_launches_show_output(struct fc_fleet *fleet) {
    FC_LIST_EACH (at, &fleet->launches)
        fc_fleet_pass_on_lines(fleet, &fc_launch_at(at)->unshown);
}

void fc_fleet_report_wait(struct fc_fleet *fleet, const char *text) {
    fc_launches_show_output(fleet);
    if (strncmp(fleet->last_report, text, sizeof fleet->last_report - 1) != 0)
        fc_core_notice(fleet->core, FARCALL_NOTE, "%s", text);
    snprintf(fleet->last_report, sizeof fleet->last_report, "%s", text);
}

static void keep_end(struct fc_buffer *text, const struct fc_buffer *more, size_t size) {
    fc_buffer_add(text, more->data, more->size);
    if (text->size > size)
        fc_buffer_drop_front(text, text->size - size);
}

/* Until a worker has joined, what the launcher prints may yet become part of an error. */
static void on_printed(void *context, struct fc_buffer *output) {
    struct fc_launch *launch = context;
    struct fc_fleet *fleet = launch->fleet;
    keep_end(&launch->last_output, output, KEPT_OUTPUT);
    keep_end(&launch->unshown, output, LONGEST_UNSHOWN);
    fc_buffer_reset(output);
    if (fleet->core->opening.any_joined && !fleet->core->failure)
        fc_fleet_pass_on_lines(fleet, &launch->unshown);
}

static void free_launch(struct fc_launch *launch) {
    fc_buffer_release(&launch->last_output);
    fc_buffer_release(&launch->unshown);
    free(launch);
}

/* Workers that had joined tell their own end, by their connections. */
static void on_ended(void *context, const char *rest, int status) {
    struct fc_launch *launch = context;
    struct fc_core *core = launch->fleet->core;
    const char *program = launch->fleet->request.provider->program;
    const char *output = fc_buffer_text(&launch->last_output);
    struct fc_buffer cause = {0};
    (void)rest, (void)status;
    fc_list_remove(&launch->link);
    fc_buffer_printf(&cause, "%s ended before %s had connected%s",
                     program ? program : "the worker program",
                     core->opening.any_joined ? "this worker" : "any worker", *output ? ":" : "");
    fc_add_output_and_advice(&cause, output);
    farcall_status code = fc_status_of_output(output, FARCALL_LAUNCH_FAILED);
    if (launch->workers == core->worker_count && !core->opening.any_joined)
        fc_error_set(&core->failure, code, "%s", fc_buffer_text(&cause));
    for (unsigned i = 0; i < launch->workers; i++) {
        struct fc_worker *worker = core->workers[launch->first_worker + i];
        if (worker->state == FC_EXPECTED)
            fc_core_retire_worker(core, worker, code, fc_buffer_text(&cause));
        else if (worker->state == FC_ABSENT)
            fc_core_retire_worker(core, worker, FARCALL_WORKERS_LOST, worker->lease.why_absent);
    }
    fc_buffer_release(&cause);
    free_launch(launch);
}

static bool start_janitor(struct fc_launch *launch, struct fc_launch_plan *plan,
                          farcall_error **error) {
    struct fc_fleet *fleet = launch->fleet;
    struct fc_words command = {0};
    char ticket[FC_TICKET_BYTES];
    fleet->ticket.first_worker = plan->first_worker - plan->first_rank;
    fc_ticket_write(&fleet->ticket, ticket);
    if (plan->ticket_variable)
        fc_words_set_variable(&plan->environment, plan->ticket_variable, ticket);
    fc_words_add(&command, fleet->request.worker_program);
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
        launch->janitor = fc_child_start(fleet->loop, &spec, error);
    sodium_memzero(ticket, sizeof ticket);
    fc_words_release(&command);
    return launch->janitor != NULL;
}

static bool start_launch(struct fc_fleet *fleet, unsigned count, farcall_error **error) {
    struct fc_launch_plan plan = {0};
    struct fc_launch *launch = malloc(sizeof *launch);
    if (launch)
        *launch = (struct fc_launch){
            .fleet = fleet, .first_worker = (unsigned)fleet->core->worker_count, .workers = count};
    bool started =
        launch && fc_core_add_workers(fleet->core, count) &&
        fc_launch_plan_init(&plan, &fleet->request, launch->first_worker, count, error) &&
        start_janitor(launch, &plan, error);
    fc_launch_plan_release(&plan);
    if (!started) {
        free(launch);
        return fc_fail_no_memory(error);
    }
    fc_list_push_back(&fleet->launches, &launch->link);
    return true;
}

/* A coordinator that has no file left can only hang up on workers, after their wait in the queue.
 * The lowest free descriptor is no more than the number that are open. */
static bool check_open_files(unsigned workers, farcall_error **error) {
    struct rlimit limit;
    int lowest_free = open("/", O_PATH | O_CLOEXEC);
    if (lowest_free < 0)
        return true; /* the launch itself will say why */
    close(lowest_free);
    unsigned long long needed = (unsigned)lowest_free + 2ULL * workers + FILES_FOR_LAUNCH;
    if (getrlimit(RLIMIT_NOFILE, &limit) || needed <= limit.rlim_cur)
        return true;
    return fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "the coordinator needs at least %llu open files for these workers, and may have "
                   "only %llu (ulimit -n). Raise that limit, or start fewer workers",
                   needed, (unsigned long long)limit.rlim_cur);
}

bool fc_launch_workers(struct fc_fleet *fleet, unsigned workers, farcall_error **error) {
    if (!check_open_files(workers, error))
        return false;
    for (unsigned count; workers; workers -= count) {
        count =
            fc_request_launch_size(&fleet->request, (unsigned)fleet->core->worker_count, workers);
        if (!start_launch(fleet, count, error))
            return false;
    }
    return true;
}

/* Workers that have joined leave when their connections close, and Slurm then records a job that
 * completed. The others must be ended. */
void fc_launches_stop(struct fc_fleet *fleet) {
    FC_LIST_EACH (at, &fleet->launches) {
        struct fc_launch *launch = fc_launch_at(at);
        bool all_will_leave = true;
        fc_fleet_pass_on_lines(fleet, &launch->unshown);
        for (unsigned i = 0; i < launch->workers; i++) {
            const struct fc_worker *worker = fleet->core->workers[launch->first_worker + i];
            all_will_leave &= worker->facts.host && worker->state != FC_ABSENT;
        }
        fc_child_hang_up(launch->janitor, all_will_leave ? "\n" : "");
    }
}
