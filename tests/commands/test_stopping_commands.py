"""A command that is to stop gets SIGTERM and --kill-after, and signals for a worker reach it."""

import json
import os
import signal

import pytest

from support import wait_until
from support.checkpoints import SAVER, events
from support.processes import parent_of
from support.slurm import await_text
from support.tasks import task_lines


def start(farcall, folder, *options, command=SAVER):
    process = farcall.popen("exec", "--json", *options, "--", *command, cwd=folder)
    wait_until(lambda: events(folder))
    return process


def worker_of(folder):
    """The executor, the supervisor and the watchdog of the command that began last."""
    executor = parent_of(int((folder / "pid").read_text()))
    return executor, parent_of(executor), parent_of(parent_of(executor))


def is_running(folder):
    return os.path.exists(f"/proc/{(folder / 'pid').read_text()}")


@pytest.mark.sanitized
@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$@"; true', "sh")])
def test_ctrl_c_waits_for_the_handler(farcall, tmp_path, wrapper):
    process = start(farcall, tmp_path, "--kill-after=1h", command=(*wrapper, *SAVER))
    process.send_signal(signal.SIGINT)
    await_text(process.stderr, "interrupt again")
    (tmp_path / "go").touch()
    output, _ = process.communicate(timeout=30)
    assert (process.returncode, json.loads(output)["status"]) == (130, "cancelled")
    assert events(tmp_path) == ["1 began", "1 SIGTERM", "1 saved"]


def test_a_second_ctrl_c_does_not_wait(farcall, tmp_path):
    process = start(farcall, tmp_path, "--kill-after=1h")
    process.send_signal(signal.SIGINT)
    await_text(process.stderr, "interrupt again")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == -signal.SIGINT
    wait_until(lambda: not is_running(tmp_path))
    assert events(tmp_path) == ["1 began", "1 SIGTERM"]


def test_a_handler_that_never_ends_is_killed(farcall, tmp_path):
    process = start(farcall, tmp_path)
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), is_running(tmp_path)) == (130, False)
    assert events(tmp_path) == ["1 began", "1 SIGTERM"]


def test_a_time_out_in_a_task_file_waits_for_the_handler(farcall, tmp_path):
    command = ["sh", "-c", "trap 'sleep 2; echo saved; exit' TERM; sleep 300 & wait"]
    task = {"exec": command, "timeout": "1s", "kill-after": "1h"}
    reply = json.loads(farcall("run", "-", "--json", input=task_lines(task)).stdout)
    assert (reply["error"]["code"], reply["result"]["stdout"]) == ("timed_out", "saved\n")


def test_a_cancelled_command_is_not_run_again_until_it_has_stopped(farcall, pools, tmp_path):
    pools.up("-j2")
    first = start(farcall, tmp_path, "--kill-after=1h")
    first.send_signal(signal.SIGINT)
    await_text(first.stderr, "interrupt again")
    first.send_signal(signal.SIGINT)
    assert first.wait(30) == -signal.SIGINT
    wait_until(lambda: "1 SIGTERM" in events(tmp_path))
    second = farcall.popen("exec", "--", *SAVER, cwd=tmp_path)
    wait_until(lambda: farcall.json("status")["jobs"])
    assert farcall("exec", "--", "true").returncode == 0  # the other worker is free
    (tmp_path / "go").touch()
    wait_until(lambda: len(events(tmp_path)) == 4)
    assert events(tmp_path) == ["1 began", "1 SIGTERM", "1 saved", "1 began"]
    second.kill()


def test_down_waits_for_the_handler(farcall, pools, tmp_path):
    pools.up()
    process = start(farcall, tmp_path, "--kill-after=1h")
    down = farcall.popen("down")
    wait_until(lambda: "1 SIGTERM" in events(tmp_path))
    (tmp_path / "go").touch()
    assert (down.wait(30), process.wait(30) != 0) == (0, True)
    assert events(tmp_path) == ["1 began", "1 SIGTERM", "1 saved"]


@pytest.mark.sanitized
def test_a_worker_that_is_told_to_end_keeps_its_command_until_it_has_saved(farcall, tmp_path):
    """Only the first process is signalled, as by Slurm's proctrack/cgroup."""
    process = start(farcall, tmp_path, "-j2", "--kill-after=1h")
    os.kill(worker_of(tmp_path)[2], signal.SIGTERM)
    wait_until(lambda: "1 SIGTERM" in events(tmp_path))
    (tmp_path / "go").touch()
    wait_until(lambda: "2 began" in events(tmp_path))
    assert events(tmp_path) == ["1 began", "1 SIGTERM", "1 saved", "2 began"]
    process.kill()


@pytest.mark.parametrize("reach", ["first process", "process group", "every process"])
def test_a_warning_reaches_the_command_once(farcall, tmp_path, reach):
    process = start(farcall, tmp_path, "--kill-after=1h")
    worker = worker_of(tmp_path)
    targets = {
        "first process": [worker[2]],
        "process group": [-os.getpgid(worker[2])],
        "every process": [int((tmp_path / "pid").read_text()), *worker],
    }
    for target in targets[reach]:
        os.kill(target, signal.SIGUSR1)
    wait_until(lambda: "1 SIGUSR1" in events(tmp_path))
    os.kill(worker[2], signal.SIGUSR2)  # which is relayed after any copy of the first
    wait_until(lambda: "1 SIGUSR2" in events(tmp_path))
    (tmp_path / "go").touch()
    output, errors = process.communicate(timeout=30)
    assert (json.loads(output)["result"]["exit"], "warning" in errors) == (0, False), errors
    assert events(tmp_path) == ["1 began", "1 SIGUSR1", "1 SIGUSR2", "1 saved"]


def test_retries_count_as_attempts(farcall):
    command = ["sh", "-c", "echo $FARCALL_ATTEMPT; [ $FARCALL_ATTEMPT = 3 ]"]
    assert farcall("exec", "--retries=5", "--", *command).stdout == "3\n"


@pytest.mark.parametrize(
    ("text", "words"), [("KILL@1m", "not one of"), ("USR1", "USR1@2m"), ("USR1@soon", "@soon")]
)
def test_a_bad_signal_is_refused(farcall, text, words):
    for done in (
        farcall("exec", f"--signal={text}", "--", "true"),
        farcall("run", "-", input=task_lines({"exec": ["true"], "signal": text})),
    ):
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_pool_without_a_time_limit_says_so(farcall):
    done = farcall("exec", "--signal=sigusr1@1m", "--continue=2", "--", "true")
    assert (done.returncode, "no time limit" in done.stderr) == (0, True), done.stderr
