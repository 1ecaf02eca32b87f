"""A reader or a coordinator that pauses costs no worker, and changes no result."""

import json
import os
import signal
import time

import pytest

from support import BUILD, require, wait_until
from support.pools import gate, reached
from support.tasks import results

PLUGIN = BUILD / "tests/call/libplugin.so"
IMPATIENT = ("--heartbeat-timeout", "2s", "--reconnect-timeout", "1s")
PAUSE = 7  # seconds, which is longer than both together


def printed_numbers(text):
    return [int(line.split()[2]) for line in text.splitlines() if line.startswith("[0] line ")]


@pytest.mark.parametrize("is_named", [False, True], ids=["own", "named"])
def test_a_slow_reader_gets_every_print(farcall, pools, is_named):
    lines = 600_000 if is_named else 30_000  # more than a named pool holds for one reader
    if is_named:
        pools.up(*IMPATIENT)
    flags = () if is_named else IMPATIENT
    process = farcall.popen("call", f"{PLUGIN}:chatter", lines, *flags, stderr=-2)
    time.sleep(PAUSE)
    output, _ = process.communicate()
    assert (process.returncode, "reconnect" in output) == (0, False)
    assert printed_numbers(output) == list(range(lines))


def test_a_slow_reader_does_not_use_up_a_time_out(farcall):
    process = farcall.popen("call", f"{PLUGIN}:chatter", 30_000, "--timeout", "4s", stderr=-2)
    time.sleep(PAUSE)
    output, _ = process.communicate()
    assert (process.returncode, len(printed_numbers(output))) == (0, 30_000)


def suspend(process, seconds):
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def test_a_call_that_ended_in_time_counts_after_a_suspension(farcall, tmp_path):
    process = farcall.popen("run", "-", "--json", "--timeout", "3s", stdin=-1)
    for arguments in ([1], [1, str(tmp_path / "go")]):
        process.stdin.write(json.dumps({"call": f"{PLUGIN}:bulky", "args": arguments}) + "\n")
    process.stdin.close()
    process.stdout.readline()
    time.sleep(0.3)  # for the second to be sent
    process.send_signal(signal.SIGSTOP)
    (tmp_path / "go").touch()
    suspend(process, 4)
    assert [line["status"] for line in results(process.stdout.read())] == ["ok"]


def test_a_command_goes_on_printing_while_the_coordinator_is_suspended(farcall, tmp_path):
    script = '"$@"; seq 2000000; touch ended'
    command = ("sh", "-c", script, "sh", *gate(tmp_path / "go"))
    process = farcall.popen("exec", *IMPATIENT, "--", *command, cwd=tmp_path)
    reached(tmp_path / "go")
    process.send_signal(signal.SIGSTOP)
    (tmp_path / "go").touch()
    wait_until((tmp_path / "ended").exists)
    suspend(process, PAUSE)
    output, errors = process.communicate()
    assert (process.returncode, errors, output.count("\n")) == (0, "", 2_000_000)


@pytest.mark.long
def test_a_worker_that_starts_during_a_suspension_waits(farcall, tmp_path):
    setup = f"touch {tmp_path}/go.reached; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    process = farcall.popen("exec", "--setup", setup, "--", "echo", "here")
    reached(tmp_path / "go")
    process.send_signal(signal.SIGSTOP)
    (tmp_path / "go").touch()
    suspend(process, 22)  # a silent address is otherwise given up after 20 s
    assert process.communicate() == ("here\n", "")


# Heartbeats fill so small a buffer in half a minute, as they fill the usual one in hours.
TINY_BUFFERS = 'ip link set lo up; echo 4096 4096 4096 >/proc/sys/net/ipv4/tcp_rmem; exec "$@"'


@pytest.mark.long
def test_a_suspension_outlasts_the_coordinators_receive_buffer(farcall, tmp_path):
    require(os.geteuid() == 0, "needs root, for a network namespace")
    command = [farcall.path, "exec", *IMPATIENT, "--", *gate(tmp_path / "go")]
    process = farcall.machine.popen(["unshare", "--net", "sh", "-c", TINY_BUFFERS, "sh", *command])
    reached(tmp_path / "go")
    suspend(process, 38)
    (tmp_path / "go").touch()
    assert (process.communicate(), process.returncode) == (("", ""), 0)
