"""Pool.map: results in order, with progress while they are awaited."""

import collections
import itertools
import time
from collections.abc import Iterator
from typing import Any

from farcall._console import Progress
from farcall._futures import Future


class OrderedResults:
    """Submits at once, or with `most_ahead` as results are taken. What has not been taken is
    cancelled when the iteration ends, for whatever reason."""

    def __init__(
        self, submissions: Iterator[Future[Any]], most_ahead: int | None, progress: Progress
    ) -> None:
        self._submissions = submissions
        self._progress = progress
        self._waiting: collections.deque[Future[Any]] = collections.deque()
        self._taken = 0
        try:
            self._waiting.extend(itertools.islice(submissions, most_ahead))
        except BaseException:
            self._cancel_rest()
            raise

    def iterate(self, deadline: float | None) -> Iterator[Any]:
        try:
            while self._waiting:
                if self._waiting[0]._handle is not None:
                    self._await_first(deadline)
                self._waiting.extend(itertools.islice(self._submissions, 1))
                self._taken += 1
                yield self._waiting.popleft().result()
            self._progress.finish(self._taken)
        finally:
            self._cancel_rest()

    def _await_first(self, deadline: float | None) -> None:
        try:
            while True:
                if self._progress.is_due():
                    done = self._taken + sum(future._handle is None for future in self._waiting)
                    self._progress.update(done, self._taken + len(self._waiting))
                self._progress.show()
                left = Progress.INTERVAL if deadline is None else deadline - time.monotonic()
                if self._waiting[0]._wait(min(left, Progress.INTERVAL)):
                    return
                if left < Progress.INTERVAL:
                    raise TimeoutError
        finally:
            self._progress.hide()

    def _cancel_rest(self) -> None:
        while self._waiting:
            self._waiting.pop().cancel()
