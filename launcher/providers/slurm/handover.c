/* Keeping the place in the queue. A pool with a journal notes its batch jobs there, and they
 * outlive its coordinator by a grace period. The next coordinator, on any host, takes them back if
 * they are what it would ask for, and otherwise sends them away. See also proto/handover.h. */
#include "proto/handover.h"

#include "launcher/providers/slurm/state.h"
#include "proto/support/array.h"
#include "proto/support/system.h"
#include "proto/support/text.h"

#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_START "farcall-"
#define CANCELLING "cancelling the Slurm jobs of the earlier run, "

static void hash_text(crypto_generichash_state *hash, const char *text) {
    crypto_generichash_update(hash, (const uint8_t *)(text ? text : ""),
                              (text ? strlen(text) : 0) + 1);
}

/* A hash of all that was fixed when a job was submitted, besides its size. */
static farcall_value *shape_of(const struct fc_request *request) {
    static const enum fc_option_id others[] = {FC_OPT_DEVICE, FC_OPT_WORKERS_PER_GPU, FC_OPT_SETUP,
                                               FC_OPT_WORKER_PREFIX};
    crypto_generichash_state hash;
    uint8_t shape[crypto_generichash_BYTES_MIN];
    crypto_generichash_init(&hash, NULL, 0, sizeof shape);
    hash_text(&hash, FC_BUILD);
    hash_text(&hash, request->worker_program);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        hash_text(&hash, fc_option_text(request->options, others[i]));
    for (size_t i = 0; i < FC_OPTION_IDS; i++)
        if (fc_options[i].group == FC_GROUP_SLURM)
            hash_text(&hash, fc_option_text(request->options, fc_options[i].id));
    crypto_generichash_final(&hash, shape, sizeof shape);
    return farcall_value_bytes(shape, sizeof shape);
}

void fc_handover_note_jobs(struct fc_fleet *fleet) {
    const struct fc_request *request = &fleet->request;
    if (!fc_slurm_of(fleet)->batch.is_noted)
        return;
    farcall_value *record = farcall_value_map(), *jobs = farcall_value_list();
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        if (each->base.stage != FC_ALLOCATION_SUBMITTED)
            continue;
        farcall_value *job = farcall_value_map();
        fc_put_text(job, "id", each->job.id);
        fc_put_count(job, "files", each->files);
        fc_put_count(job, "workers", each->base.workers);
        if (each->base.made_for.ranks)
            farcall_value_put(job, "needs",
                              farcall_value_bytes(&each->base.made_for, sizeof(struct fc_needs)));
        farcall_value_append(jobs, job);
    }
    farcall_value_put(record, "folder",
                      farcall_value_bytes(request->batch_folder, strlen(request->batch_folder)));
    fc_put_text(record, "cluster", request->cluster);
    farcall_value_put(record, "shape", shape_of(request));
    fc_put_real(record, "lease", fleet->core->policy.heartbeat_timeout);
    farcall_value_put(record, "jobs", jobs);
    fc_journal_write_workers(fleet->handover->author, record);
}

/* As request.c makes them. */
static bool is_job_name(const char *name) {
    if (!fc_starts_with(name, NAME_START))
        return false;
    const char *digits = name + strlen(NAME_START);
    return strlen(digits) == 12 && strspn(digits, "0123456789abcdef") == 12;
}

/* NULL unless it is a batch folder that still has an owner. Its last part is the jobs' name. */
static const char *folder_in(const farcall_value *record) {
    const farcall_value *value = farcall_value_get(record, "folder");
    const char *folder = farcall_value_type(value) == FARCALL_BYTES ? value->data : "";
    char owner[PATH_MAX];
    bool is_there = is_job_name(basename(folder)) &&
                    access(fc_path_in(owner, folder, FC_OWNER_FILE), F_OK) == 0;
    return is_there ? folder : NULL;
}

/* With as much of a request as names the jobs and their files. */
static struct fc_request request_for(struct fc_words environment, const farcall_value *record) {
    struct fc_request earlier = {.environment = environment,
                                 .batch_folder = (char *)folder_in(record)};
    snprintf(earlier.job_name, sizeof earlier.job_name, "%s",
             earlier.batch_folder ? basename(earlier.batch_folder) : "");
    snprintf(earlier.cluster, sizeof earlier.cluster, "%s", fc_get_text(record, "cluster"));
    return earlier;
}

static void ignore_answer(void *context, const char *output, int status) {
    (void)context, (void)output, (void)status;
}

/* Cancels the record's jobs, and returns whether it has any. Their janitor does so too when it
 * misses the owner, but it may have died as well. With no loop, this waits for scancel. */
static bool cancel_jobs(struct fc_words environment, const farcall_value *record, uv_loop_t *loop) {
    struct fc_request earlier = request_for(environment, record);
    struct fc_words cancel = {0};
    char path[PATH_MAX];
    if (!earlier.batch_folder)
        return false;
    FC_EACH (job, farcall_value_get(record, "jobs"))
        fc_batch_remove_files(&earlier, fc_get_count(job, "files"));
    unlink(fc_path_in(path, earlier.batch_folder, FC_OWNER_FILE));
    unlink(fc_path_in(path, earlier.batch_folder, FC_AWAY_FILE));
    rmdir(earlier.batch_folder);
    fc_slurm_add_cancel(&earlier, &cancel);
    if (!cancel.failed && loop)
        fc_query(loop, &earlier, cancel.items, ignore_answer, NULL);
    else if (!cancel.failed)
        free(fc_query_now(&earlier, cancel.items, NULL));
    fc_words_release(&cancel);
    return true;
}

bool farcall_journal_cancel_workers(const char *path, farcall_error **error) {
    if (!path || (error && *error))
        return fc_fail(error, FARCALL_BAD_INPUT, "farcall_journal_cancel_workers needs a path");
    struct fc_journal *journal = fc_journal_named(path);
    struct fc_words environment = {0};
    bool is_alone = false;
    if (!journal)
        return fc_fail_no_memory(error);
    if (fc_journal_enter(journal, NULL, &is_alone, error)) {
        farcall_value *record = is_alone ? fc_journal_read_workers(journal) : NULL;
        fc_words_add_all(&environment, environ);
        cancel_jobs(environment, record, NULL);
        fc_words_release(&environment);
        farcall_value_free(record);
        fc_journal_leave(journal);
    }
    fc_journal_release(journal);
    return is_alone || fc_fail(error, FARCALL_BAD_INPUT,
                               "the journal '%s' is in use by a pool of this process", path);
}

static farcall_value *take_earlier_record(struct fc_handover *handover) {
    bool is_due = handover->author && !handover->was_read;
    handover->was_read = true;
    return is_due ? fc_journal_read_workers(handover->author->journal) : NULL;
}

const char *fc_handover_decline(struct fc_handover *handover, uv_loop_t *loop) {
    farcall_value *record = take_earlier_record(handover);
    bool were_any = cancel_jobs(handover->environment, record, loop);
    farcall_value_free(record);
    return were_any ? CANCELLING "which this one does not use" : NULL;
}

farcall_value *fc_handover_accept(struct fc_fleet *fleet) {
    struct fc_request *request = &fleet->request;
    if (!fleet->handover->author)
        request->grace_seconds = 0;
    farcall_value *record = take_earlier_record(fleet->handover), *shape = shape_of(request);
    struct fc_request earlier = request_for(request->environment, record);
    bool suits =
        earlier.batch_folder && farcall_value_equal(farcall_value_get(record, "shape"), shape);
    char *folder = suits ? strdup(earlier.batch_folder) : NULL;
    farcall_value_free(shape);
    if (!folder) {
        if (cancel_jobs(fleet->handover->environment, record, fleet->loop))
            fc_core_notice(fleet->core, FARCALL_NOTE,
                           CANCELLING "which were submitted with other options");
        farcall_value_free(record);
        return NULL;
    }
    free(request->batch_folder);
    request->batch_folder = folder;
    memcpy(request->job_name, earlier.job_name, sizeof request->job_name);
    memcpy(request->cluster, earlier.cluster, sizeof request->cluster);
    /* The files of new jobs must not be those of any earlier one, noted or not. */
    request->first_files = ((uint64_t)randombytes_random() + 1) << 24;
    return record;
}

/* The record's bytes are of this very build, which is part of its shape. */
static struct fc_slurm_allocation *add_allocation_of(struct fc_fleet *fleet,
                                                     const farcall_value *job, unsigned workers,
                                                     farcall_error **error) {
    const farcall_value *bytes = farcall_value_get(job, "needs");
    struct fc_needs needs = {0};
    if (farcall_value_type(bytes) == FARCALL_BYTES && bytes->size == sizeof needs)
        memcpy(&needs, bytes->data, sizeof needs);
    if (needs.ranks && fc_needs_are_proper(&needs))
        return fc_slurm_add_shaped_allocation(fleet, &needs, workers, NULL, FC_ALLOCATION_SUBMITTED,
                                              error);
    return fc_slurm_add_workers(fleet, workers, FC_ALLOCATION_SUBMITTED);
}

/* One that is not taken back is cancelled when the queue shows it. */
static bool take_back(struct fc_fleet *fleet, const farcall_value *job, double lease,
                      farcall_error **error) {
    uint64_t workers = fc_get_count(job, "workers"), files = fc_get_count(job, "files");
    unsigned first = (unsigned)fleet->core->worker_count;
    if (!workers || workers > fleet->request.max_workers - first ||
        fc_batch_file_is_missing(&fleet->request, files, "key")) {
        fc_batch_remove_files(&fleet->request, files);
        return true;
    }
    struct fc_slurm_allocation *allocation =
        add_allocation_of(fleet, job, (unsigned)workers, error);
    if (!allocation)
        return fc_fail_no_memory(error);
    allocation->files = files;
    allocation->base.is_inherited = true;
    if (!fc_batch_file_is_missing(&fleet->request, files, "log"))
        fc_core_inherit_leases(fleet->core, &allocation->base, lease);
    snprintf(allocation->job.id, sizeof allocation->job.id, "%s", fc_get_text(job, "id"));
    fc_core_notice(fleet->core, FARCALL_NOTE, "taking back Slurm job %s", allocation->job.id);
    return fc_batch_write_key(fleet, allocation, error);
}

static bool take_ownership(struct fc_fleet *fleet, farcall_error **error) {
    const struct fc_request *request = &fleet->request;
    char owner[32], order[96], path[PATH_MAX];
    snprintf(owner, sizeof owner, "%08" PRIx32 "%08" PRIx32 "\n", randombytes_random(),
             randombytes_random());
    if (!fc_batch_write_file(request, FC_OWNER_FILE, owner, error))
        return false;
    unlink(fc_path_in(path, request->batch_folder, FC_AWAY_FILE));
    snprintf(order, sizeof order, "%c%.0f %s", FC_GRACE_PREFIX, request->grace_seconds, owner);
    fc_child_tell(fc_slurm_of(fleet)->batch.janitor, order);
    fc_slurm_of(fleet)->batch.is_noted = true;
    fc_handover_note_jobs(fleet);
    return true;
}

bool fc_handover_begin(struct fc_fleet *fleet, const farcall_value *earlier,
                       farcall_error **error) {
    FC_EACH (job, farcall_value_get(earlier, "jobs"))
        if (!take_back(fleet, job, fc_get_real(earlier, "lease"), error))
            return false;
    return !fleet->request.grace_seconds || take_ownership(fleet, error);
}

static size_t count_submitted(const struct fc_fleet *fleet) {
    size_t count = 0;
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));)
        count += each->base.stage == FC_ALLOCATION_SUBMITTED;
    return count;
}

static void tell_of_offer(const struct fc_request *request, size_t jobs) {
    bool is_minutes = fmod(request->grace_seconds, 60) == 0;
    char text[400];
    snprintf(text, sizeof text,
             "keeping %zu Slurm job%s for %.0f %s: run the same command again to go on, or free "
             "%s with `scancel --name=%s%s%s`",
             jobs, jobs > 1 ? "s" : "", request->grace_seconds / (is_minutes ? 60 : 1),
             is_minutes ? "min" : "s", jobs > 1 ? "them" : "it", request->job_name,
             *request->cluster ? " --clusters=" : "", request->cluster);
    if (request->options->notice)
        request->options->notice(request->options->notice_context, FARCALL_NOTE, text);
}

/* The janitor and the supervisors cannot tell this from a death. */
bool fc_handover_offer(struct fc_fleet *fleet) {
    struct fc_batch *batch = &fc_slurm_of(fleet)->batch;
    size_t jobs = count_submitted(fleet);
    if (fleet->core->failure || !batch->is_noted || !jobs)
        return false;
    fc_handover_note_jobs(fleet);
    fc_child_hang_up(batch->janitor, "");
    fc_child_abandon(batch->janitor);
    batch->janitor = NULL;
    batch->is_noted = false;
    batch->is_handed_over = true;
    tell_of_offer(&fleet->request, jobs);
    return true;
}

void fc_handover_end(struct fc_fleet *fleet) {
    struct fc_batch *batch = &fc_slurm_of(fleet)->batch;
    if (batch->janitor)
        fc_child_hang_up(batch->janitor, (char[]){FC_GRACE_PREFIX, '0', '\n', '\0'});
    if (batch->is_noted)
        fc_journal_write_workers(fleet->handover->author, farcall_value_nil());
    batch->is_noted = false;
}
