"""Starts scripts/cluster once and runs many commands on its hosts."""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from support import ROOT, wait_until
from support.commands import Farcall, Machine, clean_environment

SCRIPT = ROOT / "scripts/cluster"
HOSTS = ("login", "gpu1", "gpu2", "cpu1")
NSENTER = shutil.which("nsenter")  # in full, because a test may replace PATH

# Keeps the cluster up until its input closes, which also happens when the test run is killed.
HOLDER = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"


class Process(NamedTuple):
    pid: int  # as this test process sees it, so os.kill works
    host: str
    name: str
    argv: list


class Job(NamedTuple):
    id: str
    state: str
    reason: str
    name: str


def set_namespace(path):
    with open(path) as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0) != 0:
            raise OSError(ctypes.get_errno(), f"cannot enter {path}")


@contextlib.contextmanager
def children_in(pid_namespace):
    set_namespace(pid_namespace)
    try:
        yield
    finally:
        set_namespace("/proc/self/ns/pid")


def processes_in(pid_namespace):
    """The /proc folders of the living processes of a namespace, named as readlink names it."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            # A zombie has no mount namespace left.
            if os.readlink(folder / "ns/pid") == pid_namespace and (folder / "ns/mnt").exists():
                yield folder


class Cluster(Machine):
    """A Machine whose commands run on `host`: login (the default), gpu1, gpu2 or cpu1."""

    def __init__(self, environment, *options):
        self.script = subprocess.Popen(
            [SCRIPT, *options, "--share", sys.prefix, "--", sys.executable, "-c", HOLDER],
            env=environment,
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        started = self.script.stdout.readline()
        assert started, "the cluster did not start; its standard error says why"
        super().__init__(json.loads(started))
        self.farcall = Farcall(self)
        self._pid_namespace = f"/proc/{self.script.pid}/ns/pid_for_children"
        self.namespace = os.readlink(self._pid_namespace)
        inside = Path(f"/proc/{self.script.pid}/root")
        self._hosts = {
            host: inside / "proc" / (inside / "run/cluster/pid" / host).read_text().strip()
            for host in HOSTS
        }
        self._own_pids = {int(folder.name) for folder in processes_in(self.namespace)}

    def popen(self, argv, host="login", env=None, cwd=None, **options):
        """As Machine.popen. No process stands in between, so signals reach the command itself."""
        proc = self._hosts[host]
        enter = [
            *("nsenter", f"--mount={proc}/ns/mnt", f"--net={proc}/ns/net"),
            *(f"--uts={proc}/ns/uts", f"--ipc={proc}/ns/ipc"),
            *(f"--wd={proc}/root{Path(cwd or '.').resolve()}", "--"),
        ]
        with children_in(self._pid_namespace):
            return super().popen([*enter, *argv], env=env, executable=NSENTER, **options)

    def has_pmix(self):
        """The installed Slurm must have it. Debian's build of 26.05 does not."""
        offered = self.run(["srun", "--mpi=list"])
        return "pmix" in offered.stdout + offered.stderr or not os.environ.get("CLUSTER_SLURM")

    def queue(self):
        """The jobs that are pending, running or completing."""
        lines = self.output(["squeue", "--noheader", "--format=%i|%T|%r|%j"]).splitlines()
        return [Job(*line.split("|", 3)) for line in lines]

    def wait_until_empty(self, timeout=15):
        wait_until(lambda: not self.queue(), timeout, "an empty queue")

    def processes(self, name=None):
        """What runs on any host besides the cluster's own daemons; optionally by program name."""
        hosts = {os.readlink(proc / "ns/uts"): host for host, proc in self._hosts.items()}
        found = []
        for folder in processes_in(self.namespace):
            with contextlib.suppress(OSError):
                argv = os.fsdecode((folder / "cmdline").read_bytes()).rstrip("\0").split("\0")
                host = hosts.get(os.readlink(folder / "ns/uts"))
                found.append(Process(int(folder.name), host, os.path.basename(argv[0]), argv))
        return [p for p in found if p.pid not in self._own_pids and name in (None, p.name)]

    def reset(self):
        """Check that the last test left the queue empty, and clear up after it either way."""
        try:
            self.wait_until_empty()
        finally:
            self.end_commands()
            if left := self.queue():
                self.run(["scancel", *(job.id for job in left)])
                self.wait_until_empty()

    def stop(self):
        self.end_commands()
        self.script.communicate(timeout=20)


def variant_cluster(*variants):
    """A `cluster` fixture for one file's tests, with variants from scripts/cluster.d/variants."""

    @pytest.fixture(scope="module", name="cluster")
    def fixture(cluster_script, private_folders, tmp_path_factory):
        options = [word for name in variants for word in ("--variant", name)]
        environment = clean_environment() | private_folders()
        cluster = Cluster(environment, *options, "--share", tmp_path_factory.getbasetemp())
        yield cluster
        cluster.stop()

    return fixture
