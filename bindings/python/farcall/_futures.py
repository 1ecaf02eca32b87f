"""Futures, and the thread that completes them."""

import _thread
import atexit
import concurrent.futures
import contextlib
import os
import select
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from farcall import _library
from farcall._console import Console
from farcall._errors import Error

T = TypeVar("T")

# Python handles Ctrl-C only between waits.
_WAIT_SECONDS = 0.1

# A caller that makes one short call after another completes its own futures, and the collector
# would only get in its way. So that rests for this long after finding such a future.
_REST_SECONDS = 0.001


class Reader(NamedTuple):
    """How a kind of job's outcome becomes Python's."""

    result: Callable[[Any], Any]
    exception: Callable[[Error], BaseException] = lambda error: error
    is_packed: bool = False


class _Guard(_thread.RLock):  # type: ignore[misc]
    """Takes the place of a future's Condition, which is most of the cost of a short task. Nobody
    waits on it, since `result` waits in the library."""

    __slots__ = ()

    def notify_all(self) -> None:
        pass

    def wait(self, timeout: float) -> None:
        pass


class Future(concurrent.futures.Future[T]):
    """A standard future that can be cancelled until it is done, and so is never `running`."""

    _handle: _library.Handle | None = None  # the library's future, until this one has its outcome
    _is_awaited = False
    _outcome: tuple[str | None, Any] | None = None  # the failure's code, and a value or exception

    def __init__(self, collector: "Collector", reader: Reader) -> None:
        # What the standard __init__ sets. concurrent.futures.wait and as_completed rely on these.
        self._condition = _Guard()  # type: ignore[assignment]
        self._state = "PENDING"
        self._result = self._exception = None
        self._waiters = []
        self._done_callbacks: list[object] = []

        self._collector = collector
        self._reader = reader

    def result(self, timeout: float | None = None) -> T:
        if self._handle is not None:
            self._wait(timeout)
        try:
            return super().result(0)
        finally:
            del self  # or an exception's traceback would hold the future that holds it

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._wait(timeout)
        return super().exception(0)

    def cancel(self) -> bool:
        """Ends the task, even if it is running. False if it has finished."""
        handle = self._handle
        if handle is not None:
            _library.cancel(handle)
        return super().cancel()

    def progress(self) -> dict[str, Any]:
        """`done`, `total` and `seconds`, and a reduction's `estimate`. Empty once it is done."""
        handle = self._handle
        return {} if handle is None else _library.read_progress(handle)

    def stop(self) -> bool:
        """Makes a reduction finish soon, with the answer so far. False for any other job."""
        handle = self._handle
        return handle is not None and _library.stop(handle)

    def _wait(self, timeout: float | None) -> bool:
        """It completes the future itself: being woken by the collector would double the time of a
        short call, and would never happen within a callback."""
        self._is_awaited = True
        deadline = None if timeout is None else time.monotonic() + timeout
        while (handle := self._handle) is not None and not self.cancelled():
            left = _WAIT_SECONDS if deadline is None else max(deadline - time.monotonic(), 0)
            if _library.wait_for(handle, min(left, _WAIT_SECONDS)):
                self._collector.console.pass_on()
                self._complete()
            elif left < _WAIT_SECONDS:
                return False
        return True

    def _complete(self) -> None:
        """Two threads may do this at once, and Ctrl-C may cut one short. So each step can be
        repeated, and the handle goes last."""
        handle = self._handle
        if handle is None:
            return
        try:  # noqa: SIM105, as contextlib.suppress would take a twentieth of a task's time
            self._take_outcome(handle)
        except concurrent.futures.InvalidStateError:
            pass
        if self._collector.forget(self) and self.cancelled():
            self.set_running_or_notify_cancel()  # which wakes wait() and as_completed()
        self._handle = None

    def _take_outcome(self, handle: _library.Handle) -> None:
        with self._condition:  # so that a large result is loaded only once
            code, outcome = self._outcome = self._outcome or self._load_outcome(handle)
        if code is None:
            self.set_result(outcome)
        elif code == "cancelled":
            super().cancel()
        else:
            self.set_exception(outcome)

    def _load_outcome(self, handle: _library.Handle) -> tuple[str | None, Any]:
        reader = self._reader
        try:
            output, failure = _library.read_outcome(handle, reader.is_packed)
            if failure is None:
                return None, reader.result(output)
            return failure[1], reader.exception(Error(*failure, output))
        except Exception as unreadable:
            unreadable.add_note("The task has ended, but its result cannot be loaded here.")
            return "task_failed", unreadable


class Collector:
    """Owns the library's pool. Its thread completes futures, runs their callbacks and passes prints
    on. Once told to close, it closes the pool when no future is pending."""

    def __init__(self, options: _library.Handle) -> None:
        self.console = Console(options)
        try:
            self._pool, self._descriptor = _library.open_pool(options)
        finally:
            self.console.pass_on()
        self.console.follow_commands(self._pool)
        self.pending: dict[int, Future[Any]] = {}
        self._is_closing = False
        self._process = os.getpid()
        self._wake_up = os.eventfd(0, os.EFD_CLOEXEC)
        self._has_closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="farcall", daemon=True)
        self._thread.start()
        atexit.register(self._close_at_exit)

    def submit(self, job: _library.Handle | None, reader: Reader, for_all: bool) -> Future[Any]:
        """With no job, the future finishes once the pool has workers."""
        future: Future[Any] = Future(self, reader)
        self.pending[id(future)] = future  # first, so that the pool cannot close meanwhile
        try:
            if self._is_closing:
                raise RuntimeError("cannot schedule new futures after shutdown")
            if job is None:
                _library.await_workers(self._pool, future)
            else:
                _library.submit(self._pool, future, job, for_all)
        except BaseException:
            future.cancel()
            self.forget(future)
            raise
        return future

    def forget(self, future: Future[Any]) -> bool:
        """True for the first call only."""
        was_pending = self.pending.pop(id(future), None) is not None
        if self._is_closing and not self.pending:
            os.eventfd_write(self._wake_up, 1)
        return was_pending

    def cancel_all(self) -> None:
        # From the back, or each cancel would let the next task start.
        for future in reversed(list(self.pending.values())):
            future.cancel()

    def close(self) -> None:
        """Does not wait."""
        self._is_closing = True
        os.eventfd_write(self._wake_up, 1)

    def join(self) -> None:
        """Waits until the pool has closed. Ctrl-C cancels what is pending."""
        if threading.current_thread() is self._thread or os.getpid() != self._process:
            return
        try:
            self._has_closed.wait()
        except KeyboardInterrupt:
            self.cancel_all()
            raise

    def _run(self) -> None:
        events = select.poll()
        for descriptor in (self._descriptor, self._wake_up, *self.console.descriptors):
            events.register(descriptor, select.POLLIN)
        try:
            while self.pending or not self._is_closing:
                if (self._wake_up, select.POLLIN) in events.poll():
                    os.eventfd_read(self._wake_up)
                if not self._complete_finished():
                    time.sleep(_REST_SECONDS)
        finally:
            self._is_closing = True
            _library.close_pool(self._pool)
            self.console.pass_on()
            atexit.unregister(self._close_at_exit)
            self._has_closed.set()

    def _complete_finished(self) -> bool:
        """Returns whether any future needed that."""
        # Held before anything else runs: a future that is freed leaves its id to a new one.
        finished = list(filter(None, map(self.pending.get, _library.take_finished(self._pool))))
        self.console.pass_on()
        for future in finished:
            try:
                future._complete()
            except BaseException as escaped:  # such as SystemExit, from a callback or a pickle
                traceback.print_exc()
                future._outcome = future._outcome or ("task_failed", escaped)
                future._complete()
        return not all(future._is_awaited for future in finished)

    def _close_at_exit(self) -> None:
        """A script that ends in good order waits for its tasks, as with any executor."""
        if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            self.cancel_all()
        self.close()
        self.explain_wait()
        with contextlib.suppress(KeyboardInterrupt):
            self.join()

    def explain_wait(self) -> None:
        count = sum(not future.done() for future in list(self.pending.values()))
        if count and os.getpid() == self._process:
            tasks = "1 task" if count == 1 else f"{count:,} tasks"
            self.console.say(f"waiting for {tasks}; Ctrl-C cancels")

    def __del__(self) -> None:
        if hasattr(self, "_wake_up"):
            os.close(self._wake_up)
