"""What the caller's script or notebook defines, on a worker and on its way back.

A worker has only cloudpickle's copy of such a class. If that came back it would be another class,
or would replace the methods of the first. So each goes with a token, which comes back instead."""

import functools
import os
import weakref
from collections.abc import Callable
from types import MemberDescriptorType
from typing import Any, NamedTuple

from farcall._code import look_up
from farcall._packing import PROTOCOL


class Token(NamedTuple):
    run: bytes  # of the caller's process
    number: int
    name: str


# On the caller's side. What has been sent is kept, since a result may name it at any time.
_RUN = os.urandom(8)
_sent: dict[int, Any] = {}
_last_sent: dict[str, Any] = {}


def token_for(definition: Any) -> Token:
    _sent[id(definition)] = _last_sent[definition.__qualname__] = definition
    return Token(_RUN, id(definition), definition.__qualname__)


def find_sent(token: Token) -> Any:
    """A result from a journal has the token of an earlier run, whose class was the same."""
    if token.run == _RUN:
        return _sent[token.number]
    found = _last_sent.get(token.name) or look_up("__main__", token.name)
    if found is None:
        raise AttributeError(f"the result is of a class {token.name} that this script lacks")
    return found


def _set_state(instance: object, state: dict[str, Any]) -> None:
    for name, value in state.items():
        if isinstance(getattr(type(instance), name, None), MemberDescriptorType):
            object.__setattr__(instance, name, value)
        else:
            vars(instance)[name] = value


# On a worker.
tokens: weakref.WeakKeyDictionary[type, Token] = weakref.WeakKeyDictionary()
arrivals: dict[str, Any] = {}  # by name, for whoever has loaded them to put into __main__
_caches: dict[Token, Any] = {}


def adopt(value: Any, definitions: list[tuple[Any, Token | None]]) -> Any:
    """The last step of loading what a caller has sent."""
    for definition, token in definitions:
        if token:
            tokens[definition] = token
        if definition.__qualname__.isidentifier():
            arrivals[definition.__qualname__] = definition
    return value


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


def find_cache(token: Token, parameters: dict[str, Any]) -> Any:
    """A function under functools.cache keeps its cache between tasks, as it would in the script."""
    if token not in _caches:

        def call_latest(*args: Any, **kwargs: Any) -> Any:
            return _caches[token].__wrapped__(*args, **kwargs)

        _caches[token] = functools.lru_cache(**parameters)(call_latest)
    return _caches[token]


def fill_cache(cached: Any, function: Callable[..., Any]) -> None:
    functools.update_wrapper(cached, function)
