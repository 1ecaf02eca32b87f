"""The faults. Each strikes the work once, and returns when it has been mended as far as it will."""

import contextlib
import os
import signal
import time

from chaos.work import HEARTBEAT_TIMEOUT, ranks
from support.firewall import packets_refused
from support.processes import parent_of
from support.slurm import executors, jobs_in

LOGIN = "10.77.0.1"
NODES = {"gpu1": "10.77.0.11", "gpu2": "10.77.0.12"}


def last_a_while(work, random):
    """Mostly past the heartbeat time-out, and sometimes until commands are handed out again."""
    seconds = HEARTBEAT_TIMEOUT * random.uniform(0.5, 3.5)
    work.note(f"for {seconds:.1f} s")
    time.sleep(seconds)


def signal_a_worker(work, random, number, role):
    def strike():
        with contextlib.suppress(IndexError, OSError):  # none is there, or it has just ended
            executor = random.choice(executors(work.cluster))
            victim = executor if role == "executor" else parent_of(executor)
            if victim in {process.pid for process in work.cluster.processes("farcall-worker")}:
                handle = os.pidfd_open(victim)
                signal.pidfd_send_signal(handle, number)
                return handle
        return None

    return work.wait_for(strike, f"a living {role}")


def kill_an_executor(work, random):
    os.close(signal_a_worker(work, random, signal.SIGKILL, "executor"))


def kill_a_supervisor(work, random):
    os.close(signal_a_worker(work, random, signal.SIGKILL, "supervisor"))


def kill_a_rank(work, random):
    """Both must then begin again."""
    before = work.attempts()

    def strike():
        with contextlib.suppress(IndexError, OSError):  # none is there, or it has just ended
            alive = [p.pid for p in work.cluster.processes() if f"{work.step}-ranks" in p.argv]
            os.kill(random.choice(alive), signal.SIGKILL)
            return True
        return False

    def have_begun_again():
        return all(len(work.attempts()[name]) > len(before[name]) for name in ranks(work.step))

    work.wait_for(strike, "a living rank")
    work.wait_for(have_begun_again, "the ranks to begin again")


def kill_the_coordinator(work, random):
    """One time in three a node does not hear of it, and goes on until its lease ends."""
    with contextlib.ExitStack() as stack:
        if is_unheard := random.random() < 1 / 3:
            node = busy_node(work, random)
            stack.enter_context(packets_refused(work.cluster, node, LOGIN, "drop"))
        work.coordinator.kill()
        work.coordinator.wait()
        time.sleep(random.choice([0, 0, 1]))
        work.start_coordinator()
        if is_unheard:
            last_a_while(work, random)


def stop_a_process(work, random):
    role = random.choice(["executor", "supervisor", "coordinator"])
    work.note(role)
    if role == "coordinator":
        handle = os.pidfd_open(work.coordinator.pid)
        signal.pidfd_send_signal(handle, signal.SIGSTOP)
    else:
        handle = signal_a_worker(work, random, signal.SIGSTOP, role)
    last_a_while(work, random)
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(handle, signal.SIGCONT)
    os.close(handle)


def cancel_a_slurm_job(work, random):
    jobs = work.wait_for(lambda: jobs_in(work.cluster, "RUNNING"), "a running Slurm job")
    work.cluster.output(["scancel", random.choice(jobs)])


def warn_the_commands(work, _):
    """Until a command has saved, as those that wait may be between two attempts."""
    before = len(work.checkpoints("USR1"))

    def has_saved():
        if jobs := jobs_in(work.cluster, "RUNNING"):
            work.cluster.run(["scancel", "--signal=USR1", *jobs])
        time.sleep(0.5)
        return len(work.checkpoints("USR1")) > before

    work.wait_for(has_saved, "a checkpoint")


def busy_node(work, random):
    def nodes():
        return {process.host for process in work.cluster.processes("farcall-worker")} & set(NODES)

    node = random.choice(sorted(work.wait_for(nodes, "a node with workers")))
    work.note(node)
    return node


def take_a_node_down(work, random):
    update = ["scontrol", "update", f"NodeName={busy_node(work, random)}"]
    work.cluster.output([*update, "State=DOWN", "Reason=chaos"])
    try:
        last_a_while(work, random)
    finally:
        work.cluster.run([*update, "State=RESUME"])  # which fails if it is back by itself


def cut_a_node_off(work, random):
    """From all of the login host, Slurm's controller included, in one direction or both."""
    node = busy_node(work, random)
    inward, outward = ("login", NODES[node]), (node, LOGIN)
    directions = random.choice([[inward, outward], [inward, outward], [inward], [outward]])
    verdict = random.choice(["drop", "drop", "reject with tcp reset"])
    work.note(f"{verdict} at {' and '.join(host for host, _ in directions)}")
    with contextlib.ExitStack() as stack:
        for host, source in directions:
            stack.enter_context(packets_refused(work.cluster, host, source, verdict))
        last_a_while(work, random)


def cause_a_sticky_error(work, _):
    """It takes a step of its own, as this one's kernels may all have run."""
    work.sticky_error.unlink()
    work.release_step()
    work.wait_for(work.sticky_error.exists, "a launch to fail")


FAULTS = (
    *(kill_an_executor, kill_a_supervisor, kill_the_coordinator, stop_a_process),
    *(cancel_a_slurm_job, take_a_node_down, cut_a_node_off, cause_a_sticky_error),
    *(warn_the_commands, kill_a_rank),
)
