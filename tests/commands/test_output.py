"""Output while a command runs: --stream, --log, and what is kept of one that is cut short."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from support import wait_until
from support.tasks import results, task_lines
from support.terminal import Terminal

AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"


def await_contents(path, text):
    wait_until(lambda: path.exists() and path.read_text() == text)


@pytest.mark.sanitized
def test_lines_come_while_the_command_runs_and_only_once(anywhere, tmp_path):
    script = f"echo one; echo warning >&2; {AWAIT_GO}; printf two"
    process = anywhere.popen("exec", "--stream", "--", "sh", "-c", script, cwd=tmp_path)
    assert process.stdout.readline() == "one\n"
    (tmp_path / "go").touch()
    out, errors = process.communicate()
    assert (process.returncode, out, errors.count("warning\n")) == (0, "two", 1)


def test_one_streamed_command_keeps_its_bytes_and_leaves_no_file(farcall, tmp_path):
    script = r"printf '\377\000\033[2J\r'; seq 200000"
    done = farcall("exec", "--stream", "--", "sh", "-c", script, cwd=tmp_path, text=False)
    assert done.stdout == b"\xff\0\x1b[2J\r" + b"".join(b"%d\n" % n for n in range(1, 200001))
    assert os.listdir(tmp_path) == []


@pytest.mark.sanitized
def test_lines_of_several_tasks_are_whole_and_tagged(farcall, tmp_path):
    script = (
        "printf 'half of '; touch $1; until [ -e 7 -a -e 8 ]; do sleep 0.02; done; sleep 0.1;"
        "echo $1; printf unended >&2"
    )
    words = ("exec", "--stream", "-j2", "--array", "7-8", "--", "sh", "-c", script, "sh", "{}")
    done = farcall(*words, cwd=tmp_path)
    assert sorted(done.stdout.splitlines()) == ["[7] half of 7", "[8] half of 8"]
    assert {"[7] unended", "[8] unended"} < set(done.stderr.splitlines())


@pytest.mark.sanitized
def test_streaming_as_json(farcall):
    script = r"echo try $FARCALL_ATTEMPT; printf 'a\0b\n' >&2; [ $FARCALL_ATTEMPT = 2 ]"
    done = farcall("exec", "--stream", "--json", "--retries", 1, "--", "sh", "-c", script)
    *lines, last = results(done.stdout)
    assert [line for line in lines if line["stream"] == "stdout"] == [
        {"id": 1, "attempt": n, "stream": "stdout", "line": f"try {n}"} for n in (1, 2)
    ]
    assert [line["line"] for line in lines if line["stream"] == "stderr"] == 2 * [
        {"$bytes": "YQBi"}
    ]
    assert (last["status"], last["result"]["stdout"]) == ("ok", "try 2\n")


def test_a_task_file_chooses_for_each_task_and_a_journal_prints_again(farcall, tmp_path):
    (tmp_path / "tasks").write_text(
        task_lines(
            {"id": "a\x1b\n", "exec": ["echo", "live"], "stream": True},
            {"id": "b", "exec": ["echo", "whole"], "after": "a\x1b\n", "log": "{id}.log"},
        )
    )
    for expected in ("[a\\x1b\\x0a] live\nwhole\n", "live\nwhole\n"):
        assert farcall("run", "tasks", "--journal", "j", cwd=tmp_path).stdout == expected
    assert (tmp_path / "b.log").read_text() == "whole\n"


def shown(farcall, tmp_path, *flags, script):
    argv = [farcall.path, "exec", *flags, "--", "sh", "-c", script]
    return Terminal(farcall.machine, tmp_path, argv)


def test_one_command_streams_to_a_terminal_with_its_bar_and_colours(farcall, tmp_path):
    script = (
        r"printf '\033]0;title\007\033[2J\n\033[3'; sleep 0.1; printf '1mred\033[0m\n';"
        rf"printf '\033[?25l10%%\r50%%'; {AWAIT_GO}; printf '\r\033[Kdone'"
    )
    terminal = shown(farcall, tmp_path, script=script)
    terminal.expect(r"\A\\x1b\]0;title\\x07\\x1b\[2J\nred\n50%\Z")
    assert "\x1b[31mred" in terminal.tmux("capture-pane", "-p", "-e")
    (tmp_path / "go").touch()
    assert terminal.exit_status() == 0
    assert "\nred\ndone\n" in terminal.tmux("capture-pane", "-p", "-S", "-")


def test_tagged_bars_take_one_row_of_a_terminal(farcall, tmp_path):
    script = (
        r"for n in 1 2 3; do printf '\r%0100d' $n; sleep 0.05; done;"
        rf"printf '\r\033[32m50%%'; {AWAIT_GO}; printf '\r100%%\r\n'"
    )
    terminal = shown(farcall, tmp_path, "--stream", "-j2", "--array=1-2", script=script)
    terminal.expect(r"\A\[[12]\] 50%\Z")
    (tmp_path / "go").touch()
    assert terminal.exit_status() == 0
    rows = terminal.tmux("capture-pane", "-p", "-S", "-").splitlines()
    assert sorted(rows[:2]) == ["[1] 100%", "[2] 100%"]


@pytest.mark.sanitized
def test_a_log_is_written_as_the_command_runs(anywhere, tmp_path):
    script = f"echo out; sleep 0.05; echo err >&2; {AWAIT_GO}; echo end"
    words = ("exec", "--log", "a/b/{id}.{attempt}.{other}", "--", "sh", "-c", script)
    process = anywhere.popen(*words, cwd=tmp_path)
    await_contents(tmp_path / "a/b/1.1.{other}", "out\nerr\n")
    (tmp_path / "go").touch()
    assert process.communicate()[0] == "out\nend\n"
    assert (tmp_path / "a/b/1.1.{other}").read_text() == "out\nerr\nend\n"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_each_attempt_and_stream_may_have_its_own_log(farcall, tmp_path):
    script = "echo try $FARCALL_ATTEMPT; [ $FARCALL_ATTEMPT = 2 ]"
    for pattern in ("each/{id}.{attempt}.{stream}", "one/log"):
        flags = ("--array", "5-5", "--retries", 1, "--log", pattern)
        assert farcall("exec", *flags, "--", "sh", "-c", script, cwd=tmp_path).returncode == 0
    assert contents(tmp_path / "one") == {"log": "try 1\ntry 2\n"}
    assert contents(tmp_path / "each") == {
        **{f"5.{n}.stdout": f"try {n}\n" for n in (1, 2)},
        **{f"5.{n}.stderr": "" for n in (1, 2)},
    }


def test_an_id_stays_text_in_the_name_of_a_log(farcall, tmp_path):
    names = {"..": "%2E.", "../up": "%2E.%2Fup", "/a": "%2Fa", "%2Fa": "%252Fa", "a\nb": "a%0Ab"}
    names |= {"{attempt}": "%7Battempt}", "lr=0.1 é": "lr=0.1 é"}
    tasks = task_lines(*({"id": id, "exec": ["printf", "%s", id]} for id in names))
    assert farcall("run", "-", "--log", "logs/{id}", input=tasks, cwd=tmp_path).returncode == 0
    assert contents(tmp_path / "logs") == {name: id for id, name in names.items()}
    assert os.listdir(tmp_path) == ["logs"]


@pytest.mark.parametrize("pattern", ["file/{id}.log", "logs/", "."])
def test_a_log_that_cannot_be_made_launches_nothing(farcall, tmp_path, pattern):
    (tmp_path / "file").touch()
    done = farcall("exec", "--setup", "touch ran", "--log", pattern, "--", "true", cwd=tmp_path)
    assert (done.returncode, "--log" in done.stderr, os.listdir(tmp_path)) == (2, True, ["file"])


def test_a_log_that_cannot_be_written_fails_the_task(farcall):
    done = farcall("exec", "--log", "/dev/full", "--", "echo", "kept")
    assert (done.returncode, done.stdout) == (1, "kept\n")
    assert "cannot write the log /dev/full: No space left" in done.stderr


@pytest.mark.sanitized
def test_what_an_interrupted_command_had_printed_is_kept(anywhere, tmp_path):
    script = "echo epoch 1; echo slow >&2; sleep 1; touch ready; exec sleep 100"
    process = anywhere.popen("exec", "--json", "--", "sh", "-c", script, cwd=tmp_path)
    wait_until((tmp_path / "ready").exists)
    process.send_signal(signal.SIGINT)
    out, errors = process.communicate()
    kept = re.findall(r"so far is in ([^;\s]+)", errors)
    assert [Path(path).read_text() for path in kept] == ["epoch 1\n", "slow\n"]
    assert kept[0] in results(out)[0]["error"]["message"]
    assert os.listdir(tmp_path) == ["ready"]


@pytest.mark.sanitized
@pytest.mark.parametrize("count", [1, 100000])
def test_an_attempt_that_lost_its_executor_is_kept(anywhere, tmp_path, count):
    script = f"[ -e tried ] && exec echo again; touch tried; seq {count}; sleep 1; kill -9 $PPID"
    done = anywhere("exec", "--json", "--", "sh", "-c", script, cwd=tmp_path)
    result = results(done.stdout)[0]["result"]
    (earlier,) = result["cut_short"]
    assert (result["stdout"], earlier["attempt"]) == ("again\n", 1)
    assert Path(earlier["stdout_file"]).read_text().split() == [str(n + 1) for n in range(count)]
    assert earlier["stdout_file"] in done.stderr


# A process's peak starts at its parent's, and pytest's may be large. So a small parent tells it.
MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10, file=sys.stderr)
"""


@pytest.mark.unsanitized("it measures memory")
@pytest.mark.parametrize("is_named", [False, True])
def test_100_megabytes_from_four_workers_lose_no_line(farcall, pools, tmp_path, is_named):
    """The reader takes nothing until all of the commands have written all that they have."""
    if is_named:
        pools.up("-j4")
    count, script = 250_000, "seq -f %099.0f 250000; touch $FARCALL_TASK_ID"
    words = ("exec", "--stream", "-j4", "--array=1-4", "--", "sh", "-c", script)
    process = farcall.machine.popen(
        [sys.executable, "-c", MEASURE, farcall.path, *words], cwd=tmp_path
    )
    wait_until(lambda: all((tmp_path / name).exists() for name in "1234"))
    seen = dict.fromkeys(["[1]", "[2]", "[3]", "[4]"], 0)
    for line in process.stdout:
        tag, number = line.split()
        seen[tag] += 1
        assert number == f"{seen[tag]:099}"
    code, peak = map(int, process.stderr.read().splitlines()[-1].split())
    assert (code, set(seen.values()), sorted(os.listdir(tmp_path))) == (0, {count}, list("1234"))
    assert peak < 64


def test_a_grid_streams_beside_its_table_and_names_logs_by_its_values(farcall, tmp_path):
    flags = ("--param", "v=0.10,../x,{id}", "--csv", "--stream", "--log", "logs/{v}.{id}")
    done = farcall("exec", *flags, "--", "echo", "{v}", cwd=tmp_path)
    assert (len(done.stdout.splitlines()), done.stderr.count("[2] ../x\n")) == (4, 1)
    expected = {"0.10.1": "0.10\n", "%2E.%2Fx.2": "../x\n", "%7Bid}.3": "{id}\n"}
    assert contents(tmp_path / "logs") == expected


@pytest.mark.sanitized
@pytest.mark.parametrize("journal", [(), ("--journal", "j")])
def test_each_command_of_an_array_task_has_its_own_id(farcall, tmp_path, journal):
    tasks = task_lines({"id": "a", "exec": ["echo", "{}"], "array": "7-8"})
    done = farcall("run", "-", "--stream", "--log=logs/{id}", *journal, input=tasks, cwd=tmp_path)
    assert sorted(done.stdout.splitlines()) == ["[a.7] 7", "[a.8] 8"]
    assert contents(tmp_path / "logs") == {"a.7": "7\n", "a.8": "8\n"}


def saver(handler):
    """A long sleep could start just after SIGTERM, and would be waited for."""
    idle = "while :; do sleep 0.02; done 2>/dev/null"
    return ("sh", "-c", f"trap '{handler}' TERM; echo start; touch began; {idle}")


@pytest.mark.sanitized
def test_streaming_goes_on_while_a_command_saves(farcall, tmp_path):
    command = saver("seq 3000000; until [ -e go ]; do sleep 0.02; done; touch saved; exit 1")
    process = farcall.popen("exec", "--stream", "--kill-after=100s", "--", *command, cwd=tmp_path)
    assert process.stdout.readline() == "start\n"
    process.send_signal(signal.SIGINT)
    assert "3000000\n" in process.stdout
    (tmp_path / "go").touch()
    assert (process.wait(60), (tmp_path / "saved").exists()) == (130, True)


@pytest.mark.sanitized
def test_a_second_ctrl_c_keeps_the_table_and_the_output(farcall, tmp_path):
    command = saver("touch saving; sleep 100")
    flags = ("--array=1", "--csv", "--kill-after=100s")
    process = farcall.popen("exec", *flags, "--", *command, cwd=tmp_path)
    wait_until((tmp_path / "began").exists)
    process.send_signal(signal.SIGINT)
    assert any("interrupt again" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert ",cancelled," in process.stdout.read()
    kept = re.search(r"so far is in ([^;\s]+)", process.stderr.read())[1]
    assert (Path(kept).read_text(), process.wait()) == ("start\n", -signal.SIGINT)


def test_a_log_of_both_streams_is_named_once(farcall, tmp_path):
    script = "echo out; echo err >&2; exec sleep 100"
    process = farcall.popen("exec", "--log=log", "--", "sh", "-c", script, cwd=tmp_path)
    wait_until(lambda: (tmp_path / "log").exists() and (tmp_path / "log").stat().st_size == 8)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert re.findall(r"the (\w+) of .*? so far is in ([^;\s]+)", errors) == [
        ("output", str(tmp_path / "log"))
    ]


def test_a_command_on_all_workers_has_a_log_for_each(farcall, pools, tmp_path):
    pools.up("-j2")
    command = ("--", "sh", "-c", "echo $FARCALL_WORKER_ID")
    refused = farcall("@all", "exec", "--log=logs/{id}", *command, cwd=tmp_path)
    assert (refused.returncode, "{worker}" in refused.stderr) == (2, True)
    assert farcall("@all", "exec", "--log=logs/{worker}", *command, cwd=tmp_path).returncode == 0
    assert contents(tmp_path / "logs") == {"0": "0\n", "1": "1\n"}


@pytest.mark.sanitized
def test_attempts_are_counted_on_when_a_journal_is_resumed(anywhere, tmp_path):
    script = "echo $FARCALL_ATTEMPT; [ $FARCALL_ATTEMPT = 5 ]"
    job = ("--journal=journal", "--retries=1", "--log=logs/{attempt}", "--", "sh", "-c", script)
    runs = [anywhere("exec", *job, cwd=tmp_path) for _ in range(3)]
    assert [done.returncode for done in runs] == [1, 1, 0]
    assert contents(tmp_path / "logs") == {number: f"{number}\n" for number in "12345"}
    assert "partly done" not in runs[2].stderr


def test_an_attempt_counts_though_its_coordinator_is_killed(farcall, tmp_path):
    script = "echo $FARCALL_ATTEMPT; [ -e go ] || exec sleep 100"
    job = ("exec", "--journal=journal", "--", "sh", "-c", script)
    process = farcall.popen(*job, cwd=tmp_path)
    journal = tmp_path / "journal"
    wait_until(lambda: journal.exists() and b"attempts" in journal.read_bytes())
    process.kill()
    process.wait()
    (tmp_path / "go").touch()
    assert farcall(*job, cwd=tmp_path).stdout == "2\n"


def test_a_task_that_has_failed_may_be_mended_and_then_counts_from_1(farcall, tmp_path):
    for status in (1, 0):
        mended = {"exec": ["sh", "-c", f"echo $FARCALL_ATTEMPT; exit {status}"]}
        (tmp_path / "tasks").write_text(task_lines({"exec": ["true"]}, mended))
        done = farcall("run", "tasks", "--journal=journal", cwd=tmp_path)
        assert (done.returncode, done.stdout) == (status, "1\n"), done.stderr


def test_a_missing_cwd_gets_advice_that_fits(farcall, tmp_path):
    done = farcall("run", "-", input=task_lines({"exec": ["true"], "cwd": "gone"}), cwd=tmp_path)
    assert ('"cwd"' in done.stderr, "Submit from" in done.stderr) == (True, False), done.stderr
