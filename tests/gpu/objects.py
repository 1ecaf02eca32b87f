"""Usage: objects.py [LIBRARY...]

Returns each kind of object that lives on a GPU to this process, which has the GPU hidden. A library
that is not installed, or finds no GPU, is left out and named."""

import os
import sys

import farcall

REFUSED = object()
READINESS = {
    "torch": "import torch; assert torch.cuda.is_available()",
    "cupy": "import cupy; cupy.zeros(1)",
    "jax": "import jax; assert jax.default_backend() == 'gpu'",
    "numba": "import numpy, numba.cuda; assert numba.cuda.is_available()",
    "ctypes": "import ctypes",
}
NUMBERS = "torch.arange(4.0, device='cuda')"

# An expression for the worker, and one for this side that must hold of its value x.
OBJECTS = {
    "torch": {
        NUMBERS: "x.add_(1).tolist() == [1, 2, 3, 4]",
        f"{NUMBERS}[1::2]": "x.tolist() == [1, 3]",
        f"{NUMBERS}.bfloat16()": "x.float().sum() == 6",
        f"{NUMBERS}.to_sparse()": "x.to_dense().sum() == 6",
        f"{NUMBERS}.requires_grad_() * 2": "x.sum() == 12",
        "torch.ones(2).pin_memory()": "x.sum() == 2",
        "torch.nn.Linear(2, 3).cuda()": "x(x.weight).requires_grad and x.bias.is_cpu",
        "torch.device('cuda')": "x.type == 'cuda'",
        "torch.Generator('cuda')": REFUSED,
        f"{NUMBERS}.untyped_storage()": REFUSED,
        "torch.cuda.Stream()": REFUSED,
        "torch.cuda.Event()": REFUSED,
        "torch.cuda.get_device_properties(0)": REFUSED,
    },
    "cupy": {
        "cupy.arange(4)": "x.flags.writeable and x.tolist() == [0, 1, 2, 3]",
        "cupy.arange(4).sum()": "x.shape == () and x == 6",
        "cupy.cuda.Stream()": REFUSED,
        "cupy.cuda.Device()": REFUSED,
        "cupy.zeros(1).data": REFUSED,
        "cupy.random.default_rng(1)": REFUSED,
        "cupy.random.RandomState(1)": REFUSED,
    },
    "jax": {
        "jax.numpy.arange(4)": "x.flags.writeable and x.tolist() == [0, 1, 2, 3]",
        "jax.numpy.ones(4, 'bfloat16')": "x.sum() == 4",
        "jax.random.key(0)": REFUSED,
        "jax.devices()[0]": REFUSED,
    },
    "numba": {
        "numba.cuda.to_device(numpy.arange(4))": "x.flags.writeable and x.sum() == 6",
        "numba.cuda.stream()": REFUSED,
    },
    "ctypes": {"ctypes.c_void_p(1)": REFUSED},
}


def evaluate(library, expression):
    names = {}
    exec(READINESS[library], names)
    return {"nested": [eval(expression, names)]}


def is_right(future, expectation):
    if expectation is REFUSED:
        failure = future.exception()
        return type(failure) is farcall.DeviceHandleError and "['nested'][0]" in str(failure)
    return not future.exception() and eval(expectation, {"x": future.result()["nested"][0]})


def leave_bad_index():
    import torch

    torch.zeros(1, device="cuda")[torch.tensor([5], device="cuda")]


def check_library(pool, library):
    outcomes = {}
    for expression, expectation in OBJECTS[library].items():
        future = pool.submit(evaluate, library, expression)
        outcomes[expression] = is_right(future, expectation), future.exception()
    if library == "torch":
        failure = pool.submit(leave_bad_index).exception()
        has_recovered = not pool.submit(evaluate, library, NUMBERS).exception()
        is_blamed = getattr(failure, "code", "") == "gpu_fault"
        outcomes["a bad index fails its own task"] = is_blamed and has_recovered, failure
    elif library != "ctypes":
        outcomes[f"{library} is not imported here"] = library not in sys.modules, None
    return outcomes


def main(libraries):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = "cuda"
    failures = 0
    with farcall.Pool(1, launcher="local", device="gpu", retries=0) as pool:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # which the pool has read already
        for library in libraries:
            if unready := pool.submit(evaluate, library, "None").exception():
                print(f"left out: {library}: {unready!r}")
                continue
            for name, (is_good, failure) in check_library(pool, library).items():
                print(f"ok: {name}" if is_good else f"WRONG: {name}: {failure!r}")
                failures += not is_good
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or OBJECTS))
