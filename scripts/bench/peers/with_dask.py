"""Usage: with_dask.py WORKERS CALLS"""

import logging
import sys

import dask
from distributed import Client, LocalCluster  # type: ignore[import-not-found]
from race import nothing, race, report_first, successor

# What costs time and does nothing for tasks this small.
SETTINGS = {
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.worker-saturation": float("inf"),
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.worker.profile.enabled": False,
    "distributed.diagnostics.nvml": False,
    "distributed.diagnostics.computations.nframes": 0,
}


def main(workers: int, calls: int) -> None:
    dask.config.set(SETTINGS)
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster) as client:
        report_first(client.submit(successor, 41).result())
        race(calls, [lambda count: client.gather(client.map(nothing, range(count), pure=False))])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
