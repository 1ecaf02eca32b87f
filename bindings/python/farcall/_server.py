"""On a worker: the loop that runs tasks, and what stays warm between them."""

import contextlib
import io
import os
import sys
from collections.abc import Callable
from time import monotonic_ns
from types import ModuleType
from typing import Any, NamedTuple

from farcall import _channel, _script_names, _worker
from farcall._channel import Channel
from farcall._exceptions import format_traceback, report_exception, summarise
from farcall._host_values import pack_result
from farcall._importer import Importer
from farcall._packing import Parts, unpack
from farcall._requests import HEAD_SIZE, Plan, read_head, stored_values

_FUNCTIONS_REMEMBERED = 256


class Loaded(NamedTuple):
    plan: Plan
    function: Callable[..., Any]
    names: dict[str, Any]  # what came with it of the caller's script


def _take_arrivals() -> dict[str, Any]:
    arrivals, _script_names.arrivals = _script_names.arrivals, {}
    return arrivals


class Runner:
    """Loads and runs requests. The executor says which blobs it holds."""

    def __init__(self, importer: Importer) -> None:
        self._importer = importer
        self._blobs: dict[bytes, Any] = {}
        self._sources: bytes | None = None  # the key of those that are installed
        self._is_initialised = False

        # With the script's definitions in __main__, a task can pickle them, as torch.save does.
        sys.modules["farcall._start"] = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        self._main = vars(sys.modules["__main__"])

        # What has been loaded, and may therefore hold objects of the user's modules.
        self._values: dict[bytes, Any] = {}
        self._functions: dict[bytes, Loaded] = {}  # by the heads of their requests

    def keep(self, key: bytes, contents: Any) -> None:
        self._blobs[key] = contents

    def forget(self, key: bytes) -> None:
        self._blobs.pop(key, None)
        self._values.pop(key, None)
        self._functions.clear()

    def fetch(self, key: bytes) -> Any:
        if key not in self._values:
            self._values[key] = unpack(memoryview(self._blobs[key]).toreadonly())
        return self._values[key]

    def run(self, request: Any) -> Any:
        (head_size,) = HEAD_SIZE.unpack_from(request)
        head = bytes(request[:head_size])
        loaded = self._functions.get(head)
        plan = loaded.plan if loaded else read_head(head)
        if plan.sources != self._sources and self._install_sources(plan.sources):
            loaded = None
        if plan.initializer and not self._is_initialised:
            self._initialise(plan.initializer)
        loaded = loaded or self._load_function(head, plan)
        args, kwargs = unpack(memoryview(request)[head_size:])
        self._main.update(loaded.names)
        if _script_names.arrivals:
            self._main.update(_take_arrivals())
        return loaded.function(*args, **kwargs)

    def _install_sources(self, key: bytes | None) -> bool:
        """Returns whether an edit has made all that was loaded stale."""
        self._sources = key
        if not self._importer.install(unpack(self._blobs[key]) if key else {}):
            return False
        self._values.clear()
        self._functions.clear()
        self._is_initialised = False
        return True

    def _initialise(self, key: bytes) -> None:
        """After a failure, the next task tries again."""
        try:
            initializer = unpack(bytearray(self._blobs[key]))
            self._main.update(_take_arrivals())
            initializer()
        except BaseException as exception:
            exception.add_note("It was raised by the pool's initializer.")
            raise
        self._is_initialised = True

    def _load_function(self, head: bytes, plan: Plan) -> Loaded:
        # From a copy, so that no task sees what another has done to the function's arrays.
        packed = bytearray(self._blobs[plan.function_key]) if plan.function_key else plan.function
        loaded = Loaded(plan, unpack(packed), _take_arrivals())
        if len(self._functions) >= _FUNCTIONS_REMEMBERED:
            self._functions.clear()
        if plan.is_reusable:
            self._functions[head] = loaded
        return loaded


def _open_driver() -> Callable[[], str | None] | None:
    from farcall._cuda import Driver

    try:
        return Driver().find_fault
    except OSError:  # then tasks will not find it either
        return None


def _flush_prints() -> None:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except Exception:  # a task has closed or replaced one
        pass


class Server:
    def __init__(self) -> None:
        self._channel = Channel()
        self._importer = Importer()
        self._runner = Runner(self._importer)
        self._scripts: Any = None
        gpu = os.environ["FARCALL_WORKER_GPU"] or None
        self._find_fault = _open_driver() if gpu else None
        _worker.current = _worker.Worker(
            int(os.environ["FARCALL_WORKER_ID"]), os.uname().nodename, gpu
        )
        sys.meta_path.insert(0, self._importer)
        stored_values.set(self._runner.fetch)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(
                    line_buffering=True, write_through=False, errors="backslashreplace"
                )

    def serve(self) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            self._channel.send(_channel.READY, [], "ahead")
            while True:
                self._handle(*self._channel.receive())

    def _handle(self, kind: int, label: bytes, body: Any) -> None:
        if kind == _channel.KEEP:
            self._runner.keep(label, body)
        elif kind == _channel.FORGET:
            self._runner.forget(label)
        elif kind == _channel.REQUEST_AHEAD and monotonic_ns() > int.from_bytes(label, "little"):
            self._channel.send(_channel.TOO_LATE, [])
        else:
            answer, parts, failure = self._answer(kind == _channel.CALL, body)
            _flush_prints()
            if self._find_fault and (fault := self._find_fault()):
                after = f", after {failure}" if failure else ""
                self._channel.send(_channel.GPU_FAULT, [], f"the function left {fault}{after}")
                os._exit(1)  # CUDA's exit handlers can hang now
            self._channel.send(answer, parts, failure)

    def _answer(self, is_script: bool, body: Any) -> tuple[int, Parts, str]:
        try:
            if is_script:
                return _channel.RESULT, [self._call_script(body)], ""
            return _channel.RESULT, pack_result(self._runner.run(body)), ""
        except BaseException as exception:
            if not is_script:
                return _channel.FAILURE, [report_exception(exception)], summarise(exception)
            print(format_traceback(exception), end="", file=sys.stderr)
            return _channel.FAILURE, [], summarise(exception)

    def _call_script(self, body: Any) -> bytes:
        if self._scripts is None:
            from farcall._scripts import Scripts

            self._scripts = Scripts(self._importer)
        answer: bytes = self._scripts.call(bytes(body))
        return answer
