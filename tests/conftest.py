"""The suite's fixtures and its closing line. docs/internals/testing.md describes them."""

import importlib.util
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, find_toolkit, require
from support.cluster import SCRIPT, Cluster
from support.commands import Farcall, Machine, clean_environment
from support.jobs import simd_paths
from support.pools import Pools
from support.scripts import Scripts

pytest_plugins = ["support.sanitizers"]


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def toolkit():
    require(find_toolkit(), "needs the CUDA toolkit; set CUDA_HOME")
    return find_toolkit()


@pytest.fixture(scope="session")
def standin(toolkit):
    """The variables that select the stand-in driver."""
    folder = BUILD / "tests/fakegpu"
    assert (folder / "libcuda.so.1").exists(), "run `make test-programs` first"
    return {"LD_LIBRARY_PATH": str(folder), "CUDA_HOME": str(toolkit)}


@pytest.fixture(scope="session")
def mpirun():
    path = shutil.which("mpirun")
    require(path, "needs Open MPI's mpirun")
    return Path(path)


@pytest.fixture(scope="session")
def private_folders(tmp_path_factory):
    """Makes XDG variables: new state and settings for each call, one kernel cache for the run."""
    cache = tmp_path_factory.mktemp("cache")

    def make():
        home = tmp_path_factory.mktemp("home")
        return {
            "XDG_CACHE_HOME": str(cache),
            "XDG_STATE_HOME": str(home / "state"),
            "XDG_CONFIG_HOME": str(home / "config"),
        }

    return make


@pytest.fixture
def machine(private_folders):
    machine = Machine(clean_environment() | private_folders())
    yield machine
    machine.end_commands()


@pytest.fixture
def farcall(machine):
    return Farcall(machine)


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scripts(machine, tmp_path):
    return Scripts(machine, tmp_path)


@pytest.fixture
def pools(farcall):
    pools = Pools(farcall)
    yield pools
    pools.end()


@pytest.fixture(scope="session")
def cluster_script():
    check = subprocess.run([SCRIPT, "--check"], capture_output=True, text=True)
    require(check.returncode == 0, check.stderr.strip())
    return SCRIPT


@pytest.fixture(scope="session")
def cluster(cluster_script, private_folders, tmp_path_factory):
    environment = clean_environment() | private_folders()
    cluster = Cluster(environment, "--share", tmp_path_factory.getbasetemp())
    yield cluster
    cluster.stop()


@pytest.fixture
def pmix(cluster):
    if not cluster.has_pmix():
        pytest.skip("this Slurm was built without PMIx")


@pytest.fixture(autouse=True)
def cluster_left_empty(request, private_folders):
    if "cluster" not in request.fixturenames:
        yield
        return
    cluster = request.getfixturevalue("cluster")
    cluster.environment |= private_folders()
    yield
    cluster.reset()


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        [module] = mark.args
        require(importlib.util.find_spec(module), f"needs {module}; run scripts/setup frameworks")


def pytest_configure():
    # `make test &` and nohup ignore these. Commands would inherit that, but not a handler.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or config.option.collectonly or not reporter.stats:
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    line = f"{passed} passed, {failed + errors} failed"
    reporter.write_line(f"{line}, {skipped} skipped" if skipped else line)


@pytest.fixture
def everywhere(farcall, standin):
    """Runs a reduction on each CPU path and on the stand-in, and gives the one result they have."""

    def run(*args, gpus=2):
        pools = [["-j1", "--threads=1"], ["-j3", "--chunk=101"], ["-j2", "--threads=3"]]
        on_gpu = farcall.json(
            "reduce", *args, "--device=gpu", f"-j{gpus}", env=standin, timeout=100
        )
        assert {worker["device"] for worker in on_gpu["workers"]} == {"gpu"}
        for path, pool in zip(simd_paths(), pools, strict=False):
            on_cpu = farcall.json(
                "reduce", *args, "--device=cpu", *pool, env={"FARCALL_SIMD": path}
            )
            assert on_cpu["result"] == on_gpu["result"], path
        return on_gpu["result"]

    return run
