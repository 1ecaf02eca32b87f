"""Each worker takes a GPU of its own, whichever GPUs Slurm shows it."""

import json
from collections import Counter

import pytest

from support.slurm import hosts_of, run_in_job


@pytest.mark.parametrize(
    "pool",
    [
        "--gres gpu:2 --slurm-args=--gpu-bind=closest",
        "--gres gpu:2 --slurm-args=--gpu-bind=mask_gpu:3",
        "--gres gpu:2 --slurm-args=--gpu-bind=map_gpu:1,0",
        "--gres gpu:2 --slurm-args=--gpu-bind=closest --launcher sbatch",
        "--gpus-per-task 1 -N 1 --slurm-args=--gpu-bind=none",
        "--device gpu -N 1 --slurm-args=--gpu-bind=closest",
    ],
)
def test_a_binding_puts_no_two_workers_on_one_gpu(cluster, standin, pool):
    done = cluster.farcall("devices", "--json", "-p", "gpu", "-j2", *pool.split())
    assert hosts_of(done) == "gpu1 gpu1"


def test_a_binding_may_be_a_default_of_sbatch(cluster, standin):
    pool = ["-pgpu", "--gres=gpu:2", "--launcher=sbatch"]
    done = cluster.farcall("devices", "--json", *pool, env={"SBATCH_GPU_BIND": "map_gpu:1,0"})
    assert hosts_of(done) == "gpu1 gpu1"


def test_tasks_that_are_dealt_out_over_two_sockets_in_turn(cluster, standin):
    """Tasks 0 and 2 see one socket's GPUs and 1 and 3 the other's, so their ranks do not help."""
    gpus = "$((SLURM_LOCALID % 2 * 2)),$((SLURM_LOCALID % 2 * 2 + 1))"
    setup = f"export FAKEGPU_DEVICES=4 CUDA_VISIBLE_DEVICES={gpus} SLURM_STEP_GPUS={gpus}"
    passed = "--slurm-args=--gpu-bind=closest --ntasks-per-node=4"
    pool = ["-pgpu", "--gres=gpu:2", "-j4", passed, "--setup", setup]
    assert hosts_of(cluster.farcall("devices", "--json", *pool)) == "gpu1 gpu1 gpu1 gpu1"


def test_a_binding_inside_an_allocation_shares_gpus_only_as_told(cluster, standin, tmp_path):
    devices = "farcall devices --json --slurm-args=--gpu-bind=closest"
    commands = [devices, f"{devices} --workers-per-gpu 2", f"{devices} --workers-per-gpu 2 -j 6"]
    alone, pairs, some = run_in_job(cluster, tmp_path, "-p gpu -N2 --gpus=4", *commands)
    assert hosts_of(alone) == "gpu1 gpu1 gpu2 gpu2"
    for done, expected in ((pairs, [2, 2, 2, 2]), (some, [1, 1, 2, 2])):
        users = Counter(w["gpu"]["uuid"] for w in json.loads(done.stdout)["workers"])
        assert sorted(users.values()) == expected, done


@pytest.mark.parametrize("asked", ["--gres=gpu:2", "--gres gpu:2", "--gpus-per-node=2", "-G4"])
def test_gpus_in_slurm_args_count_as_the_options_do(cluster, standin, asked):
    done = cluster.farcall("devices", "--json", "-pgpu", "-j4", f"--slurm-args={asked}")
    assert hosts_of(done) == "gpu1 gpu1 gpu2 gpu2"
