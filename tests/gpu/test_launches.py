"""How work reaches a GPU and what it leaves there, by the stand-in driver's own log."""

import json
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

from support import ROOT, wait_until
from support.curand import with_device_generator
from support.studies import OPENING
from support.tasks import results

GPU = ["--device=gpu", "-j1"]
KERNELS = ROOT / "tests/kernels"
MISHAPS, WALK = KERNELS / "mishaps.c", KERNELS / "walk.c"
MARKET = [f"--param={pair}" for pair in ("spot=100", "rate=0.05", "vol=0.2", "years=1")]
EUROPEAN = ["--kernel", ROOT / "examples/european.c", *MARKET]


@dataclass
class Driver:
    env: dict

    def events(self, *names):
        """Each is its name and a map of its facts."""
        lines = self.env["FAKEGPU_LOG"].read_text().splitlines()
        found = [line.split()[2:] for line in lines]
        return [
            (words[0], dict(word.split("=", 1) for word in words[1:]))
            for words in found
            if words and (not names or words[0] in names)
        ]

    def launches(self, kernel="fc_user_kernel"):
        return [
            {name: int(facts[name]) for name in ("blocks", "threads", "rows", "wave")}
            for _, facts in self.events("launch")
            if facts["kernel"] == kernel
        ]

    def forget(self):
        self.env["FAKEGPU_LOG"].write_text("")


@pytest.fixture
def driver(standin, tmp_path):
    driver = Driver(standin | {"FAKEGPU_LOG": tmp_path / "driver.log"})
    driver.forget()
    return driver


@pytest.fixture
def warm_pool(farcall, driver, pools):
    """A pool whose one GPU has passed its checks."""
    farcall.json("up", *GPU, env=driver.env)
    farcall.json("reduce", "sum", "--count=1", "--expr=u0", env=driver.env)
    driver.forget()


def write_kernel(folder, body):
    path = folder / "kernel.c"
    path.write_text(
        f"#include <farcall/kernel.h>\nFARCALL_PARAMS(n);\nFARCALL_OUTPUTS(x);\n"
        f"{OPENING}\n{body}\n}}\n"
    )
    return path


def on_cpu(farcall, *job):
    return farcall(*job, "--launcher=local", "--device=cpu").stdout


@pytest.mark.long
def test_slow_samples_fill_every_launch(farcall, driver, warm_pool):
    """Even one warp on each multiprocessor takes over a tenth of a second here."""
    job = ["reduce", "mean", "--kernel", WALK, "--param=steps=250000", "--count=4500"]
    done = farcall(*job, env=driver.env, timeout=100)
    assert done.stdout == on_cpu(farcall, *job) != ""
    launches = driver.launches()
    assert launches
    assert all(each["blocks"] * each["threads"] == each["wave"] for each in launches), launches


def test_a_launch_of_endless_samples_can_be_timed_out(farcall, driver, warm_pool):
    job = ["reduce", "sum", "--kernel", MISHAPS, "--count=3000", "--param=address=0"]
    assert farcall(*job, "--param=at=-1", env=driver.env).stdout == "3000.0\n"
    assert "--timeout" in farcall(*job, "--param=at=2000", "--timeout=1s", env=driver.env).stderr
    assert farcall(*job, "--param=at=-1", env=driver.env).stdout == "3000.0\n"


@pytest.mark.sanitized
def test_a_sweep_needs_few_driver_calls_for_each_point(farcall, driver, warm_pool):
    points = 1000
    job = ["reduce", "mean,stderr,max", *EUROPEAN, f"--param=strike=1:{points}:1", "--count=50"]
    done = farcall(*job, "--csv", env=driver.env)
    assert len(done.stdout.splitlines()) == 1 + points
    assert done.stdout == on_cpu(farcall, *job, "--csv")
    assert max(each["rows"] for each in driver.launches()) == 64
    calls = Counter(name for name, _ in driver.events())
    assert calls.total() < points / 2, calls
    assert calls["fill"] == calls["fetch"] == calls["wait"] <= calls["launch"]
    assert {facts["to"] for _, facts in driver.events("fetch")} == {"pinned"}


def test_a_long_task_queues_launches_behind_one_another(farcall, driver, warm_pool):
    farcall.json("reduce", "sum", "--count=1", env=driver.env)
    driver.forget()
    farcall.json("reduce", "sum", "--count=5e8", "--chunk=5e8", env=driver.env, timeout=100)
    calls = Counter(name for name, _ in driver.events())
    assert calls["launch"] >= 2 * calls["wait"], calls


def test_a_point_that_crashes_fails_alone(farcall, driver):
    """Of each job, only the GPU meets sample 600."""
    places = [-1 - k for k in range(200)]
    places[150] = 600
    job = ["reduce", "sum", "--kernel", MISHAPS, "--count=700", "--param=address=8", "--retries=0"]
    job += ["--param=at=" + ",".join(map(str, places)), "--json"]
    rows = results(farcall(*job, *GPU, env=driver.env).stdout)
    assert max(each["rows"] for each in driver.launches()) > 4
    assert [row["params"]["at"] for row in rows if "error" in row] == [600]
    assert [row["result"] for row in rows if "error" not in row] == [{"one": {"sum": 700}}] * 199
    assert not any(row.get("retries") for row in rows)


@pytest.mark.parametrize("steps", [0, 400_000])
def test_a_point_that_differs_from_the_cpu_fails_alone(farcall, driver, tmp_path, steps):
    """The check has time for only a few of the slower samples, but must make one of each point."""
    body = "#ifdef __CUDACC_RTC__\nout->x = p->n == 150;\n#else\n"
    body += f"for (volatile int k = 0; k < {steps}; k++) farcall_uniform(rng);\n#endif"
    job = ["reduce", "sum", "--kernel", write_kernel(tmp_path, body), "--param=n=1:200:1"]
    done = farcall(*job, "--count=9", "--json", *GPU, env=driver.env)
    rows = results(done.stdout)
    assert [row["params"]["n"] for row in rows if "error" in row] == [150]
    assert len(rows) == 200
    assert "gives 1 on the GPU and 0 on the CPU" in done.stderr


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_slow_point_among_quick_ones_is_still_split(farcall, driver, device):
    steps = {"cpu": 100000, "gpu": 10000}[device]
    job = ["reduce", "mean", "--kernel", WALK, "--count=20000", "--json"]
    job += ["--param=steps=" + ",".join(["1"] * 20 + [str(steps)] + ["1"] * 20)]
    done = farcall(*job, f"--device={device}", "-j2", "--threads=1", env=driver.env, timeout=100)
    rows = results(done.stdout)
    assert [row["count"] for row in rows] == [20000] * 41
    assert rows[20]["result"]["x"]["mean"] == pytest.approx(steps / 2, rel=1e-3)
    assert all(worker["tasks"] for worker in rows[20]["workers"])


@pytest.mark.parametrize("engine", ["fused", "curand"])
def test_stored_samples_set_nothing_up_again_for_each_task(farcall, driver, tmp_path, engine):
    job = ["sample", "-o", tmp_path / "x.npy"] if engine == "fused" else ["reduce", "sum"]
    job += ["--count=4e6", "--chunk=1e5", f"--engine={engine}", *GPU]
    farcall.json(*job, env=with_device_generator(driver.env))
    assert len(driver.launches("fc_stored")) >= 40
    assert len(driver.events("module", "allocate")) < 10


def test_curands_samples_are_reduced_with_no_wait_between_buffers(farcall, driver):
    small = with_device_generator(driver.env) | {"FAKEGPU_MEMORY": 100 << 20}
    job = ["reduce", "sum,argmax", "--count=2e7", "--chunk=2e7", "--offset=3", "--engine=curand"]
    assert farcall(*job, *GPU, env=small).stdout == on_cpu(farcall, *job) != ""
    assert len(driver.launches("fc_stored")) > 20
    assert len(driver.events("fetch")) < 12


def test_a_stack_overflow_is_blamed_on_the_kernel(farcall, driver):
    job = ["reduce", "sum", "--kernel", KERNELS / "deep.c", "--count=9", "--param=depth=20000"]
    job += ["--retries=0"]
    done = farcall(*job, "--json", *GPU, env=driver.env)
    message = json.loads(done.stdout)["error"]["message"]
    assert done.returncode == 1
    assert message.index("overflows the 32 KiB of stack") < message.index("nvidia-smi")


@pytest.mark.parametrize("kernel", ["locals.c", "recursion.c"])
def test_the_stack_that_a_job_took_is_given_back(farcall, driver, warm_pool, kernel):
    def stacks():
        return [int(facts["bytes"]) for _, facts in driver.events("stack")]

    for _ in range(2):
        driver.forget()
        farcall.json("reduce", "sum", "--count=99", "--kernel", KERNELS / kernel, env=driver.env)
        wait_until(lambda: stacks()[-1:] == [1024])
        assert max(stacks()) >= 32 << 10


def test_curands_buffer_is_given_back(farcall, driver, pools):
    env = with_device_generator(driver.env)
    farcall.json("up", *GPU, env=env)
    farcall.json("reduce", "sum", "--count=1e7", "--chunk=1e7", "--engine=curand", env=env)
    largest = max(driver.events("allocate"), key=lambda event: int(event[1]["bytes"]))[1]
    assert int(largest["bytes"]) >= 4e7
    wait_until(lambda: ("free", largest) in driver.events("free"))


@pytest.mark.timeout(300)
@pytest.mark.long
def test_the_benchmark_times_a_gpu_by_the_wall_clock(farcall, driver, pools):
    """The stand-in sleeps for 11 parts in 12, so the process's own clock would show 12 times the
    speed. That leaves a wide margin for a busy machine."""
    env = driver.env | {"FAKEGPU_SLOWDOWN": 12}
    farcall.json("up", *GPU, env=env)
    rows = {row["work"]: row for row in farcall.json("bench", env=env, timeout=280)["rows"]}
    assert all("hand-written CUDA" in row["baseline"] for row in list(rows.values())[:9])
    jobs = {
        "pi kernel": ["mean,stderr", "--kernel", ROOT / "examples/pi.c"],
        "normal f32 sum": ["sum", "--dist=normal"],
    }
    for work, job in jobs.items():
        farcall.json("reduce", *job, "--count=1", env=env)
        count, started = 2_000_000, time.monotonic()
        farcall.json("reduce", *job, f"--count={count}", env=env, timeout=100)
        assert rows[work]["rate"] < 4 * count / (time.monotonic() - started), work


def sum_of_data(farcall, env, folder, value, megabytes):
    path = folder / f"{value}.npy"
    np.save(path, np.full(megabytes * 125_000, float(value)))
    return farcall("reduce", "sum", "--expr=x[i]", f"--data=x={path}", "--count=2", env=env)


def test_data_stays_on_the_gpu_within_half_of_its_memory(farcall, driver, pools, tmp_path):
    env = driver.env | {"FAKEGPU_MEMORY": 50_000_000}
    farcall.json("up", *GPU, env=env)
    copied = []
    for value in (1, 2, 1, 3, 1, 2):
        driver.forget()
        assert float(sum_of_data(farcall, env, tmp_path, value, 10).stdout) == 2 * value
        copied.append(("allocate", {"bytes": "10000000"}) in driver.events())
    assert copied == [True, True, False, True, False, True]

    too_large = sum_of_data(farcall, env, tmp_path, 4, 60)
    assert too_large.returncode == 1
    assert "has no room for the 60.0 MB of the kernel's data" in too_large.stderr
    assert float(sum_of_data(farcall, env, tmp_path, 5, 40).stdout) == 10
    wait_until(lambda: ("free", {"bytes": "40000000"}) in driver.events(), 10, "the data to go")


def test_a_large_tally_is_fetched_once_for_many_tasks(farcall, driver, tmp_path):
    (tmp_path / "tally.c").write_text(
        f"FARCALL_TALLY(t, 1000000);\n{OPENING} farcall_add(out, t, farcall_index(rng), 1); }}"
    )
    job = ["reduce", "sum", "--kernel", tmp_path / "tally.c", "--count=300", "--chunk=10"]
    farcall.json(*job, *GPU, "-o", tmp_path / "t.npz", env=driver.env)
    assert np.load(tmp_path / "t.npz")["t.sum"].nonzero()[0].tolist() == list(range(300))
    assert len(driver.launches()) >= 30
    assert sum(int(facts["bytes"]) for _, facts in driver.events("fetch")) < 3 * 16e6
