#!/usr/bin/env python3
"""Runs each example kernel and compares its means with values that are known by other means.

Usage: examples/check.py [POOL OPTIONS...], such as `--device gpu -p a100 -j 4`.
FARCALL names the command, if it is not the one in build/bin.
"""

import json
import math
import os
import subprocess
import sys
from pathlib import Path
from statistics import NormalDist

FOLDER = Path(__file__).resolve().parent
FARCALL = os.environ.get("FARCALL", str(FOLDER.parent / "build/bin/farcall"))
STANDARD_ERRORS = 4
PHI = NormalDist().cdf

Params = dict[str, float]
Known = dict[str, tuple[float, float]]  # the interval that holds each output's true mean


def exactly(value: float) -> tuple[float, float]:
    return value, value


def lognormal_call(mean: float, deviation: float, strike: float) -> tuple[float, float]:
    """For a normal X, the mean of max(e^X - strike, 0) and the chance that it is positive."""
    d = (mean - math.log(strike)) / deviation
    return math.exp(mean + deviation**2 / 2) * PHI(d + deviation) - strike * PHI(d), PHI(d)


def pi(_: Params) -> Known:
    return {"pi": exactly(math.pi)}


def european(p: Params) -> Known:
    """Black-Scholes."""
    mean = math.log(p["spot"]) + (p["rate"] - p["vol"] ** 2 / 2) * p["years"]
    payoff, chance = lognormal_call(mean, p["vol"] * math.sqrt(p["years"]), p["strike"])
    discount = math.exp(-p["rate"] * p["years"])
    return {"price": exactly(discount * payoff), "exercised": exactly(chance)}


def asian(p: Params) -> Known:
    """The geometric average is lognormal. It is never above the arithmetic one, and the two
    payoffs differ by no more than the two averages do."""
    n, dt = int(p["steps"]), p["years"] / p["steps"]
    mean = math.log(p["spot"]) + (p["rate"] - p["vol"] ** 2 / 2) * dt * (n + 1) / 2
    deviation = p["vol"] * math.sqrt(dt * (n + 1) * (2 * n + 1) / (6 * n))
    discount = math.exp(-p["rate"] * p["years"])
    geometric = discount * lognormal_call(mean, deviation, p["strike"])[0]
    average = sum(p["spot"] * math.exp(p["rate"] * dt * (k + 1)) for k in range(n)) / n
    gap = discount * (average - math.exp(mean + deviation**2 / 2))
    return {
        "price": (geometric, geometric + gap),
        "geometric": exactly(geometric),
        "average": exactly(average),
    }


def asian_f32(p: Params) -> Known:
    return {"price": asian(p)["price"]}


def fly(emitted: list[float], width: float, collided: list[float]) -> float:
    """Sends half of each layer's photons forwards, adds up where they next collide, and returns
    the share that leaves. The directions are those of a two-point Gauss rule on 12 panels."""
    escaped = 0.0
    for cosine in [(k + 0.5 + side / math.sqrt(12)) / 12 for k in range(12) for side in (-1, 1)]:
        passes = math.exp(-width / cosine)
        leaves_own_layer = (1 - passes) * cosine / width
        flying = 0.0
        for layer, photons in enumerate(emitted):
            collided[layer] += flying * (1 - passes) + photons / 48 * (1 - leaves_own_layer)
            flying = flying * passes + photons / 48 * leaves_own_layer
        escaped += flying
    return escaped


def slab(p: Params) -> Known:
    """Solves the transport equation on 160 layers, one generation of collisions at a time."""
    layers, direct = 160, math.exp(-p["depth"])
    width = p["depth"] / layers
    colliding = [math.exp(-k * width) - math.exp(-(k + 1) * width) for k in range(layers)]
    reflected, transmitted, collisions = 0.0, direct, 0.0
    while sum(colliding) > 1e-7:
        collisions += sum(colliding)
        emitted = [p["albedo"] * photons for photons in colliding]
        forwards, backwards = [0.0] * layers, [0.0] * layers
        transmitted += fly(emitted, width, forwards)
        reflected += fly(emitted[::-1], width, backwards)
        colliding = [a + b for a, b in zip(forwards, reversed(backwards), strict=True)]
    return {
        "reflected": exactly(reflected),
        "transmitted": exactly(transmitted),
        "unscattered": exactly(direct),
        "collisions": exactly(collisions),
    }


MARKET: Params = {"spot": 100, "rate": 0.05, "vol": 0.2, "years": 1}
EXAMPLES = [
    (pi, "1e8", {}),
    (european, "3e7", MARKET | {"strike": 105}),
    (asian, "2e5", MARKET | {"strike": 100, "steps": 252}),
    (asian_f32, "2e5", MARKET | {"strike": 100, "steps": 252}),
    (slab, "4e6", {"depth": 2, "albedo": 0.9}),
]


def main() -> int:
    wrong = 0
    for solve, count, params in EXAMPLES:
        name = solve.__name__
        command = [FARCALL, "reduce", "mean,stderr", "--json", f"--count={count}", *sys.argv[1:]]
        command += [f"--kernel={FOLDER / name}.c", *(f"--param={k}={v}" for k, v in params.items())]
        run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if run.returncode:
            return run.returncode
        result = json.loads(run.stdout)["result"]
        for output, (low, high) in solve(params).items():
            mean, error = result[output]["mean"], result[output]["stderr"]
            good = low - STANDARD_ERRORS * error <= mean <= high + STANDARD_ERRORS * error
            known = f"{low:.5f}" if low == high else f"{low:.5f} to {high:.5f}"
            verdict = "ok" if good else "WRONG"
            print(f"{verdict:6}{name:10}{output:12}{mean:10.5f} +- {error:.5f}, known {known}")
            wrong += not good
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
