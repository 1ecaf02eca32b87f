"""What lasts between tasks, and what a fault replaces."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

import farcall
from support import wait_until
from support.scripts import script


@script
def test_state_lasts_between_tasks_of_any_kind():
    def count():
        worker = farcall.worker()
        worker.state["calls"] = worker.state.get("calls", 0) + 1
        return worker.id, worker.host, worker.gpu, worker.state["calls"]

    with farcall.Pool() as pool:
        assert pool.submit(count).result() == (0, os.uname().nodename, None, 1)
        assert "killed" not in pool.exec(["true"]).result()
        pool.reduce("sum", count=10).result()
        pool.submit(lambda: os.kill(os.getpid(), signal.SIGUSR1)).result()
        assert pool.submit(count).result()[-1] == 2
    with pytest.raises(farcall.Error, match="no worker"):
        farcall.worker()


@script
def test_a_crash_or_time_out_fails_its_task_and_the_next_gets_a_fresh_process():
    import ctypes

    def prepare(word):
        farcall.worker().state["word"] = word

    def describe():
        return os.getpid(), farcall.worker().state["word"]

    def die_with_a_child():
        if ctypes.CDLL(None).fork() == 0:  # behind Python's back, so it keeps the socket open
            time.sleep(1000)
        os._exit(5)

    with farcall.Pool(initializer=prepare, initargs=["ready"]) as pool:
        seen = [pool.submit(describe).result()]
        for options, fault, code, words in [
            ({}, lambda: ctypes.string_at(0), "crashed", "signal 11"),
            ({"retries": 0}, die_with_a_child, "crashed", "exited with status 5"),
            ({"timeout": "0.5s"}, lambda: time.sleep(1000), "timed_out", "0.5"),
            ({}, lambda: os.write(3, b"x" * 16), "task_failed", "descriptor 3"),
        ]:
            failing, following = pool.options(**options).submit(fault), pool.submit(describe)
            assert failing.exception().code == code and words in str(failing.exception())
            assert following.exception() is None
            seen.append(pool.submit(describe).result())
        assert len(set(seen)) == 5 and {word for _, word in seen} == {"ready"}


@script
def test_an_interpreter_that_dies_between_tasks_costs_none():
    with farcall.Pool(retries=0) as pool:
        first = pool.submit(os.getpid).result()
        os.kill(first, signal.SIGKILL)
        while ") Z " not in Path(f"/proc/{first}/stat").read_text():
            time.sleep(0.01)
        assert pool.submit(os.getpid).result() != first


@script
def test_a_failing_initializer_fails_tasks_until_it_succeeds():
    with farcall.Pool(initializer=lambda: Path("weights").read_text()) as pool:
        failure = pool.submit(abs, -1).exception()
        assert type(failure) is FileNotFoundError and "initializer" in failure.__notes__[0]
        Path("weights").touch()
        assert pool.submit(abs, -1).result() == 1


@script
def test_a_task_may_use_multiprocessing():
    import multiprocessing

    def spread(method):
        with multiprocessing.get_context(method).Pool(1) as children:
            return children.map(abs, [-1, -2])

    with farcall.Pool() as pool:
        assert list(pool.map(spread, ["fork", "spawn"])) == [[1, 2], [1, 2]]


@script
def test_exit_handlers_run_when_the_pool_closes():
    import atexit

    with farcall.Pool() as pool:
        pool.submit(lambda: atexit.register(Path("flushed").touch) and None).result()
    assert Path("flushed").exists()


def test_another_python_is_refused_with_both_versions(scripts, tmp_path):
    def ask():
        for python, cause in [
            ("./other", rf"its Python is 3\.9\.1 .* caller's is {sys.version.split()[0]}"),
            ("./absent", "cannot run './absent'"),
            ("false", "'false' exited with status 1 before it was ready"),
        ]:
            with farcall.Pool(python=python) as pool, pytest.raises(farcall.Error, match=cause):
                pool.submit(abs, 1).result()

    pretend = "import runpy, sys; sys.version_info = (3, 9, 1); del sys.argv[:2]; "
    pretend += 'runpy.run_path(sys.argv[0], run_name="__main__")'
    other = tmp_path / "other"
    other.write_text(f"#!/bin/sh\nexec {sys.executable} -c '{pretend}' \"$@\"\n")
    other.chmod(0o755)
    scripts.run(ask)


def test_a_named_pool_keeps_its_interpreters_warm_for_the_next_script(scripts, pools, tmp_path):
    def visit():
        import model

        def look():
            state = farcall.worker().state
            state["visits"] = state.get("visits", 0) + 1
            print("hello")
            return state["visits"], model.SIZE, os.environ.get("SETTING")

        with farcall.attach() as pool:
            print(*pool.submit(look).result())

    pools.up("-j1")
    (tmp_path / "model.py").write_text("SIZE = 1\n")
    assert scripts.run(visit).stdout == "[0] hello\n1 1 None\n"
    assert scripts.run(visit, env={"SETTING": "x"}).stdout == "[0] hello\n1 1 x\n"
    (tmp_path / "model.py").write_text("SIZE = 22\n")
    assert scripts.run(visit, env={"SSH_TTY": "/dev/pts/9"}).stdout == "[0] hello\n2 22 None\n"


def test_a_worker_keeps_four_interpreters(scripts, pools):
    def alternate():
        def process_of(kind):
            with farcall.attach(initializer=abs, initargs=[kind]) as pool:
                return pool.submit(os.getpid).result()

        first = [process_of(kind) for kind in range(4)]
        assert [process_of(kind) for kind in (1, 2, 3, 0)] == [*first[1:], first[0]]
        process_of(4)
        assert [os.path.exists(f"/proc/{pid}") for pid in first] == [True, False, True, True]

    pools.up("-j1")
    scripts.run(alternate)


def test_interpreters_end_with_a_script_that_is_killed(scripts):
    def hold():
        with farcall.Pool() as pool:
            print(pool.submit(os.getpid).result(), flush=True)
            pool.submit(time.sleep, 1000).result()

    process = scripts.popen(hold)
    interpreter = Path("/proc", process.stdout.readline().strip())
    assert interpreter.name.isdigit()
    process.kill()
    wait_until(lambda: not interpreter.exists())


@script
def test_short_tasks_behind_a_long_one_move_to_another_worker_and_each_runs_once():
    def step(k):
        with open("ran", "a") as log:
            log.write(f"{k}\n")
        while k % 1000 == 900 and not os.path.exists(f"go{k}"):
            time.sleep(0.001)
        if k % 97 == 0:
            time.sleep(0.003)  # past a window's end
        return k

    Path("ran").touch()
    with farcall.Pool(2) as pool:
        for first in range(0, 5000, 1000):
            futures = {k: pool.submit(step, k) for k in range(first, first + 1000)}
            blocked = futures.pop(first + 900)
            assert all(future.result(60) == k for k, future in futures.items())
            Path(f"go{first + 900}").touch()
            assert blocked.result() == first + 900
    assert sorted(map(int, Path("ran").read_text().split())) == list(range(5000))


@script
def test_a_crash_among_short_tasks_is_blamed_on_its_own():
    def step(k):
        return os._exit(1) if k % 500 == 499 else k

    with farcall.Pool(retries=0) as pool:
        futures = [pool.submit(step, k) for k in range(2000)]
        assert [k for k, future in enumerate(futures) if future.exception()] == [
            499,
            999,
            1499,
            1999,
        ]
