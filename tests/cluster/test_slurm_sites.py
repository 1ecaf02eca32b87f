"""What real sites do to a pool that submits its own jobs."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from support import wait_until
from support.cluster import Cluster
from support.pools import TEN_SUM
from support.sites import TEN, assert_no_worker_left, script
from support.slurm import (
    ENDLESS,
    NASTY,
    SBATCH,
    await_text,
    executors,
    jobs_in,
    lines,
    occupy,
    state_files,
    wrap,
)

launchers = pytest.mark.parametrize("launcher", ["srun", "sbatch"])


def test_a_key_file_that_shows_up_late_is_waited_for(cluster, tmp_path):
    hide = """key=$(echo "$XDG_STATE_HOME"/farcall/batch/*/0.key); mv "$key" $here/key
        (until squeue -h -t R | grep -q .; do sleep 0.1; done
         sleep 1; mv $here/key "$key") &>/dev/null &
        exec $real "$@" """
    done = cluster.farcall(*TEN, *SBATCH, env=wrap(tmp_path, sbatch=hide))
    assert (done.stdout, "warning" in done.stderr) == (TEN_SUM, False), done.stderr


def test_without_a_shared_file_system_srun_works_and_sbatch_says_why_not(cluster, standin):
    """Each host has a /tmp of its own."""
    env = {"FARCALL_HOME": "/tmp/only-here", "XDG_CACHE_HOME": "/tmp/cache-here"}
    kernel = "FARCALL_OUTPUTS(x); FARCALL_KERNEL(farcall_rng *r, const farcall_params *p, "
    kernel += "farcall_outputs *o) { o->x = farcall_index(r); }"
    cluster.output(["tee", "/tmp/k.c"], input=f"#include <farcall/kernel.h>\n{kernel}\n")
    job = ["reduce", "sum", "--count=5", "--kernel=/tmp/k.c", "-p", "cpu"]
    assert cluster.farcall.json(*job, env=env)["result"] == {"x": {"sum": 10}}
    done = cluster.farcall(*TEN, *SBATCH, "--start-timeout=2s", env=env)
    assert done.returncode == 3
    assert re.search("cannot see /tmp/only-here.*FARCALL_HOME", done.stderr), done.stderr


@launchers
def test_a_long_wait_is_explained_and_is_no_time_out(cluster, tmp_path, launcher):
    blocker = occupy(cluster, "--exclusive", "-t", "10")
    # Slurm shows this reason for good jobs too, while it cannot look their account up.
    edit = r"s/PENDING|[^|]*|\([^|]*|[^|]*|\)[A-Za-z]*/PENDING|4102444800|\1InvalidAccount/"
    estimate = f"$real \"$@\" | sed '{edit}'; echo >>$here/calls"
    env = wrap(tmp_path, squeue=estimate) | {"TZ": "UTC"}
    pool = ["--launcher", launcher, "-j3", "--start-timeout=2s"]
    process = cluster.farcall.popen(*TEN, *pool, env=env)
    reason = r"job \d+ is waiting in the queue \(InvalidAccount\); estimated start 2100-01-01 00:00"
    await_text(process.stderr, reason)
    wait_until(lambda: len(lines(tmp_path / "calls")) >= 3)
    assert process.poll() is None
    process.terminate()
    cluster.output(["scancel", blocker])


@launchers
def test_a_request_that_can_never_start_is_cancelled(cluster, launcher):
    done = cluster.farcall(*TEN, "--launcher", launcher, "-p", "short", "-t", "5", timeout=30)
    assert (done.returncode, "can never start" in done.stderr) == (3, True), done.stderr
    assert ("--time" in done.stderr, cluster.queue()) == (True, [])


@launchers
def test_a_refusal_comes_in_slurms_own_words(cluster, tmp_path, launcher):
    done = cluster.farcall(*TEN, "--launcher", launcher, "-j3", "--mem=99G")
    assert (done.returncode, done.stderr.count("Memory specification")) == (3, 1), done.stderr
    rule = f"echo >>$here/calls; echo '{launcher}: error: Name your project (-A)' >&2; exit 1"
    env = wrap(tmp_path, **{launcher: rule})
    done = cluster.farcall(*TEN, "--launcher", launcher, "-j3", env=env)
    assert (done.returncode, "Name your project (-A)" in done.stderr) == (3, True)
    assert len(lines(tmp_path / "calls")) == 1


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("devices -p cpu --device gpu", "No nodes of that partition have"),
        ("devices -p nowhere --launcher sbatch", "`sinfo -s` lists"),
        ("sbatch --gres fpga:1 -- true", "lists the GPUs that Slurm knows"),
    ],
)
def test_a_common_refusal_comes_with_advice(cluster, command, advice):
    done = cluster.farcall(*command.split())
    assert (done.returncode, done.stderr.count(advice)) == (3, 1), done.stderr


@launchers
@pytest.mark.parametrize("fault", ["setup", "path"])
def test_a_job_that_dies_early_fails_with_its_last_output(cluster, launcher, fault):
    cluster.output(["cp", cluster.farcall.path.with_name("farcall-worker"), "/tmp/worker"])
    args, env, words = {
        "setup": (["--setup", "echo no such module >&2; false"], {}, "no such module"),
        "path": ([], {"FARCALL_WORKER": "/tmp/worker"}, "/tmp/worker: No such file"),
    }[fault]
    done = cluster.farcall(*TEN, "--launcher", launcher, *args, env=env, timeout=30)
    assert (done.returncode, done.stderr.count(words)) == (3, 1), done.stderr
    assert ("a path that the nodes see too" in done.stderr) == (fault == "path")


@launchers
def test_a_job_whose_workers_never_connect_times_out(cluster, launcher):
    pool = ["--launcher", launcher, "--setup", "echo mounting; sleep 300", "--start-timeout=1s"]
    done = cluster.farcall(*TEN, *pool, timeout=30)
    assert done.returncode == 3
    assert ("no worker has connected" in done.stderr, "mounting" in done.stderr) == (True, True)


def test_one_workers_end_is_not_the_others_whatever_the_sites_defaults(cluster, tmp_path):
    """srun takes these from its own slurm.conf."""
    usual = cluster.output(["cat", cluster.environment["SLURM_CONF"]])
    (tmp_path / "slurm.conf").write_text(f"{usual}WaitTime=1\nKillOnBadExit=1\n")
    env = {"SLURM_CONF": tmp_path / "slurm.conf"}
    setup = '[ $SLURM_PROCID != 1 ] || exit 9; sleep 2; [ "$SLURM_OOM_KILL_STEP" = 0 ]'
    assert cluster.run(
        ["srun", "-n2", "sh", "-c", "[ $SLURM_PROCID = 0 ] && sleep 300"], env=env
    ).returncode
    done = cluster.farcall("devices", "--json", "-p", "cpu", "-j3", "--setup", setup, env=env)
    reply = json.loads(done.stdout)
    assert [w["id"] for w in reply["workers"]] == [0, 2]
    assert "exit code 9" in reply["failed"][0]["message"]


@pytest.fixture
def own_cluster(cluster_script, machine, tmp_path):
    """For a test that breaks a node: Slurm does not reliably bring one back."""
    cluster = Cluster(machine.environment, "--share", tmp_path)
    yield cluster
    cluster.stop()


def test_a_dead_node_takes_only_its_own_workers(own_cluster, tmp_path):
    hold = f"touch {tmp_path}/$(hostname); until [ -e {tmp_path}/go ]; do sleep 0.1; done; hostname"
    job = ["exec", "--json", "--array=1-2", "-p", "gpu", "-N2", "-j2", "--device=cpu"]
    process = own_cluster.farcall.popen(*job, "--", "sh", "-c", hold)
    wait_until(lambda: (tmp_path / "gpu1").exists() and (tmp_path / "gpu2").exists())
    own_cluster.output(["scontrol", "update", "NodeName=gpu2", "State=DOWN", "Reason=test"])
    await_text(process.stderr, "going on without worker 1 on gpu2")
    (tmp_path / "go").touch()
    output, errors = process.communicate(timeout=40)
    assert process.returncode == 0, errors
    assert [json.loads(line)["result"]["stdout"] for line in output.splitlines()] == ["gpu1\n"] * 2
    own_cluster.wait_until_empty()


def test_an_absent_worker_that_srun_saw_die_is_not_waited_for(cluster, tmp_path):
    pool = ["-p", "cpu", "-j2", "--heartbeat-timeout=2s", "--reconnect-timeout=1h"]
    pool += ["--setup", f"echo $$ >{tmp_path}/task$SLURM_PROCID"]
    command = ["sh", "-c", f"echo >>{tmp_path}/begun; sleep 300"]
    process = cluster.farcall.popen("exec", "--array=1-2", *pool, "--", *command)
    wait_until(lambda: len(lines(tmp_path / "begun")) >= 2)
    (task,) = lines(tmp_path / "task1")
    supervisor = cluster.output(["cat", f"/proc/{task}/task/{task}/children"])
    cluster.output(["sh", "-c", f"kill -STOP {supervisor}"])
    await_text(process.stderr, "worker 1 .* to reconnect")
    cluster.output(["sh", "-c", f"kill -KILL {supervisor}"])
    await_text(process.stderr, "going on without worker 1 .*task 1: ")
    process.kill()


def test_preferences_for_slurms_commands_change_nothing(cluster):
    env = {
        **{"SQUEUE_FORMAT": "%j", "SQUEUE_FORMAT2": "Name", "SQUEUE_PARTITION": "gpu"},
        **{"SBATCH_WAIT": "1", "SBATCH_ARRAY_INX": "0-3", "SBATCH_EXPORT": "NONE"},
        **{"SBATCH_OUTPUT": "/no/such", "SBATCH_ERROR": "/no/such", "SBATCH_JOB_NAME": "mine"},
        **{"SCANCEL_PARTITION": "gpu", "SCANCEL_INTERACTIVE": "1", "SLURM_TIME_FORMAT": "relative"},
    }
    pool = [*SBATCH, "-j2", "-c8", "--device=cpu"]
    process = cluster.farcall.popen(*ENDLESS, *pool, env=env)
    await_text(process.stderr, "is waiting in the queue")
    wait_until(lambda: executors(cluster))
    assert sorted(job.state for job in cluster.queue()) == ["PENDING", "RUNNING"]
    process.kill()


def test_a_job_that_writes_no_log_points_at_the_folder_before_slurm_does(cluster, tmp_path):
    env = wrap(tmp_path, sbatch='exec $real "${@:1:$#-1}" --wrap="sleep 60"')
    done = cluster.farcall(*TEN, *SBATCH, "--start-timeout=1s", env=env)
    assert done.returncode == 3
    assert re.search("no log.*cannot see .*/farcall/batch/.*FARCALL_HOME", done.stderr), done.stderr


@pytest.mark.parametrize("launcher", ["srun", "mpi"])
def test_a_wish_for_verbose_commands_changes_nothing(cluster, launcher):
    env = {"SLURM_DEBUG": "1", "SALLOC_DEBUG": "1"}
    assert cluster.run(["srun", "--quiet", "true"], env=env).returncode, "it would do no harm"
    assert cluster.farcall(*TEN, "-p", "cpu", "--launcher", launcher, env=env).stdout == TEN_SUM


def test_a_banner_and_a_cluster_name_are_read_and_the_cluster_is_kept(cluster, tmp_path):
    """One cluster without accounting cannot take --clusters, so the wrappers note and drop it."""
    note = """name=${0##*/}; [[ " $* " != *" --clusters=east "* ]] || name+=" east"
        echo "$name" >>$here/calls
        args=(); for a; do [[ $a == --clusters=* ]] || args+=("$a"); done
        """
    banner = (
        'echo "Welcome. You have used"; echo 4711; echo "$($real "${args[@]}");east"; echo 9 h left'
    )
    plain = 'echo "Welcome."; exec $real "${args[@]}"'
    env = wrap(tmp_path, sbatch=note + banner, squeue=note + plain, scancel=note + plain)
    process = cluster.farcall.popen(*ENDLESS, *SBATCH, "-j2", "-c8", env=env)
    said = await_text(process.stderr, r"Slurm job \d+ is waiting in the queue")
    assert (said.count("Welcome. You have used"), "4711 is" in said) == (1, False)
    process.kill()
    cluster.wait_until_empty()
    calls = lines(tmp_path / "calls")
    assert calls[0] == "sbatch"
    assert set(calls[1:]) == {"sbatch east", "squeue east", "scancel east"}


def test_a_submission_that_timed_out_is_never_made_twice(cluster, tmp_path):
    body = """$real "$@" >>$here/ids
        echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv" >&2
        exit 1"""
    reply = cluster.farcall.json("devices", *SBATCH, "-j2", env=wrap(tmp_path, sbatch=body))
    assert (len(reply["workers"]), len(lines(tmp_path / "ids"))) == (2, 2)


def test_a_silent_controller_is_not_a_purged_job(cluster, tmp_path):
    blocker = occupy(cluster, "--exclusive")
    body = """echo "$*" >>$here/calls; [ ! -e $here/purged ] || exit 0
        echo "slurm_load_jobs error: Unable to contact slurm controller (connect failure)"
        exit 1"""
    env = wrap(tmp_path, squeue=body)
    script(tmp_path / "sacct", f"touch {tmp_path}/sacct-called")
    process = cluster.farcall.popen(*TEN, *SBATCH, "-j2", env=env)
    await_text(process.stderr, r"Slurm does not answer \(.*Unable to contact")
    wait_until(lambda: len(lines(tmp_path / "calls")) == 2)
    (tmp_path / "purged").touch()
    assert process.wait(30) == 3
    assert "is no longer known to Slurm" in process.stderr.read()
    assert len(lines(tmp_path / "calls")) == 3, "one question serves all jobs"
    assert not (tmp_path / "sacct-called").exists()
    cluster.output(["scancel", blocker])


@launchers
def test_workers_find_their_own_toolkit_and_their_setup_is_heard(cluster, standin, launcher):
    env = {"CUDA_HOME": "/opt/login-node-only", "PATH": "/usr/bin:/bin"}
    pool = ["--launcher", launcher, "--device=gpu", "-p", "gpu", "--setup", "echo loading modules"]
    done = cluster.farcall("devices", "--json", *pool, env=env)
    assert json.loads(done.stdout)["workers"][0]["toolkit"]["version"]
    assert done.stderr.count("loading modules") == 1


def test_paths_and_setup_reach_a_worker_job_as_text(cluster, tmp_path):
    folder = tmp_path / (NASTY + "\\")
    folder.mkdir()
    (folder / "farcall-worker").write_bytes(
        cluster.farcall.path.with_name("farcall-worker").read_bytes()
    )
    (folder / "farcall-worker").chmod(0o755)
    env = {"FARCALL_HOME": folder, "FARCALL_WORKER": folder / "farcall-worker", "OUT": tmp_path}
    setup = f"cat >$OUT/seen <<'END'\n{NASTY}\nEND"
    done = cluster.farcall(*TEN, *SBATCH, "--setup", setup, env=env, cwd=folder)
    assert done.stdout == TEN_SUM, done.stderr
    assert (tmp_path / "seen").read_text() == NASTY + "\n"
    assert sorted(p.name for p in folder.rglob("*")) == ["batch", "farcall-worker"]


def test_the_key_is_only_in_a_private_file(cluster):
    process = cluster.farcall.popen(*ENDLESS, *SBATCH)
    wait_until(lambda: executors(cluster))
    (folder,), (job,) = state_files(cluster), jobs_in(cluster, "RUNNING")
    assert [p.stat().st_mode & 0o777 for p in (folder, folder / "0.key")] == [0o700, 0o600]
    key = re.search("[0-9a-f]{64}", (folder / "0.key").read_text())[0]
    places = [
        cluster.output(["scontrol", "write", "batch_script", job, "-"]),
        cluster.output(["scontrol", "show", "job", job]),
        (folder / "0.log").read_text(),
    ]
    for other in cluster.processes():
        places += [*other.argv, os.fsdecode(Path(f"/proc/{other.pid}/environ").read_bytes())]
    assert "0.key" in places[0]
    assert not [text for text in places if key in text]
    process.kill()


def start_pending_and_running(cluster, launcher):
    """A pool on each CPU of a node, and another that waits for it."""
    pool = ["-p", "cpu", "--launcher", launcher]
    running = cluster.farcall.popen(*ENDLESS, *pool, "-c8")
    wait_until(lambda: executors(cluster))
    pending = cluster.farcall.popen(*ENDLESS, *pool, "-j2")
    jobs = 2 if launcher == "sbatch" else 1
    wait_until(lambda: len(jobs_in(cluster, "PENDING")) == jobs)
    return running, pending


@pytest.mark.parametrize("launcher", ["srun", "sbatch", "mpi"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_no_ending_leaves_anything_behind(cluster, launcher, ending):
    running, pending = start_pending_and_running(cluster, launcher)
    code = -ending if ending == signal.SIGKILL else 128 + ending
    os.killpg(pending.pid, ending)
    assert pending.wait(15) == code
    wait_until(lambda: [job.state for job in cluster.queue()] == ["RUNNING"], 15)
    os.killpg(running.pid, ending)
    assert running.wait(15) == code
    cluster.wait_until_empty(15)
    assert_no_worker_left(cluster)
    assert not state_files(cluster)


@pytest.mark.parametrize(("command", "code"), [("true", 0), ("false", 1)])
def test_jobs_that_still_wait_are_cancelled_when_the_work_is_done(cluster, command, code):
    assert cluster.farcall("exec", *SBATCH, "-j3", "-c8", "--", command).returncode == code
    assert (jobs_in(cluster, "PENDING"), state_files(cluster)) == ([], [])
    assert_no_worker_left(cluster)


def test_a_job_that_is_submitted_after_the_coordinator_was_killed_is_cancelled(cluster, tmp_path):
    blocker = occupy(cluster, "--exclusive")
    slow = 'touch $here/begun; until [ -e $here/go ]; do sleep 0.02; done; $real "$@" >$here/id'
    process = cluster.farcall.popen(*TEN, *SBATCH, env=wrap(tmp_path, sbatch=slow))
    wait_until((tmp_path / "begun").exists)
    process.kill()
    wait_until(lambda: not state_files(cluster))
    (tmp_path / "go").touch()
    assert_no_worker_left(cluster)
    assert (len(lines(tmp_path / "id")), [job.id for job in cluster.queue()]) == (1, [blocker])
    cluster.output(["scancel", blocker])


def test_a_user_who_is_not_root(cluster, standin):
    """/run is the cluster's own, and every host sees it."""
    home = cluster.output(["mktemp", "-d", "-p", "/run"]).strip()
    programs = [cluster.farcall.path, cluster.farcall.path.with_name("farcall-worker")]
    cluster.output(["cp", *programs, home])
    cluster.output(["chown", "nobody", home])
    user = ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", "env", "-C", home]
    env = {"HOME": home, "XDG_STATE_HOME": None, "XDG_CACHE_HOME": None, "XDG_CONFIG_HOME": None}
    for launcher in ("srun", "sbatch", "mpi"):
        job = [f"{home}/farcall", *TEN, "-p", "cpu", "-j2", "--launcher", launcher]
        assert cluster.output([*user, *job], env=env) == TEN_SUM
    cluster.output([*user, f"{home}/farcall", "sbatch", "--wait", "--", *TEN], env=env)
    assert cluster.output(["sh", "-c", f"cat {home}/*.out"]) == TEN_SUM
