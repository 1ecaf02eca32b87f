"""--for and Ctrl-C: the answer so far, and the count that gives it again."""

import csv
import json
import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import wait_until
from support.jobs import EVERYTHING
from support.journals import PROGRESS, await_records
from support.processes import LocalPool
from support.tasks import task_lines

pytestmark = pytest.mark.usefixtures("in_own_folder")

STREAM = (EVERYTHING, "--bins=-1:2:7", "--dist=normal", "--offset=9")

# One sample in a thousand never ends.
HANGS = """#include <farcall/kernel.h>
FARCALL_OUTPUTS(x);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    for (volatile int spin = farcall_uniform(rng) < 1e-3; spin;)
        continue;
    out->x = 1;
}
"""


@pytest.fixture(params=["own", "named"])
def on_pool(request, farcall):
    if request.param == "own":
        return ("-j3",)
    request.getfixturevalue("pools")
    farcall.json("up", "p", "-j3")
    return ("--pool=p",)


def assert_count_reproduces(farcall, reply, *job):
    again = farcall.json("reduce", *job, "--count", reply["count"])
    assert (again["result"], "stopped" in again) == (reply["result"], False)


def test_the_count_that_a_time_reaches_gives_the_same_bits(farcall, on_pool):
    done = farcall("reduce", *STREAM, "--for=0.3s", "--json", *on_pool)
    reply = json.loads(done.stdout)
    assert (done.returncode, reply["stopped"], reply["seconds"] >= 0.3) == (0, "time", True)
    assert f"--count {reply['count']} gives the same result" in done.stderr
    assert_count_reproduces(farcall, reply, *STREAM)


def test_a_count_or_a_goal_that_comes_first_ends_the_job_as_usual(farcall):
    for end in ("--count=1000", "--until-stderr=1e-3"):
        timed, plain = (farcall.json("reduce", "mean", end, *more) for more in (["--for=1h"], []))
        assert "stopped" not in timed
        assert (timed["result"], timed["count"]) == (plain["result"], plain["count"])


def test_a_time_that_comes_before_the_goal_says_so(farcall, on_pool):
    done = farcall("reduce", "mean", "--until-stderr=1e-12", "--for=0.2s", "--json", *on_pool)
    reply = json.loads(done.stdout)
    assert (reply["until"]["reached"], reply["until"]["stopped"]) == (False, "time")
    assert "warning: stopped by --for before the goal" in done.stderr
    assert_count_reproduces(farcall, reply, "mean")


def test_each_point_of_a_timed_sweep_shows_its_own_count(farcall):
    job = ("mean", "--expr=k*u0")
    header, *rows = farcall("reduce", *job, "--param=k=1,2", "--for=0.2s").stdout.splitlines()
    assert (header.split(), len(rows)) == (["k", "mean", "count"], 2)
    for k, mean, count in map(str.split, rows):
        again = farcall.json("reduce", *job, f"--param=k={k}", "--count", count)
        assert again["result"]["mean"] == float(mean)


def test_a_timed_task_of_a_file_shows_its_count(farcall):
    sweep = {"expr": "k*u0", "param": {"k": [1, 2]}}
    tasks = task_lines(*({"reduce": "sum", "for": "0.1s"} | more for more in ({}, sweep)))
    lines = farcall("run", "-", "--keep-order", input=tasks).stdout.splitlines()
    jobs = [[], ["--expr=k*u0", "--param=k=1"], ["--expr=k*u0", "--param=k=2"]]
    for line, job in zip(lines, jobs, strict=True):
        result, count = re.search(r": (\S+) count: (\d+)$", line).groups()
        assert farcall.json("reduce", "sum", *job, "--count", count)["result"] == json.loads(result)


def has_pending_signal(pid):
    return not re.search(r"ShdPnd:\s+0+\n", Path(f"/proc/{pid}/status").read_text())


def interrupt(farcall, tmp_path, *job):
    process = farcall.popen("reduce", *job, "--count=1e15", "--journal=j")
    await_records(tmp_path / "j", PROGRESS)
    process.send_signal(signal.SIGINT)
    return process


def test_ctrl_c_gives_the_answer_so_far(farcall, tmp_path, on_pool):
    process = interrupt(farcall, tmp_path, *STREAM, "--json", *on_pool)
    output, errors = process.communicate(timeout=30)
    reply = json.loads(output)
    assert (process.returncode, reply["stopped"]) == (130, "interrupted")
    assert f"interrupted; --count {reply['count']} gives the same result" in errors
    assert_count_reproduces(farcall, reply, *STREAM)


def test_ctrl_c_gives_a_row_of_csv(farcall, tmp_path):
    process = interrupt(farcall, tmp_path, "sum", "--csv")
    (row,) = csv.DictReader(process.communicate(timeout=30)[0].splitlines())
    again = farcall.json("reduce", "sum", "--count", row["count"])
    assert (process.returncode, again["result"]["sum"]) == (130, float(row["sum"]))


def test_other_signals_end_it_with_no_answer(farcall, tmp_path):
    process = farcall.popen("reduce", "sum", "--count=1e15", "--journal=j")
    await_records(tmp_path / "j", PROGRESS)
    process.terminate()
    assert (process.communicate(timeout=30)[0], process.returncode) == ("", 143)


@pytest.mark.parametrize("presses", [1, 2])
def test_a_sample_that_never_ends_does_not_keep_it(farcall, tmp_path, presses):
    (tmp_path / "k.c").write_text(HANGS)
    process = interrupt(farcall, tmp_path, "sum", "--kernel=k.c", "--chunk=1", "--threads=1")
    assert any("Ctrl-C again" in line for line in process.stderr)
    if presses == 2:
        process.send_signal(signal.SIGINT)
    assert (process.wait(30), process.stdout.read()) == (130, "")
    assert presses == 2 or "so there is no answer" in process.stderr.read()


def test_at_a_terminal_ctrl_c_waits_for_samples_however_slow(farcall, tmp_path):
    """The worker is suspended for longer than a script would wait for it."""
    ours, theirs = pty.openpty()
    job = ("reduce", "sum", "--count=1e15", "--journal=j", "-j1", "--json")
    process = farcall.popen(*job, stderr=theirs, env={"TERM": "xterm"})
    (executor,) = LocalPool(process, 1).executors
    await_records(tmp_path / "j", PROGRESS)
    os.kill(executor, signal.SIGSTOP)
    process.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(6)
    os.kill(executor, signal.SIGCONT)
    assert json.loads(process.communicate(timeout=30)[0])["stopped"] == "interrupted"
    assert b"Ctrl-C again" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


def test_a_signal_that_a_wrapper_delivers_twice_counts_once(farcall, tmp_path):
    process = interrupt(farcall, tmp_path, "sum", "--chunk=5e8", "--threads=1")
    while has_pending_signal(process.pid):
        os.sched_yield()
    process.send_signal(signal.SIGINT)
    assert "interrupted; --count" in process.communicate(timeout=30)[1]


def test_an_answer_so_far_that_cannot_be_saved_says_why(farcall, tmp_path):
    (tmp_path / "out").mkdir()
    process = farcall.popen("reduce", "sum", "--count=1e15", "--journal=j", "-o", "out/a.npz")
    await_records(tmp_path / "j", PROGRESS)
    shutil.rmtree(tmp_path / "out")
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=30)[1]
    assert (process.returncode, "error: " in errors, "out/a.npz" in errors) == (130, True, True)


def test_a_named_pool_goes_on_after_a_job_has_stopped(farcall, pools):
    farcall.json("up", "-j2")
    assert farcall.json("reduce", "sum", "--for=0.1s")["stopped"] == "time"
    wait_until(lambda: all(w["state"] == "idle" for w in farcall.json("status")["workers"]))
    assert farcall.json("reduce", "sum", "--count=10", "--seed=42")["count"] == 10
