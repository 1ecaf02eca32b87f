"""Workers and coordinators that end, freeze or run long."""

import contextlib
import json
import os
import signal
import socket
from pathlib import Path

import pytest

from support import wait_until
from support.processes import LocalPool, children, cpu_ticks, status

JOB = ["reduce", "sum,var,argmax", "--count=3e9", "--seed=42", "--device=cpu", "--threads=1"]
ENDLESS = ["reduce", "sum", "--count=2^62", "--device=cpu", "--threads=1"]


@pytest.fixture(scope="module")
def undisturbed():
    return {}


@pytest.fixture
def finish(farcall, undisturbed):
    def check(process):
        output, errors = process.communicate(timeout=100)
        assert process.returncode == 0, errors
        if not undisturbed:
            undisturbed.update(farcall.json(*JOB, "-j2")["result"])
        assert json.loads(output)["result"] == undisturbed
        return json.loads(output), errors

    return check


@pytest.mark.parametrize(
    ("victims", "said"), [("executors", "restarting it"), ("supervisors", "going on without")]
)
@pytest.mark.unsanitized("its job would take minutes")
def test_a_killed_workers_tasks_run_again(farcall, finish, victims, said):
    process = farcall.popen(*JOB, "--json", "-j3")
    pool = LocalPool(process, 3)
    os.kill(getattr(pool, victims)[1], signal.SIGKILL)
    reply, errors = finish(process)
    assert reply["retries"] >= 1
    assert said in errors
    pool.wait_until_gone()


@pytest.mark.unsanitized("its job would take minutes")
def test_a_frozen_worker_is_given_up_on(farcall, finish):
    process = farcall.popen(*JOB, "--json", "-j2", "--heartbeat-timeout=2s")
    pool = LocalPool(process, 2)
    for pid in (pool.supervisors[0], *children(pool.supervisors[0])):
        os.kill(pid, signal.SIGSTOP)
    assert "silent" in finish(process)[1]
    pool.wait_until_gone()


def test_a_browser_and_a_silent_stranger_disturb_nothing(farcall, finish):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    process = farcall.popen(*JOB, "--json", "-j2", "--ports", address[1])
    LocalPool(process, 2)
    with socket.create_connection(address), socket.create_connection(address) as browser:
        assert browser.recv(100).startswith(b"farcall\0")
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert browser.recv(100) == b""
        assert finish(process)[0]["retries"] == 0


@pytest.mark.sanitized
def test_with_no_workers_left_the_job_fails(farcall):
    process = farcall.popen(*ENDLESS, "-j2", "--json")
    for supervisor in LocalPool(process, 2).supervisors:
        os.kill(supervisor, signal.SIGKILL)
    output, _ = process.communicate(timeout=30)
    assert (process.returncode, json.loads(output)["error"]["code"]) == (3, "workers_lost")


@pytest.mark.sanitized
def test_a_task_that_kills_three_executors_fails(farcall):
    process = farcall.popen(*ENDLESS, "--chunk=2^62")
    supervisor, killed = LocalPool(process, 1).supervisors[0], set()
    for _ in range(3):
        wait_until(lambda: any(cpu_ticks(e) > 1 for e in set(children(supervisor)) - killed))
        killed.update(children(supervisor))
        os.kill(children(supervisor)[0], signal.SIGKILL)
    _, errors = process.communicate(timeout=30)
    assert (process.returncode, "error: worker 0" in errors, "signal 9" in errors) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize("chunk", [[], ["--chunk=2^62"]])
def test_a_job_past_its_timeout_fails(farcall, chunk):
    done = farcall(*ENDLESS, *chunk, "--timeout=200ms", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "timed_out")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_no_worker_outlives_the_coordinator(farcall, name):
    number = getattr(signal, name)
    process = farcall.popen(*ENDLESS, "-j2", "--chunk=2^60")
    pool = LocalPool(process, 2)
    os.killpg(process.pid, number)
    assert process.wait(30) == (-number if name == "SIGKILL" else 128 + number)
    pool.wait_until_gone()


def test_the_key_is_in_no_arguments_or_environment(farcall, tmp_path):
    spy = tmp_path / "spy"
    spy.write_text(f"#!/bin/sh\nhead -n1 | tee '{tmp_path}/ticket' | \"$@\"\n")
    spy.chmod(0o755)
    process = farcall.popen(*ENDLESS, "--worker-prefix", spy)
    wait_until(lambda: (tmp_path / "ticket").exists() and (tmp_path / "ticket").read_text())
    key = (tmp_path / "ticket").read_bytes().split()[1]
    assert len(key) == 64
    family = [process.pid]
    for pid in family:
        family += children(pid)
    for pid in family:
        for facts in ("cmdline", "environ"):
            with contextlib.suppress(OSError):
                assert key not in Path(f"/proc/{pid}/{facts}").read_bytes()


@pytest.mark.unsanitized("it measures memory")
def test_memory_does_not_grow_with_the_count(farcall):
    def peaks():
        return [int(status(pid)["VmHWM"].split()[0]) for pid in (process.pid, executor)]

    process = farcall.popen("reduce", "sum,var,min", *ENDLESS[2:], "--chunk=1e5")
    executor = LocalPool(process, 1).executors[0]
    wait_until(lambda: cpu_ticks(executor) > 20, 60)
    early = peaks()
    wait_until(lambda: cpu_ticks(executor) > 150, 60)
    assert all(late < first + 512 and late < 20_000 for first, late in zip(early, peaks()))
