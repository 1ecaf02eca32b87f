"""Any part of an allocation can be selected, however the allocation was asked for."""

import json

import pytest

from support.cluster import variant_cluster
from support.slurm import hosts_of, run_in_job

cluster = variant_cluster("backfill", "types")

OF_FOUR_GPUS = {
    "-N 1": "gpu1 gpu1",
    "-N 1 -j 1": "gpu1",
    "-N 1-4": "gpu1 gpu1 gpu2 gpu2",
    "--gpus 3": "gpu1 gpu1 gpu2",
    "-N 1 --gpus-per-node 1": "gpu1",
    "-N 1 --gpus-per-task 1": "gpu1 gpu1",
    "--gpus-per-task 2": "gpu1 gpu2",
    "--slurm-args='-w gpu2'": "gpu2 gpu2",
    "--slurm-args='--exclude gpu1 --gres gpu:1'": "gpu2",
    "-C small": "gpu2 gpu2",
    "-N 1 --slurm-args=--ntasks-per-gpu=1": "gpu1 gpu1",
    "--slurm-args=-r1": "gpu2 gpu2",
    "--slurm-args=--ntasks-per-node=1": "gpu1 gpu2",
    "-N 1 -j 3 --device cpu": "gpu1 gpu1 gpu1",
}
HETEROGENEOUS = "-p cpu -n2 -c3 : -p gpu -w gpu1 --gres=gpu:2 -n1 -c4 : -p gpu -w gpu2 --gpus=1"


def find_hosts(cluster, tmp_path, shape, selections, **options):
    commands = [f"farcall devices --json {selection}" for selection in selections]
    results = run_in_job(cluster, tmp_path, shape, *commands, **options)
    return dict(zip(selections, map(hosts_of, results)))


@pytest.mark.parametrize(
    ("maker", "shape"),
    [
        ("sbatch", "-N2 --gpus=4"),
        ("salloc", "-N2 --gres=gpu:2"),
        ("sbatch", "-n4 --gpus-per-task=1"),
    ],
)
def test_parts_of_four_gpus(cluster, standin, tmp_path, maker, shape):
    found = find_hosts(cluster, tmp_path, f"-p gpu {shape}", OF_FOUR_GPUS, maker=maker)
    assert found == OF_FOUR_GPUS


def test_a_part_of_unequal_nodes_is_on_those_that_have_enough(cluster, standin, tmp_path):
    expected = {
        "-N 1": "gpu1 gpu1",
        "--gres gpu:2": "gpu1 gpu1",
        "--gres gpu:1": "gpu1 gpu2",
        "--slurm-args=-wgpu2": "gpu2",
    }
    assert find_hosts(cluster, tmp_path, "-p gpu -N2 --gpus=big:3", expected) == expected


def test_gpus_are_selected_by_type(cluster, standin, tmp_path):
    commands = [
        "farcall devices --json --gpus small:1",
        *(
            f"farcall exec --gres gpu:{kind}:1 -- printenv CUDA_VISIBLE_DEVICES"
            for kind in ("big", "small")
        ),
    ]
    shape = "-p gpu --gres=gpu:big:1,gpu:small:1"
    devices, big, small = run_in_job(cluster, tmp_path, shape, *commands)
    assert (hosts_of(devices), big.stdout, small.stdout) == ("gpu2", "0\n", "1\n"), (big, small)


def test_a_part_of_a_job_without_gpus_has_a_worker_for_each_of_its_tasks(cluster, tmp_path):
    expected = {"-N 1": "gpu1 gpu1", "--slurm-args=-xgpu1": "gpu2 gpu2"}
    selections = {f"--device cpu {flags}": hosts for flags, hosts in expected.items()}
    shape = "-p gpu -N2 --ntasks-per-node=2"
    assert find_hosts(cluster, tmp_path, shape, selections) == selections


def test_mpirun_keeps_to_the_part(cluster, standin, mpirun, tmp_path):
    expected = {
        "--launcher mpi -N 1": "gpu1 gpu1",
        "--launcher mpi --slurm-args=-wgpu2": "gpu2 gpu2",
    }
    assert find_hosts(cluster, tmp_path, "-p gpu -N2 --gpus=4", expected) == expected


def test_a_part_that_the_allocation_lacks_is_named(cluster, tmp_path):
    refusals = {
        "-N 3": "--nodes 3: this allocation has only 2",
        "-N 1 -j 3": "has only 2 GPUs in the part",
        "-N 1 --gpus 3": "--gpus 3: the allocation has only 2 on the nodes",
        "--gres gpu:3": "no node of this allocation has what",
        "--gpus huge:1": "no GPU of the type huge",
        "--gpus-per-task 2 -j 3": "leaves room for only 2",
        "--slurm-args=-wcpu1": "cpu1 is no node of this allocation",
        "--slurm-args=--het-group=1": "last component is number 0",
    }
    commands = [f"farcall devices {selection}" for selection in refusals]
    results = run_in_job(cluster, tmp_path, "-p gpu -N2 --gpus=4", *commands)
    for done, words in zip(results, refusals.values()):
        assert (done.returncode, words in done.stderr) == (3, True), done


@pytest.mark.parametrize("maker", ["sbatch", "salloc"])
def test_every_component_of_a_heterogeneous_job_is_seen(cluster, standin, tmp_path, maker):
    expected = {
        "": "gpu1 gpu1 gpu2",
        "--device gpu -j 2": "gpu1 gpu2",
        "--device cpu": "cpu1 cpu1 gpu1 gpu2",
        "--slurm-args=--het-group=2": "gpu2",
        "--slurm-args=--het-group=0": "cpu1 cpu1",
        "--device cpu --slurm-args=--het-group=0-1": "cpu1 cpu1 gpu1",
    }
    assert find_hosts(cluster, tmp_path, HETEROGENEOUS, expected, maker=maker) == expected


@pytest.mark.parametrize("maker", ["sbatch", "salloc"])
def test_mpirun_says_that_it_sees_only_the_first_component(cluster, mpirun, tmp_path, maker):
    command = "farcall devices --json --launcher mpi"
    (done,) = run_in_job(cluster, tmp_path, HETEROGENEOUS, command, maker=maker)
    assert "only the first component" in done.stderr
    assert [worker["host"] for worker in json.loads(done.stdout)["workers"]] == ["cpu1"] * 2


@pytest.mark.parametrize(
    ("shape", "options", "cpus"),
    [
        ("-p gpu -n2 -c3 --gres=gpu:2", "", "3"),
        ("-p gpu -n4 -c2 --gpus-per-task=1", "-N 1", "2"),
        ("-p gpu -n1 -c6 --gres=gpu:2", "", "3"),
        ("-p gpu -n2 -c3 --gres=gpu:2", "--launcher mpi", "3"),
        ("-p cpu -n1 -c6", "-j 3", "2"),
        (HETEROGENEOUS, "--slurm-args=--het-group=1", "2"),
    ],
)
def test_a_command_is_told_its_cpus(cluster, standin, mpirun, tmp_path, shape, options, cpus):
    command = f"farcall exec --json {options} -- printenv SLURM_CPUS_PER_TASK"
    (done,) = run_in_job(cluster, tmp_path, shape, command)
    assert json.loads(done.stdout)["result"]["stdout"] == f"{cpus}\n", done
