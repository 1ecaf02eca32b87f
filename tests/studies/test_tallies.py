"""Tallies: their arithmetic, what they drop, and their way from workers through faults."""

import json
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from support.journals import PROGRESS, await_records, kill
from support.studies import numbers, run_with_a_killed_worker
from support.tasks import results, task_lines

# `small` fits a GPU's shared memory, and `large` does not.
TWO_TALLIES = (
    "FARCALL_OUTPUTS(cell, weight); FARCALL_TALLY(small, 2, 5); FARCALL_TALLY(large, 4000);"
)
ONE_DEPOSIT = """
    out->cell = farcall_below(rng, 10);
    out->weight = farcall_normal(rng);
    out->weight *= exp2(-60 + 85 * farcall_uniform(rng));
    farcall_add(out, small, out->cell, out->weight);
    farcall_add(out, large, 3990 + out->cell, out->weight);"""

HEAVY = (
    "FARCALL_TALLY(t, 200, 200);",
    "for (int k = 0; k < 20; k++) farcall_add(out, t, farcall_below(rng, 40000), 1);",
)


def test_a_cell_is_the_exact_sum_of_its_rounded_weights(everywhere, samples, kernel):
    job = [kernel(TWO_TALLIES, ONE_DEPOSIT), "--count=3000"]
    result, rows = everywhere("sum,mean", *job), samples(*job)
    units = [sum(round(Fraction(w) * 2**64) for c, w in rows if c == cell) for cell in range(10)]
    expected = np.array([float(Fraction(total, 2**64)) for total in units])
    assert np.array_equal(numbers(result["small"]["sum"]), expected.reshape(2, 5))
    assert np.array_equal(numbers(result["large"]["mean"])[3990:], expected / 3000)
    assert not numbers(result["large"]["sum"])[:3990].any()


def test_a_cells_error_is_the_scatter_of_its_replicates(everywhere, samples, kernel):
    job = [kernel(TWO_TALLIES, ONE_DEPOSIT), "--count=1600", "--offset=7"]
    found, rows = everywhere("stderr", *job)["small"], samples(*job)
    deposits = (rows[:, :1] == np.arange(10)) * rows[:, 1:]
    expected = stats.sem(deposits.reshape(-1, 16, 10).mean(axis=0))
    assert numbers(found["stderr"]).ravel() == pytest.approx(expected, rel=1e-9)


def test_the_errors_cover_the_truth_though_a_samples_deposits_go_together(reduce, kernel):
    body = "int cell = farcall_below(rng, 2000);"
    body += "for (int k = 0; k < 5; k++) farcall_add(out, t, cell, 1);"
    found = reduce("mean,stderr", kernel("FARCALL_TALLY(t, 2000);", body), "--count=4000003")
    tally = found["result"]["t"]
    scores = (numbers(tally["mean"]) - 5 / 2000) / numbers(tally["stderr"])
    assert stats.kstest(scores, stats.t(found["replicates"] - 1).cdf).pvalue > 1e-3


def test_what_is_dropped_is_counted_and_reported(farcall, everywhere, kernel):
    body = """uint64_t i = farcall_index(rng);
        farcall_add(out, t, 0, 1);
        farcall_add(out, t, 99, 0);
        if (i >= 3) farcall_add(out, t, i % 2 ? -0.5 : 2, 1);
        if (i == 4) farcall_add(out, t, NAN, 1);
        if (i >= 5 && i < 8) farcall_add(out, t, 1, i == 5 ? 0x1p31 : i == 6 ? NAN : -INFINITY);
        if (i == 8) farcall_add(out, t, 1, 0x1p-65);
        if (i == 9) farcall_add(out, t, 1, -nextafter(0x1p31, 0));"""
    job = ["sum", kernel("FARCALL_TALLY(t, 2);", body), "--count=300"]
    found = everywhere(*job)["t"]
    assert list(numbers(found["sum"])) == [300, -np.nextafter(2**31, 0)]
    assert found["dropped"] == {
        "outside": {"count": 298, "first_index": 3},
        "too_large": {"count": 3, "first_index": 5},
        "too_small": {"count": 1, "first_index": 8},
    }
    assert (
        "t: 298 deposits were dropped as outside" in farcall("reduce", *job, "--device=cpu").stderr
    )


@pytest.mark.unsanitized("its job would take minutes")
def test_a_sum_that_may_have_overflowed_fails(farcall, kernel):
    body = "for (int k = 0; k < 1 << 16; k++) farcall_add(out, t, 0, 0x1.fp30);"
    done = farcall(
        "reduce", "sum", kernel("FARCALL_TALLY(t, 1);", body), "--count=34000", timeout=100
    )
    assert (done.returncode, "may have overflowed" in done.stderr) == (1, True), done.stderr


@pytest.mark.unsanitized("it takes gigabytes")
@pytest.mark.long
def test_the_largest_tally_is_shared_by_threads(reduce, kernel):
    body = "farcall_add(out, t, (1 << 27) - 1 - farcall_index(rng) % 2 * 99999999, 0.75);"
    job = ["sum", kernel("FARCALL_TALLY(t, 512, 512, 512);", body), "--count=4e6"]
    reduce(*job, "-j1", "--threads=2", "-o", "t.npz")
    found = np.load("t.npz")["t.sum"].ravel()
    assert (found[-1], found[-100000000], found.sum()) == (1.5e6, 1.5e6, 3e6)


def test_a_large_tally_stays_on_its_worker_between_tasks(reduce, kernel, tmp_path):
    reduce("sum", kernel(*HEAVY), "--count=20000", "--chunk=100", "-j1", "--trace=trace.json")
    text = (tmp_path / "trace.json").read_text()
    assert text.count('"reduce sum"') >= 200
    assert 1 <= text.count('"sending results"') <= 20


@pytest.mark.unsanitized("its job would take minutes")
def test_what_a_killed_worker_held_is_counted_once(farcall, kernel):
    reply = run_with_a_killed_worker(farcall, "sum", kernel(*HEAVY), "--count=1e7")
    assert numbers(reply["result"]["t"]["sum"]).sum() == 20 * 1e7


@pytest.mark.unsanitized("its job would take minutes")
def test_a_journal_counts_each_sample_once(farcall, reduce, kernel, tmp_path):
    job = ["sum,stderr", kernel(*HEAVY), "--replicates=2"]
    process = farcall.popen("reduce", *job, "--count=1e12", "--device=cpu", "-j2", "--journal=j")
    await_records(tmp_path / "j", PROGRESS)
    kill(process)
    done = farcall(
        "reduce", *job, "--count=1e12", "--for=1ms", "--device=cpu", "--journal=j", "--json"
    )
    assert "starts again" not in done.stderr
    resumed = json.loads(done.stdout)
    assert resumed["count"] > 1e5
    assert resumed["result"] == reduce(*job, f"--count={resumed['count']}")["result"]


def test_a_gpu_keeps_its_tallies_through_a_command(farcall, standin, kernel):
    """A command makes the worker give up its context, in the middle of the reduction."""
    kernel(*HEAVY)
    job = {"reduce": "sum", "kernel": "kernel.c", "count": 600, "chunk": 10}
    lines = task_lines(job, *[{"exec": ["true"]}] * 20)
    done = farcall(
        "run", "-", "--json", "--device=gpu", "-j1", input=lines, env=standin, timeout=100
    )
    (reply,) = [line for line in results(done.stdout) if line["id"] == 1]
    assert numbers(reply["result"]["t"]["sum"]).sum() == 20 * 600


def test_a_goal_may_be_for_a_tally(reduce, kernel):
    job = kernel("FARCALL_TALLY(t, 4);", "farcall_add(out, t, farcall_below(rng, 4), 1);")
    reply = reduce("mean,stderr", job, "--until-stderr=1%")
    tally = reply["result"]["t"]
    assert reply["until"]["stopped"] == "stderr"
    assert 0.005 < max(numbers(tally["stderr"]) / numbers(tally["mean"])) < 0.01


def test_what_a_tally_cannot_do_is_refused(refusal, kernel):
    job = kernel("FARCALL_TALLY(t, 1 << 27);", "")
    assert "which have sum, mean and stderr but no max" in refusal("max", job)
    assert "have room for 2 replicates, not 3" in refusal("stderr", job, "--replicates=3")
    assert "has only tallies" in refusal(job, "-o", "x.npy", command="sample")
    other = kernel("FARCALL_OUTPUTS(x); FARCALL_TALLY(t, 1);", "farcall_outputs twin = *out;")
    assert "kernel.c:4: a kernel with a tally has just one" in refusal("sum", other)


def test_the_outputs_beside_a_tally_are_plain_memory(everywhere, kernel):
    body = """memset(out, 0, sizeof *out);
        ((double *)out)[1] = sizeof *out;
        farcall_add(out, t, 0, 3);"""
    result = everywhere(
        "mean", kernel("FARCALL_OUTPUTS(a, b); FARCALL_TALLY(t, 1);", body), "--count=9"
    )
    assert (result["a"]["mean"], result["b"]["mean"], numbers(result["t"]["mean"])[0]) == (0, 16, 3)
