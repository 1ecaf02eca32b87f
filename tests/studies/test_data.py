"""A kernel's data: its types and shapes, its way to the workers, and what a journal knows of it."""

import numpy as np
import pytest

from support.studies import numbers
from support.tasks import results, task_lines

TYPES = {
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float": "float32",
    "double": "float64",
}
ELEMENTS = "--expr=x.at[i % x.count]"


def test_every_type_and_shape_arrives(everywhere, kernel):
    declarations = "FARCALL_OUTPUTS(x[10], facts[5]);"
    body = "uint64_t i = farcall_index(rng);"
    options, arrays = [], []
    for k, (in_c, dtype) in enumerate(TYPES.items()):
        arrays.append((np.arange(24) * 5 + k).astype(dtype).reshape(2, 3, 4))
        np.save(f"{k}.npy", np.asfortranarray(arrays[-1].astype(">i4")))
        declarations += f" FARCALL_DATA({in_c}, d{k});"
        body += f" out->x[{k}] = d{k}.at[i] * (double)i;"
        options.append(f"--data=d{k}={k}.npy")
    for k, fact in enumerate(["count", "rank", "shape[0]", "shape[2]", "shape[3]"]):
        body += f" out->facts[{k}] = d0.{fact};"
    result = everywhere("sum,max", kernel(declarations, body), *options, "--count=24")
    assert list(numbers(result["x"]["sum"])) == [a.ravel() @ np.arange(24.0) for a in arrays]
    assert list(numbers(result["facts"]["max"])) == [24, 3, 2, 4, 1]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("x.at[i % x.count]", 12), ("x[i/2] * y[0]", 120), ("x[farcall_below(rng, 1)] + rng", 48)],
)
def test_an_expression_reads_data(everywhere, tmp_path, expression, expected):
    (tmp_path / "x.csv").write_text("x\n1\n2\n3\n")
    (tmp_path / "y.txt").write_text("10\n")
    options = ["--data=x=x.csv", *["--data=y=y.txt"] * ("y" in expression)]
    options += ["--param=rng=7"] * ("rng" in expression)
    assert everywhere("sum", f"--expr={expression}", *options, "--count=6") == {"sum": expected}


def test_jobs_that_share_a_kernel_each_get_their_own_data(farcall, standin, kernel):
    """The data also decides how many draws a sample makes, which a CPU plans once."""
    body = "for (int k = 0; k < x.at[0]; k++) out->y += farcall_uniform(rng) > 0;"
    kernel("FARCALL_OUTPUTS(y); FARCALL_DATA(int, x);", body)
    wanted = [3, 1, 5, 3, 2]
    for n in wanted:
        np.save(f"{n}.npy", [n])
    job = {"reduce": "mean", "kernel": "kernel.c", "count": 200}
    lines = task_lines(*(job | {"data": {"x": f"{n}.npy"}} for n in wanted))
    for device in ("cpu", "gpu"):
        done = farcall(
            "run",
            "-",
            "--json",
            "--keep-order",
            "-j1",
            f"--device={device}",
            input=lines,
            env=standin,
        )
        assert [line["result"]["y"]["mean"] for line in results(done.stdout)] == wanted, done.stderr


def test_a_sweep_has_data(farcall, standin):
    np.save("x.npy", [1.0, 2.0])
    job = ["reduce", "sum", "--expr=k * x[i]", "--data=x=x.npy", "--param=k=1:3:1", "--count=2"]
    done = farcall(*job, "--device=gpu", "--csv", env=standin)
    assert done.stdout.split() == ["k,sum,count", "1.0,3.0,2", "2.0,6.0,2", "3.0,9.0,2"]


def test_new_data_compiles_nothing(farcall, tmp_path):
    cache = tmp_path / "cache"
    listings = []
    for size in (3, 1000):
        np.save("x.npy", np.ones(size))
        job = ["reduce", "sum", ELEMENTS, "--data=x=x.npy", "--count=5", "--device=cpu"]
        assert farcall.json(*job, env={"XDG_CACHE_HOME": str(cache)})["result"]["sum"] == 5
        listings.append(sorted(cache.rglob("*")))
    assert listings[0] == listings[1] != []


def test_data_may_come_from_a_pipe(farcall):
    job = ["reduce", "sum", ELEMENTS, "--data=x=/dev/stdin", "--count=2", "--device=cpu", "-j2"]
    assert farcall.json(*job, input="4\n5\n")["result"]["sum"] == 9


def test_data_larger_than_a_message_reaches_a_named_pool(farcall, pools):
    np.save("x.npy", np.arange(12e6))
    pools.up("--device=cpu", "-j2")
    job = ["reduce", "sum", ELEMENTS, "--data=x=x.npy", "--count=12e6", "--pool=default"]
    assert farcall.json(*job)["result"]["sum"] == np.arange(12e6).sum()


def test_a_journal_knows_data_by_its_content(farcall, reduce):
    job = ["sum", ELEMENTS, "--count=4", "--journal=j"]
    np.save("x.npy", [1.0, 2, 3, 4])
    first = reduce(*job, "--data=x=x.npy")
    np.savetxt("same.csv", [1, 2, 3, 4])
    assert reduce(*job, "--data=x=same.csv") == first
    for other in ([1.0, 2, 3, 5], [[1.0, 2], [3, 4]]):
        np.save("x.npy", other)
        assert farcall("reduce", *job, "--data=x=x.npy").returncode == 2


def test_check_names_an_index_past_the_data(farcall, kernel):
    np.save("x.npy", np.ones(4))
    job = kernel(
        "FARCALL_OUTPUTS(y); FARCALL_DATA(double, x);", "out->y = x.at[farcall_index(rng)];"
    )
    done = farcall("reduce", "sum", job, "--data=x=x.npy", "--count=9", "--check")
    assert done.returncode == 1
    assert "kernel.c:4" in done.stderr
    assert "in sample 4" in done.stderr


def test_data_that_is_missing_or_unfit_is_refused(refusal, kernel, tmp_path):
    job = ["sum", kernel("FARCALL_OUTPUTS(y); FARCALL_DATA(uint8_t, ages);", "")]
    (tmp_path / "ages.csv").write_text("age\n3\n300\n")
    np.save("deep.npy", np.ones((1,) * 9))
    assert "add --data ages=FILE" in refusal(*job)
    assert "did you mean 'ages'?" in refusal(*job, "--data=agez=ages.csv")
    assert "none.csv" in refusal(*job, "--data=ages=none.csv")
    assert "ages.csv:3" in refusal(*job, "--data=ages=ages.csv")
    assert "has 9 axes" in refusal(*job, "--data=ages=deep.npy")
    assert "add --data x=FILE" in refusal("sum", "--expr=x[0]")
    assert "is a whole array" in refusal("sum", "--expr=x", "--data=x=ages.csv")
    assert "--data needs a --kernel" in refusal("sum", "--data=x=ages.csv")


def test_an_index_in_an_expression_stands_by_itself(farcall, refusal):
    np.save("x.npy", np.array([-1.0, 2.0]))
    job = ["sum", "--data=x=x.npy", "--count=10"]
    assert farcall.json("reduce", *job, "--expr=u0 < x[i < 3]")["result"]["sum"] == 3
    assert "outside a function's arguments" in refusal(*job, "--expr=fabs(x[0, 1])")
    assert "'[' with no ']' after it" in refusal(*job, "--expr=fabs(x[0)")
    assert "']' with no '[' before it" in refusal(*job, "--expr=x[0]]")


def test_data_reaches_nodes_that_cannot_see_it(cluster, standin):
    script = f"""cd /tmp && printf '3\\n1\\n2\\n' >x.csv &&
        {cluster.farcall.path} reduce median --expr 'x[i % 3]' --data x=x.csv --count 999 \\
            --device gpu -p gpu -j 3"""
    assert float(cluster.output(["sh", "-c", script])) == 2
