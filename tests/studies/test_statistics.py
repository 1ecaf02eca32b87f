"""Array outputs, skipped samples, bins, covariances, controls and goals, against NumPy."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from support.studies import numbers

TURNED = "#ifdef WIDE\n#define A 2\n#define B 3\n#else\n#define A 3\n#define B 2\n#endif\n"
THREE = """
    double z = farcall_normal(rng);
    out->a = 1e8 + z;
    out->b = -exp(z) + 0.1 * farcall_normal(rng);
    out->c = farcall_uniform(rng);
    out->v[0] = z * z * z;
    out->v[1] = 4;"""


@pytest.fixture
def three(kernel):
    return kernel("FARCALL_OUTPUTS(a, v[2], b, c);", THREE)


def test_an_array_has_every_operation(everywhere, samples, kernel):
    body = "for (int k = 0; k < 6; k++) out->m[k / 3][k % 3] = k + farcall_normal(rng);"
    sizes = "enum { FIRST = 1, SECOND, N }; enum { A, B, TWO };"
    job = [kernel(f"{sizes} FARCALL_OUTPUTS(one, m[TWO][2 * N - 3]);", body), "--count=2500"]
    operations = "sum,mean,var,std,stderr,min,max,argmin,argmax,hist,median"
    found = everywhere(operations, *job, "--offset=11", "--bins=0:4:8")["m"]
    x = samples(*job, "--offset=11")[:, 1:].reshape(-1, 2, 3)
    close = {"sum": x.sum(0), "mean": x.mean(0), "var": x.var(0, ddof=1), "std": x.std(0, ddof=1)}
    for name, expected in (close | {"stderr": stats.sem(x)}).items():
        assert numbers(found[name]) == pytest.approx(expected, rel=1e-12)
    equal = {"min": x.min(0), "max": x.max(0), "median": np.median(x, 0)}
    for name, expected in (
        equal | {"argmin": x.argmin(0) + 11, "argmax": x.argmax(0) + 11}
    ).items():
        assert np.array_equal(numbers(found[name]), expected)
    counts = np.apply_along_axis(lambda column: np.histogram(column, 8, (0, 4))[0], 0, x)
    assert np.array_equal(numbers(found["hist"]["counts"]), np.moveaxis(counts, 0, -1))
    assert np.array_equal(numbers(found["hist"]["above"]), (x > 4).sum(0))


def test_an_output_has_the_same_bits_alone_and_beside_an_array(reduce, kernel):
    job = ["sum,var,stderr,min,argmax,hist", "--bins=-1:1:5", "--count=1e5"]
    body = "out->x = farcall_normal(rng);"
    alone = reduce(*job, kernel("FARCALL_OUTPUTS(x);", body))["result"]["x"]
    assert reduce(*job, kernel("FARCALL_OUTPUTS(y[4095], x);", body))["result"]["x"] == alone


def test_sample_gives_the_same_rows_on_a_gpu(farcall, samples, standin, three):
    job = [three, "--count=700"]
    reply = farcall.json("sample", *job, "--device=gpu", "-o", "gpu.npy", env=standin)
    assert reply["shapes"] == [[], [2], [], []]
    assert np.array_equal(np.load("gpu.npy"), samples(*job))


def test_skipped_samples_are_left_out_and_counted(everywhere, samples, kernel):
    body = """double z = farcall_normal(rng), w = farcall_normal(rng);
        out->x = z > 0.5 ? FARCALL_SKIP : z;
        out->y = w < -1 ? FARCALL_SKIP : w + z;
        out->never = FARCALL_SKIP;"""
    job = [kernel("FARCALL_OUTPUTS(x, y, never);", body), "--count=3000"]
    result = everywhere("mean,stderr,argmax,median,hist,cov", *job, "--bins=-1:1:2")
    x = samples(*job)[:, 0]
    kept = x[~np.isnan(x)]
    assert result["x"]["skipped"] == 3000 - len(kept)
    assert result["x"]["mean"] == pytest.approx(kept.mean(), rel=1e-14)
    assert result["x"]["stderr"] == pytest.approx(stats.sem(kept), rel=1e-13)
    assert (result["x"]["argmax"], result["x"]["median"]) == (np.nanargmax(x), np.median(kept))
    assert result["x"]["hist"]["counts"] == list(np.histogram(kept, 2, (-1, 1))[0])
    assert "nonfinite" not in result["x"]
    assert result["never"]["skipped"] == 3000
    assert np.isnan(numbers(result["never"]["median"]))


def test_covariances_are_of_the_samples_that_have_both(reduce, samples, kernel):
    body = """double z = farcall_normal(rng), w = farcall_normal(rng);
        out->x = z > 0.5 ? FARCALL_SKIP : z;
        out->y = w < -1 ? FARCALL_SKIP : w + z;"""
    job = [kernel("FARCALL_OUTPUTS(x, y);", body), "--count=3000"]
    reply, rows = reduce("cov,corr", *job), samples(*job)
    both = rows[~np.isnan(rows).any(axis=1)].T
    assert numbers(reply["cov"])[0, 1] == pytest.approx(np.cov(both)[0, 1], rel=1e-13)
    assert numbers(reply["corr"])[1, 0] == pytest.approx(np.corrcoef(both)[0, 1], rel=1e-13)


def exact_covariance(x, y):
    x, y, n = list(map(Fraction, x)), list(map(Fraction, y)), len(x)
    return float((sum(a * b for a, b in zip(x, y, strict=True)) - sum(x) * sum(y) / n) / (n - 1))


def test_covariances_are_exact_on_every_device(farcall, standin, reduce, samples, three):
    job = [three, "--count=2000"]
    reply, columns = reduce("cov,corr", *job, "-j2", "--chunk=77"), samples(*job).T[[0, 3, 4]]
    assert reply["scalars"] == ["a", "b", "c"]
    expected = [[exact_covariance(x, y) for y in columns] for x in columns]
    assert numbers(reply["cov"]).tolist() == expected
    assert numbers(reply["corr"]) == pytest.approx(np.corrcoef(columns), rel=1e-7)
    on_gpu = farcall.json("reduce", "cov,corr", *job, "--device=gpu", env=standin, timeout=100)
    assert (on_gpu["cov"], on_gpu["corr"]) == (reply["cov"], reply["corr"])


def test_a_control_gives_what_a_regression_does(reduce, samples, three):
    job = [three, "--count=5000"]
    result, rows = reduce("mean", *job, "--control=a=1e8")["result"], samples(*job)
    fit = stats.linregress(rows[:, 0] - 1e8, rows[:, 3])
    assert result["b"]["controlled"]["mean"] == pytest.approx(fit.intercept, abs=1e-7)
    assert result["b"]["controlled"]["stderr"] == pytest.approx(fit.intercept_stderr, rel=1e-3)
    assert numbers(result["v"]["controlled"]["stderr"])[1] == 0
    assert "controlled" not in result["a"]


def test_replicates_give_the_errors_of_outputs_and_controls(reduce, samples, three):
    job = [three, "--count=7000", "--offset=3"]
    reply = reduce("stderr", *job, "--replicates=7", "--control=c=0.5")
    rows = samples(*job)
    means = rows.reshape(-1, 7, 5).mean(axis=0)
    assert reply["replicates"] == 7
    assert reply["result"]["b"]["stderr"] == pytest.approx(stats.sem(means[:, 3]), rel=1e-10)
    slope = stats.linregress(rows[:, 4], rows[:, 3]).slope
    expected = stats.sem(means[:, 3] - slope * means[:, 4])
    assert reply["result"]["b"]["controlled"]["stderr"] == pytest.approx(expected, rel=1e-10)


def test_each_output_may_have_its_own_bins(everywhere, samples, three):
    job = [three, "--count=3000"]
    result, rows = (
        everywhere("hist", *job, "--bins=c=1e-3:1:3:log", "--bins=b=-3:0:6"),
        samples(*job),
    )
    assert result["b"]["hist"]["counts"] == list(np.histogram(rows[:, 3], 6, (-3, 0))[0])
    logarithmic = result["c"]["hist"]
    assert logarithmic["counts"] == list(np.histogram(rows[:, 4], [1e-3, 1e-2, 0.1, 1])[0])
    assert (logarithmic["below"], logarithmic["log"]) == (np.sum(rows[:, 4] < 1e-3), True)
    assert result["a"] == {}


def test_logarithmic_bins_hold_their_lower_edges(reduce):
    found = reduce("hist", "--expr=i - 1", "--count=1003", "--bins=1:1000:3:log")["result"]["hist"]
    assert (found["below"], found["counts"], found["above"]) == (2, [9, 90, 901], 1)


def test_goals_may_be_relative_and_named(reduce, kernel, three):
    reply = reduce("mean,stderr", "--dist=normal", "--mean=-5", "--until-stderr=0.1%")
    assert reply["until"] == {"stderr": 0.1, "relative": True, "reached": True, "stopped": "stderr"}
    assert 0.8 * 5e-3 < reply["result"]["stderr"] < 5e-3
    narrow = kernel(
        "FARCALL_OUTPUTS(a, c);", "out->a = 1e9 * (out->c = farcall_uniform(rng));", "n.c"
    )
    for job in (three, narrow):
        reply = reduce("stderr", job, "--until-stderr=c=0.02")
        assert (reply["count"], reply["until"]["goals"]["c"]["stderr"]) == (224, 0.02)


def test_a_goal_waits_for_an_arrays_constant_numbers_and_warns(reduce, kernel, three):
    reply = reduce("stderr", three, "--until-stderr=v=1")
    assert (reply["count"], reply["until"]["stopped"]) == (1024, "constant")
    body = "out->v[0] = farcall_uniform(rng); out->v[1] = out->v[0] < 0.005;"
    reply = reduce("mean,stderr", kernel("FARCALL_OUTPUTS(v[2]);", body), "--until-stderr=10%")
    assert numbers(reply["result"]["v"]["mean"])[1] == pytest.approx(0.005, rel=0.3)


def test_an_output_that_is_always_skipped_ends_a_goal(reduce, kernel):
    job = kernel("FARCALL_OUTPUTS(x);", "out->x = FARCALL_SKIP;")
    reply = reduce("mean", job, "--until-stderr=0.1")
    assert (reply["count"], reply["until"]["stopped"]) == (2**20, "constant")


def test_an_expression_may_skip(reduce):
    reply = reduce("mean", "--expr=i < 4 ? FARCALL_SKIP : i", "--count=7")
    assert reply["result"] == {"mean": 5, "skipped": 4}


def test_a_goal_is_for_the_controlled_mean(reduce, three):
    plain = reduce("mean", three, "--until-stderr=b=0.01")
    controlled = reduce("mean", three, "--until-stderr=b=0.01", "--control=a=1e8")
    assert controlled["count"] < 0.6 * plain["count"]
    assert controlled["result"]["b"]["controlled"]["stderr"] < 0.01


def test_the_first_look_may_come_early(reduce):
    counts = [
        reduce("mean", "--expr=1 + u0", *goal)["count"]
        for goal in (
            ["--until-stderr=1"],
            ["--until-stderr=50%"],
            ["--until-stderr=1", "--first-look=5"],
        )
    ]
    assert counts == [4096, 64, 5]


def test_sobols_goals_look_at_balanced_counts(reduce):
    reply = reduce(
        "mean", "--expr=u0*u1", "--generator=sobol", "--replicates=6", "--until-stderr=1e-7"
    )
    each = reply["count"] // 6
    assert (reply["count"] % 6, each & (each - 1), reply["until"]["reached"]) == (0, 0, True)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (["mean", "--control=v=1"], "'v' is an array"),
        (["mean", "--control=a=1", "--control=b=1"], "takes one output"),
        (["mean", "--control=d=1"], "unknown output 'd'"),
        (["hist", "--bins=bb=0:1:2"], "unknown output 'bb'"),
        (["mean", "--until-stderr=e=1%"], "unknown output 'e'"),
        (["stderr", "--replicates=1"], "two or more --replicates"),
        (["mean", "--first-look=9"], "--first-look is only for --until-stderr"),
    ],
)
def test_a_question_that_the_kernel_cannot_answer_is_refused(refusal, three, job, words):
    assert words in refusal(*job, three)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (["cov"], "two or more outputs"),
        (["mean", "--control=x=1"], "only a --kernel's outputs have names"),
        (["mean", "--expr=u0", "--until-stderr=x=1"], "only a --kernel's outputs have names"),
        (["mean", "--generator=sobol"], "--generator sobol needs a --kernel or an --expr"),
        (["mean", "--check"], "--check needs a --kernel or an --expr"),
        (["mean", "--define=N=1"], "--define needs a --kernel or an --expr"),
    ],
)
def test_options_that_need_a_kernel_say_so(refusal, job, words):
    assert words in refusal(*job)


@pytest.mark.parametrize(
    ("declarations", "words"),
    [
        ("FARCALL_OUTPUTS(x[4097]);", "has over 4096 numbers"),
        ("FARCALL_OUTPUTS(x[N]);", "--define N=N"),
        ("FARCALL_OUTPUTS(x[0]);", "an extent of 0"),
        (f"{TURNED}FARCALL_OUTPUTS(x[A][B]);", "depends on #if"),
        (f"{TURNED}FARCALL_TALLY(t, 4, A, B);", "depends on #if"),
        ("FARCALL_TALLY(t, 1 << 14, 1 << 14);", "over 2^27 cells"),
        ("FARCALL_TALLY(t, 1, 1, 1, 1, 1);", "more than 4 extents"),
        ("FARCALL_OUTPUTS(t); FARCALL_TALLY(t, 2);", "both an output and a tally"),
        (
            "#ifdef FEW\n#define N 2\n#else\n#define N 3\n#endif\nFARCALL_OUTPUTS(x[N]);",
            "depends on #if",
        ),
    ],
)
def test_sizes_that_cannot_be_are_refused(refusal, kernel, declarations, words):
    assert words in refusal("mean", kernel(declarations, ""))


def test_a_journal_tells_questions_apart(farcall, reduce, three):
    job = ["mean,stderr", three, "--count=100", "--journal=j"]
    reduce(*job)
    for change in ("--control=a=1", "--replicates=4", "--until-stderr=c=1", "--define=N=1"):
        assert farcall("reduce", *job, change, "--device=cpu").returncode == 2, change
    job = ["mean", "--expr=N*u0", "--count=100", "--journal=k"]
    reduce(*job, "--define=N=2")
    for change in (["--define=N=3"], ["--define=N=2", "--generator=sobol"]):
        assert farcall("reduce", *job, *change, "--device=cpu").returncode == 2, change


def test_a_control_is_of_no_use_to_an_output_that_skips(farcall, kernel):
    body = "out->c = farcall_uniform(rng); out->x = out->c < 0.5 ? FARCALL_SKIP : out->c;"
    job = ["mean", kernel("FARCALL_OUTPUTS(x, c);", body), "--control=c=0.5", "--count=99"]
    assert "x: a controlled mean is NaN" in farcall("reduce", *job, "--device=cpu").stderr


@pytest.mark.parametrize(("goal", "words"), [("2%", "under 2%"), ("c=0.1", "under its goal")])
def test_the_note_names_the_goal(farcall, kernel, goal, words):
    job = kernel("FARCALL_OUTPUTS(c);", "out->c = farcall_uniform(rng);")
    assert words in farcall("reduce", "mean", job, "--until-stderr", goal, "--device=cpu").stderr
