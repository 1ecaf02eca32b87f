"""The library: its interface under the sanitizers, its symbols, and an installed copy."""

import ctypes
import json
import os
import re
import shutil

import pytest

from support import BUILD, ROOT, require
from support.sanitizers import sanitized_program


@pytest.mark.parametrize(
    ("program", "attached"),
    [("futures", None), ("futures", "attached"), ("manners", None), ("journal", None)],
)
@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_the_interface(machine, sanitizer, program, attached):
    if sanitizer == "thread":
        path, worker = BUILD / "tests/library/thread" / program, BUILD / "bin/farcall-worker"
    else:
        path, worker = map(sanitized_program, [f"tests/library/{program}", "bin/farcall-worker"])
    env = {
        "TEST_ATTACHED": attached,
        "TEST_FUNCTIONS": BUILD / "tests/library/libfunctions.so",
        "FARCALL_WORKER": worker,
    }
    # Older sanitizers cannot cope with the address randomisation of newer kernels.
    command = ["setarch", os.uname().machine, "-R", path]
    done = machine.run(command, env=env, timeout=110)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = (done.stdout + done.stderr).splitlines()
    assert [line for line in printed if not line.startswith("[")] == [], "the library printed"


def test_a_program_can_do_what_the_commands_do(pools, machine, tmp_path):
    done = machine.run([BUILD / "tests/library/commands"], cwd=tmp_path, timeout=110)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = (done.stdout + done.stderr).splitlines()
    assert [line for line in printed if not line.startswith("[")] == [], "the library printed"


def exports(machine, file, flag):
    listing = machine.output(["nm", flag, "--defined-only", BUILD / "lib" / file])
    return set(re.findall(r"^\w+ \w (\w+)", listing, re.MULTILINE))


@pytest.mark.parametrize(("file", "flag"), [("libfarcall.so.0", "-D"), ("libfarcall.a", "-g")])
def test_exactly_the_declared_functions_are_exported(machine, file, flag):
    exported = exports(machine, file, flag)
    headers = "".join(path.read_text() for path in (BUILD / "include").rglob("*.h"))
    assert exported == set(re.findall(r"^FARCALL_API [^(]*?(farcall_\w+)\(", headers, re.MULTILINE))


def test_no_released_function_is_ever_removed(machine):
    exported = exports(machine, "libfarcall.so.0", "-D")
    pinned = set((ROOT / "tests/library/symbols.txt").read_text().split())
    assert pinned - exported == set(), "programs that were linked against these would not start"
    assert exported - pinned == set(), "add these to tests/library/symbols.txt"


@pytest.mark.parametrize("language", [["c", "-std=c99"], ["c++", "-std=c++11"]], ids=str)
def test_the_header_is_strict_c_and_cpp(machine, language):
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{BUILD}/include"]
    machine.output(["cc", *flags, "-x", *language, "-"], input="#include <farcall.h>\n")


def test_ctypes_can_use_it(monkeypatch):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    library = ctypes.CDLL(str(BUILD / "lib/libfarcall.so.0"))

    def call(name, *arguments):
        function = getattr(library, "farcall_" + name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    options = call("options_parse", b"--count 10 --seed 42 --device cpu", None)
    pool = call("pool_open", options, None)
    future = call("submit", pool, call("job_reduce", b"sum", options, None), None)
    text = ctypes.string_at(call("value_to_json", call("future_result", future, None)))
    call("pool_close", pool)
    assert json.loads(text)["result"] == {"sum": 3.494279371574521}


@pytest.fixture
def installed(machine, tmp_path):
    """An installed tree that has since been moved, and a way to build examples against it."""
    make = [
        "make",
        "-s",
        "install",
        f"BUILD={os.path.relpath(BUILD, ROOT)}",
        "PREFIX=/opt/far call",
    ]
    machine.output([*make, f"DESTDIR={tmp_path}/staged"], cwd=ROOT, timeout=110)
    prefix = tmp_path / "moved"
    shutil.move(tmp_path / "staged/opt/far call", prefix)
    assert "\\-\\-count" in (prefix / "share/man/man1/farcall-reduce.1").read_text()
    kernel = prefix / "share/doc/farcall/examples/european.c"
    machine.output(["cc", "-fsyntax-only", f"-I{prefix}/include", kernel])
    assert "complete -F" in (prefix / "share/bash-completion/completions/farcall").read_text()

    def build(example, *flags, kind=("--libs",)):
        env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
        found = machine.output(["pkg-config", "--cflags", *kind, "farcall"], env=env).split()
        source = prefix / "share/doc/farcall/examples" / example
        machine.output(["cc", source, *flags, *found, "-o", tmp_path / source.stem], cwd=tmp_path)
        return tmp_path / source.stem

    build.prefix = prefix
    return build


def test_the_examples_run_on_the_cluster_from_an_installed_copy(installed, cluster, standin):
    pool = "--device gpu -p gpu -j 2"
    farcall = installed.prefix / "bin/farcall"

    def reduce(*arguments):
        return float(cluster.output([farcall, "reduce", *arguments]))

    mean = cluster.output([installed("library/reduce.c"), pool])
    assert float(mean) == reduce("mean", "--count=1e8")

    printed = cluster.output([installed("library/array.c"), pool]).splitlines()
    assert sorted(json.loads(line)["result"]["stdout"] for line in printed) == [
        f"seed {index}\n" for index in (1, 2, 3)
    ]

    found = int(cluster.output([installed("library/search.c"), pool]).split()[-1])
    assert reduce("max", "--dist=normal", "--count", found) <= 4.9
    assert reduce("max", "--dist=normal", "--count", found + 1) > 4.9


def test_cmake_finds_the_copy_that_its_module_file_names(installed, machine, tmp_path):
    require(shutil.which("cmake") and shutil.which("modulecmd"), "needs cmake and modulecmd")
    project = f"""
        cmake_minimum_required(VERSION 3.16)
        project(example C)
        find_package(farcall 99 QUIET)
        if(farcall_FOUND)
          message(FATAL_ERROR "it claims to be a later version")
        endif()
        find_package(farcall 0.1 REQUIRED)
        add_executable(reduce {ROOT}/examples/library/reduce.c)
        target_link_libraries(reduce farcall::farcall)"""
    (tmp_path / "CMakeLists.txt").write_text(project)
    build = 'eval "$(modulecmd sh load farcall)" && cmake -B out >&2 && cmake --build out >&2'
    env = {"MODULEPATH": installed.prefix / "share/modulefiles"}
    found = machine.output(["sh", "-c", f"{build} && command -v farcall"], env=env, cwd=tmp_path)
    assert found == f"{installed.prefix}/bin/farcall\n"
    assert abs(float(machine.output([tmp_path / "out/reduce"])) - 0.5) < 1e-3


def test_an_example_reports_errors_and_links_statically(installed, machine):
    archive = installed.prefix / "lib/libfarcall.a"
    program = installed("library/reduce.c", archive, kind=("--libs", "--static"))
    done = machine.run([program, "--device tpu"])
    assert (done.returncode, "tpu" in done.stderr) == (2, True)
    path = f"{installed.prefix}/bin:{os.environ['PATH']}"
    assert abs(float(machine.output([program], env={"PATH": path})) - 0.5) < 1e-3
