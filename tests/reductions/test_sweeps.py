"""Sweeps, and kernels under sample, hist and --until-stderr."""

import json
import math
import shutil
import signal

import numpy as np
import pytest

from support.tasks import table_of

KERNEL = """\
#include <farcall/kernel.h>

FARCALL_PARAMS(scale, level);
FARCALL_OUTPUTS(x, over);

FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    out->x = p->scale * farcall_normal(rng);
    out->over = out->x > p->level;
    for (volatile int stuck = p->level == -1; stuck;)
        continue;
    if (p->level == -2)
        *(volatile int *)(uintptr_t)8 = 1;
}
"""
SUM_OF_A = ["reduce", "sum", "--count=1", "--expr=a"]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernel") / "tail.c"
    path.write_text(KERNEL)
    return f"--kernel={path}"


def replies_of(result, code=0):
    assert result.returncode == code, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("90:110:5", [90, 95, 100, 105, 110]),
        ("0:0.7:0.1", [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        ("0.3:-0.3:-0.2", [0.3, 0.1, -0.1, -0.3]),
        ("0:1:0.3", [0, 0.3, 0.6, 0.9]),
        (f"0:1:{1 / 3}", [0, 1 / 3, 2 / 3, 1]),
        ("1e9:1000000000.3:0.1", [1e9, 1000000000.1, 1000000000.2, 1000000000.3]),
        ("1e-30:3e-30:1e-30", [1e-30, 2e-30, 3e-30]),
        ("5:5:1", [5]),
        ("3,-1,3,10:30:10", [3, -1, 3, 10, 20, 30]),
    ],
)
def test_lists_and_ranges(farcall, text, values):
    replies = replies_of(farcall(*SUM_OF_A, "--json", "--param", f"a={text}"))
    assert [reply["params"]["a"] for reply in replies] == values
    assert [reply["result"]["sum"] for reply in replies] == values


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--param=a=1:2"], "LO:HI:STEP"),
        (["--param=a=1:2:1:4"], "LO:HI:STEP"),
        (["--param=a=1:2:0"], "a step of 0 does not move"),
        (["--param=a=1e20:2e20:1"], "does not move"),
        (["--param=a=2:1:1"], "leads away"),
        (["--param=a=1,,2"], "not a finite number"),
        (["--param=a=0:1e12:1"], "at most 100000 points"),
        (["--param=a=1:1000:1", "--param=b=1:101:1"], "101000 points"),
        (["--param=a=1", "--param=c=1,2"], "unknown parameter 'c'"),
        (["--param=a=1,2", "--csv", "--json"], "not both"),
    ],
)
def test_bad_sweeps_are_refused(farcall, flags, words):
    result = farcall(*SUM_OF_A, *flags)
    assert result.returncode == 2
    assert words in result.stderr


def test_the_later_param_wins(farcall):
    assert farcall(*SUM_OF_A, "--param=a=1,2", "--param=a=7").stdout == "7.0\n"
    swept = farcall(*SUM_OF_A, "--param=a=7", "--param=a=1,2")
    assert swept.stdout.split() == ["a", "sum", "1.0", "1.0", "2.0", "2.0"]


def test_each_point_is_the_single_job_on_either_device(farcall, kernel, standin):
    job = ["reduce", "mean,argmax", kernel, "--count=5001", "--offset=9", "--seed=4"]
    sweep = [*job, "--json", "--param=level=0,1", "--param=scale=1:2:0.5", "-j2"]
    replies = replies_of(farcall(*sweep))
    points = [{"scale": scale, "level": level} for level in (0, 1) for scale in (1, 1.5, 2)]
    assert [reply["params"] for reply in replies] == points
    single = farcall.json(*job, "--param=level=1", "--param=scale=1.5")
    assert replies[4]["result"] == single["result"]
    on_cuda = replies_of(farcall(*sweep, "--device=gpu", env=standin))
    assert [reply["result"] for reply in on_cuda] == [reply["result"] for reply in replies]


def test_many_points_compile_no_more_than_one(farcall, tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text(f'#!/bin/sh\necho run >>"$0.log"\nexec {shutil.which("cc")} "$@"\n')
    compiler.chmod(0o700)
    runs = []
    for values in ("1", "1:600:1"):
        env = {"FARCALL_CC": compiler, "XDG_CACHE_HOME": tmp_path / str(len(runs))}
        rows = table_of(farcall(*SUM_OF_A, "--csv", f"--param=a={values}", env=env))
        runs.append((tmp_path / "cc.log").read_text())
        (tmp_path / "cc.log").unlink()
    assert [float(row["sum"]) for row in rows] == list(range(1, 601))
    assert runs[0] == runs[1]


@pytest.mark.sanitized
def test_the_table_and_csv_hold_the_json(farcall, kernel):
    job = ["reduce", "mean,hist", "--bins=0:1:2", kernel, "--count=1000"]
    job += ["--param=scale=1,3", "--param=level=1"]
    last = replies_of(farcall(*job, "--json"))[1]["result"]
    lines = farcall(*job).stdout.splitlines()
    assert lines[0].split() == ["scale", "x.mean", "over.mean"]
    assert list(map(float, lines[2].split())) == [3, last["x"]["mean"], last["over"]["mean"]]
    assert "over at scale=3.0" in lines
    row = table_of(farcall(*job, "--csv"))[1]
    assert (float(row["x.mean"]), row["count"]) == (last["x"]["mean"], "1000")
    bins = [int(row[f"x.hist.{name}"]) for name in ("below", 0, 1, "above")]
    hist = last["x"]["hist"]
    assert bins == [hist["below"], *hist["counts"], hist["above"]]


def test_csv_has_no_formula_and_no_repeated_heading(farcall):
    job = ["reduce", "min", "--count=1", "--expr=min/count", "--csv"]
    result = farcall(*job, "--param=min=-1,0", "--param=count=0,2")
    assert result.stdout.splitlines() == [
        "param.min,param.count,min,count",
        "-1.0,0.0, -inf,1",
        "-1.0,2.0,-0.5,1",
        "0.0,0.0,nan,1",
        "0.0,2.0,0.0,1",
    ]
    assert "min=0.0, count=0.0: 1 of the samples are NaN or infinite" in result.stderr


def test_a_point_that_crashes_or_hangs_fails_alone(farcall, kernel):
    job = ["reduce", "mean", kernel, "--count=100", "--param=scale=1"]
    replies = replies_of(farcall(*job, "--param=level=-2,0,1", "--json"), code=1)
    assert [reply.get("error", {}).get("code") for reply in replies] == ["crashed", None, None]
    assert replies[0]["params"]["level"] == -2
    result = farcall(*job, "--param=level=0,-1,1", "--timeout=2s", "--csv")
    assert result.returncode == 1
    assert [row["status"] for row in table_of(result)] == ["ok", "timed_out", "ok"]
    assert "error: level=-1.0: " in result.stderr


def test_an_interrupted_sweep_prints_the_points_it_has(farcall):
    job = ["reduce", "sum", "--count=1e7", "--expr=u0/a", "--param=a=0:9999:1", "--csv"]
    process = farcall.popen(*job)
    assert "a=0.0: " in next(line for line in process.stderr if "infinite" in line)
    process.send_signal(signal.SIGINT)
    assert process.stdout.read().startswith("a,sum,count\n0.0,inf,10000000\n")
    assert process.wait(30) == 130


def test_a_kernels_file_has_a_column_for_each_output(farcall, kernel, standin, tmp_path):
    job = [kernel, "--count=3001", "--offset=5", "--param=scale=2", "--param=level=1"]
    reply = farcall.json("sample", "-o", tmp_path / "cpu.npy", *job, "-j2")
    values = np.load(tmp_path / "cpu.npy")
    assert (values.shape, values.dtype, reply["outputs"]) == ((3001, 2), float, ["x", "over"])
    assert np.array_equal(values[:, 1], values[:, 0] > 1)
    result = farcall.json("reduce", "sum,hist", "--bins=-2:2:8", *job)["result"]
    assert result["x"]["sum"] == math.fsum(values[:, 0])
    assert result["x"]["hist"]["counts"] == np.histogram(values[:, 0], 8, (-2, 2))[0].tolist()
    farcall.json("sample", "-o", tmp_path / "gpu.npy", *job, "--device=gpu", env=standin)
    assert (tmp_path / "gpu.npy").read_bytes() == (tmp_path / "cpu.npy").read_bytes()


def test_an_expressions_file_is_flat_and_takes_no_sweep(farcall, tmp_path):
    job = ["sample", "-o", tmp_path / "a.npy", "--expr=a*i", "--offset=10", "--count=1e6"]
    farcall.json(*job, "--param=a=2")
    assert np.array_equal(np.load(tmp_path / "a.npy"), 2 * np.arange(10, 1000010))
    result = farcall(*job, "--param=a=2,3")
    assert result.returncode == 2
    assert "give one value" in result.stderr


def test_until_stderr_waits_for_every_output_at_each_point(farcall, kernel):
    job = ["reduce", "stderr", kernel, "--until-stderr=0.003", "--param=level=0", "--json"]
    narrow, wide = replies_of(farcall(*job, "--param=scale=0.01,1", "-j3"))
    assert (narrow["count"], wide["count"]) == (28672, 114688)
    assert narrow["result"]["over"]["stderr"] < 0.003 > wide["result"]["x"]["stderr"]


def test_a_rare_event_is_not_taken_for_a_constant(farcall):
    reply = farcall.json("reduce", "sum", "--expr=i==500000", "--until-stderr=0.01")
    assert (reply["result"]["sum"], reply["count"]) == (1, 2**19)
