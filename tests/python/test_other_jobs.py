"""Reductions, samples, commands, plug-ins and journals from Python."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

import farcall
from support import wait_until
from support.scripts import needs, script

KERNEL = """
#include <farcall/kernel.h>
FARCALL_PARAMS(scale);
FARCALL_DATA(double, x);
FARCALL_OUTPUTS(drawn, row[3]);
FARCALL_TALLY(hits, 2, 3);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    unsigned k = farcall_below(rng, x.count);
    out->drawn = p->scale * x.at[k];
    for (int j = 0; j < 3; j++) out->row[j] = x.at[3 + j];
    farcall_add(out, hits, k, x.at[k]);
}
"""


def test_a_kernel_takes_arrays_and_gives_the_commands_bits(scripts, pools, tmp_path):
    def study():
        import pickle

        import numpy

        x = numpy.arange(6).reshape(2, 3)
        numpy.save("x.npy", x)
        job = {"count": 1e4, "seed": 2**63, "param": {"scale": numpy.float32(2)}}
        with farcall.Pool(2) as pool:
            r = pool.reduce("mean,stderr", source=KERNEL, data={"x": x}, **job).result()
            for other in (numpy.asfortranarray(x), x.astype(">f4"), x.tolist(), Path("x.npy")):
                again = pool.reduce(["mean"], kernel="k.c", data={"x": other}, **job).result()
                assert numpy.array_equal(again["hits"]["mean"], r["hits"]["mean"])
            with pytest.raises(farcall.Error, match="integers or floats"):
                pool.reduce("mean", source=KERNEL, data={"x": x * 1j}, **job)
            with pytest.raises(farcall.Error, match="--source:3"):
                pool.reduce("mean", source=KERNEL.replace("scale);", "scale)?;"), **job)
        assert (r.count, r.seed, r.params) == (10_000, 2**63, {"scale": 2})
        assert r["row"]["mean"].tolist() == [3, 4, 5] and r["hits"]["mean"].shape == (2, 3)
        assert pickle.loads(pickle.dumps(r)).count == r.count
        print(r["drawn"]["mean"])

    (tmp_path / "k.c").write_text(KERNEL)
    mean = float(scripts.run(study).stdout)
    job = ["--kernel=k.c", "--data=x=x.npy", "--param=scale=2", "--count=1e4", f"--seed={2**63}"]
    assert (
        pools.farcall.json("reduce", "mean", *job, cwd=tmp_path)["result"]["drawn"]["mean"] == mean
    )


@script
def test_a_sweep_gives_a_result_for_each_point():
    import numpy

    with farcall.Pool(2) as pool:
        grid = {"a": numpy.array([1, 2]), "b": "10:30:10"}
        results = pool.reduce("max", expr="a + b", param=grid, count=1).result()
        assert [r["max"] for r in results] == [11, 21, 31, 12, 22, 32]
        assert results[4].params == {"a": 2, "b": 20}
        assert pool.reduce("max", expr="a", param={"a": [5]}, count=1).result() == [{"max": 5}]
        endless = pool.reduce("mean", expr="a * u0", param={"a": [1, 2]}, count=1e17)
        assert endless.cancel() and all(point.cancelled() for point in endless.points)
        late = pool.reduce("mean", expr="a * u0", param={"a": [1, 2]}, count=1e17, timeout=0.2)
        assert late.exception().code == "timed_out"


@script
def test_a_reduction_can_be_watched_and_stopped():
    with farcall.Pool() as pool:
        future = pool.reduce("mean", count=1e17)
        while not future.progress()["done"]:
            time.sleep(0.01)
        assert future.stop()
        r = future.result()
        assert r.stopped == "interrupted" and pool.reduce("mean", count=r.count).result() == r
        assert pool.reduce("quantile", at=[0.5, 1], for_="0.1s", count=1000).result().count <= 1000


@script
def test_sample_gives_the_array_that_its_file_would_hold():
    import numpy

    with farcall.Pool(2) as pool:
        kernel = {"source": KERNEL, "param": {"scale": 1}, "data": {"x": numpy.arange(6.0)}}
        for job, shape in [
            ({"count": 3e6, "offset": 5}, (3e6,)),
            (kernel | {"count": 99}, (99, 4)),
        ]:
            array = pool.sample(**job).result()
            assert pool.sample(output="s.npy", **job).result()["path"].endswith("s.npy")
            assert array.shape == shape and array.flags.writeable
            assert numpy.array_equal(array, numpy.load("s.npy"))
        with pytest.raises(farcall.Error, match="write them to a file"):
            pool.sample(count=1e12)


def test_commands_plug_ins_and_devices(scripts):
    def use():
        import numpy

        with farcall.Pool(2) as pool:
            assert pool.exec(["echo", "$HOME; x", 3]).result()["stdout"] == "$HOME; x 3\n"
            said = pool.exec(["sh", "-c", "echo $A $PWD"], env={"A": 1}, cwd=Path("/")).result()
            assert said["stdout"] == "1 /\n"
            failure = pool.exec(["sh", "-c", "echo why >&2; exit 4"]).exception()
            assert (failure.output["exit"], failure.output["stderr"]) == (4, "why\n")
            pool.exec(["echo", "live"], stream=True).result()
            with pytest.raises(farcall.Error, match="list of words"):
                pool.exec("echo x")
            echo = f"{os.environ['BUILD']}/bench/libplugin.so:echo"
            value = {"n": [-1, 2**63, 0.5, None, True], "text": "é", "raw": b"\0" * 20_000}
            assert pool.call(echo, value).result() == value
            array = numpy.arange(40_000, dtype="i2").reshape(2, -1)
            assert numpy.array_equal(pool.call(echo, array).result(), array)
            assert [worker["id"] for worker in pool.devices().result()] == [0, 1]
            assert pool.everywhere(lambda: farcall.worker().id).result() == [0, 1]
            assert len(pool.status().result()["workers"]) == 2

    assert scripts.run(use).stdout == "live\n"


def test_a_killed_script_resumes_its_map(scripts, tmp_path):
    def sweep():
        import dataclasses

        import numpy
        import rules

        @dataclasses.dataclass
        class Run:
            number: int
            tags: frozenset

        def train(run, data):
            with open("began", "a") as log:
                print(run.number, file=log)
            while run.number == 3 and not os.path.exists("go"):
                time.sleep(0.01)
            assert "a" in {"a", "b", "c", "d"}
            return Run(rules.scale(run.number) + int(data.sum()), run.tags)

        tags = frozenset("abcdefg")
        with farcall.Pool(journal="sweep.journal") as pool:
            data = pool.put(numpy.ones(100))
            for run in pool.map(train, [Run(k, tags) for k in range(5)], [data] * 5):
                assert type(run) is Run
                print(run.number, flush=True)

    began, rules = tmp_path / "began", tmp_path / "rules.py"
    rules.write_text("def scale(k): return 2 * k\n")
    process = scripts.popen(sweep, env={"PYTHONHASHSEED": 1})
    assert [process.stdout.readline() for _ in range(3)] == ["100\n", "102\n", "104\n"]
    wait_until(lambda: "3" in began.read_text())
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    (tmp_path / "go").touch()
    assert scripts.run(sweep, env={"PYTHONHASHSEED": 2}).stdout == "100\n102\n104\n106\n108\n"
    assert began.read_text().split() == ["0", "1", "2", "3", "3", "4"]
    rules.write_text("def scale(k): return 30 * k\n")
    assert "is of a different job" in scripts.run(sweep, status=1).stderr


def test_a_journal_tells_calls_apart_by_all_that_they_depend_on(scripts):
    def compare():
        import functools

        import numpy

        from farcall._identity import digest_of
        from farcall._sources import Sources

        def define(text):
            names = {"__name__": "__main__"}
            exec(text, names)
            return names["f"]

        def make_all():
            texts = ["def f(): return 1", "def f(): return 2", "def f(a=1): return 2"]
            texts += [f"g = {k}\ndef f(): return g" for k in (1, 2)]
            texts += [f"class f:\n def m(self): return {k}" for k in (1, 2)]
            texts += [f"f = (lambda k: lambda: k)({k})" for k in (1, 2)]
            loop = []
            loop.append(loop)
            return [
                *map(define, texts),
                *(1, 1.0, True, "1", b"1", [1], (1,), {1}, {1: 1}, [[1], 2], [1, [2]], loop),
                *(numpy.zeros(2), numpy.zeros((1, 2)), numpy.zeros(2, "i8"), numpy.ones(2)),
                *(functools.partial(abs, 1), functools.partial(abs, 2), abs, len, os.getpid),
            ]

        first, second = ([digest_of(value, Sources()) for value in make_all()] for _ in range(2))
        assert first == second and len(set(first)) == len(first)
        moved = define("\n\n# a comment\ndef f(): return 1")
        assert digest_of(moved, Sources()) == first[0]
        print(digest_of([1, "a", {2.5: (None, b"")}], Sources()).hex())

    assert (
        scripts.run(compare).stdout == "859dce1ee8ed718e1e6372517ad16f57\n"
    )  # journals hold such digests


MODEL = """
import numpy, os, helper
def predict(x): print("predicting"); return {"y": x * helper.SLOPE, "pid": os.getpid()}
def echo(*args): return args
def double(array): return 2 * array
def fail(): raise ValueError("no such layer")
def odd(): return {1, 2}
"""


@pytest.fixture
def call(pools, scripts, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "helper.py").write_text("SLOPE = 2\n")
    start = scripts.variables["PYTHONPATH"] / "farcall/_start.py"
    env = {"FARCALL_CALL_PY": f"{sys.executable} {start}"}
    return lambda *args, command="call": pools.farcall(command, *args, env=env, cwd=tmp_path)


def test_the_command_calls_a_scripts_function(call, pools, tmp_path):
    pools.up("-j1")
    first = call("model.py:predict", 3)
    assert json.loads(first.stdout)["y"] == 6 and "[0] predicting" in first.stderr
    (tmp_path / "helper.py").write_text("SLOPE = 10\n")
    assert json.loads(call("model.py:predict", 3).stdout) == json.loads(first.stdout) | {"y": 30}
    tagged = [{"$float": "-inf"}, {"$bytes": "AAE="}, "é", None]
    tagged.append({"$array": {"dtype": "f32", "shape": [1, 2], "data": [1.5, {"$float": "nan"}]}})
    assert json.loads(call("model.py:echo", *map(json.dumps, tagged)).stdout) == tagged


def test_scripts_take_files_and_stand_in_task_files(call, tmp_path):
    import numpy

    numpy.save(tmp_path / "x.npy", numpy.arange(3))
    assert call("model.py:double", "@x.npy", "-o", "y.npy").returncode == 0
    assert numpy.load(tmp_path / "y.npy").tolist() == [0, 2, 4]
    tasks = '{"id":"a","call":"model.py:double","args":[4]}\n'
    tasks += '{"call":"model.py:double","args":[{"$result":"a"}]}\n'
    (tmp_path / "tasks.jsonl").write_text(tasks)
    for _ in range(2):
        lines = call("tasks.jsonl", "--json", "--journal=j", command="run").stdout.splitlines()
        assert [json.loads(line)["result"] for line in lines] == [8, 16]


@pytest.mark.parametrize(
    ("target", "status", "words"),
    [
        ("model.py:fail", 1, 'raise ValueError("no such layer")'),
        ("model.py:absent", 1, "has no attribute 'absent'"),
        ("model.py:odd", 1, "not this set"),
        ("absent.py:f", 2, "cannot read the script absent.py"),
    ],
)
def test_a_scripts_failure_names_its_cause(call, target, status, words):
    done = call(target)
    assert done.returncode == status and words in done.stderr


def test_a_script_with_no_interpreter_is_told_what_it_needs(pools, tmp_path):
    (tmp_path / "model.rb").write_text("def predict() end\n")
    assert "its language's package" in pools.farcall("call", tmp_path / "model.rb:predict").stderr


def test_a_journal_sees_through_wrappers_and_past_random_names(scripts, tmp_path):
    def resume():
        import typing
        from random import random

        from prices import price

        class Tags(set, typing.Generic[typing.TypeVar("T")]):
            pass

        with farcall.Pool(journal="journal") as pool:
            print(*pool.submit(lambda tags: (price(2), random()), Tags("abcdefg")).result())

    prices = tmp_path / "prices.py"
    prices.write_text("import functools\n@functools.cache\ndef price(x): return 2 * x\n")
    first, second = (scripts.run(resume, env={"PYTHONHASHSEED": k}).stdout for k in (1, 2))
    assert first == second and first.startswith("4 ")
    prices.write_text(prices.read_text().replace("2 *", "100 *"))
    assert "is of a different job" in scripts.run(resume, status=1).stderr


@needs("numba")
def test_a_journal_resumes_a_jitted_function(scripts):
    def resume():
        import numba

        @numba.njit
        def double(x):
            return 2 * x

        with farcall.Pool(journal="journal") as pool:
            print(*pool.submit(lambda: (double(2), os.getpid())).result())

    first, second = (scripts.run(resume).stdout for _ in range(2))
    assert first == second and first.startswith("4 ")
