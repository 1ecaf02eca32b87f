/* Jobs, and what each kind of job must say about itself.
 *
 * A kind is one file with one fc_job_kind. That is all that the rest of the library knows of it:
 * the coordinator sees only a job's plan, and passes its task's number and its spec on unread. */
#ifndef FC_JOBS_JOB_H
#define FC_JOBS_JOB_H

#include "launcher/core/scheduler.h"
#include "launcher/journal/journal.h"
#include "proto/message.h"

/* One submission of a job. */
struct fc_run {
    const farcall_job *job;
    void *state;                 /* the kind's own */
    farcall_value *output;       /* the result; a kind may leave one here even when it fails */
    farcall_value *last_attempt; /* what is known of a command that has left no result; or NULL */

    /* The pool keeps these. */
    farcall_value *spec; /* of this pass, which in the first is the job's own */
    uint64_t units;      /* as far as it has been extended; once it has stopped, those done */
    const char *stopped; /* why its first pass ended early, "time" or "interrupted"; or NULL */
};

/* What an earlier run left of a job that is split. */
struct fc_saved {
    const farcall_value *state;   /* as `save` gave it; NULL if there is none to use */
    const struct fc_ranges *done; /* of the saved pass; all only if the job has a count */

    /* In all, as far as the job had been extended. A job that has a count may have had another
     * then, so `resume` sets this to what holds now. */
    uint64_t units;
};

/* The functions are optional, and run on the pool's thread. A kind whose jobs are split has
 * `absorb` and `finish`. Any other has one task, whose result is the job's. */
struct fc_job_kind {
    enum fc_task_kind task;    /* or 0, and then: */
    enum fc_question question; /* what the coordinator is to answer itself */
    bool has_effects;          /* so two copies of a task must never run at once */
    bool is_call;              /* its result is a function's own value */

    /* The spec as a named pool's workers need it. They do not share this process's directory or
     * umask, and serve other processes, from which a number tells it apart. */
    farcall_value *(*spec_for_named_pool)(const farcall_value *spec, uint64_t process,
                                          const farcall_value *directory, unsigned umask);

    /* For a job of one task whose answer is not yet the result. It takes over the answer. */
    farcall_value *(*read_answer)(farcall_value *answer, farcall_error **error);

    /* Makes the run's state. */
    bool (*begin)(struct fc_run *run, farcall_error **error);

    /* Takes one task's result. Failing fails the task. If the job's plan lets workers hold results,
     * it may be the sum of many tasks', whose units add up to the count but need not be adjacent.
     */
    bool (*absorb)(struct fc_run *run, const struct fc_task *task, const farcall_value *result,
                   farcall_error **error);

    /* Once every unit of the first pass is absorbed: a larger number of units in all, or 0. */
    uint64_t (*extend)(struct fc_run *run);

    /* After each pass. It leaves *spec NULL to finish, or gives away the spec with which all of
     * the run's units are to be run and absorbed again. */
    bool (*next_pass)(struct fc_run *run, farcall_value **spec, farcall_error **error);

    /* Adds to what farcall_future_progress gives. Unlike the rest it runs on any thread, though
     * never at once with them, from the first `absorb` until `end`. */
    void (*report)(const struct fc_run *run, farcall_value *progress);

    /* Makes the result, a map, once every unit is done. The pool adds timing and workers to it. */
    farcall_value *(*finish)(struct fc_run *run, farcall_error **error);

    /* For a kind whose task sends its output ahead of its answer. The second follows the job's
     * end, even a failure, and adds the output to the result. If there is none, it says in `left`
     * what stays on the disk. With `must_last`, a journal is about to name the files. */
    void (*take_output)(struct fc_run *run, uint64_t stream, uint64_t offset,
                        const farcall_value *bytes);
    void (*complete_output)(struct fc_run *run, bool must_last, struct fc_buffer *left,
                            farcall_error **error);

    /* Frees the state, however the run ended. */
    void (*end)(struct fc_run *run);

    /* The rest are for journals, which keep only jobs of a kind that has `identify`. What they give
     * is stored, so its meaning must never change. */

    /* Adds all that decides the result to a list. It runs on any thread. A job that has a count
     * puts that second, and nothing else there may depend on it. */
    void (*identify)(const farcall_job *job, farcall_value *identity);

    /* The state of all passes so far, under the pool's lock. A descriptor put in `data_file` is
     * synced and closed. */
    farcall_value *(*save)(struct fc_run *run, int *data_file);

    /* In place of `begin`. If the saved state is of no use, it sets that to NULL and starts anew.
     * If it is of a later pass, it overwrites the run's spec with a new value for that pass, which
     * the pool frees. `extend` is then not called. */
    bool (*resume)(struct fc_run *run, struct fc_saved *saved, farcall_error **error);

    /* Describes what the job has left elsewhere. A result counts only while that is the same. */
    farcall_value *(*stamp)(const farcall_job *job);
};

/* How a kind is written in a task file. It has a line in task.c. */
struct fc_task_form {
    const char *key;   /* also the command whose flags it takes */
    const char *extra; /* another key of its own, or the same one */
    farcall_job *(*make)(const farcall_value *task, const farcall_options *options,
                         farcall_error **error);
};

struct farcall_job {
    atomic_uint references;
    const struct fc_job_kind *kind;
    struct fc_plan plan;
    int64_t worker;         /* the one that must run it, or -1 */
    uint64_t first_unit;    /* added to the scheduler's, which count from 0 */
    farcall_value *spec;    /* sent with each task */
    farcall_value *assets;  /* a list that like jobs share, sent ahead of a task; or NULL */
    farcall_value *kept;    /* what `detail` points into; or NULL */
    farcall_value *replay;  /* for a kernel, as replay.h describes it; or NULL */
    farcall_value *task_id; /* the name or number of the task that it is; or NULL */
    char title[56];         /* for people, in the status and in traces */

    /* The most units that it may have, if any number of its first units give a result too; else 0.
     * Such a job can be stopped, and can go on from a journal that has it with another count. */
    uint64_t count;

    struct fc_journal *journal; /* or NULL */
    struct fc_key key;          /* its place there, if it is numbered */
    bool is_numbered;

    /* The job that a journal takes this for, as it has none of the details that may change from one
     * run to the next; or NULL. */
    farcall_job *known_as;
    uint64_t earliest_result; /* the time from which a result there counts; see recording.c */

    /* Where a reduction's reply goes besides; see answer_file.h and sweep_file.h. */
    farcall_value *answer_path;             /* or NULL */
    struct fc_sweep_replies *sweep_replies; /* or NULL; it is not the job's, and is never copied */
    size_t point;                           /* its place there */

    size_t expected_bytes; /* that its result and its state take, where that is known and large */
    const void *stream; /* what takes its result as soon as can be, or NULL; see client/backlog.c */

    size_t detail_size;
    max_align_t detail[]; /* the kind's own */
};

/* A job of one unit, with the job options applied, and a copy of `detail`, or room for it if that
 * is NULL. Takes over `spec`. */
farcall_job *fc_job_new(const struct fc_job_kind *kind, const farcall_options *options,
                        farcall_value *spec, const void *detail, size_t detail_size,
                        farcall_error **error);

/* The same job with another spec, which it takes over. */
farcall_job *fc_job_copy(const farcall_job *job, farcall_value *spec, farcall_error **error);

/* Adds a word to the title, as far as there is room. Takes NULL for the job. */
void fc_job_entitle(farcall_job *job, const char *word);

/* For a plan: runs of one program or function are taken to last about as long as each other. */
uint64_t fc_duration_key_of(const char *name);

struct fc_journal_job fc_job_for_journal(const farcall_job *job);
farcall_job *fc_job_share(const farcall_job *job);

#endif
