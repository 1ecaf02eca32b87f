"""farcall shell with a script, and @N and @all."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from support import wait_until
from support.pools import TEN_SUM

CPU = ("--device", "cpu", "--threads", "1")
TEN = "reduce sum --count 10 --seed 42"


@pytest.fixture
def shell(farcall, tmp_path):
    return lambda script, *flags: farcall("shell", *flags, input=script, cwd=tmp_path)


def test_lines_share_one_pool_which_ends_with_the_shell(shell, farcall):
    done = shell("exec -- sh -c 'echo $PPID'\n" * 2 + f"farcall {TEN} # pasted\n", *CPU)
    first, second, result = done.stdout.splitlines(keepends=True)
    assert (done.returncode, done.stderr, first, result) == (0, "", second, TEN_SUM)
    assert farcall("pools", "--json").stdout == ""
    assert (
        list(Path(farcall.machine.environment["XDG_STATE_HOME"], "farcall/pools").iterdir()) == []
    )


@pytest.mark.sanitized
def test_a_mistake_fails_the_script_but_does_not_end_it(shell):
    mistakes = {
        "exec -- false": "exited with status 1",
        "reduec sum": "did you mean 'reduce'",
        "reduce sum --cuont 1": "did you mean '--count'",
        "reduce 'sum": "the quote ' is not closed",
        "@9 reduce sum --count 1": "there is no such worker",
        "@one reduce sum": "a worker's number or 'all'",
        "@0 devices": "not sent to a worker",
        "ls": "`!ls` runs it here",
        "| cat": "must begin with a command",
        "cd nowhere": "nowhere: No such file",
        "use nothing": "'nothing'",
        "up -j 2": "has workers already",
        "cancel %4": "no such job",
        "cd . &": "cannot be followed by",
        f"{TEN} --detach": "end with it",
        "exec -- true && touch made": "`&&` cannot join",
        "exec -- true || touch made": "`||` cannot join",
        "exec -- true; touch made": "`;` cannot join",
        "exec -- true & touch made": "`&` cannot join",
        "exec -- true &>made": "write `> FILE 2>&1`",
        "cd -": "no `cd` yet",
        "wait %1 2": "only such names",
        "shell": "this is the shell",
    }
    done = shell("\n".join([*mistakes, TEN]), *CPU)
    assert (done.returncode, done.stdout) == (1, TEN_SUM)
    reports = done.stderr.split("the line failed with status")
    for number, (report, cause) in enumerate(zip(reports, mistakes.values()), 1):
        assert cause in report and report.endswith(f"standard input:{number}: ")
    assert len(reports) == len(mistakes) + 1


@pytest.mark.sanitized
def test_words_stay_text_and_only_signs_that_begin_one_redirect(shell, tmp_path):
    (tmp_path / "sub dir").mkdir()
    script = r"""
        cd sub\ dir
        exec -- printf [%s] 'a  b' "c\"d" e\ f $HOME * a>b '|' "" x#y \
            ';touch made' \; '&&' >first # a comment
        reduce sum --count 4 --expr (i>1)*2|1 --help | wc -l > /dev/null
        reduce sum --count 4 --expr 2*(i>1) 2>&1 |tr . , >> first
        cd ..
        cd -
        !cat first; cat
        exit 7
        reduce sum
    """
    done = shell(script, *CPU)
    assert done.stdout == '[a  b][c"d][e f][$HOME][*][a>b][|][][x#y][;touch made][;][&&]4,0\n'
    assert (done.returncode, done.stderr) == (7, "")
    assert [path.name for path in (tmp_path / "sub dir").iterdir()] == ["first"]


def test_a_script_may_be_a_file_as_windows_saves_it(shell, tmp_path):
    (tmp_path / "steps").write_bytes(f"# steps\r\n\r\n{TEN}\r\n{TEN}".encode("utf-16"))
    done = shell("", "steps", "--json", *CPU)
    assert [json.loads(line)["result"] for line in done.stdout.splitlines()] == [
        {"sum": float(TEN_SUM)}
    ] * 2
    missing = shell("", "absent")
    assert (missing.returncode, "cannot read absent" in missing.stderr) == (2, True)


def test_at_runs_on_one_worker_or_on_each(shell):
    who = "exec -- printenv FARCALL_WORKER_ID"
    done = shell(f"@2 {who}\n@all {who}\n@all {TEN} --json\n@all reduce sum\n", "-j", 3, *CPU)
    lines = done.stdout.splitlines()
    assert lines[:4] == ["2", "@0 0", "@1 1", "@2 2"]
    replies = [json.loads(line) for line in lines[4:]]
    assert [(r["worker"], r["workers"][0]["id"]) for r in replies] == [(0, 0), (1, 1), (2, 2)]
    assert (done.returncode, done.stderr.count("--count is missing")) == (2, 1)


def test_background_jobs_overlap_and_a_script_waits_for_them(shell):
    script = """
        exec -- sh -c 'until test -e go; do sleep .01; done; echo late; exit 4' &
        reduce sum --count 1e15&
        jobs
        reduce max --count 1e15 &
        cancel %2 %3
        wait %2 %3
        !echo early; touch go
    """
    done = shell(script, "-j", 2, *CPU)
    first, second, *rest = done.stdout.splitlines()
    assert first.startswith("%1") and second.endswith("  reduce sum --count 1e15")
    assert (done.returncode, rest[-2:]) == (1, ["early", "late"])
    assert all(float(answer) > 0 for answer in rest[:-2]), "a reduction that had begun gives one"
    assert done.stderr.endswith("standard input:2: the line failed with status 1\n")


def test_workers_that_were_asked_for_are_not_replaced_unasked(shell):
    done = shell(f"down\n{TEN}\nup\ndevices --json\n", "-j", 2, *CPU)
    assert (done.returncode, "`up` starts them again" in done.stderr) == (3, True)
    assert len(json.loads(done.stdout)["workers"]) == 2


def test_named_pools_are_used_and_left_running(shell, farcall):
    try:
        script = f"up --json {' '.join(CPU)} default\nstatus --json\nuse\nstatus --json"
        up, named, own = map(json.loads, shell(script).stdout.splitlines())
        assert named["pid"] == up["pid"] and own["pool"] == f"shell-{own['pid']}"
        again = shell("status --json")
        assert json.loads(again.stdout)["pid"] == up["pid"]
        assert "using pool 'default'" in again.stderr
        assert farcall("@all", *TEN.split()).stdout == f"@0 {TEN_SUM}"
    finally:
        assert farcall("down").returncode == 0
    assert shell(TEN, "--pool", "default").returncode == 3


def test_a_script_ends_when_nobody_reads_its_results(farcall, tmp_path):
    process = farcall.popen("shell", *CPU, stdin=subprocess.PIPE, cwd=tmp_path)
    process.stdout.close()
    process.stdin.write(f"{TEN}\n!touch reached\n")
    process.stdin.close()
    assert (process.wait(), process.stderr.read(), list(tmp_path.iterdir())) == (141, "", [])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_script_and_its_jobs(farcall, tmp_path, ending):
    (tmp_path / "steps").write_text("reduce sum --count 1e15 &\n" + "reduce max --count 1e15\n" * 2)
    process = farcall.popen("shell", tmp_path / "steps", *CPU)
    wait_until(lambda: '"job_count":2' in farcall("status", "--json").stdout)
    process.send_signal(ending)
    output, errors = process.communicate(timeout=20)
    has_answer = ending == signal.SIGINT and "interrupted; --count" in errors
    assert [len(output.splitlines()), len(errors.splitlines())] == [has_answer] * 2
    assert (process.returncode, farcall("pools", "--json").stdout) == (128 + ending, "")


def test_a_folder_on_path_is_no_program(farcall, tmp_path):
    (tmp_path / "reduec").mkdir()
    done = farcall("shell", input="reduec sum\n", env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert "did you mean 'reduce'" in done.stderr
