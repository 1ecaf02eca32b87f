"""What was made with release 0.1.0 works with this one. The release is built from git's history."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import BUILD, ROOT, wait_until
from support.commands import Farcall
from support.pools import Pools, gate, reached
from support.tasks import results

RELEASE = "4740046"
pytestmark = [pytest.mark.long, pytest.mark.xdist_group("release"), pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def tree():
    """It is kept in the build folder, since it never changes."""
    folder = BUILD / "releases" / RELEASE
    if not (folder / "Makefile").exists():
        archive = shutil.which("git") and subprocess.run(
            ["git", "archive", RELEASE], cwd=ROOT, capture_output=True
        )
        if not archive or archive.returncode:
            pytest.skip("this copy has no git history")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    plain = {name: text for name, text in os.environ.items() if name not in ("MAKEFLAGS", "WERROR")}
    make = ["make", "-s", "-j2", "BUILD=build", "CFLAGS=-O1"]
    subprocess.run(make, cwd=folder, env=plain, check=True)
    return folder


@pytest.fixture
def old(tree, machine):
    command = Farcall(machine)
    command.path = tree / "build/bin/farcall"
    return command


def is_within(old, new):
    """Whether all of the old JSON is there still. Keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return old == new


def test_every_flag_is_still_taken(old, farcall):
    listing = old("--help").stdout.split("Commands:")[1].split("Examples:")[0]
    commands = re.findall(r"^  (\w+) ", listing, re.M)
    assert len(commands) > 10
    for command in commands:
        before, now = (
            set(re.findall(r"^  ((?:-\w,|   ) --[\w-]+)", program(command, "--help").stdout, re.M))
            for program in (old, farcall)
        )
        assert before and before <= now, command


OPTION = [
    f"--param={text}" for text in ("spot=100", "strike=105", "rate=0.05", "vol=0.2", "years=1")
]
JOBS = [
    ["--count=1e7", "--offset=3"],
    ["--count=1e6", "--dist=normal", "--dtype=f64", "--mean=2"],
    ["--count=1e6", "--dist=lognormal"],
    ["--count=1e9", "--until-stderr=0.001"],
    ["--count=1e5", "--expr=exp(z0) * sin(u0) + log(u1) + i"],
    ["--count=1e6", "--kernel=pi.c"],
    ["--count=1e5", "--kernel=european.c", *OPTION],
    ["--count=1e4", "--kernel=asian.c", "--param=steps=52", *OPTION],
    ["--count=1e5", "--kernel=slab.c", "--param=depth=2", "--param=albedo=0.9"],
]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[1])
def test_a_seed_gives_the_same_bits(old, farcall, tree, job):
    words = ["reduce", "sum,mean,var,stderr,min,argmax", "--seed=7", "--device=cpu", *job]
    before, now = (program.json(*words, cwd=tree / "examples") for program in (old, farcall))
    for varying in ("seconds", "workers"):
        del before[varying], now[varying]
    assert is_within(before, now)


@pytest.mark.parametrize("program", ["reduce", "search"])
def test_a_program_runs_on_the_new_library_without_being_rebuilt(tree, machine, tmp_path, program):
    source, built = tree / f"examples/library/{program}.c", tree / "build"
    machine.output(
        ["cc", source, f"-I{built}/include", f"-L{built}/lib", "-lfarcall", "-o", tmp_path / "a"]
    )
    before, now = (
        machine.output([tmp_path / "a", "--device cpu"], env={"LD_LIBRARY_PATH": folder / "lib"})
        for folder in (built, BUILD)
    )
    assert before.split()[-1] == now.split()[-1]


def test_a_plug_in_runs_without_being_rebuilt(old, farcall, tree, machine, tmp_path):
    library, source = tmp_path / "libprimes.so", tree / "examples/plugins/primes.c"
    machine.output(["cc", "-shared", "-fPIC", f"-I{tree}/build/include", source, "-o", library])
    before, now = (
        program.json("call", f"{library}:primes", 100, 150) for program in (old, farcall)
    )
    assert before["status"] == "ok" and is_within(before, now)


def write_tasks(folder):
    """The first task notes each of its runs, and the last waits at a gate."""
    tasks = [
        {"id": "first", "exec": ["sh", "-c", "echo ran >>runs; echo out"]},
        {"id": "sum", "reduce": "sum", "count": 10, "seed": 42, "after": ["first"]},
        {"id": "last", "exec": list(map(str, gate(folder / "gate"))), "after": ["sum"]},
    ]
    (folder / "tasks.jsonl").write_text("".join(f"{json.dumps(task)}\n" for task in tasks))


def check_tasks(folder, output):
    done = {line["id"]: line for line in results(output)}
    assert [done[name]["status"] for name in ("first", "sum", "last")] == ["ok"] * 3
    assert done["first"]["result"]["stdout"] == "out\n"
    assert done["sum"]["result"] == {"sum": 3.494279371574521}
    assert (folder / "runs").read_text() == "ran\n"


def test_a_killed_runs_journal_resumes(old, farcall, tmp_path):
    write_tasks(tmp_path)
    run = ["run", "tasks.jsonl", "--json", "--journal=journal", "--device=cpu"]
    process = old.popen(*run, cwd=tmp_path)
    reached(tmp_path / "gate")
    process.kill()
    process.wait()
    (tmp_path / "gate").touch()
    check_tasks(tmp_path, farcall(*run, cwd=tmp_path).stdout)


def test_detached_jobs_are_fetched_and_resumed(old, pools, tmp_path):
    write_tasks(tmp_path)
    before = Pools(old)
    finished = before.detach("reduce", "sum", "--count=10", "--seed=42", "--device=cpu")
    stopped = before.detach("run", "tasks.jsonl", "--device=cpu", cwd=tmp_path)
    reached(tmp_path / "gate")
    os.kill(before.jobs()[stopped]["pid"], signal.SIGKILL)
    wait_until(lambda: pools.jobs()[stopped]["state"] == "stopped")
    (tmp_path / "gate").touch()
    assert pools.output("wait", finished) == "3.494279371574521\n"
    check_tasks(tmp_path, pools.output("wait", "--resume", "--json", stopped))


def test_a_pool_that_is_still_up_is_listed_and_ended(old, pools):
    Pools(old).up("-j1")
    assert pools.all()["default"]["workers"] == 1
    pools.output("down")
    assert pools.all() == {}


def test_a_preset_asks_slurm_for_the_same(old, farcall, tmp_path):
    preset = tmp_path / "a100"
    preset.write_text("# Our GPUs\n--device gpu -p a100 -A proj-12 -t 2:00:00\n-j 8 --mem 16G\n")
    asked = re.compile(r"--(?:partition|account|time|ntasks|mem|gpus[\w-]*|gres)=\S+")
    before, now = (
        sorted(asked.findall(program("devices", "--preset", preset, "--dry-run").stdout))
        for program in (old, farcall)
    )
    assert len(before) >= 5 and before == now
