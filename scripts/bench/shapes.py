"""The rows about tasks that have needs: how well they are packed, and what each costs."""

import json
from functools import partial
from random import Random
from typing import NamedTuple

from report import MICROSECONDS, SAME, SECONDS, Report, ratios
from rig import (
    BUILD,
    FARCALL,
    PROGRAMS,
    Settings,
    Unavailable,
    cost_of,
    figures_of,
    repeat,
    take_turns,
)
from tasks import calls, require_lines

# One node of stand-in GPUs. The tasks sleep, so it may count more cores than this machine has.
GPUS, CORES_PER_GPU = 8, 4
STAND_IN = BUILD / "tests/fakegpu"


class Shape(NamedTuple):
    gpus: float
    cpus: int
    ranks: int = 1


SHARES = {Shape(0, 2): 25, Shape(0.5, 1): 30, Shape(1, 2): 25, Shape(2, 4): 15, Shape(1, 2, 4): 5}


def draw_tasks(count: int, longest: float) -> list[tuple[Shape, float]]:
    """Each with the seconds that it takes."""
    random = Random(1)
    shapes = random.choices(list(SHARES), list(SHARES.values()), k=count)
    return [(shape, round(random.uniform(longest / 5, longest), 3)) for shape in shapes]


def least_seconds(tasks: list[tuple[Shape, float]]) -> float:
    """If no GPU, or no core, were ever idle."""
    of_gpus = sum(shape.ranks * shape.gpus * seconds for shape, seconds in tasks) / GPUS
    of_cores = sum(shape.ranks * shape.cpus * seconds for shape, seconds in tasks)
    return max(of_gpus, of_cores / (GPUS * CORES_PER_GPU), *(seconds for _, seconds in tasks))


def line_of(shape: Shape, seconds: float) -> str:
    task = {"exec": ["sleep", str(seconds)], "needs": {"gpus": shape.gpus, "cpus": shape.cpus}}
    return json.dumps(task | ({"ranks": shape.ranks} if shape.ranks > 1 else {})) + "\n"


def mix(settings: Settings, report: Report) -> None:
    if not (STAND_IN / "libcuda.so.1").exists():
        raise Unavailable("the stand-in driver is not built, as there is no CUDA toolkit")
    tasks = draw_tasks(settings.size(1000, 40), settings.size(500, 10) / 1000)
    path = settings.folder / "mix.jsonl"
    path.write_text("".join(line_of(*task) for task in tasks))
    variables = ["-u", "CUDA_VISIBLE_DEVICES", f"LD_LIBRARY_PATH={STAND_IN}"]
    pool = ["--launcher=local", "--device=gpu", "-j", GPUS, "--threads", CORES_PER_GPU]
    command = ["env", *variables, f"FAKEGPU_DEVICES={GPUS}", FARCALL, "run", path, "--json", *pool]

    def measure() -> dict[str, float]:
        cost = cost_of(*command, into=settings.output)
        require_lines(settings, len(tasks), b'"status":"ok","result":{"exit":0,')
        return {"seconds": cost.seconds}

    ours, bound = repeat(settings.rounds, measure)["seconds"], least_seconds(tasks)
    title = f"A mix of {len(tasks):,} tasks of five shapes"
    other = f"the lower bound: {SECONDS([bound])}"
    report.compare(title, SECONDS(ours), other, [each / bound for each in ours], "as long", 1.1)


def cost(settings: Settings, report: Report) -> None:
    workers, waiting = settings.size(1000, 16), settings.size(100_000, 200)

    def side(kind: str, nanoseconds: int) -> dict[str, float]:
        crowd = [f"FARCALL_WORKER={PROGRAMS / 'crowd'}", f"CROWD_NANOSECONDS={nanoseconds}"]
        return figures_of("env", *crowd, f"CROWD_GPUS={GPUS}", *calls(workers, kind, waiting))

    sides = {
        "shapes": partial(side, "shapes", 10**9),
        "plain": partial(side, "plain", 10**9),
        "ahead": partial(side, "plain", 1),
    }
    ours, plain, ahead = (runs["each"] for runs in take_turns(settings.rounds, sides).values())
    title = f"CPU time for a task of 20 shapes, {workers:,} workers, {waiting:,} waiting"
    other = f"a plain one: {MICROSECONDS(plain)}"
    report.compare(title, MICROSECONDS(ours), other, ratios(ours, plain), "as much", 2)
    other = f"a plain no-op, sent ahead: {MICROSECONDS(ahead)}"
    report.note(SAME, "", other, ratios(ours, ahead), "as much")
