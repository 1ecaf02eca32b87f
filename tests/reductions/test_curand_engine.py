"""--engine curand, held against one unsplit call to the real library."""

import math

import numpy as np
import pytest

from support import curand

ROW = 2**18
STREAMS = [
    (generator, dist, dtype)
    for generator in ("philox", "xorwow")
    for dist in ("uniform", "normal", "lognormal")
    for dtype in ("f32", "f64")
]


def flags_and_values(toolkit, generator, dist, dtype, offset, count):
    shape = {} if dist == "uniform" else {"mean": 0.25, "stddev": 1.5}
    seed = 2**63 + 42
    named = shape | {"generator": generator, "dist": dist, "dtype": dtype, "seed": seed}
    named |= {"engine": "curand", "offset": offset, "count": count}
    values = curand.generate(toolkit, generator, dist, dtype, seed, offset + count, **shape)
    return [f"--{name}={value}" for name, value in named.items()], values[offset:]


def assert_reduces(farcall, flags, values, offset, **options):
    reply = farcall.json("reduce", "sum,min,argmax,hist", "--bins=0:1:4", *flags, **options)
    result = reply["result"]
    assert result["sum"] == math.fsum(values.tolist())
    assert result["min"] == values.min()
    assert result["argmax"] == offset + values.argmax()
    assert result["hist"]["counts"] == np.histogram(values, 4, (0, 1))[0].tolist()
    return reply


@pytest.mark.parametrize(("generator", "dist", "dtype"), STREAMS)
def test_any_split_gives_the_values_of_one_call(farcall, toolkit, tmp_path, generator, dist, dtype):
    flags, values = flags_and_values(toolkit, generator, dist, dtype, ROW + 1001, 3 * ROW + 2)
    farcall.json("sample", "-o", tmp_path / "a.npy", *flags, "-j2", "--chunk", 150001)
    assert np.load(tmp_path / "a.npy").tobytes() == values.tobytes()


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_threads_reduce_the_values_of_one_call(farcall, toolkit, dtype):
    flags, values = flags_and_values(toolkit, "xorwow", "normal", dtype, 7, 7 * ROW)
    reply = assert_reduces(farcall, [*flags, "--threads=3", "--chunk=2e6"], values, 7)
    assert (reply["engine"], reply["generator"]) == ("curand", "xorwow")


@pytest.mark.parametrize(("dtype", "end"), [("f32", 2**64 - 1), ("f64", 2**63)])
def test_philox_is_the_fused_stream_up_to_the_last_offset(farcall, toolkit, dtype, end):
    job = ["reduce", "sum,argmin", "--dtype", dtype, "--count", ROW + 5, "--offset", end - ROW - 5]
    assert farcall.json(*job, "--engine=curand")["result"] == farcall.json(*job)["result"]


@pytest.mark.parametrize(("dtype", "offset"), [("f32", 2**32), ("f64", 2**31), ("f64", 2**62)])
def test_a_far_jump_lands_where_xorwow_runs_on_to(farcall, toolkit, tmp_path, dtype, offset):
    job = ["sample", "--generator=xorwow", "--dist=normal", "--dtype", dtype, "--threads=1"]
    farcall.json(*job, "-o", tmp_path / "through.npy", "--offset", offset - 9, "--count", 9009)
    farcall.json(*job, "-o", tmp_path / "jumped.npy", "--offset", offset, "--count", 9000)
    assert np.array_equal(np.load(tmp_path / "through.npy")[9:], np.load(tmp_path / "jumped.npy"))


@pytest.mark.parametrize("stream", [("xorwow", "normal", "f64"), ("philox", "uniform", "f32")])
def test_the_device_path_on_the_stand_ins(farcall, toolkit, standin, tmp_path, stream):
    flags, values = flags_and_values(toolkit, *stream, ROW - 1001, ROW + 5002)
    flags += ["--device=gpu", "--chunk=200003"]
    env = curand.with_device_generator(standin)
    reply = assert_reduces(farcall, flags, values, ROW - 1001, env=env)
    assert {worker["device"] for worker in reply["workers"]} == {"gpu"}
    farcall.json("sample", "-o", tmp_path / "a.npy", *flags, env=env)
    assert np.load(tmp_path / "a.npy").tobytes() == values.tobytes()


def test_a_task_larger_than_the_device_buffer(farcall, toolkit, standin):
    job = ["reduce", "argmax", "--dtype=f64", "--offset=5", "--count=17e6", "--chunk=17e6"]
    env = curand.with_device_generator(standin) | {"FAKEGPU_MEMORY": 130 << 20}
    on_device = farcall.json(*job, "--engine=curand", "--device=gpu", env=env)
    assert on_device["result"] == farcall.json(*job)["result"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("offset", "other values in pieces than in one call"),
        ("seed", "other uniforms than on the host"),
        ("start", "failed to start on the GPU"),
    ],
)
def test_a_device_generator_that_cannot_be_right_is_refused(
    farcall, standin, tmp_path, fault, words
):
    env = curand.with_device_generator(standin) | {"FAKECURAND_FAULT": fault}
    job = ["sample", "-o", tmp_path / "a.npy", "--count=10", "--engine=curand", "--device=gpu"]
    result = farcall(*job, env=env)
    assert result.returncode == 1
    assert words in result.stderr
    assert "--device cpu" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_curand_too_new_for_the_driver_is_passed_over(farcall, standin, toolkit):
    job = ["reduce", "sum", "--count=10", "--generator=xorwow", "--device=gpu", "-j1"]
    result = farcall(*job, "--cuda-home", toolkit, env=standin | {"FAKEGPU_DRIVER": "11040"})
    assert result.returncode == 1
    assert "too new for this driver, which is for CUDA 11.4" in result.stderr


def test_a_missing_curand_is_named(farcall, tmp_path):
    result = farcall("reduce", "sum", "--count=10", "--generator=xorwow", "--cuda-home", tmp_path)
    assert result.returncode == 1
    assert f"libcurand.so.10) was not found under {tmp_path}" in result.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--generator=xorwow", "--engine=fused"], "has only Philox"),
        (["--engine=curand", "--dtype=f64", f"--offset={2**63 - 9}"], f"offset is {2**63 - 10}"),
        (["--generator=mtgp32"], "philox|xorwow"),
    ],
)
def test_what_cannot_be_right_is_refused(farcall, flags, words):
    result = farcall("reduce", "sum", "--count=10", *flags)
    assert result.returncode == 2
    assert words in result.stderr
