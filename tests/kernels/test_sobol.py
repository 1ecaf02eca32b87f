"""--generator sobol: the points, their scrambles, and their bits on every device."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

from support import ROOT, curand

DIMENSIONS = 1024
SOBOL = "--generator=sobol"
ALL = "sum,var,min,max,argmin,argmax"

# No option turns the scramble off, so this calls the header's own functions. Sample i is dimension
# i % 1024 of point first + step * (i / 1024).
UNSCRAMBLED = """uint64_t i = farcall_index(rng);
uint64_t point = (uint64_t)p->first + (uint64_t)p->step * (i / 1024);
uint32_t code = fc_sobol_code(point * FC_SOBOL_REPLICATES);
out->x = fc_reverse_bits(fc_sobol_digits(i % 1024, code));"""

FOUR_DRAWS = """FARCALL_PARAMS(skipped);
FARCALL_OUTPUTS(a, b, c, d);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    for (int k = 0; k < p->skipped; k++)
        farcall_u32(rng);
    out->a = farcall_uniform(rng);
    out->b = farcall_uniform(rng);
    out->c = farcall_uniform(rng);
    out->d = farcall_uniform(rng);
}
"""

EACH_KIND = """FARCALL_OUTPUTS(uniform, uniformf, word, normal, normalf, next);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    farcall_rng copies[5] = {*rng, *rng, *rng, *rng, *rng};
    out->uniform = farcall_uniform(&copies[0]);
    out->uniformf = farcall_uniformf(&copies[1]);
    out->word = farcall_u32(&copies[2]);
    out->normal = farcall_normal(&copies[3]);
    out->normalf = farcall_normalf(&copies[4]);
    double next = farcall_uniform(&copies[0]);
    for (int k = 1; k < 5; k++)
        out->next += farcall_uniform(&copies[k]) == next;
}
"""

# Neighbouring samples differ in the number and kinds of their draws, and some pass the last
# dimension. The cast to int and back makes gcc build it with -ftrapping-math.
STEERED = """int draws = (int)(1100 * farcall_uniform(rng));
out->x = draws;
for (int k = 0; k < draws; k++) {
    int kind = (farcall_index(rng) + k) % 4;
    out->x += kind == 0   ? farcall_uniform(rng)
              : kind == 1 ? farcall_uniformf(rng)
              : kind == 2 ? farcall_normal(rng)
                          : farcall_normalf(rng);
}"""


@pytest.fixture
def sample(farcall, tmp_path):
    def run(*args):
        path = tmp_path / "samples.npy"
        farcall.json("sample", SOBOL, "-o", path, "--device=cpu", "-j1", *args)
        return np.load(path)

    return run


@pytest.fixture
def unscrambled(sample, kernel):
    path = kernel(UNSCRAMBLED, "FARCALL_PARAMS(first, step);")

    def run(first, step, count):
        job = [f"--param=first={first}", f"--param=step={step}", f"--count={count * DIMENSIONS}"]
        return sample("--kernel", path, *job).reshape(count, DIMENSIONS)

    return run


@pytest.fixture
def four_draws(sample, tmp_path):
    """Gives an array with the axes point, replicate and draw."""
    path = tmp_path / "four.c"
    path.write_text(FOUR_DRAWS)

    def run(points, *args, replicates=16, skipped=0):
        job = [f"--replicates={replicates}", f"--param=skipped={skipped}", *args]
        made = sample("--kernel", path, f"--count={points * replicates}", *job)
        return made.reshape(points, replicates, 4)

    return run


def test_the_numbers_are_what_their_script_prints():
    printed = subprocess.check_output([sys.executable, ROOT / "scripts/sobol_numbers.py"])
    assert printed == (ROOT / "worker/kernel/sobol_numbers.inc").read_bytes()


def test_unscrambled_points_are_those_of_scipy(unscrambled):
    reference = stats.qmc.Sobol(DIMENSIONS, scramble=False, bits=32)
    assert np.array_equal(unscrambled(0, 1, 512), reference.random(512) * 2**32)
    # Beyond 2^13 points every dimension has used up its initial numbers.
    later = [reference.random(512)[0] * 2**32 for _ in range(64)]
    assert np.array_equal(unscrambled(512, 512, 64), later)


@pytest.mark.parametrize("first", [0, 0x5555_5540, 0xAAAA_AAA0, 0x9E37_79B9, 2**32 - 65])
def test_unscrambled_points_are_those_of_curand(unscrambled, toolkit, first):
    """The code of point 0xAAAAAAAA has every bit set."""
    expected = curand.sobol_words(toolkit, DIMENSIONS, first, 64)
    assert np.array_equal(unscrambled(first, 1, 64), expected)


def count_boxes(points, x_bits, y_bits):
    """How many points lie in each box of a grid, in order of size."""
    boxes = np.floor(points[:, 0] * 2**x_bits) * 2**y_bits + np.floor(points[:, 1] * 2**y_bits)
    return sorted(np.bincount(boxes.astype(int), minlength=2 ** (x_bits + y_bits)))


@pytest.mark.parametrize(("replicates", "skipped"), [(16, 0), (5, 0), (16, DIMENSIONS - 4)])
def test_each_replicate_keeps_the_strata_of_scipys_points(four_draws, replicates, skipped):
    bits = 10
    plain = stats.qmc.Sobol(skipped + 4, scramble=False).random(2**bits)[:, skipped:]
    made = four_draws(2**bits, "--seed=9", replicates=replicates, skipped=skipped)
    for points in made.swapaxes(0, 1):
        for pair in ([0, 1], [1, 2], [2, 3]):
            for x_bits in range(bits + 1):
                grid = x_bits, bits - x_bits
                assert count_boxes(points[:, pair], *grid) == count_boxes(plain[:, pair], *grid)


def test_the_last_points_are_stratified_too(four_draws):
    made = four_draws(256, f"--offset={16 * (2**32 - 256)}")
    assert (np.sort(np.floor(made * 256), axis=0) == np.arange(256)[:, None, None]).all()


def test_a_point_is_uniform_and_independent_across_replicates_seeds_and_dimensions(four_draws):
    by_seed = [four_draws(2, f"--seed={seed}", replicates=1024) for seed in (0, 1, 2**32)]
    for point in np.concatenate(by_seed, axis=2):
        for digits in (0, 16, 32, 40):
            assert stats.kstest(np.ravel(point * 2**digits % 1), "uniform").pvalue > 1e-4
        beside_neighbours = np.hstack([point[1:], point[:-1]])
        correlations = np.corrcoef(beside_neighbours.T) - np.eye(24)
        assert np.abs(correlations).max() < 4.5 / 32


def test_the_scramble_is_nested(four_draws):
    """By Owen's theorem each of n points is then uniform and independent within its own 1/n of the
    line, so their mean is near normal with variance 1 / (12 n^3). A shift alone gives 1 / (12 n^2),
    and a linear scramble gives the right variance with very long tails."""
    n = 256
    errors = np.ravel(four_draws(n, replicates=1024).mean(axis=0) - 0.5) * np.sqrt(12 * n**3)
    assert errors.var() == pytest.approx(1, abs=0.1)
    assert abs(stats.kurtosis(errors)) < 0.5
    assert stats.kstest(errors, "norm").pvalue > 1e-3


def test_past_the_last_dimension_draws_are_random(four_draws):
    made = four_draws(256, skipped=DIMENSIONS - 2)
    strata = [len(set(np.floor(made[:, 0, draw] * 256))) for draw in range(4)]
    assert strata[:2] == [256, 256]
    assert strata[2:] == pytest.approx([256 * (1 - 1 / np.e)] * 2, abs=20)
    late = made.reshape(-1, 4)[:, 2:]
    assert len(np.unique(late)) == late.size
    assert stats.kstest(late.ravel(), "uniform").pvalue > 1e-3


def test_each_kind_of_draw_takes_one_dimension(sample, tmp_path):
    path = tmp_path / "kinds.c"
    path.write_text(EACH_KIND)
    uniform, uniformf, word, normal, normalf, agree = sample("--kernel", path, "--count=4096").T
    assert np.array_equal(uniformf, uniform.astype(np.float32))
    assert np.array_equal(word, np.floor(uniform * 2**32))
    assert normal == pytest.approx(special.ndtri(uniform), rel=1e-14)
    assert np.array_equal(normalf, normal.astype(np.float32))
    assert (agree == 4).all()


def test_the_extreme_draws_give_finite_normals(sample, kernel):
    body = """uint32_t word = farcall_index(rng) ? 0xffffffff : 0;
    out->x = farcall_normcdfinv(fc_sobol_fraction(word, word));"""
    ends = sample("--kernel", kernel(body), "--count=2").ravel()
    assert ends == pytest.approx(special.ndtri([2**-53, 1 - 2**-53]))


@pytest.mark.parametrize(("replicates", "offset"), [(16, 5), (7, 7 * 2**32 - 333)])
def test_the_bits_are_the_same_everywhere(everywhere, kernel, replicates, offset):
    job = [SOBOL, f"--replicates={replicates}", f"--offset={offset}", f"--seed={2**63 + 5}"]
    result = everywhere(ALL, "--count=333", "--kernel", kernel(STEERED), *job, gpus=1)
    assert result["x"]["sum"] / 333 == pytest.approx(550 * 1.25, rel=0.05)


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        ("farcall_gamma(rng, 0.7)", stats.gamma(0.7)),
        ("farcall_student_t(rng, 5)", stats.t(5)),
        ("farcall_exponential(rng)", stats.expon()),
    ],
)
def test_other_draws_keep_their_distributions(sample, kernel, draw, law):
    made = sample("--kernel", kernel(f"out->x = {draw};"), "--count=16384").ravel()
    assert stats.kstest(made, law.cdf).pvalue > 0.01


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang as a second compiler")
def test_clang_gives_the_bits_of_gcc(farcall, kernel):
    job = [ALL, SOBOL, "--count=333", "--device=cpu", "--kernel", kernel(STEERED)]
    by_clang = farcall.json("reduce", *job, env={"FARCALL_CC": "clang"})
    assert by_clang["result"] == farcall.json("reduce", *job)["result"]


def test_a_seed_keeps_its_bits(four_draws):
    """These are Farcall's own, recorded so that no change can alter them unnoticed."""
    made = four_draws(1, "--seed=42", "--offset=1000", skipped=DIMENSIONS - 3)
    expected = [0.6263157342355793, 0.32273928341727476, 0.41719543164965034, 0.010895031973631952]
    assert made[0, 0].tolist() == expected


def test_an_expression_takes_its_uniforms_and_then_its_normals(sample, four_draws):
    points = four_draws(8).reshape(-1, 4)
    made = sample("--expr=z0+u1", "--count=128").ravel()
    assert made == pytest.approx(special.ndtri(points[:, 2]) + points[:, 1], abs=1e-14)


@pytest.mark.parametrize(
    "job",
    [
        ["--count=2^37"],
        ["--count=2", f"--offset={2**36 - 1}"],
        ["--count=1", f"--offset={2**64 - 2}"],
        ["--until-stderr=1e-3", f"--offset={2**36}"],
    ],
)
def test_samples_past_the_last_point_are_refused(farcall, job):
    done = farcall("reduce", "mean", "--expr=u0", SOBOL, *job)
    assert done.returncode == 2
    assert "2^32 points in each replicate" in done.stderr
    assert f"at most {2**36}" in done.stderr
