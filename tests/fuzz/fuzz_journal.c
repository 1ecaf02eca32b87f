/* Every kind of journal record, as a real pool that resumes reads it and the command prints it.
 *
 * The input is a stream of messages. Each becomes a record whose kind is its type and whose body is
 * its own. The first one's first number picks the job. Slurm is not there: no child starts. */
#include "launcher/cli/reduce/reduce.h"
#include "launcher/cli/tasks/report.h"
#include "launcher/jobs/job.h"
#include "launcher/journal/internal.h"
#include "launcher/process/child.h"
#include "proto/mailbox.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL "journal"
#define BATCH_FOLDER "farcall-000000000000"
#define POOL "--launcher sbatch -j 4 --listen 127.0.0.1 --ports 1024-65535 --journal " JOURNAL

static const char *const tasks[] = {
    "{\"reduce\":\"sum,var,min,hist\",\"count\":4096,\"bins\":\"0:1:2\"}",
    "{\"reduce\":\"mean\",\"until-stderr\":1e-3}", "{\"exec\":[\"true\"]}"};
enum {
    COMMAND = 2,
    SAMPLE,
    JOBS
};

/* The janitor seems to start, as workers are taken back only after that. */
static char janitor;

__typeof__(fc_child_start) pretend_start WRAPPER_OF(fc_child_start);
struct fc_child *pretend_start(uv_loop_t *loop, const struct fc_child_spec *spec,
                               farcall_error **error) {
    (void)loop;
    if (spec->command[1] && strcmp(spec->command[1], "--guard-jobs") == 0)
        return (struct fc_child *)&janitor;
    fc_error_set(error, FARCALL_LAUNCH_FAILED, "no child starts here");
    return NULL;
}

void ignore_telling(void) WRAPPER_OF(fc_child_tell);
void ignore_telling(void) {
}

void ignore_hanging_up(void) WRAPPER_OF(fc_child_hang_up);
void ignore_hanging_up(void) {
}

bool skip_sync(void) WRAPPER_OF(fc_sync_file);
bool skip_sync(void) {
    return true;
}

void skip_folder_sync(void) WRAPPER_OF(fc_sync_folder_of);
void skip_folder_sync(void) {
}

/* A writer on another host is watched for seconds. Here it shows at once that it lives. */
int real_poll(struct pollfd *files, nfds_t count, int milliseconds) ORIGINAL(poll);
int hasty_poll(struct pollfd *files, nfds_t count, int milliseconds) WRAPPER_OF(poll);
int hasty_poll(struct pollfd *files, nfds_t count, int milliseconds) {
    static time_t later;
    if (count)
        return real_poll(files, count, milliseconds);
    return utimensat(AT_FDCWD, JOURNAL, (struct timespec[]){{0}, {.tv_sec = ++later}}, 0);
}

struct writing {
    struct fc_buffer bytes;
    farcall_job *job;
    uint64_t choice;
};

static farcall_job *make_job(uint64_t choice) {
    farcall_options *options = farcall_options_parse("--count 4096", NULL);
    farcall_value *task = choice == SAMPLE
                              ? NULL
                              : farcall_value_from_json(tasks[choice], strlen(tasks[choice]), NULL);
    farcall_job *job =
        task ? farcall_job_from_task(task, NULL, NULL) : farcall_job_sample("s.npy", options, NULL);
    farcall_job *numbered = farcall_job_numbered(job, 1, 0, NULL, NULL);
    CHECK(numbered);
    farcall_job_free(job);
    farcall_value_free(task);
    farcall_options_free(options);
    return numbered;
}

static bool add_bytes(void *buffer, const void *data, size_t size) {
    fc_buffer_add(buffer, data, size);
    return true;
}

/* No mutation would hit upon the journal's path or the hash of the pool's options, so they are
 * taken from a record that a pool has written. */
static farcall_value *own_record;

__typeof__(fc_journal_write_workers) real_write_workers ORIGINAL(fc_journal_write_workers),
    note_workers WRAPPER_OF(fc_journal_write_workers);
void note_workers(struct fc_author *author, farcall_value *workers) {
    if (!own_record && farcall_value_get(workers, "shape"))
        own_record = fc_value_share(workers);
    real_write_workers(author, workers);
}

static void make_workers_ours(farcall_value *record, bool is_same_shape) {
    CHECK(own_record);
    farcall_value_put(record, "journal", fc_value_share(farcall_value_get(own_record, "journal")));
    if (is_same_shape)
        farcall_value_put(record, "shape", fc_value_share(farcall_value_get(own_record, "shape")));
}

static bool add_record(void *context, const struct fc_message *message) {
    struct writing *writing = context;
    struct fc_subject subject = {.key = {1, 0}};
    enum fc_record_kind kind = 1 + ((unsigned)message->type + 4) % FC_RECORD_RESULT;
    if (!writing->job)
        writing->job = make_job(writing->choice = message->fields[0] % JOBS);
    if (!message->fields[1]) /* or it is another job's */
        CHECK(fc_job_fingerprint(fc_job_for_journal(writing->job), subject.fingerprint));
    if (kind == FC_RECORD_WORKERS && farcall_value_type(message->body) == FARCALL_MAP)
        make_workers_ours(message->body, !message->fields[2]);
    if (message->body)
        fc_record_write(kind, &subject, message->body, add_bytes, &writing->bytes);
    return true;
}

static void write_file(const char *path, const void *data, size_t size) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CHECK(file >= 0 && fc_write_at(file, data, size, 0));
    close(file);
}

static void print_result(const farcall_value *result, bool is_command) {
    if (is_command) {
        struct cli_report report = {.has_journal = true, .out = stdout, .signals = -1};
        cli_tell_losses(&report, result, "the command");
        cli_relay_output(&report, result, false);
        return;
    }
    for (int as_csv = 0; as_csv < 2; as_csv++) {
        farcall_options *options = farcall_options_new();
        farcall_options_set(options, "csv", as_csv ? "true" : "false", NULL);
        struct cli_rows *rows = cli_rows_new(options);
        farcall_options_free(options);
        farcall_value *point = farcall_value_map();
        cli_rows_add(rows, point, result);
        cli_rows_print(rows);
        farcall_value_free(point);
    }
}

static void resume_job(const struct writing *writing) {
    farcall_error *error = NULL;
    farcall_options *options = farcall_options_parse(POOL, NULL);
    farcall_pool *pool = farcall_pool_open(options, &error);
    farcall_future *future = pool ? farcall_submit(pool, writing->job, &error) : NULL;
    farcall_pool_close(pool); /* which first looks the job up, and launches if it must */
    const farcall_value *result = future ? farcall_future_result(future, &error) : NULL;
    CHECK(result ? !error : *farcall_error_message(error));
    if (result)
        print_result(result, writing->choice == COMMAND);
    farcall_future_free(future);
    farcall_error_free(error);
    farcall_options_free(options);
}

static void prepare_folder(void) {
    fuzz_open_own_folder();
    if (!own_record) {
        struct writing first = {.job = make_job(COMMAND), .choice = COMMAND};
        char *here = get_current_dir_name();
        for (const char **name = (const char *[]){"sbatch", "srun", "squeue", "scancel", NULL};
             *name; name++) {
            write_file(*name, "", 0); /* they are looked for, and never started */
            CHECK(chmod(*name, 0700) == 0);
        }
        CHECK(here && !setenv("PATH", here, 1) && !setenv("FARCALL_HOME", here, 1));
        free(here);
        unlink(JOURNAL);
        resume_job(&first);
        farcall_job_free(first.job);
    }
    mkdir(BATCH_FOLDER, 0700);
    write_file(BATCH_FOLDER "/owner", "", 0);
    write_file(BATCH_FOLDER "/1.key", "", 0);
    write_file(BATCH_FOLDER "/1.log", "", 0);
}

void fuzz_one(const char *data, size_t size) {
    struct writing writing = {0};
    struct fc_inbox inbox = {0};
    prepare_folder();
    fc_journal_write_first_line(add_bytes, &writing.bytes);
    fc_inbox_feed(&inbox, (const uint8_t *)data, size, add_record, &writing, NULL);
    fc_inbox_release(&inbox);
    write_file(JOURNAL, writing.bytes.data, writing.bytes.size);
    if (writing.job)
        resume_job(&writing);
    farcall_job_free(writing.job);
    fc_buffer_release(&writing.bytes);
}
