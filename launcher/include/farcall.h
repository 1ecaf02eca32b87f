/* Farcall runs work on a cluster's GPUs from a machine that has none.
 *
 * Open a pool, submit a job and get a future, wait, read a value, close:
 *
 *     farcall_error *error = NULL;
 *     farcall_options *options = farcall_options_parse("-p gpu -j 4 --count 1e10", &error);
 *     farcall_job *job = farcall_job_reduce("mean", options, &error);
 *     farcall_pool *pool = farcall_pool_open(options, &error);
 *     farcall_future *future = farcall_submit(pool, job, &error);
 *     const farcall_value *reply = farcall_future_result(future, &error);
 *
 * Errors: see farcall/error.h. A call given NULL where it needs a handle fails with
 * FARCALL_BAD_INPUT, and nothing is launched or submitted while *error holds an error. Any call
 * that takes an error may also fail with FARCALL_NO_MEMORY.
 *
 * Ownership: the caller owns what is returned without const, and frees it with the matching _free
 * or _close, or text with farcall_free; all of these take NULL. No call keeps a pointer that it was
 * given, unless it says so.
 *
 * Threads: any thread may use a pool, job or future, except while that handle is being freed.
 * Options may be read by many threads or changed by one. Each pool has one thread of its own. The
 * library never prints, exits, handles signals or reaps children that it did not start.
 *
 * Forks: a pool belongs to the process that opened it. In a forked child, submitting to it and its
 * unfinished futures fail with FARCALL_BAD_INPUT, and closing, cancelling and freeing do nothing.
 * The child may open pools of its own.
 *
 * A time-out is in seconds; 0 only looks, and a negative one waits without limit.
 *
 * Later versions keep these calls, options and keys. They may add to them, and to any enum. */
#ifndef FARCALL_H
#define FARCALL_H

#include <farcall/error.h>
#include <farcall/value.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct farcall_options farcall_options;
typedef struct farcall_pool farcall_pool;
typedef struct farcall_job farcall_job;
typedef struct farcall_sweep farcall_sweep;
typedef struct farcall_future farcall_future;
typedef struct farcall_tasks farcall_tasks;
typedef struct farcall_output farcall_output;
typedef struct farcall_notices farcall_notices;
typedef struct farcall_interpreter farcall_interpreter;
typedef struct farcall_blob farcall_blob;

/* The library's version, such as "0.2.0". The text is static. */
FARCALL_API const char *farcall_version(void);

/* Frees text that the library returned. */
FARCALL_API void farcall_free(char *text);

/* ---- JSON ---- */

/* One line of JSON in which doubles round-trip. What JSON lacks is tagged: {"$float":"nan"},
 * {"$bytes":"base64"}, {"$array":{"dtype":"f32","shape":[2],"data":[1.0,2.0]}}. NULL when out of
 * memory. */
FARCALL_API char *farcall_value_to_json(const farcall_value *value);

#define FARCALL_MAX_JSON (256u << 20) /* bytes of text */

/* Reads one JSON value with the same tags. An integer becomes FARCALL_INT, or FARCALL_UINT from
 * 2^63 up. Bad syntax, a repeated key, a bad tag or a value past a limit is FARCALL_BAD_INPUT. */
FARCALL_API farcall_value *farcall_value_from_json(const char *text, size_t size,
                                                   farcall_error **error);

/* ---- Options ---- */

/* Options are the command's flags, for pools and jobs alike; each call reads those that concern it.
 * Every value is checked when it is set: a bad one is FARCALL_BAD_INPUT and changes nothing. So is
 * one that only the command acts on, such as "json". A job refuses "detach" and those that are for
 * many tasks, such as "array", and a pool "dry-run". These errors name the call to use. */

/* NULL when out of memory. Copying NULL gives empty options. */
FARCALL_API farcall_options *farcall_options_new(void);
FARCALL_API farcall_options *farcall_options_copy(const farcall_options *options);
FARCALL_API void farcall_options_free(farcall_options *options);

/* Reads flags as a shell would split them: "--device gpu -p a100 --setup 'module load cuda'". */
FARCALL_API farcall_options *farcall_options_parse(const char *flags, farcall_error **error);

/* `name` is a long flag without its dashes. A switch takes NULL, "true" or "false". A
 * "preset" is read at once, and its flags give way to those that are set directly. */
FARCALL_API bool farcall_options_set(farcall_options *options, const char *name, const char *value,
                                     farcall_error **error);

/* Gives a kernel's FARCALL_DATA an array from memory, as --data gives it a file. The options keep a
 * reference, so the array may be freed at once but must not be changed. */
FARCALL_API bool farcall_options_set_data(farcall_options *options, const char *name,
                                          const farcall_value *array, farcall_error **error);

/* Sets an option as a task file's key does: from text, a number or a bool; from a list, for one
 * that may be repeated or takes commas; or from a map, for NAME=VALUE. A number for a duration is
 * in seconds, an array in the map of "data" is set as above, and nil sets nothing. The items before
 * one that is refused stay set. */
FARCALL_API bool farcall_options_set_value(farcall_options *options, const char *name,
                                           const farcall_value *value, farcall_error **error);

/* The text that was set ("true" for a switch), or NULL. It lives until the options change. */
FARCALL_API const char *farcall_options_get(const farcall_options *options, const char *name);

/* Reads the arguments of one of farcall's commands, such as "reduce", into `options`, and refuses
 * flags that the command does not take. Returns the other arguments as a list of strings. */
FARCALL_API farcall_value *farcall_options_read_arguments(farcall_options *options,
                                                          const char *command, size_t count,
                                                          char *const *arguments,
                                                          farcall_error **error);

/* For help and completion: a list of {name, short, value, choices, help, group} for each flag of a
 * command, or of all commands for NULL. NULL when there is no such command. */
FARCALL_API farcall_value *farcall_options_describe(const char *command);

/* ---- Notices and waiting ---- */

typedef enum farcall_level {
    FARCALL_NOTE,    /* what the pool chose, or what it is waiting for */
    FARCALL_WARNING, /* something went wrong and the pool carries on */
    FARCALL_PRINTED  /* a line that a worker printed, with the worker's number before it */
} farcall_level;

typedef void farcall_notice_callback(void *context, farcall_level level, const char *text);

/* A pool opened with these options calls this until it is closed, mostly on its own thread. Calls
 * that are given the options may call it on the caller's. `context` is kept for as long. The text
 * lives until the callback returns, and may come from other programs: escape it for a terminal. */
FARCALL_API void farcall_options_on_notice(farcall_options *options,
                                           farcall_notice_callback *callback, void *context);

/* A queue that takes the place of that callback, for a language that cannot be called on another
 * thread. Free it only after the options, their copies and their pools. The pool waits while 4 MiB
 * are unread, and after 5 s drops notices and says how many. */
FARCALL_API farcall_notices *farcall_notices_new(farcall_options *options, farcall_error **error);

/* A list of {"level","text"} for all that have come, or NULL for none. Never waits. What a task has
 * printed is here before its future finishes. */
FARCALL_API farcall_value *farcall_notices_take(farcall_notices *notices);

/* For poll or epoll: readable while there are notices. Do not read or close it. */
FARCALL_API int farcall_notices_descriptor(const farcall_notices *notices);
FARCALL_API void farcall_notices_free(farcall_notices *notices);

typedef bool farcall_wait_callback(void *context);

/* A call that says so calls this on the caller's thread, at least twice a second while it waits.
 * After false it ends what it has started, and fails with FARCALL_CANCELLED. */
FARCALL_API void farcall_options_on_wait(farcall_options *options, farcall_wait_callback *callback,
                                         void *context);

/* ---- Pools ---- */

/* Starts a coordinator and asks for its workers, without waiting for them. NULL options give the
 * defaults. Fails with FARCALL_BAD_INPUT for options that contradict each other, and with
 * FARCALL_LAUNCH_FAILED when a program is missing. Later trouble comes through the futures. */
FARCALL_API farcall_pool *farcall_pool_open(const farcall_options *options, farcall_error **error);

/* Cancels what is unfinished, ends the workers, and returns when the allocation is given back.
 * Futures stay readable. Not for use in a callback. */
FARCALL_API void farcall_pool_close(farcall_pool *pool);

/* The same, for a program that is told to end and may be run again. The batch jobs of a pool with a
 * "journal" stay for its "grace-period", as if the program had been killed, and a notice says so.
 * Their janitor process stays too, and is not reaped. */
FARCALL_API void farcall_pool_hand_over(farcall_pool *pool);

/* Cancels the batch jobs that wait for this journal to be resumed, if any do. Its results stay.
 * FARCALL_BAD_INPUT if it is in use or cannot be read. */
FARCALL_API bool farcall_journal_cancel_workers(const char *path, farcall_error **error);

typedef enum farcall_event {
    FARCALL_POOL_LISTENING, /* others can attach */
    FARCALL_POOL_READY,     /* workers take tasks */
    FARCALL_POOL_ENDED      /* its future always fails, with the cause */
} farcall_event;

/* A future that finishes once this has happened. The result counts the pool's workers:
 * {"workers":…,"gpus":…,"coming":…,"leaving":…}. */
FARCALL_API farcall_future *farcall_pool_when(farcall_pool *pool, farcall_event event,
                                              farcall_error **error);

/* Asks for this many workers in all, once the pool is ready. The future has the same result, and
 * waits neither for those that come nor for those that leave. It fails with FARCALL_BAD_INPUT
 * where the launcher cannot do that. */
FARCALL_API farcall_future *farcall_pool_scale(farcall_pool *pool, size_t workers,
                                               farcall_error **error);

/* Adds workers with these options, as `farcall grow` does, to a named pool of batch jobs. The
 * future has the same result once Slurm has taken their jobs, and fails if it refuses them. */
FARCALL_API farcall_future *farcall_pool_grow(farcall_pool *pool, const farcall_options *options,
                                              farcall_error **error);

/* The commands that farcall_pool_open would run, a line each, quoted for a shell. Fails as that
 * does, but needs no Slurm or mpirun. */
FARCALL_API char *farcall_pool_launch_command(const farcall_options *options,
                                              farcall_error **error);

/* ---- Named pools ---- */

/* A pool that has a name serves any number of this user's processes, on all hosts that share the
 * state folder. `farcall up` starts one. A NULL name is the option "pool", or else "default".
 *
 * One that is started in a Slurm job belongs to that job. There a name means the job's own pool
 * first, and its full name, such as "default.job4711", means it anywhere. */

/* The full name of the pool that attaching to `name` would reach. NULL is "default". Free it with
 * farcall_free. NULL when out of memory. */
FARCALL_API char *farcall_pool_full_name(const char *name);

/* A handle that is used like any other, though closing it cancels only its own jobs and leaves the
 * pool running. The options "device" and "workers" choose among the pool's workers. Fails with
 * FARCALL_UNREACHABLE if no such pool runs, and with FARCALL_PROTOCOL if another version runs it.
 * farcall_pool_open does this when it is given the option "pool". */
FARCALL_API farcall_pool *farcall_pool_attach(const char *name, const farcall_options *options,
                                              farcall_error **error);

/* The named pool that the command would use with these options and this environment, if it runs;
 * NULL where it would start workers. The text lives as long as both stay unchanged. */
FARCALL_API const char *farcall_pool_name(const farcall_options *options);

/* The same, but NULL too where "default" was not asked for and does not run. */
FARCALL_API const char *farcall_pool_choose(const farcall_options *options);

/* Attaches to that pool, and opens one if there is none or if "default" was not asked for and does
 * not run. */
FARCALL_API farcall_pool *farcall_pool_open_or_attach(const farcall_options *options,
                                                      farcall_error **error);

/* As farcall_pool_open, and others may attach until the pool is closed or has been idle for its
 * "idle-timeout". A name that is taken is FARCALL_BAD_INPUT, here or from the first future. */
FARCALL_API farcall_pool *farcall_pool_serve(const char *name, const farcall_options *options,
                                             farcall_error **error);

/* Ends a named pool, and waits until it has given its allocation back. Fails as attaching does. */
FARCALL_API bool farcall_pool_down(const char *name, farcall_error **error);

/* A list that describes each named pool, or only this one, as `farcall pools --json` does. It is
 * empty if none runs. Here NULL means all. A pool that does not answer is listed as "unreachable";
 * a bad name or a state folder that cannot be read is FARCALL_BAD_INPUT. */
FARCALL_API farcall_value *farcall_pool_list(const char *name, farcall_error **error);

/* Cancels the jobs of one of the "clients" in that description, by its "id", and detaches it.
 * An id that is not there is no error. Fails with FARCALL_UNREACHABLE if no such pool answers. */
FARCALL_API bool farcall_pool_dismiss(const char *name, uint64_t client, farcall_error **error);

/* The path of a folder within the state folder. It is made if need be, and only this user can
 * enter it. FARCALL_BAD_INPUT if that cannot be done. */
FARCALL_API char *farcall_state_folder(const char *name, farcall_error **error);

/* ---- Programs under mpirun or sbatch ---- */

/* For a program that is started as `mpirun -n 9 PROGRAM` or `srun --mpi=pmix -n 9 PROGRAM` and does
 * not use MPI itself. Call it once, first. True means go on: this is rank 0, whose next pool has
 * every rank as a worker, or the only copy. On other ranks it serves that pool to its end and
 * returns false with no error; exit with 0 then. Fails with FARCALL_BAD_INPUT for copies that
 * cannot find each other, and as farcall_ranks_program does. MPI and the workers may print. */
FARCALL_API bool farcall_ranks_enter(farcall_error **error);

/* Call it before exiting: if no pool was opened, it lets the other ranks go. */
FARCALL_API void farcall_ranks_leave(void);

/* The path of farcall-mpi, which ranks need, or FARCALL_LAUNCH_FAILED if it was not built. */
FARCALL_API char *farcall_ranks_program(farcall_error **error);

/* Submits a program and its arguments as one Slurm job, and waits only for sbatch. Slurm's options
 * shape the job; the other pool options become the defaults of pools opened inside it. Gives
 * {"job":"123","cluster":…,"output":PATH}, or with dry-run {"command":…}. A refusal is
 * FARCALL_LAUNCH_FAILED, in Slurm's words. */
FARCALL_API farcall_value *farcall_batch_submit(const farcall_options *options, size_t count,
                                                char *const *command, farcall_error **error);

/* Asks Slurm about that job: {"state":"PENDING","message":…}, with "exit" once it has ended. Fails
 * with FARCALL_UNREACHABLE while Slurm does not answer. A job that can never start is cancelled,
 * and fails with FARCALL_LAUNCH_FAILED. Slurm finds that out up to "verdict_within" seconds after
 * the submission, and there is a "warning" if it seems likely. Slurm may forget how the job ended
 * "forgotten_after" seconds later, so ask more often than that. Each of these keys may be absent.
 */
FARCALL_API farcall_value *farcall_batch_state(const farcall_value *submitted,
                                               farcall_error **error);

/* ---- Jobs ---- */

/* A job says what to do. It is checked when it is made, never changes, and may be submitted any
 * number of times to any pool. Its result is the value that the command prints with --json. */

FARCALL_API void farcall_job_free(farcall_job *job);

/* `operations` is a comma list such as "mean,stderr". With the option "kernel" or "expr" this
 * waits for a compiler on this host, if there is one, to look the source over. */
FARCALL_API farcall_job *farcall_job_reduce(const char *operations, const farcall_options *options,
                                            farcall_error **error);

/* Builds the kernel in `path`, or else that of the option "expr", or else the built-in ones, into
 * the cache for the option "arch", and waits. It needs NVRTC on this host, but no GPU, driver or
 * pool. Returns {"archs":[…],"nvrtc":"13.0","kernels":1}. */
FARCALL_API farcall_value *farcall_compile(const char *path, const farcall_options *options,
                                           farcall_error **error);

/* Calls a FARCALL_FUNCTION (farcall/plugin.h) of the shared library at this path. `arguments` is a
 * list, or NULL for none, and the result is the function's value itself. The library is read and
 * checked now, though not loaded here; the job keeps that build, whatever becomes of the file. A
 * missing file or function, or arguments past the limits, is FARCALL_BAD_INPUT. The path may also
 * be a script's, such as model.py, if the nodes see it and its interpreter is installed. */
FARCALL_API farcall_job *farcall_job_call(const char *library, const char *function,
                                          const farcall_value *arguments,
                                          const farcall_options *options, farcall_error **error);

/* The array in a .npy file, with the file's own type; or a table of numbers, as doubles. */
FARCALL_API farcall_value *farcall_array_load(const char *path, farcall_error **error);

/* A copy of a call's job that writes its result, an array, to a .npy file. The future's result is
 * then {"path","dtype","shape"}. If it cannot be written, farcall_future_output has it. */
FARCALL_API farcall_job *farcall_job_saving(const farcall_job *job, const char *path,
                                            farcall_error **error);

/* Writes the samples to a NumPy file, which takes its name only when it is whole. A NULL path is
 * the option "output". One that cannot be written, or has no room, is FARCALL_BAD_INPUT here. */
FARCALL_API farcall_job *farcall_job_sample(const char *path, const farcall_options *options,
                                            farcall_error **error);

/* The same samples in memory: the result's "result" is an array of up to FARCALL_MAX_BYTES. A
 * journal does not keep it. */
FARCALL_API farcall_job *farcall_job_sample_array(const farcall_options *options,
                                                  farcall_error **error);

/* Runs a command, never through a shell, in the directory and environment that this process has
 * now. The result is {"exit":0,"stdout":"…","stderr":"…"}. Any other exit status fails the job, and
 * farcall_future_output still gives the result. No command, or one past Linux's limits on
 * arguments, is FARCALL_BAD_INPUT. */
FARCALL_API farcall_job *farcall_job_exec(size_t count, const char *const *arguments,
                                          const farcall_options *options, farcall_error **error);

/* The job that a line of a task file describes: a map with "reduce", "call" or "exec", and options
 * by their long names, which override `defaults`. "id" and "after" are left to the caller. What is
 * wrong is FARCALL_BAD_INPUT, with the key in the message. */
FARCALL_API farcall_job *farcall_job_from_task(const farcall_value *task,
                                               const farcall_options *defaults,
                                               farcall_error **error);

/* With the option "journal", a job's progress and result are kept in that file, and submitting the
 * same job in a later run resumes it; a pool's option holds for its jobs that have none. A future
 * succeeds only once its result is on disk. Opening a pool or submitting may then wait for the
 * file, and is FARCALL_BAD_INPUT if that is in use, damaged, no journal, or of other work.
 *
 * This gives a copy of the job with a fixed place in its journal, or in that of `options`, and is
 * FARCALL_BAD_INPUT if the place holds a different job. docs/reference/journal.md says when that
 * helps. */
FARCALL_API farcall_job *farcall_job_numbered(const farcall_job *job, uint64_t number,
                                              uint32_t part, const farcall_options *options,
                                              farcall_error **error);

/* ---- Looking at a pool and its workers ---- */

/* Describes the workers, once each has started or failed to. */
FARCALL_API farcall_job *farcall_job_devices(farcall_error **error);

/* Describes the pool as it is now, without waiting for workers: {"pool":…,"pid":…,"workers":[…],
 * "allocations":[…],"jobs":[…],"gpu_hours":{"used":…,"idle":…}}. docs/reference/shell.md has every
 * key. */
FARCALL_API farcall_job *farcall_job_status(farcall_error **error);

/* Measures one worker's device beside hand-written CUDA, cuRAND or plain C. */
FARCALL_API farcall_job *farcall_job_bench(const farcall_options *options, farcall_error **error);

/* Checks one worker's NVRTC, cuRAND, C compiler, resource limits and cache. The result is a list of
 * {"check","status","message"}, where the status is "ok", "warning" or "failed". */
FARCALL_API farcall_job *farcall_job_checkup(farcall_error **error);

/* As farcall_pool_open, for finding faults: a worker whose GPU fails stays, on its CPUs, whatever
 * "device" says. farcall_job_devices then gives the cause, and "gpu_failed": "required"
 * where the GPU was asked for or granted, else "optional". */
FARCALL_API farcall_pool *farcall_pool_open_for_checkup(const farcall_options *options,
                                                        farcall_error **error);

/* Starts workers, checks the whole way to a kernel's result, and gives them back. It calls the
 * options' farcall_wait_callback. A fault is a finding and no error: the result is {"ok":…,
 * "checks":[{"check","status","message","workers","hosts"}]}, where a status may also be "skipped".
 * Options that contradict each other are FARCALL_BAD_INPUT. */
FARCALL_API farcall_value *farcall_doctor(const farcall_options *options, farcall_error **error);

/* ---- Interpreters ---- */

/* An interpreter is a program that stays on each worker between tasks, and answers requests in a
 * format of its own. The Python and Julia packages are built on it, and
 * docs/reference/interpreters.md has its protocol. It runs in the directory and environment that
 * this process has now. */
FARCALL_API farcall_interpreter *farcall_interpreter_new(size_t count, const char *const *command,
                                                         farcall_error **error);
FARCALL_API void farcall_interpreter_free(farcall_interpreter *interpreter);

/* Bytes that are a copy of these parts, one after another. */
FARCALL_API farcall_value *farcall_bytes_join(size_t count, const void *const *parts,
                                              const size_t *sizes, farcall_error **error);

/* A blob is bytes that many requests need. It travels once to each interpreter, which finds it by
 * its key: a hash of FARCALL_KEY_BYTES that lives as long as the blob. The bytes are not copied,
 * and may be freed at once. */
#define FARCALL_KEY_BYTES 16
#define FARCALL_MAX_BLOBS 100 /* of one request */

FARCALL_API farcall_blob *farcall_blob_new(const farcall_value *bytes, farcall_error **error);
FARCALL_API const uint8_t *farcall_blob_key(const farcall_blob *blob);
FARCALL_API void farcall_blob_free(farcall_blob *blob);

typedef struct farcall_request {
    const char *title; /* for people. Requests with one title are taken to last alike */
    const farcall_value *bytes;
    const farcall_blob *const *blobs;
    size_t blob_count;
    const farcall_value *identity; /* by which a journal knows it; NULL for its bytes */
} farcall_request;

/* The result is the bytes that the interpreter answers with. If it answers with a failure,
 * farcall_future_output has that one's bytes. All that is given here may be freed at once. */
FARCALL_API farcall_job *farcall_job_interpret(const farcall_interpreter *interpreter,
                                               const farcall_request *request,
                                               const farcall_options *options,
                                               farcall_error **error);

/* ---- Sweeps ---- */

/* A sweep is a reduction whose "param" options may be lists and ranges. It has a point for each
 * combination of their values, the last varying fastest, or one point if there are none. It is
 * checked as farcall_job_reduce checks, and never changes. */
#define FARCALL_MAX_POINTS 100000

FARCALL_API farcall_sweep *farcall_sweep_new(const char *operations, const farcall_options *options,
                                             farcall_error **error);

/* As farcall_job_from_task, for a "reduce" whose "param" may have lists and ranges. */
FARCALL_API farcall_sweep *farcall_sweep_from_task(const farcall_value *task,
                                                   const farcall_options *defaults,
                                                   farcall_error **error);

/* Its number of points; 0 for NULL. */
FARCALL_API size_t farcall_sweep_size(const farcall_sweep *sweep);
FARCALL_API void farcall_sweep_free(farcall_sweep *sweep);

/* A map from each swept parameter to its value. NULL past the last point, or when out of memory. */
FARCALL_API farcall_value *farcall_sweep_point(const farcall_sweep *sweep, size_t point);

/* The job of one point, which may outlive the sweep. Past the last it is FARCALL_BAD_INPUT. */
FARCALL_API farcall_job *farcall_sweep_job(const farcall_sweep *sweep, size_t point,
                                           farcall_error **error);

/* With the option "output", a reduction writes its answers to that .npz file before its future
 * finishes. The points of a sweep share one file instead, which this writes from their results, in
 * the points' order. A point that has none is NULL, or lies past `count`. It does nothing if no
 * point has one, if nothing is swept, or without that option. */
FARCALL_API bool farcall_sweep_save(const farcall_sweep *sweep, const farcall_value *const *replies,
                                    size_t count, farcall_error **error);

/* ---- Submitting ---- */

/* Waits for no worker. The job may be freed at once. Either it fails here or the future finishes,
 * once. A pool that is closing gives FARCALL_CANCELLED. */
FARCALL_API farcall_future *farcall_submit(farcall_pool *pool, const farcall_job *job,
                                           farcall_error **error);

/* Submits all of the jobs, or none, at less cost than one by one. On success `futures` gets `count`
 * of them, each for the caller to free. */
FARCALL_API bool farcall_submit_many(farcall_pool *pool, farcall_job *const *jobs, size_t count,
                                     farcall_future **futures, farcall_error **error);

/* Starts the job once all of `after` have succeeded; if one does not, it ends as FARCALL_SKIPPED.
 * They are futures of this pool (else FARCALL_BAD_INPUT), and may be freed at once. */
FARCALL_API farcall_future *farcall_submit_after(farcall_pool *pool, const farcall_job *job,
                                                 farcall_future *const *after, size_t count,
                                                 farcall_error **error);

/* Runs the job on this worker, whatever its "on" option says. The future fails with
 * FARCALL_BAD_INPUT if there is no such worker, and with the worker's own error if it is lost. */
FARCALL_API farcall_future *farcall_submit_on(farcall_pool *pool, const farcall_job *job,
                                              size_t worker, farcall_error **error);

/* Runs the job on every worker, once each has started or failed to. The result is a list of
 * {"worker":…,"result":…}; if any run fails, the future fails with the first such error, and
 * has that run's output. */
FARCALL_API farcall_future *farcall_submit_on_all(farcall_pool *pool, const farcall_job *job,
                                                  farcall_error **error);

/* ---- Futures ---- */

/* Whether the future has finished within the time-out. In a callback it only looks. */
FARCALL_API bool farcall_future_wait(farcall_future *future, double timeout);

/* Waits, then gives the result, which lives as long as the future, or NULL and the job's error. */
FARCALL_API const farcall_value *farcall_future_result(farcall_future *future,
                                                       farcall_error **error);

/* Waits, then gives how the job ended. FARCALL_BAD_INPUT for NULL, or where it cannot wait. */
FARCALL_API farcall_status farcall_future_status(farcall_future *future);

/* Waits, then gives the result even of a job that failed, such as a command's exit status and
 * output; NULL if it left none. It lives as long as the future. */
FARCALL_API const farcall_value *farcall_future_output(farcall_future *future);

/* The position of a finished future, or -1 after the time-out or if there is none to wait for.
 * NULL entries are passed over. With many futures, farcall_pool_next_finished is faster. */
FARCALL_API ptrdiff_t farcall_wait_any(farcall_future *const *futures, size_t count,
                                       double timeout);

/* Whether all have finished within the time-out. NULL entries are passed over. */
FARCALL_API bool farcall_wait_all(farcall_future *const *futures, size_t count, double timeout);

typedef void farcall_finish_callback(void *context, farcall_future *future);

/* Has `callback` called exactly once: here if the future has finished, else later on the pool's
 * thread, where it may read, free and submit but must not block. If the future was freed before
 * then, it is valid only during the call. False if the future has a callback already. */
FARCALL_API bool farcall_future_on_finish(farcall_future *future, farcall_finish_callback *callback,
                                          void *context);

/* A pointer of the caller's own, to know a future by. The library never follows it. */
FARCALL_API void farcall_future_set_context(farcall_future *future, void *context);
FARCALL_API void *farcall_future_context(const farcall_future *future);

/* How far the job has come: {"done":…,"total":…}, in samples for a reduction, and "seconds" since
 * its first task was sent. While a reduction that sums is running there is also "estimate":
 * {"mean":…,"stderr":…}, and with --until-stderr or --for the total is a forecast. Quantiles go
 * over the samples again, and each such pass counts from 0, with its number in "pass" and its
 * samples a second in "rate". Never waits. NULL for NULL, or when out of memory. */
FARCALL_API farcall_value *farcall_future_progress(farcall_future *future);

/* Makes the future finish soon with FARCALL_CANCELLED, unless it finishes first. A command that is
 * running gets SIGTERM, and its future finishes once it has ended, by SIGKILL after "kill-after".
 */
FARCALL_API void farcall_future_cancel(farcall_future *future);

/* Makes a reduction finish soon with the result of the samples that have been handed out, and at
 * least one. Its reply has "stopped":"interrupted" and the "count" that gives the same result,
 * unless it had handed out all. Quantiles still take their further passes over that count. Never
 * waits. False, with nothing done, for any other job or one that runs on all workers. */
FARCALL_API bool farcall_future_stop(farcall_future *future);

/* Does not cancel: the job runs on and its result is dropped. */
FARCALL_API void farcall_future_free(farcall_future *future);

/* Each finished future once, in the order of finishing, unless it was freed first; NULL after the
 * time-out or when none is left to finish. It is the handle that farcall_submit gave, not a copy,
 * so it is still freed only once. */
FARCALL_API farcall_future *farcall_pool_next_finished(farcall_pool *pool, double timeout);

/* For poll or epoll: readable while farcall_pool_next_finished has something to give. The pool owns
 * it; do not read or close it. -1 when the process is out of descriptors. */
FARCALL_API int farcall_pool_descriptor(farcall_pool *pool);

/* ---- Commands' output ---- */

/* A reader of what a pool's commands write, while they run: those with the option "stream", which
 * fail without one, or all. A pool has at most one, and a second is FARCALL_BAD_INPUT. As with a
 * pipe, the pool's work waits while much is unread, so read while you wait for results. It may
 * outlive its pool. One thread at a time may use it. */
FARCALL_API farcall_output *farcall_output_open(farcall_pool *pool, bool of_all_commands,
                                                farcall_error **error);

/* A list of the pieces that have come, or NULL after the time-out. An attempt begins with
 * {"id","attempt","worker","host","streamed"}, and goes on with {"id","attempt","stream":"stdout",
 * "offset","data"}, whose bytes may end anywhere. All of a command's pieces come before its future
 * finishes. The id is its task's, or else the number that farcall_job_numbered gave it, or 1. */
FARCALL_API farcall_value *farcall_output_next(farcall_output *output, double timeout);

/* For poll or epoll: readable while there are pieces. Do not read or close it. */
FARCALL_API int farcall_output_descriptor(const farcall_output *output);
FARCALL_API void farcall_output_free(farcall_output *output);

/* ---- Tasks ---- */

/* Tasks are many jobs, as `farcall exec` and `farcall run` take them. Input is read only while
 * there is room, so memory stays bounded however slowly results come or are taken. One thread at a
 * time may use them. Making them checks all but a stream, and fails with FARCALL_BAD_INPUT. */

/* A command for each index of the option "array", line of "each-line", row of "each-row" and
 * combination of "param", or else one. */
FARCALL_API farcall_tasks *farcall_tasks_exec(size_t count, const char *const *arguments,
                                              const farcall_options *options,
                                              farcall_error **error);

/* A task file; "-" streams standard input, and with NULL the tasks come by farcall_tasks_add. */
FARCALL_API farcall_tasks *farcall_tasks_open(const char *path, const farcall_options *defaults,
                                              farcall_error **error);

/* Gives them their pool, once, which is kept until they are cancelled or freed. It may have other
 * work, but farcall_pool_next_finished would take the tasks' own futures. */
FARCALL_API void farcall_tasks_start(farcall_tasks *tasks, farcall_pool *pool);

/* Submits a task as if it were a stream's next line; a bad one gets a result that says so. False
 * with no error means that there is no room until results have been taken. */
FARCALL_API bool farcall_tasks_add(farcall_tasks *tasks, const farcall_value *task,
                                   farcall_error **error);

/* Submits more, and gives a list of the results that are ready, in the input's order if the option
 * "keep-order" says so. Each is what the command prints with --json, after a "kind": "call",
 * "exec", "array", "reduce", "sweep", or nil and "line" for a bad line. The list is empty after the
 * time-out or while a task waits for farcall_tasks_start. It is NULL once all are given, with an
 * error if a stream broke off. It fails at once if the pool or the journal does. */
FARCALL_API farcall_value *farcall_tasks_next(farcall_tasks *tasks, double timeout,
                                              farcall_error **error);

/* For poll or epoll, after an empty list: readable when farcall_tasks_next has more to do. */
FARCALL_API int farcall_tasks_descriptor(const farcall_tasks *tasks);

/* {"taken":…,"done":…,"failed":…,"total":…}, where the total is 0 for a stream. */
FARCALL_API farcall_value *farcall_tasks_progress(const farcall_tasks *tasks);

/* A list of {"id","kind"} for each task that has been read and whose result has not been given,
 * with any "input", and with its "status" if it has finished. */
FARCALL_API farcall_value *farcall_tasks_list(const farcall_tasks *tasks);

/* Makes the task with this id, written as text, end as farcall_future_cancel does. Those that
 * follow it are skipped, and the others go on. False if no such task has been submitted and is
 * unfinished. */
FARCALL_API bool farcall_tasks_cancel_one(farcall_tasks *tasks, const char *id);

/* What Ctrl-C does: takes no more input, and ends each task as farcall_future_cancel does. It never
 * waits. farcall_tasks_next goes on until it has given the result of each task that is left. */
FARCALL_API void farcall_tasks_interrupt(farcall_tasks *tasks);

/* The same, but each result is ready when it returns. It does not wait for commands to end, so what
 * they print from now on is not kept. The pool may have been closed. Freeing cancels too. */
FARCALL_API void farcall_tasks_cancel(farcall_tasks *tasks);
FARCALL_API void farcall_tasks_free(farcall_tasks *tasks);

/* ---- Detached jobs ---- */

/* A detached job is a command line that goes on in a process of its own, with a journal. Any of
 * this user's processes that share the state folder may ask for it by its id. An id that has no
 * job, or a record that cannot be read or written, is FARCALL_BAD_INPUT. */

/* Does what --detach does for these arguments, such as {"reduce","mean","--count=1e12"}, and gives
 * {"id":…,"pool":…} once the job has its pool. What fails before then fails here and leaves no job.
 * `options` give their callbacks, and may set only "pool". It runs the farcall command, which is
 * looked for as farcall-worker is, and reads any piped input of the job's to its end. */
FARCALL_API farcall_value *farcall_detach(size_t count, const char *const *arguments,
                                          const farcall_options *options, farcall_error **error);

/* A list of what `farcall jobs --json` prints, by the options "pool" and "all". */
FARCALL_API farcall_value *farcall_detached_list(const farcall_options *options,
                                                 farcall_error **error);

/* Waits for the job's end, and describes it as that list does; after the time-out its "state" is
 * "running". It adds the number of its latest "try", the paths of that one's "stdout", "stderr" and
 * "json", and once there is progress its "detail". */
FARCALL_API farcall_value *farcall_detached_wait(uint64_t id, double timeout,
                                                 farcall_error **error);

/* A list of what the job would have printed so far with --json. It never waits. */
FARCALL_API farcall_value *farcall_detached_results(uint64_t id, farcall_error **error);

/* Takes a job that has ended off the list. It is removed a week later. */
FARCALL_API bool farcall_detached_mark_fetched(uint64_t id, farcall_error **error);

/* Starts a job again from where it stopped, on the option "pool" if that is set, unless it runs or
 * has succeeded. It waits and fails as farcall_detach does. */
FARCALL_API bool farcall_detached_resume(uint64_t id, const farcall_options *options,
                                         farcall_error **error);

/* Ends the job unless it has ended, and describes it as the list does. FARCALL_UNREACHABLE if its
 * process has not ended within a minute. `options` give only their notice callback. */
FARCALL_API farcall_value *farcall_detached_cancel(uint64_t id, const farcall_options *options,
                                                   farcall_error **error);

/* A list of what `farcall tasks --json` prints, by the option "failed". */
FARCALL_API farcall_value *farcall_detached_tasks(uint64_t id, const farcall_options *options,
                                                  farcall_error **error);

/* A list of the next pieces that a task's command has written, in all of the job's tries. They are
 * as farcall_output_next gives them, but have no "offset". `*position` begins as 0, and is moved
 * on. It never waits: the list is empty when there are no more so far. */
FARCALL_API farcall_value *farcall_detached_output(uint64_t id, const char *task,
                                                   uint64_t *position, farcall_error **error);

/* Cancels one task unless it has ended, waits for its end, and describes it as that list does.
 * FARCALL_BAD_INPUT if the job has not read such a task, and FARCALL_UNREACHABLE if the job has not
 * taken the request within a minute. `options` give only their notice callback. */
FARCALL_API farcall_value *farcall_detached_cancel_task(uint64_t id, const char *task,
                                                        const farcall_options *options,
                                                        farcall_error **error);

#ifdef __cplusplus
}
#endif
#endif
