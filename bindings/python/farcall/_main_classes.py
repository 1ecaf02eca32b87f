"""The classes of the caller's script or notebook, on their way back from a worker.

A worker has only cloudpickle's copy of such a class. If that came back it would be another class,
or would replace the methods of the first. So the caller's own is taken where it has one."""

import functools
import pickle
from types import MemberDescriptorType
from typing import Any

import cloudpickle

from farcall._code import look_up
from farcall._packing import PROTOCOL


def _prefer_own_class(name: str, copy: bytes) -> Any:
    own = look_up("__main__", name)
    return own if isinstance(own, type) else pickle.loads(copy)


@functools.lru_cache(maxsize=256)
def reduce_class(kind: type) -> tuple[Any, ...]:
    return _prefer_own_class, (kind.__qualname__, cloudpickle.dumps(kind))


def _set_state(instance: object, state: dict[str, Any]) -> None:
    for name, value in state.items():
        if isinstance(getattr(type(instance), name, None), MemberDescriptorType):
            object.__setattr__(instance, name, value)
        else:
            vars(instance)[name] = value


def reduce_instance(instance: Any) -> Any:
    """The copy keeps in a __dict__ what the caller's class may have in slots."""
    reduced = instance.__reduce_ex__(PROTOCOL)
    if isinstance(reduced, str) or hasattr(instance, "__setstate__"):
        return reduced
    make, arguments, state, items, entries, setter = (*reduced, None, None, None, None)[:6]
    if type(state) is tuple and len(state) == 2:
        state = (state[0] or {}) | state[1]
    if type(state) is dict and setter is None:
        return make, arguments, state, items, entries, _set_state
    return reduced
