"""A worker that fails what others can do must not drain the queue."""

import pytest

from support import wait_until
from support.pools import gate, reached
from support.tasks import results, task_lines

FAILS_ON_THE_FIRST = "echo $FARCALL_WORKER_ID >>tries; [ $FARCALL_WORKER_ID != 0 ] && sleep 0.1"


def run_array(farcall, tmp_path, script, *flags):
    done = farcall(
        *("exec", "--json", "--array", "1-40", "-j2", *flags, "--", "sh", "-c", script),
        cwd=tmp_path,
    )
    return done, [line["status"] for line in results(done.stdout)]


@pytest.mark.parametrize("is_named", [False, True], ids=["own", "named"])
def test_a_retry_goes_elsewhere(farcall, pools, tmp_path, is_named):
    if is_named:
        pools.up("-j2")
    done, statuses = run_array(farcall, tmp_path, FAILS_ON_THE_FIRST, "--retries", 1)
    assert (done.returncode, statuses) == (0, ["ok"] * 40)
    assert done.stderr.count("is set aside") == 1
    assert (tmp_path / "tries").read_text().count("0") < 15


def test_without_retries_only_a_few_tasks_are_lost(farcall, tmp_path):
    done, statuses = run_array(farcall, tmp_path, FAILS_ON_THE_FIRST)
    assert 3 <= statuses.count("failed") < 15
    assert len((tmp_path / "tries").read_text().split()) == 40
    assert "set aside" in done.stderr


def test_a_worker_that_has_recovered_is_used_again(farcall, tmp_path):
    script = (
        "echo $FARCALL_WORKER_ID; [ $FARCALL_WORKER_ID != 0 ] || [ $FARCALL_TASK_ID -gt 8 ] "
        "&& sleep 0.3"
    )
    done, _ = run_array(farcall, tmp_path, script)
    workers = [line["result"]["stdout"] for line in results(done.stdout) if line["status"] == "ok"]
    assert "set aside" in done.stderr
    assert workers.count("0\n") > 3


def test_a_command_that_fails_everywhere_sets_nobody_aside(farcall, tmp_path):
    done, statuses = run_array(farcall, tmp_path, "echo >>tries; false", "--retries", 2)
    assert (done.returncode, statuses) == (1, ["failed"] * 40)
    assert (tmp_path / "tries").read_text() == "\n" * 120
    assert "aside" not in done.stderr


def test_a_retry_that_waits_keeps_no_worker_from_another_command(farcall, pools, tmp_path):
    pools.up("-j2")
    farcall.popen("exec", "--", *gate(tmp_path / "go"))
    reached(tmp_path / "go")
    farcall.popen("exec", "--retries", 3, "--", "sh", "-c", "touch tried; false", cwd=tmp_path)
    wait_until((tmp_path / "tried").exists)
    assert farcall("exec", "--array", "1-40", "--", "sleep", "0.3").returncode == 0


def test_a_retry_does_not_wait_for_the_task_that_it_is_part_of(farcall, pools):
    pools.up("-j2")
    inner = (farcall.path, "exec", "--pool", "default", "--retries", 3, "--", "false")
    assert "'false' exited with status 1" in farcall("exec", "--", *inner).stderr


def test_a_long_task_of_another_program_is_no_witness(farcall, tmp_path):
    tasks = [{"exec": gate(tmp_path / "go")}, *[{"exec": ["false"]}] * 20]
    tasks.append({"exec": ["touch", tmp_path / "go"]})
    done = farcall("run", "-", "-j2", input=task_lines(*tasks))
    assert ("2 ok, 20 failed" in done.stderr, "aside" in done.stderr) == (True, False)
