"""A cancelled command ends only when it has stopped, and what it prints until then is kept."""

import json
import os
import signal

import pytest

from support import wait_until
from support.processes import parent_of
from support.slurm import await_text
from support.tasks import results, task_lines

# On SIGTERM it prints, and takes until the file "go" exists to save. Then it is done for good.
SCRIPT = """
[ -e saved ] && exit
trap 'echo saving; until [ -e go ]; do sleep 0.02; done; echo saved; touch saved; exit 1' TERM
echo start; echo $$ >pid; touch began
while :; do sleep 0.02 & wait; done
"""
SAVER = ("--kill-after=100s", "--log=log", "--", "sh", "-c", SCRIPT)
ALL_OUTPUT = "start\nsaving\nsaved\n"


def await_log(folder, text):
    wait_until(lambda: (folder / "log").exists() and (folder / "log").read_text() == text)


def let_it_save(folder, *waiting):
    await_log(folder, "start\nsaving\n")
    assert [process.poll() for process in waiting] == [None] * len(waiting)
    (folder / "go").touch()


@pytest.mark.sanitized
@pytest.mark.parametrize("is_named", [False, True], ids=["own pool", "named pool"])
def test_cancelling_a_task_waits_until_it_has_saved(farcall, pools, tmp_path, is_named):
    if is_named:
        pools.up()
    job = pools.detach("exec", *SAVER, cwd=tmp_path)
    follower = farcall.popen("logs", "-f", f"{job}.1")
    assert follower.stdout.readline() == "start\n"
    cancel = farcall.popen("cancel", f"{job}.1")
    await_text(cancel.stderr, "--kill-after")
    let_it_save(tmp_path, cancel, follower)
    assert (cancel.wait(30), (tmp_path / "log").read_text()) == (0, ALL_OUTPUT)
    assert farcall("wait", "--resume", job).returncode == 0
    assert follower.stdout.read() == "saving\nsaved\n"


@pytest.mark.sanitized
@pytest.mark.parametrize("is_named", [False, True], ids=["own pool", "named pool"])
def test_max_failures_keeps_what_the_others_print(farcall, pools, tmp_path, is_named):
    """They print more than may wait unread."""
    if is_named:
        pools.up("-j2")
    loud = SCRIPT.replace("echo saving", "touch go; seq 3000000")
    failing = "until [ -e began ]; do sleep 0.02; done; exit 1"
    tasks = task_lines({"exec": ["sh", "-c", loud]}, {"exec": ["sh", "-c", failing]})
    flags = ("-j2", "--max-failures=1", "--stream", "--kill-after=100s")
    done = farcall("run", "-", *flags, input=tasks, cwd=tmp_path)
    assert (done.returncode, done.stdout[-22:]) == (1, "[1] 3000000\n[1] saved\n")


@pytest.mark.sanitized
def test_ctrl_c_on_a_named_pool_waits_and_keeps_the_output(farcall, pools, tmp_path):
    pools.up()
    process = farcall.popen("exec", "--json", *SAVER, cwd=tmp_path)
    await_log(tmp_path, "start\n")
    process.send_signal(signal.SIGINT)
    await_text(process.stderr, "interrupt again")
    let_it_save(tmp_path, process)
    error = json.loads(process.stdout.read())["error"]
    assert error["message"].startswith("the task was cancelled; ")
    assert (process.wait(30), (tmp_path / "log").read_text()) == (130, ALL_OUTPUT)


def test_the_shells_cancel_waits_and_keeps_the_output(farcall, tmp_path):
    (tmp_path / "saver").write_text(SCRIPT)
    (tmp_path / "lines").write_text(
        "exec --kill-after=100s --log=log -- sh saver &\n"
        "!until [ -e began ]; do sleep 0.02; done\n"
        "cancel %1\n"
        "!cat log\n"
    )
    shell = farcall.popen("shell", "lines", cwd=tmp_path)
    let_it_save(tmp_path, shell)
    assert shell.stdout.read() == ALL_OUTPUT


def test_ctrl_c_gives_up_on_a_named_pool_that_does_not_answer(farcall, pools, tmp_path):
    pool = pools.up()["pid"]
    process = farcall.popen("exec", "--json", *SAVER[1:], cwd=tmp_path)
    await_log(tmp_path, "start\n")
    os.kill(pool, signal.SIGSTOP)
    try:
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    finally:
        os.kill(pool, signal.SIGCONT)
    assert (process.returncode, json.loads(output)["status"]) == (130, "cancelled")


def test_a_cancelled_command_whose_worker_dies_does_not_run_again(farcall, tmp_path):
    process = farcall.popen("exec", "--json", "-j2", *SAVER, cwd=tmp_path)
    await_log(tmp_path, "start\n")
    process.send_signal(signal.SIGINT)
    await_log(tmp_path, "start\nsaving\n")
    os.kill(parent_of(parent_of(int((tmp_path / "pid").read_text()))), signal.SIGKILL)
    output, _ = process.communicate(timeout=60)
    assert (process.returncode, json.loads(output)["status"]) == (130, "cancelled")
    assert (tmp_path / "log").read_text() == "start\nsaving\n"


def test_ctrl_c_starts_and_skips_no_other_task(farcall, tmp_path):
    first = {"id": "first", "exec": ["sh", "-c", SCRIPT], "log": "log"}
    others = [{"exec": ["touch", "ran"], "after": after} for after in [[], ["first"]] * 100]
    (tmp_path / "tasks").write_text(task_lines(first, *others))
    (tmp_path / "go").touch()
    process = farcall.popen("run", "tasks", "--json", "-j1", cwd=tmp_path)
    await_log(tmp_path, "start\n")
    process.send_signal(signal.SIGINT)
    statuses = [task["status"] for task in results(process.communicate(timeout=60)[0])]
    assert (statuses, (tmp_path / "ran").exists()) == (["cancelled"] * 201, False)


def test_a_detached_job_does_not_ask_for_another_interrupt(farcall, pools, tmp_path):
    job = pools.detach("exec", *SAVER, cwd=tmp_path)
    await_log(tmp_path, "start\n")
    cancel = farcall.popen("cancel", job)
    wait_until(lambda: "commands" in pools.output("logs", job))
    let_it_save(tmp_path, cancel)
    assert (cancel.wait(30), "interrupt" in pools.output("logs", job)) == (0, False)


def test_a_shell_that_is_told_to_end_waits_for_its_jobs_commands(farcall, tmp_path):
    (tmp_path / "saver").write_text(SCRIPT)
    (tmp_path / "lines").write_text("exec --kill-after=100s --log=log -- sh saver &\n")
    shell = farcall.popen("shell", "lines", cwd=tmp_path)
    await_log(tmp_path, "start\n")
    shell.terminate()
    await_text(shell.stderr, "commands")
    let_it_save(tmp_path, shell)
    assert (shell.wait(30), (tmp_path / "log").read_text()) == (143, ALL_OUTPUT)
