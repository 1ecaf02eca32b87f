"""Workers as batch jobs: joining, growing, idling, time limits and preemption."""

import contextlib
import json
import os
import re
import signal
import subprocess

import pytest

from support import wait_until
from support.sites import freeze_an_executor
from support.slurm import (
    ENDLESS,
    SBATCH,
    await_text,
    executors,
    jobs_in,
    json_lines,
    limit_to,
    lines,
    occupy,
)

pytestmark = pytest.mark.long


class Session:
    """`farcall run -`, fed one task at a time."""

    def __init__(self, cluster, *pool):
        command = ["run", "-", "--json", *SBATCH, *pool]
        self.process = cluster.farcall.popen(*command, stdin=subprocess.PIPE)

    def send(self, script):
        self.process.stdin.write(json.dumps({"exec": ["sh", "-c", script]}) + "\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(await_text(self.process.stdout, "\n"))

    def finish(self):
        _, errors = self.process.communicate(timeout=30)
        return self.process.returncode, errors


def until(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def test_a_pool_grows_with_its_backlog_and_gives_idle_jobs_back(cluster, tmp_path):
    session = Session(cluster, "--max-workers=3", "--idle-timeout=1s")
    for _ in range(5):
        session.send(f"echo $SLURM_JOB_ID >>{tmp_path}/jobs; {until(tmp_path / 'go')}")
    wait_until(lambda: len(lines(tmp_path / "jobs")) == 3, 40)
    assert sorted(lines(tmp_path / "jobs")) == sorted(job.id for job in cluster.queue())
    (tmp_path / "go").touch()
    assert [session.receive()["status"] for _ in range(5)] == ["ok"] * 5
    cluster.wait_until_empty()
    session.send("echo $SLURM_JOB_ID")
    assert session.receive()["result"]["stdout"].strip() not in lines(tmp_path / "jobs")
    code, errors = session.finish()
    assert (code, "warning" in errors) == (0, False), errors
    assert errors.count("was idle, so it is given back") >= 3


@pytest.mark.sanitized
def test_work_begins_with_the_first_job_and_later_ones_join(cluster, tmp_path):
    blocker = occupy(cluster, "-c4")
    session = Session(cluster, "-j2", "-c4")
    session.send(f"touch {tmp_path}/first; {until(tmp_path / 'second')}")
    wait_until((tmp_path / "first").exists)
    assert len(jobs_in(cluster, "PENDING")) == 1
    session.send(f"touch {tmp_path}/second")
    cluster.output(["scancel", blocker])
    assert [session.receive()["status"] for _ in range(2)] == ["ok"] * 2
    assert session.finish()[0] == 0


def test_devices_does_not_wait_for_a_job_that_its_own_keep_out(cluster):
    done = cluster.farcall("devices", "--json", *SBATCH, "-j2", "-c8", "--start-timeout=4s")
    reply = json.loads(done.stdout)
    assert (done.returncode, len(reply["workers"])) == (3, 1)
    assert "was still in the queue" in reply["failed"][0]["message"]


def test_a_job_longer_than_the_time_limit_ends_with_the_right_bits(cluster, farcall, tmp_path):
    """The first two allocations cannot finish it, because their executors are stopped."""
    job = ["reduce", "sum,var", "--count=2e9", "--seed=5", "--device=cpu", "--threads=1"]
    note = f"echo $SLURM_JOB_ID >>{tmp_path}/jobs"
    setup = f"{note}; [ $(wc -l <{tmp_path}/jobs) -gt 2 ] || {limit_to(7)}"
    process = cluster.farcall.popen(*job, "--json", *SBATCH, "-t", "1", "--setup", setup)
    for _ in range(2):
        freeze_an_executor(cluster, "cpu1")
        await_text(process.stderr, "reached its time limit")
        wait_until(lambda: not executors(cluster))
    output, errors = process.communicate(timeout=60)
    reply = json.loads(output)
    assert reply["result"] == farcall.json(*job)["result"], errors
    assert len(lines(tmp_path / "jobs")) == 3
    assert reply["workers"][-1]["id"] == 2  # the others are listed only if they finished a task


def test_a_command_longer_than_the_limit_fails_and_is_not_tried_again(cluster, tmp_path):
    setup = f"echo $SLURM_JOB_ID >>{tmp_path}/jobs; {limit_to(7)}"
    done = cluster.farcall("exec", *SBATCH, "-t", "1", "--setup", setup, "--", "sleep", "300")
    assert done.returncode == 1
    assert re.search("outlasts a whole allocation.*--time", done.stderr), done.stderr
    assert (len(lines(tmp_path / "jobs")), jobs_in(cluster, "PENDING")) == (1, [])


def test_a_worker_takes_no_command_that_it_cannot_finish(cluster, tmp_path):
    """After one command of 5 s, a worker with 10 s in all has too little time for another."""
    command = ["sh", "-c", f"echo $SLURM_JOB_ID >>{tmp_path}/begun; sleep 5"]
    pool = [*SBATCH, "-t", "1", "--setup", limit_to(12)]
    done = cluster.farcall("exec", "--array=1-2", *pool, "--", *command)
    assert (done.returncode, "too little time left" in done.stderr) == (0, True), done.stderr
    begun = lines(tmp_path / "begun")
    assert len(begun) == len(set(begun)) == 2


@pytest.mark.parametrize(
    ("how", "words"), [("scancel", "was cancelled"), ("scontrol requeue", "was requeued")]
)
def test_a_job_that_is_taken_away_is_named_and_replaced(cluster, tmp_path, how, words):
    command = (
        f"echo $SLURM_JOB_ID >>{tmp_path}/jobs; [ $(wc -l <{tmp_path}/jobs) = 2 ] || sleep 300"
    )
    pool = [*SBATCH, "--slurm-args=--requeue"]
    process = cluster.farcall.popen("exec", "--json", *pool, "--", "sh", "-c", command)
    (job,) = wait_until(lambda: lines(tmp_path / "jobs"))
    cluster.output([*how.split(), job])
    output, errors = process.communicate(timeout=60)
    assert json_lines(output)[0]["status"] == "ok", errors
    assert f"Slurm job {job} {words}" in errors


def test_a_preempted_job_is_named_and_replaced(cluster, tmp_path):
    command = (
        f"echo $SLURM_JOB_ID >>{tmp_path}/jobs; [ $(wc -l <{tmp_path}/jobs) = 2 ] || sleep 300"
    )
    pool = [*SBATCH, "-p", "spare", "-c8"]
    process = cluster.farcall.popen("exec", "--json", *pool, "--", "sh", "-c", command)
    (job,) = wait_until(lambda: lines(tmp_path / "jobs"))
    cluster.output(["srun", "-p", "cpu", "true"])
    output, errors = process.communicate(timeout=60)
    assert json_lines(output)[0]["status"] == "ok", errors
    assert f"Slurm job {job} was preempted" in errors


def test_a_pool_of_one_step_names_the_end_of_its_job(cluster):
    process = cluster.farcall.popen(*ENDLESS, "-p", "spare", "-c4", "-j2")
    wait_until(lambda: len(executors(cluster)) == 2)
    (job,) = jobs_in(cluster, "RUNNING")
    cluster.output(["srun", "-p", "cpu", "true"])
    assert process.wait(30) == 3
    assert f"no workers are left: Slurm job {job} was preempted" in process.stderr.read()


def test_repeated_failures_to_start_stop_the_submitting(cluster, tmp_path):
    count = f"echo >>{tmp_path}/starts; [ $(wc -l <{tmp_path}/starts) = 1 ]"
    setup = f"{count} || {{ echo licence server is down; false; }}"
    process = cluster.farcall.popen(*ENDLESS, *SBATCH, "--setup", setup)
    executor = freeze_an_executor(cluster, "cpu1")
    cluster.output(["scancel", *jobs_in(cluster, "RUNNING")])
    with contextlib.suppress(ProcessLookupError):  # its supervisor may have been quicker
        os.kill(executor, signal.SIGKILL)
    _, errors = process.communicate(timeout=90)
    assert process.returncode == 3
    assert re.search(r"3 Slurm jobs in a row have failed.*\n  licence server is down", errors)
    assert len(lines(tmp_path / "starts")) == 4
