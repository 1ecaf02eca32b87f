#include "worker/kernel/guard.h"

#include "worker/kernel/printing.h"

#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define SIGNAL_STACK_BYTES (128 << 10)

/* Kernels are compiled to touch each page of a frame, so an overflow lies this near the pointer. */
#define OVERFLOW_REACH (128 << 10)

/* Longer than a job that has timed out takes to have its executor killed. */
#define ABORT_SECONDS 5

enum jump {
    BEGAN,
    FAULTED,
    NARROWED
};

/* Not on the stack, which a kernel may have overwritten. */
static _Thread_local struct {
    pid_t id;
    struct fc_guard *volatile guard; /* NULL outside a kernel */
    struct fc_position *position;
    sigjmp_buf way_out;

    struct fc_sample_range batch; /* that is being made again; or none */
    int batch_signal;             /* that ended it, or 0 if it did not end */
} thread;

static struct fc_positions own_positions;
static struct fc_positions *positions = &own_positions;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over faults, and the positions used */

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
static struct sigaction earlier_actions[NSIG];

void fc_guard_share(struct fc_positions *shared) {
    positions = shared;
}

static struct fc_position *take_position(unsigned number) {
    assert(number < FC_POSITIONS);
    if (number >= atomic_load(&positions->used)) {
        pthread_mutex_lock(&lock);
        if (number >= atomic_load(&positions->used))
            atomic_store(&positions->used, number + 1);
        pthread_mutex_unlock(&lock);
    }
    return &positions->items[number];
}

struct fc_position *fc_guard_gpu_position(void) {
    return take_position(0);
}

struct fc_position *fc_guard_position(void) {
    assert(thread.guard);
    return thread.position;
}

static _Noreturn void await_end(void) {
    for (;;)
        pause();
}

/* A thread that comes second leaves the ending to the first. */
static void claim_crash(struct fc_sample_range samples) {
    if (atomic_exchange(&positions->crash.is_claimed, true))
        await_end();
    positions->crash.samples = samples;
}

static _Noreturn void die_of(int number) {
    fc_printing_flush();
    signal(number, SIG_DFL);
    raise(number);
    _exit(1);
}

struct registers {
    uintptr_t instruction, stack;
};

static struct registers read_registers(const ucontext_t *context) {
#if defined __x86_64__
    return (struct registers){(uintptr_t)context->uc_mcontext.gregs[REG_RIP],
                              (uintptr_t)context->uc_mcontext.gregs[REG_RSP]};
#elif defined __aarch64__
    return (struct registers){context->uc_mcontext.pc, context->uc_mcontext.sp};
#else
    (void)context;
    return (struct registers){UINTPTR_MAX, UINTPTR_MAX / 2};
#endif
}

static void describe_crash(const siginfo_t *cause, const ucontext_t *context) {
    struct registers registers = read_registers(context);
    uintptr_t distance = (uintptr_t)cause->si_addr - registers.stack;
    positions->crash.is_stack_overflow =
        cause->si_signo == SIGSEGV && (distance < OVERFLOW_REACH || -distance < OVERFLOW_REACH);
    const struct fc_object *object = thread.guard->object;
    fc_line_table_find(&object->lines, registers.instruction - object->base, positions->crash.line,
                       sizeof positions->crash.line);
}

/* The executor also runs plug-ins, which may have had handlers before. */
static void pass_on(int number, siginfo_t *cause, void *context) {
    const struct sigaction *earlier = &earlier_actions[number];
    if (earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN)
        die_of(number);
    if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(number, cause, context);
    else
        earlier->sa_handler(number);
}

static void narrow_if_in_batch(int ending_signal) {
    if (!thread.guard || thread.batch.count || thread.position->count < 2)
        return;
    thread.batch = (struct fc_sample_range){thread.position->first, thread.position->count};
    thread.batch_signal = ending_signal;
    siglongjmp(thread.way_out, NARROWED);
}

static void handle_signal(int number, siginfo_t *cause, void *context) {
    bool was_sent = cause->si_code <= 0;
    if (number == FC_NARROW_SIGNAL && cause->si_code == SI_TKILL && cause->si_pid == getppid()) {
        narrow_if_in_batch(0);
    } else if (!thread.guard || was_sent) {
        pass_on(number, cause, context);
    } else {
        narrow_if_in_batch(number);
        claim_crash((struct fc_sample_range){thread.position->first, 1});
        describe_crash(cause, context);
        die_of(number);
    }
}

/* The signals stay unblocked, since the handler may jump out. */
static void install_handlers(void) {
    struct sigaction action = {.sa_sigaction = handle_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    for (size_t k = 0; k < sizeof crash_signals / sizeof *crash_signals; k++)
        sigaction(crash_signals[k], &action, &earlier_actions[crash_signals[k]]);
}

/* Without a stack for signals, an overflow ends the executor with no sample named. */
static void prepare_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    thread.id = (pid_t)syscall(SYS_gettid);
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    stack = (stack_t){.ss_sp = mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                      .ss_size = SIGNAL_STACK_BYTES};
    if (stack.ss_sp != MAP_FAILED)
        sigaltstack(&stack, NULL);
}

/* The signal may have come so late that it met another job's task, which nobody will abort. Once
 * the executor has ended, that task is sent again. */
static _Noreturn void await_abort(void) {
    for (unsigned left = ABORT_SECONDS; left;)
        left = sleep(left);
    die_of(FC_NARROW_SIGNAL);
}

/* Part of the batch has been counted twice by the end of this, so the task must give no result. */
static _Noreturn void repeat_batch(unsigned member, struct fc_summary *summaries) {
    for (uint64_t n = 0; n < thread.batch.count; n++)
        thread.guard->make_samples(thread.guard->context, member, thread.batch.first + n, 1,
                                   summaries);
    thread.position->count = 0;
    if (!thread.batch_signal)
        await_abort();
    claim_crash(thread.batch);
    die_of(thread.batch_signal);
}

static bool follows_fault(const struct fc_guard *guard, uint64_t first) {
    if (!guard->object->is_checked)
        return false;
    pthread_mutex_lock(&lock);
    bool follows = guard->fault && guard->faulty_sample < first;
    pthread_mutex_unlock(&lock);
    return follows;
}

void fc_guard_make_samples(void *context, unsigned member, uint64_t first, uint64_t count,
                           struct fc_summary *summaries) {
    struct fc_guard *guard = context;
    if (follows_fault(guard, first))
        return;
    if (!thread.id)
        prepare_thread();
    thread.position = take_position(1 + member);
    thread.position->thread = thread.id;
    fc_position_set(thread.position, first, 1);
    switch (sigsetjmp(thread.way_out, false)) {
    case BEGAN:
        thread.guard = guard;
        guard->make_samples(guard->context, member, first, count, summaries);
        break;
    case NARROWED:
        repeat_batch(member, summaries);
    default:
        break;
    }
    thread.guard = NULL;
    thread.position->count = 0;
    fc_printing_flush();
}

void fc_guard_fail(farcall_error *fault) {
    struct fc_guard *guard = thread.guard;
    assert(guard && fault);
    pthread_mutex_lock(&lock);
    if (guard->fault && guard->faulty_sample < thread.position->first) {
        farcall_error_free(fault);
    } else {
        farcall_error_free(guard->fault);
        guard->fault = fault;
        guard->faulty_sample = thread.position->first;
    }
    pthread_mutex_unlock(&lock);
    siglongjmp(thread.way_out, FAULTED);
}

bool fc_guard_finish(struct fc_guard *guard, farcall_error **error) {
    if (!guard->fault)
        return true;
    fc_error_set(error, farcall_error_status(guard->fault), "%s, in %s",
                 farcall_error_message(guard->fault),
                 fc_sample_range_words((struct fc_sample_range){guard->faulty_sample, 1}).text);
    farcall_error_free(guard->fault);
    guard->fault = NULL;
    return false;
}
