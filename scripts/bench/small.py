"""The rows about jobs so small that all their cost is Farcall's own."""

import csv
import json
import math
import shutil
from collections.abc import Iterable
from functools import partial

from report import RATE, SAME, Report, ratios
from rig import EXAMPLES, FARCALL, Settings, cost_of, local_pool, reply_of, require, take_turns
from tasks import PLUGIN, run_calls

MARKET = [f"--param={setting}" for setting in ("spot=1e6", "rate=0.05", "vol=0.2", "years=1")]
EUROPEAN = ["reduce", "mean", "--count", 1, "--kernel", EXAMPLES / "european.c", *MARKET]


def run_tasks(settings: Settings, tasks: Iterable[object]) -> tuple[float, dict[int, object]]:
    """The rate of `farcall run` as a whole process, and the results by line."""
    path = settings.folder / "tasks.jsonl"
    path.write_text("".join(json.dumps(task, separators=(",", ":")) + "\n" for task in tasks))
    seconds = cost_of(FARCALL, "run", path, "--json", *local_pool(), into=settings.output).seconds
    with open(settings.output, "rb") as output:
        results = {reply["id"]: reply["result"] for reply in map(json.loads, output)}
    return len(results) / seconds, results


def with_calls(settings: Settings, count: int) -> dict[str, float]:
    """Like the reductions, no two lines are the same, and each answer has a value."""
    shutil.copy(PLUGIN, settings.folder)
    tasks = ({"call": "./libplugin.so:successor", "args": [k]} for k in range(count))
    rate, results = run_tasks(settings, tasks)
    require(results == {k: k for k in range(1, count + 1)}, "a call gave a wrong answer")
    return {"rate": rate}


def with_no_ops(settings: Settings, count: int) -> dict[str, float]:
    return {"rate": count / run_calls(settings, count).seconds}


def with_reductions(settings: Settings, count: int) -> dict[str, float]:
    tasks = ({"reduce": "sum", "count": 1, "seed": k} for k in range(1, count + 1))
    rate, results = run_tasks(settings, tasks)
    require(len(results) == count, f"{len(results)} of {count} reductions were answered")
    for seed in (1, count):
        alone = reply_of("reduce", "sum", "--count", 1, "--seed", seed, *local_pool(1))["result"]
        require(results[seed] == alone, f"seed {seed} gave {results[seed]}, but alone {alone}")
    return {"rate": rate}


def with_sweep(settings: Settings, count: int) -> dict[str, float]:
    sweep = [*EUROPEAN, f"--param=strike=1:{count}:1", "--csv", *local_pool()]
    seconds = cost_of(FARCALL, *sweep, into=settings.output).seconds
    with open(settings.output) as output:
        rows = list(csv.DictReader(output))
    require(len(rows) == count, f"a sweep of {count} points gave {len(rows)} rows")
    # All points see the same sample, which is far in the money: a price falls as its strike rises.
    worths = [float(row["price.mean"]) + float(row["strike"]) * math.exp(-0.05) for row in rows]
    require(math.isclose(min(worths), max(worths)), "a point of the sweep has a wrong price")
    return {"rate": count / seconds}


def small_jobs(settings: Settings, report: Report) -> None:
    count = settings.size(100_000, 100)
    with_sweep(settings, 2)  # so that no round compiles the kernel
    measures = {
        "calls": with_calls,
        "reductions": with_reductions,
        "sweep": with_sweep,
        "no-ops": with_no_ops,
    }
    sides = {name: partial(measure, settings, count) for name, measure in measures.items()}
    # Each run takes under a second, so a busy spell weighs more than in other rows.
    runs = take_turns(3 * settings.rounds, sides)
    calls, no_ops = runs["calls"]["rate"], runs["no-ops"]["rate"]
    for name, title, share in (
        ("reductions", "Reductions of one sample, `farcall run`", 0.5),
        ("sweep", "Points of a sweep, one sample each", 0.25),
    ):
        ours = runs[name]["rate"]
        other = f"calls with an argument: {RATE(calls)}"
        report.compare(title, RATE(ours), other, ratios(ours, calls), "as fast", share)
        report.note(SAME, "", f"no-op calls: {RATE(no_ops)}", ratios(ours, no_ops), "as fast")
