"""The format of a request to a Python worker, which both sides know.

It is the size of a pickled Plan, that pickle, padding, and the packed (args, kwargs). Calls of one
function begin with the same bytes, by which the worker knows them again."""

import pickle
import struct
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from farcall._packing import PROTOCOL, padding

HEAD_SIZE = struct.Struct("<I")


class Plan(NamedTuple):
    sources: bytes | None  # these three are keys of blobs
    initializer: bytes | None
    function_key: bytes | None
    function: bytes | None  # packed, where it is too small to be a blob
    is_reusable: bool  # whether one loaded copy may serve many tasks


def write_head(plan: Plan) -> bytes:
    pickled = pickle.dumps(tuple(plan), PROTOCOL)
    gap = padding(HEAD_SIZE.size + len(pickled))
    return HEAD_SIZE.pack(HEAD_SIZE.size + len(pickled) + len(gap)) + pickled + gap


def read_head(head: bytes) -> Plan:
    return Plan(*pickle.loads(head[HEAD_SIZE.size :]))


# Whoever unpickles a request sets this to what finds a value of `Pool.put` by its key.
stored_values: ContextVar[Callable[[bytes], Any]] = ContextVar("stored_values")


def fetch_stored(key: bytes) -> Any:
    return stored_values.get()(key)


def call_on_chunk(function: Callable[..., Any], *chunk: tuple[Any, ...]) -> list[Any]:
    """The task of a map that has a chunksize."""
    return [function(*args) for args in chunk]
