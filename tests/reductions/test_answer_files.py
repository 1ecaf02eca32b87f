"""`reduce -o FILE.npz`: what numpy.load finds there is what the JSON says."""

import json
import signal
import zipfile

import numpy as np
import pytest

from support.answers import assert_same_arrays, flatten, load
from support.tasks import results, task_lines

KERNEL = """\
FARCALL_PARAMS(scale, shift);
FARCALL_OUTPUTS(x, count);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    out->x = p->shift + farcall_normal(rng) / p->scale;
    out->count = out->x > 0;
    for (volatile int stuck = p->scale == -1; stuck;)
        continue;
    if (p->scale == -2)
        *(volatile int *)(uintptr_t)8 = 1;
}
"""
ALL = ["sum,mean,var,std,stderr,min,max,argmin,argmax,hist", "--bins=-2:2:5"]
POOL = ["--device=cpu", "-j1"]
SMALL = ["reduce", "sum", "--count=10", *POOL]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernel") / "scaled.c"
    path.write_text(KERNEL)
    return ["reduce", *ALL, f"--kernel={path}", "--count=1000", "--param=shift=-1", *POOL]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.npz"


@pytest.mark.sanitized
def test_a_stream(farcall, path):
    samples = ["--count=1000", f"--seed={2**64 - 1}", "--dist=normal", "--dtype=f64", *POOL]
    reply = farcall.json("reduce", *ALL, *samples, "-o", path)
    farcall.json("sample", *samples, "-o", path.with_suffix(".npy"))
    found, drawn = load(path), np.load(path.with_suffix(".npy"))
    assert reply["file"] == str(path)
    assert_same_arrays(found, flatten(reply))
    assert (found["seed"], found["argmax"], found["min"]) == (2**64 - 1, drawn.argmax(), min(drawn))
    assert found["hist.counts"].tolist() == np.histogram(drawn, 5, (-2, 2))[0].tolist()
    assert (found["mean"].dtype, found["hist.counts"].dtype) == (np.float64, np.uint64)


@pytest.mark.parametrize("extra", ["--param=scale=2", "--param=scale=0"])
def test_a_kernel(farcall, job, path, extra):
    reply = farcall.json(*job, extra, "--until-stderr=1e-9", "-o", path)
    found = load(path)
    assert_same_arrays(found, flatten(reply))
    assert found["outputs"].tolist() == ["x", "count"]
    assert (found["count"], found["params.shift"], found["until.reached"]) == (1000, -1, False)


def test_the_bytes_are_the_same_on_any_pool(farcall, job, path):
    farcall.json(*job, "--param=scale=2", "-o", path)
    first = path.read_bytes()
    farcall.json(*job, "--param=scale=2", "-o", path, "-j2", "--chunk=101")
    assert path.read_bytes() == first


def test_members_of_several_megabytes(farcall, path):
    job = ["reduce", "hist", "--bins=0:1:65536", "--expr=u0*a", "--param=a=0.2:1:0.2", *POOL]
    done = farcall(*job, "--count=1e5", "--json", "-o", path)
    counts = [reply["result"]["hist"]["counts"] for reply in results(done.stdout)]
    assert load(path)["hist.counts"].tolist() == counts


@pytest.mark.sanitized
def test_a_sweep_has_a_row_for_each_point_even_one_that_failed(farcall, job, path):
    done = farcall(*job, "--param=scale=-2,1,0,4", "--retries=0", "--json", "-o", path)
    assert done.returncode == 1
    found, replies = load(path), results(done.stdout)
    assert found["finished"].tolist() == [False, True, True, True]
    assert found["params.scale"].tolist() == [-2, 1, 0, 4]
    assert found["params.shift"].tolist() == [-1] * 4
    assert found["x.nonfinite.count"].tolist() == [0, 0, 1000, 0]
    assert (np.isnan(found["x.mean"][0]), found["count"][0]) == (True, 0)
    for point in (1, 2, 3):
        for key, expected in flatten(replies[point]).items():
            is_shared = key in ("seed", "offset", "numerics", "outputs")
            np.testing.assert_array_equal(found[key] if is_shared else found[key][point], expected)


@pytest.mark.parametrize("form", [[], ["--csv"]])
@pytest.mark.parametrize("points", ["2", "1,2"])
def test_what_is_printed_does_not_change(farcall, job, path, form, points):
    command = [*job, f"--param=scale={points}", *form]
    assert farcall(*command, "-o", path).stdout == farcall(*command).stdout
    assert load(path)["x.mean"].shape == ((2,) if "," in points else ())


@pytest.mark.sanitized
def test_a_task_may_read_the_file_of_one_before_it(farcall, tmp_path):
    task = {"reduce": "sum", "expr": "a", "count": 10}
    tasks = task_lines(
        task | {"id": "one", "param": {"a": 2}, "output": "one.npz"},
        task | {"id": "many", "param": {"a": "1:3:1"}, "output": "many.npz"},
        {"exec": ["cp", "one.npz", "many.npz", "copies"], "after": ["one", "many"]},
    )
    (tmp_path / "copies").mkdir()
    done = farcall("run", "-", "--json", *POOL, input=tasks, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    files = {line["id"]: line.get("file") for line in results(done.stdout)}
    assert (files["one"], files["many"]) == (f"{tmp_path}/one.npz", f"{tmp_path}/many.npz")
    assert load(tmp_path / "copies/one.npz")["sum"] == 20
    assert load(tmp_path / "copies/many.npz")["sum"].tolist() == [10, 20, 30]


@pytest.mark.parametrize("points", ["2", "1,2"])
def test_a_journal_gives_the_file_again(farcall, job, path, points):
    command = [*job, f"--param=scale={points}", "--journal", path.with_suffix(".journal")]
    assert farcall(*command, "-o", path).returncode == 0
    assert farcall(*command, "-o", path.with_name("again.npz")).returncode == 0
    assert path.with_name("again.npz").read_bytes() == path.read_bytes()


def test_a_named_pool_writes_it_where_the_command_runs(farcall, pools, tmp_path):
    pools.up()
    reply = farcall.json("reduce", "sum", "--count=10", "-o", "here.npz", cwd=tmp_path)
    assert_same_arrays(load(tmp_path / "here.npz"), flatten(reply))


@pytest.mark.parametrize(("points", "sums"), [("2", 20), ("1,2", [10, 20])])
def test_a_detached_job_writes_it(farcall, pools, tmp_path, points, sums):
    job = pools.detach(*SMALL, "--expr=a", f"--param=a={points}", "-o", "late.npz", cwd=tmp_path)
    assert farcall("wait", job).returncode == 0
    assert load(tmp_path / "late.npz")["sum"].tolist() == sums


def test_a_failed_job_leaves_the_old_file(farcall, job, path):
    path.write_text("old")
    assert farcall(*job, "--param=scale=-2", "--retries=0", "-o", path).returncode == 1
    assert [(file, file.read_text()) for file in path.parent.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(
    ("words", "refusal"),
    [
        (["-o", "a.npy"], "End the name in .npz"),
        (["-o", "a.csv"], "End the name in .npz"),
        (["-o", "absent/a.npz"], "absent"),
        (["-o", "a.npz", "--journal=a.npz"], "a file of its own"),
    ],
)
def test_a_name_that_will_not_do_is_refused_before_the_work(farcall, tmp_path, words, refusal):
    done = farcall(*SMALL, *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, refusal in done.stderr) == (2, "", True), done.stderr
    assert not any(map(zipfile.is_zipfile, tmp_path.iterdir()))


def test_answers_that_cannot_be_written_there_go_to_tmpdir(farcall, job, path, tmp_path_factory):
    spare = tmp_path_factory.mktemp("spare")
    process = farcall.popen(*job, "--param=scale=1,-1", "--json", "-o", path, env={"TMPDIR": spare})
    first = json.loads(process.stdout.readline())
    path.mkdir()
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    [saved] = spare.glob("*.npz")
    assert f"The answers are in '{saved}'" in errors
    assert load(saved)["finished"].tolist() == [True, False]
    assert load(saved)["x.mean"][0] == first["result"]["x"]["mean"]
