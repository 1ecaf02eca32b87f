"""Sites that hand out GPUs in shards."""

import json

import pytest

from support.cluster import variant_cluster
from support.slurm import hosts_of, run_in_job

cluster = variant_cluster("shards")


def devices_of(done):
    assert (done.returncode, "warning" in done.stderr) == (0, False), done
    return [worker["device"] for worker in json.loads(done.stdout)["workers"]]


@pytest.mark.parametrize(
    ("pool", "workers"),
    [
        ("--device gpu --gres shard:1", 1),
        ("--device gpu --gres shard:1 --launcher sbatch -j 3", 3),
        ("--device gpu --slurm-args=--gres=shard:1", 1),
        ("--device gpu --gres shard:2 -j 2 -N 1", 2),
        ("--gres shard:1 -j 2", 2),
    ],
)
def test_a_shard_is_a_gpu_to_work_on(cluster, standin, pool, workers):
    done = cluster.farcall("devices", "--json", "-p", "gpu", *pool.split())
    assert devices_of(done) == ["gpu"] * workers


def test_an_allocation_of_shards_has_a_worker_for_each_task_that_has_one(
    cluster, standin, tmp_path
):
    shape = "-p gpu -N2 --ntasks-per-node=3 --gres=shard:2"
    devices = "farcall devices --json --device gpu"
    whole, part = run_in_job(cluster, tmp_path, shape, devices, f"{devices} -N 1 -j 1")
    assert (devices_of(whole), hosts_of(part)) == (["gpu"] * 4, "gpu1")


def test_a_batch_job_on_a_shard(cluster, standin, tmp_path):
    command = ["devices", "--json", "-p", "gpu", "--device", "gpu", "--gres", "shard:1"]
    reply = cluster.farcall.json("sbatch", "--wait", "--", *command, cwd=tmp_path)
    with open(reply["output"]) as output:
        assert [worker["device"] for worker in json.load(output)["workers"]] == ["gpu"]
