"""--until-stderr, and the estimate in the progress line."""

import math
import os
import pty
import re
import select

import numpy as np
import pytest

from support import wait_until

LOOKS = [m << k for k in range(10, 40) for m in (4, 5, 6, 7)]


def until(farcall, goal, *flags, operations="mean,stderr", **options):
    return farcall.json("reduce", operations, "--until-stderr", goal, *flags, **options)


def watch_terminal(farcall, pattern, *args):
    """The first match of the pattern in what the command draws on a terminal."""
    ours, theirs = pty.openpty()
    farcall.popen(*args, stderr=theirs, env={"TERM": "xterm", "LC_ALL": "C.UTF-8"})
    drawn = bytearray()

    def look():
        while select.select([ours], [], [], 0)[0]:
            drawn.extend(os.read(ours, 4096))
        return re.search(pattern, drawn.decode(errors="replace"))

    try:
        return wait_until(look, what=pattern)
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("goal", [1, 0.03, 0.011, 0.004])
def test_it_stops_at_the_first_look_under_the_goal(farcall, tmp_path, goal):
    stream = ["--dist=lognormal", "--seed=3", "--offset=77"]
    farcall.json("sample", "-o", tmp_path / "a.npy", "--count=2^20", *stream)
    values = np.load(tmp_path / "a.npy").astype(float)
    count = next(n for n in LOOKS if values[:n].std(ddof=1) / math.sqrt(n) < goal)
    reply = until(farcall, goal, *stream, operations="sum")
    assert reply["count"] == count
    assert reply["result"] == {"sum": math.fsum(values[:count].tolist())}
    assert reply["until"] == {"stderr": goal, "reached": True, "stopped": "stderr"}


def test_every_pool_stops_at_the_same_sample(farcall, standin):
    pools = [["-j1"], ["-j5", "--chunk=777"], ["-j2", "--on=1"], ["-j2", "--device=gpu"]]
    replies = [until(farcall, 1e-3, *pool, env=standin) for pool in pools]
    assert {reply["count"] for reply in replies} == {98304}
    assert all(reply["result"] == replies[0]["result"] for reply in replies)
    assert sum(worker["tasks"] for worker in replies[1]["workers"]) >= 98304 / 777


@pytest.mark.parametrize("cap", [1, 100, 4096, 50001])
def test_the_count_caps_it_and_says_so(farcall, cap):
    reply = until(farcall, 1e-9, "--count", cap)
    assert (reply["count"], reply["until"]["reached"]) == (cap, False)
    assert reply["result"] == farcall.json("reduce", "mean,stderr", "--count", cap)["result"]
    result = farcall("reduce", "mean", "--until-stderr=1e-9", "--count", cap)
    assert f"warning: stopped after {cap} samples, the cap of --count" in result.stderr


def test_the_streams_end_caps_it(farcall):
    assert until(farcall, 1e-9, "--offset", 2**64 - 5001)["count"] == 5000


def test_an_infinity_stops_it(farcall):
    reply = until(farcall, 1e-3, "--dist=lognormal", "--stddev=100")
    assert (reply["count"], reply["until"]["stopped"]) == (4096, "nonfinite")
    assert reply["result"]["nonfinite"]["count"] > 0


@pytest.mark.parametrize(("goal", "count"), [(0.1, 2**20), (1e-7, 5 * 2**21)])
def test_equal_samples_are_believed_only_after_many(farcall, goal, count):
    reply = until(farcall, goal, "--dist=normal", "--stddev=0")
    assert (reply["count"], reply["until"]["stopped"]) == (count, "constant")


def test_a_timeout_covers_all_the_looks(farcall):
    result = farcall("reduce", "mean", "--until-stderr=1e-12", "--timeout=200ms")
    assert result.returncode == 1
    assert "--timeout" in result.stderr


@pytest.mark.parametrize("goal", ["0", "-1", "nan", "small"])
def test_a_goal_that_cannot_be_met_is_refused(farcall, goal):
    result = farcall("reduce", "mean", "--until-stderr", goal)
    assert result.returncode == 2
    assert f"--until-stderr '{goal}'" in result.stderr


@pytest.mark.parametrize("job", [["sum", "--count=1e15"], ["var", "--until-stderr=1e-8"]])
def test_the_progress_line_has_an_honest_estimate(farcall, job):
    pattern = r"░ +0%.* left  mean (\S+) ± ([-+.e\d]+)\x1b"
    mean, error = map(float, watch_terminal(farcall, pattern, "reduce", *job).groups())
    assert 0 < error < 1e-3
    assert abs(mean - 0.5) < 20 * error
