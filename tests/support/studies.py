"""Reductions whose answers have arrays."""

import json
import os
import signal

import numpy as np

from support.processes import LocalPool

OPENING = "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {"
DTYPES = {"f64": np.float64, "u64": np.uint64}


def numbers(answer):
    """A number, list or tagged array of a JSON reply, as an array."""
    if isinstance(answer, dict) and "$float" in answer:
        return np.array(float(answer["$float"]))
    if not isinstance(answer, dict):
        return np.array(answer)
    array = answer["$array"]
    data = [x["$float"] if isinstance(x, dict) else x for x in array["data"]]
    return np.array(data, dtype=DTYPES[array["dtype"]]).reshape(array["shape"])


def params(**values):
    return [f"--param={name}={value}" for name, value in values.items()]


def run_with_a_killed_worker(farcall, *job, workers=2):
    """Gives the reply of a reduction on CPUs, one of whose workers is killed at its work."""
    process = farcall.popen("reduce", *job, "--device=cpu", "--threads=1", f"-j{workers}", "--json")
    os.kill(LocalPool(process, workers).supervisors[1], signal.SIGKILL)
    output, errors = process.communicate(timeout=100)
    assert process.returncode == 0, errors
    reply = json.loads(output)
    assert reply["retries"] >= 1
    return reply
