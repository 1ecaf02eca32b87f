"""Choosing a device, with local workers and the stand-in driver."""

import json

import pytest

SUM = ["reduce", "sum", "--count=10", "--seed=42"]
ANSWER = {"sum": 3.494279371574521}


@pytest.fixture
def laptop(standin, tmp_path):
    """A machine with GPUs and no Slurm."""
    return standin | {"PATH": tmp_path}


def devices(reply):
    return [worker["device"] for worker in reply["workers"]]


@pytest.mark.parametrize(
    ("knobs", "words"),
    [
        ({"LD_LIBRARY_PATH": None}, ["no NVIDIA driver", "--device cpu"]),
        ({"CUDA_VISIBLE_DEVICES": ""}, ["CUDA_VISIBLE_DEVICES"]),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles"}, ["NoDevFiles"]),
        ({"FAKEGPU_DEVICES": 0}, ["libcuda.so.1", "no GPU"]),
        ({"FAKEGPU_INIT": 34}, ["libcuda.so.1", "stub"]),
        ({"FAKEGPU_INIT": 999}, ["libcuda.so.1", "999"]),
        ({"FAKEGPU_DRIVER": 12040}, ["12.4", "13.0"]),
        ({"FAKEGPU_ARCH": 70}, ["sm_70"]),
        ({"FAKEGPU_FAULT": "corrupt"}, ["CPU"]),
        ({"FAKEGPU_INIT": "hang"}, ["cuInit hangs", "--device cpu"]),
    ],
    ids=str,
)
def test_an_unusable_gpu(farcall, laptop, knobs, words):
    patience = ["--start-timeout=2s"] if "hang" in knobs.values() else []
    done = farcall(*SUM, "--device=gpu", "--json", *patience, env=laptop | knobs, timeout=30)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"] in ("no_gpu", "gpu_broken")) == (3, True)
    assert all(word in error["message"] for word in words), error["message"]

    patience = ["--start-timeout=8s"] if patience else []
    reply = farcall.json(*SUM, "-j1", *patience, env=laptop | knobs)
    assert (reply["result"], devices(reply)) == (ANSWER, ["cpu"])


def test_device_cpu_never_opens_the_driver(farcall, laptop, tmp_path):
    env = laptop | {"FAKEGPU_INIT": "hang", "FAKEGPU_LOG": tmp_path / "log"}
    assert farcall.json(*SUM, "--device=cpu", env=env, timeout=10)["result"] == ANSWER
    worker = farcall.json("devices", "--device=cpu", env=env)["workers"][0]
    assert (worker["gpu"], worker["reason"]) == (None, "--device cpu was given")
    assert not (tmp_path / "log").exists()


def test_away_from_slurm_auto_takes_each_gpu_and_says_so(farcall, laptop):
    done = farcall(*SUM, "--json", env=laptop | {"FAKEGPU_DEVICES": 3})
    reply = json.loads(done.stdout)
    assert (reply["result"], devices(reply)) == (ANSWER, ["gpu"] * 3)
    assert done.stderr.count("uses Farcall stand-in GPU") == 3


def test_a_login_nodes_gpu_and_cpus_are_left_alone(farcall, laptop, tmp_path):
    (tmp_path / "srun").touch(0o755)
    (worker,) = farcall.json("devices", env=laptop | {"FAKEGPU_LOG": tmp_path / "log"})["workers"]
    assert (worker["device"], "login node" in worker["reason"]) == ("cpu", True)
    assert worker["threads"] <= 2
    assert not (tmp_path / "log").exists()


def test_workers_share_a_gpu_only_when_told(farcall, laptop):
    refused = farcall(*SUM, "--device=gpu", "-j3", env=laptop)
    assert (refused.returncode, "--workers-per-gpu" in refused.stderr) == (3, True)
    shared = farcall.json("devices", "--device=gpu", "--workers-per-gpu=2", env=laptop)["workers"]
    a, b, c, d = (worker["gpu"]["uuid"] for worker in shared)
    assert a == b != c == d
    assert devices(farcall.json("devices", "-j3", env=laptop)) == ["gpu", "gpu", "cpu"]


def test_two_workers_on_one_gpu_are_warned_of(farcall, laptop):
    done = farcall("devices", "--device=gpu", "-j2", env=laptop | {"CUDA_VISIBLE_DEVICES": "1,1"})
    assert "share one GPU" in done.stderr


@pytest.mark.sanitized
def test_a_wrong_gpu_is_taken_out_and_the_others_finish(farcall, laptop):
    job = ["reduce", "sum,max", "--count=1e6", "--chunk=1e5"]
    knobs = {"FAKEGPU_FAULT": "corrupt", "FAKEGPU_FAULT_DEVICE": 1}
    done = farcall(*job, "--device=gpu", "--json", env=laptop | knobs)
    assert json.loads(done.stdout)["result"] == farcall.json(*job, "--device=cpu")["result"]
    assert [w["id"] for w in json.loads(done.stdout)["workers"] if w["tasks"]] == [0]


def test_workers_that_start_together_share_one_cache(farcall, laptop, tmp_path):
    env = laptop | {"XDG_CACHE_HOME": tmp_path / "cache", "FAKEGPU_DEVICES": 4}
    reply = farcall.json(*SUM, "--chunk=1", "--device=gpu", env=env)
    assert (reply["result"], reply["retries"]) == (ANSWER, 0)
    assert len([path for path in (tmp_path / "cache").rglob("*") if path.is_file()]) == 1


def test_bench_compares_each_path_with_curand(farcall, toolkit):
    rows = farcall.json("bench", "--device=cpu", env={"FARCALL_SIMD": "portable"})["rows"]
    streams = [row for row in rows if "cuRAND" in row["baseline"]]
    assert len({row["work"] for row in streams}) == 5
    assert all(row["ratio"] == row["rate"] / row["baseline_rate"] for row in streams)
