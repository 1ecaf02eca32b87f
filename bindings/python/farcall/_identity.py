"""A digest by which a journal knows a task in a later run.

Pickles will not do: they differ with the order of sets, with which equal objects are one, with
line numbers, and with the random names that cloudpickle gives classes. Journals store these
digests, so what goes into them must never change."""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle

from farcall._code import CACHED_FUNCTION, is_importable, read_facts, reduce_to_name
from farcall._packing import PROTOCOL
from farcall._sources import Sources
from farcall._stored import Stored

# Python's own notes on a class, some of which appear only once it has been used.
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "__doc__", "_abc_impl"}
    | {"__annotations__", "__annotations_cache__", "__annotate_func__"}
)


def _hash(tag: str, contents: Any = b"") -> bytes:
    digest = hashlib.blake2b(tag.encode("utf-8", "surrogatepass") + b"\0", digest_size=16)
    digest.update(contents)
    return digest.digest()


class _Walk:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._seen: dict[int, tuple[object, bytes]] = {}  # holding each keeps its id its own

    def digest(self, value: Any) -> bytes:
        kind = type(value)
        if value is None or kind in (bool, float, complex, str):
            return _hash(repr(value))
        if kind is int:
            return _hash(hex(value))
        if kind in (bytes, bytearray, pickle.PickleBuffer):
            return _hash("bytes", pickle.PickleBuffer(value).raw())
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, _hash("itself"))  # what a cycle finds
            self._seen[id(value)] = (value, self._digest_compound(value))
        return self._seen[id(value)][1]

    def _digest_compound(self, value: Any) -> bytes:
        kind = type(value)
        if isinstance(value, Stored):
            return value._find_digest(self.digest)
        if isinstance(value, set | frozenset):
            members = sorted(map(self.digest, value))
            return _hash("set", self.digest((kind, getattr(value, "__dict__", None), members)))
        return _hash(kind.__name__, b"".join(map(self.digest, self._parts_of(value))))

    def _parts_of(self, value: Any) -> Iterator[object]:
        if type(value) in (list, tuple):
            yield from value
        elif type(value) is dict:
            yield from value.items()
        elif isinstance(value, ModuleType):
            yield value.__name__, self._sources_of(value.__name__)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_consts, value.co_names, value.co_exceptiontable
            yield value.co_varnames, value.co_freevars, value.co_argcount, value.co_kwonlyargcount
        elif isinstance(value, type | FunctionType) and _goes_by_name(value):
            yield value.__module__, value.__qualname__, self._sources_of(value.__module__)
        elif isinstance(value, FunctionType):
            yield from self._parts_of_function(value)
        elif isinstance(value, type):
            yield value.__qualname__, value.__bases__
            yield {name: item for name, item in vars(value).items() if name not in _BOOKKEEPING}
        elif isinstance(value, TypeVar):
            yield value.__name__
        elif isinstance(value, CACHED_FUNCTION):
            yield value.__wrapped__, self._sources_of(value.__module__)
        elif type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            yield value.py_func, value.targetoptions, self._sources_of(value.py_func.__module__)
        else:
            yield from self._parts_of_instance(value)

    def _parts_of_instance(self, value: Any) -> Iterator[object]:
        reduced = reduce_to_name(value) or _reduce(value)
        if isinstance(reduced, str):
            module = str(getattr(value, "__module__", ""))
            yield module, reduced, self._sources_of(module)
            return
        for part in reduced:
            yield list(part) if isinstance(part, Iterator) else part

    def _parts_of_function(self, function: FunctionType) -> Iterator[object]:
        facts = read_facts(function.__code__)
        yield function.__code__, function.__defaults__, function.__kwdefaults__, function.__dict__
        yield function.__closure__
        yield [function.__globals__.get(name) for name in facts.global_names]
        yield [self._sources_of(module) for module in sorted(facts.imports)]

    def _sources_of(self, module: str) -> list[tuple[str, bytes]]:
        closure = self._sources.closure_of(module)
        return sorted((name, source.text) for name, source in closure.items())


def _goes_by_name(definition: Any) -> bool:
    return is_importable(definition) or definition.__module__ == "builtins"


def _reduce(value: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor) and value.layout == torch.strided:
        # Its pickle holds the address of its storage.
        dense = torch.empty(value.shape, dtype=value.dtype).copy_(value.detach())
        elements = dense.reshape(-1).view(torch.uint8).numpy()
        return str(value.dtype), tuple(value.shape), value.requires_grad, elements
    reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
    return reducer(value) if reducer else value.__reduce_ex__(PROTOCOL)


def digest_of(value: object, sources: Sources) -> bytes:
    """It covers the source of the user's own modules that the value names."""
    return _Walk(sources).digest(value)
