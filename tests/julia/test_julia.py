"""The Julia package: its own tests, and those that need several processes or a cluster."""

import re
import signal
from pathlib import Path

import pytest

from support import ROOT, wait_until
from support.cluster import Cluster
from support.commands import clean_environment
from support.pools import kill

# They run in one process of pytest, where the first waits for the package to be precompiled.
pytestmark = [pytest.mark.long, pytest.mark.timeout(900), pytest.mark.xdist_group("julia")]


@pytest.fixture
def cluster(cluster_script, private_folders, julia, tmp_path):
    """It must see Julia and the depot too."""
    shared = [julia.folder, julia.command[0].parents[1], tmp_path]
    options = [word for folder in shared for word in ("--share", folder)]
    cluster = Cluster(clean_environment() | private_folders(), *options)
    yield cluster
    cluster.stop()


def test_the_installed_package_passes_its_own_tests(julia, machine, standin, tmp_path):
    (installed,) = (julia.folder / "depot/packages/Farcall").iterdir()
    env = julia.env | standin | {"FARCALL_TEST_STANDIN": 1}
    command = [*julia.command, "--threads=2", installed / "test/runtests.jl"]
    printed = machine.output(command, env=env, cwd=tmp_path, timeout=600)
    assert re.findall(r"^  (\w+) +\| +\d+", printed, re.M) == [
        *("code", "gpu", "values", "jobs", "errors", "pools")
    ]


def test_both_calls_from_a_login_host_through_a_killed_worker(julia, cluster, tmp_path):
    gate, reached = tmp_path / "gate", tmp_path / "gate.reached"
    script = cluster.popen(julia.script("story.jl", gate), env=julia.env, cwd=tmp_path)
    wait_until(lambda: reached.exists() or script.poll() is not None, 300, "the first attempt")
    assert reached.exists(), script.stderr.read()
    first_host = reached.read_text()
    for process in cluster.processes():
        if process.host == first_host and process.name in ("farcall-worker", "julia"):
            kill(process.pid)
    wait_until(lambda: read_if_there(reached) not in (first_host, ""), 120, "a second attempt")
    gate.touch()
    printed, errors = script.communicate(timeout=300)
    assert script.returncode == 0, errors
    lines = [line for line in printed.splitlines() if not line.startswith(("srun:", "slurm"))]
    total, refusal, device, caller = lines
    assert (total, device, caller) == ("Float32 true", "gpu", "on login, driver loaded: false")
    assert re.search(r"result is a (CUDA\.)?DeviceIterator, .*Farcall\.devices", refusal)


def test_a_journal_resumes_a_script_whose_lines_have_moved(julia, machine, tmp_path):
    *command, original = julia.script("resume.jl")
    script = tmp_path / "edited.jl"

    def run(text):
        script.write_text(text)
        return machine.run([*command, script, tmp_path], env=julia.env, timeout=300)

    assert "not yet" in run(original.read_text()).stderr
    (tmp_path / "mended").touch()
    moved = "other(::Vector{<:Real}) = number -> number\n" + original.read_text()
    resumed = run(moved)
    assert resumed.stdout == "[20, 30, 40]\n", resumed.stderr
    assert (tmp_path / "log").read_text() == "1\n2\n3\n"
    assert (
        "is of a different job" in run(moved.replace("factor * number", "factor + number")).stderr
    )


def test_a_new_process_finds_a_named_pool_warm(julia, machine, pools):
    pools.up("-j1")
    first, second = (
        machine.output(julia.script("warm.jl", answer), env=julia.env, timeout=300).splitlines()
        for answer in ("one", "two")
    )
    assert first[0] == second[0]
    assert (first[1], second[1]) == ("one one", "two two")


def test_ctrl_c(julia, machine):
    script = machine.popen(julia.script("interrupted.jl"), env=julia.env)
    status = Path(f"/proc/{script.pid}/status")

    def interrupt():
        # Julia's own streams and locks are not safe from an interrupt at every instruction.
        wait_until(lambda: "(sleeping)" in status.read_text(), what="the script to wait")
        script.send_signal(signal.SIGINT)

    for _ in range(2):
        assert script.stdout.readline() == "[0] running\n"
        interrupt()
        assert script.stdout.readline() == "InterruptException\n"
    command = Path(f"/proc/{int(script.stdout.readline())}")
    interrupt()
    script.wait(60)
    wait_until(lambda: not command.exists(), what="the command's end")


def test_another_version_of_julia_is_refused(julia, farcall):
    start = ROOT / "bindings/julia/src/start.jl"
    other = " ".join(map(str, [*julia.command, start, "1.9.0", "depots", "projects"]))
    result = farcall("call", f"{start}:any", "-j1", env=julia.env | {"FARCALL_CALL_JL": other})
    assert re.search(r"its Julia is 1\.\d+\.\d+ .* the caller's is 1\.9\.0", result.stderr)


def test_the_benchmark_gives_its_figures(julia, machine):
    command = [*julia.command, ROOT / "scripts/bench/with_farcall.jl", 1, 200]
    lines = machine.output(command, env=julia.env, timeout=300).splitlines()
    assert [line.split()[0] for line in lines] == ["first", "trip", "rate"]


def read_if_there(path):
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""
