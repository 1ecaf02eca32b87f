"""A task's exception arrives as its own type, with the remote traceback."""

import sys
import threading

import farcall
from support.scripts import script


@script
def test_ordinary_exceptions_keep_their_type_and_fields():
    def inner():
        return open("/absent/file")

    def chained():
        try:
            return {}["key"]
        except KeyError as missing:
            raise ExceptionGroup("several", [ValueError(1)]) from missing

    with farcall.Pool() as pool:
        failure = pool.submit(lambda: inner()).exception()
        assert type(failure) is FileNotFoundError and failure.filename == "/absent/file"
        remote = str(failure.__cause__)
        assert remote.startswith("worker 0 on ") and "_server.py" not in remote
        assert 'in inner\n    return open("/absent/file")' in remote
        failure = pool.submit(chained).exception()
        assert failure.exceptions[0].args == (1,) and "KeyError: 'key'" in str(failure.__cause__)
        assert pool.submit(bytes.decode, b"\xff").exception().start == 0
        assert type(pool.everywhere(lambda: 1 / 0).exception()) is ZeroDivisionError
        assert pool.submit(sys.exit, 3).exception().code == 3


@script
def test_exceptions_that_do_not_survive_pickling_keep_their_type_too():
    class NeedsTwo(Exception):
        def __init__(self, step, loss):
            super().__init__(f"{loss} at step {step}")
            self.step = step

    class Formats(Exception):
        def __init__(self, what):
            super().__init__(f"bad {what}")

    class HoldsLock(Exception):
        def __init__(self):
            super().__init__("stuck", threading.Lock())
            self.lock, self.rank = threading.Lock(), 3

    class Mute(Exception):
        def __str__(self):
            raise RuntimeError

    class NoShard(OSError):
        def __init__(self, shard):
            super().__init__(2, "no shard", f"shard{shard}")

    class Odd(Exception):
        def __getattr__(self, name):
            raise KeyError(name)

    def throw(kind, *args):
        raise kind(*args)

    with farcall.Pool() as pool:
        failure = pool.submit(throw, NeedsTwo, 7, "nan").exception()
        assert (type(failure), str(failure), failure.step) == (NeedsTwo, "nan at step 7", 7)
        failure = pool.submit(throw, Formats, "luck").exception()
        assert (type(failure), str(failure)) == (Formats, "bad luck")
        failure = pool.submit(throw, HoldsLock).exception()
        assert (type(failure), failure.rank) == (HoldsLock, 3) and "stuck" in str(failure)
        assert "in throw" in str(failure.__cause__)
        assert type(pool.submit(throw, Mute).exception()) is Mute
        failure = pool.submit(throw, NoShard, 4).exception()
        assert (type(failure), failure.errno, failure.filename) == (NoShard, 2, "shard4")
        assert type(pool.submit(throw, Odd).exception()).__name__ == "Odd"


@script
def test_a_type_that_only_the_worker_has_gets_a_stand_in_of_its_name_and_base():
    def throw(name):
        module = sys.modules[name] = type(sys)(name)
        exec("class OutOfMemoryError(MemoryError): pass", vars(module))
        raise module.OutOfMemoryError("2 GiB")

    with farcall.Pool() as pool:
        for module in ("only_there", "torch"):
            failure = pool.submit(throw, module).exception()
            kind = type(failure)
            assert (kind.__module__, kind.__name__) == (module, "OutOfMemoryError")
            assert isinstance(failure, MemoryError) and str(failure) == "2 GiB"
    assert "torch" not in sys.modules


@script
def test_retries_apply_to_exceptions():
    def succeed_at_third_try():
        state = farcall.worker().state
        state["tries"] = state.get("tries", 0) + 1
        assert state["tries"] >= 3
        return state["tries"]

    with farcall.Pool() as pool:
        assert type(pool.submit(succeed_at_third_try).exception()) is AssertionError
        assert pool.options(retries=1).submit(succeed_at_third_try).result() == 3
