"""farcall exec: arguments, environment, output and failures."""

import base64
import os
import pty
import re
import resource
import socket
import sys

import pytest

from support.tasks import results, variables

COUNTED = "".join(f"{i}\n" for i in range(1, 200_001))


def test_output_and_status_come_back(farcall):
    script = ("--", "sh", "-c", "echo out; echo err >&2; cat")
    plain = farcall("exec", *script)
    assert (plain.returncode, plain.stdout, plain.stderr) == (0, "out\n", "err\n")
    reply = farcall.json("exec", *script)
    assert reply["result"].pop("host") == socket.gethostname()
    assert reply["result"].pop("seconds") >= 0
    assert reply == {
        "id": 1,
        "status": "ok",
        "result": {"exit": 0, "stdout": "out\n", "stderr": "err\n"},
    }


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        ("0-2", "0 1 2"),
        ("5-20:7", "5 12 19"),
        ("08-10", "08 09 10"),
        ("7-7", "7"),
        ("5", "5"),
        ("0,3-7:4,08,9-10", "0 3 7 08 9 10"),
    ],
)
def test_array(farcall, array, expected):
    done = farcall("exec", "--array", array, "-k", "-j2", "--", "echo", "{}")
    assert done.stdout.split() == expected.split()


def test_array_without_a_mark_adds_no_argument(farcall):
    done = farcall("exec", "--array", "3-4", "--", "sh", "-c", "echo $FARCALL_TASK_ID $#", "sh")
    assert done.stdout == "3 0\n4 0\n"


def test_lines_stay_one_argument_of_text(farcall, tmp_path):
    lines = ["two words", "$(touch a); `touch b`", "'q\" \\ *", "--json", "{}", "# é", "  both  "]
    (tmp_path / "lines").write_text("\n".join(lines))
    command = ("exec", "--each-line", "lines", "-k", "--", "printf", "[%s]")
    done = farcall(*command, "{}", "x={}{}", cwd=tmp_path)
    assert done.stdout == "".join(f"[{line}][x={line}{line}]" for line in lines)
    assert "lines:7: the line ends in white space" in done.stderr
    assert farcall(*command, cwd=tmp_path).stdout == "".join(f"[{line}]" for line in lines)
    assert os.listdir(tmp_path) == ["lines"]


@pytest.mark.parametrize(
    ("encoding", "mark", "ending"),
    [
        ("utf-8", "", "\r\n"),
        ("utf-8", "", "\r"),
        ("utf-8", "\ufeff", "\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
        ("utf-16-le", "", "\r\n"),
        ("utf-32-le", "\ufeff", "\n"),
    ],
)
def test_lines_as_editors_save_them(farcall, tmp_path, encoding, mark, ending):
    path = tmp_path / "lines"
    path.write_bytes((mark + ending.join(["a", "", " \t", "é𝄞", "last"])).encode(encoding))
    command = ("-k", "--json", "--", "printf", "%s")
    with path.open() as stream:
        outputs = [
            farcall("exec", "--each-line", path, *command).stdout,
            farcall("exec", "--each-line", "-", *command, stdin=stream).stdout,
        ]
    for output in outputs:
        got = [(r["id"], r["input"], r["result"]["stdout"]) for r in results(output)]
        assert got == [(1, "a", "a"), (4, "é𝄞", "é𝄞"), (5, "last", "last")]


@pytest.mark.sanitized
def test_outputs_are_whole_and_failures_are_named(farcall):
    script = 'for i in 1 2 3; do echo "$1"; sleep 0.02; done; test "$1" != b'
    done = farcall(
        "exec", "--each-line", "-", "-j3", "--", "sh", "-c", script, "sh", input="a\nb\nc\n"
    )
    assert done.returncode == 1
    assert sorted(re.findall(r"(\w)\n\1\n\1\n", done.stdout)) == ["a", "b", "c"]
    assert re.search(r"line 2 \(b\) failed: worker \d on .*exited with status 1", done.stderr)
    assert "2 ok, 1 failed (line 2)" in done.stderr


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (["no-such-program"], 127, "not on PATH"),
        (["./absent"], 127, "no such file"),
        (["echo a | wc"], 127, "without a shell"),
        (["./unmarked"], 126, "chmod +x"),
        (["./windows"], 126, "Windows line break"),
        (["./bare"], 126, "#! line"),
        (["/tmp"], 126, "directory"),
        (["sh", "-c", "kill -SEGV $$"], 139, "signal 11"),
        (["sh", "-c", "kill 0"], 143, "signal 15"),
    ],
)
def test_commands_that_fail(farcall, tmp_path, command, code, words):
    (tmp_path / "unmarked").write_text("#!/bin/sh\n")
    for name, text in (("windows", "#!/bin/sh\r\n"), ("bare", "echo shell\n")):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    done = farcall("exec", "--json", "--", *command, cwd=tmp_path)
    (line,) = results(done.stdout)
    assert (done.returncode, line["status"], line["result"]["exit"]) == (1, "failed", code)
    assert words in line["error"]["message"]
    assert words in done.stderr


def test_a_directory_that_is_gone(farcall, tmp_path):
    folder = tmp_path / "brief"
    folder.mkdir()
    done = farcall("exec", "--setup", f"cd /; rmdir {folder}", "--", "true", cwd=folder)
    assert done.returncode == 1
    assert f"cannot enter the directory {folder}" in done.stderr


def test_retries(farcall, tmp_path):
    script = "echo x >>tries; wc -l <tries; test $(wc -l <tries) = 3"
    line = farcall.json("exec", "--retries", 2, "--", "sh", "-c", script, cwd=tmp_path)
    assert line["result"]["stdout"] == "3\n"


def test_bytes_pass_unchanged(farcall):
    command = ("--", "printf", r"\377\000\033[2J\r")
    assert farcall("exec", *command, text=False).stdout == b"\xff\0\x1b[2J\r"
    tagged = farcall.json("exec", *command)["result"]["stdout"]
    assert base64.b64decode(tagged["$bytes"]) == b"\xff\0\x1b[2J\r"


def test_a_terminal_gets_a_bar_and_no_escapes(farcall, tmp_path):
    ours, theirs = pty.openpty()
    script = r"printf '\033]0;title\007'; until [ -e go ]; do sleep 0.02; done"
    process = farcall.popen(
        *("exec", "--array", "1-2", "--", "sh", "-c", script),
        **{"stdout": theirs, "stderr": theirs, "env": {"TERM": "xterm"}, "cwd": tmp_path},
    )
    shown = b""
    while b"0/2 tasks" not in shown:
        shown += os.read(ours, 4096)
    (tmp_path / "go").touch()
    while b"2 ok" not in shown:
        shown += os.read(ours, 4096)
    assert process.wait() == 0
    assert shown.count(rb"\x1b]0;title\x07" + b"\r\n") == 2
    assert b"\x1b]" not in shown
    os.close(ours)
    os.close(theirs)


@pytest.mark.sanitized
def test_long_output_goes_to_files(farcall, tmp_path):
    command = ("--", "sh", "-c", "seq 200000; seq 200000 >&2")
    plain = farcall("exec", *command, cwd=tmp_path)
    assert (plain.stdout, plain.stderr, os.listdir(tmp_path)) == (COUNTED, COUNTED, [])
    result = farcall.json("exec", *command, cwd=tmp_path)["result"]
    for name in ("stdout", "stderr"):
        assert (tmp_path / result[f"{name}_file"]).read_text() == COUNTED
        assert result[f"{name}_bytes"] == len(COUNTED)
        assert len(result[name]) > 10_000
        assert COUNTED.endswith("\n" + result[name])


def test_long_output_where_no_file_can_be_made(farcall):
    result = farcall.json("exec", "--", "seq", 200000, cwd="/proc")["result"]
    assert result["stdout"] == COUNTED


def test_output_that_cannot_be_kept_is_a_failure(farcall, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = farcall("exec", "--", "seq", 200000, cwd=tmp_path, preexec_fn=limit_files)
    assert done.returncode == 1
    assert "part of the command's stdout is lost" in done.stderr
    assert done.stdout.endswith("200000\n")


def test_long_output_stays_when_it_cannot_be_printed(farcall, tmp_path):
    with open("/dev/full", "w") as full:
        done = farcall("exec", "--", "seq", 200000, cwd=tmp_path, stdout=full)
    (kept,) = tmp_path.iterdir()
    assert (done.returncode, kept.read_text()) == (1, COUNTED)
    assert kept.name in done.stderr


def test_environment(farcall, tmp_path):
    given = {"MINE": "a b\nc", "EMPTY": "", "OLD": "1", "CUDA_VISIBLE_DEVICES": "0"}
    flags = ("--setup", "export NEW=2; unset OLD; cd /", "--env", "LAST=x=y", "--device", "cpu")
    seen = variables(farcall("exec", *flags, "--", "env", "-0", env=given, cwd=tmp_path).stdout)
    wanted = {"MINE": "a b\nc", "EMPTY": "", "OLD": None, "NEW": "2", "LAST": "x=y"}
    wanted |= {"CUDA_VISIBLE_DEVICES": "", "PWD": str(tmp_path), "FARCALL_RANK": None}
    assert {name: seen.get(name) for name in wanted} == wanted


def test_a_command_inherits_no_descriptor_or_signal_state(farcall):
    done = farcall("exec", "--", "sh", "-c", "ls /proc/$$/fd; grep 'Sig[BI]' /proc/self/status")
    words = done.stdout.split()
    assert words[:4] == ["0", "1", "2", "SigBlk:"]
    assert int(words[4], 16) == int(words[6], 16) & 0x7FFFFFFF == 0


def test_the_toolkit_is_on_the_path(farcall, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/nvcc").write_text("#!/bin/sh\necho mine $CUDA_HOME\n")
    (tmp_path / "bin/nvcc").chmod(0o755)
    pinned = farcall("exec", "--cuda-home", tmp_path, "--", "nvcc")
    found = farcall("exec", "--", "nvcc", env={"CUDA_HOME": tmp_path, "PATH": "/absent"})
    assert pinned.stdout == found.stdout == f"mine {tmp_path}\n"


def test_each_command_sees_its_own_gpu(farcall, standin):
    flags = ("--device", "gpu", "-j2")
    script = ("--", "sh", "-c", "echo $FARCALL_WORKER_ID $CUDA_VISIBLE_DEVICES")
    for worker in farcall.json("devices", *flags, env=standin)["workers"]:
        done = farcall("exec", *flags, "--on", worker["id"], *script, env=standin)
        assert done.stdout == f"{worker['id']} {worker['gpu']['uuid']}\n"


def test_a_command_under_mpirun_is_no_rank(farcall, mpirun):
    flags = ("exec", "--launcher", "mpi", "-j2", "--")
    seen = variables(farcall(*flags, "env", "-0").stdout)
    assert "PATH" in seen
    assert not [name for name in seen if re.match("OMPI_COMM|PMIX_RANK|PMIX_SERVER", name)]
    inner = (sys.executable, "-c", "import os; print(os.environ['OMPI_COMM_WORLD_SIZE'])")
    assert farcall(*flags, mpirun, "-n", 1, *inner).stdout == "1\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no command"),
        (["ls", "-p", "x"], "then --, then the command"),
        (["--array", "5-1", "--", "true"], "ends before it starts"),
        (["--array", "1..5", "--", "true"], "such as 1-100"),
        (["--array", "1,", "--", "true"], "such as 1-100"),
        (["--array", "1-5,5", "--", "true"], "each once"),
        (["--array", "1-5%2", "--", "true"], "-j sets"),
        (["--array", "1-5:0", "--", "true"], "such as 1-100"),
        (["--array", "0-99999999999", "--", "true"], "limit"),
        (["--array", "1-2", "--each-line", "long", "--", "true"], "not both"),
        (["--each-line", "absent", "--", "true"], "cannot read absent"),
        (["--each-line", ".", "--", "true"], "Is a directory"),
        (["--each-line", "binary", "--", "true"], "binary:2: this is not text"),
        (["--each-line", "long", "--", "true"], "long:2: word 2 of the command is past"),
        (["--env", "X", "--", "true"], "NAME=VALUE"),
    ],
)
def test_bad_usage_launches_nothing(farcall, tmp_path, arguments, words):
    (tmp_path / "binary").write_bytes(b"text\na\0b\n")
    (tmp_path / "long").write_text("short\n" + "x" * 200_000)
    done = farcall("exec", "--setup", "touch launched", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
    assert not (tmp_path / "launched").exists()


def test_a_pool_that_fails_is_reported_once(farcall):
    done = farcall("exec", "--array", "1-50", "--json", "--setup", "false", "--", "true")
    (line,) = results(done.stdout)
    assert (done.returncode, line["error"]["code"]) == (3, "launch_failed")


def test_a_worker_that_does_not_exist_is_bad_usage(farcall):
    done = farcall("exec", "-j1", "--on=1", "--", "true")
    assert done.returncode == 2
    assert "no such worker" in done.stderr
