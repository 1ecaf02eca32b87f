"""--trace FILE: the timeline holds every task once, on its worker's row."""

import json
import signal
import time

import pytest

from support import wait_until

CPU = ("--device", "cpu", "--threads", "1")


def read_trace(path):
    """The tasks, which must not overlap within a row, and each row's name."""
    events = json.loads(path.read_text())
    rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tasks = [event for event in events if event["ph"] == "X"]
    ends = dict.fromkeys(rows, 0)
    for task in tasks:
        assert task["ts"] >= ends[task["tid"]] - 1e-4, task
        ends[task["tid"]] = task["ts"] + task["dur"]
    return tasks, rows


def assert_covers(tasks, first, count):
    for task in sorted(tasks, key=lambda task: task["args"]["first"]):
        assert task["args"]["first"] == first
        first, count = first + task["args"]["samples"], count - task["args"]["samples"]
    assert count == 0


@pytest.mark.sanitized
def test_a_reduction_is_covered_exactly_and_agrees_with_its_reply(farcall, tmp_path):
    path = tmp_path / "trace.json"
    job = ("sum", "--count", "3e6", "--offset", 70, "--chunk", 10_000)
    reply = farcall.json("reduce", *job, "-j", 2, *CPU, "--trace", path)
    tasks, rows = read_trace(path)
    assert_covers(tasks, 70, 3_000_000)
    assert {(task["name"], task["args"]["status"]) for task in tasks} == {("reduce sum", "ok")}
    for worker in filter(lambda worker: worker["tasks"], reply["workers"]):
        assert rows[worker["id"] + 1] == f"worker {worker['id']} on {worker['host']} (CPU)"
        assert sum(task["tid"] == worker["id"] + 1 for task in tasks) == worker["tasks"]


def test_a_named_pool_traces_all_of_its_jobs_and_a_client_only_its_own(farcall, tmp_path):
    whole, own = tmp_path / "whole.json", tmp_path / "own.json"
    job = ("reduce", "sum", "--count", "1e6", "--chunk", 10_000)
    assert farcall("up", "-j", 2, *CPU, "--trace", whole).returncode == 0
    try:
        farcall.json(*job)
        farcall.json(*job, "--offset", "1e6", "--trace", own)
    finally:
        farcall("down")
    assert_covers(read_trace(own)[0], 1_000_000, 1_000_000)
    assert_covers(read_trace(whole)[0], 0, 2_000_000)


def test_tasks_keep_their_lengths_when_their_answers_are_heard_late(farcall, tmp_path):
    """Perfetto draws bars of no length below one another."""
    path = tmp_path / "trace.json"
    process = farcall.popen("reduce", "sum", "--count=1e15", "--chunk=1e5", *CPU, "--trace", path)
    for _ in range(20):
        size = path.exists() and path.stat().st_size
        wait_until(lambda size=size: path.exists() and path.stat().st_size > size)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.01)
        process.send_signal(signal.SIGCONT)
    process.terminate()
    process.wait()
    assert min(task["dur"] for task in read_trace(path)[0] if task["args"]["status"] == "ok") > 1


def test_commands_show_their_time_their_failures_and_any_name(farcall, tmp_path):
    path = tmp_path / "trace.json"
    lines = [{"exec": ["sleep", "0.2"]}, {"exec": ["false", '"\\\x1b[2J\né']}]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    assert farcall("run", "-", *CPU, "--retries", 1, "--trace", path, input=text).returncode == 1
    tasks, _ = read_trace(path)
    assert sorted((task["name"], task["args"]["status"]) for task in tasks) == [
        *[('exec false "\\?[2J??', "failed")] * 2,
        ("exec sleep 0.2", "ok"),
    ]
    assert next(task["dur"] for task in tasks if "sleep" in task["name"]) >= 200_000


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_leaves_its_trace(farcall, tmp_path, ending):
    path, started = tmp_path / "trace.json", tmp_path / "started"
    script = f"test {{}} = 1 || {{ touch {started}; exec sleep 60; }}"
    process = farcall.popen(
        "exec", "--array", "1-2", *CPU, "--trace", path, "--", "sh", "-c", script
    )
    wait_until(lambda: started.exists() and '"ok"' in path.read_text())
    process.send_signal(ending)
    process.wait()
    if ending == signal.SIGKILL:
        path.write_text(path.read_text() + "]")  # as viewers do
    statuses = [task["args"]["status"] for task in read_trace(path)[0]]
    assert statuses == (["ok", "cancelled"] if ending == signal.SIGINT else ["ok"])


def test_a_trace_that_cannot_be_written_costs_no_result(farcall, tmp_path):
    job = ("reduce", "sum", "--count", 10, "--seed", 42, *CPU, "--trace")
    refused = farcall(*job, tmp_path / "no/trace.json")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "no/trace.json: No such file" in refused.stderr
    full = farcall(*job, "/dev/full")
    assert (full.returncode, full.stdout) == (0, "3.494279371574521\n")
    assert "the trace in /dev/full is incomplete: No space left" in full.stderr


def test_a_task_cannot_have_a_trace_of_its_own(farcall):
    result = farcall("run", "-", input='{"reduce":"sum","count":1,"trace":"t.json"}\n')
    assert result.returncode == 2 and "give --trace on the command line" in result.stderr
