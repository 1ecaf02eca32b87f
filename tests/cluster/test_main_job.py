"""The main job: from a login host with no driver to GPU nodes, through real Slurm."""

import json
import os
import re
import shlex
import shutil
import signal

import pytest

from support import ROOT, wait_until
from support.jobs import STREAMS, stream_job
from support.slurm import json_lines

ON_GPUS = ["--device=gpu", "-p", "gpu", "--workers=4"]
CUDA_LIBRARY = re.compile(r"lib(cuda|nvrtc|curand|cudart)")


def check_devices(cluster, program, tmp_path):
    """Runs `devices` with the loader's log on, which has one file for each process."""
    env = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": tmp_path / "loaded"}
    reply = json.loads(cluster.output([program, "devices", "--json", *ON_GPUS], env=env))
    assert sorted(w["host"] for w in reply["workers"]) == ["gpu1", "gpu1", "gpu2", "gpu2"]
    assert len({w["gpu"]["uuid"] for w in reply["workers"]}) == 4
    assert all(w["driver"]["version"] and w["toolkit"]["version"] for w in reply["workers"])
    logs = [path.read_text() for path in tmp_path.glob("loaded.*")]
    coordinators = [log for log in logs if f"transferring control: {program}\n" in log]
    assert coordinators
    assert not any(CUDA_LIBRARY.search(log) for log in coordinators)
    assert any(CUDA_LIBRARY.search(log) for log in logs), "the log would not have shown it"


def test_devices_come_back_to_a_coordinator_that_opens_no_cuda(cluster, standin, tmp_path):
    assert cluster.farcall("devices", "--device=gpu").returncode == 3, "the login host has a GPU"
    check_devices(cluster, cluster.farcall.path, tmp_path)
    table = cluster.farcall("devices", *ON_GPUS).stdout
    assert len(re.findall(r"^\d +gpu[12] +Farcall stand-in GPU, sm_90", table, re.MULTILINE)) == 4


@pytest.mark.timeout(600)
@pytest.mark.long
def test_a_build_that_never_saw_the_toolkit_runs_on_gpus(cluster, standin, toolkit, tmp_path):
    assert cluster.run(["test", "-e", toolkit / "include/cuda.h"]).returncode == 1
    program = tmp_path / "build/bin/farcall"
    make = [shutil.which("make"), "-sj2", f"BUILD={tmp_path}/build", "CFLAGS=-O0 -pipe"]
    cluster.output([*make, program, f"{program}-worker"], cwd=ROOT, timeout=500)
    check_devices(cluster, program, tmp_path)
    output = cluster.output([program, "reduce", "sum", "--count=10", "--seed=42", *ON_GPUS])
    assert output == "3.494279371574521\n"


@pytest.mark.parametrize(("dist", "dtype"), STREAMS)
def test_gpu_nodes_give_this_machines_bits(cluster, farcall, standin, dist, dtype):
    job = stream_job(dist, dtype)
    reply = cluster.farcall.json(*job, *ON_GPUS, "--chunk=20011")
    assert reply["result"] == farcall.json(*job, "--device=cpu")["result"]
    assert [(w["device"], w["tasks"] > 0) for w in reply["workers"]] == [("gpu", True)] * 4


@pytest.mark.parametrize(
    ("pool", "workers"),
    [
        ("JOB -p gpu --device gpu -j1", ["gpu"]),
        ("JOB -p gpu --gres gpu:2 -j3", ["gpu"] * 3),
        ("JOB -p gpu --device gpu -j4 --launcher mpi", ["gpu"] * 4),
        ("JOB -p gpu --device gpu --gpus 3 --launcher sbatch", None),
        ("JOB -p gpu --device cpu -j7 -N2", ["cpu"] * 7),
        ("JOB -p cpu -j2 -c3", ["cpu"] * 2),
        ("sbatch -p gpu --gpus 3 -o out --wrap 'JOB' >&2", ["gpu"] * 3),
        ("salloc -Q -p gpu -n2 --gres gpu:2 mpirun --bind-to none JOB", ["gpu"] * 2),
    ],
)
def test_the_main_job_on_any_pool(cluster, farcall, standin, tmp_path, pool, workers):
    """Batch workers begin without each other, so their number varies."""
    job = ["reduce", "sum,mean,var,min,max", "--count=2e6", "--seed=42"]
    line = pool.replace("JOB", shlex.join(["farcall", *job, "--json"]))
    output = cluster.output(["sh", "-c", line], cwd=tmp_path)
    cluster.wait_until_empty(60)
    (reply,) = json_lines(output or (tmp_path / "out").read_text())
    assert reply["result"] == farcall.json(*job, "--device=cpu", "--launcher=local")["result"]
    devices = [w["device"] for w in reply["workers"]]
    assert devices == workers if workers else set(devices) == {"gpu"}


def test_nodes_without_a_usable_gpu_exit_3_with_the_reason(cluster, standin):
    done = cluster.farcall("devices", *ON_GPUS, env={"FAKEGPU_INIT": 999}, timeout=30)
    assert done.returncode == 3
    assert re.search(r"no worker could start.* on gpu[12]: .*999", done.stderr)
    refused = cluster.farcall("devices", "--device=gpu", "-p", "cpu", timeout=30)
    assert (refused.returncode, "srun: error" in refused.stderr) == (3, True)


def test_cpu_workers_run_where_the_driver_would_hang(cluster, standin):
    job = ["reduce", "sum", "--count=10", "--seed=42", "-p", "gpu", "-j4"]
    told = cluster.farcall(*job, "--device=cpu", env={"FAKEGPU_INIT": "hang"}, timeout=30)
    assert (told.stdout, "warning" in told.stderr) == ("3.494279371574521\n", False)
    untold = cluster.farcall(*job, env={"FAKEGPU_INIT": "hang"}, timeout=30)
    assert (untold.stdout, "CPUs of a GPU node" in untold.stderr) == (told.stdout, True)


def test_one_step_holds_all_workers_and_ctrl_c_frees_it(cluster):
    process = cluster.farcall.popen("reduce", "sum", "--count=2^62", "-p", "cpu", "-j3")
    wait_until(  # for each worker's watchdog, supervisor and executor
        lambda: sum(p.host == "cpu1" and "--join" in p.argv for p in cluster.processes()) == 9
    )
    assert len(cluster.output(["squeue", "--steps", "--noheader"]).splitlines()) == 1
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(30) == 130
    cluster.wait_until_empty()
    wait_until(lambda: not cluster.processes("farcall-worker"))
