"""Running the programs that are measured."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", HERE.parents[1] / "build")).absolute()
EXAMPLES = HERE.parents[1] / "examples"
FARCALL = BUILD / "bin/farcall"
PROGRAMS = BUILD / "bench"
PEERS = BUILD / "peers/conda/bin"
WORKERS = 2

Side = Callable[[], dict[str, float]]  # measures once, and gives figures by name
Runs = dict[str, list[float]]


class Failure(Exception):
    """A program failed or gave a wrong answer."""


class Unavailable(Exception):
    """This machine lacks what a row needs."""


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


def words(command: Sequence[object]) -> list[str]:
    return [str(word) for word in command]


def local_pool(workers: int = WORKERS) -> list[object]:
    return ["--launcher", "local", "--device", "cpu", "--threads", 1, "-j", workers]


def output_of(*command: object, given: bytes = b"") -> bytes:
    done = subprocess.run(words(command), input=given, capture_output=True)
    require(done.returncode == 0, f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout


def reply_of(command: str, *arguments: object) -> Any:
    return json.loads(output_of(FARCALL, command, "--json", *arguments))


def figures_of(*command: object) -> dict[str, float]:
    """Reads lines of a name and a figure. The figure of "first" is when that line came."""
    figures = {}
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        started = time.perf_counter()
        with subprocess.Popen(
            words(command), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as process:
            for line in process.stdout or []:
                seconds = time.perf_counter() - started
                if found := re.fullmatch(r"([a-z]+) (\d[\d.e+-]*)\n", line.decode()):
                    figures[found[1]] = seconds if found[1] == "first" else float(found[2])
        errors.seek(0)
        require(process.returncode == 0, f"{' '.join(words(command))} failed: {errors.read()}")
    return figures


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float


def cost_of(*command: object, into: Path) -> Cost:
    """Times a whole process, whose output goes into a file."""
    arguments, environment = words(command), dict(os.environb)
    with open(into, "wb") as output, tempfile.TemporaryFile("w+", errors="replace") as errors:
        files = [(os.POSIX_SPAWN_DUP2, f.fileno(), n) for n, f in ((1, output), (2, errors))]
        started = time.perf_counter()
        process = os.posix_spawnp(arguments[0], arguments, environment, file_actions=files)
        _, status, usage = os.wait4(process, 0)
        seconds = time.perf_counter() - started
        errors.seek(0)
        require(status == 0, f"{' '.join(arguments)} failed: {errors.read()}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime)


def take_turns(rounds: int, sides: Mapping[str, Side]) -> dict[str, Runs]:
    """Runs each side once a round, so that a busy spell falls on all of them."""
    runs: dict[str, Runs] = {name: {} for name in sides}
    for _ in range(rounds):
        for side, measure in sides.items():
            for name, figure in measure().items():
                runs[side].setdefault(name, []).append(figure)
    return runs


def repeat(rounds: int, measure: Side) -> Runs:
    return take_turns(rounds, {"": measure})[""]


def say(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Settings:
    peers: tuple[str, ...]
    rounds: int
    is_quick: bool
    folder: Path

    def size(self, full: int, quick: int) -> int:
        return quick if self.is_quick else full

    @property
    def output(self) -> Path:
        return self.folder / "output"
