"""The GPU back end on drivers, GPUs and toolkits that differ or misbehave, through `probe`."""

import contextlib
import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD
from support.sites import SUM_OF_TEN

PROBE = BUILD / "tests/gpu/probe"


def parse(output):
    pairs = [line.split("=", 1) for line in output.splitlines() if "=" in line]
    return dict(pairs) | {"rows": [value.split("|") for key, value in pairs if key == "row"]}


@pytest.fixture
def probe(machine, standin, tmp_path):
    def run(*steps, slot=0, cuda_home="", **env):
        log = tmp_path / "driver.log"
        log.write_text("")
        env = standin | {"FAKEGPU_LOG": log} | env
        done = machine.run([PROBE, slot, cuda_home, *steps], env=env)
        assert done.returncode >= 0, done.stderr
        events = [line.split(" ", 2)[2] for line in log.read_text().splitlines()]
        return parse(done.stdout) | {"events": events}

    return run


@pytest.fixture
def paused_probe(machine, standin):
    def start(*steps, cuda_home="", **env):
        process = machine.popen(
            [PROBE, 0, cuda_home, *steps], env=standin | env, stdin=subprocess.PIPE
        )
        assert "paused=yes\n" in process.stdout
        return process

    return start


def assert_fails(seen, status, *words):
    assert seen["status"] == status, seen
    for word in words:
        assert str(word) in seen["message"]


def library_folder(toolkit):
    return next(toolkit.glob("lib*/libnvrtc.so.*")).parent


@pytest.mark.parametrize(
    ("variable", "slot", "entry", "visible"),
    [("2", 0, "2", 1), ("3,1,0", 1, "1", 3), ("0, 2", 1, "2", 2), ("1,0,-1,2", 1, "0", 2)],
)
def test_narrows_to_one_entry_before_the_driver_starts(probe, variable, slot, entry, visible):
    seen = probe("open", slot=slot, CUDA_VISIBLE_DEVICES=variable, FAKEGPU_DEVICES=4)
    assert (seen["variable"], seen["visible"]) == (entry, str(visible))
    assert seen["events"] == ["load", f"cuInit visible={entry}"]


def test_with_no_variable_children_get_the_uuid(probe):
    first, second = (probe("open", "reduce", slot=slot, FAKEGPU_DEVICES=3) for slot in (0, 1))
    assert first["visible"] == "3"
    assert "cuInit visible=1" in second["events"]
    assert second["variable"] == second["uuid"] != first["uuid"]
    assert re.fullmatch(r"GPU-\w{8}(-\w{4}){3}-\w{12}", second["uuid"])
    assert "context device=1" in second["events"]


@pytest.mark.parametrize("prefix", ["GPU-", "MIG-"])
def test_entries_are_opaque(probe, prefix):
    uuids = [probe("open", slot=slot)["uuid"] for slot in (0, 1)]
    variable = ",".join(prefix + uuid[4:] for uuid in uuids)
    assert probe("open", slot=1, CUDA_VISIBLE_DEVICES=variable)["uuid"] == uuids[1]


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, ["no GPU was granted", "--gpus-per-task"]),
        ({"CUDA_VISIBLE_DEVICES": "-1,0"}, ["no GPU was granted", '"-1,0"']),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles"}, ["no GPU was granted", "NoDevFiles"]),
        ({"CUDA_VISIBLE_DEVICES": "7,0"}, ['no GPU that matches "7"', "--gres"]),
        ({"FAKEGPU_DEVICES": 0}, ["this host has none", "--gres"]),
        ({"FAKEGPU_INIT": 34}, ["stub library", "LD_LIBRARY_PATH"]),
        ({"FAKEGPU_INIT": 999}, ["error 999", "nvidia_uvm"]),
        ({"FAKEGPU_INIT": 803}, ["error 803", "does not match the kernel"]),
        ({"FAKEGPU_INIT": 802}, ["error 802", "fabric manager"]),
        ({"FAKEGPU_INIT": 304}, ["error 304", "nvidia-smi"]),
        ({"FAKEGPU_DRIVER": 11020}, ["CUDA 11.2", "needs 11.4"]),
    ],
)
def test_each_cause_of_no_gpu_has_its_message(probe, standin, env, words):
    seen = probe("open", **env)
    driver = f"{standin['LD_LIBRARY_PATH']}/libcuda.so.1"
    assert_fails(seen, "no_gpu", driver, "--device cpu", *words)
    assert seen.get("variable") == env.get("CUDA_VISIBLE_DEVICES")


@pytest.mark.parametrize(("variable", "words"), [(None, "fewer"), ("0,1", "only 2 are visible")])
def test_a_slot_past_the_last_gpu(probe, variable, words):
    seen = probe("open", slot=2, CUDA_VISIBLE_DEVICES=variable, FAKEGPU_DEVICES=2)
    assert_fails(seen, "no_gpu", "GPU number 3", words, "--workers-per-gpu")
    assert seen.get("variable") == variable


def test_no_driver(probe):
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("this host has a driver")
    assert_fails(probe("open", LD_LIBRARY_PATH=None), "no_gpu", "no NVIDIA driver", "--device cpu")


def test_the_toolkits_own_stub(probe, toolkit, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(next(toolkit.glob("lib*/stubs/libcuda.so")))
    assert_fails(probe("open", LD_LIBRARY_PATH=tmp_path), "no_gpu", "stub library", tmp_path)


def test_exclusive_mode_until_the_context_is_released(probe, paused_probe, tmp_path):
    exclusive = {"FAKEGPU_EXCLUSIVE": tmp_path / "locks"}
    holder = paused_probe("open", "reduce", "pause", "release", "pause", **exclusive)
    assert probe("open", **exclusive)["status"] == "ok"
    seen = probe("open", "reduce", **exclusive)
    assert_fails(seen, "no_gpu", "exclusive mode", "--workers-per-gpu")
    print(file=holder.stdin, flush=True)
    assert "paused=yes\n" in holder.stdout
    assert float(probe("open", "reduce", **exclusive)["sum"]) == SUM_OF_TEN


def test_the_oldest_drivers_symbols_are_enough(probe, standin):
    seen = probe("open", "reduce", LD_LIBRARY_PATH=f"{standin['LD_LIBRARY_PATH']}/old")
    assert float(seen["sum"]) == SUM_OF_TEN


@pytest.mark.parametrize(("arch", "route"), [(80, "cubin arch=80"), (990, "ptx")])
def test_ptx_only_for_a_gpu_newer_than_nvrtc(probe, arch, route):
    seen = probe("open", "reduce", FAKEGPU_ARCH=arch, FAKEGPU_DRIVER=99000)
    assert float(seen["sum"]) == SUM_OF_TEN
    assert any(event.startswith(f"module route={route}") for event in seen["events"])


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"FAKEGPU_DRIVER": 11040}, ["newer than the driver", "CUDA 11.4"]),
        ({"FAKEGPU_ARCH": 35}, ["the GPU is sm_35", "older toolkit"]),
    ],
)
def test_an_unsuitable_nvrtc_names_both_versions(probe, toolkit, env, words):
    seen = probe("open", "reduce", cuda_home=toolkit, **env)
    assert_fails(seen, "no_gpu", toolkit, "--cuda-home", "module load cuda", *words)
    assert re.search(r"NVRTC \d+\.\d", seen["message"])
    assert "nvrtc" not in seen
    assert seen["nvrtc_problem"] == seen["message"]


def test_a_cuda_home_with_no_nvrtc_is_not_replaced_by_another(probe, tmp_path):
    seen = probe("open", "reduce", cuda_home=tmp_path)
    assert "stand-in" in seen["name"]
    assert_fails(seen, "no_gpu", f"not under --cuda-home {tmp_path}")


def test_the_search_goes_on_past_an_unusable_nvrtc(probe, toolkit, tmp_path):
    (tmp_path / "libnvrtc.so.14").write_text("not a library")
    assert_fails(probe("open", "reduce", cuda_home=tmp_path), "no_gpu", "does not load")
    (tmp_path / "lib").symlink_to(library_folder(toolkit))
    assert probe("open", cuda_home=tmp_path)["nvrtc"].startswith(f"{tmp_path}/lib/")


def test_builtins_come_from_beside_nvrtc(paused_probe, toolkit, tmp_path):
    folder = tmp_path / "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"
    folder.mkdir(parents=True)
    for library in library_folder(toolkit).glob("libnvrtc.so.*"):
        (folder / library.name).symlink_to(library)
    for library in library_folder(toolkit).glob("libnvrtc-builtins.so.*"):
        shutil.copy(library, folder)
    process = paused_probe("open", "reduce", "pause", cuda_home=tmp_path, XDG_CACHE_HOME=tmp_path)
    mapped = re.findall(r"/\S+/libnvrtc-builtins\S+", Path(f"/proc/{process.pid}/maps").read_text())
    assert {Path(path).parent for path in mapped} == {folder}


def test_a_wrong_answer_takes_the_gpu_out(probe):
    seen = probe("open", "reduce", FAKEGPU_FAULT="corrupt")
    assert_fails(seen, "gpu_broken", "known-answer check", seen["uuid"])
    assert "sum" not in seen


def launches(seen):
    return sum(event.startswith("launch") for event in seen["events"])


def test_a_kernel_is_checked_once(probe):
    once = launches(probe("open", "reduce"))
    assert once > 1
    assert launches(probe("open", "reduce", "reduce", "release", "reduce")) == once + 2


@pytest.mark.parametrize("fault", ["sticky:1", "sticky:3", "oom:1"])
def test_a_fault_asks_for_a_new_process(probe, fault):
    assert_fails(probe("open", "reduce", FAKEGPU_FAULT=fault), "gpu_fault", "CUDA_ERROR_")


def test_the_cache_is_used_mended_and_never_needed(probe, tmp_path):
    def reduce(**env):
        assert float(probe("open", "reduce", **env)["sum"]) == SUM_OF_TEN

    reduce(XDG_CACHE_HOME=tmp_path)
    (entry,) = (tmp_path / "farcall").iterdir()
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    reduce(XDG_CACHE_HOME=tmp_path)
    assert entry.stat().st_ino == inode
    os.truncate(entry, len(whole) // 2)
    reduce(XDG_CACHE_HOME=tmp_path)
    assert entry.stat().st_size == len(whole)
    reduce(XDG_CACHE_HOME=tmp_path, FAKEGPU_ARCH=80)
    assert len(list(entry.parent.iterdir())) == 2
    reduce(XDG_CACHE_HOME=None, HOME=None)


WORKS = [f"{dist} {dtype} sum" for dtype in ("f32", "f64") for dist in ("uniform", "normal")]
ENGINE = "uniform f32 sum, --engine curand"


def test_the_cpu_benchmark_never_opens_the_driver(probe):
    seen = probe("bench-cpu", FARCALL_SIMD="portable", FAKEGPU_INIT="hang")
    assert seen["events"] == []
    assert [row[:2] for row in seen["rows"]] == [[work, "portable"] for work in [*WORKS, ENGINE]]
    assert all(float(row[2]) > 0 and float(row[4]) > 0 for row in seen["rows"])


def test_the_cpu_benchmark_says_why_it_has_no_baseline(probe, tmp_path):
    rows = probe("bench-cpu", cuda_home=tmp_path, FARCALL_SIMD="portable")["rows"]
    assert [(row[4], "libcurand.so.10" in row[3]) for row in rows] == [("0", True)] * 4
    assert_fails(probe("bench-cpu", FARCALL_SIMD="mmx"), "bad_input")


def test_the_gpu_benchmark_says_why_curand_does_not_run(probe):
    seen = probe("open", "bench-curand")
    assert seen["status"] == "ok"
    assert [(row[0], row[2], row[4], "failed" in row[3]) for row in seen["rows"]] == [
        (ENGINE, "0", "0", True)
    ]
