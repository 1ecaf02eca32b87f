"""The rows about the Julia package, beside Julia's own Distributed."""

from functools import partial

from report import MICROSECONDS, RATE, SAME, Report, ratios
from rig import (
    BUILD,
    HERE,
    PEERS,
    WORKERS,
    Settings,
    Side,
    Unavailable,
    figures_of,
    output_of,
    take_turns,
)
from tasks import SIDES, judge_lead, peer, race_cells

JULIA = [PEERS / "julia", "--startup-file=no"]
WITH_PACKAGE = [
    "env",
    f"JULIA_LOAD_PATH={HERE.parents[1] / 'bindings/julia'}:@stdlib",
    f"JULIA_DEPOT_PATH={BUILD / 'bench/julia-depot'}:",
    f"FARCALL_LIBRARY={BUILD / 'lib/libfarcall.so.0'}",
    *JULIA,
]


def functions(settings: Settings, report: Report) -> None:
    if "julia" not in settings.peers:
        raise Unavailable("it runs on the Julia that `--peers julia` installs")
    output_of(*WITH_PACKAGE, "-e", "using Farcall")  # so that no round precompiles it
    our_side = [*WITH_PACKAGE, HERE / "with_farcall.jl", WORKERS, settings.size(100_000, 1000)]
    pmap = [*JULIA, HERE / "peers/with_julia_pmap.jl", WORKERS, settings.size(20_000, 1000)]
    sides: dict[str, Side] = {
        "farcall": partial(figures_of, *our_side),
        "pmap": partial(figures_of, *pmap),
        "calls": peer("julia", settings.size(40_000, 1000)),
    }
    runs = take_turns(settings.rounds, sides)
    trip, rate = runs["farcall"]["trip"], runs["farcall"]["rate"]
    calls = runs["calls"]

    theirs = ("Distributed's `pmap`", runs["pmap"]["rate"])
    judge_lead(report, "`Farcall.pmap` in Julia, a task for each call", rate, theirs, RATE, 5)
    other = f"`remotecall_fetch` from many tasks: {RATE(calls['rate'])}"
    report.note(SAME, "", other, ratios(rate, calls["rate"]), "as fast")
    theirs = ("Distributed", calls["trip"])
    judge_lead(report, "A Julia function's round trip", trip, theirs, MICROSECONDS, 1)
    report.add(SIDES, "Farcall.jl", *race_cells(runs["farcall"]))
