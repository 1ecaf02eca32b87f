"""joblib's backend "farcall", through which scikit-learn uses a pool."""

import concurrent.futures
import weakref
from collections.abc import Callable
from typing import Any

from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

from farcall._pool import Pool

AnyFuture = concurrent.futures.Future[Any]


class Backend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, pool: Pool | None = None, **settings: Any) -> None:
        if pool is None:
            raise TypeError('name the pool: joblib.parallel_config(backend="farcall", pool=pool)')
        super().__init__(**settings)
        self._pool = pool
        self._futures: weakref.WeakSet[AnyFuture] = weakref.WeakSet()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        if n_jobs is not None and n_jobs > 0:
            return n_jobs
        return max(self._pool._max_workers, 2)  # with 1, joblib would do the work on this host

    def submit(self, func: Callable[[], Any], callback: Any = None) -> AnyFuture:
        future: AnyFuture
        try:
            future = self._pool.submit(func)
        except Exception as failure:  # joblib also submits from callbacks, where none would see it
            future = concurrent.futures.Future()
            future.set_exception(failure)
        self._futures.add(future)
        if callback is not None:
            future.add_done_callback(callback)
        return future

    apply_async = submit  # its name before joblib 1.5

    def retrieve_result_callback(self, out: AnyFuture) -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in list(self._futures):
            future.cancel()

    def terminate(self) -> None:
        self.reset_batch_stats()
