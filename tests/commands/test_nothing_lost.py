"""What a command printed or started arrives whole, or the exit code says that it did not."""

import signal

import pytest

from support import wait_until
from support.tasks import results, task_lines

COUNTED = "".join(f"{number}\n" for number in range(1, 200001))


def test_a_journal_prints_long_output_again(anywhere, tmp_path):
    for _ in range(2):
        done = anywhere("exec", "--journal", "j", "--", "seq", 200000, cwd=tmp_path)
        (kept,) = tmp_path.glob("farcall-*")
        assert (done.returncode, done.stdout == COUNTED) == (0, True)
        assert kept.name in done.stderr


@pytest.mark.parametrize("form", [(), ("--json",)], ids=["plain", "json"])
@pytest.mark.parametrize("damage", ["remove", "cut"])
def test_a_journal_whose_output_is_gone_says_so(farcall, tmp_path, form, damage):
    command = ("--journal", "j", "--", "seq", 200000)
    farcall.json("exec", *command, cwd=tmp_path)
    (kept,) = tmp_path.glob("farcall-*")
    kept.unlink() if damage == "remove" else kept.write_text("1\n")
    done = farcall("exec", *form, *command, cwd=tmp_path)
    assert (done.returncode, f"{kept} was removed or changed" in done.stderr) == (1, True)


def test_a_command_may_empty_its_folder(anywhere, tmp_path):
    script = "seq 100000; until ls farcall-* >/dev/null 2>&1; do :; done; rm *; seq 100001 200000"
    done = anywhere("exec", "--", "sh", "-c", script, cwd=tmp_path)
    assert (done.returncode, done.stdout == COUNTED, list(tmp_path.iterdir())) == (0, True, [])


@pytest.mark.parametrize("last", [200000, 3])
def test_an_earlier_attempt_leaves_no_file(anywhere, tmp_path, last):
    script = f"[ -e tried ] && exec seq {last}; touch tried; seq 300000; false"
    done = anywhere("exec", "--retries", 1, "--", "sh", "-c", script, cwd=tmp_path)
    assert done.stdout.split() == COUNTED.split()[:last]
    assert [path.name for path in tmp_path.iterdir()] == ["tried"]


def test_the_file_of_a_cancelled_command_is_named(anywhere, tmp_path):
    process = anywhere.popen("exec", "--", "sh", "-c", "seq 200000; sleep 100", cwd=tmp_path)
    (kept,) = wait_until(lambda: list(tmp_path.iterdir()))
    wait_until(lambda: kept.stat().st_size == len(COUNTED))
    process.send_signal(signal.SIGINT)
    assert str(kept) in process.communicate()[1]
    assert kept.read_text() == COUNTED


def test_a_child_that_ends_soon_is_waited_for(farcall, tmp_path):
    script = "(sleep 1; echo late) & (sleep 2; touch saved) >/dev/null 2>&1 & echo early"
    done = farcall("exec", "--", "sh", "-c", script, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "early\nlate\n", "")
    assert (tmp_path / "saved").exists()


def test_a_child_that_is_killed_is_reported(farcall):
    done = farcall("exec", "--json", "--", "sh", "-c", "nohup sleep 100 >/dev/null 2>&1 &")
    (line,) = results(done.stdout)
    assert (done.returncode, line["status"], line["result"]["killed"]) == (1, "ok", ["sleep"])
    assert "left processes running" in done.stderr


def pipeline(prep, text):
    return task_lines(
        {"id": prep, "exec": ["sh", "-c", f"echo {text} >data"]},
        {"id": "use", "exec": ["sh", "-c", "cat data >used; echo >>runs"], "after": prep},
        {"id": "show", "exec": ["cat", "used"], "after": "use"},
    )


def run_journalled(farcall, tmp_path, tasks):
    (tmp_path / "tasks").write_text(tasks)
    done = farcall("run", "tasks", "--journal", "j", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_tasks_after_one_that_ran_again_run_again(anywhere, tmp_path):
    assert run_journalled(anywhere, tmp_path, pipeline("prep", "old")) == "old\n"
    for _ in range(2):
        assert run_journalled(anywhere, tmp_path, pipeline("prep2", "new")) == "new\n"
        assert (tmp_path / "runs").read_text() == "\n\n"


def test_they_do_so_even_in_a_later_run_and_long_after_it_has_ended(farcall, tmp_path):
    run_journalled(farcall, tmp_path, pipeline("prep", "old"))
    first, *rest = pipeline("prep2", "new").splitlines(keepends=True)
    known = pipeline("prep", "old").splitlines(keepends=True)[0]
    run_journalled(farcall, tmp_path, known + first)
    process = farcall.popen("run", "-", "--json", "--journal", "j", cwd=tmp_path, stdin=-1)
    for line in (first, *rest):
        process.stdin.write(line)
        process.stdin.flush()
        (last,) = results(process.stdout.readline())
    assert last["result"]["stdout"] == "new\n"


def test_removing_a_finished_task_reruns_nothing(farcall, tmp_path):
    run_journalled(farcall, tmp_path, pipeline("prep", "old"))
    rest = pipeline("prep", "old").split("\n", 1)[1].replace(', "after": "prep"', "")
    assert run_journalled(farcall, tmp_path, rest) == "old\n"
    assert (tmp_path / "runs").read_text() == "\n"


def test_files_are_named_when_their_json_cannot_be_written(farcall, tmp_path):
    with open("/dev/full", "w") as full:
        words = ("exec", "-j2", "--json", "--array", "1-6", "--", "seq", 200000)
        done = farcall(*words, cwd=tmp_path, stdout=full)
    assert {path.name in done.stderr for path in tmp_path.iterdir()} == {True}
