"""The oldest NVRTC that the manual promises.

FARCALL_TEST_OLD_TOOLKITS adds real ones to the stand-in, as folders between colons."""

import os

import pytest

from support import BUILD, ROOT

REAL = [folder for folder in os.environ.get("FARCALL_TEST_OLD_TOOLKITS", "").split(":") if folder]
JOBS = {
    "built-in": ("mean,var,argmin", "--dist=normal"),
    "histogram": ("hist", "--bins=0:1:4", "--dtype=f32"),
    "kernel": ("mean,stderr", "--kernel", ROOT / "examples/pi.c"),
    "math": ("mean", "--expr", "erf(z0) + pow(u0, u1) + lgamma(u2)"),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("home", [BUILD / "tests/oldnvrtc", *REAL], ids=os.path.basename)
def test_it_compiles_kernels_that_give_the_cpus_bits(farcall, standin, home, job):
    command = ("reduce", *JOBS[job], "--count=1000", "-j1")
    on_gpu = ("--device=gpu", "--cuda-home", home)
    (worker,) = farcall.json("devices", "-j1", *on_gpu, env=standin)["workers"]
    assert worker["toolkit"]["path"].startswith(str(home))
    expected = farcall.json(*command, "--device=cpu")["result"]
    assert farcall.json(*command, *on_gpu, env=standin)["result"] == expected


@pytest.mark.parametrize("command", ["reduce", "sample"])
def test_a_built_in_kernel_that_does_not_compile_blames_the_toolkit(
    farcall, standin, tmp_path, command
):
    job = ("reduce", "sum") if command == "reduce" else ("sample", "-o", tmp_path / "samples.npy")
    on_gpu = ("--device=gpu", "--cuda-home", BUILD / "tests/oldnvrtc")
    env = {**standin, "OLD_NVRTC_FINDS_ERRORS": "1", "XDG_CACHE_HOME": str(tmp_path / "empty")}
    failed = farcall(*job, "--count=10", "-j1", *on_gpu, env=env)
    assert failed.returncode == 3
    assert "Name another toolkit with --cuda-home" in failed.stderr
