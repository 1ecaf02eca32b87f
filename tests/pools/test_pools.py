"""Named pools on this machine: their life, their size, and sharing them."""

import json
import os
import resource
import signal
import socket
import subprocess

import pytest

from support import wait_until
from support.jobs import stream_job
from support.pools import ENDLESS, LOCAL, TEN_SUM, gate, kill, reached
from support.processes import is_running, wait_until_gone
from support.sites import TEN
from support.slurm import await_text
from support.tasks import FUNCTIONS, results


def test_commands_use_the_default_pool_until_it_is_down(farcall, pools):
    up = farcall("up", *LOCAL, "-j2")
    assert (up.returncode, up.stdout) == (0, "")
    assert "up with 2 CPU workers" in up.stderr and "after 30 minutes idle" in up.stderr
    pid = pools.all()["default"]["pid"]
    assert os.getsid(pid) == pid, "a hang-up of the terminal would reach it"
    done = farcall(*TEN)
    assert (done.stdout, done.stderr) == (TEN_SUM, "farcall: using pool 'default'\n")
    counts = [pools.output("call", f"{FUNCTIONS}:count", "--on=1") for _ in range(2)]
    assert counts == ["1\n", "2\n"], "the worker should keep its state between commands"
    assert "using pool" not in farcall(*TEN, "--launcher=local").stderr
    assert "default  up" in pools.output("pools")

    pools.output("down")
    wait_until_gone([pid])
    assert pools.all() == {}
    assert "`farcall down`" in pools.output("logs")
    assert farcall(*TEN, "--device=cpu").stderr == ""
    for command in (["down"], [*TEN, "--pool=default"], ["scale", "2"]):
        done = farcall(*command)
        assert done.returncode == 3 and "no pool named 'default' is running" in done.stderr


def test_a_wrong_name_is_answered_with_the_right_ones(farcall, pools):
    pools.up("big")
    assert farcall("down").stderr.endswith("no pool named 'default' is running. Your pools: big\n")
    assert farcall("status", "bgi").stderr.endswith("`farcall up bgi`. Your pools: big\n")
    pools.output("down", "big")
    assert farcall("down", "big").stderr.endswith(
        "`farcall logs big` tells how the last one ended\n"
    )


def test_a_suspended_pool_is_called_so(farcall, pools):
    pid = pools.up()["pid"]
    kill(pid, signal.SIGSTOP)
    try:
        done = farcall(*TEN)
    finally:
        kill(pid, signal.SIGCONT)
    assert done.returncode == 3 and f"`kill -CONT {pid}`" in done.stderr
    assert pools.output(*TEN) == TEN_SUM


def test_commands_cannot_take_the_last_of_a_pools_files(farcall, pools):
    pid = pools.up()["pid"]
    limit = len(os.listdir(f"/proc/{pid}/fd")) + 32 + 3
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))
    commands = [farcall.popen(*ENDLESS) for _ in range(12)]
    refused = wait_until(lambda: next((c for c in commands if c.poll() is not None), None))
    assert refused.returncode == 3 and "takes no more commands at once" in refused.stderr.read()
    wait_until(pools.jobs)
    pools.output("down")


def test_a_message_is_written_in_one_piece(farcall):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        farcall("down", stderr=theirs)
        assert ours.recv(999) == b"farcall: error: no pool named 'default' is running\n"


@pytest.mark.sanitized
def test_each_kind_of_job_gives_what_it_gives_on_workers_of_its_own(farcall, pools, tmp_path):
    pools.up("mine", "-j2")
    jobs = [
        [*stream_job("normal", "f32"), "--chunk=50000"],
        ["reduce", "mean", "--until-stderr=1e-3"],
        ["exec", "--array=1-3", "-k", "--retries=1", "--", "sh", "-c", "echo {}; test {} != 2"],
    ]
    for job in jobs:
        own = farcall(job[0], "--device=cpu", *job[1:])
        attached = farcall(*job, env={"FARCALL_POOL": "mine"})
        assert own.stdout and (attached.returncode, attached.stdout) == (own.returncode, own.stdout)
    pools.output("sample", "--count=3e6", "-o", "own.npy", "--device=cpu", cwd=tmp_path)
    pools.output("sample", "--count=3e6", "-o", "attached.npy", "--pool=mine", cwd=tmp_path)
    assert (tmp_path / "own.npy").read_bytes() == (tmp_path / "attached.npy").read_bytes()


def test_clients_at_once_each_have_their_own_directory_and_environment(farcall, pools, tmp_path):
    pools.up("-j2", env={"WHO": "the pool"})
    clients = {}
    for name in map(str, range(8)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data").write_text(f"data {name}\n")
        command = ["exec", "--", "sh", "-c", "cat data; echo $WHO"]
        clients[name] = farcall.popen(*command, cwd=tmp_path / name, env={"WHO": name})
    for name, client in clients.items():
        assert client.communicate(timeout=30)[0] == f"data {name}\n{name}\n"
    for name in ("0", "1"):
        reply = farcall.json("call", f"{FUNCTIONS}:directory", "--on=0", cwd=tmp_path / name)
        assert reply["result"] == str(tmp_path / name)


def test_a_small_job_returns_while_huge_ones_run(farcall, pools):
    pools.up("-j1")
    huge = [
        farcall.popen(*ENDLESS),
        farcall.popen("exec", "--array=1-1000000", "--", "sleep", "0.05"),
    ]
    wait_until(lambda: sum(job["progress"] > 0 for job in pools.jobs().values()) == 2)
    assert farcall(*TEN, timeout=20).stdout == TEN_SUM
    assert farcall("exec", "echo", "small", timeout=20).stdout == "small\n"
    assert [process.poll() for process in huge] == [None, None]


def test_a_client_is_told_why_it_waits_and_gets_the_next_free_worker(farcall, pools, tmp_path):
    pools.up("-j1")
    farcall.popen("exec", "--array=1-100", "--", *gate(tmp_path / "{}"))
    reached(tmp_path / "1")
    small = farcall.popen(*TEN)
    await_text(small.stderr, "waiting for a worker to finish another job's task")
    (tmp_path / "1").touch()
    assert small.communicate(timeout=20)[0] == TEN_SUM


@pytest.mark.sanitized
def test_a_client_that_is_killed_or_cancelled_frees_its_worker(farcall, pools, tmp_path):
    pools.up("-j1")
    client = farcall.popen("exec", "--", *gate(tmp_path / "killed"))
    reached(tmp_path / "killed")
    client.kill()
    client = farcall.popen("exec", "--array=1-1000000000", "--", *gate(tmp_path / "cancelled"))
    reached(tmp_path / "cancelled")
    [(job, facts)] = pools.jobs().items()
    assert (facts["pid"], facts["pool"]) == (client.pid, "default")
    pools.output("cancel", job)
    assert "`farcall cancel`" in client.communicate(timeout=20)[1] and client.returncode == 1
    assert farcall("cancel", job).returncode == 2
    assert farcall(*TEN).stdout == TEN_SUM


@pytest.mark.parametrize("how", ["down", "kill"])
def test_a_client_hears_of_the_end_of_its_pool(farcall, pools, tmp_path, how):
    pid = pools.up()["pid"]
    client = farcall.popen("exec", "--", *gate(tmp_path / "gate"))
    reached(tmp_path / "gate")
    pools.output("down") if how == "down" else kill(pid)
    errors = client.communicate(timeout=20)[1]
    assert client.returncode == 3
    assert ("shut down with `farcall down`" if how == "down" else "lost pool 'default'") in errors
    wait_until_gone([pid])
    assert pools.up()["pid"] != pid, "the name should be free at once"


def test_scale_lets_a_busy_worker_finish(farcall, pools, tmp_path):
    def workers():
        return [worker["id"] for worker in farcall.json("devices")["workers"]]

    pools.up("-j1")
    pools.output("scale", "3")
    assert workers() == [0, 1, 2]
    busy = [farcall.popen("exec", f"--on={k}", "--", *gate(tmp_path / str(k))) for k in (1, 2)]
    reached(tmp_path / "1"), reached(tmp_path / "2")
    size = farcall.json("scale", "1")
    assert (size["workers"], size["leaving"]) == (1, 1)
    (tmp_path / "1").touch(), (tmp_path / "2").touch()
    assert [process.wait(20) for process in busy] == [0, 0]
    assert workers() == [1]


def test_workers_and_device_choose_among_the_workers(farcall, pools):
    pools.up("-j3")
    ids = pools.output("exec", "--array=1-20", "-j1", "--", "printenv", "FARCALL_WORKER_ID")
    assert len(ids.split()) == 20 and len(set(ids.split())) == 1
    done = farcall(*TEN, "--device=gpu", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (3, "no_gpu")


def test_an_idle_pool_ends_but_not_while_it_works(farcall, pools):
    # One shell starts both, so that the task comes within the limit on a loaded machine too.
    script = '"$0" up "$@" && "$0" exec --pool=default -- sleep 2.5'
    farcall.machine.output(["sh", "-c", script, farcall.path, *LOCAL, "--idle-timeout=2s"])
    assert "--idle-timeout of 2 s" in pools.output("logs", "--follow", timeout=30)
    assert pools.all() == {}


@pytest.mark.parametrize("has_stale_state", [False, True])
def test_ups_that_race_for_one_name_leave_one_pool(farcall, pools, has_stale_state):
    if has_stale_state:
        kill(pid := pools.up()["pid"])
        wait_until_gone([pid])
    start = ["sh", "-c", 'read go; exec "$@"', "sh", farcall.path, "up", "--json", *LOCAL]
    signal_out, signal_in = os.pipe()
    racers = [farcall.machine.popen(start, stdin=signal_out) for _ in range(6)]
    os.close(signal_out), os.close(signal_in)
    replies = [json.loads(racer.communicate(timeout=30)[0]) for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 2, 2, 2, 2, 2]
    [winner] = [reply["pid"] for reply in replies if "pid" in reply]
    assert all("already" in reply["error"]["message"] for reply in replies if "error" in reply)
    assert pools.all()["default"]["pid"] == winner
    assert farcall(*TEN, "--pool=default").stdout == TEN_SUM


def test_a_pool_that_cannot_start_leaves_nothing(farcall, pools):
    done = farcall("up", *LOCAL, "--setup=exit 9")
    assert done.returncode == 3 and pools.all() == {}


def test_an_interrupt_ends_a_pool_that_starts_and_a_hang_up_does_not(farcall, pools, tmp_path):
    for name, number in (("ended", signal.SIGINT), ("kept", signal.SIGHUP)):
        setup = f"touch {tmp_path}/{name}.reached; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
        up = farcall.popen("up", name, *LOCAL, "--setup", setup, stderr=subprocess.DEVNULL)
        reached(tmp_path / name)
        pid = pools.all()[name]["pid"]
        up.send_signal(number)
        assert up.wait(20) == 128 + number
        assert is_running(pid) == (name == "kept")
    (tmp_path / "go").touch()
    assert farcall(*TEN, "--pool=kept").stdout == TEN_SUM


def test_the_log_has_what_workers_print(farcall, pools):
    pools.up("--setup=printf 'a\\033[2Jb\\n' >&2")
    lines = [entry["line"] for entry in results(pools.output("logs", "--json"))]
    assert "starts as process" in lines[0]
    assert any(line.endswith("a\033[2Jb") for line in lines)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["up", "../x"], "a pool's name is"),
        (["up", "a", "b"], "too many arguments"),
        (["down", "a", "--pool=b"], "too many arguments"),
        (["scale", "0"], "from 1 up"),
        (["scale", "two"], "from 1 up"),
        ([*TEN, "--pool=a", "-p", "gpu"], "--partition is for starting workers"),
        (["logs", "never"], "no pool named 'never' has left a log"),
        (["logs", "../x"], "a pool's name is"),
        (["wait"], "name a job"),
        (["wait", "../1"], "not the id of a detached job"),
        (["cancel", "4"], "there is no job 4"),
        (["cancel", "default:4"], "there is no job default:4"),
    ],
    ids=str,
)
def test_bad_usage_is_refused(farcall, command, words):
    done = farcall(*command)
    assert done.returncode == 2 and words in done.stderr, done.stderr
