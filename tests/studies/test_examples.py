"""The examples of real work, against answers that are known by other means."""

import numpy as np
import pytest
from scipy import integrate, stats

from support import ROOT
from support.studies import numbers, params, run_with_a_killed_worker

pytestmark = pytest.mark.long


def example(name, *options, **values):
    return [f"--kernel={ROOT}/examples/{name}.c", *options, *params(**values)]


MARKET = {"spot": 100, "strike": 100, "rate": 0.05, "vol": 0.3, "years": 1}
PHOTONS = example("photons", mu_a=10, mu_s=90, g=0.75, depth=0.02, radius=0.05)
BASKET = example("basket", f"--data=correlation={ROOT}/examples/correlation.csv", **MARKET)
BOOTSTRAP = example("bootstrap", "--data=x=x.npy")
RISK = example("risk", value=1e6, vol=0.01, df=4)
GILLESPIE = example("gillespie", birth=10, decay=0.5, duration=10)

# Each with a count that the stand-in can do, and one that lasts long enough to lose a worker.
JOBS = {
    "photons": (["mean,stderr", *PHOTONS, "--define=CELLS=60"], 1003, 3e6),
    "basket": (["mean,stderr,corr", *BASKET, "--control=average=100"], 3001, 2e7),
    "bootstrap": (["quantile", "--at=0.025,0.975", *BOOTSTRAP], 301, 1e6),
    "risk": (["quantile,tailmean", "--at=0.999", *RISK], 5003, 8e6),
    "gillespie": (["mean,var,median", *GILLESPIE], 301, 1.5e5),
}


def assert_near(answers, truth, slack=0):
    mean, error = numbers(answers["mean"]), numbers(answers["stderr"])
    assert np.all(np.abs(mean - truth) <= 4 * error + slack), (mean, error, truth)


@pytest.fixture
def few_rows():
    np.save("x.npy", np.random.default_rng(1).lognormal(size=300))


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.usefixtures("few_rows")
def test_the_bits_are_the_same_everywhere(everywhere, name):
    job, count, _ = JOBS[name]
    assert everywhere(*job, f"--count={count}", "--offset=5", "--seed=3")


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.usefixtures("few_rows")
@pytest.mark.unsanitized("its job would take minutes")
def test_the_bits_are_the_same_after_a_killed_worker(farcall, reduce, name):
    job, _, count = JOBS[name]
    undisturbed = reduce(*job, f"--count={count}")
    disturbed = run_with_a_killed_worker(farcall, *job, f"--count={count}")
    assert disturbed["result"] == undisturbed["result"]


def test_photons_agree_with_van_de_hulst_and_fill_a_map(reduce):
    reduce("mean,stderr", *PHOTONS, "--count=4e6", "-o", "photons.npz")
    found = np.load("photons.npz")
    for name, truth in (("reflectance", 0.09739), ("transmittance", 0.66096)):
        assert found[f"{name}.stderr"] < 2e-4
        assert abs(found[f"{name}.mean"] - truth) < 4 * found[f"{name}.stderr"]
    absorbed = found["absorbed.mean"]
    assert absorbed.shape == found["absorbed.stderr"].shape == (500, 500)
    # Only the roulette of faint photons keeps light from being conserved exactly.
    escaped = found["reflectance.mean"] + found["transmittance.mean"]
    assert absorbed.sum() + escaped == pytest.approx(1, abs=1e-6)
    assert abs(absorbed.sum() - (1 - 0.09739 - 0.66096)) < 4e-4


def test_photons_that_never_scatter_follow_beers_law(reduce):
    job = example("photons", "--define=CELLS=20", mu_a=100, mu_s=0, g=0, depth=0.02, radius=1)
    absorbed = reduce("mean,stderr", *job, "--count=1e6", "--replicates=64")["result"]["absorbed"]
    truth = np.zeros((20, 20))
    truth[:, 0] = -np.diff(np.exp(-100 * np.linspace(0, 0.02, 21)))
    assert_near(absorbed, truth)


def basket_price(first_spot=100, first_vol=0.3):
    """Given the second asset, the call on the average is a call on the first."""
    strike, rho, vol = 100 * np.exp(-0.05), 0.5, 0.3

    def given(z):
        rest = 2 * strike - 100 * np.exp(vol * z - vol**2 / 2)
        forward = first_spot * np.exp(first_vol * rho * z - (first_vol * rho) ** 2 / 2)
        if rest <= 0:
            return (forward - rest) / 2
        spread = first_vol * np.sqrt(1 - rho**2)
        d = np.log(forward / rest) / spread + spread / 2
        return (forward * stats.norm.cdf(d) - rest * stats.norm.cdf(d - spread)) / 2

    return integrate.quad(lambda z: given(z) * stats.norm.pdf(z), -9, 9, epsabs=1e-11)[0]


def test_the_basket_has_known_prices_and_greeks(reduce):
    result = reduce("mean,stderr", *BASKET, "--control=average=100", "--count=1e7")["result"]
    delta = (basket_price(first_spot=100.01) - basket_price(first_spot=99.99)) / 0.02
    vega = (basket_price(first_vol=0.3001) - basket_price(first_vol=0.2999)) / 0.0002
    truths = {"greatest": 21.619192, "basket": basket_price(), "delta": delta, "vega": vega}
    for name, truth in truths.items():
        assert_near(result[name], truth)
        assert_near(result[name]["controlled"], truth)
    assert numbers(result["delta"]["mean"]).shape == (2,)
    assert result["basket"]["controlled"]["stderr"] < result["basket"]["stderr"] / 2


def test_a_bootstrap_over_a_million_rows_equals_numpys_quantiles(reduce, samples):
    x = np.random.default_rng(2).lognormal(size=10**6)
    np.savetxt("x.csv", x, header="income", comments="")
    job = [*example("bootstrap", "--data=x=x.csv"), "--count=400"]
    found = numbers(reduce("quantile", "--at=0.025,0.975", *job)["result"]["mean"]["quantile"])
    assert list(found) == list(np.quantile(samples(*job), [0.025, 0.975]))
    by_theory = stats.norm.interval(0.95, x.mean(), stats.sem(x))
    assert found == pytest.approx(by_theory, abs=0.55 * stats.sem(x))


def test_value_at_risk_and_shortfall_equal_numpys(reduce, samples):
    job = [*RISK, "--count=5e6"]
    found = reduce("quantile,tailmean", "--at=0.999", *job)["result"]["loss"]
    losses = samples(*job)
    assert found["quantile"] == np.quantile(losses, 0.999)
    shortfall = losses[losses >= found["quantile"]].mean()
    assert found["tailmean"] == pytest.approx(shortfall, rel=1e-15)
    law = stats.t(4, scale=1e4 * np.sqrt(0.5))
    assert found["quantile"] == pytest.approx(law.ppf(0.999), rel=0.016)
    by_theory = law.expect(lambda x: x, lb=law.ppf(0.999), conditional=True)
    assert found["tailmean"] == pytest.approx(by_theory, rel=0.03)


def test_gillespies_time_course_is_poisson(reduce):
    job = ["mean,stderr,var,hist", "--bins=-0.5:59.5:60", *GILLESPIE, "--count=2e5"]
    course = reduce(*job)["result"]["molecules"]
    truth = 20 * (1 - np.exp(-0.5 * np.linspace(0, 10, 21)))
    assert_near(course, truth)
    assert numbers(course["var"]) == pytest.approx(truth, rel=0.02)
    counts = numbers(course["hist"]["counts"])[-1, 8:35]
    expected = stats.poisson.pmf(np.arange(8, 35), truth[-1])
    assert stats.chisquare(counts, expected / expected.sum() * counts.sum()).pvalue > 1e-3
