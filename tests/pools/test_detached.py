"""Jobs that go on in the background: --detach, jobs, wait, cancel and logs."""

import json
import os
import pty
import shutil
import signal
import time

import pytest

from support import wait_until
from support.pools import ENDLESS, LOCAL, TEN_SUM, gate, kill, reached
from support.processes import wait_until_gone
from support.sites import TEN
from support.slurm import await_text
from support.tasks import FUNCTIONS, task_lines


def test_results_wait_on_disk_until_fetched_and_outlive_the_pool(farcall, pools):
    pools.up()
    job = pools.detach(*TEN)
    pools.await_job(job, "ok")
    pools.output("down")
    assert pools.output("jobs").splitlines()[1].split()[:4] == [str(job), "ok", "default", "100%"]
    with open("/dev/full", "w") as full:
        assert farcall("wait", job, stdout=full).returncode == 1
    assert job in pools.jobs(), "results that could not be written are not fetched"
    assert pools.output("wait", job) == TEN_SUM
    assert pools.jobs() == {} and pools.jobs("--all")[job]["fetched"]
    assert farcall.json("wait", job)["result"] == {"sum": float(TEN_SUM)}


def without_timing(output):
    varying = ("seconds", "workers")

    def keep_the_rest(pairs):
        return {key: value for key, value in pairs if key not in varying}

    return [json.loads(line, object_pairs_hook=keep_the_rest) for line in output.splitlines()]


@pytest.mark.parametrize(
    "command",
    [
        ["reduce", "mean", "--count=100", "--expr=a*u0", "--param=a=1,2", "--csv"],
        ["sample", "--count=100", "-o", "x.npy"],
        ["call", f"{FUNCTIONS}:echo", '"\\u00e9"'],
        ["call", f"{FUNCTIONS}:refuse"],
        ["exec", "--array=1-3", "-k", "--", "sh", "-c", "echo {}; test {} != 2"],
    ],
    ids=lambda command: command[0],
)
def test_wait_gives_what_the_command_would_have(farcall, pools, tmp_path, command):
    pools.up()
    job = pools.detach(*command, cwd=tmp_path)
    fetched, direct = farcall("wait", job), farcall(*command, cwd=tmp_path)
    assert (fetched.returncode, fetched.stdout) == (direct.returncode, direct.stdout)
    as_json = [command[0], "--json", *(word for word in command[1:] if word != "--csv")]
    expected = without_timing(farcall(*as_json, cwd=tmp_path).stdout)
    assert without_timing(farcall("wait", job, "--json").stdout) == expected != []


def test_a_job_needs_no_named_pool(farcall, pools):
    reply = farcall.json(*TEN, "--detach", *LOCAL)
    assert reply == {"id": 1, "pool": None}
    assert farcall.json("wait", reply["id"])["result"] == {"sum": float(TEN_SUM)}


def test_what_is_wrong_is_said_at_once_and_leaves_no_job(farcall, pools):
    done = farcall("reduce", "summ", "--count=1", "--detach", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "bad_input")
    done = farcall(*TEN, "--detach", "--pool=none")
    assert (done.returncode, done.stdout) == (3, "") and "no pool named 'none'" in done.stderr
    done = farcall("run", "-", *LOCAL, input=task_lines({"exec": ["true"], "detach": True}))
    assert done.returncode == 2 and "detach" in done.stderr
    assert list((pools.home / "jobs").iterdir()) == []


@pytest.mark.unsanitized("Open MPI leaks")
def test_the_ranks_of_mpirun_cannot_be_detached(farcall, pools, mpirun):
    done = farcall.machine.run(
        [mpirun, "--oversubscribe", "-n", "2", farcall.path, *TEN, "--detach"]
    )
    assert done.returncode == 2 and "--launcher mpi" in done.stderr


def test_input_from_pipes_and_words_that_are_not_utf8_are_kept(farcall, pools):
    pools.up()
    first = pools.detach("run", "-", input=task_lines({"exec": ["echo", "piped"]}))
    script = "\"$0\" exec --detach -k --each-line <(printf 'a\\nb') -- printf '%s%s' $'\\xff'"
    second = int(farcall.machine.output(["bash", "-c", script, farcall.path]))
    assert pools.output("wait", first, second, text=False) == b"piped\n\xffa\xffb"


def test_a_sheet_on_standard_input_is_kept(pools):
    pools.up()
    job = pools.detach("exec", "-k", "--each-row", "-", "--", "echo", "{lr}", input="lr\n1\n2\n")
    assert pools.output("wait", job) == "1\n2\n"


def test_a_sheet_from_a_pipe_is_kept(farcall, pools):
    pools.up()
    script = "\"$0\" exec --detach -k --each-row <(printf 'lr\\n1\\n2\\n') -- echo {lr}"
    job = farcall.machine.output(["bash", "-c", script, farcall.path]).strip()
    assert pools.output("wait", job) == "1\n2\n"


def test_wait_follows_a_job_and_an_interrupt_ends_only_the_wait(farcall, pools, tmp_path):
    pools.up()
    tasks = task_lines({"exec": ["echo", "early"]}, {"exec": gate(tmp_path / "gate")})
    (tmp_path / "tasks").write_text(tasks)
    job = pools.detach("run", tmp_path / "tasks")
    waiter = farcall.popen("wait", job)
    assert waiter.stdout.readline() == "early\n"
    waiter.send_signal(signal.SIGINT)
    assert waiter.wait(20) == 130
    wait_until(lambda: pools.jobs()[job]["progress"] == 0.5)
    assert [facts["state"] for facts in pools.jobs().values()] == ["running"]
    (tmp_path / "gate").touch()
    assert pools.output("wait", job) == "early\n"
    assert "2 ok" in pools.output("logs", job)


def test_cancel_ends_the_job_and_keeps_the_pool(farcall, pools):
    pools.up()
    job = pools.detach(*ENDLESS)
    pid = pools.jobs()[job]["pid"]
    assert farcall.json("cancel", job) == {"id": job, "state": "cancelled"}
    wait_until_gone([pid])
    done = farcall("wait", job, "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "cancelled")
    finished = pools.detach(*TEN)
    pools.await_job(finished, "ok")
    assert farcall.json("cancel", finished)["state"] == "ok"
    assert list(pools.jobs()) == [finished]


@pytest.mark.sanitized
@pytest.mark.parametrize("loss", ["pool", "process"])
def test_a_job_that_has_stopped_resumes_as_it_was_submitted(farcall, pools, tmp_path, loss):
    pools.up()
    note = ["sh", "-c", "echo $WHO | tee -a ran"]
    tasks = task_lines(
        {"exec": note}, {"exec": gate("gate"), "after": 1}, {"exec": note, "after": 2}
    )
    job = pools.detach("run", "-", input=tasks, cwd=tmp_path, env={"WHO": "submitter"})
    reached(tmp_path / "gate")
    wait_until(lambda: "submitter" in (pools.home / f"jobs/{job}/1/stdout").read_text())
    if loss == "process":
        kill(pools.jobs()[job]["pid"])
    pools.output("down")
    done = farcall("wait", job)
    assert (done.returncode, done.stdout) == (3, "submitter\n") and "--resume" in done.stderr
    done = farcall("wait", "--resume", job)
    assert done.returncode == 3 and "no pool named 'default'" in done.stderr
    assert pools.jobs()[job]["state"] == "stopped"

    pools.up("other")
    (tmp_path / "gate").touch()
    assert pools.output("wait", "--resume", job, "--pool=other") == "submitter\n" * 2
    assert (tmp_path / "ran").read_text() == "submitter\n" * 2, "the first should not run again"
    wait_until(lambda: not (pools.home / f"jobs/{job}/environment").exists())


def test_a_cancelled_reduction_resumes_from_its_journal(farcall, pools):
    pools.up()
    job = pools.detach(*ENDLESS)
    wait_until(lambda: pools.jobs()[job]["progress"])
    pools.output("cancel", job)
    await_text(farcall.popen("wait", "--resume", job).stderr, "1 job partly done")
    assert pools.jobs()[job]["state"] == "running"


def test_escapes_in_results_do_not_reach_a_terminal(farcall, pools):
    job = pools.detach("exec", *LOCAL, "--", "printf", "a\033[2Jb")
    leader, follower = pty.openpty()
    for command in (["wait", job], ["jobs", "--all"]):
        assert farcall(*command, stdout=follower).returncode == 0
    os.write(follower, b"the end")
    shown = b""
    while not shown.endswith(b"the end"):
        shown += os.read(leader, 4096)
    os.close(leader), os.close(follower)
    assert b"a\\x1b[2Jb" in shown and b"\033" not in shown
    assert max(map(len, shown.splitlines()[1:])) <= 80


def test_jobs_get_ids_of_their_own_and_only_those_fetched_long_ago_are_removed(farcall, pools):
    pools.up()
    racers = [farcall.popen(*TEN, "--detach") for _ in range(5)]
    assert sorted(int(racer.communicate(timeout=30)[0]) for racer in racers) == [1, 2, 3, 4, 5]
    assert pools.output("wait", 4, 5) == TEN_SUM * 2
    long_ago = time.time() - 8 * 86400
    for path in ("5/fetched", "1/job", "1"):
        os.utime(pools.home / "jobs" / path, (long_ago, long_ago))
    assert pools.detach(*TEN) == 6
    assert list(pools.jobs("--all")) == [1, 2, 3, 4, 6]


def test_a_job_is_listed_with_all_of_its_commands_words(pools):
    job = pools.detach("exec", *LOCAL, "--", "echo", "--detach")
    assert pools.jobs()[job]["command"] == f"farcall exec {' '.join(LOCAL)} -- echo --detach"


def test_a_renamed_command_can_detach(farcall, pools, tmp_path):
    shutil.copy(farcall.path, tmp_path / "farcall-0.1")
    shutil.copy(farcall.path.with_name("farcall-worker"), tmp_path)
    job = farcall.machine.output([tmp_path / "farcall-0.1", "exec", "--detach", "--", "echo", "hi"])
    assert pools.output("wait", job.strip()) == "hi\n"
