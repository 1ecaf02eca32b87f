"""Python's objects as the values that options, plug-ins and commands take."""

import os
import shlex
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from farcall._errors import Error

# Options whose text is split as a shell would, so that a list of words must be quoted.
_WORDS = frozenset({"slurm_args", "mpirun_args", "worker_prefix"})
_DEEPEST = 24


def _as_array(value: Any) -> Any:
    import numpy

    array = numpy.asarray(value)
    if array.dtype.kind not in "biuf":
        raise Error(f"an array must hold integers or floats, and not {array.dtype}", "bad_input")
    wider = {"b1": "u1", "f2": "f4"}.get(array.dtype.str[1:], array.dtype.str[1:])
    return numpy.asarray(array, dtype=wider, order="C")


def to_value(value: Any, depth: int = 0) -> Any:
    """Only None, numbers, text, bytes, lists, dicts and dense arrays are left."""
    if depth > _DEEPEST:
        raise Error(f"lists and dicts can be nested only {_DEEPEST} deep", "bad_input")
    if value is None or isinstance(value, int | float | str | bytes):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [to_value(item, depth + 1) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: to_value(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "__array__"):
        array = _as_array(value)
        return array if array.ndim else value.item()
    raise Error(
        f"Farcall takes numbers, text, arrays, lists and dicts with text keys here, and not this "
        f"{type(value).__name__}",
        "bad_input",
    )


def _without_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_arrays(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def _to_setting(name: str, value: Any) -> Any:
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        return f"0:{round(seconds)}" if name == "time" else f"{seconds}s"
    if name in _WORDS and isinstance(value, list | tuple):
        return shlex.join(map(str, value))
    if name == "data" and isinstance(value, Mapping):
        return {
            key: os.fspath(item) if isinstance(item, str | os.PathLike) else _as_array(item)
            for key, item in value.items()
        }
    return _without_arrays(to_value(value))


def to_settings(keywords: dict[str, Any]) -> dict[str, Any]:
    """A trailing _ spells the flags that are Python's keywords, as in for_="10m"."""
    return {
        name.removesuffix("_").replace("_", "-"): _to_setting(name, value)
        for name, value in keywords.items()
    }
