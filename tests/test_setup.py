"""What `make`, scripts/setup and .ci/run do on machines that lack things, played by stubs."""

import os
import shutil
import sys

import pytest

from support import BUILD, ROOT

PLAIN_TOOLS = "bash sh env make dirname realpath cat touch rm find grep nproc mktemp tee tail"
PRESENT = "cc c++ clang mpirun slurmctld slurmd srun munged ip nft setpriv hostname"
PRESENT += " tmux groff cmake zsh modulecmd"


class StubbedMachine:
    """A PATH with everything that the tests need, and no package manager until one is added."""

    def __init__(self, machine, folder):
        self.machine, self.folder = machine, folder
        self.build = folder / "build"
        self.bin = folder / "bin"
        self.bin.mkdir()
        (folder / "lacks").mkdir()
        for tool in PLAIN_TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        for tool in [*PRESENT.split(), "python3", "../build/venv/bin/python"]:
            self.stub(tool, "")
        self.stub("../build/openmpi5/bin/mpirun", "")
        self.stub("pkg-config", 'for name; do ! test -e "$STUBS/lacks/$name" || exit; done')
        self.become(0)

    def stub(self, name, body):
        path = (self.bin / name).parent.resolve() / name.rpartition("/")[2]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def recorder(self, name, body=""):
        self.stub(name, f'echo "ran: {name} $*" >>"$STUBS/log"\n{body}')

    def installer(self, name):
        self.recorder(name, f'echo "{name} speaks" >&2; rm -f "$STUBS"/lacks/*')

    def become(self, uid, groups="users"):
        self.stub("id", f'if test "$1" = -u; then echo {uid}; else echo {groups}; fi')

    def lack(self, *libraries):
        for library in libraries:
            (self.folder / "lacks" / library).touch()

    def run(self, *argv, **env):
        unset = dict.fromkeys(["CI", "CC", "PKG_CONFIG", "CUDA_HOME"])
        env = unset | {"PATH": self.bin, "STUBS": self.folder, "BUILD": self.build} | env
        return self.machine.run(argv, env=env, cwd=ROOT)

    def calls(self):
        log = self.folder / "log"
        return log.read_text().replace("ran: ", "").splitlines() if log.exists() else []


@pytest.fixture
def host(machine, tmp_path):
    return StubbedMachine(machine, tmp_path)


TWO = "echo '2 passed, 0 failed'"
APT_INSTALL = "apt-get install -y -qq --no-install-recommends"


def test_make_names_the_missing_package_and_installs_nothing(host):
    host.installer("apt-get")
    host.recorder("cc")
    host.lack("libsodium")
    result = host.run("make")
    assert result.returncode != 0
    assert "apt-get install libsodium-dev\n" in result.stderr
    assert "dnf install libsodium-devel " in result.stderr
    assert "-c conda-forge libsodium\n" in result.stderr
    assert not [call for call in host.calls() if "apt-get" in call or " -c " in call]


def test_make_clean_needs_no_dependency(host):
    (host.bin / "pkg-config").unlink()
    (host.bin / "cc").unlink()
    result = host.run("make", "clean")
    assert (result.returncode, result.stderr) == (0, "")
    assert not host.build.exists()


@pytest.mark.parametrize(
    ("lacking", "found"),
    [(["msgpack"], True), (["msgpack-c"], True), (["msgpack", "msgpack-c"], False)],
)
def test_msgpack_has_two_names(host, lacking, found):
    host.lack(*lacking)
    assert (host.run("scripts/setup", "--check", "build").returncode == 0) == found


def test_archives_are_linked_where_they_exist(host):
    (host.folder / "libsodium.a").touch()
    host.stub("pkg-config", 'case $1 in --variable=*) echo "$STUBS";; *) echo "-l$2";; esac')
    result = host.run("make", "--eval", "show: ; $(info $(WORKER_LIBS))", "show")
    assert result.stdout.split()[:2] == [f"{host.folder}/libsodium.a", "-lmsgpack-c"]


def test_lint_checks_a_file_that_is_already_built_with_its_own_flags(host):
    (host.bin / "mkdir").symlink_to(shutil.which("mkdir"))
    host.recorder("clang-tidy", "exit 1")
    built = host.build / "obj/proto/error.o"
    built.parent.mkdir(parents=True)
    built.touch()
    flags = f"--eval={built}: FILE_FLAGS = -DITS_OWN"
    assert host.run("make", flags, "lint-c", "C_FILES=proto/error.c").returncode != 0
    (call,) = host.calls()
    assert {"proto/error.c", "-DITS_OWN"} <= set(call.split())


@pytest.mark.parametrize(("ci", "outcome"), [(None, "0 failed, 1 skipped"), ("true", "1 failed")])
def test_a_test_that_lacks_its_tool_skips_except_in_ci(host, ci, outcome):
    (host.bin / "mpirun").unlink()
    test = host.folder / "test_needy.py"
    test.write_text("def test_needy(mpirun): pass")
    runner = [sys.executable, "-m", "pytest", "-c", ".pytest.ini", "-p", "no:cacheprovider"]
    result = host.run(*runner, "-p", "conftest", test, CI=ci, PYTHONPATH=ROOT / "tests")
    assert "needs Open MPI's mpirun" in result.stdout
    assert result.stdout.splitlines()[-1] == f"0 passed, {outcome}"


def test_a_complete_machine_is_left_alone(host):
    host.installer("apt-get")
    result = host.run("scripts/setup", "test")
    assert (result.returncode, result.stderr, host.calls()) == (0, "", [])


@pytest.mark.parametrize(
    ("manager", "call"),
    [("apt-get", f"{APT_INSTALL} libuv1-dev"), ("dnf", "dnf install -y libuv-devel")],
)
def test_root_installs_only_what_is_missing_and_says_so_first(host, manager, call):
    host.installer(manager)
    host.lack("libuv", "cmocka")
    result = host.run("scripts/setup", "build")
    assert result.returncode == 0
    assert host.calls()[-1] == call
    assert result.stderr.index(call.split()[-1]) < result.stderr.index(f"{manager} speaks")


def test_an_admin_installs_through_sudo(host):
    host.become(1000, "users wheel")
    host.installer("dnf")
    host.recorder("sudo", 'exec "$@"')
    host.lack("jansson")
    assert host.run("scripts/setup", "build").returncode == 0
    assert host.calls()[0] == "sudo dnf install -y jansson-devel"


@pytest.mark.parametrize("tool", ["micromamba", "mamba", "conda"])
def test_a_user_whom_sudo_refuses_gets_conda_forge(host, tool):
    host.become(1000)
    host.stub("sudo", "exit 1")
    host.installer("apt-get")
    host.installer(tool)
    host.lack("libuv")
    assert host.run("scripts/setup", "build").returncode == 0
    assert host.calls() == [
        f"{tool} create -y -q -p {host.build}/conda --override-channels -c conda-forge libuv"
    ]


@pytest.mark.parametrize("uid", [0, 1000])
def test_what_cannot_be_installed_is_listed(host, uid):
    host.become(uid)
    host.stub("apt-get", "exit 100")
    host.lack("libuv", "cmocka")
    result = host.run("scripts/setup", "test")
    assert result.returncode == 1
    assert "apt-get install libuv1-dev libcmocka-dev\n" in result.stderr


def test_only_newly_installed_daemons_are_stopped(host):
    (host.bin / "slurmd").unlink()
    host.recorder("apt-get")
    host.recorder("systemctl")
    host.run("scripts/setup", "test")
    assert host.calls()[1:] == [f"{APT_INSTALL} slurmd", "systemctl disable --now slurmd"]


def test_a_real_clusters_slurm_is_left_alone(host):
    (host.bin / "slurmctld").unlink()
    host.stub("sinfo", "")
    host.installer("apt-get")
    assert host.run("scripts/setup", "test").returncode == 0
    assert host.calls() == []


@pytest.mark.parametrize(("ci", "status"), [(None, 0), ("true", 1)])
def test_only_ci_insists_on_mpirun(host, ci, status):
    (host.bin / "mpirun").unlink()
    result = host.run("scripts/setup", "test", CI=ci)
    assert result.returncode == status
    assert "missing: mpirun." in result.stderr


def test_open_mpi_5_comes_from_conda_forge(host):
    (host.build / "openmpi5/bin/mpirun").unlink()
    assert "going on without Open MPI 5" in host.run("scripts/setup", "test").stderr
    host.recorder("micromamba")
    assert host.run("scripts/setup", "test").returncode == 0
    assert host.calls() == [
        f"micromamba create -y -q -p {host.build}/openmpi5 --override-channels -c conda-forge "
        "openmpi=5"
    ]


def test_julia_comes_from_conda_forge(host):
    assert "going on without Julia" in host.run("scripts/setup", "julia").stderr
    host.recorder("micromamba")
    assert host.run("scripts/setup", "julia").returncode == 0
    assert host.calls() == [
        f"micromamba create -y -q -p {host.build}/julia --override-channels -c conda-forge "
        "julia=1.10"
    ]


def test_only_missing_python_packages_are_installed(host):
    host.stub(
        "../build/venv/bin/python",
        'case $2 in *numpy*) exit 1;; pip) echo "$*" >>"$STUBS/log";; esac',
    )
    assert host.run("scripts/setup", "test").returncode == 0
    assert host.calls() == ["-m pip install --quiet numpy"]


@pytest.mark.parametrize(
    ("lint", "test", "long", "last_line", "status"),
    [
        ("true", "echo '5 passed, 0 failed, 1 skipped'", TWO, "7 passed, 0 failed, 1 skipped", 0),
        ("true", "echo '3 passed, 2 failed'; echo Error; false", TWO, "5 passed, 2 failed", 1),
        ("false", TWO, TWO, "4 passed, 1 failed", 1),
        ("true", "false", TWO, "2 passed, 1 failed", 1),
        ("true", TWO, "false", "2 passed, 1 failed", 1),
    ],
)
def test_ci_ends_with_the_count_and_fails_with_any_step(host, lint, test, long, last_line, status):
    host.stub("make", f"case $1 in lint) {lint};; test) {test};; test-long) {long};; esac")
    result = host.run(".ci/run")
    assert (result.stdout.splitlines()[-1], result.returncode) == (last_line, status)


@pytest.mark.parametrize("spelling", [BUILD, os.path.relpath(BUILD, ROOT)], ids=["whole", "short"])
def test_naming_the_build_folder_another_way_builds_nothing(machine, spelling):
    """Tests that install would otherwise relink the worker while other tests are starting it."""
    assert " -o " not in machine.output(["make", "-n", f"BUILD={spelling}", "all"], cwd=ROOT)
