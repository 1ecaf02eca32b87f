"""Packs what a caller sends, and notes all else that a worker needs to load it."""

import marshal
from types import CodeType, FunctionType, ModuleType
from typing import Any

from farcall._code import CACHED_FUNCTION, read_facts, reduce_to_name
from farcall._packing import LARGE_BYTES, Packer, Parts
from farcall._requests import fetch_stored
from farcall._script_names import Token, adopt, fill_cache, find_cache, token_for
from farcall._stored import Stored


class _Envelope:
    """Pickles as a call of `adopt`, with the value and then the definitions that were in it."""

    def __init__(self, value: object) -> None:
        self.value = value


class _Definitions:
    """Stands for those, which are known only once the value has been pickled."""


class OutgoingPacker(Packer):
    def __init__(self, least_apart: int = LARGE_BYTES) -> None:
        super().__init__(least_apart)
        self.stored: dict[bytes, Stored] = {}
        self.modules: set[str] = set()
        self._definitions: list[tuple[Any, Token | None]] = []

    def pack(self, value: object) -> Parts:
        return super().pack(_Envelope(value))

    def reducer_override(self, value: Any) -> Any:
        if type(value) is _Envelope:
            return adopt, (value.value, _Definitions())
        if type(value) is _Definitions:
            return list, (self._definitions[:],)
        if isinstance(value, Stored):
            self.stored |= {value._blob.key: value, **value._inner}
            self.modules |= value._modules
            return fetch_stored, (value._blob.key,)
        if isinstance(value, CodeType):
            self.modules |= read_facts(value).imports
            return marshal.loads, (marshal.dumps(value),)  # cloudpickle may drop the file's name
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif callable(value):
            module = str(getattr(value, "__module__", ""))
            self.modules.add(module)
            if module == "__main__" and (reduced := self._take_definition(value)):
                return reduced
        return reduce_to_name(value) or super().reducer_override(value)

    def _take_definition(self, value: Any) -> Any:
        if isinstance(value, type):
            self._definitions.append((value, token_for(value)))
        elif isinstance(value, FunctionType):
            self._definitions.append((value, None))
        elif isinstance(value, CACHED_FUNCTION):
            place = token_for(value), value.cache_parameters()
            return find_cache, place, value.__wrapped__, None, None, fill_cache
        return None
