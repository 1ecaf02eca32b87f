"""The rows about small tasks, in which Farcall meets its peers."""

import shutil
from functools import cache, partial
from statistics import median

from report import MICROSECONDS, MILLISECONDS, RATE, SAME, Report, Unit, ratios
from rig import (
    FARCALL,
    HERE,
    PEERS,
    PROGRAMS,
    WORKERS,
    Cost,
    Runs,
    Settings,
    Side,
    cost_of,
    figures_of,
    local_pool,
    require,
    take_turns,
)

NAMES = {
    "dask": "Dask",
    "ray": "Ray",
    "julia": "Julia",
    "hyperqueue": "HyperQueue",
    "parallel": "GNU parallel",
}
CALLERS = ("dask", "ray", "julia")
PLUGIN = PROGRAMS / "libplugin.so"
SIDES = ("", "Start to first answer", "Round trip", "No-op tasks")


def calls(workers: int, mode: str, size: int) -> list[object]:
    return [PROGRAMS / "calls", PLUGIN, workers, mode, size]


def peer(name: str, tasks: int) -> Side:
    if name == "julia":
        command = [PEERS / "julia", "--startup-file=no", HERE / "peers/with_julia.jl"]
    else:
        command = [PEERS / "python", HERE / f"peers/with_{name}.py"]
    return partial(figures_of, *command, WORKERS, tasks)


def chosen(settings: Settings, sides: dict[str, Side]) -> dict[str, Side]:
    return {
        name: side for name, side in sides.items() if name not in NAMES or name in settings.peers
    }


@cache
def race(settings: Settings) -> dict[str, Runs]:
    """One process of each side gives its start, round trip and rate. Each works for a second or
    two, so the slower ones get fewer tasks."""
    sides: dict[str, Side] = {
        "farcall": partial(figures_of, *calls(WORKERS, "race", settings.size(2_000_000, 2000))),
        "echo": partial(figures_of, PROGRAMS / "floors", "echo", settings.size(20_000, 20)),
        "dask": peer("dask", settings.size(2000, 100)),
        "ray": peer("ray", settings.size(4000, 100)),
        "julia": peer("julia", settings.size(40_000, 1000)),
    }
    return take_turns(settings.rounds, chosen(settings, sides))


def race_cells(runs: Runs) -> list[str]:
    return [MILLISECONDS(runs["first"]), MICROSECONDS(runs["trip"]), RATE(runs["rate"])]


def best_peer(
    runs: dict[str, Runs], figure: str, names: dict[str, str] = NAMES
) -> tuple[str, list[float]]:
    """An empty list when no peer has run."""
    sign = -1 if figure == "rate" else 1
    found = [(names[name], runs[name][figure]) for name in runs if name in names]
    return min(found, key=lambda pair: sign * median(pair[1]), default=("", []))


def judge_lead(
    report: Report,
    measure: str,
    ours: list[float],
    other: tuple[str, list[float]],
    write: Unit,
    lead: float,
) -> None:
    name, theirs = other
    if not theirs:
        report.judge(measure, write(ours), f"{lead:g}× as fast", None)
        return
    leads = ratios(ours, theirs) if write is RATE else ratios(theirs, ours)
    shown = "" if measure == SAME else write(ours)
    report.compare(measure, shown, f"{name}: {write(theirs)}", leads, "as fast", lead)


def library(settings: Settings, report: Report) -> None:
    runs = race(settings)
    ours = runs["farcall"]["rate"]
    judge_lead(report, "No-op tasks, library", ours, best_peer(runs, "rate"), RATE, 20)
    report.judge(SAME, "", "500,000/s", median(ours) >= 500_000)
    for name in CALLERS:
        if name in runs:
            report.add(SIDES, NAMES[name], *race_cells(runs[name]))


def require_lines(settings: Settings, count: int, sequel: bytes) -> None:
    """The output has one line for each id up to `count`, and each goes on so after its id."""
    seen = bytearray(count + 1)
    with open(settings.output, "rb") as output:
        for line in output:
            start, _, rest = line.partition(b",")
            require(rest.startswith(sequel), f"a task gave {line!r}")
            seen[int(start.removeprefix(b'{"id":'))] += 1
    require(seen.count(1) == count, f"{seen.count(1)} of {count} tasks were answered once")


def run_calls(settings: Settings, count: int, *options: object) -> Cost:
    path = settings.folder / "tasks.jsonl"
    shutil.copy(PLUGIN, settings.folder)
    path.write_text('{"call":"./libplugin.so:nothing"}\n' * count)
    cost = cost_of(FARCALL, "run", path, "--json", *local_pool(), *options, into=settings.output)
    require_lines(settings, count, b'"status":"ok","result":null}\n')
    return cost


def task_file(settings: Settings, report: Report) -> None:
    count = settings.size(1_000_000, 1000)
    ours = [count / run_calls(settings, count).seconds for _ in range(settings.rounds)]
    other = best_peer(race(settings), "rate")
    judge_lead(report, "No-op tasks, `farcall run`, whole process", ours, other, RATE, 5)


def journal(settings: Settings, report: Report) -> None:
    count, path = settings.size(200_000, 100), settings.folder / "journal"

    def measure(*options: object) -> dict[str, float]:
        path.unlink(missing_ok=True)
        return {"each": run_calls(settings, count, *options).cpu_seconds / count}

    runs = take_turns(settings.rounds, {"on": partial(measure, "--journal", path), "off": measure})
    on, off = runs["on"]["each"], runs["off"]["each"]
    title = "CPU time for each task of `run --journal`"
    other = f"without: {MICROSECONDS(off)}"
    report.note(title, MICROSECONDS(on), other, ratios(on, off), "as much")


def round_trip(settings: Settings, report: Report) -> None:
    runs = race(settings)
    ours, echo = runs["farcall"]["trip"], runs["echo"]["trip"]
    judge_lead(report, "One task's round trip", ours, best_peer(runs, "trip"), MICROSECONDS, 1)
    other = f"a bare TCP echo: {MICROSECONDS(echo)}"
    report.compare(SAME, "", other, ratios(ours, echo), "as long", 1.5)


def start(settings: Settings, report: Report) -> None:
    runs = race(settings) | take_turns(
        settings.rounds, chosen(settings, {"hyperqueue": peer("hyperqueue", 1)})
    )
    ours, other = runs["farcall"]["first"], best_peer(runs, "first")
    judge_lead(report, "Start to first answer, local", ours, other, MILLISECONDS, 20)
    if "hyperqueue" in runs:
        report.add(SIDES, "HyperQueue", MILLISECONDS(runs["hyperqueue"]["first"]), "", "")


def commands(settings: Settings, report: Report) -> None:
    count, true = settings.size(10_000, 20), shutil.which("true")

    def with_farcall() -> dict[str, float]:
        command = [FARCALL, "exec", "--json", "--array", f"1-{count}", *local_pool(), "--", true]
        cost = cost_of(*command, into=settings.output)
        require_lines(settings, count, b'"status":"ok","result":{"exit":0,"stdout":"","stderr":"",')
        return {"rate": count / cost.seconds}

    def with_parallel() -> dict[str, float]:
        # A fifth as many, since its rate is steady and far lower.
        command = ["env", "PARALLEL_SHELL=/bin/sh", PEERS / "parallel", "--plain", "--ungroup"]
        arguments = ["-j", WORKERS, "-N0", true, ":::", *range(count // 5)]
        return {"rate": count // 5 / cost_of(*command, *arguments, into=settings.output).seconds}

    sides: dict[str, Side] = {
        "farcall": with_farcall,
        "hyperqueue": peer("hyperqueue", count),
        "parallel": with_parallel,
    }
    runs = take_turns(settings.rounds, chosen(settings, sides))
    ours = runs.pop("farcall")["rate"]
    others = [(NAMES[name], runs[name]["rate"]) for name in runs] or [("", [])]
    judge_lead(report, f"`exec` of `true`, {count:,} times", ours, others[0], RATE, 1)
    for other in others[1:]:
        judge_lead(report, SAME, ours, other, RATE, 1)
