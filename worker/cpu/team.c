#include "worker/cpu/team.h"

#include <assert.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A piece is this fraction of a member's even share of what is left, so pieces shrink towards the
 * end and a slow member holds up little. */
#define PIECES_PER_SHARE 8

/* Some C libraries' default is too small for the batches that the paths keep on the stack. */
#define STACK_BYTES (8 << 20)

struct member {
    struct fc_team *team;
    pthread_t thread;
    struct fc_summary *summaries; /* of its part of the current work, or NULL */
};

struct fc_team {
    unsigned size, started; /* both count member 0, the caller */
    atomic_uint_fast64_t handed_out;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t work_posted, member_finished;
    const struct fc_team_work *work;
    unsigned vacancies, busy;
    bool closing;

    struct member members[];
};

struct fc_team *fc_team_create(unsigned size) {
    size = size ? size : 1;
    struct fc_team *team = calloc(1, sizeof *team + size * sizeof team->members[0]);
    if (!team)
        return NULL;
    team->size = size;
    team->started = 1;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->work_posted, NULL);
    pthread_cond_init(&team->member_finished, NULL);
    return team;
}

void fc_team_destroy(struct fc_team *team) {
    if (!team)
        return;
    pthread_mutex_lock(&team->lock);
    team->closing = true;
    pthread_cond_broadcast(&team->work_posted);
    pthread_mutex_unlock(&team->lock);
    for (unsigned k = 1; k < team->started; k++)
        pthread_join(team->members[k].thread, NULL);
    pthread_cond_destroy(&team->member_finished);
    pthread_cond_destroy(&team->work_posted);
    pthread_mutex_destroy(&team->lock);
    free(team);
}

unsigned fc_team_size(const struct fc_team *team) {
    return team->size;
}

static uint64_t choose_piece_size(const struct fc_team *team, const struct fc_team_work *work,
                                  uint64_t done) {
    uint64_t left = work->count - done, grain = work->grain ? work->grain : 1;
    uint64_t size = left / team->size / PIECES_PER_SHARE / grain * grain;
    size = (size ? size : grain) - (work->first + done) % grain;
    return size < left ? size : left;
}

static void take_pieces(struct fc_team *team, const struct fc_team_work *work, unsigned member,
                        struct fc_summary *summaries) {
    uint_fast64_t done = atomic_load(&team->handed_out);
    while (done < work->count) {
        uint64_t size = choose_piece_size(team, work, done);
        if (atomic_compare_exchange_weak(&team->handed_out, &done, done + size)) {
            work->summarise(work->context, member, work->first + done, size, summaries);
            done = atomic_load(&team->handed_out);
        }
    }
}

static void share_work(struct member *member, const struct fc_team_work *work) {
    uint32_t bin_count = work->summary_count ? work->summaries->bin_count : 0;
    if (!member->summaries)
        member->summaries = fc_summaries_new(work->summary_count, bin_count);
    if (member->summaries)
        take_pieces(member->team, work, (unsigned)(member - member->team->members),
                    member->summaries);
}

static void *member_main(void *argument) {
    struct member *member = argument;
    struct fc_team *team = member->team;
    pthread_mutex_lock(&team->lock);
    while (!team->closing) {
        if (!team->vacancies) {
            pthread_cond_wait(&team->work_posted, &team->lock);
            continue;
        }
        const struct fc_team_work *work = team->work;
        team->vacancies--;
        team->busy++;
        pthread_mutex_unlock(&team->lock);
        share_work(member, work);
        pthread_mutex_lock(&team->lock);
        if (--team->busy == 0)
            pthread_cond_signal(&team->member_finished);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* Members block the signals that are sent to the process, and keep those of their own faults. */
static void start_members(struct fc_team *team, unsigned wanted) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t k = 0; k < sizeof faults / sizeof faults[0]; k++)
        sigdelset(&blocked, faults[k]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    for (; team->started < wanted; team->started++) {
        struct member *member = &team->members[team->started];
        member->team = team;
        if (pthread_create(&member->thread, &attributes, member_main, member) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

static void post_work(struct fc_team *team, const struct fc_team_work *work, unsigned members) {
    if (team->started < members)
        start_members(team, members);
    atomic_store(&team->handed_out, 0);
    pthread_mutex_lock(&team->lock);
    assert(!team->busy && !team->vacancies); /* runs never overlap */
    team->work = work;
    team->vacancies = members - 1;
    pthread_mutex_unlock(&team->lock);
    if (members >= team->started)
        pthread_cond_broadcast(&team->work_posted);
    else
        for (unsigned k = 1; k < members; k++)
            pthread_cond_signal(&team->work_posted);
}

/* A member that has not woken by now is not waited for. */
static void collect_work(struct fc_team *team, const struct fc_team_work *work) {
    pthread_mutex_lock(&team->lock);
    team->vacancies = 0;
    while (team->busy)
        pthread_cond_wait(&team->member_finished, &team->lock);
    pthread_mutex_unlock(&team->lock);

    for (unsigned m = 1; m < team->started; m++) {
        struct member *member = &team->members[m];
        for (unsigned k = 0; member->summaries && k < work->summary_count; k++)
            fc_summary_merge(&work->summaries[k], &member->summaries[k]);
        fc_summaries_free(member->summaries, work->summary_count);
        member->summaries = NULL;
    }
}

/* Loading a library built with -ffast-math can switch subnormals off, so the run sets its own
 * floating-point environment. Members start within a run, and inherit it. */
void fc_team_run(struct fc_team *team, const struct fc_team_work *work) {
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);

    uint64_t grains = work->count / (work->grain ? work->grain : 1);
    unsigned members = grains < team->size ? (unsigned)grains : team->size;
    if (members > 1) {
        post_work(team, work, members);
        take_pieces(team, work, 0, work->summaries);
        collect_work(team, work);
    } else if (work->count) {
        work->summarise(work->context, 0, work->first, work->count, work->summaries);
    }
    fesetenv(&environment);
}
