"""Medians, quantiles and tail means, against NumPy on the samples themselves."""

import json
import math
from functools import partial

import numpy as np
import pytest

from support import wait_until
from support.journals import PROGRESS, RESULT, count
from support.studies import numbers

LEVELS = [0, 1e-7, 0.1, 0.25, 0.5, 0.5, 0.975, 0.999, 1]
ASKED = ["median,quantile,tailmean", "--at=" + ",".join(map(str, LEVELS))]

EXPRESSIONS = {
    "smooth": "z0",
    "with an atom": "fmax(z0, 0)",
    "with few values": "floor(3*u0) - 1",
    "over all scales": "copysign(exp(200*z0), z1)",
    "crowded": "1 + 1e-14*u0",
    "constant": "-2.5",
    "sorted": "i",
}


def assert_equals_numpys(found, x):
    quantiles = np.quantile(x, LEVELS)
    assert float(numbers(found["median"])) == np.median(x)
    assert list(numbers(found["quantile"])) == list(quantiles)
    tails = [math.fsum(x[x >= q]) / np.sum(x >= q) for q in quantiles]
    assert numbers(found["tailmean"]) == pytest.approx(tails, rel=3e-16)


@pytest.mark.parametrize("expression", EXPRESSIONS.values(), ids=EXPRESSIONS)
@pytest.mark.parametrize("size", [1, 2, 1001, 2**21 + 2])
def test_they_equal_numpys(reduce, samples, expression, size):
    job = [f"--expr=fmax(fmin({expression}, 1e300), -1e300)", f"--count={size}"]
    assert_equals_numpys(reduce(*ASKED, *job, "-j2")["result"], samples(*job))


@pytest.mark.parametrize("stream", [["--dist=normal", "--mean=3"], ["--dtype=f64", "--seed=2^40"]])
def test_streams_have_them(everywhere, samples, stream):
    job = [*stream, "--count=3001", "--offset=2^33"]
    assert_equals_numpys(everywhere(*ASKED, *job), samples(*job))


def test_few_samples_take_one_pass(reduce):
    reply = reduce("median", "--expr=z0", "--count=2^21", "--chunk=2^18", "-j1")
    assert reply["workers"][0]["tasks"] <= 8 + 4  # with those that collect what was held


def test_arrays_take_passes_on_every_device(everywhere, samples, kernel):
    """With 4096 columns, the first pass keeps no more than 512 samples."""
    body = "for (int k = 0; k < 3; k++) out->x[k] = fmax(farcall_normal(rng), k - 2);"
    job = [kernel("FARCALL_OUTPUTS(x[4096]);", body), "--count=520"]
    found = everywhere(*ASKED, *job, gpus=1)["x"]
    assert np.array_equal(numbers(found["quantile"]), np.quantile(samples(*job), LEVELS, axis=0))


def test_many_intervals_share_a_pass(reduce, samples, kernel):
    body = "for (int k = 0; k < 2048; k++) out->x[k % 2][k / 2] = farcall_normal(rng);"
    job = [kernel("FARCALL_OUTPUTS(x[2][1024]);", body), "--count=3000"]
    found = numbers(reduce(*ASKED, *job)["result"]["x"]["quantile"])
    assert np.array_equal(found, np.quantile(samples(*job).reshape(-1, 2, 1024), LEVELS, axis=0))


def test_a_nan_spreads_and_infinities_have_their_place(reduce):
    spoilt = reduce("median", "--expr=i == 7 ? NAN : i", "--count=100")["result"]
    assert np.isnan(numbers(spoilt["median"]))
    assert spoilt["nonfinite"] == {"count": 1, "first_index": 7}
    job = ["quantile", "--at=0,0.1,0.5,1", "--expr=i == 0 ? -INFINITY : 1/(4 - i)", "--count=5"]
    assert list(numbers(reduce(*job)["result"]["quantile"])) == [-np.inf, -np.inf, 0.5, np.inf]


def test_a_job_that_ends_itself_has_them(reduce, samples):
    for goal in (1e-2, 1e-3):
        reply = reduce(*ASKED, "--expr=z0", f"--until-stderr={goal}")
        assert_equals_numpys(reply["result"], samples("--expr=z0", f"--count={reply['count']}"))


def has_saved_or_ended(process, journal, before):
    return process.poll() is not None or count(journal, PROGRESS) > before


@pytest.mark.unsanitized("its job would take minutes")
@pytest.mark.long
def test_a_journal_resumes_a_later_pass(farcall, reduce, tmp_path):
    job = [*ASKED, "--expr=lgamma(1 + pow(u0, u1)) * tgamma(1 + u2)", "--count=3e7"]
    command = ["reduce", *job, "--device=cpu", "--threads=1", "-j1", "--journal=j", "--json"]
    journal, later_kills = tmp_path / "j", 0
    while True:
        process, before = farcall.popen(*command), count(journal, PROGRESS)
        wait_until(partial(has_saved_or_ended, process, journal, before), 60, "more progress")
        if process.poll() is not None or count(journal, RESULT):
            break
        process.kill()
        assert "starts again" not in process.communicate()[1]
        later_kills += b"\xa4pass" in journal.read_bytes()
    output, errors = process.communicate()
    assert later_kills >= 1
    assert "starts again" not in errors
    assert json.loads(output)["result"] == reduce(*job)["result"]


def test_a_journal_is_extended_past_what_one_pass_keeps(reduce):
    for size in (1000, 5000, 3e6):
        job = [*ASKED, "--expr=z0", f"--count={size}"]
        assert reduce(*job, "--journal=j")["result"] == reduce(*job)["result"]


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (["quantile"], "quantile needs --at"),
        (["tailmean"], "tailmean needs --at"),
        (["median", "--at=0.5"], "--at is only for quantile and tailmean"),
        (["quantile", "--at=99"], "each level is a number from 0 to 1"),
        (["median", "--engine=curand"], "--engine curand has no quantiles"),
    ],
)
def test_what_cannot_be_answered_is_refused(refusal, job, words):
    assert words in refusal(*job)
