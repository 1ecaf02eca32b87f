#include "launcher/coordinator/gathering.h"

#include "launcher/core/placement.h"
#include "proto/command.h"

#include <math.h>
#include <stdlib.h>

/* A longer line is passed on in parts. */
#define LONGEST_LINE (16 << 10)

struct rank {
    const char *host;
    farcall_value *output; /* NULL until it has answered with one */
    struct fc_buffer unfinished_lines[FC_STREAMS];
};

struct fc_gathering {
    struct fc_stream_end streams[FC_STREAMS];
    bool has_begun, has_failed;
    unsigned first_failed, rank_count;
    struct rank ranks[];
};

static void pass_on_text(struct fc_submission *submission, enum fc_stream_number stream,
                         struct fc_buffer *text, size_t size) {
    struct fc_stream_end *end = &submission->gathering->streams[stream];
    if (!size)
        return;
    farcall_value *bytes = farcall_value_bytes(text->data, size);
    if (bytes) /* or else the submitter sees a gap */
        submission->calls->take_output(submission, stream, end->size, bytes);
    fc_stream_end_add(end, text->data, size);
    fc_buffer_drop_front(text, size);
    farcall_value_free(bytes);
}

static void pass_on_rest(struct fc_submission *submission, struct rank *rank) {
    for (enum fc_stream_number stream = 0; stream < FC_STREAMS; stream++) {
        struct fc_buffer *rest = &rank->unfinished_lines[stream];
        pass_on_text(submission, stream, rest, rest->size);
        fc_buffer_release(rest);
    }
}

static void pass_on_all_the_rest(struct fc_submission *submission) {
    for (unsigned i = 0; i < submission->gathering->rank_count; i++)
        pass_on_rest(submission, &submission->gathering->ranks[i]);
}

static void free_gathering(struct fc_submission *submission) {
    struct fc_gathering *gathering = submission->gathering;
    for (unsigned i = 0; i < gathering->rank_count; i++)
        farcall_value_free(gathering->ranks[i].output);
    for (size_t stream = 0; stream < FC_STREAMS; stream++)
        fc_buffer_release(&gathering->streams[stream].text);
    free(gathering);
    submission->gathering = NULL;
}

void fc_gathering_begin(struct fc_submission *submission, const struct fc_worker *first_slot) {
    const struct fc_placement *placement = first_slot->rank->placement;
    if (submission->gathering) {
        pass_on_all_the_rest(submission);
        free_gathering(submission);
    }
    struct fc_gathering *gathering = submission->gathering =
        calloc(1, sizeof *gathering + placement->rank_count * sizeof(struct rank));
    if (!gathering)
        return;
    gathering->rank_count = placement->rank_count;
    for (unsigned i = 0; i < placement->rank_count; i++)
        gathering->ranks[i].host = fc_worker_host(placement->ranks[i].slot->parent);
}

void fc_gathering_take_answer(struct fc_submission *submission, unsigned rank, bool has_failed,
                              const farcall_value *output) {
    struct fc_gathering *gathering = submission->gathering;
    if (!gathering)
        return;
    pass_on_rest(submission, &gathering->ranks[rank]);
    gathering->ranks[rank].output = fc_value_share(output);
    if (has_failed && !gathering->has_failed)
        gathering->first_failed = rank;
    gathering->has_failed |= has_failed;
}

/* A carriage return ends the line of a progress bar. */
static size_t count_whole_lines(const struct fc_buffer *text) {
    size_t size = text->size;
    while (size && text->data[size - 1] != '\n' && text->data[size - 1] != '\r')
        size--;
    return text->size - size > LONGEST_LINE ? text->size : size;
}

void fc_gathering_take_output(struct fc_submission *submission, unsigned rank, uint64_t stream,
                              uint64_t offset, const farcall_value *body) {
    struct fc_gathering *gathering = submission->gathering;
    if (!gathering || (stream == FC_ATTEMPT_BEGINS && gathering->has_begun))
        return;
    gathering->has_begun = true;
    if (stream >= FC_STREAMS) {
        submission->calls->take_output(submission, stream, offset, body);
    } else if (farcall_value_type(body) == FARCALL_BYTES) {
        struct fc_buffer *text = &gathering->ranks[rank].unfinished_lines[stream];
        fc_buffer_add(text, body->data, body->size);
        pass_on_text(submission, (enum fc_stream_number)stream, text, count_whole_lines(text));
    }
}

static farcall_value *list_results(const struct fc_gathering *gathering) {
    farcall_value *list = fc_list_with_room(gathering->rank_count);
    for (unsigned i = 0; i < gathering->rank_count; i++) {
        const farcall_value *result = gathering->ranks[i].output;
        farcall_value_append(list, result ? fc_value_share(result) : farcall_value_nil());
    }
    return list;
}

/* Only mpirun knows how the processes of an MPI program have ended. */
static farcall_value *describe_ranks(const struct fc_gathering *gathering, bool is_mpi) {
    farcall_value *list = fc_list_with_room(gathering->rank_count);
    for (unsigned i = 0; i < gathering->rank_count; i++) {
        const farcall_value *exit = farcall_value_get(gathering->ranks[i].output, "exit");
        farcall_value *rank = farcall_value_map();
        fc_put_text(rank, "host", gathering->ranks[i].host);
        if (exit && !is_mpi)
            farcall_value_put(rank, "exit", fc_value_share(exit));
        farcall_value_append(list, rank);
    }
    return list;
}

static void add_what_any_rank_says(const struct fc_gathering *gathering, farcall_value *result) {
    double seconds = 0;
    for (unsigned i = 0; i < gathering->rank_count; i++) {
        const farcall_value *output = gathering->ranks[i].output;
        seconds = fmax(seconds, fc_get_real(output, "seconds"));
        if (farcall_value_get(output, "killed"))
            farcall_value_put(result, "killed",
                              fc_value_share(farcall_value_get(output, "killed")));
    }
    fc_put_real(result, "seconds", seconds);
}

static farcall_value *merge_commands(const struct fc_gathering *gathering, bool is_mpi) {
    const farcall_value *own = gathering->ranks[gathering->first_failed].output;
    if (farcall_value_type(own) != FARCALL_MAP)
        return NULL;
    farcall_value *result = farcall_value_map();
    for (size_t i = 0; farcall_value_key(own, i); i++)
        if (!fc_is_key_of_stream(farcall_value_key(own, i)))
            farcall_value_put(result, farcall_value_key(own, i),
                              fc_value_share(farcall_value_at(own, i)));
    for (enum fc_stream_number stream = 0; stream < FC_STREAMS; stream++)
        fc_stream_end_report(&gathering->streams[stream], stream, result);
    add_what_any_rank_says(gathering, result);
    farcall_value_put(result, "ranks", describe_ranks(gathering, is_mpi));
    return result;
}

farcall_value *fc_gathering_finish(struct fc_submission *submission, const farcall_error *cause) {
    const struct fc_gathering *gathering = submission->gathering;
    const struct fc_plan *plan = &submission->job.plan;
    farcall_status status = farcall_error_status(cause);
    farcall_value *output = NULL;
    if (!gathering)
        return NULL;
    pass_on_all_the_rest(submission);
    bool has_own_failure =
        gathering->has_failed && (status == FARCALL_TASK_FAILED || status == FARCALL_TIMED_OUT);
    if (plan->command_key && (!cause || has_own_failure))
        output = merge_commands(gathering, plan->needs.grouping == FC_AS_MPI);
    else if (has_own_failure)
        output = fc_value_share(gathering->ranks[gathering->first_failed].output);
    else if (!cause)
        output = list_results(gathering);
    free_gathering(submission);
    return output;
}
