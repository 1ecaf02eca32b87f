"""However a command ends, none of its processes stays."""

import os
import signal

import pytest

from support import wait_until
from support.processes import is_running, parent_of, wait_until_gone
from support.tasks import TREE, read_pids, results, task_lines


def start_tree(farcall, tmp_path, *flags):
    command = ("sh", "-c", TREE + "wait", "sh", tmp_path / "pids")
    process = farcall.popen("exec", "--json", *flags, "--", *command)
    pids = read_pids(tmp_path / "pids")
    assert all(map(is_running, pids))
    return process, pids


@pytest.mark.parametrize(
    ("last", "extra", "status"),
    [("exit", {}, "ok"), ("trap '' TERM; wait", {"timeout": "1s"}, "failed")],
)
def test_the_tree_ends_with_its_task(farcall, tmp_path, last, extra, status):
    process = farcall.popen("run", "-", "--json", stdin=-1)
    command = ["sh", "-c", f"{TREE} echo so far; {last}", "sh", tmp_path / "pids"]
    process.stdin.write(task_lines({"exec": command, **extra}))
    process.stdin.flush()
    (line,) = results(process.stdout.readline())
    assert not any(map(is_running, read_pids(tmp_path / "pids")))
    assert (line["status"], line["result"]["stdout"]) == (status, "so far\n")
    assert line.get("error", {}).get("code") == ("timed_out" if extra else None)
    after, _ = process.communicate(task_lines({"exec": ["true"]}))
    assert results(after)[0]["status"] == "ok"


def test_a_time_out_first_asks_politely(farcall):
    script = "trap 'echo saved; exit' TERM; sleep 100 & wait"
    done = farcall("exec", "--timeout", "1s", "--", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (1, "saved\n")
    assert "--timeout of 1 s" in done.stderr


def test_a_child_may_pass_on_the_last_output(farcall):
    assert farcall("exec", "--", "bash", "-c", "exec > >(tac); seq 3").stdout == "3\n2\n1\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_tree_ends_with_the_coordinator(farcall, tmp_path, number):
    process, pids = start_tree(farcall, tmp_path, "--array", "1-3")
    process.send_signal(number)
    output, _ = process.communicate()
    wait_until_gone(pids)
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert [line["status"] for line in results(output)] == ["cancelled"] * 3


@pytest.mark.parametrize(("victim", "code"), [("executor", 1), ("supervisor", 3)])
def test_the_tree_ends_with_a_killed_worker(farcall, tmp_path, victim, code):
    process, pids = start_tree(farcall, tmp_path, "--retries", 0)
    executor = parent_of(pids[-1])
    os.kill(executor if victim == "executor" else parent_of(executor), signal.SIGKILL)
    wait_until_gone([*pids, executor])
    assert process.wait() == code


def test_a_signal_ends_a_command_whose_reader_has_stalled(farcall, tmp_path):
    script = "seq 10000; touch {}"
    process = farcall.popen("exec", "--array", "1-9", "--", "sh", "-c", script, cwd=tmp_path)
    wait_until((tmp_path / "9").exists)
    process.terminate()
    assert process.wait(20) == 128 + signal.SIGTERM


def test_a_reader_that_leaves_ends_the_run(farcall):
    process = farcall.popen("exec", "--array", "1-100000000", "--", "echo", "{}")
    assert process.stdout.readline() == "1\n"
    process.stdout.close()
    assert process.wait(20) == 128 + signal.SIGPIPE
