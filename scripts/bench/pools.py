"""The rows about starting pools, keeping them, and making them large."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from report import KIB, MIB, MICROSECONDS, MILLISECONDS, PERCENT, RATE, SECONDS, Report, ratios
from rig import (
    FARCALL,
    HERE,
    PROGRAMS,
    Settings,
    Unavailable,
    cost_of,
    figures_of,
    local_pool,
    output_of,
    repeat,
    reply_of,
    require,
    take_turns,
    words,
)
from tasks import PLUGIN, calls


def small_sum(output: Path, *options: object) -> dict[str, float]:
    command = [FARCALL, "reduce", "sum", "--count", 10, "--seed", 42, *options]
    cost = cost_of(*command, into=output)
    require("3.494279371574521" in output.read_text(), f"the sum is {output.read_text()}")
    return {"seconds": cost.seconds}


def beside(rounds: int, output: Path, options: list[str], *other: str) -> list[list[float]]:
    """The seconds of a small sum, and those of another command."""
    runs = take_turns(
        rounds,
        {
            "ours": partial(small_sum, output, *options),
            "other": lambda: {"seconds": cost_of(*other, into=output).seconds},
        },
    )
    return [side["seconds"] for side in runs.values()]


def slurm(settings: Settings, report: Report) -> None:
    cluster = HERE.parent / "cluster"
    check = subprocess.run([cluster, "--check"], capture_output=True, text=True)
    if check.returncode:
        raise Unavailable(check.stderr.strip())
    command = [sys.executable, __file__, settings.rounds * settings.size(3, 1), settings.output]
    ours, bare = json.loads(output_of(cluster, "--share", settings.folder, "--", *command))
    extra = median(ours) - median(bare)
    other, result = f"`srun true`: {MILLISECONDS(bare)}", f"{MILLISECONDS([extra])} more"
    measure = "A whole small command through Slurm"
    report.judge(measure, MILLISECONDS(ours), "100 ms more", extra <= 0.1, other, result)


@contextmanager
def detached(workers: int) -> Iterator[int]:
    """Gives the coordinator's process id, once all workers are there."""
    output_of(FARCALL, "up", "bench", *local_pool(workers))
    try:
        devices = reply_of("devices", "--pool", "bench")
        require(len(devices["workers"]) == workers, "a worker did not start")
        yield reply_of("pools")["pid"]
    finally:
        output_of(FARCALL, "down", "bench")


def warm(settings: Settings, report: Report) -> None:
    with detached(2):
        ours, true = beside(settings.size(200, 2), settings.output, ["--pool", "bench"], "true")
    measure, other = "`reduce sum --count 10` on a detached pool", f"`true`: {MILLISECONDS(true)}"
    report.compare(measure, MILLISECONDS(ours), other, ratios(ours, true), "as long", 10)


def cpu_seconds(process: int) -> float:
    threads = Path(f"/proc/{process}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def idle(settings: Settings, report: Report) -> None:
    workers = settings.size(100, 3)
    seconds = settings.size(6000, 100) / 1000  # each worker sends one heartbeat in that time
    with detached(workers) as coordinator:

        def measure() -> dict[str, float]:
            before = cpu_seconds(coordinator)
            time.sleep(seconds)
            return {"share": (cpu_seconds(coordinator) - before) / seconds}

        shares = repeat(settings.rounds, measure)["share"]
    title = f"The coordinator's share of a core, {workers} idle workers"
    report.judge(title, PERCENT(shares), "under 0.5%", median(shares) < 0.005)


def judge_crowd(settings: Settings, report: Report, what: str, *command: object) -> None:
    runs = repeat(settings.rounds, partial(figures_of, *command))
    ours = f"ready in {SECONDS(runs['ready'])}, then tasks at {RATE(runs['rate'])}"
    report.judge(what, ours, "all answer", True)
    is_small = median(runs["memory"]) < 32 << 10
    report.judge("The coordinator's memory for each", KIB(runs["memory"]), "under 32 KiB", is_small)


def real_workers(settings: Settings, report: Report) -> None:
    workers = settings.size(1000, 4)
    command = calls(workers, "crowd", settings.size(100_000, 100))
    judge_crowd(settings, report, f"{workers:,} real workers", *command)


def emulated_workers(settings: Settings, report: Report) -> None:
    workers = settings.size(5000, 20)
    command = calls(workers, "crowd", settings.size(100_000, 100))
    what = f"{workers:,} emulated workers on {2 * workers:,} connections"
    judge_crowd(settings, report, what, "env", f"FARCALL_WORKER={PROGRAMS / 'crowd'}", *command)


def peak_bytes(process: int) -> int:
    """0 once it has ended. wait4 would count what the process had before its exec too."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def stream(count: int) -> dict[str, float]:
    line = shlex.quote(json.dumps({"call": f"{PLUGIN}:nothing"}))
    start = partial(subprocess.Popen, stdout=subprocess.PIPE)
    with (
        start(["sh", "-c", f"yes {line} | head -n {count}"]) as tasks,
        start(words([FARCALL, "run", "-", "--json", *local_pool()]), stdin=tasks.stdout) as run,
        start(["grep", "-cF", '"status":"ok","result":null}'], stdin=run.stdout) as answers,
    ):
        peak = 0
        while so_far := peak_bytes(run.pid):
            peak = so_far
            time.sleep(0.005)
        _, status, usage = os.wait4(run.pid, 0)
        require(status == 0 and int(answers.communicate()[0]) == count, "a streamed task failed")
    return {"each": (usage.ru_utime + usage.ru_stime) / count, "peak": peak}


def flat(settings: Settings, report: Report) -> None:
    few, many = settings.size(100_000, 100), settings.size(10_000_000, 2000)
    sides = {"few": partial(stream, few), "many": partial(stream, many)}
    small, large = take_turns(settings.rounds, sides).values()
    measure = f"CPU time for each of {many:,} streamed tasks"
    other = f"{few:,} tasks: {MICROSECONDS(small['each'])}"
    growth = ratios(large["each"], small["each"])
    report.compare(measure, MICROSECONDS(large["each"]), other, growth, "as much", 1.2)
    report.judge("Peak memory", MIB(large["peak"]), "under 100 MiB", max(large["peak"]) < 100 << 20)


if __name__ == "__main__":  # on the throwaway cluster's login host
    on_slurm = ["--launcher", "srun", "--device", "cpu"]
    print(json.dumps(beside(int(sys.argv[1]), Path(sys.argv[2]), on_slurm, "srun", "true")))
