"""Where kernels are compiled, and that it happens once."""

import os
import shutil

import pytest

from support import ROOT
from support.curand import with_device_generator

PI = ["reduce", "sum,argmax", "--count=5000", "--kernel", ROOT / "examples/pi.c"]


@pytest.fixture
def own_cache(tmp_path):
    return {"XDG_CACHE_HOME": tmp_path / "cache"}


def entries(env):
    folder = env["XDG_CACHE_HOME"] / "farcall"
    return {(entry.name, entry.stat().st_mtime_ns) for entry in folder.iterdir()}


def test_a_second_run_compiles_nothing(farcall, kernel, own_cache, tmp_path):
    compiler, log, version = tmp_path / "cc", tmp_path / "log", tmp_path / "version"
    compiler.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec cat {version}\necho >>{log}\nexec cc "$@"\n'
    )
    compiler.chmod(0o755)
    version.write_text("cc 1\n")

    def compiles(path, *args):
        log.write_text("")
        job = ["sum", "--count=99", "--device=cpu", "-j2", "--kernel", path, *args]
        farcall.json("reduce", *job, env=own_cache | {"FARCALL_CC": compiler})
        return bool(log.read_text())

    path = kernel("out->x = p->a;", "FARCALL_PARAMS(a);")
    assert compiles(path, "--param=a=1")
    assert not compiles(shutil.copy(path, tmp_path / "moved.c"), "--param=a=2", "--seed=5")
    version.write_text("cc 2\n")
    assert compiles(path, "--param=a=1")
    assert compiles(kernel("out->x = -p->a;", "FARCALL_PARAMS(a);"), "--param=a=1")


def test_a_worker_with_no_compiler_gets_its_code_shipped(farcall, tmp_path):
    bare = f"env FARCALL_CC=/nowhere XDG_CACHE_HOME={tmp_path}"
    job = [*PI, "--device=cpu", "-j3"]
    shipped = farcall.json(*job, "--worker-prefix", f"{bare} FARCALL_SIMD=portable")
    assert shipped["result"] == farcall.json(*job)["result"]

    nowhere = farcall(*job, env={"FARCALL_CC": "/nowhere", "XDG_CACHE_HOME": tmp_path})
    assert nowhere.returncode == 3
    assert "no C compiler" in nowhere.stderr
    assert "cannot compile for it either" in nowhere.stderr


def test_a_compiler_that_is_broken_is_not_the_kernels_fault(farcall, own_cache, tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\n[ "$1" = --version ] || { echo no licence >&2; exit 1; }\n')
    compiler.chmod(0o755)
    result = farcall(*PI, "--device=cpu", env=own_cache | {"FARCALL_CC": compiler})
    assert result.returncode == 3
    assert "no licence" in result.stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [([], "--arch is missing"), (["--arch=a100"], "'a100'"), (["--arch=sm_990"], "sm_90")],
)
def test_compile_names_a_bad_architecture(farcall, toolkit, args, words):
    result = farcall("compile", ROOT / "examples/pi.c", *args)
    assert result.returncode == 2
    assert words in result.stderr


def test_compile_gives_the_line_of_a_fault(farcall, kernel):
    path = kernel("out->x = ;")
    result = farcall("compile", path, "--arch=sm_90")
    assert result.returncode == 2
    assert f"{path}:5:" in result.stderr


def test_driver_only_nodes_run_what_was_compiled_ahead(cluster, standin, own_cache, tmp_path):
    """The login host has no toolkit, and --cuda-home hides that of the GPU nodes."""
    job = [*PI, "--device=gpu", "-p", "gpu", "-j3", "--cuda-home", tmp_path]
    before = cluster.farcall(*job, env=own_cache)
    assert before.returncode == 3
    assert "no CUDA compiler" in before.stderr

    compile_pi = ["compile", ROOT / "examples/pi.c", "--arch=sm_90"]
    built = cluster.farcall.json(*compile_pi, host="cpu1", env=own_cache)
    assert (built["archs"], built["kernels"]) == (["sm_90"], 1)
    cached = entries(own_cache)
    expected = cluster.farcall.json(*PI, "--device=cpu", env=own_cache)["result"]
    unshared = ["--setup", f"export XDG_CACHE_HOME={tmp_path}/elsewhere FARCALL_CC=/nowhere"]
    for where in ([], unshared):
        assert cluster.farcall.json(*job, *where, env=own_cache)["result"] == expected
    assert entries(own_cache) == cached


@pytest.mark.parametrize("name", ["bootstrap", "basket"])
def test_what_was_compiled_ahead_serves_data_and_quantiles(
    farcall, standin, own_cache, tmp_path, name
):
    path, table = ROOT / f"examples/{name}.c", ROOT / "examples/correlation.csv"
    farcall.json("compile", path, "--arch=sm_90", env=own_cache, timeout=110)
    market = [f"--param={each}=1" for each in ("spot", "strike", "rate", "vol", "years")]
    inputs = (
        [f"--data=x={table}"] if name == "bootstrap" else [f"--data=correlation={table}", *market]
    )
    cached = entries(own_cache)
    for operations in ("mean", "median,max"):
        job = ["reduce", operations, "--kernel", path, *inputs, "--count=99", "-j1"]
        on_gpu = farcall.json(
            *job, "--device=gpu", "--cuda-home", tmp_path, env=standin | own_cache
        )
        assert on_gpu["result"] == farcall.json(*job, "--device=cpu")["result"]
    assert entries(own_cache) == cached


@pytest.mark.parametrize("job", [PI, ["reduce", "sum", "--count=5000"]], ids=["own", "built-in"])
def test_the_coordinators_host_compiles_for_a_driver_only_node(farcall, standin, tmp_path, job):
    bare = ["--cuda-home", tmp_path, "--worker-prefix", f"env XDG_CACHE_HOME={tmp_path}"]
    shipped = farcall.json(*job, "--device=gpu", "-j2", *bare, env=standin)
    assert {worker["device"] for worker in shipped["workers"]} == {"gpu"}
    assert shipped["result"] == farcall.json(*job, "--device=cpu")["result"]


if os.environ.get("FARCALL_TEST_FULL") == "1":

    def test_the_built_in_kernels_compile_ahead(farcall, standin, own_cache, tmp_path):
        assert farcall.json("compile", "--arch=sm_90", env=own_cache, timeout=110)["kernels"] == 96
        cached = entries(own_cache)
        bare = ["--count=999", "--device=gpu", "-j1", "--cuda-home", tmp_path]
        for job in (
            ["reduce", "var,argmax", "--dist=lognormal", "--dtype=f64"],
            ["reduce", "hist", "--bins=0:1:3"],
            ["reduce", "median"],
            ["sample", "--dist=normal", "-o", tmp_path / "samples.npy"],
        ):
            farcall.json(*job, *bare, env=standin | own_cache)
        with_curand = with_device_generator(standin) | own_cache
        farcall.json("reduce", "var,max", "--generator=xorwow", *bare[:3], env=with_curand)
        assert entries(own_cache) == cached


def test_includes_travel_to_nodes_that_cannot_see_them(cluster, standin):
    """Each host has a /tmp of its own."""
    header, source = "/tmp/my header.h", "/tmp/my kernel.c"
    cluster.output(["cp", ROOT / "examples/pi.c", header])
    cluster.output(["tee", source], input='#include "my header.h"\n')
    expected = cluster.farcall.json(*PI, "--device=cpu")["result"]
    for pool in (["-p", "gpu", "--device=gpu", "-j4"], ["-p", "cpu", "-j2"]):
        assert cluster.farcall.json(*PI, "--kernel", source, *pool)["result"] == expected


def test_c_that_a_gpu_lacks_is_never_queued_from_a_host_with_only_gcc(cluster, kernel):
    job = ["reduce", "max", "--count=9", "--kernel"]
    types = "typedef struct { double a, b; } vec; enum side { LEFT, RIGHT };"
    for body, words in [
        ("vec v = {1, 2}; v = (vec){3, 4}; out->x = v.b;", "compound literals"),
        ("vec v = {.b = 4}; out->x = v.b;", "designated initialisers"),
        ("enum side s = LEFT; s = 1 - s; out->x = 4 * s;", "invalid in C++"),
    ]:
        path = kernel(body, types)
        result = cluster.farcall(*job, path, "-p", "no-such-partition", "--gres=gpu:1")
        assert result.returncode == 2
        assert f"{path}:5:" in result.stderr
        assert words in result.stderr
    assert cluster.farcall(*job, path, "--device=cpu").stdout == "4.0\n"
    path = kernel("enum side new = (enum side)!isnan(INFINITY); out->x = new;", types)
    assert cluster.farcall(*job, path, "--device=gpu", "-p", "gpu", "--dry-run").returncode == 0


def test_a_syntax_error_is_never_queued(cluster, kernel):
    def next_job():
        return int(cluster.output(["srun", "printenv", "SLURM_JOB_ID"]))

    path, first = kernel("out->x = 1"), next_job()
    result = cluster.farcall("reduce", "sum", "--count=9", "--kernel", path, "-p", "gpu")
    assert result.returncode == 2
    assert f"{path}:5:" in result.stderr
    assert next_job() == first + 1
