"""What reductions give, and the futures of sweeps."""

import concurrent.futures
import contextlib
import threading
from typing import Any

from farcall._futures import Future


class Result(dict[str, Any]):
    """A reduction's answers by name, such as r["price"]["mean"]. The other keys that the command
    prints with --json are attributes: r.count, r.seed, r.params, r.seconds and so on."""

    def __init__(self, reply: dict[str, Any]) -> None:
        super().__init__(reply["result"])
        vars(self).update((key, value) for key, value in reply.items() if key != "result")

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this result has no {name!r}; its answers are {list(self)}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, ({"result": dict(self), **vars(self)},)


class SweepFuture(concurrent.futures.Future[list[Result]]):
    """The results of all points, in their order. The first that fails ends the others, and
    `points` still has those that were done."""

    def __init__(self, points: list[Future[Result]]) -> None:
        super().__init__()
        self.points = points
        self._left = len(points)
        self._has_ended = False
        self._count_lock = threading.Lock()
        for point in points:
            point.add_done_callback(self._note_end)

    def cancel(self) -> bool:
        self._cancel_points()
        return super().cancel()

    def _cancel_points(self) -> None:
        for point in reversed(self.points):
            point.cancel()

    def _note_end(self, point: concurrent.futures.Future[Result]) -> None:
        has_failed = point.cancelled() or point.exception() is not None
        with self._count_lock:
            self._left -= 1
            if self._has_ended or (self._left and not has_failed):
                return
            self._has_ended = True
        if has_failed:
            self._cancel_points()
        if point.cancelled():
            super().cancel()
            self.set_running_or_notify_cancel()
            return
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            if has_failed:
                self.set_exception(point.exception())
            else:
                self.set_result([point.result() for point in self.points])
