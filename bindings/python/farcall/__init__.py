"""Runs Python functions on a cluster's GPUs, from a machine that has none.

    with farcall.Pool(partition="a100", device="gpu", workers=8) as pool:
        losses = list(pool.map(train, configs))

Only host values come back. Scheduling, transport and faults are the C library's."""

import importlib
from typing import TYPE_CHECKING, Any

from farcall import _joblib_hook
from farcall._errors import DeviceHandleError, Error
from farcall._worker import Worker, worker

if TYPE_CHECKING:
    from farcall._futures import Future
    from farcall._pool import Pool, attach
    from farcall._results import Result
    from farcall._stored import Stored

__all__ = [
    "DeviceHandleError",
    "Error",
    "Future",
    "Pool",
    "Result",
    "Stored",
    "Worker",
    "attach",
    "worker",
]

# These load the C library, which a worker has no use for. Its node may lack what that needs.
_HOMES = {
    "Future": "_futures",
    "Pool": "_pool",
    "attach": "_pool",
    "Result": "_results",
    "Stored": "_stored",
}


def _import_when_used(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("farcall._library").version()
    if name not in _HOMES:
        raise AttributeError(f"module 'farcall' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"farcall.{_HOMES[name]}"), name)
    return value


if not TYPE_CHECKING:  # where it would hide misspelt names
    __getattr__ = _import_when_used


def __dir__() -> list[str]:
    return __all__


_joblib_hook.register_with_joblib()
