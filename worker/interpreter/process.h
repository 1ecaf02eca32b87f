/* One interpreter: a long-lived child of the executor, and the socket to it.
 * docs/reference/interpreters.md has what they say to each other. Only the executor's thread uses
 * it, and every call blocks. A time-out or a cancel ends the executor, and the supervisor then ends
 * this with it. */
#ifndef FC_INTERPRETER_PROCESS_H
#define FC_INTERPRETER_PROCESS_H

#include "worker/command/command.h"

enum fc_frame_type {
    /* to the interpreter */
    FC_FRAME_KEEP = 1,
    FC_FRAME_FORGET,
    FC_FRAME_REQUEST,
    FC_FRAME_CALL,
    FC_FRAME_REQUEST_AHEAD,

    /* from it */
    FC_FRAME_READY = 16,
    FC_FRAME_RESULT,
    FC_FRAME_FAILURE,
    FC_FRAME_GPU_FAULT,
    FC_FRAME_TOO_LATE
};

/* A frame from the interpreter. Both values are the receiver's to free. */
struct fc_frame {
    enum fc_frame_type type;
    farcall_value *label; /* text: why it has failed */
    farcall_value *body;  /* bytes */
};

struct fc_process {
    pid_t id; /* 0 when there is none */
    int socket;
    bool can_run_ahead;

    /* What has been read and not yet taken. Small frames come many to a system call. */
    char input[16 << 10];
    size_t input_start, input_end;
};

struct fc_frame_header {
    uint32_t type, label_size;
    uint64_t body_size;
};

/* Returns once it is ready. It fails with FARCALL_TASK_FAILED, and then leaves no process. */
bool fc_process_start(struct fc_process *process, struct fc_command command, farcall_error **error);

/* Both are false if it has ended. The second may instead set an error, after which the process is
 * of no more use. */
bool fc_process_send(struct fc_process *process, enum fc_frame_type type,
                     const uint8_t key[FC_HASH_BYTES], const farcall_value *body);
bool fc_process_receive(struct fc_process *process, struct fc_frame *frame, farcall_error **error);

/* Sends frames that the caller has laid out. */
bool fc_process_send_frames(struct fc_process *process, const struct fc_buffer *frames);

static inline bool fc_process_has_read_ahead(const struct fc_process *process) {
    return process->input_start < process->input_end;
}

/* Whether a frame has begun to come by then, or the socket has closed. All that was read ahead must
 * have been taken. */
bool fc_process_await(const struct fc_process *process, double deadline);

void fc_frame_release(struct fc_frame *frame);

/* Tells it that no more will come, on which it exits. */
void fc_process_hang_up(struct fc_process *process);

/* For one that has closed its socket, and so is about to exit. */
#define FC_EXIT_SECONDS 1.0

/* Hangs up, waits until the deadline for it to exit, and kills what is left of its process group.
 * Unless `how` is NULL, it gets words such as "exited with status 1". */
void fc_process_end(struct fc_process *process, double deadline, struct fc_buffer *how);

#endif
