"""The GPU benchmark's works, written with whole arrays as a framework's users would."""

import json
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

Array = Any
Work = Callable[["Maker", int], Array]
SPOT, RATE, VOL, STEPS = 100.0, 0.05, 0.2, 252
DRIFT, DISCOUNT = RATE - VOL**2 / 2, math.exp(-RATE)


@dataclass
class Maker:
    """The first two take a shape and "float32" or "float64"."""

    uniform: Callable[[tuple[int, ...], str], Array]
    normal: Callable[[tuple[int, ...], str], Array]
    exp: Callable[[Array], Array]


def uniform(dtype: str, make: Maker, count: int) -> Array:
    return make.uniform((count,), dtype).sum() / count


def normal(dtype: str, make: Maker, count: int) -> Array:
    return make.normal((count,), dtype).sum() / count


def pi(make: Maker, count: int) -> Array:
    x, y = make.uniform((count,), "float64"), make.uniform((count,), "float64")
    return 4.0 * (x * x + y * y <= 1).sum() / count


def european(make: Maker, count: int) -> Array:
    end = SPOT * make.exp(DRIFT + VOL * make.normal((count,), "float64"))
    return DISCOUNT * (end - 105).clip(0).mean()


def asian(dtype: str, make: Maker, count: int) -> Array:
    steps = DRIFT / STEPS + VOL / math.sqrt(STEPS) * make.normal((STEPS, count), dtype)
    average = SPOT * make.exp(steps.cumsum(0)).mean(0)
    return DISCOUNT * (average - 100).clip(0).mean()


# By the names of `farcall bench`, each with the bytes of random numbers in one sample.
WORKS: dict[str, tuple[Work, int]] = {
    "uniform f32 sum": (partial(uniform, "float32"), 4),
    "normal f32 sum": (partial(normal, "float32"), 4),
    "uniform f64 sum": (partial(uniform, "float64"), 8),
    "normal f64 sum": (partial(normal, "float64"), 8),
    "pi kernel": (pi, 16),
    "european kernel": (european, 8),
    "asian kernel": (partial(asian, "float64"), 8 * STEPS),
    "asian f32 kernel": (partial(asian, "float32"), 4 * STEPS),
}


def race(prepare: Callable[[Work, int], Callable[[], Array]], array_bytes: int) -> None:
    """Prints a line of JSON for each work. `prepare` gives the function that does it once."""
    for name, (work, sample_bytes) in WORKS.items():
        count = array_bytes // sample_bytes
        run = prepare(work, count)
        mean, times = float(run()), []
        for _ in range(5):
            started = time.perf_counter()
            float(run())  # which waits for the GPU
            times.append(time.perf_counter() - started)
        rate = count / statistics.median(times)
        print(json.dumps({"work": name, "count": count, "mean": mean, "rate": rate}), flush=True)
