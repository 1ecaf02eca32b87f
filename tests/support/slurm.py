"""What the tests of Slurm share: wrappers for its commands, and ways to steer its queue."""

import contextlib
import json
import os
import re
import selectors
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import wait_until
from support.processes import parent_of
from support.sites import script

SBATCH = ("--launcher", "sbatch")
ENDLESS = ("reduce", "sum", "--count", "2^62", "--threads", "1")
NASTY = "a b'c\"d$HOME`id`%j%%;\n#SBATCH --no-such-flag\n*"


def wrap(folder, **bodies):
    """An `env` in which each named command is a script, with the true command in $real."""
    for name, body in bodies.items():
        script(folder / name, f"real={shutil.which(name)}; here={folder}\n{body}")
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def occupy(cluster, *flags):
    """Starts a job that holds what the flags ask for, and gives its id."""
    command = ["sbatch", "--parsable", "--output=/dev/null", *flags, "--wrap=sleep 300"]
    job = cluster.output(command).strip()
    wait_until(lambda: job in jobs_in(cluster, "RUNNING", ""))
    return job


def jobs_in(cluster, state, name="farcall"):
    return [j.id for j in cluster.queue() if j.state == state and j.name.startswith(name)]


def executors(cluster):
    """The executors on the compute nodes: workers whose parent is a supervisor."""
    workers = {p.pid for p in cluster.processes("farcall-worker") if p.host != "login"}
    parents = {}
    for pid in workers:
        with contextlib.suppress(OSError):
            parents[pid] = parent_of(pid)
    return [pid for pid in parents if parents.get(parents[pid]) in workers]


def await_text(pipe, pattern, timeout=40):
    """Reads from a running command until the pattern appears, and gives all that was read."""
    text, deadline = "", time.monotonic() + timeout
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while not re.search(pattern, text):
            ready = selector.select(deadline - time.monotonic())
            if not ready or not (data := os.read(pipe.fileno(), 1)):
                pytest.fail(f"no {pattern!r} in:\n{text}")
            text += data.decode(errors="replace")
    return text


def json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def state_files(cluster):
    return list(Path(cluster.environment["XDG_STATE_HOME"]).glob("farcall/batch/*"))


def limit_to(seconds):
    """A --setup that moves the job's end, since Slurm's shortest time limit is a minute."""
    return f"scontrol update JobId=$SLURM_JOB_ID EndTime=now+{seconds}"


def run_in_job(cluster, folder, shape, *commands, maker="sbatch"):
    """Runs shell commands in one job, and gives each one's result."""
    steps = [f"{{ {c}; }} >{n}.out 2>{n}.err; echo $? >{n}.code" for n, c in enumerate(commands)]
    job = script(folder / "job.sh", "\n".join(steps))
    cluster.output([maker, "--quiet", *shape.split(), job], cwd=folder, timeout=100)
    last = folder / f"{len(commands) - 1}.code"
    wait_until(lambda: lines(last), 100, "the job's last command")
    return [
        subprocess.CompletedProcess(
            command,
            int((folder / f"{n}.code").read_text()),
            *((folder / f"{n}.{kind}").read_text() for kind in ("out", "err")),
        )
        for n, command in enumerate(commands)
    ]


def hosts_of(done):
    """The hosts of the workers that `devices --json` found, none of which may share a GPU."""
    assert (done.returncode, "warning" in done.stderr.lower()) == (0, False), done
    reply = json.loads(done.stdout)
    gpus = [worker["gpu"]["uuid"] for worker in reply["workers"] if worker["gpu"]]
    assert (reply["failed"], len(set(gpus))) == ([], len(gpus)), done
    return " ".join(sorted(worker["host"] for worker in reply["workers"]))
