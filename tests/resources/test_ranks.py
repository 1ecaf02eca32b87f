"""--ranks on one node, which has two stand-in GPUs and four cores."""

import json
import os
import signal

import pytest

from support import wait_until
from support.processes import is_running, parent_of, wait_until_gone
from support.sites import script
from support.slurm import lines
from support.tasks import variables

# Each attempt of a rank holds a lock, which shows an earlier one that still lives. The first
# attempt runs until it is ended.
RANK = """
exec 9>"lock$RANK"
flock --nonblock 9 || echo "$RANK" >>overlaps
echo "$FARCALL_ATTEMPT $RANK $$" >>attempts
test "$FARCALL_ATTEMPT" -gt 1 || sleep 100
echo "rank $RANK"
"""


def await_first_attempt(folder, ranks):
    """The ranks' processes."""
    wait_until(lambda: len(lines(folder / "attempts")) == ranks)
    return [int(line.split()[2]) for line in sorted(lines(folder / "attempts"))]


@pytest.mark.sanitized
def test_ranks_have_torchruns_variables(node):
    reply = node.json("exec", "--ranks=2", "--", "sh", "-c", "env -0 >env$RANK")
    seen = [variables((node.folder / f"env{rank}").read_text()) for rank in range(2)]
    names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    assert [[env[name] for name in names] for env in seen] == [list("0202"), list("1212")]
    assert len({(env["MASTER_ADDR"], env["MASTER_PORT"]) for env in seen}) == 1
    own = [env["CUDA_VISIBLE_DEVICES"].split(",")[int(env["LOCAL_RANK"])] for env in seen]
    assert own == [env["FARCALL_GPUS"] for env in seen]
    assert sorted(own) == ["0", "1"]
    assert [rank["exit"] for rank in reply["result"]["ranks"]] == [0, 0]


def test_none_starts_until_there_is_room_for_all(node, shares):
    run = node.start(
        shares.held("first", needs={"cpus": 2}),
        shares.task("ranks", "true", needs={"cpus": 1}, ranks=3),
        shares.task("filler", "true", needs={"cpus": 1}),
    )
    wait_until(shares.ended)
    assert "ranks" not in shares.begun()
    shares.release("first")
    assert node.finish(run)["ranks"]["status"] == "ok"
    assert shares.begun().count("ranks") == 3
    shares.check(cpus=4)


def test_tasks_that_run_side_by_side_meet_on_different_ports(node, shares):
    note = ["sh", "-c", f"echo $MASTER_PORT; {shares.gate} open"]
    run = node.start(*(shares.task(n, *note, needs={"cpus": 1}, ranks=2) for n in "ab"))
    shares.await_begun(*"aabb")
    (node.folder / "open").touch()
    ports = [set(reply["result"]["stdout"].split()) for reply in node.finish(run).values()]
    assert (len(ports[0]), len(ports[0] | ports[1])) == (1, 2)


@pytest.mark.sanitized
@pytest.mark.parametrize("count", [100, 30_000])
def test_the_output_of_ranks_is_merged_by_whole_lines(node, count):
    """Past 64 KiB an answer has only the end of a stream."""
    command = f'seq -f "$RANK line %g" {count}; printf "$RANK" >&2'
    done = node("exec", "--ranks=3", "--needs=cpus=1", "--", "sh", "-c", command)
    for rank in "012":
        own = [line for line in done.stdout.splitlines() if line[0] == rank]
        assert own == [f"{rank} line {n + 1}" for n in range(count)]
    assert sorted(done.stderr) == list("012")


@pytest.mark.sanitized
def test_when_one_rank_fails_all_are_ended(node):
    command = """
        if test $RANK = 0; then echo waiting; echo $$ >pid.part; mv pid.part pid; sleep 100; fi
        until test -e pid; do sleep 0.02; done; exit 5"""
    done = node("exec", "--ranks=2", "--json", "--", "sh", "-c", command)
    reply = json.loads(done.stdout)
    assert (done.returncode, reply["result"]["exit"]) == (1, 5)
    assert reply["result"]["stdout"] == "waiting\n"
    assert [rank.get("exit") for rank in reply["result"]["ranks"]] == [None, 5]
    assert reply["error"]["message"].startswith("rank 1: worker ")
    assert not is_running(int((node.folder / "pid").read_text()))


def test_a_failure_is_retried_as_a_whole(node):
    command = "echo $FARCALL_ATTEMPT; test $RANK$FARCALL_ATTEMPT != 11"
    reply = node.json("exec", "--ranks=2", "--retries=1", "--", "sh", "-c", command)
    assert reply["result"]["stdout"] == "2\n2\n"


@pytest.mark.sanitized
@pytest.mark.parametrize("generation", range(1, 5), ids=["executor", "slot", "watchdog", "worker"])
def test_a_lost_rank_ends_all_and_they_run_again_without_overlap(node, generation):
    """The last is the supervisor of the worker that has started the slots."""
    run = node.start({"exec": [script(node.folder / "rank", RANK)], "ranks": 2, "needs": "cpus=1"})
    first = await_first_attempt(node.folder, 2)
    victim = first[1]
    for _ in range(generation):
        victim = parent_of(victim)
    os.kill(victim, signal.SIGKILL)
    assert sorted(node.finish(run)[1]["result"]["stdout"].splitlines()) == ["rank 0", "rank 1"]
    assert sorted(line[:3] for line in lines(node.folder / "attempts")[2:]) == ["2 0", "2 1"]
    assert not lines(node.folder / "overlaps")
    assert not any(map(is_running, first))


def test_a_rank_that_fails_because_another_is_lost_costs_no_retry(node):
    """Rank 0 fails while rank 1's slot is frozen, and so before that is known to be lost."""
    body = 'test "$RANK$FARCALL_ATTEMPT" != 01 || trap "kill \\$!; exit 9" USR2\n'
    rank = script(node.folder / "rank", body + RANK.replace("sleep 100", "{ sleep 100 & wait; }"))
    run = node.start({"exec": [rank], "ranks": 2, "needs": "cpus=1"})
    first = await_first_attempt(node.folder, 2)
    slot = parent_of(parent_of(first[1]))
    os.kill(slot, signal.SIGSTOP)
    os.kill(first[0], signal.SIGUSR2)
    wait_until_gone(first[:1])
    os.kill(slot, signal.SIGKILL)
    assert node.finish(run)[1]["status"] == "ok"


def test_the_workers_own_executor_may_die_without_harm_to_ranks(pools, shares):
    pools.up("-j1", "--threads=2")
    executor = int(pools.output("exec", "--", "sh", "-c", "echo $PPID"))
    gate = (shares.use, "ranks", "0", shares.gate, shares.folder / "ranks.open")
    job = pools.detach("exec", "--ranks=2", "--", *gate)
    shares.await_begun("ranks", "ranks")
    os.kill(executor, signal.SIGKILL)
    wait_until_gone([executor])
    shares.release("ranks")
    pools.output("wait", job)
    assert shares.begun() == ["ranks", "ranks"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_rank_or_slot_outlives_its_coordinator(node, number):
    run = node.start({"exec": [script(node.folder / "rank", RANK)], "ranks": 2})
    processes = await_first_attempt(node.folder, 2)
    for _ in range(3):
        processes += [parent_of(pid) for pid in processes[-2:]]
    run.send_signal(number)
    wait_until_gone(processes)


def test_a_time_out_ends_all_ranks(node):
    done = node("exec", "--ranks=2", "--timeout=100ms", "--json", "--", "sleep", "100")
    assert json.loads(done.stdout)["error"]["code"] == "timed_out"


@pytest.mark.sanitized
def test_a_call_gives_a_list_of_its_ranks_results(node, plugin):
    results = node.json("call", f"{plugin}:granted", "--ranks=2")["result"]
    assert [(each["rank"], each["gpus"]) for each in results] == [(0, 1), (1, 1)]
    assert {each["visible"] for each in results} == {"0", "1"}
    assert len(node.json("call", f"{plugin}:granted", "--ranks=1")["result"]) == 1


def test_a_call_fails_with_the_rank_that_has_failed(node, plugin):
    done = node("call", f"{plugin}:last_rank_fails", "--ranks=2")
    assert (done.returncode, done.stdout) == (1, "")
    assert "error: rank 1: " in done.stderr
    assert "rank one gives up" in done.stderr


def test_ranks_run_on_a_named_pool(pools, plugin):
    pools.up("-j2")
    assert len(pools.farcall.json("call", f"{plugin}:granted", "--ranks=2")["result"]) == 2
    assert sorted(pools.output("exec", "--ranks=2", "--", "printenv", "RANK")) == list("\n\n01")


def test_a_journal_knows_a_task_by_its_ranks_but_not_by_its_needs(node):
    def run(*flags):
        return node("exec", "--journal=journal", *flags, "--", "sh", "-c", "echo >>ran")

    assert run("--ranks=2").returncode == run("--ranks=2", "--needs=cpus=2").returncode == 0
    assert len(lines(node.folder / "ran")) == 2
    assert run("--ranks=1").returncode == 2
