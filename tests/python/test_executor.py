"""A pool is a concurrent.futures.Executor."""

import concurrent.futures
import os
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

import farcall
from support import wait_until
from support.scripts import script
from support.terminal import Terminal


@script
def test_submit_and_map_run_in_other_processes():
    with farcall.Pool(2) as pool:
        assert isinstance(pool, concurrent.futures.Executor)
        future = pool.submit(lambda a, fn: (a + fn, os.getpid()), 1, fn=2)
        assert isinstance(future, concurrent.futures.Future)
        assert future.result()[0] == 3 and future.result()[1] != os.getpid()
        squares = [k * k for k in range(1000)]
        assert list(pool.map(int.__mul__, range(1000), range(2000))) == squares
        assert list(pool.map(lambda k: k * k, range(1000), chunksize=7)) == squares
        assert list(pool.map(abs, [])) == []
    with pytest.raises(RuntimeError, match="after shutdown"):
        pool.submit(abs, 1)


@script
def test_a_buffered_map_takes_an_endless_input():
    import itertools

    with farcall.Pool(2) as pool:
        results = pool.map(lambda k: -k, itertools.count(), buffersize=4)
        assert list(itertools.islice(results, 50)) == [-k for k in range(50)]
        results.close()


@script
def test_wait_as_completed_and_asyncio():
    import asyncio

    async def ask(pool):
        loop = asyncio.get_running_loop()
        return await asyncio.gather(*(loop.run_in_executor(pool, pow, k, 2) for k in range(5)))

    with farcall.Pool(2) as pool:
        slow, quick = pool.submit(time.sleep, 1000), pool.submit(abs, -1)
        assert next(concurrent.futures.as_completed([slow, quick])) is quick
        with pytest.raises(TimeoutError):
            slow.result(0.01)
        assert asyncio.run(ask(pool)) == [0, 1, 4, 9, 16]
        assert slow.cancel() and not quick.cancel()
        assert concurrent.futures.wait([slow, quick], 60).done == {slow, quick}
        with pytest.raises(concurrent.futures.CancelledError):
            slow.result()


@script
def test_a_callback_may_submit_and_wait():
    answers = []
    called = threading.Event()

    def follow(done):
        answers.append(pool.submit(abs, -done.result()).result())
        called.set()

    with farcall.Pool() as pool:
        pool.submit(lambda: time.sleep(0.2) or 7).add_done_callback(follow)
        assert called.wait(60) and answers == [7]


@script
def test_many_threads_share_a_pool():
    def work(first):
        return [pool.submit(lambda k: k + first, k).result() for k in range(300)]

    with farcall.Pool(2) as pool, concurrent.futures.ThreadPoolExecutor(6) as threads:
        sums = list(threads.map(work, range(6)))
    assert sums == [list(range(first, first + 300)) for first in range(6)]


@script
def test_a_cancel_ends_the_running_function_and_its_children():
    import subprocess

    def hold():
        child = subprocess.Popen(["sleep", "1000"])
        Path("pids.new").write_text(f"{os.getpid()} {child.pid}")
        os.rename("pids.new", "pids")
        child.wait()

    with farcall.Pool() as pool:
        future = pool.submit(hold)
        while not os.path.exists("pids"):
            time.sleep(0.01)
        future.cancel()
        assert pool.submit(abs, -3).result() == 3
        assert not any(os.path.exists(f"/proc/{pid}") for pid in Path("pids").read_text().split())


@script
def test_a_map_that_fails_or_times_out_cancels_the_rest():
    with farcall.Pool() as pool:
        with pytest.raises(TypeError):
            list(pool.map(time.sleep, ["x", 1000, 1000]))
        with pytest.raises(TimeoutError):
            list(pool.map(time.sleep, [1000, 1000], timeout=0.2))
        assert pool.submit(abs, -3).result(60) == 3


@script
def test_shutdown_waits_or_cancels():
    pool = farcall.Pool()
    futures = [pool.submit(time.sleep, 0.05) for _ in range(3)]
    pool.shutdown()
    assert [future.result(0) for future in futures] == [None] * 3
    pool = farcall.Pool()
    futures = [pool.submit(time.sleep, 1000) for _ in range(3)]
    pool.shutdown(cancel_futures=True)
    assert all(future.cancelled() for future in futures)


@script
def test_a_pool_that_is_dropped_finishes_its_tasks_and_closes():
    future = farcall.Pool().submit(lambda: time.sleep(0.2) or os.getpid())
    worker = future.result()
    while os.path.exists(f"/proc/{worker}") or threading.active_count() > 1:
        time.sleep(0.01)


def test_a_script_that_ends_waits_for_its_tasks(scripts, tmp_path):
    def forget_to_wait():
        pool = farcall.Pool()
        pool.submit(lambda: time.sleep(0.3) or Path("done").touch())

    assert "waiting for 1 task; Ctrl-C cancels" in scripts.run(forget_to_wait).stderr
    assert (tmp_path / "done").exists()


@pytest.mark.parametrize("way", ["result", "map", "with", "caught", "exit"])
def test_ctrl_c_ends_the_script_and_its_tasks(scripts, tmp_path, way):
    def wait_for_ever():
        def hold(_):
            Path("pid").write_text(f"{os.getpid()}\n")
            time.sleep(1000)

        pool = farcall.Pool()
        if sys.argv[1] == "result":
            pool.submit(hold, 0).result()
        elif sys.argv[1] == "map":
            list(pool.map(hold, range(3)))
        elif sys.argv[1] == "with":
            with pool:
                pool.submit(hold, 0)
        elif sys.argv[1] == "caught":
            with pool:
                try:
                    pool.submit(hold, 0).result()
                except KeyboardInterrupt:
                    sys.exit("KeyboardInterrupt")
        else:
            pool.submit(hold, 0)

    process, pid = scripts.popen(wait_for_ever, way), tmp_path / "pid"
    wait_until(lambda: pid.exists() and pid.read_text().endswith("\n"))
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert ("KeyboardInterrupt" in errors) == (way != "exit")
    wait_until(lambda: not Path("/proc", pid.read_text().strip()).exists())


def test_prints_arrive_live_and_before_the_result(scripts, tmp_path):
    def chat():
        def work():
            print("epoch 1")
            while not os.path.exists("go"):
                time.sleep(0.01)
            print("naïve", end="", file=sys.stderr)

        with farcall.Pool() as pool:
            pool.submit(work).result()
            print("finished")

    process = scripts.popen(chat)
    assert process.stdout.readline() == "[0] epoch 1\n"
    (tmp_path / "go").touch()
    assert process.stdout.read() == "[0] naïve\nfinished\n"


def test_a_flood_of_prints_loses_none(scripts):
    def flood():
        with farcall.Pool() as pool:
            pool.submit(lambda: [print(k) for k in range(50_000)] and None).result()

    assert scripts.run(flood).stdout == "".join(f"[0] {k}\n" for k in range(50_000))


def test_map_shows_progress_on_a_terminal_only(scripts, machine, tmp_path):
    def sweep():
        def train(k):
            while k and not os.path.exists("go"):
                time.sleep(0.01)
            return k

        with farcall.Pool() as pool:
            for result in pool.map(train, range(4)):
                print("got", result)
        input()

    terminal = Terminal(machine, tmp_path, scripts.command(sweep), env=scripts.variables)
    terminal.expect(r"\Agot 0\ntrain \[##### {15}\] 1/4 in \d+ s\Z")
    (tmp_path / "go").touch()
    terminal.expect(r"\Agot 0\ngot 1\ngot 2\ngot 3\Z")

    def quiet():
        with farcall.Pool() as pool:
            list(pool.map(time.sleep, [1.5]))

    assert scripts.run(quiet).stderr == ""


def test_the_progress_of_a_map_in_chunks_has_the_functions_name(scripts, machine, tmp_path):
    def sweep():
        with farcall.Pool() as pool:
            list(pool.map(time.sleep, [0, 100], chunksize=2))

    terminal = Terminal(machine, tmp_path, scripts.command(sweep), env=scripts.variables)
    assert terminal.expect(r"\A(\w+) \[")[1] == "sleep"


@script
def test_bad_options_are_refused_with_their_cause():
    for options, cause in [
        ({"partiton": "a100"}, "did you mean '--partition'"),
        ({"workers": 0}, '"workers"'),
        ({"time": object()}, "not this object"),
        ({"json": True}, "no effect here"),
        ({"pool": "absent"}, "absent"),
    ]:
        with pytest.raises(farcall.Error, match=cause) as caught:
            farcall.Pool(**options)
        assert caught.value.code in ("bad_input", "unreachable")


@script
def test_a_pool_that_cannot_start_fails_its_futures():
    with farcall.Pool(device="gpu") as pool:
        failure = pool.submit(abs, 1).exception()
    assert isinstance(failure, farcall.Error) and failure.code == "no_gpu"


@script
def test_a_forked_child_leaves_the_pool_alone():
    with farcall.Pool() as pool:
        busy = pool.submit(time.sleep, 0.5)
        if not (child := os.fork()):
            with pytest.raises(farcall.Error, match="process"):
                pool.submit(abs, 1)
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        assert busy.result() is None and pool.submit(abs, -1).result() == 1


@script
def test_options_reach_tasks_or_are_refused():
    with farcall.Pool(max_workers=1, env={"A": 1}) as pool:
        assert pool.submit(os.getenv, "A").result() == "1"
        assert pool.options(env={"A": "x=y"}).submit(os.getenv, "A").result() == "x=y"
        for options in ({"workers": 3}, {"partition": "a100"}, {"output": "x.npy"}):
            with pytest.raises(farcall.Error, match=next(iter(options))):
                pool.options(**options)


@script
def test_a_result_is_loaded_once_and_no_callback_stops_the_others():
    loads = []

    def note_load():
        time.sleep(0.05)
        loads.append(0)

    sys.note_load = note_load

    class Slow:
        def __reduce__(self):
            return exec, ("__import__('sys').note_load()",)

    with farcall.Pool() as pool:
        for _ in range(3):
            pool.submit(Slow).result()
        assert len(loads) == 3
        leaving = pool.submit(lambda: time.sleep(0.1) or sys.exit(2))
        leaving.add_done_callback(lambda future: future.result())
        assert concurrent.futures.wait([pool.submit(abs, 1)], 60).done
