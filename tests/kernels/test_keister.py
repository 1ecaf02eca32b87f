"""Keister's integral by Sobol's points: its stated error, and its bits."""

import json
import os
import signal

import numpy as np
import pytest
from scipy import integrate, special, stats

from support import ROOT
from support.processes import LocalPool
from support.tasks import results, task_lines

KERNEL = ROOT / "examples/keister.c"
JOB = ["mean,stderr", "--kernel", KERNEL, "--param=dimensions=3", "--generator=sobol"]
IN_THREE_DIMENSIONS = 2.168309102165


def by_quadrature(dimensions):
    sphere = 2 * np.pi ** (dimensions / 2) / special.gamma(dimensions / 2)
    radial, _ = integrate.quad(lambda r: np.cos(r) * np.exp(-r * r) * r ** (dimensions - 1), 0, 12)
    return sphere * radial


@pytest.fixture
def over_seeds(farcall):
    """Gives the means and the stated errors in three dimensions."""

    def run(seeds, **options):
        task = {"reduce": "mean,stderr", "kernel": KERNEL, "param": {"dimensions": 3}} | options
        tasks = task_lines(*(task | {"seed": seed} for seed in range(seeds)))
        done = farcall("run", "-", "--json", "--device=cpu", "-j1", input=tasks)
        assert done.returncode == 0, done.stderr
        answers = [line["result"]["integral"] for line in results(done.stdout)]
        assert len(answers) == seeds
        return np.array([[answer["mean"], answer["stderr"]] for answer in answers]).T

    return run


@pytest.mark.parametrize("replicates", [4, 16])
def test_the_stated_error_covers_the_truth_as_often_as_it_should(over_seeds, replicates):
    seeds = 1000
    means, errors = over_seeds(
        seeds, generator="sobol", replicates=replicates, count=replicates * 512
    )
    scores = (means - IN_THREE_DIMENSIONS) / errors
    for level in (0.5, 0.8, 0.95, 0.99):
        covered = np.sum(np.abs(scores) <= stats.t.ppf((1 + level) / 2, replicates - 1))
        assert stats.binomtest(covered, seeds, level).pvalue > 1e-3, (level, covered)
    assert abs(means.mean() - IN_THREE_DIMENSIONS) < 4 * stats.sem(means)


def test_the_error_is_far_below_that_of_random_points(over_seeds):
    def true_error(**options):
        means, _ = over_seeds(20, count=2**17, **options)
        return np.sqrt(np.mean((means - IN_THREE_DIMENSIONS) ** 2))

    assert true_error(generator="sobol") < true_error() / 15


@pytest.mark.parametrize("dimensions", [1, 3, 9, 25])
def test_the_mean_is_what_quadrature_gives(farcall, dimensions):
    job = [*JOB, f"--param=dimensions={dimensions}", "--count=2^16", "--device=cpu"]
    found = farcall.json("reduce", *job)["result"]["integral"]
    assert abs(found["mean"] - by_quadrature(dimensions)) < 4 * found["stderr"]
    assert found["stderr"] < 0.005 * abs(found["mean"])


def test_the_error_is_the_scatter_of_the_replicates(farcall, tmp_path):
    job = [*JOB[1:], "--replicates=5", "--count=5000", "--offset=3", "--device=cpu"]
    farcall.json("sample", *job, "-o", tmp_path / "samples.npy")
    means = np.load(tmp_path / "samples.npy").reshape(-1, 5).mean(axis=0)
    reply = farcall.json("reduce", JOB[0], *job)
    assert (reply["generator"], reply["replicates"]) == ("sobol", 5)
    assert reply["result"]["integral"]["stderr"] == pytest.approx(stats.sem(means), rel=1e-9)


def test_the_bits_are_the_same_everywhere(everywhere):
    found = everywhere(*JOB, "--count=4099", "--offset=13", "--seed=7")["integral"]
    assert abs(found["mean"] - IN_THREE_DIMENSIONS) < 4 * found["stderr"]


@pytest.mark.unsanitized("its job would take minutes")
def test_the_bits_are_the_same_after_a_killed_worker(farcall):
    job = ["reduce", *JOB, "--count=2^24", "--device=cpu", "--threads=1", "-j2"]
    undisturbed = farcall.json(*job)
    process = farcall.popen(*job, "--json")
    os.kill(LocalPool(process, 2).supervisors[1], signal.SIGKILL)
    output, errors = process.communicate(timeout=100)
    assert process.returncode == 0, errors
    reply = json.loads(output)
    assert reply["retries"] >= 1
    assert reply["result"] == undisturbed["result"]
