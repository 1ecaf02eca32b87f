"""Keeping the place in the queue when a coordinator with a journal dies."""

import os
import signal
import time

import pytest

from support import wait_until
from support.firewall import packets_refused
from support.journals import RESULT, WORKERS, await_records, count, kill
from support.slurm import SBATCH, await_text, jobs_in, json_lines, lines, occupy, state_files, wrap

# Index 1 ends at once, and the others when `go` appears. Each notes where it ran.
SCRIPT = "echo {} $SLURM_JOB_ID >>began; [ {} = 1 ] || until [ -e go ]; do sleep 0.05; done"
JOB = ("exec", "--json", "--journal=j", "--array=1-3")
COMMAND = ("--", "sh", "-c", SCRIPT)


def start(cluster, folder, *pool, **options):
    return cluster.farcall.popen(*JOB, *pool, *COMMAND, cwd=folder, **options)


def kill_with_one_job_running_and_one_pending(cluster, folder, *pool):
    """Gives the ids of those two. Each takes a whole node, and the partition has one."""
    pool = (*SBATCH, "-j2", "-c8", *pool)
    process = start(cluster, folder, *pool)
    await_records(folder / "j", RESULT)
    await_records(folder / "j", WORKERS, 3)
    wait_until(lambda: len(lines(folder / "began")) == 2)
    kill(process)
    (running,), (pending,) = jobs_in(cluster, "RUNNING"), jobs_in(cluster, "PENDING")
    return pool, running, pending


def finish(process, folder):
    (folder / "go").touch()
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    assert sorted(line["id"] for line in json_lines(output)) == [1, 2, 3]
    return errors


def await_nothing_left(cluster):
    cluster.wait_until_empty()
    wait_until(lambda: not cluster.processes("farcall-worker") and not state_files(cluster))


def janitors(cluster):
    return [p.pid for p in cluster.processes("farcall-worker") if p.host == "login"]


@pytest.mark.parametrize("host", ["login", "gpu1"])
def test_the_next_coordinator_takes_the_jobs_back_on_any_host(cluster, tmp_path, host):
    pool, running, pending = kill_with_one_job_running_and_one_pending(cluster, tmp_path)
    process = start(cluster, tmp_path, *pool, host=host)
    wait_until(lambda: len(lines(tmp_path / "began")) == 3, 40)
    assert {job.id for job in cluster.queue()} == {running, pending}
    errors = finish(process, tmp_path)
    assert f"taking back Slurm job {pending}" in errors
    assert "warning" not in errors
    assert lines(tmp_path / "began") == [f"{index} {running}" for index in (1, 2, 2, 3)]
    await_nothing_left(cluster)


@pytest.mark.sanitized
def test_a_reaper_or_a_hang_up_keeps_the_jobs_and_ctrl_c_frees_them(cluster, tmp_path):
    pool, *jobs = kill_with_one_job_running_and_one_pending(cluster, tmp_path)
    endings = (signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU, signal.SIGINT)
    for tries, ending in enumerate(endings, 2):
        process = start(cluster, tmp_path, *pool)
        wait_until(lambda tries=tries: len(lines(tmp_path / "began")) == 1 + tries)
        assert {job.id for job in cluster.queue()} == set(jobs)
        advice = f"free them with `scancel --name={cluster.queue()[0].name}`"
        process.send_signal(ending)
        errors = process.communicate(timeout=30)[1]
        assert process.returncode == 128 + ending
        said = "keeping 2 Slurm jobs for 5 min" in errors and advice in errors
        assert said == (ending != signal.SIGINT), errors
    assert {line.split()[1] for line in lines(tmp_path / "began")} == {jobs[0]}
    await_nothing_left(cluster)


@pytest.mark.parametrize(
    ("ending", "journal"), [(None, ()), (signal.SIGTERM, ()), (signal.SIGKILL, ("--journal=j",))]
)
def test_cancelling_a_detached_job_frees_its_jobs_at_once(cluster, tmp_path, ending, journal):
    def run(*words):
        return cluster.farcall(*words, cwd=tmp_path, env={"FARCALL_HOME": str(tmp_path / "home")})

    run("exec", "--detach", *SBATCH, *journal, "--array=1-2", *COMMAND)
    await_records(tmp_path / ("j" if journal else "home/jobs/1/journal"), WORKERS, 2)
    wait_until(lambda: len(lines(tmp_path / "began")) == 2)
    if ending:
        os.kill(cluster.processes("farcall")[0].pid, ending)
        assert run("wait", "1").returncode == 3
        assert jobs_in(cluster, "RUNNING")
    assert run("cancel", "1").returncode == 0
    assert ("keeping 1 Slurm job" in run("logs", "1").stdout) == (ending == signal.SIGTERM)
    await_nothing_left(cluster)
    assert not list(tmp_path.glob("home/batch/*"))


def test_the_shells_cancel_frees_the_jobs_at_once(cluster, tmp_path):
    (tmp_path / "script").write_text(
        "exec --launcher sbatch --journal j -- sh -c 'touch began; sleep 100' &\n"
        "!until [ -e began ]; do sleep 0.05; done\n"
        "cancel %1\n"
    )
    done = cluster.farcall("shell", "script", cwd=tmp_path)
    assert (done.returncode, "keeping" in done.stderr) == (0, False), done.stderr
    assert count(tmp_path / "j", WORKERS)
    await_nothing_left(cluster)


@pytest.mark.parametrize("first", ["set-up", "coordinator"])
def test_a_job_that_is_still_in_its_set_up_is_taken_back(cluster, tmp_path, first):
    """`first` is ready before the other."""
    setup = "echo >>setups; until [ -e set ]; do sleep 0.05; done"
    pool = (*SBATCH, "--listen=10.77.0.1", "--setup", setup)
    process = start(cluster, tmp_path, *pool)
    await_records(tmp_path / "j", WORKERS, 2)
    wait_until(lambda: lines(tmp_path / "setups"))
    kill(process)
    (job,) = jobs_in(cluster, "RUNNING")
    if first == "set-up":
        (tmp_path / "set").touch()
        wait_until(lambda: len(cluster.processes("farcall-worker")) > len(janitors(cluster)))
        time.sleep(1)  # longer than a worker tries a port that refuses it
    process = start(cluster, tmp_path, *pool)
    await_records(tmp_path / "j", WORKERS, 3)
    (tmp_path / "set").touch()
    assert "warning" not in finish(process, tmp_path)
    assert lines(tmp_path / "began") == [f"{index} {job}" for index in (1, 2, 3)]
    assert len(lines(tmp_path / "setups")) == 1
    await_nothing_left(cluster)


def test_commands_wait_for_the_lease_of_a_worker_that_missed_the_death(cluster, tmp_path):
    """A second copy prints whether the first still holds the lock."""
    once = "exec 9>$0.lock; flock -n 9 || echo overlap; [ -e $0 ] || { touch $0; sleep 100; }"
    pool = (*SBATCH, "-p", "gpu", "-j2", "-c8", "--heartbeat-timeout=3s")
    job = ("exec", "--journal=j", "--array=1-2", *pool, "--", "sh", "-c", once, "{}")
    process = cluster.farcall.popen(*job, cwd=tmp_path)
    await_records(tmp_path / "j", WORKERS, 3)
    wait_until(lambda: (tmp_path / "1").exists() and (tmp_path / "2").exists())
    with packets_refused(cluster, "gpu2", "10.77.0.1", "drop"):
        kill(process)
        process = cluster.farcall.popen(*job, cwd=tmp_path)
        errors = await_text(process.stderr, "2 ok")
    assert process.communicate(timeout=60)[0] == ""
    assert "may still be running" in errors
    await_nothing_left(cluster)


def test_a_job_that_starts_meanwhile_waits_for_the_next_coordinator(cluster, tmp_path):
    blocker = occupy(cluster, "--exclusive")
    process = start(cluster, tmp_path, *SBATCH)
    await_records(tmp_path / "j", WORKERS, 2)
    kill(process)
    (job,) = jobs_in(cluster, "PENDING")
    cluster.output(["scancel", blocker])
    wait_until(lambda: [p for p in cluster.processes("sleep") if p.argv == ["sleep", "1"]])
    finish(start(cluster, tmp_path, *SBATCH), tmp_path)
    assert lines(tmp_path / "began") == [f"{index} {job}" for index in (1, 2, 3)]
    await_nothing_left(cluster)


def test_a_death_during_sbatch_loses_only_that_job(cluster, tmp_path):
    stall = 'mkdir "$here/first" 2>/dev/null || until [ -e "$here/on" ]; do sleep 0.05; done'
    (tmp_path / "bin").mkdir()
    env = wrap(tmp_path / "bin", sbatch=f'{stall}; exec "$real" "$@"')
    pool = (*SBATCH, "-j2", "-c8")
    process = start(cluster, tmp_path, *pool, env=env)
    wait_until(lambda: len(lines(tmp_path / "began")) == 2)
    kill(process)
    (tmp_path / "bin/on").touch()
    wait_until(lambda: len(janitors(cluster)) == 1)
    (running,), (unknown,) = jobs_in(cluster, "RUNNING"), jobs_in(cluster, "PENDING")
    process = start(cluster, tmp_path, *pool)
    wait_until(lambda: unknown not in jobs_in(cluster, "PENDING"))
    finish(process, tmp_path)
    assert {line.split()[1] for line in lines(tmp_path / "began")} == {running}
    await_nothing_left(cluster)


@pytest.mark.parametrize("janitor", ["lives", "dies"])
def test_all_leave_after_the_grace_period(cluster, tmp_path, janitor):
    pool = (*SBATCH, "-j2", "-c8", "--grace-period=1s", "--listen=10.77.0.1")
    process = start(cluster, tmp_path, *pool)
    await_records(tmp_path / "j", RESULT)
    await_records(tmp_path / "j", WORKERS, 3)
    if janitor == "dies":
        process.send_signal(signal.SIGSTOP)
        for pid in janitors(cluster):
            os.kill(pid, signal.SIGKILL)
    kill(process)
    cluster.wait_until_empty(40)
    finish(start(cluster, tmp_path, "--launcher=local"), tmp_path)
    await_nothing_left(cluster)


@pytest.mark.parametrize("pool", [("--launcher=local",), (*SBATCH, "-p", "gpu")], ids=str)
def test_jobs_that_do_not_suit_the_next_coordinator_are_cancelled(cluster, tmp_path, pool):
    _, *earlier = kill_with_one_job_running_and_one_pending(cluster, tmp_path)
    process = start(cluster, tmp_path, *pool)
    await_text(process.stderr, "cancelling the Slurm jobs of the earlier run")
    wait_until(lambda: not {job.id for job in cluster.queue()} & set(earlier))
    finish(process, tmp_path)
    await_nothing_left(cluster)


def test_only_the_same_journal_and_job_touch_the_jobs_and_lost_ones_are_replaced(cluster, tmp_path):
    pool, running, pending = kill_with_one_job_running_and_one_pending(cluster, tmp_path)
    other = cluster.farcall("exec", "--journal=j", *pool, "--", "true", cwd=tmp_path)
    assert (other.returncode, "different job" in other.stderr) == (2, True)
    (tmp_path / "go").touch()
    (tmp_path / "copy").write_bytes((tmp_path / "j").read_bytes())
    assert cluster.farcall(*JOB, "--journal=copy", *COMMAND, cwd=tmp_path).returncode == 0
    assert {job.id for job in cluster.queue()} == {running, pending}

    cluster.output(["scancel", pending, running])
    assert f"Slurm job {pending} was cancelled" in finish(start(cluster, tmp_path, *pool), tmp_path)
    await_nothing_left(cluster)


def test_a_batch_job_that_is_requeued_resumes(cluster, tmp_path):
    job = cluster.farcall.json("sbatch", "--", *JOB, *COMMAND, cwd=tmp_path)
    await_records(tmp_path / "j", RESULT)
    wait_until(lambda: len(lines(tmp_path / "began")) == 2)
    cluster.output(["scontrol", "requeue", job["job"]])
    wait_until(lambda: jobs_in(cluster, "PENDING"))
    (tmp_path / "go").touch()
    # Slurm itself would wait two minutes. A node refuses a job in the second in which it ended it.
    cluster.output(["scontrol", "update", f"JobId={job['job']}", "StartTime=now+1"])
    cluster.wait_until_empty(60)
    output = (tmp_path / f"farcall-{job['job']}.out").read_text()
    assert [line["status"] for line in json_lines(output)] == ["ok"] * 3
    assert [line.split()[0] for line in lines(tmp_path / "began")] == ["1", "2", "2", "3"]


@pytest.mark.parametrize("journal", [(), ("--journal=j",)])
def test_sbatch_says_when_a_requeued_job_would_start_afresh(cluster, tmp_path, journal):
    words = ("sbatch", "--dry-run", "--", "reduce", "sum", "--count=10", *journal)
    done = cluster.farcall(*words, cwd=tmp_path)
    assert (done.returncode, "`reduce --journal FILE`" in done.stderr) == (0, not journal)
