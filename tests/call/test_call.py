"""`farcall call`, and how a library gets to a worker."""

import json
import os
import signal
import subprocess

import pytest

from support import BUILD, require

PLUGIN = BUILD / "tests/call/libplugin.so"
ONE = "FARCALL_FUNCTION(f) { return fc->int64(1); }"
CPU = ("--device", "cpu")


def test_arguments_and_result_are_json(farcall):
    array = {"$array": {"dtype": "f32", "shape": [1, 2], "data": [1.5, {"$float": "nan"}]}}
    arguments = [-1, 2.5, "x", 2**64 - 1, {"k": [None, True]}, array]
    line = farcall.json("call", f"{PLUGIN}:all", *map(json.dumps, arguments), *CPU)
    assert line == {"id": 1, "status": "ok", "result": arguments}


def test_the_c_example_prints_its_result_and_labels_its_words(farcall):
    done = farcall("call", "libprimes.so:primes", "10", "20", *CPU, cwd=PLUGIN.parent)
    assert json.loads(done.stdout)["$array"]["data"] == [11, 13, 17, 19]
    assert (done.returncode, done.stderr) == (0, "[0] sieving up to 10000000\n")


def test_prints_come_before_the_result_and_cannot_steer_the_terminal(farcall, tmp_path):
    with open(tmp_path / "both", "w") as both:
        farcall("call", f"{PLUGIN}:chatter", "1", "-j2", "--on=1", *CPU, stdout=both, stderr=both)
    expected = '[1] line 0\n[1] a\n[1] b\\x1b[2J\n[1] no newline\n"done"\n'
    assert (tmp_path / "both").read_text() == expected


@pytest.mark.parametrize(
    ("fate", "code", "words"),
    [
        ("fail", "task_failed", "risky: number 3 is unlucky"),
        ("segfault", "crashed", "Segmentation fault"),
        ("exit", "crashed", "exited with status 3"),
        ("hang", "timed_out", "--timeout"),
    ],
)
def test_a_failure_is_one_line_and_exit_code_1(farcall, tmp_path, fate, code, words):
    limit = "200ms" if fate == "hang" else "30s"
    arguments = (f"{PLUGIN}:risky", "3", f'"{fate}"', "--timeout", limit)
    done = farcall("call", *arguments, "--json", *CPU, cwd=tmp_path)
    line = json.loads(done.stdout)
    assert (done.returncode, line["status"], line["error"]["code"]) == (1, "failed", code)
    assert words in line["error"]["message"]
    assert words in done.stderr


def test_it_prints_what_a_task_file_of_that_call_prints(farcall):
    for arguments in ([4], [4, "fail"]):
        task = json.dumps({"call": f"{PLUGIN}:risky", "args": arguments})
        alone = farcall("call", f"{PLUGIN}:risky", *map(json.dumps, arguments), "--json", *CPU)
        from_file = farcall("run", "-", "--json", *CPU, input=task)
        assert json.loads(alone.stdout) == json.loads(from_file.stdout)


def test_an_interrupt_ends_a_call_that_hangs(farcall, build_plugin):
    library = build_plugin(
        "#include <stdio.h>\n#include <unistd.h>\n"
        'FARCALL_FUNCTION(f) { printf("%d %d\\n", getpid(), getchar()); for (;;) pause(); }'
    )
    command = farcall.popen("call", f"{library}:f", *CPU, stdin=subprocess.PIPE)
    _, executor, first_input = command.stderr.readline().split()
    assert first_input == "-1"
    command.send_signal(signal.SIGINT)
    assert command.wait(30) == 128 + signal.SIGINT
    assert not os.path.exists(f"/proc/{executor}")


def test_crashes_beside_a_reduction_leave_its_bits_alone(farcall, tmp_path):
    crash = {"call": f"{PLUGIN}:risky", "args": [0, "segfault"]}
    tasks = [{"reduce": "sum,var", "count": 1e8, "chunk": 1e5}, crash, crash, crash]
    flags = ("--json", "--keep-order", "-j", "2", *CPU)
    done = farcall("run", "-", *flags, input="\n".join(map(json.dumps, tasks)), cwd=tmp_path)
    reduction, *crashes = map(json.loads, done.stdout.splitlines())
    assert [line["error"]["code"] for line in crashes] == ["crashed"] * 3
    expected = farcall.json("reduce", "sum,var", "--count", "1e8", *CPU)["result"]
    assert reduction["result"] == expected


@pytest.fixture
def refusal(farcall, tmp_path):
    def run(*arguments):
        marker = tmp_path / "launched"
        done = farcall("call", *arguments, "--setup", f"touch {marker}", cwd=tmp_path)
        assert (done.returncode, done.stdout, marker.exists()) == (2, "", False), done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "name a library and a function"),
        ((PLUGIN,), "name a library and a function"),
        ((f"{PLUGIN}:",), "needs a library and a function"),
        (("absent.so:f",), "absent.so: No such file"),
        ((".:f",), "not a regular file"),
        ((f"{__file__}:f",), "not a shared library"),
        ((f"{BUILD}/lib/libfarcall.a:f",), "a static archive"),
        ((f"{BUILD}/obj/tests/call/plugin.o:echo",), "an object file"),
        ((f"{PLUGIN}:ecko",), "did you mean 'echo'"),
        ((f"{PLUGIN}:echo", "1", "word"), "argument 2: bad JSON"),
        ((f"{PLUGIN}:echo", "[" * 24 + "]" * 24), "more than 24 deep"),
    ],
)
def test_bad_input_is_refused_before_any_launch(refusal, arguments, words):
    assert words in refusal(*arguments)


def test_unfit_files_are_refused(refusal, build_plugin, tmp_path):
    os.mkfifo(tmp_path / "pipe.so")
    assert "not a regular file" in refusal("pipe.so:f")
    (tmp_path / "cut.so").write_bytes(PLUGIN.read_bytes()[:9000])
    assert "cut short" in refusal("cut.so:echo")
    with open(tmp_path / "huge.so", "wb") as huge:
        huge.truncate(3 << 30)
    assert "larger than 2 GiB" in refusal("huge.so:f")
    assert "FARCALL_FUNCTION(f) {" in refusal(f"{build_plugin('int f(void) { return 1; }')}:f")
    assert "newer Farcall" in refusal(f"{build_plugin('void farcall999_f(void) {}')}:f")


def test_only_the_worker_loads_the_library(farcall, build_plugin, tmp_path):
    library = build_plugin(
        "#include <errno.h>\n#include <stdio.h>\n"
        "__attribute__((constructor)) static void note(void) {"
        '  FILE *log = fopen(LOG, "a"); fputs(program_invocation_short_name, log); fclose(log); }'
        + ONE,
        "-D_GNU_SOURCE",
        f'-DLOG="{tmp_path}/log"',
        "-s",
        name="a b:c.so",
    )
    assert farcall.json("call", f"{library}:f", *CPU)["result"] == 1
    assert (tmp_path / "log").read_text() == "farcall-worker"


def test_what_cannot_be_loaded_fails_the_task_with_the_cause(farcall, build_plugin, tmp_path):
    def failure(library):
        done = farcall("call", f"{library}:f", *CPU, cwd=tmp_path)
        assert done.returncode == 1
        return done.stderr

    user = "int g(void); FARCALL_FUNCTION(f) { return fc->int64(g()); }"
    assert "libuser.so: undefined symbol: g" in failure(build_plugin(user))
    crasher = "__attribute__((constructor)) static void die(void) { __builtin_trap(); }"
    assert "killed by signal" in failure(build_plugin(crasher + ONE))
    foreign = build_plugin(ONE)
    with open(foreign, "r+b") as file:
        file.seek(18)
        file.write(b"\x15\x00")  # e_machine: 64-bit PowerPC
    assert "another kind of processor" in failure(foreign)


def test_a_dependency_is_found_in_the_nodes_toolkit(farcall, build_plugin, tmp_path):
    (tmp_path / "kit/lib64").mkdir(parents=True)
    blas = build_plugin(
        "int g(void) { return 7; }", "-Wl,-soname,libblas7.so.1", name="kit/lib64/libblas7.so.1"
    )
    user = "int g(void); FARCALL_FUNCTION(f) { return fc->int64(g()); }"
    target = f"{build_plugin(user, '-x', 'none', blas)}:f"
    assert "libblas7.so.1: cannot open" in farcall("call", target, *CPU).stderr
    assert farcall.json("call", target, *CPU, "--cuda-home", tmp_path / "kit")["result"] == 7


def test_it_needs_no_folder_that_allows_exec(farcall, machine, tmp_path):
    require(machine.run(["unshare", "-m", "true"]).returncode == 0, "needs a mount namespace")
    script = 'mount -t tmpfs -o noexec none "$1" && cp "$2" "$1" && cd "$1" && shift 2 && "$@"'
    command = [farcall.path, "call", "libplugin.so:echo", "5", *CPU]
    env = dict.fromkeys(("TMPDIR", "HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"), tmp_path)
    argv = ["unshare", "-m", "sh", "-c", script, "sh", tmp_path, PLUGIN, *command]
    assert machine.output(argv, env=env) == "5\n"


VERSIONED = """
#include <stdio.h>
inline int &version() { static int number = VERSION; return number; }
static void destroy(void *) { printf("dropped the state of %d\\n", VERSION); }
FARCALL_FUNCTION(f) {
    farcall_value *list = fc->list();
    fc->append(list, fc->int64(version()));
    fc->append(list, fc->boolean(fc->recall("table") != nullptr));
    fc->keep("table", &version(), destroy);
    return list;
}
"""


@pytest.mark.sanitized
def test_a_rebuilt_library_is_picked_up_and_each_build_travels_once(farcall, build_plugin):
    run = farcall.popen("run", "-", "--json", *CPU, stdin=subprocess.PIPE)

    def call(library, function="f"):
        print(json.dumps({"call": f"{library}:{function}"}), file=run.stdin, flush=True)
        return json.loads(run.stdout.readline())["result"]

    def bytes_sent():
        with open(f"/proc/{run.pid}/io") as counters:
            return int(dict(line.split(": ") for line in counters)["wchar"])

    ballast = 1 << 20
    for version in (1, 2):
        flags = (f"-DVERSION={version}", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
        text = f"char ballast[{ballast}] = {{1}};{VERSIONED}"
        library = build_plugin(text, *flags, compiler="c++", language="c++")
        assert call(library) == [version, False]
        os.utime(library)
        assert [call(library) for _ in range(3)] == [[version, True]] * 3
        assert bytes_sent() // ballast == version
    assert run.communicate()[1].count("[0] dropped the state of 1\n") == 1


@pytest.mark.long
def test_a_gibibyte_comes_back_whole_while_small_calls_flow(machine):
    done = machine.run(
        [BUILD / "tests/call/bulk", PLUGIN, "array", 1 << 30],
        env={"FARCALL_WORKER": BUILD / "bin/farcall-worker"},
        timeout=110,
    )
    assert (done.returncode, done.stderr) == (0, "")  # a missed heartbeat would be a warning
    figures = json.loads(done.stdout)
    assert figures["right_bytes"] == 1 << 30
    assert 1 <= figures["coordinator_peak"] < 1.2
    assert 1 <= figures["worker_peak"] < 1.2
    assert figures["calls_meanwhile"] >= 10


def test_host_memory_that_a_driver_mapped_is_read(farcall):
    length = farcall.json("call", f"{PLUGIN}:mapped_by_a_driver", *CPU)["result"]
    require(length is not None, "needs a kernel with a [vvar] mapping")
    assert length == 64


def test_state_is_destroyed_when_the_pool_closes(farcall, tmp_path):
    path = tmp_path / "farewell"
    farcall.json("call", f"{PLUGIN}:farewell", json.dumps(str(path)), *CPU)
    assert path.read_text() == "destroyed\n"


def test_a_destructor_that_hangs_does_not_keep_the_pool_open(farcall):
    assert farcall.json("call", f"{PLUGIN}:farewell", '"never"', *CPU)["status"] == "ok"
