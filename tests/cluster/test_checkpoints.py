"""Slurm's signals reach a command with time to act, and a command can outlast its allocation."""

import shlex
from pathlib import Path

import pytest

from support import BUILD, wait_until
from support.checkpoints import TRAINER, column, events
from support.slurm import SBATCH, await_text, jobs_in, json_lines, limit_to, lines
from support.tasks import task_lines

pytestmark = pytest.mark.long


def attempt(number, signal):
    return [f"{number} began", f"{number} {signal}", f"{number} saved"]


def distinct_events(folder):
    """Slurm itself sends SIGTERM twice when it preempts a job."""
    return list(dict.fromkeys(events(folder)))


def start(cluster, folder, *options, last_attempt=0):
    command = ("exec", "--json", *options, "--", *TRAINER, last_attempt)
    process = cluster.farcall.popen(*command, cwd=folder)
    wait_until(lambda: events(folder), 60)
    return process


def preempt(cluster):
    cluster.output(["srun", "-p", "cpu", "-c8", "true"])


def assert_each_step_ran_once(folder):
    steps = [int(step) for step in column(folder / "steps")]
    assert steps == list(range(1, len(steps) + 1))


@pytest.mark.parametrize("pool", [(), ("-j2", "--device=gpu", "-p", "gpu", "--workers-per-gpu=2")])
def test_a_signal_from_scancel_reaches_the_command_and_spares_the_worker(cluster, tmp_path, pool):
    process = start(cluster, tmp_path, "-t5", "--retries=1", *pool, last_attempt=2)
    cluster.output(["scancel", "-s", "USR1", *column(tmp_path / "jobs")])
    output, errors = process.communicate(timeout=60)
    assert (json_lines(output)[0]["status"], "warning" in errors) == ("ok", False), errors
    assert events(tmp_path) == [*attempt(1, "SIGUSR1"), "2 began"]


def test_slurms_own_warning_reaches_the_command(cluster, tmp_path):
    """Slurm sends it up to a minute early, so moving the end near brings it on."""
    process = start(cluster, tmp_path, "-t10", "--slurm-args=--signal=USR1@50")
    cluster.output(["scontrol", "update", f"JobId={column(tmp_path / 'jobs')[0]}", "TimeLimit=1"])
    output, _ = process.communicate(timeout=90)
    assert (json_lines(output)[0]["result"]["exit"], events(tmp_path)) == (1, attempt(1, "SIGUSR1"))


def test_a_preempted_command_has_slurms_grace(cluster, tmp_path):
    process = start(cluster, tmp_path, "-p", "spare", "-c8")
    preempt(cluster)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, "was preempted" in errors) == (3, True), errors
    assert distinct_events(tmp_path) == attempt(1, "SIGTERM")


def test_a_command_in_a_batch_job_has_slurms_grace(cluster, tmp_path):
    """There the coordinator is signalled too."""
    submitted = cluster.farcall("sbatch", "--", "exec", "--", *TRAINER, 0, cwd=tmp_path)
    wait_until(lambda: events(tmp_path), 60, submitted.stderr)
    cluster.output(["scancel", *column(tmp_path / "jobs")])
    cluster.wait_until_empty()
    assert events(tmp_path)[-1] == "1 saved"


def test_ctrl_c_waits_for_longer_than_slurm_would(cluster, tmp_path):
    command = "trap 'sleep 7; touch saved; exit' TERM; touch began; sleep 300 & wait"
    options = (*SBATCH, "--kill-after=1h")
    process = cluster.farcall.popen("exec", *options, "--", "sh", "-c", command, cwd=tmp_path)
    wait_until((tmp_path / "began").exists, 60)
    process.terminate()
    assert (process.wait(60), (tmp_path / "saved").exists()) == (143, True)


def test_a_run_outlasts_three_allocations_and_a_preemption(cluster, tmp_path):
    options = ("-p", "spare", "-c8", "-t1", "--signal=USR1@50s", "--continue=2")
    process = start(cluster, tmp_path, *options, "--log=logs/{attempt}", last_attempt=4)
    preempt(cluster)

    # The node has room for one job, so the next is seen to wait while the command still runs.
    wait_until(lambda: "2 began" in events(tmp_path), 60)
    wait_until(lambda: jobs_in(cluster, "PENDING"), 60)
    assert "2 saved" not in events(tmp_path)

    output, errors = process.communicate(timeout=100)
    assert (process.returncode, json_lines(output)[0]["status"]) == (0, "ok"), errors
    assert "was preempted" in errors
    warned = [*attempt(2, "SIGUSR1"), *attempt(3, "SIGUSR1")]
    assert distinct_events(tmp_path) == [*attempt(1, "SIGTERM"), *warned, "4 began"]
    assert len(set(column(tmp_path / "jobs"))) == 4
    logs = {path.name: lines(path) for path in (tmp_path / "logs").iterdir()}
    assert logs == {number: ["training", "saved"] for number in "123"} | {"4": ["training"]}
    assert_each_step_ran_once(tmp_path)


@pytest.mark.sanitized
def test_a_command_that_the_limit_cuts_off_goes_on_only_so_often(cluster, tmp_path):
    (tmp_path / "tasks").write_text(task_lines({"exec": [*TRAINER, "0"], "continue": 1}))
    pool = (*SBATCH, "-t1", "--setup", limit_to(7))
    done = cluster.farcall("run", "tasks", "--json", *pool, cwd=tmp_path)
    error = json_lines(done.stdout)[0]["error"]
    assert (done.returncode, error["code"]) == (1, "timed_out"), done.stderr
    assert "2 allocations that --continue 1" in error["message"]
    saves = [event for event in events(tmp_path) if "SIG" not in event]
    assert saves == ["1 began", "1 saved", "2 began", "2 saved"]
    assert_each_step_ran_once(tmp_path)


def test_a_line_of_the_shell_goes_on_in_the_next_allocation(cluster, tmp_path):
    (tmp_path / "train.py").write_text(TRAINER[-1])
    line = shlex.join(
        ["exec", "--signal=USR1@54s", "--continue=1", "--", TRAINER[0], "train.py", "2"]
    )
    done = cluster.farcall("shell", *SBATCH, "-t1", input=f"{line}\n", cwd=tmp_path)
    assert (done.returncode, events(tmp_path)) == (0, [*attempt(1, "SIGUSR1"), "2 began"]), done
    assert len(set(column(tmp_path / "jobs"))) == 2


def test_a_pool_of_one_allocation_warns_but_cannot_continue(cluster, tmp_path):
    options = ("--launcher=srun", "-t1", "--signal=USR2@54s", "--continue=1")
    process = start(cluster, tmp_path, *options)
    await_text(process.stderr, "--launcher sbatch")
    assert (process.wait(60), events(tmp_path)) == (1, attempt(1, "SIGUSR2"))
    assert len(lines(tmp_path / "jobs")) == 1


def hasten_requeued_job(cluster):
    """Slurm would wait two minutes. A node refuses a job in the second in which it ended it."""
    (job,) = wait_until(lambda: jobs_in(cluster, "PENDING"), 60)
    cluster.output(["scontrol", "update", f"JobId={job}", "StartTime=now+2"])
    wait_until(lambda: not jobs_in(cluster, "PENDING"), 60)


@pytest.mark.parametrize(
    ("keys", "options"), [({"signal": "USR1@54s"}, ()), ({}, ("--setup", limit_to(8)))]
)
def test_a_batch_job_requeues_itself_until_its_work_is_done(cluster, tmp_path, keys, options):
    first = {"id": "first", "exec": ["sh", "-c", "echo >>first"]}
    second = {"exec": [*TRAINER, "2"], "after": "first", **keys}
    (tmp_path / "tasks").write_text(task_lines(first, second))
    command = ("run", "tasks", "--journal=journal", "--continue=1", "-t1", *options)
    process = cluster.farcall.popen("sbatch", "--wait", "--", *command, cwd=tmp_path)
    wait_until(lambda: events(tmp_path), 60)
    hasten_requeued_job(cluster)
    code = process.wait(60)
    (output,) = (path.read_text() for path in tmp_path.glob("farcall-*.out"))
    assert (code, "requeued to go on (1 of 1)" in output) == (0, True), output
    assert "2 began" in events(tmp_path)
    assert (len(lines(tmp_path / "first")), len(lines(tmp_path / "jobs"))) == (1, 2)
    assert_each_step_ran_once(tmp_path)


def test_a_batch_job_cannot_continue_without_a_journal(cluster):
    done = cluster.farcall("sbatch", "--", "exec", "--continue=1", "--", "true")
    assert (done.returncode, "--journal" in done.stderr) == (2, True), done.stderr


def test_an_attempt_that_goes_on_after_its_warning_is_kept_with_retries_too(cluster, tmp_path):
    options = ("-t1", "--signal=USR1@54s", "--continue=1", "--retries=1")
    output, errors = start(cluster, tmp_path, *options, last_attempt=2).communicate(timeout=90)
    (kept,) = json_lines(output)[0]["result"].get("cut_short", [{}])
    assert kept.get("attempt") == 1, errors
    assert lines(Path(kept["stdout_file"])) == ["training", "saved"]


def test_a_programs_command_is_warned_and_goes_on(cluster, tmp_path):
    flags = (shlex.join([*SBATCH, "-t1"]), "--signal USR1@54s --continue 1")
    program = BUILD / "tests/library/one_command"
    (result,) = json_lines(cluster.output([program, *flags, *TRAINER, "2"], cwd=tmp_path))
    assert (result["exit"], events(tmp_path)) == (0, [*attempt(1, "SIGUSR1"), "2 began"])
    assert len(set(column(tmp_path / "jobs"))) == 2
