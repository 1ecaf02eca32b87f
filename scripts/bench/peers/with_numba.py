"""The photon map and the bootstrap on one core. Each prints a rate, and an answer to be checked.

Usage: with_numba.py photons COUNT, or with_numba.py numba|numpy COUNT DATA.npy
"""

import math
import sys
import time
from typing import Any

import numba
import numpy as np

Array = Any
CELLS = 500
MU_A, MU_S, G, DEPTH, RADIUS = 10.0, 90.0, 0.75, 0.02, 0.05


@numba.njit(fastmath=True, inline="always")  # type: ignore[untyped-decorator]
def scatter(x: float, y: float, z: float) -> tuple[float, float, float]:
    ratio = (1 - G * G) / (1 - G + 2 * G * np.random.random())
    along = min(max((1 + G * G - ratio * ratio) / (2 * G), -1.0), 1.0)
    while True:
        a, b = 2 * np.random.random() - 1, 2 * np.random.random() - 1
        squared = a * a + b * b
        if 0 < squared <= 1:
            break
    level = 1 - z * z
    if level < 1e-12:
        across = math.sqrt((1 - along * along) / squared)
        return across * a, across * b, math.copysign(1, z) * along
    across = math.sqrt((1 - along * along) / (squared * level))
    return (
        along * x + across * (a * x * z - b * y),
        along * y + across * (a * y * z + b * x),
        along * z - across * a * level,
    )


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator]
def photons(count: int) -> float:
    """The method of examples/photons.c."""
    absorbed, free_path = np.zeros((CELLS, CELLS)), 1 / (MU_A + MU_S)
    for _ in range(count):
        x, y, z, way_x, way_y, way_z, weight = 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0
        while True:
            step = -free_path * math.log(1 - np.random.random())
            x, y, z = x + step * way_x, y + step * way_y, z + step * way_z
            if z < 0 or z >= DEPTH:
                break
            layer = min(int(z * (CELLS / DEPTH)), CELLS - 1)
            ring = min(int(math.sqrt(x * x + y * y) * (CELLS / RADIUS)), CELLS - 1)
            absorbed[layer, ring] += weight * MU_A * free_path
            weight -= weight * MU_A * free_path
            if weight < 1e-4:
                if np.random.random() > 0.1:
                    break
                weight *= 10
            way_x, way_y, way_z = scatter(way_x, way_y, way_z)
    return float(absorbed.sum() / count)


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator]
def resample_in_a_loop(count: int, x: Array) -> Array:
    means = np.zeros(count)
    for sample in range(count):
        for _ in range(x.size):
            means[sample] += x[np.random.randint(x.size)]
    return means / x.size


def resample_whole_arrays(count: int, x: Array) -> Array:
    generator = np.random.default_rng()
    return [x.take(generator.integers(x.size, size=x.size)).mean() for _ in range(count)]


def run(work: str, count: int, x: Array) -> float:
    if work == "photons":
        return float(photons(count))
    resample = resample_in_a_loop if work == "numba" else resample_whole_arrays
    return float(np.median(resample(count, x)))


def main(work: str, count: str, path: str = "") -> None:
    x = np.load(path) if path else None
    run(work, 1, x)
    started = time.perf_counter()
    answer = run(work, int(count), x)
    print("rate", int(count) / (time.perf_counter() - started))
    print("answer", answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
