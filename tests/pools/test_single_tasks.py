"""Single tasks of a detached job: tasks, logs ID.TASK and cancel ID.TASK."""

import socket

import pytest

from support import wait_until
from support.tasks import FUNCTIONS, results, task_lines

SCRIPT = "echo begun $1; until [ -e go ]; do sleep 0.02; done; echo ended $1; [ $1 != 3 ]"


def states(pools, job, *flags):
    listed = results(pools.output("tasks", job, "--json", *flags))
    return {task["id"]: task["state"] for task in listed}


@pytest.mark.sanitized
@pytest.mark.parametrize("order", [(), ("-k",)], ids=["any order", "kept order"])
def test_tasks_are_listed_followed_and_cancelled(farcall, pools, tmp_path, order):
    words = ("exec", "-j2", "--array=1-5", *order, "--", "sh", "-c", SCRIPT, "sh", "{}")
    job = pools.detach(*words, cwd=tmp_path)
    expected = {1: "running", 2: "running", 3: "waiting", 4: "waiting", 5: "waiting"}
    wait_until(lambda: sorted(states(pools, job).values()) == sorted(expected.values()))
    first, second = (id for id, state in states(pools, job).items() if state == "running")
    follower = farcall.popen("logs", "-f", f"{job}.{first}")
    assert follower.stdout.readline() == f"begun {first}\n"
    wait_until(lambda: pools.output("logs", f"{job}.{second}"))

    assert farcall.json("cancel", f"{job}.5")["state"] == "cancelled"
    assert farcall.json("cancel", f"{job}.{second}")["state"] == "cancelled"
    assert farcall("cancel", f"{job}.6").returncode == 2
    (tmp_path / "go").touch()
    assert (follower.stdout.read(), follower.wait()) == (f"ended {first}\n", 0)
    assert farcall("wait", job).returncode == 1
    expected = {1: "ok", 2: "ok", 3: "failed", 4: "ok", 5: "cancelled", second: "cancelled"}
    assert states(pools, job) == expected
    failed = {id: state for id, state in expected.items() if state == "failed"}
    assert states(pools, job, "--failed") == failed
    assert pools.output("logs", f"{job}.{second}") == f"begun {second}\n"
    assert "had ended" in farcall("cancel", f"{job}.4").stderr
    row = pools.output("tasks", job).splitlines()[4].split()
    assert row[:3] + row[4:] == ["4", "ok", "1", "0", "-"]


def test_named_tasks_and_those_after_a_cancelled_one(farcall, pools, tmp_path):
    name = "a.b:c/d"
    (tmp_path / "tasks").write_text(
        task_lines(
            {"id": name, "exec": ["sh", "-c", "echo oh >&2; exec sleep 100"]},
            {"id": "next", "exec": ["true"], "after": name},
            {"id": "sum", "reduce": "sum", "count": 10},
        )
    )
    job = pools.detach("run", "tasks", "-j2", cwd=tmp_path)
    wait_until(lambda: farcall("logs", f"{job}.{name}").stderr == "oh\n")
    assert farcall("cancel", f"{job}.{name}").returncode == 0
    assert farcall("wait", job).returncode == 1
    assert states(pools, job) == {name: "cancelled", "next": "skipped", "sum": "ok"}


@pytest.mark.sanitized
def test_a_log_has_every_attempt_of_every_try(farcall, pools, tmp_path):
    script = "echo >>runs; wc -l <runs; [ $(wc -l <runs) = 3 ]"
    job = pools.detach("exec", "--retries=1", "--", "sh", "-c", script, cwd=tmp_path)
    assert farcall("wait", job).returncode == 1
    assert farcall("wait", "--resume", job).returncode == 0
    assert pools.output("logs", f"{job}.1") == "1\n2\n3\n"
    lines = results(pools.output("logs", f"{job}.1", "--json"))
    assert lines[1] == {"id": 1, "attempt": 2, "stream": "stdout", "line": "2"}


def test_a_task_that_an_earlier_try_has_done_is_listed_with_its_host(farcall, pools):
    job = pools.detach("exec", "--array=0-1", "--", "sh", "-c", "exit {}")
    assert [farcall("wait", *flags, job).returncode for flags in ((), ("--resume",))] == [1, 1]
    listed = results(pools.output("tasks", job, "--json"))
    assert [task.get("host") for task in listed] == [socket.gethostname()] * 2


def test_a_long_log_is_cut_off_and_says_so(farcall, pools, tmp_path):
    job = farcall.json("exec", "--detach", "--", "head", "-c70M", "/dev/zero", cwd=tmp_path)["id"]
    assert farcall.json("wait", job)["result"]["stdout_bytes"] == 70 << 20
    log = pools.output("logs", f"{job}.1")
    assert (64 << 20 <= log.count("\0") < 65 << 20, "ends after 64 MiB" in log[-100:]) == (
        True,
    ) * 2


def test_what_does_not_exist_is_refused(farcall, pools):
    job = pools.detach("exec", "--", "true")
    farcall("wait", job)
    for words in (
        ["tasks"],
        ["tasks", job + 1],
        ["logs", f"{job}.2"],
        ["logs", "-f", f"{job}.2"],
        ["logs", f"{job + 1}.1"],
        ["cancel", f"{job}."],
    ):
        assert farcall(*words).returncode == 2, words


@pytest.mark.sanitized
def test_an_index_and_a_task_that_awaits_a_result_can_be_cancelled(farcall, pools, tmp_path):
    (tmp_path / "tasks").write_text(
        task_lines(
            {"id": "a", "exec": ["sh", "-c", SCRIPT, "sh", "{}"], "array": "1-2"},
            {"id": "b", "call": f"{FUNCTIONS}:echo", "args": [{"$result": "a"}]},
        )
    )
    job = pools.detach("run", "tasks", "-j2", cwd=tmp_path)
    wait_until(lambda: farcall("logs", f"{job}.a.2").stdout == "begun 2\n")
    for task in ("b", "a.2"):
        assert farcall.json("cancel", f"{job}.{task}")["state"] == "cancelled"
    (tmp_path / "go").touch()
    assert farcall("wait", job).returncode == 1
    assert states(pools, job) == {"a.1": "ok", **dict.fromkeys(["a", "a.2", "b"], "cancelled")}
