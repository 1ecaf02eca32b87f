#include "worker/interpreter/ahead.h"

#include "proto/support/clock.h"

#include <assert.h>
#include <time.h>

/* Less than a task waits on a worker before it is taken back. */
#define WINDOW_SECONDS 0.002

enum {
    /* A socket holds these, or the executor could be stuck sending while the interpreter is. */
    MOST_BYTES = 32 << 10,
    LEAST_ROOM = 2,
    MOST_ROOM = 64,

    /* While this many are to come, answers are left to gather, and not woken for one by one. */
    WORTH_A_NAP = 8,
    NAP_NANOSECONDS = 100000
};

static void close_window(struct fc_ahead *ahead) {
    if (ahead->shared)
        ahead->shared->is_running_ahead = false;
    ahead->shared = NULL;
}

static bool open_window(struct fc_ahead *ahead, struct fc_shared *shared, uint64_t task) {
    ahead->shared = shared;
    ahead->deadline = fc_now() + WINDOW_SECONDS;
    shared->is_running_ahead = true;
    if (shared->is_take_back_due || shared->claimed != task)
        close_window(ahead);
    return ahead->shared != NULL;
}

void fc_ahead_send(struct fc_ahead *ahead, struct fc_process *process, struct fc_shared *shared,
                   uint64_t task, const farcall_value *const *requests, unsigned count) {
    assert(!ahead->shared && !ahead->outstanding);
    if (!count || !process->can_run_ahead || !open_window(ahead, shared, task))
        return;
    struct fc_buffer frames = {0};
    uint64_t deadline = (uint64_t)(1e9 * ahead->deadline);
    unsigned sent = 0;
    for (; sent < count && sent < LEAST_ROOM + ahead->room; sent++) {
        struct fc_frame_header header = {FC_FRAME_REQUEST_AHEAD, sizeof deadline,
                                         requests[sent]->size};
        if (frames.size + header.body_size > MOST_BYTES)
            break;
        fc_buffer_add(&frames, &header, sizeof header);
        fc_buffer_add(&frames, &deadline, sizeof deadline);
        fc_buffer_add(&frames, requests[sent]->data, requests[sent]->size);
    }
    if (sent && !frames.failed && fc_process_send_frames(process, &frames))
        ahead->outstanding = sent;
    if (ahead->outstanding && ahead->room < MOST_ROOM)
        ahead->room += sent;
    if (!ahead->outstanding)
        close_window(ahead);
    fc_buffer_release(&frames);
}

bool fc_ahead_take(struct fc_ahead *ahead) {
    if (!ahead->outstanding)
        return false;
    assert(ahead->shared);
    if (--ahead->outstanding == 0)
        close_window(ahead);
    return true;
}

/* If no answer has begun by the deadline, the interpreter will find all later requests too late. */
static void await_answer(struct fc_ahead *ahead, const struct fc_process *process) {
    if (!ahead->shared || fc_process_has_read_ahead(process))
        return;
    if (ahead->outstanding >= WORTH_A_NAP)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    if (!fc_process_await(process, ahead->deadline))
        close_window(ahead);
}

/* They then run as if they had never been sent. */
static bool take_declined(struct fc_ahead *ahead, struct fc_process *process,
                          farcall_error **error) {
    if (ahead->outstanding)
        ahead->room /= 2;
    for (; ahead->outstanding; ahead->outstanding--) {
        struct fc_frame frame;
        if (!fc_process_receive(process, &frame, error))
            return false;
        bool is_declined = frame.type == FC_FRAME_TOO_LATE;
        fc_frame_release(&frame);
        if (!is_declined)
            return fc_fail(error, FARCALL_TASK_FAILED,
                           "the interpreter has run a request after its deadline");
    }
    return true;
}

static bool receive_own(struct fc_ahead *ahead, struct fc_process *process,
                        const farcall_value *request, struct fc_frame *frame,
                        farcall_error **error) {
    await_answer(ahead, process);
    if (!fc_process_receive(process, frame, error))
        return false;
    if (frame->type == FC_FRAME_GPU_FAULT) /* which is the last that it sends */
        return true;
    if (frame->type != FC_FRAME_TOO_LATE)
        return ahead->shared || take_declined(ahead, process, error);
    close_window(ahead);
    fc_frame_release(frame);
    return take_declined(ahead, process, error) &&
           fc_process_send(process, FC_FRAME_REQUEST, NULL, request) &&
           fc_process_receive(process, frame, error);
}

bool fc_ahead_receive(struct fc_ahead *ahead, struct fc_process *process,
                      const farcall_value *request, struct fc_frame *frame, farcall_error **error) {
    if (receive_own(ahead, process, request, frame, error))
        return true;
    fc_frame_release(frame);
    close_window(ahead);
    ahead->outstanding = 0;
    return false;
}
