"""What `farcall reduce` prints, against cuRAND itself."""

import json
import math
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from support import curand

ANSWERS = json.loads((Path(__file__).parent / "curand_answers.json").read_text())["streams"]
TOLERANCE = {"f32": 1e-5, "f64": 1e-13}


def reduce(farcall, operations, *more, **options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    return farcall.json("reduce", operations, *flags, *more)["result"]


@pytest.mark.parametrize("known", ANSWERS, ids=lambda k: f"{k['dist']}-{k['dtype']}-{k['seed']}")
def test_known_answers(farcall, known):
    stream = {key: known[key] for key in ("dist", "dtype", "seed")}
    allowed = 0 if known["dist"] == "uniform" else TOLERANCE[known["dtype"]]
    got = reduce(farcall, "sum,min,max", **stream, offset=known["offset"], count=known["count"])
    # The typical element is far closer than the worst.
    assert abs(got["sum"] - known["sum"]) <= allowed / 100 * known["count"]
    assert abs(got["min"] - known["min"]) <= allowed
    assert abs(got["max"] - known["max"]) <= allowed
    for k, element in enumerate(known["first"]):
        alone = reduce(farcall, "sum", **stream, offset=known["offset"] + k, count=1)
        assert abs(alone["sum"] - element) <= allowed


def random_jobs(seed):
    rng = random.Random(seed)
    for count in (1, 2, 3, rng.randrange(4, 1000), rng.randrange(1000, 600_000)):
        offset = rng.choice([0, rng.randrange(2**19), 2**32 - count // 2, rng.randrange(2**60)])
        yield {"seed": rng.getrandbits(64), "offset": offset, "count": count}


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_every_operation_on_uniforms_equals_live_curand(farcall, toolkit, dtype):
    for job in random_jobs(random.getrandbits(64)):
        values = curand.elements(toolkit, **job, dtype=dtype)
        total, var = curand.exact_moments(values)
        everything = "sum,mean,var,std,stderr,min,max,argmin,argmax,hist"
        got = reduce(farcall, everything, "-j2", **job, dtype=dtype, bins="0.25:0.75:8")
        assert (got["sum"], got["mean"]) == (float(total), float(total / len(values))), job
        assert (got["min"], got["max"]) == (values.min(), values.max()), job
        assert got["argmin"] == job["offset"] + int(values.argmin()), job
        assert got["argmax"] == job["offset"] + int(values.argmax()), job
        assert got["hist"] == {
            "low": 0.25,
            "high": 0.75,
            "counts": np.histogram(values, 8, (0.25, 0.75))[0].tolist(),
            "below": (values < 0.25).sum(),
            "above": (values > 0.75).sum(),
        }, job
        if var is None:
            assert got["var"] == {"$float": "nan"}
        else:
            assert (got["var"], got["std"]) == (float(var), math.sqrt(var)), job
            assert got["stderr"] == math.sqrt(var / len(values)), job


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_normals_are_close_to_live_curand(farcall, toolkit, dtype):
    for job in random_jobs(random.getrandbits(64)):
        values = curand.elements(toolkit, **job, dist="normal", dtype=dtype)
        got = reduce(farcall, "mean,min,max", **job, dist="normal", dtype=dtype)
        expected = {"mean": math.fsum(values) / len(values), "min": min(values), "max": max(values)}
        assert got == pytest.approx(expected, abs=TOLERANCE[dtype], rel=0), job


@pytest.mark.timeout(600)
@pytest.mark.long
def test_a_count_past_32_bits_equals_live_curand(farcall, toolkit):
    job = {"seed": random.getrandbits(64), "offset": 5, "count": 2**32 + random.randrange(10**6)}
    # A piece's sum has at most 33 + 18 bits, so float64 adds it exactly.
    total = sum(Fraction(piece.sum()) for piece in curand.pieces(toolkit, **job))
    assert reduce(farcall, "sum", **job) == {"sum": float(total)}, job


def test_mean_and_stddev_shape_the_lognormal(farcall):
    got = reduce(farcall, "mean,stderr", dist="lognormal", mean=-0.5, stddev=0.25, count="1e7")
    assert abs(got["mean"] - math.exp(-0.5 + 0.25**2 / 2)) < 4 * got["stderr"] < 1e-3


def test_samples_that_overflow_are_counted_and_located(farcall):
    job = ["--dist=lognormal", "--stddev=40", "--count=1000", "--offset=7"]
    done = farcall("reduce", "sum,argmax", "--json", *job)
    got = json.loads(done.stdout)["result"]
    assert got["sum"] == {"$float": "inf"}
    assert got["nonfinite"]["count"] > 0
    assert got["nonfinite"]["first_index"] == got["argmax"]
    plain = farcall("reduce", "sum", *job)
    assert (plain.returncode, plain.stdout) == (0, "inf\n")
    assert f"the first is at index {got['argmax']}" in plain.stderr
