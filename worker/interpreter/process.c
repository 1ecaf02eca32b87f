#include "worker/interpreter/process.h"

#include "proto/support/clock.h"
#include "proto/support/system.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A process that the interpreter has forked may keep the socket open after its death, so a call
     * that has waited for this long looks whether it lives. */
    LOOK_MICROSECONDS = 200000,
    LONGEST_LABEL = 64 << 10,
    SOCKET_BUFFER_BYTES = 1 << 20
};

enum life {
    RUNS,
    HAS_ENDED,
    IS_REAPED /* by a command's task, which waits for any child. The id may now be another's */
};

static enum life look_at(const struct fc_process *process, siginfo_t *end) {
    *end = (siginfo_t){0};
    if (waitid(P_PID, (id_t)process->id, end, WEXITED | WNOHANG | WNOWAIT))
        return IS_REAPED;
    return end->si_pid ? HAS_ENDED : RUNS;
}

/* After a call on the socket has failed. */
static bool should_try_again(const struct fc_process *process) {
    siginfo_t end;
    return errno == EINTR || (errno == EAGAIN && look_at(process, &end) == RUNS);
}

static bool send_parts(struct fc_process *process, struct iovec *parts, size_t count) {
    assert(process->id > 0);
    while (count) {
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
        ssize_t sent = sendmsg(process->socket, &message, MSG_NOSIGNAL);
        if (sent < 0 && should_try_again(process))
            continue;
        if (sent < 0)
            return false;
        for (; count && (size_t)sent >= parts->iov_len; parts++, count--)
            sent -= (ssize_t)parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + sent, parts->iov_len - (size_t)sent};
    }
    return true;
}

bool fc_process_send(struct fc_process *process, enum fc_frame_type type,
                     const uint8_t key[FC_HASH_BYTES], const farcall_value *body) {
    struct fc_frame_header header = {type, key ? FC_HASH_BYTES : 0, body ? body->size : 0};
    struct iovec parts[] = {{&header, sizeof header},
                            {(void *)key, header.label_size},
                            {body ? body->data : NULL, header.body_size}};
    return send_parts(process, parts, sizeof parts / sizeof *parts);
}

bool fc_process_send_frames(struct fc_process *process, const struct fc_buffer *frames) {
    return send_parts(process, &(struct iovec){frames->data, frames->size}, 1);
}

/* The clock is read first, so that "no" holds for a moment after the deadline. */
bool fc_process_await(const struct fc_process *process, double deadline) {
    struct pollfd input = {.fd = process->socket, .events = POLLIN};
    assert(!fc_process_has_read_ahead(process));
    for (bool is_late = false; !is_late;) {
        is_late = fc_now() > deadline;
        if (poll(&input, 1, is_late ? 0 : fc_milliseconds_until(deadline)) > 0)
            return true;
    }
    return false;
}

/* Both return how many bytes came, or 0 if the interpreter has ended. */
static size_t read_some(struct fc_process *process, char *into, size_t room) {
    ssize_t size;
    while ((size = recv(process->socket, into, room, 0)) < 0)
        if (!should_try_again(process))
            return 0;
    return (size_t)size;
}

static size_t read_buffered(struct fc_process *process, char *into, size_t room) {
    if (!fc_process_has_read_ahead(process)) {
        process->input_start = 0;
        process->input_end = read_some(process, process->input, sizeof process->input);
    }
    size_t size = MIN(room, process->input_end - process->input_start);
    memcpy(into, process->input + process->input_start, size);
    process->input_start += size;
    return size;
}

static bool read_exactly(struct fc_process *process, char *into, size_t size) {
    while (size) {
        size_t got;
        if (!fc_process_has_read_ahead(process) && size >= sizeof process->input)
            got = read_some(process, into, size);
        else
            got = read_buffered(process, into, size);
        if (!got)
            return false;
        into += got;
        size -= got;
    }
    return true;
}

static bool check_header(const struct fc_frame_header *header, farcall_error **error) {
    if (header->type < FC_FRAME_READY || header->type > FC_FRAME_TOO_LATE ||
        header->label_size > LONGEST_LABEL)
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "the interpreter has sent something that is no answer. A task must not "
                       "write to descriptor %d",
                       FC_INTERPRETER_SOCKET);
    return header->body_size <= FARCALL_MAX_BYTES ||
           fc_fail(error, FARCALL_TASK_FAILED,
                   "its result is over the limit of %u GiB; write it to a file",
                   (unsigned)(FARCALL_MAX_BYTES >> 30));
}

bool fc_process_receive(struct fc_process *process, struct fc_frame *frame, farcall_error **error) {
    assert(process->id > 0);
    struct fc_frame_header header;
    *frame = (struct fc_frame){0};
    if (!read_exactly(process, (char *)&header, sizeof header) || !check_header(&header, error))
        return false;
    *frame = (struct fc_frame){header.type, fc_value_blob(FARCALL_STRING, NULL, header.label_size),
                               fc_value_blob(FARCALL_BYTES, NULL, header.body_size)};
    if (!frame->label || !frame->body)
        fc_error_set(error, FARCALL_NO_MEMORY, "there is no memory for the interpreter's answer");
    else if (read_exactly(process, frame->label->data, frame->label->size) &&
             read_exactly(process, frame->body->data, frame->body->size))
        return true;
    fc_frame_release(frame);
    return false;
}

void fc_frame_release(struct fc_frame *frame) {
    farcall_value_free(frame->label);
    farcall_value_free(frame->body);
    *frame = (struct fc_frame){0};
}

void fc_process_hang_up(struct fc_process *process) {
    if (process->id)
        shutdown(process->socket, SHUT_RDWR);
}

static void describe_end(enum life life, const siginfo_t *end, struct fc_buffer *how) {
    if (life != HAS_ENDED)
        fc_buffer_add_text(how, "closed its socket");
    else if (end->si_code == CLD_EXITED)
        fc_buffer_printf(how, "exited with status %d", end->si_status);
    else
        fc_buffer_add_text(how, fc_explain_death(end->si_status).text);
}

void fc_process_end(struct fc_process *process, double deadline, struct fc_buffer *how) {
    if (!process->id)
        return;
    siginfo_t end;
    enum life life;
    fc_process_hang_up(process);
    while ((life = look_at(process, &end)) == RUNS && fc_now() < deadline)
        poll(NULL, 0, 1);
    if (how)
        describe_end(life, &end, how);
    if (life != IS_REAPED) {
        kill(-process->id, SIGKILL);
        kill(process->id, SIGKILL); /* which may have left its group */
        waitpid(process->id, NULL, 0);
    }
    close(process->socket);
    *process = (struct fc_process){0};
}

static bool await_readiness(struct fc_process *process, const char *program,
                            farcall_error **error) {
    struct fc_frame frame;
    bool has_answered = fc_process_receive(process, &frame, error);
    bool is_ready = has_answered && frame.type == FC_FRAME_READY;
    struct fc_buffer how = {0};
    process->can_run_ahead = is_ready && strcmp(frame.label->data, "ahead") == 0;
    if (!is_ready) {
        fc_process_end(process, fc_now() + FC_EXIT_SECONDS, &how);
        if (has_answered)
            fc_error_set(error, FARCALL_TASK_FAILED, "%s", frame.label->data);
        else
            fc_error_set(error, FARCALL_TASK_FAILED, "'%s' %s before it was ready for tasks",
                         program, fc_buffer_text(&how));
    }
    fc_buffer_release(&how);
    fc_frame_release(&frame);
    return is_ready;
}

static bool open_sockets(int ends[2], farcall_error **error) {
    const struct timeval look = {.tv_usec = LOOK_MICROSECONDS};
    const int room = SOCKET_BUFFER_BYTES;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fc_fail(error, FARCALL_TASK_FAILED, "cannot make a socket: %s",
                       fc_explain_errno(errno));
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &look, sizeof look);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &look, sizeof look);
    for (int i = 0; i < 2; i++)
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    return true;
}

bool fc_process_start(struct fc_process *process, struct fc_command command,
                      farcall_error **error) {
    assert(!process->id);
    static const int outputs[] = {STDOUT_FILENO, STDERR_FILENO};
    int ends[2], exit_code;
    if (!open_sockets(ends, error))
        return false;
    command.socket = ends[1];
    pid_t id = fc_command_start(&command, outputs, &exit_code, error);
    close(ends[1]);
    if (!id) {
        close(ends[0]);
        return false;
    }
    *process = (struct fc_process){.id = id, .socket = ends[0]};
    return await_readiness(process, command.arguments[0], error);
}
