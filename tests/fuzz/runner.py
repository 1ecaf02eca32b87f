"""Runs fuzz targets: for `make fuzz` as a program, and briefly for the tests."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from fuzz.seeds import SEEDS

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("BUILD", "build")).resolve()
TARGETS = sorted(path.stem[len("fuzz_") :] for path in Path(__file__).parent.glob("fuzz_*.c"))
REGRESSIONS = Path(__file__).parent / "regressions"

LIMITS = ["-max_len=4096", "-timeout=30", "-rss_limit_mb=1024", "-malloc_limit_mb=256"]
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "quarantine_size_mb=64", "UBSAN_OPTIONS": "print_stacktrace=1"}


class Outcome(NamedTuple):
    is_clean: bool
    executions: int
    edges: int
    corpus: int
    log: str

    @property
    def complaint(self):
        """The log without its progress lines."""
        return re.sub(r"^(#\d+\t|INFO: |\tNEW_FUNC).*\n", "", self.log, flags=re.MULTILINE)


def program(target):
    return BUILD / f"sanitized/tests/fuzz/fuzz_{target}"


def plant(target, folder):
    """Write the target's seeds, the inputs that once failed, and its dictionary."""
    seeds, words = SEEDS[target]()
    seeds += [path.read_bytes() for path in sorted(REGRESSIONS.glob(f"{target}-*"))]
    for name in ("seeds", "corpus"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seeds/{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    encoded = (word.encode() if isinstance(word, str) else word for word in words)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in encoded)
    (folder / "dictionary").write_text("".join(f'"{word}"\n' for word in escaped))


def fuzz(target, folder, *flags):
    """Run a target on what `folder` has gathered. An input that fails is left there too."""
    plant(target, folder)
    command = [program(target), *LIMITS, *flags, "-dict=dictionary", "-print_final_stats=1"]
    if target == "journal":
        command.append("-close_fd_mask=3")  # it prints results
    with open(folder / "log", "w") as log:
        status = subprocess.call(
            [*command, f"-artifact_prefix={folder}/", "corpus", "seeds"],
            cwd=folder,
            env=os.environ | SANITIZER_OPTIONS,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    text = (folder / "log").read_text(errors="replace")
    figures = (r"number_of_executed_units: (\d+)", r" cov: (\d+)", r" corp: (\d+)")
    last = (int([0, *re.findall(figure, text)][-1]) for figure in figures)
    return Outcome(status == 0, *last, text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, required=True)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    arguments = parser.parse_args()

    def run(target):
        flags = [f"-max_total_time={arguments.seconds}", "-entropic_scale_per_exec_time=1"]
        outcome = fuzz(target, BUILD / "fuzz" / target, *flags)
        verdict = "clean" if outcome.is_clean else f"FAILED\n{outcome.complaint}"
        print(
            f"{target:8} {outcome.executions:10} {outcome.edges:6} {outcome.corpus:7}  {verdict}",
            flush=True,
        )
        return outcome.is_clean

    print(f"{arguments.seconds} s each, {arguments.jobs} at a time, in {BUILD}/fuzz")
    print("target   executions  edges  corpus", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        return 0 if all(list(pool.map(run, arguments.targets))) else 1


if __name__ == "__main__":
    sys.exit(main())
