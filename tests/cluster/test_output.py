"""What a command has printed outlasts its allocation and its node."""

import csv
import re
import uuid
from pathlib import Path

from support import wait_until
from support.tasks import results


def script(tmp_path):
    """Its first attempt never ends. The pause lets the line leave the node."""
    return (
        f"echo >>{tmp_path}/runs; runs=$(wc -l <{tmp_path}/runs); echo epoch $runs;"
        f"[ $runs = 2 ] && exit; sleep 1; touch {tmp_path}/ready; exec sleep 300"
    )


def test_the_output_of_a_preempted_attempt_is_kept(cluster, tmp_path):
    pool = ("--launcher", "sbatch", "-p", "spare", "-c8")
    process = cluster.farcall.popen("exec", "--json", *pool, "--", "sh", "-c", script(tmp_path))
    wait_until((tmp_path / "ready").exists)
    cluster.output(["srun", "-p", "cpu", "true"])
    output, errors = process.communicate(timeout=60)
    result = results(output)[0]["result"]
    kept = result["cut_short"][0]["stdout_file"]
    assert (result["stdout"], kept in errors) == ("epoch 2\n", True)
    assert cluster.output(["cat", kept]) == "epoch 1\n"


def test_that_of_each_task_is_kept_when_no_worker_is_left(cluster, tmp_path):
    command = ("sh", "-c", f"echo task $1; sleep 1; touch {tmp_path}/$1; sleep 300", "sh", "{}")
    process = cluster.farcall.popen("exec", "-p", "cpu", "-j2", "--array=1-2", "--", *command)
    wait_until(lambda: (tmp_path / "1").exists() and (tmp_path / "2").exists())
    cluster.output(["scancel", "--signal=KILL", "--partition=cpu"])
    errors = process.communicate(timeout=60)[1]
    kept = set(re.findall(r"so far is in ([^;\s]+)", errors))
    printed = cluster.output(["cat", *kept]).replace("Terminated\n", "")  # as sh may say of sleep
    assert sorted(printed.splitlines()) == ["task 1", "task 2"]
    assert process.returncode == 3


def test_a_log_needs_no_shared_folder(cluster):
    log = Path(f"/tmp/{uuid.uuid4()}/1.log")
    flags = ("-p", "cpu", "--log", log.parent / "{id}.log")
    assert cluster.farcall("exec", *flags, "--", "hostname").returncode == 0
    assert cluster.output(["cat", log]) == "cpu1\n"
    assert cluster.run(["test", "-e", log.parent], host="cpu1").returncode == 1


def test_a_grid_on_four_gpus_is_followed_while_one_run_is_cancelled(cluster, standin, tmp_path):
    script = "echo epoch 1; until [ -e go ]; do sleep 0.05; done; "
    script += """echo '{"seen": "'$1 $2'"}'"""
    grid = ("--param", "lr=0.1,0.01,0.001", "--param", "seed=1,2,3,4", "--csv")
    pool = ("-p", "gpu", "-j4", "--device=gpu")
    words = ("exec", "--detach", *grid, *pool, "--", "sh", "-c", script, "sh", "{lr}", "{seed}")
    job = cluster.farcall(*words, cwd=tmp_path).stdout.strip()

    def running():
        tasks = results(cluster.farcall("tasks", job, "--json").stdout)
        return [task["id"] for task in tasks if task["state"] == "running"]

    wait_until(lambda: len(running()) == 4, 60)
    followed, cancelled = running()[:2]
    follower = cluster.farcall.popen("logs", "-f", f"{job}.{followed}")
    assert follower.stdout.readline() == "epoch 1\n"
    assert cluster.farcall("cancel", f"{job}.{cancelled}").returncode == 0
    (tmp_path / "go").touch()
    assert follower.stdout.read().startswith('{"seen"') and follower.wait() == 0

    rows = list(csv.DictReader(cluster.farcall("wait", job).stdout.splitlines()))
    assert rows.pop(cancelled - 1)["status"] == "cancelled"
    assert len(rows) == 11
    assert all(row["seen"] == f"{row['lr']} {row['seed']}" for row in rows)
