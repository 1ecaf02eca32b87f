"""What is shipped, tried outside the checkout: the tarball, and an installed fresh clone."""

import functools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import BUILD, ROOT
from support.commands import run
from support.jobs import STREAMS, stream_job

MAIN_JOB = ["reduce", "sum,mean,var,min,max", "--count=1e8", "--seed=42"]
ON_GPUS = ["--device=gpu", "-p", "gpu", "--workers=4"]
NOBODY = 65534


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any folder")
    run("tar", "-C", folder, "-xf", run("make", "-s", "dist").splitlines()[-1])
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def installed_clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", ROOT, folder / "source")
    install = ["install", "BUILD=build", f"PREFIX={folder}/prefix"]
    run("make", f"-j{os.cpu_count()}", *install, cwd=folder / "source")
    shutil.rmtree(folder / "source")
    return folder / "prefix"


@pytest.fixture(params=["tarball", "installed_clone"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_main_job_on_the_cluster(prefix, cluster, farcall, standin, tmp_path):
    def reply(*arguments, before=()):
        command = [*before, prefix / "bin/farcall", *arguments, "--json"]
        return json.loads(cluster.output(command, cwd=tmp_path))

    assert len({w["gpu"]["uuid"] for w in reply("devices", *ON_GPUS)["workers"]}) == 4
    expected = farcall.json(*MAIN_JOB, "--device=cpu")["result"]
    assert reply(*MAIN_JOB, *ON_GPUS)["result"] == expected
    assert reply(*MAIN_JOB, *ON_GPUS, "--device=cpu")["result"] == expected
    ranks = reply(*MAIN_JOB, before=["srun", "--mpi=pmix", "-n3"])
    assert (ranks["result"], len(ranks["workers"])) == (expected, 3)


def test_a_program_builds_against_it(prefix, machine, farcall, tmp_path):
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    source = prefix / "share/doc/farcall/examples/library/reduce.c"
    build = 'eval cc \'"$0"\' "$(pkg-config --cflags --libs farcall)" && ./a.out'
    mean = machine.output(["sh", "-c", build, source], env=env, cwd=tmp_path)
    assert float(mean) == float(farcall("reduce", "mean", "--count=1e8").stdout)


@pytest.fixture
def on_old_glibc(tarball, machine, tmp_path):
    """Runs farcall without privileges, in a root that holds only glibc 2.28 and the tarball."""
    [sysroot] = (BUILD / "dist/tools").glob("*-conda-linux-gnu/sysroot")
    root = tmp_path / "root"
    for folder in ("lib64", "proc", "dev", "tmp"):
        (root / folder).mkdir(parents=True)
    for part in ("ld-linux*", "libc", "libm", "libdl", "libpthread", "librt"):
        [library] = (sysroot / "lib64").glob(f"{part}.so.[0-9]")
        shutil.copy(library, root / "lib64")
    shutil.copytree(tarball, root / "opt/farcall", symlinks=True)
    os.chown(root / "tmp", NOBODY, NOBODY)
    enter = f"""mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
                exec chroot --userspec={NOBODY}:{NOBODY} "$0" "$@" """
    homes = {f"XDG_{kind}_HOME": None for kind in ("CACHE", "STATE", "CONFIG")} | {"HOME": "/tmp"}

    def inside(*argv, **options):
        command = ["unshare", "--mount", "sh", "-c", enter, root, *argv]
        return machine.output(command, env=homes | {"TERM": "xterm-256color"}, **options)

    assert "version 2.28" in inside("/lib64/libc.so.6")
    return functools.partial(inside, "/opt/farcall/bin/farcall")


@pytest.mark.parametrize(("dist", "dtype"), STREAMS)
def test_the_tarball_needs_only_an_old_glibc(on_old_glibc, farcall, dist, dtype):
    job = stream_job(dist, dtype)
    reply = json.loads(on_old_glibc(*job, "-j2", "--json"))
    assert reply["result"] == farcall.json(*job)["result"]


def test_the_tarballs_shell_edits_lines(on_old_glibc):
    keyboard, terminal = os.openpty()

    def type_at_the_prompt():
        shown = b""
        while b"farcall> " not in shown:
            shown += os.read(keyboard, 4096)
        os.write(keyboard, b"educe sum --count 10 --seed 42\x01r\r")  # Ctrl-A goes to the start
        while b"3.494279371574521" not in shown or not shown.endswith(b"farcall> "):
            shown += os.read(keyboard, 4096)
        os.write(keyboard, b"quit\r")
        return shown

    with ThreadPoolExecutor() as threads:
        shown = threads.submit(type_at_the_prompt)
        try:
            on_old_glibc("shell", stdin=terminal, stdout=terminal, stderr=terminal)
        finally:
            os.close(terminal)
    os.close(keyboard)
    assert b"terminal" not in shown.result()
