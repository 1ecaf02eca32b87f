"""What a command has printed outlasts its allocation and its node."""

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
    assert sorted(cluster.output(["cat", *kept]).splitlines()) == ["task 1", "task 2"]
    assert process.returncode == 3


def test_a_log_needs_no_shared_folder(cluster):
    log = Path(f"/tmp/{uuid.uuid4()}/1.log")
    flags = ("-p", "cpu", "--log", log.parent / "{id}.log")
    assert cluster.farcall("exec", *flags, "--", "hostname").returncode == 0
    assert cluster.output(["cat", log]) == "cpu1\n"
    assert cluster.run(["test", "-e", log.parent], host="cpu1").returncode == 1
