"""Tells that a function would pickle as it did before, at a fraction of the cost of pickling it.

That is possible if all that it refers to is immutable: it then changes only when a name is bound
anew. Such a function also cannot change itself, so a worker need load it only once."""

import sys
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from farcall._code import is_importable, read_facts
from farcall._packing import PLAIN_TYPES
from farcall._stored import Stored

_UNBOUND = object()
_LONGEST_TUPLE = 100


class Snapshot:
    def __init__(self) -> None:
        self._entries: list[tuple[dict[str, Any], str, object]] = []
        self._attributes: list[tuple[object, str, object]] = []
        self._functions: set[FunctionType] = set()
        self._module_count = len(sys.modules)  # a pickle lists the submodules that are imported

    def is_current(self) -> bool:
        if len(sys.modules) != self._module_count:
            return False
        for namespace, name, value in self._entries:
            if namespace.get(name, _UNBOUND) is not value:
                return False
        try:
            for owner, name, value in self._attributes:
                if getattr(owner, name) is not value:
                    return False
        except ValueError:  # a cell was emptied
            return False
        for function in self._functions:  # noqa: SIM110, as any() is slower
            if function.__dict__:
                return False
        return True

    def add(self, value: object) -> bool:
        """Watches the names that the value depends on. False if it could change otherwise."""
        if type(value) in PLAIN_TYPES or value is _UNBOUND or isinstance(value, Stored):
            return True
        if type(value) is tuple:
            return len(value) <= _LONGEST_TUPLE and all(map(self.add, value))
        if isinstance(value, ModuleType):
            return sys.modules.get(value.__name__) is value
        if isinstance(value, FunctionType):
            return is_importable(value) or self._add_function(value)
        return isinstance(value, type | BuiltinFunctionType) and is_importable(value)

    def _add_function(self, function: FunctionType) -> bool:
        if function in self._functions:
            return True
        self._functions.add(function)
        facts = read_facts(function.__code__)
        if facts.writes_outside or function.__dict__:
            return False
        keywords = function.__kwdefaults__ or {}
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            self._attributes.append((function, name, getattr(function, name)))
        return (
            self.add(function.__defaults__)
            and all(self._add_entry(keywords, name) for name in keywords)
            and all(self._add_entry(function.__globals__, name) for name in facts.global_names)
            and all(map(self._add_cell, function.__closure__ or ()))
        )

    def _add_entry(self, namespace: dict[str, Any], name: str) -> bool:
        value = namespace.get(name, _UNBOUND)
        self._entries.append((namespace, name, value))
        return self.add(value)

    def _add_cell(self, cell: CellType) -> bool:
        try:
            value = cell.cell_contents
        except ValueError:
            return False
        self._attributes.append((cell, "cell_contents", value))
        return self.add(value)


def take_snapshot(function: object) -> Snapshot | None:
    """None for a function that has to be pickled each time."""
    snapshot = Snapshot()
    if cloudpickle.list_registry_pickle_by_value():  # then importable names are no guide
        return None
    return snapshot if snapshot.add(function) else None
