"""The documented draws fit SciPy's distributions, with the same bits everywhere.

One kernel makes every case, so it is compiled once for each device."""

import hashlib
import math
import shutil
import sys
from decimal import Decimal, localcontext
from itertools import accumulate

import numpy as np
import pytest
from scipy import special, stats

from support import ROOT
from support.commands import Farcall, Machine, clean_environment
from support.jobs import simd_paths

HERE = ROOT / "tests/kernels"
INF, NAN, LEAST, MOST = math.inf, math.nan, 5e-324, sys.float_info.max
SAMPLES, HELD_OUT = 105_000, 5_000
LEAST_P_VALUE = 1e-4

WEIGHTS = {
    "gaps": [0, 0, 1, 0, 2.5, 0.01, 4, 0],
    "long": [1 + k % 7 for k in range(301)],
    "tiny": [0, LEAST, 0],
    "zeros": [0, 0, 0],
    "nans": [1, NAN, 1],
}


def by_weights(weights):
    return stats.rv_discrete(values=(range(len(weights)), np.divide(weights, sum(weights))))


def even(n):
    return stats.randint(0, n) if n < 2**53 else stats.uniform(0, float(n))


def binomial_limit(n, p):
    return stats.norm(n * p - 0.5, math.sqrt(n * p * (1 - p)))


# The normal stands in where SciPy's own functions give out. The skewness is under 1e-7 there.
FITS = {
    **{("below", n): even(n) for n in (2, 7, 10**6, 2**32 - 1, 2**32, 3 * 2**62, 2**64 - 1)},
    # Without rejection, half of these would be multiples of 3.
    **{("below_mod_3", n): even(3) for n in (3 * 2**30, 3 * 2**62)},
    **{("choice", name): by_weights(WEIGHTS[name]) for name in ("gaps", "long")},
    ("exponential",): stats.expon(),
    **{("gamma", a): stats.gamma(a) for a in (1e-4, 0.02, 0.5, 0.999, 1, 1.5, 7, 300, 1e8)},
    **{("gamma", a): stats.norm(a, math.sqrt(a)) for a in (1e16, 1e25)},
    **{
        ("beta", a, b): stats.beta(a, b)
        for a, b in [(1e-3, 2e-3), (0.5, 0.5), (0.02, 3), (3, 0.02), (1, 1), (2, 5), (1e6, 3e6)]
    },
    **{("beta", a, 1e200): stats.gamma(a, scale=1e-200) for a in (0.3, 4)},
    ("beta", 1e20, 1e20): stats.norm(0.5, math.sqrt(1 / 8e20)),
    **{("beta", a, 3 * a): stats.bernoulli(0.25) for a in (LEAST, 1e-300)},
    **{("student_t", df): stats.t(df) for df in (0.05, 1, 1.99, 2, 4.5, 100, 1e12)},
    **{("student_t", df): stats.norm() for df in (1e300, INF)},
    **{("poisson", m): stats.poisson(m) for m in (1e-3, 0.7, 6, 19.99, 20, 33.3, 1000.5, 1e9)},
    **{("poisson", m): stats.norm(m - 0.5, math.sqrt(m)) for m in (1e15 + 0.5, 8e15, 1e25)},
    **{
        ("binomial", n, p): stats.binom(n, p)
        for n, p in [(1, 0.3), (5, 0.5), (39, 0.5), (40, 0.5), (60, 0.9), (70, 0.7), (10**4, 0.01)]
    },
    ("binomial", 10**9, 0.4): stats.binom(10**9, 0.4),
    **{("binomial", 2**53, m / 2**53): stats.poisson(m) for m in (3, 50)},
    ("binomial", 1e300, 5e-299): stats.poisson(50),
    **{("binomial", 2**53, p): binomial_limit(2**53, p) for p in (0.3, 0.5, 0.9)},
}

# Every value that each of these gives.
EDGES = {
    **{("below", n): [0] for n in (0, 1)},
    ("choice", "gaps"): [2, 4, 5, 6],
    ("choice", "tiny"): [1],
    ("choice", "zeros"): [2],
    ("choice", "nans"): [0],
    ("choice", "none"): [0],
    **{("gamma", a): [0] for a in (0, LEAST, 1e-300)},
    **{("gamma", a): [a] for a in (1e40, 1e300, MOST)},
    **{("gamma", a): [NAN] for a in (-1, INF, NAN)},
    ("beta", MOST, MOST): [0.5],
    ("beta", LEAST, MOST): [0],
    ("beta", MOST, LEAST): [1],
    **{("beta", a, b): [NAN] for a, b in [(0, 1), (1, -1), (INF, 1), (1, NAN)]},
    **{("student_t", df): [-INF, INF] for df in (LEAST, 1e-300)},
    **{("student_t", df): [NAN] for df in (0, -1, NAN)},
    **{("poisson", m): [0] for m in (0, LEAST)},
    **{("poisson", m): [m] for m in (1e40, MOST)},
    **{("poisson", m): [NAN] for m in (-1e-9, INF, NAN)},
    **{("binomial", n, p): [n * p] for n, p in [(0, 0.5), (9, 0), (9, 1), (2**53, 1), (MOST, 0.5)]},
    ("binomial", 3, 0.5): [0, 1, 2, 3],
    **{("binomial", n, 0.5): [NAN] for n in (-1, 2.5, INF, NAN)},
    **{("binomial", 9, p): [NAN] for p in (-0.1, 1.1, NAN)},
}
CASES = [*FITS, *EDGES]


def literal(x):
    """Not INFINITY or NAN, which an old NVRTC refuses in a table."""
    return {"inf": "1.0 / 0", "nan": "0.0 / 0"}.get(repr(x), float(x).hex())


def row(draw, *arguments):
    a, b, whole = 0, 0, 0
    if draw.startswith("below"):
        whole = arguments[0]
    elif draw == "choice":
        starts = dict(zip(WEIGHTS, accumulate(map(len, WEIGHTS.values()), initial=0), strict=False))
        a, whole = starts.get(arguments[0], 0), len(WEIGHTS.get(arguments[0], []))
    else:
        a, b, *_ = *arguments, 0, 0
    return f"{{{draw.upper()}, {literal(a)}, {literal(b)}, {whole}UL}}"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributions")
    totals = [literal(total) for weights in WEIGHTS.values() for total in accumulate(weights)]
    (folder / "cases.h").write_text(
        f"static const double totals[] = {{{', '.join(totals)}}};\n"
        f"static const struct row rows[] = {{{', '.join(row(*case) for case in CASES)}}};\n"
    )
    return shutil.copy(HERE / "distributions.c", folder)


def sample(farcall, path, *job, **options):
    farcall.json("sample", "-o", path, "--seed=2027", *job, timeout=100, **options)
    samples = np.load(path)
    path.unlink()
    return samples


def sample_cases(farcall, path, source, each, *pool, cases=CASES, **options):
    job = ["--kernel", source, f"--param=each={each}", f"--count={each * len(cases)}"]
    job.append(f"--offset={each * CASES.index(cases[0])}")
    return sample(farcall, path, *job, *pool, **options).reshape(len(cases), each)


@pytest.fixture(scope="module")
def drawn(source, private_folders, tmp_path_factory):
    machine = Machine(clean_environment() | private_folders())
    path = tmp_path_factory.mktemp("drawn") / "x.npy"
    samples = sample_cases(Farcall(machine), path, source, SAMPLES, "--device=cpu")
    machine.end_commands()
    return dict(zip(CASES, samples, strict=True))


def p_value(samples, reference):
    """Of a chi-squared test. Samples that it leaves out set the bins, so no inverse is needed."""
    held_out, rest = samples[:HELD_OUT], samples[HELD_OUT:]
    edges = np.unique(held_out)
    if len(edges) > 400:
        edges = np.quantile(held_out, special.ndtr(np.linspace(-3.6, 3.6, 61)), method="lower")
    # Rounding piles samples up at 0, at an infinity and, for a beta, at 1.
    edges = np.clip(np.where(edges == 0, 1e-300, edges), -1e150, 1e150)
    if reference.support()[1] == 1:
        edges = np.minimum(edges, 1 - 1e-12)
    edges = np.unique(edges)
    shares = reference.cdf(edges)
    usable = np.minimum(shares, 1 - shares) * len(rest) > 10
    usable &= np.diff(shares, prepend=0) * len(rest) > 10
    assert usable.any()
    counts = np.bincount(np.searchsorted(edges[usable], rest), minlength=usable.sum() + 1)
    expected = np.diff(shares[usable], prepend=0, append=1) * len(rest)
    return stats.chisquare(counts, expected).pvalue


@pytest.mark.parametrize("case", FITS, ids=str)
def test_a_draw_fits_its_distribution(drawn, case):
    samples, (low, high) = drawn[case], FITS[case].support()
    assert ((low <= samples) & (samples <= high)).all()
    if case[0] in ("poisson", "binomial"):
        assert (samples == np.floor(samples)).all()
    assert p_value(samples, FITS[case]) > LEAST_P_VALUE


@pytest.mark.parametrize(
    ("case", "wrong"),
    [
        (("below", 7), by_weights([1.1, 1, 1, 1, 1, 1, 1])),
        (("choice", "gaps"), by_weights([0, 0, 1, 0, 2.5, 0.02, 4, 0])),
        (("exponential",), stats.expon(scale=1.04)),
        (("gamma", 0.02), stats.gamma(0.021)),
        (("gamma", 300), stats.norm(300, math.sqrt(300))),
        (("gamma", 1e25), stats.norm(1e25, 1.03 * math.sqrt(1e25))),
        (("beta", 2, 5), stats.beta(2, 5.15)),
        (("student_t", 4.5), stats.t(5.2)),
        (("poisson", 33.3), stats.norm(33.3 - 0.5, math.sqrt(33.3))),
        (("binomial", 70, 0.7), binomial_limit(70, 0.7)),
    ],
    ids=lambda value: str(value) if isinstance(value, tuple) else "",
)
def test_a_near_miss_does_not_fit(drawn, case, wrong):
    assert p_value(drawn[case], wrong) < LEAST_P_VALUE / 100


@pytest.mark.parametrize("case", [("poisson", 8e15), ("binomial", 2**53, 0.9)], ids=str)
def test_the_last_digits_of_a_huge_count_are_even(drawn, case):
    assert p_value(drawn[case] % 16, even(16)) > LEAST_P_VALUE


@pytest.mark.parametrize("case", EDGES, ids=str)
def test_an_extreme_or_bad_parameter_has_its_stated_result(drawn, case):
    np.testing.assert_array_equal(np.unique(drawn[case]), EDGES[case])


def log_factorial(n):
    if n < 1000:
        return Decimal(math.factorial(int(n))).ln()
    return n * n.ln() - n + (n * Decimal(math.tau)).ln() / 2 + 1 / (12 * n) - 1 / (360 * n**3)


def true_probability(trials, chance, mean, count):
    """In 50 digits, where the terms may cancel as they like."""
    with localcontext() as context:
        context.prec = 50
        n, p, mean, k = map(Decimal, (trials, chance, mean, count))
        if p == 0:
            return float((k * mean.ln() - mean - log_factorial(k)).exp())
        ways = log_factorial(n) - log_factorial(k) - log_factorial(n - k)
        return float((ways + k * p.ln() + (n - k) * (1 - p).ln()).exp())


@pytest.mark.parametrize("doublings", [0.1, 4, 47])
def test_rejection_of_counts_is_exact(farcall, tmp_path, doublings):
    """It is if the probabilities are right and the hat holds. No test of fit is as sharp."""
    job = ["--kernel", HERE / "count_hat.c", f"--param=doublings={doublings}", "--device=cpu"]
    result = farcall.json("reduce", "max", "--count=5e6", *job)["result"]
    assert 0.97 < result["over_top"]["max"] < 1
    assert 0.9 < result["under_bottom"]["max"] < 1
    samples = sample(farcall, tmp_path / "x.npy", "--count=1000", *job)
    for trials, chance, mean, count, probability, *_ in samples:
        truth = true_probability(trials, chance, mean, count) if 0 <= count <= trials else 0
        assert probability == pytest.approx(truth, rel=1e-12, abs=1e-300)


@pytest.mark.parametrize("path", simd_paths())
def test_the_bits_on_a_cpu_never_change(farcall, source, tmp_path, path):
    """They belong to numerics 1. Only a change to the cases may move this checksum."""
    pool = ["--device=cpu", "-j2", "--chunk=101"]
    samples = sample_cases(
        farcall, tmp_path / "x.npy", source, 64, *pool, env={"FARCALL_SIMD": path}
    )
    assert hashlib.sha256(samples.tobytes()).hexdigest()[:16] == "8ac9f3530c4868a1"


def test_a_gpu_has_the_bits_of_a_cpu(farcall, standin, source, tmp_path):
    job = (farcall, tmp_path / "x.npy", source, 64)
    on_gpu = sample_cases(*job, "--device=gpu", "-j1", env=standin)
    assert on_gpu.tobytes() == sample_cases(*job, "--device=cpu").tobytes()


INVERSES = {
    "farcall_exponential(rng)": lambda u: -np.log(u),
    "farcall_choice(rng, totals, 4)": lambda u: np.searchsorted([1, 1, 3, 7], 7 * u),
    "farcall_poisson(rng, 19.5)": stats.poisson(19.5).ppf,
    "farcall_binomial(rng, 30, 0.4)": stats.binom(30, 0.4).ppf,
    "farcall_normcdfinv(farcall_uniform(rng))": special.ndtri,
    "farcall_normcdf(-30 * farcall_uniform(rng))": lambda u: special.ndtr(-30 * u),
    "farcall_erfinv(farcall_uniform(rng))": special.erfinv,
}


def test_draws_of_one_uniform_invert_it(farcall, tmp_path):
    """These need no value to steer the draws, so a CPU may run them over a table."""

    def sample_calls(calls):
        path = tmp_path / "inverses.c"
        path.write_text(
            f"FARCALL_OUTPUTS({', '.join(f'x{k}' for k in range(len(calls)))});\n"
            "static const double totals[] = {1, 1, 3, 7};\n"
            "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {\n"
            + "".join(f"out->x{k} = {call};\n" for k, call in enumerate(calls))
            + "}\n"
        )
        job = ["--kernel", path, "--count=5000", "--device=cpu"]
        return sample(farcall, tmp_path / "x.npy", *job).T

    uniforms = sample_calls(["farcall_uniform(rng)"] * len(INVERSES))
    expected = [invert(u) for invert, u in zip(INVERSES.values(), uniforms, strict=True)]
    np.testing.assert_allclose(sample_calls(INVERSES), expected, rtol=1e-12)


@pytest.mark.parametrize(
    "call",
    [
        *("below(rng, 2)", "choice(rng, &out->x, 1)", "exponential(rng)", "gamma(rng, 2)"),
        *("beta(rng, 1, 2)", "student_t(rng, 2)", "poisson(rng, 2)", "binomial(rng, 2, 0.5)"),
    ],
)
def test_two_draws_in_one_expression_are_refused(farcall, kernel, call):
    path = kernel(f"out->x = farcall_{call} - farcall_uniform(rng);")
    done = farcall("reduce", "sum", "--count=1", "--kernel", path)
    assert done.returncode == 2
    assert "two draws" in done.stderr
