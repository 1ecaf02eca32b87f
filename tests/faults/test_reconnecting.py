"""Workers that are cut off or frozen: they come back, and no task runs or counts twice."""

import json
import os
import signal

import pytest

from support.processes import LocalPool, parent_of
from support.proxy import Proxy
from support.sites import LONG, SUM_OF_LONG
from support.slurm import await_text
from support.tasks import read_pids, results, task_lines

QUICK = ("--json", "--device=cpu", "--threads=1", "--heartbeat-timeout=1s")

# The first copy never ends, and a daemon of its holds the lock. The next says if that still lives.
ONE_AT_A_TIME = """
exec 9>lock; flock --nonblock 9 || exec echo two copies at once
[ ! -e first ] || exec echo alone
setsid sleep 100 & echo $PPID >first.part; mv first.part first; wait
"""


@pytest.fixture
def proxy(tmp_path):
    proxy = Proxy(tmp_path)
    yield proxy
    proxy.close()


def test_a_worker_that_reconnects_carries_on_and_its_late_answer_does_not_count(farcall, proxy):
    process = farcall.popen(*LONG, *QUICK, "--chunk=2e8", "--worker-prefix", proxy.prefix)
    LocalPool(process, 1)
    proxy.cut()
    await_text(process.stderr, "silent.* to reconnect")
    proxy.heal()
    output, errors = process.communicate(timeout=60)
    reply = json.loads(output)
    assert reply.get("result") == {"sum": SUM_OF_LONG}, errors
    assert (reply["retries"] > 0, "has reconnected" in errors) == (True, True)


def test_a_worker_that_stays_away_ends_the_job_and_itself(farcall, proxy):
    options = ("--reconnect-timeout=500ms", "--worker-prefix", proxy.prefix)
    process = farcall.popen("reduce", "sum", "--count=2^62", *QUICK, *options)
    pool = LocalPool(process, 1)
    proxy.cut()
    error = json.loads(process.communicate(timeout=60)[0])["error"]
    assert (process.returncode, error["code"]) == (3, "workers_lost")
    assert "did not reconnect within --reconnect-timeout" in error["message"]
    pool.wait_until_gone()


def reset_unknown_to_the_supervisor(proxy, _):
    proxy.cut()
    for line in proxy.lines:
        line.reset(line.to_coordinator)


FAULTS = {
    "partition": lambda proxy, _: proxy.cut(),
    "reset": lambda proxy, _: proxy.lines[0].reset(),
    "reset-unknown-to-the-supervisor": reset_unknown_to_the_supervisor,
    "frozen-executor": lambda _, executor: os.kill(executor, signal.SIGSTOP),
    "frozen-supervisor": lambda _, executor: os.kill(parent_of(executor), signal.SIGSTOP),
    "killed-supervisor": lambda _, executor: os.kill(parent_of(executor), signal.SIGKILL),
    "killed-watchdog": lambda _, executor: os.kill(parent_of(parent_of(executor)), signal.SIGKILL),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_command_is_dead_before_it_runs_again(farcall, proxy, tmp_path, fault):
    """Worker 1 is kept busy until the command has begun on worker 0."""
    tasks = task_lines(
        {"on": 1, "exec": ["sh", "-c", "until [ -e first ]; do sleep 0.05; done"]},
        {"exec": ["sh", "-c", ONE_AT_A_TIME]},
    )
    (tmp_path / "tasks").write_text(tasks)
    options = ("-k", "-j2", "--worker-prefix", proxy.prefix)
    process = farcall.popen("run", "tasks", *QUICK, *options, cwd=tmp_path)
    FAULTS[fault](proxy, *read_pids(tmp_path / "first"))
    output, errors = process.communicate(timeout=60)
    assert [task["result"]["stdout"] for task in results(output)] == ["", "alone\n"], errors
