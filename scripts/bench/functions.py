"""The rows about Python's functions, each call a task of its own."""

import sys
from functools import partial
from statistics import median

import tasks
from report import GB_RATE, MICROSECONDS, MILLISECONDS, RATE, Report, ratios
from rig import BUILD, HERE, PEERS, WORKERS, Settings, Side, figures_of, take_turns

EXECUTORS = {"processes": "`ProcessPoolExecutor`", "loky": "loky"}
SIDES = ("Python", *tasks.SIDES[1:])


def side(settings: Settings, *arguments: object) -> Side:
    """With peers, all use the peers' Python."""
    python = PEERS / "python" if settings.peers else sys.executable
    script = HERE / "peers/with_executor.py"
    return partial(figures_of, "env", f"PYTHONPATH={BUILD / 'python'}", python, script, *arguments)


def calls(settings: Settings, report: Report) -> None:
    sides = {
        "farcall": side(settings, "farcall", WORKERS, settings.size(100_000, 100)),
        "processes": side(settings, "processes", WORKERS, settings.size(10_000, 100)),
        "dask": tasks.peer("dask", settings.size(2000, 100)),
        "ray": tasks.peer("ray", settings.size(4000, 100)),
    }
    if "loky" in settings.peers:
        sides["loky"] = side(settings, "loky", WORKERS, settings.size(10_000, 100))
    runs = take_turns(settings.rounds, tasks.chosen(settings, sides))
    names = {"farcall": "Farcall"} | EXECUTORS | tasks.NAMES
    for name, figures in runs.items():
        report.add(SIDES, names[name], *tasks.race_cells(figures))
    ours = runs.pop("farcall")
    other = tasks.best_peer(runs, "rate", names)
    tasks.judge_lead(report, "Python calls", ours["rate"], other, RATE, 10)
    other = tasks.best_peer(runs, "trip", names)
    tasks.judge_lead(report, "A Python call's round trip", ours["trip"], other, MICROSECONDS, 2)
    first = ours["first"]
    report.judge(
        "Python's start to first answer", MILLISECONDS(first), "400 ms", median(first) < 0.4
    )


def array(settings: Settings, report: Report) -> None:
    size = settings.size(256 << 20, 4 << 20)
    in_c = partial(figures_of, *tasks.calls(1, "echo", size))
    runs = take_turns(settings.rounds, {"python": side(settings, "echo", size), "c": in_c})
    ours, theirs = runs["python"]["bytes"], runs["c"]["bytes"]
    measure = f"A NumPy array of {size >> 20:,} MiB there and back"
    other = f"the C library: {GB_RATE(theirs)}"
    report.compare(measure, GB_RATE(ours), other, ratios(ours, theirs), "as fast", 0.8)
