"""The rows about Monte Carlo with tallies and data, one core against one core."""

import math
import random
import struct
from functools import partial
from pathlib import Path

from report import MILLIONS, RATE, SAME, Report, Unit, ratios
from rig import (
    EXAMPLES,
    HERE,
    PEERS,
    Runs,
    Settings,
    Side,
    figures_of,
    local_pool,
    reply_of,
    require,
    take_turns,
)

LEAD = 3
TISSUE = {"mu_a": 10, "mu_s": 90, "g": 0.75, "depth": 0.02, "radius": 0.05}
ABSORBED = 1 - 0.09739 - 0.66096  # by van de Hulst's tables


def peer(*arguments: object) -> Side:
    return partial(figures_of, PEERS / "python", HERE / "peers/with_numba.py", *arguments)


def check_answers(runs: dict[str, Runs], truth: float, tolerance: float) -> None:
    for side, figures in runs.items():
        for answer in figures["answer"]:
            require(abs(answer - truth) < tolerance, f"{side} gave {answer} and not {truth}")


def add_rows(report: Report, measure: str, runs: dict[str, Runs], write: Unit) -> None:
    ours = runs.pop("Farcall")["rate"]
    if not runs:
        report.judge(measure, write(ours), f"{LEAD}× as fast", None)
    for k, (name, figures) in enumerate(runs.items()):
        other, leads = f"{name}: {write(figures['rate'])}", ratios(ours, figures["rate"])
        title, shown = (SAME, "") if k else (measure, write(ours))
        report.compare(title, shown, other, leads, "as fast", LEAD)


def photons(settings: Settings, report: Report) -> None:
    count = settings.size(2 * 10**7, 10**5)
    job = ["mean", "--kernel", EXAMPLES / "photons.c", "--count", count]
    job += [f"--param={name}={value}" for name, value in TISSUE.items()]

    def with_farcall() -> dict[str, float]:
        reply = reply_of("reduce", *job, *local_pool(1))
        cells = reply["result"]["absorbed"]["mean"]["$array"]["data"]
        return {"rate": count / reply["seconds"], "answer": sum(cells)}

    sides: dict[str, Side] = {"Farcall": with_farcall}
    if "numba" in settings.peers:
        sides["Numba"] = peer("photons", count)
    runs = take_turns(settings.rounds, sides)
    check_answers(runs, ABSORBED, 2 / math.sqrt(count))
    add_rows(report, "Photons into a 500×500 map, one core", runs, MILLIONS)


def write_npy(path: Path, numbers: list[float]) -> None:
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({len(numbers)},)}}".ljust(117)
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", 118) + header.encode() + b"\n"
    path.write_bytes(start + struct.pack(f"<{len(numbers)}d", *numbers))


def bootstrap(settings: Settings, report: Report) -> None:
    rows, count = settings.size(10**6, 10**4), settings.size(500, 20)
    path = settings.folder / "x.npy"
    numbers = [random.lognormvariate(0, 1) for _ in range(rows)]
    write_npy(path, numbers)
    job = ["median", "--kernel", EXAMPLES / "bootstrap.c", f"--data=x={path}"]

    def with_farcall() -> dict[str, float]:
        reply = reply_of("reduce", *job, "--count", count, *local_pool(1))
        return {"rate": count / reply["seconds"], "answer": reply["result"]["mean"]["median"]}

    sides: dict[str, Side] = {"Farcall": with_farcall}
    if "numba" in settings.peers:
        sides |= {"Numba": peer("numba", count, path), "NumPy": peer("numpy", count, path)}
    runs = take_turns(settings.rounds, sides)
    check_answers(runs, sum(numbers) / rows, 15 / math.sqrt(rows * count))
    add_rows(report, f"Resamples of {rows:,} rows, one core", runs, RATE)
