"""The Python package, installed into a fresh environment outside the checkout."""

import json
import os
import sys

import pytest

from support import ROOT
from support.commands import run
from support.scripts import readme_example

ON_GPUS = """
import farcall
with farcall.Pool(partition="gpu", device="gpu", workers=4) as pool:
    print(pool.everywhere(lambda: farcall.worker().gpu).result())
    print(pool.exec(["srun", "echo", "in place"]).result()["stdout"])
"""


@pytest.fixture(scope="module", params=["wheel", "git"])
def environment(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fresh environment")
    run(sys.executable, "-m", "venv", folder)
    source = f"git+file://{ROOT}"
    if request.param == "wheel":
        source = run("make", "-s", "dist").splitlines()[-2]
    run(folder / "bin/pip", "install", source, cwd=folder)
    return folder


def test_the_readmes_example(environment, machine, tmp_path):
    example, printed = readme_example()
    assert machine.output([environment / "bin/python", "-c", example], cwd=tmp_path) == printed


def test_the_command(environment, machine, farcall, tmp_path):
    command = environment / "bin/farcall"
    ten = ["reduce", "sum", "--count=10", "--seed=42", "--json"]
    assert json.loads(machine.output([command, *ten]))["result"] == {"sum": 3.494279371574521}
    (tmp_path / "model.py").write_text("def predict(x): return 2 * x\n")
    call = ["call", tmp_path / "model.py:predict", 3]
    assert machine.output([command, *call]) == "6\n"
    path = f"{environment}/bin:{os.environ['PATH']}"
    assert machine.output([farcall.path, *call], env={"PATH": path}) == "6\n"


def test_on_the_cluster(environment, cluster, tmp_path):
    printed = cluster.output([environment / "bin/python", "-c", ON_GPUS], cwd=tmp_path)
    assert printed.count("stand-in") == 4 and "in place" in printed


@pytest.mark.parametrize("environment", ["wheel"], indirect=True)
def test_the_wheel_needs_only_glibc(environment):
    [package] = environment.glob("lib/python*/site-packages/farcall")
    programs = [package / "_library.abi3.so", package / "native/libexec/farcall/srun"]
    programs += [package / "native/bin" / name for name in ("farcall", "farcall-worker")]
    needed = [line for line in run("ldd", *programs).splitlines() if "=>" in line]
    outside = {line.split(".")[0].strip() for line in needed if str(package) not in line}
    assert "libc" in outside and outside <= {"libc", "libm", "libdl", "libpthread", "librt"}
