"""Measures Farcall beside its peers, and prints Markdown. See docs/performance.md."""

import argparse
import fcntl
import os
import re
import resource
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import compute
import functions
import sass
import shapes
import small
import tasks
from report import Report
from rig import BUILD, HERE, PEERS, Failure, Settings, Unavailable, say

import julia
import pools
import studies

ROWS = {
    # Work that users do.
    "python": functions.calls,
    "numpy": functions.array,
    "julia": julia.functions,
    "small": small.small_jobs,
    "exec": tasks.commands,
    "mix": shapes.mix,
    "photons": studies.photons,
    "bootstrap": studies.bootstrap,
    "scaling": compute.scaling,
    "sample": compute.sample,
    "array": compute.array,
    "streams": compute.streams,
    # What Farcall itself costs.
    "library": tasks.library,
    "run": tasks.task_file,
    "trip": tasks.round_trip,
    "start": tasks.start,
    "slurm": pools.slurm,
    "warm": pools.warm,
    "workers": pools.real_workers,
    "connections": pools.emulated_workers,
    "shapes": shapes.cost,
    "idle": pools.idle,
    "flat": pools.flat,
    "journal": tasks.journal,
    "gpu": sass.instructions,
}


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH_ARGS=", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    peers = [*tasks.NAMES, "numba", "loky"]
    parser.add_argument("--peers", nargs="+", choices=[*peers, "none"], default=peers)
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that all works")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def run_in_namespaces() -> int:
    """Nothing in them reaches another machine, and nothing outlives them."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    spaces = ["unshare", *user, "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if subprocess.run([*spaces, "true"]).returncode:
        say("this machine forbids new namespaces; try as root, or a container with --privileged")
        return 3
    with tempfile.TemporaryDirectory(prefix="bench") as folder:
        foreign = re.compile(r"(SLURM|FARCALL|OMPI|PMIX?|RAY|DASK)_|.*_proxy$", re.I)
        environment = {name: text for name, text in os.environ.items() if not foreign.match(name)}
        environment |= dict.fromkeys(
            ["TMPDIR", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"], folder
        )
        environment |= {"BUILD": str(BUILD), "FARCALL_WORKER": str(BUILD / "bin/farcall-worker")}
        # The shell is process 1, and reaps what detaches.
        command = [
            "sh",
            "-c",
            '"$@"; exit',
            "sh",
            sys.executable,
            str(HERE / "main.py"),
            "--inside",
        ]
        done = subprocess.run([*spaces, *command, *sys.argv[1:]], env=environment, cwd=folder)
    return done.returncode


def furnish_namespaces() -> None:
    set_flags, is_up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", is_up))
    socket.sethostname("localhost")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 20_000), most_files))


def describe_machine(settings: Settings) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    text = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}, "
    text += f"Linux {os.uname().release.split('-')[0]}, load {os.getloadavg()[0]:.1f} at the start."
    packages = [
        *PEERS.parent.glob("conda-meta/*.json"),
        *PEERS.parent.glob("lib/python3.??/site-packages/hyperqueue-*"),
    ]
    pattern = re.compile(
        r"(distributed|ray-core|julia|hyperqueue|parallel|numba|numpy|loky)-([\d.]*\d)"
    )
    found = filter(None, (pattern.match(package.name) for package in packages))
    versions = ", ".join(sorted(" ".join(match.groups()) for match in found))
    text += f"\nPeers: {versions}." if settings.peers else ""
    return text + ("\nWith --quick, these figures mean nothing." if settings.is_quick else "")


def measure(rows: list[str], settings: Settings) -> int:
    report, heading, failures = Report(), describe_machine(settings), 0
    for row in rows:
        started = time.monotonic()
        try:
            ROWS[row](settings, report)
            say(f"{row} took {time.monotonic() - started:.0f} s")
        except Unavailable as reason:
            say(f"{row} is left out: {reason}")
        except Failure as failure:
            say(f"{row} FAILED: {failure}")
            failures += 1
    print(f"{heading}\n\n{report.markdown()}", end="")
    return 1 if failures else 0


def main() -> int:
    arguments = read_arguments()
    peers = tuple(peer for peer in arguments.peers if peer != "none")
    if arguments.inside:
        furnish_namespaces()
        return measure(
            arguments.rows, Settings(peers, arguments.rounds, arguments.quick, Path.cwd())
        )
    if (
        peers
        and subprocess.run(
            [HERE / "install-peers"], env=os.environ | {"BUILD": str(BUILD)}
        ).returncode
    ):
        return 3
    return run_in_namespaces()


if __name__ == "__main__":
    sys.exit(main())
