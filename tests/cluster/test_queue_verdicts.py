"""A job is cancelled as hopeless if it can start nowhere, and only then."""

import pytest

from support import wait_until
from support.cluster import variant_cluster
from support.sites import SUM_OF_TEN, TEN
from support.slurm import await_text, lines, occupy, wrap

cluster = variant_cluster("slow")

WAYS = {
    "srun": TEN,
    "sbatch": (*TEN, "--launcher", "sbatch"),
    "batch command": ("sbatch", "--wait", "--", *TEN),
}
ways = pytest.mark.parametrize("command", WAYS.values(), ids=WAYS)


@pytest.fixture
def brief(cluster):
    """One more partition, which allows two minutes and one node."""
    limits = ["Nodes=gpu[1-2]", "MaxTime=2", "MaxNodes=1"]
    cluster.output(["scontrol", "create", "PartitionName=brief", *limits])
    yield
    cluster.reset()
    cluster.output(["scontrol", "delete", "PartitionName=brief"])


def show_reason(folder, reason, qos=None):
    """Slurm's reason flickers between a job's partitions. This fixes it, and counts the looks."""
    edit = f'$3 == "PENDING" {{ $7 = "{reason}"' + (f'; $9 = "{qos}"' if qos else "") + " } 1"
    body = f"$real \"$@\" | awk -F'|' -v OFS='|' '{edit}'; echo >>$here/looks"
    return wrap(folder, squeue=body)


@ways
@pytest.mark.parametrize(
    ("asked", "reason", "qos"),
    [
        ("-p gpu,short -t 30", "PartitionTimeLimit", None),
        ("-p gpu --qos debug,long -t 30", "QOSMaxWallDurationPerJobLimit", "debug,long"),
    ],
    ids=["partitions", "qos"],
)
def test_a_reason_that_holds_for_one_choice_of_several_cancels_nothing(
    cluster, tmp_path, command, asked, reason, qos
):
    blocker = occupy(cluster, "-p", "gpu", "-N2", "--exclusive")
    env = show_reason(tmp_path, reason, qos)
    process = cluster.farcall.popen(*command, *asked.split(), "--device=cpu", env=env, cwd=tmp_path)
    try:
        await_text(process.stderr, f"waiting in the queue \\({reason}\\).* only if another admits")
        looks = len(lines(tmp_path / "looks"))
        wait_until(lambda: len(lines(tmp_path / "looks")) > looks)
    finally:
        cluster.output(["scancel", blocker])
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    printed = [output, *(path.read_text() for path in tmp_path.glob("*.out"))]
    assert f"{SUM_OF_TEN}\n" in printed


@ways
def test_a_job_that_no_partition_admits_is_cancelled(cluster, brief, tmp_path, command):
    done = cluster.farcall(*command, "-p", "short,brief", "-t", "30", cwd=tmp_path)
    assert (done.returncode, "can never start" in done.stderr) == (3, True), done.stderr


@pytest.mark.parametrize("asked", ["-p short -t 5", "-p brief -N 2", "-p short,brief -t 5"])
def test_a_submission_waits_for_a_late_verdict(cluster, brief, tmp_path, asked):
    """The job that waits already makes Slurm's first word on the new one "Priority"."""
    blocker = occupy(cluster, "-p", "short", "-N3", "--exclusive")
    ahead = ["sbatch", "--parsable", "-o/dev/null", "-p", "short,brief", "-t1", "--wrap=true"]
    waiting = cluster.output(ahead).strip()
    done = cluster.farcall("sbatch", *asked.split(), "--", "true", cwd=tmp_path)
    left = {job.id for job in cluster.queue()}
    cluster.output(["scancel", *left])
    assert (done.returncode, done.stdout, left) == (3, "", {blocker, waiting}), done.stderr
    assert "can never start" in done.stderr or "Slurm refused" in done.stderr


@pytest.mark.long
def test_a_job_over_the_limit_that_slurm_lets_wait_is_kept_with_a_warning(cluster, tmp_path):
    """So it is where a QOS lifts the limit, and where the scheduler is far behind."""
    env = show_reason(tmp_path, "Priority")
    done = cluster.farcall("sbatch", "-p", "short", "-t", "5", "--", "true", env=env, cwd=tmp_path)
    (job,) = cluster.queue()
    cluster.output(["scancel", job.id])
    assert (done.returncode, "more --time than its partition allows" in done.stderr) == (0, True)
