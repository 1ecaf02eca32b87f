"""Usage: with_executor.py farcall|processes|loky WORKERS CALLS
          with_executor.py echo BYTES

The race for anything that is a concurrent.futures.Executor, and Farcall's large array."""

import statistics
import sys
import time
from concurrent.futures import Executor, ProcessPoolExecutor

from race import nothing, race, report, report_first, successor

ARRAYS = 5


def open_executor(name: str, workers: int) -> Executor:
    if name == "farcall":
        import farcall

        return farcall.Pool(workers, launcher="local", device="cpu", threads=1)
    if name == "loky":
        import loky

        executor: Executor = loky.get_reusable_executor(workers)
        return executor
    return ProcessPoolExecutor(workers)


def run_race(name: str, workers: int, calls: int) -> None:
    with open_executor(name, workers) as pool:
        report_first(pool.submit(successor, 41).result())
        ways = [
            lambda count: [
                future.result() for future in [pool.submit(nothing) for _ in range(count)]
            ],
            lambda count: list(pool.map(nothing, range(count))),
        ]
        race(calls, ways)


def echo_arrays(size: int) -> None:
    import numpy

    rates = []
    with open_executor("farcall", 1) as pool:
        for _ in range(ARRAYS):
            sent = numpy.arange(size // 4, dtype=numpy.uint32)
            started = time.perf_counter()
            received = pool.submit(numpy.asarray, sent).result()
            rates.append(size / (time.perf_counter() - started))
            assert numpy.array_equal(received, sent)
            del sent, received
    report("bytes", statistics.median(rates))


if __name__ == "__main__":
    if sys.argv[1] == "echo":
        echo_arrays(int(sys.argv[2]))
    else:
        run_race(sys.argv[1], *map(int, sys.argv[2:]))
