#include "launcher/core/load.h"

#include "tests/unit/numbers.h"

#include <string.h>

enum {
    WORKERS = 3
};

/* A scheduler whose actions are only written down. */
static struct {
    struct fc_scheduler scheduler;
    struct fc_worker workers[WORKERS];
    double now;
    unsigned settled;
    farcall_status status;
    uint64_t asked_back[WORKERS], aborted[WORKERS];
} world;

static void on_send(struct fc_worker *worker, const struct fc_task *task) {
    assert_true(worker->ready);
    assert_true(task->count > 0 && task->first + task->count <= task->job->plan.units);
}

static void on_take_back(struct fc_worker *worker, uint64_t last) {
    world.asked_back[worker->id] = last;
}

static void on_abort(struct fc_worker *worker, uint64_t task, double grace) {
    (void)grace;
    world.aborted[worker->id] = task;
}

static void on_settle(struct fc_scheduler *scheduler, struct fc_job *job,
                      const farcall_error *error) {
    (void)scheduler;
    (void)job;
    world.settled++;
    world.status = farcall_error_status(error);
}

static void start(size_t ready) {
    static const struct fc_scheduler_actions actions = {
        .send = on_send, .take_back = on_take_back, .abort = on_abort, .settle = on_settle};
    memset(&world, 0, sizeof world);
    fc_scheduler_init(&world.scheduler, &actions);
    for (size_t i = 0; i < WORKERS; i++) {
        fc_scheduler_add_worker(&world.scheduler, &world.workers[i], i);
        if (i < ready)
            fc_scheduler_worker_ready(&world.scheduler, &world.workers[i], 1);
    }
}

static void add(struct fc_job *job, struct fc_plan plan) {
    *job = (struct fc_job){.plan = plan};
    fc_scheduler_add_job(&world.scheduler, job);
    fc_scheduler_dispatch(&world.scheduler, world.now);
}

static struct fc_task *first_task(size_t worker) {
    return fc_first_task(&world.workers[worker]);
}

static void answer(size_t worker, double seconds) {
    fc_scheduler_task_ended(&world.scheduler, &world.workers[worker], first_task(worker), seconds,
                            NULL, world.now);
    fc_scheduler_dispatch(&world.scheduler, world.now);
}

/* Plays workers of these speeds until all are idle. Returns the number of tasks. */
static unsigned play(const double rates[WORKERS], double finished[WORKERS]) {
    for (unsigned tasks = 0;; tasks++) {
        size_t next = WORKERS;
        double soonest = INFINITY;
        for (size_t i = 0; i < WORKERS; i++) {
            double end = first_task(i)
                             ? world.workers[i].busy_since + (double)first_task(i)->count / rates[i]
                             : INFINITY;
            if (end < soonest)
                soonest = end, next = i;
        }
        if (next == WORKERS)
            return tasks;
        finished[next] = world.now = soonest;
        answer(next, (double)first_task(next)->count / rates[next]);
    }
}

static void workers_of_any_speed_finish_together(void **state) {
    (void)state;
    const double rates[WORKERS] = {1e12, 4e9, 1e8};
    double finished[WORKERS] = {0};
    struct fc_job job;
    start(WORKERS);
    add(&job, (struct fc_plan){.units = 10041000000000, .first_chunk = 1 << 20});
    unsigned tasks = play(rates, finished);
    assert_int_equal(job.done, job.plan.units);
    assert_int_equal(world.settled, 1);
    assert_in_range(tasks, 500, 700); /* ten seconds of twenty tasks a second, three times */
    for (size_t i = 0; i < WORKERS; i++)
        assert_float_equal(finished[i], 10, 0.11);
}

static void a_few_heavy_units_spread_over_all_workers(void **state) {
    (void)state;
    double finished[WORKERS] = {0};
    struct fc_job job;
    start(WORKERS);
    add(&job, (struct fc_plan){.units = 6, .first_chunk = 1});
    assert_int_equal(play((double[]){0.1, 0.1, 0.1}, finished), 6);
    assert_float_equal(world.now, 20, 1e-9);
}

static void a_small_job_does_not_wait_for_a_huge_one(void **state) {
    (void)state;
    struct fc_job huge, small;
    start(1);
    add(&huge, (struct fc_plan){.units = UINT64_C(1) << 62, .first_chunk = 1000});
    answer(0, 0.04);
    add(&small, (struct fc_plan){.units = 1});
    for (int i = 0; i < 4; i++)
        answer(0, 0.04);
    assert_int_equal(small.done, 1);
    fc_scheduler_end_job(&world.scheduler, &huge, NULL);
    fc_scheduler_worker_stopped(&world.scheduler, &world.workers[0], 0, NULL);
}

static void a_lost_workers_range_runs_elsewhere(void **state) {
    (void)state;
    struct fc_job job;
    start(2);
    add(&job, (struct fc_plan){.units = 20, .first_chunk = 1, .fixed_chunk = 10});
    uint64_t lost_first = first_task(1)->first, lost_number = first_task(1)->number;
    fc_scheduler_remove_worker(&world.scheduler, &world.workers[1], NULL);
    assert_null(fc_scheduler_find_task(&world.workers[1], lost_number));
    answer(0, 1);
    assert_int_equal(first_task(0)->first, lost_first);
    assert_int_equal(world.settled, 0);
    answer(0, 1);
    assert_int_equal(world.settled, 1);
    assert_int_equal(job.retries, 1);
}

static void short_tasks_go_ahead_and_come_back_from_behind_a_slow_one(void **state) {
    (void)state;
    struct fc_job jobs[5];
    start(1);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        add(&jobs[i], (struct fc_plan){.units = 1, .duration_key = 7});
    assert_int_equal(world.workers[0].task_count, 1);
    answer(0, 1e-6);
    assert_int_equal(world.workers[0].task_count, 4);

    fc_scheduler_worker_ready(&world.scheduler, &world.workers[1], 1);
    world.now += fc_scheduler_patience(&world.scheduler);
    fc_scheduler_tick(&world.scheduler, world.now);
    assert_int_equal(world.asked_back[0], 5);
    fc_scheduler_taken_back(&world.scheduler, &world.workers[0], 2, 5);
    fc_scheduler_dispatch(&world.scheduler, world.now);
    assert_int_equal(world.workers[0].task_count, 1);
    for (size_t i = 2; i < COUNT_OF(jobs); i++) {
        assert_ptr_equal(first_task(1)->job, &jobs[i]);
        answer(1, 1e-6);
    }
    answer(0, 9);
    assert_int_equal(world.settled, 5);
}

static void tick_until(double end) {
    while (world.now < end) {
        world.now = fmin(world.now + fc_scheduler_patience(&world.scheduler), end);
        fc_scheduler_tick(&world.scheduler, world.now);
    }
}

static void a_timeout_stands_still_while_the_worker_cannot_be_heard(void **state) {
    (void)state;
    struct fc_job job;
    start(1);
    add(&job, (struct fc_plan){.units = 1, .timeout = 5});
    tick_until(2);
    world.now = 100; /* the coordinator was suspended */
    tick_until(101);
    world.workers[0].is_held = true;
    tick_until(200);
    world.workers[0].is_held = false;
    tick_until(201.5);
    assert_int_equal(world.settled, 0);
    tick_until(202.5);
    assert_int_equal(world.status, FARCALL_TIMED_OUT);
    answer(0, 1);
}

static void a_task_past_its_timeout_is_aborted(void **state) {
    (void)state;
    struct fc_job job;
    start(1);
    add(&job, (struct fc_plan){.units = 1, .timeout = 5});
    tick_until(4.9);
    assert_int_equal(world.settled, 0);
    tick_until(5);
    assert_int_equal(world.status, FARCALL_TIMED_OUT);
    fc_scheduler_taken_back(&world.scheduler, &world.workers[0], 1, 1);
    assert_int_equal(world.aborted[0], 1);
    answer(0, 5.1);
    assert_int_equal(world.settled, 1);
    assert_true(isinf(fc_scheduler_patience(&world.scheduler)));
}

static void only_the_running_task_is_blamed_for_a_crash(void **state) {
    (void)state;
    struct fc_job jobs[3];
    farcall_error *crash = NULL;
    fc_error_set(&crash, FARCALL_CRASHED, "it crashed");
    start(1);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        add(&jobs[i], (struct fc_plan){.units = 1, .duration_key = 7, .crash_retries = 2});
    answer(0, 1e-6);
    for (int crashes = 0; crashes < 3; crashes++) {
        assert_ptr_equal(first_task(0)->job, &jobs[1]);
        fc_scheduler_worker_stopped(&world.scheduler, &world.workers[0], first_task(0)->number,
                                    crash);
        fc_scheduler_worker_ready(&world.scheduler, &world.workers[0], 1);
        fc_scheduler_dispatch(&world.scheduler, world.now);
    }
    assert_int_equal(world.status, FARCALL_CRASHED);
    answer(0, 1e-6);
    assert_int_equal(world.status, FARCALL_OK);
    assert_int_equal(jobs[2].retries, 0);
    farcall_error_free(crash);
}

static void a_resumed_job_runs_each_missing_unit_once(void **state) {
    (void)state;
    enum {
        UNITS = 9
    };
    for (unsigned earlier = 0; earlier < (1u << UNITS) - 1; earlier++) {
        struct fc_job job = {.plan = {.units = UNITS, .first_chunk = 1 + earlier % 4}};
        struct fc_ranges done = {0};
        unsigned covered = earlier;
        for (unsigned i = 0, unit; i < UNITS; i++)
            if (earlier >> (unit = i * 4 % UNITS) & 1)
                assert_true(fc_ranges_add(&done, unit, 1) && !fc_ranges_add(&done, unit, 1));
        assert_int_equal(done.count, __builtin_popcount(earlier & ~(earlier << 1)));
        start(1);
        assert_true(fc_scheduler_resume_job(&world.scheduler, &job, &done));
        fc_ranges_release(&done);
        for (fc_scheduler_dispatch(&world.scheduler, 0); first_task(0); answer(0, 1e-3)) {
            unsigned units = ((1u << first_task(0)->count) - 1) << first_task(0)->first;
            assert_false(covered & units);
            covered |= units;
        }
        assert_int_equal(covered, (1u << UNITS) - 1);
        assert_int_equal(world.settled, 1);
    }
}

static void submitters_share_workers_however_many_jobs_each_has(void **state) {
    (void)state;
    struct fc_submitter submitters[WORKERS] = {0};
    struct fc_job jobs[WORKERS][100];
    start(WORKERS);
    for (size_t p = 0; p < WORKERS; p++) {
        fc_list_init(&submitters[p].jobs);
        for (size_t i = 0; i < (p ? 10 : 100); i++) {
            jobs[p][i] = (struct fc_job){.plan.units = 1, .submitter = &submitters[p]};
            fc_scheduler_add_job(&world.scheduler, &jobs[p][i]);
        }
        fc_scheduler_dispatch(&world.scheduler, 0);
    }
    assert_int_equal(submitters[0].workers_held, WORKERS);
    for (size_t turn = 0; turn < (size_t)5 * WORKERS; turn++) {
        answer(turn % WORKERS, 60);
        for (size_t p = 0; turn && p < WORKERS; p++)
            assert_int_equal(submitters[p].workers_held, 1);
    }
    while (world.settled < 120)
        for (size_t worker = 0; worker < WORKERS; worker++)
            if (first_task(worker))
                answer(worker, 60);
}

#define WIDTH 1000

static void start_gpus(size_t ready) {
    start(0);
    for (size_t i = 0; i < ready; i++) {
        world.workers[i].facts.joins = true;
        fc_scheduler_worker_ready(&world.scheduler, &world.workers[i], WIDTH);
    }
}

static void slow_units_go_out_in_whole_widths(void **state) {
    (void)state;
    const uint64_t counts[] = {3 * WIDTH - 90, 10 * WIDTH + 1, 40 * WIDTH + WIDTH / 2};
    const unsigned tasks[] = {3, 10, 41};
    for (size_t i = 0; i < 3; i++) {
        double finished[WORKERS];
        struct fc_job job;
        start_gpus(WORKERS);
        add(&job, (struct fc_plan){.units = counts[i], .first_chunk = 1});
        assert_int_equal(play((double[]){WIDTH, WIDTH, WIDTH}, finished), tasks[i]);
        assert_int_equal(job.done, counts[i]);
    }
}

static void add_points(struct fc_job *jobs, size_t count, struct fc_plan plan) {
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct fc_job){.plan = plan};
        fc_scheduler_add_job(&world.scheduler, &jobs[i]);
    }
    fc_scheduler_dispatch(&world.scheduler, world.now);
}

static const struct fc_plan point = {
    .units = 100000, .first_chunk = 1, .duration_key = 5, .launch_key = 6, .launch_size = 64};

static void small_jobs_go_whole_and_ahead(void **state) {
    (void)state;
    static struct fc_job jobs[300];
    double finished[WORKERS];
    start_gpus(1);
    add_points(jobs, 300, point);
    assert_int_equal(world.workers[0].task_count, 1);
    answer(0, 1e-4);
    assert_int_equal(world.workers[0].task_count, 128);
    assert_int_equal(first_task(0)->launch_key, point.launch_key);
    assert_int_equal(play((double[]){1e9, 0, 0}, finished), 299);
    assert_int_equal(world.settled, 300);
}

static void only_two_launches_of_slow_points_wait_on_a_gpu(void **state) {
    (void)state;
    static struct fc_job jobs[40];
    double finished[WORKERS];
    struct fc_plan slow = point;
    slow.units = 4;
    slow.launch_size = 7;
    start_gpus(1);
    add_points(jobs, 40, slow);
    answer(0, 1);
    assert_int_equal(world.workers[0].task_count, 14);
    assert_int_equal(play((double[]){4, 0, 0}, finished), 39);
}

static void a_whole_task_that_stops_early_leaves_the_rest_to_all(void **state) {
    (void)state;
    struct fc_job jobs[4];
    double finished[WORKERS] = {0};
    start_gpus(1);
    add_points(jobs, 4, point);
    assert_true(first_task(0)->is_whole);
    for (size_t i = 1; i < WORKERS; i++)
        fc_scheduler_worker_ready(&world.scheduler, &world.workers[i], WIDTH);
    fc_scheduler_shorten_task(&world.scheduler, first_task(0), point.units - WIDTH, 1);
    answer(0, 1);
    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(first_task(i)->count, WIDTH);
    assert_int_equal(play((double[]){WIDTH, WIDTH, WIDTH}, finished), 4 * 100 - 1);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(jobs[i].done, point.units);
}

static void a_lone_kernel_is_split_though_the_last_was_quick(void **state) {
    (void)state;
    struct fc_job job;
    double finished[WORKERS];
    start_gpus(WORKERS);
    add(&job, point);
    play((double[]){1e12, 1e12, 1e12}, finished);
    add(&job, point);
    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(first_task(i)->count, WIDTH);
    play((double[]){1e12, 1e12, 1e12}, finished);
}

static void a_cancelled_point_ends_the_launch_that_it_is_in(void **state) {
    (void)state;
    struct fc_job jobs[5];
    double finished[WORKERS];
    farcall_error *cancel = NULL;
    fc_error_set(&cancel, FARCALL_CANCELLED, "no more");
    start_gpus(1);
    add_points(jobs, 5, point);
    answer(0, 1e-4);
    fc_scheduler_end_job(&world.scheduler, &jobs[2], cancel);
    fc_scheduler_taken_back(&world.scheduler, &world.workers[0], 5, 5);
    assert_int_equal(world.aborted[0], 3);
    play((double[]){1e9, 0, 0}, finished);
    farcall_error_free(cancel);
}

/* A slot is held from its placement on, and the submitter may be freed before the placement is. */
static void a_worker_that_is_lost_before_its_task_forgets_its_submitter(void **state) {
    (void)state;
    struct fc_submitter submitter = {0};
    start(1);
    fc_worker_set_holder(&world.workers[0], &submitter);
    fc_scheduler_remove_worker(&world.scheduler, &world.workers[0], NULL);
    assert_null(world.workers[0].holder);
    assert_int_equal(submitter.workers_held, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_of_any_speed_finish_together),
        cmocka_unit_test(a_few_heavy_units_spread_over_all_workers),
        cmocka_unit_test(a_small_job_does_not_wait_for_a_huge_one),
        cmocka_unit_test(a_lost_workers_range_runs_elsewhere),
        cmocka_unit_test(short_tasks_go_ahead_and_come_back_from_behind_a_slow_one),
        cmocka_unit_test(a_timeout_stands_still_while_the_worker_cannot_be_heard),
        cmocka_unit_test(a_task_past_its_timeout_is_aborted),
        cmocka_unit_test(only_the_running_task_is_blamed_for_a_crash),
        cmocka_unit_test(a_resumed_job_runs_each_missing_unit_once),
        cmocka_unit_test(submitters_share_workers_however_many_jobs_each_has),
        cmocka_unit_test(a_worker_that_is_lost_before_its_task_forgets_its_submitter),
        cmocka_unit_test(slow_units_go_out_in_whole_widths),
        cmocka_unit_test(small_jobs_go_whole_and_ahead),
        cmocka_unit_test(only_two_launches_of_slow_points_wait_on_a_gpu),
        cmocka_unit_test(a_whole_task_that_stops_early_leaves_the_rest_to_all),
        cmocka_unit_test(a_lone_kernel_is_split_though_the_last_was_quick),
        cmocka_unit_test(a_cancelled_point_ends_the_launch_that_it_is_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
