"""Measures Farcall on this host's GPU beside hand-written CUDA, and beside CuPy, PyTorch and JAX
where they are installed. Prints Markdown. See docs/performance.md."""

import argparse
import importlib.util
import json
import math
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from report import GB_RATE, MILLISECONDS, RATE, Report, unit
from rig import EXAMPLES, FARCALL, HERE, Failure, output_of, reply_of, require, say

FRAMEWORKS = {"cupy": "CuPy", "torch": "PyTorch", "jax": "JAX"}
RACES = ("10⁹ samples a second", "Farcall", "By hand")
OTHERS = ("Measure", "Farcall")
BILLIONS = unit("", 1e9)
ON_THE_GPU = ["--launcher", "local", "--device", "gpu", "-j", 1]


def kernel(path: Path, settings: str = "") -> list[object]:
    return ["mean,stderr", "--kernel", path, *(f"--param={pair}" for pair in settings.split())]


MARKET = "spot=100 rate=0.05 vol=0.2 years=1"
# Those that `farcall bench` has too go by its names, and have its parameters.
WORKS: dict[str, list[object]] = {
    "uniform f32 sum": ["sum"],
    "normal f32 sum": ["sum", "--dist=normal"],
    "uniform f64 sum": ["sum", "--dtype=f64"],
    "normal f64 sum": ["sum", "--dist=normal", "--dtype=f64"],
    "normal f32 mean,var,min,max": ["mean,var,min,max", "--dist=normal"],
    "lognormal f32 sum": ["sum", "--dist=lognormal"],
    "uniform f32 sum, --engine curand": ["sum", "--engine=curand"],
    "pi kernel": kernel(EXAMPLES / "pi.c"),
    "european kernel": kernel(EXAMPLES / "european.c", f"{MARKET} strike=105"),
    "asian kernel": kernel(EXAMPLES / "asian.c", f"{MARKET} strike=100 steps=252"),
    "asian f32 kernel": kernel(EXAMPLES / "asian_f32.c", f"{MARKET} strike=100 steps=252"),
    "slab kernel": kernel(EXAMPLES / "slab.c", "depth=2 albedo=0.9"),
}
DEPOSITS = ("10⁹ deposits a second", "Tally", "`atomicAdd` on doubles")
DEPOSITS_OF_SAMPLE = 16
PLAIN: object = "--define=PLAIN=1"


def times_of(rounds: int, *words: object) -> list[float]:
    """Of whole commands, by this program's clock."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        output_of(FARCALL, *words)
        times.append(time.perf_counter() - started)
    return times


def rates_of(job: Sequence[object], seconds: float, rounds: int) -> list[float]:
    """Of commands that take about that long. Finding their size also compiles the kernel."""
    count = 1000
    times_of(1, "reduce", *job, "--count", count)
    while (taken := times_of(1, "reduce", *job, "--count", count)[0]) < seconds / 8:
        count *= 8
    count = math.ceil(count * seconds / taken)
    return [count / each for each in times_of(rounds, "reduce", *job, "--count", count)]


@contextmanager
def warm_pool() -> Iterator[None]:
    output_of(FARCALL, "up", *ON_THE_GPU)
    try:
        yield
    finally:
        output_of(FARCALL, "down")


def measure_others(arguments: argparse.Namespace, report: Report) -> None:
    rounds, is_quick = arguments.rounds, arguments.quick
    tiny = times_of(10 * rounds, "reduce", "sum", "--count", 10)
    report.add(OTHERS, "A whole small command", MILLISECONDS(tiny))
    for count in (10**4,) if is_quick else (10**8, 10**9):
        rates = [count / each for each in times_of(rounds, "reduce", "sum", "--count", count)]
        report.add(OTHERS, f"A sum of {count:,} uniforms, in 10⁹ a second", BILLIONS(rates))

    points, count = (20, 100) if is_quick else (20_000, 10**6)
    sweep = kernel(EXAMPLES / "european.c", f"{MARKET} strike=1:{points}:1")
    times = times_of(rounds, "reduce", *sweep, "--count", count, "--csv")
    title = f"Points of a European sweep, {count:,} samples each"
    report.add(OTHERS, title, RATE([points / each for each in times]))

    steps, count = (10, 100) if is_quick else (10**5, 10**6)
    paths = kernel(EXAMPLES / "asian.c", f"{MARKET} strike=100 steps={steps}")
    times = times_of(rounds, "reduce", *paths, "--count", count)
    report.add(OTHERS, f"Asian paths of {steps:,} steps", RATE([count / each for each in times]))

    # A container may have as little as 64 MB there.
    size = min(1 << (20 if is_quick else 30), shutil.disk_usage("/dev/shm").free // 2)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        times = times_of(rounds, "sample", "-o", f"{folder}/x.npy", "--count", size // 4)
    title = f"`sample` of {size >> 20:,} MiB to memory"
    report.add(OTHERS, title, GB_RATE([size / each for each in times]))


def measure_deposits(arguments: argparse.Namespace, seconds: float, report: Report) -> None:
    for cells in (64,) if arguments.quick else (64, 3000, 250_000):
        job = ["mean", "--kernel", HERE / "deposits.c", f"--define=CELLS={cells}"]
        sides = [rates_of(job + more, seconds, arguments.rounds) for more in ([], [PLAIN])]
        figures = (BILLIONS([DEPOSITS_OF_SAMPLE * rate for rate in side]) for side in sides)
        report.add(DEPOSITS, f"{cells:,} cells", *figures)


def statistics_of(work: str, count: int) -> dict[str, float]:
    """Of the work's first output."""
    result = reply_of("reduce", "mean,std", *WORKS[work][1:], "--count", count)["result"]
    first: dict[str, float] = result if "mean" in result else next(iter(result.values()))
    return first | {"count": count}


def race_framework(
    name: str, array_bytes: int, expected: dict[str, dict[str, float]]
) -> dict[str, float]:
    """Its rates. Its samples are not Farcall's, so the means need only agree within chance."""
    lines = output_of(sys.executable, "-B", HERE / f"peers/with_{name}.py", array_bytes)
    rates = {}
    for row in map(json.loads, lines.splitlines()):
        ours = expected[row["work"]]
        scatter = ours["std"] * math.sqrt(1 / ours["count"] + 1 / row["count"])
        require(
            abs(row["mean"] - ours["mean"]) <= 8 * scatter + 1e-3 * abs(ours["mean"]),
            f"its {row['work']} has the mean {row['mean']}, and Farcall's has {ours['mean']}",
        )
        rates[row["work"]] = row["rate"]
    return rates


def measure(arguments: argparse.Namespace) -> int:
    report, failures = Report(), 0
    seconds, count = (0.05, 1000) if arguments.quick else (1.0, 10**7)
    with warm_pool():
        gpu = reply_of("status")["workers"][0]["gpu"]
        rows = reply_of("bench")["rows"]
        ours = {work: rates_of(job, seconds, arguments.rounds) for work, job in WORKS.items()}
        measure_others(arguments, report)
        measure_deposits(arguments, seconds, report)
        expected = {work: statistics_of(work, count) for work in WORKS}

    # Each has the GPU to itself, and arrays that leave room for what it makes of them.
    columns = [{row["work"]: row["baseline_rate"] for row in rows if "baseline_rate" in row}]
    titles: tuple[str, ...] = RACES
    array_bytes = 1 << 22 if arguments.quick else min(4 << 30, gpu["memory"] // 16)
    for name in (name for name in arguments.peers if name in FRAMEWORKS):
        try:
            columns.append(race_framework(name, array_bytes, expected))
            titles += (FRAMEWORKS[name],)
        except Failure as failure:
            say(f"{FRAMEWORKS[name]} FAILED: {failure}")
            failures += 1
    for work, rates in ours.items():
        others = (BILLIONS([column[work]]) if work in column else "" for column in columns)
        report.add(titles, work, BILLIONS(rates), *others)

    is_real = "stand-in" not in gpu["name"]
    print(f"One {gpu['name']}." if is_real else "The stand-in driver, which is NOT a GPU.")
    if arguments.quick or not is_real:
        print("These figures mean nothing.")
    print(f"\n{report.markdown()}", end="")
    return 1 if failures else 0


def read_arguments() -> argparse.Namespace:
    installed = [name for name in FRAMEWORKS if importlib.util.find_spec(name)]
    parser = argparse.ArgumentParser(prog="make bench-gpu BENCH_ARGS=", description=__doc__)
    parser.add_argument("--peers", nargs="+", choices=[*FRAMEWORKS, "none"], default=installed)
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that all works")
    return parser.parse_args()


def main() -> int:
    arguments = read_arguments()
    with tempfile.TemporaryDirectory(prefix="bench") as folder:
        # The user's own pools and presets stay out of it.
        for name in [name for name in os.environ if name.startswith("FARCALL_")]:
            del os.environ[name]
        os.environ.update(XDG_STATE_HOME=folder, XDG_CONFIG_HOME=folder)
        try:
            return measure(arguments)
        except Failure as failure:
            say(f"FAILED: {failure}")
            return 1


if __name__ == "__main__":
    sys.exit(main())
