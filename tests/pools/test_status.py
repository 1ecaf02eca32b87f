"""farcall status and farcall top, on named pools."""

import re

import pytest

from support import wait_until
from support.terminal import Terminal


@pytest.fixture
def up(farcall):
    def start(*flags):
        return farcall.json("up", "mine", "--device=cpu", "--threads=1", *flags)

    yield start
    farcall("down", "mine")


def test_status_tells_who_runs_what_and_how_far_it_is(farcall, up):
    pool = up("-j", 2)
    long = farcall.popen("reduce", "sum", "--count=1e15", "--pool", "mine", "--on=0")
    script = "test {} = 1 || exec sleep 60 # \x1b]0;title\x07\x9b2J" + "é" * 200
    array = farcall.popen("exec", "--pool=mine", "--on=1", "--array=1-3", "--", "sh", "-c", script)

    def under_way():
        status = farcall.json("status")
        jobs = {job["pid"]: job for job in status["jobs"] if job["done"]}
        return len(jobs) == 2 and all(w["task"] for w in status["workers"]) and (status, jobs)

    status, jobs = wait_until(under_way)
    assert (status["pool"], status["pid"], status["allocations"]) == ("mine", pool["pid"], [])
    assert [jobs[long.pid][key] for key in ("total", "unit")] == [10**15, "samples"]
    assert [jobs[array.pid][key] for key in ("done", "total", "unit")] == [1, 3, "tasks"]
    assert [worker["task"]["pid"] for worker in status["workers"]] == [long.pid, array.pid]
    hours = status["cpu_worker_hours"]
    busy = sum(worker["busy_seconds"] for worker in status["workers"])
    assert 3600 * hours["used"] == pytest.approx(busy) and hours["idle"] > 0
    assert status["gpu_hours"] == {"used": 0, "idle": 0}

    text = farcall("status", "mine", env={"LC_ALL": "C"}).stdout
    assert re.fullmatch(r"([ -~]{0,80}\n)+", text), text
    assert re.search(r"^pool 'mine', up \w+, 2 workers: 2 busy$", text, re.M), text
    assert re.search(rf"^{long.pid} +-+ +0% .* reduce sum --count=1e15 --on=0$", text, re.M), text
    assert re.search(r"^0 +\S+ +CPU, 1 thread +- +\d+% +[\d.]+ \w?/s +reduce sum$", text, re.M), (
        text
    )
    assert farcall("top").stdout.startswith("pool 'mine'")


def test_without_a_pool_both_say_how_to_start_one(farcall):
    for command in ("status", "top"):
        done = farcall(command)
        assert (done.returncode, "farcall up" in done.stderr) == (3, True)


def test_top_scrolls_follows_a_resize_and_gives_the_terminal_back(farcall, machine, up, tmp_path):
    up("-j", 12)
    script = f"echo before; {farcall.path} top; {farcall.path} top; echo status $?; stty; cat"
    terminal = Terminal(machine, tmp_path, ["sh", "-c", script], rows=10)
    terminal.expect(r"\Apool 'mine'.*12 idle(.|\n)*^4 .*idle\nq quits.* rows 1-5 of 12\Z")
    terminal.press("NPage", "Down")
    terminal.expect(r"TASK\n6 (.|\n)* rows 7-11 of 12\Z")
    terminal.press("End")
    terminal.expect(r"^11 .*idle\nq quits.* rows 8-12 of 12\Z")
    terminal.resize(30, 20)
    terminal.expect(r"\Apool.{25}…\n.*\n\nID .*\n(\d+ .*…\n){12}\n*q quits\Z")
    terminal.resize(80, 20)
    farcall.popen("exec", "--pool=mine", "--on=3", "--", "sh", "-c", "sleep 60 # \x1b[2J")
    terminal.expect(r"^3 .*exec sh -c sleep 60 # \?\[2J$")
    terminal.resize(80, 10)
    terminal.press("End")
    terminal.expect(r"-12 of 12\Z")
    terminal.press("q")
    terminal.expect(r"rows 1-\d+ of 12\Z")
    assert farcall("down", "mine").returncode == 0
    screen = terminal.expect(r"(?s)\Abefore\n.*pool 'mine' has ended.*status 3\nspeed.*")[0]
    assert "-icanon" not in screen and "-echo " not in screen
