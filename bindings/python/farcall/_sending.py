"""Turns calls of functions into the library's jobs, with all that a worker needs to load them."""

import functools
import marshal
import os
import pickle
import sys
import time
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from farcall import _library
from farcall._code import read_facts
from farcall._identity import digest_of
from farcall._importer import Bundle
from farcall._packing import LARGE_BYTES, PLAIN_TYPES, PROTOCOL, Packer, Parts
from farcall._requests import Plan, fetch_stored, write_head
from farcall._snapshot import Snapshot, take_snapshot
from farcall._sources import Sources, is_installed
from farcall._stored import Blob, Stored

_LARGEST_INLINE_FUNCTION = 4096
_FUNCTIONS_REMEMBERED = 256

# While tasks are submitted in a burst, files are looked at only this often.
_REFRESH_SECONDS = 0.01


class _OutgoingPacker(Packer):
    """Notes the stored values and the modules that loading its pickle will need."""

    def __init__(self, least_apart: int = LARGE_BYTES) -> None:
        super().__init__(least_apart)
        self.stored: dict[bytes, Stored] = {}
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Stored):
            self.stored |= {value._blob.key: value, **value._inner}
            self.modules |= value._modules
            return fetch_stored, (value._blob.key,)
        if isinstance(value, CodeType):
            self.modules |= read_facts(value).imports
            return marshal.loads, (marshal.dumps(value),)  # cloudpickle may drop the file's name
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            self.modules.add(value.__module__ or "")
        elif callable(value):  # such as what functools.cache makes, which pickles as its name
            self.modules.add(str(getattr(value, "__module__", "")))
        return super().reducer_override(value)


def _title_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__name__", type(function).__name__)
    return ascii(name).strip("'")


class PackedFunction:
    """A function as it was at one moment."""

    def __init__(self, function: Callable[..., Any], sources: Sources) -> None:
        self.function = function
        self.title = _title_of(function)
        self.snapshot: Snapshot | None = take_snapshot(function)
        packer = _OutgoingPacker()
        parts = packer.pack(function)
        for module in packer.modules:
            sources.note(module)
        is_small = sum(map(len, parts)) <= _LARGEST_INLINE_FUNCTION
        self.inline = b"".join(parts) if is_small else None
        self.blob = None if is_small else Blob(parts)
        self.blobs = [stored._blob for stored in packer.stored.values()]
        self.blobs += [self.blob] if self.blob else []

        # These follow from the sources too, and hold for the bundle that is named first.
        self.bundle: Bundle | None = None
        self.head = b""
        self.handles: list[_library.Handle] = []
        self.digest: bytes | None = None


def _interpreter_command(python: str | None, distinction: str) -> list[str]:
    """Another Python has its own installed packages."""
    folders = [os.path.abspath(folder) for folder in sys.path if isinstance(folder, str)]
    if python is not None:
        folders = [folder for folder in folders if not is_installed(folder)]
    start = os.path.join(os.path.dirname(__file__), "_start.py")
    version = ".".join(map(str, sys.version_info[:3]))
    return [python or sys.executable, "-u", start, version, distinction, *folders]


class Sender:
    """One pool's. Any thread may use it."""

    def __init__(self, python: str | None, initializer: Callable[[], Any] | None) -> None:
        self._sources = Sources()
        self._sent_sources: tuple[Bundle, Blob | None] = (self._sources.bundle, None)
        self._refreshed = 0.0
        self._functions: dict[int, PackedFunction] = {}
        self._initializer = self.store(initializer, LARGE_BYTES) if initializer else None

        # Clients of a named pool share an interpreter, and its state, only if they set it up alike.
        distinction = digest_of(self._initializer, self._sources).hex()
        self._interpreter = _library.new_interpreter(_interpreter_command(python, distinction))

    def store(self, value: object, least_apart: int = 0) -> Stored:
        packer = _OutgoingPacker(least_apart)
        blob = Blob(packer.pack(value))
        for module in packer.modules:
            self._sources.note(module)
        return Stored(blob, packer.stored, packer.modules)

    def look_for_edits(self, is_idle: bool) -> None:
        now = time.monotonic()
        if is_idle or now - self._refreshed > _REFRESH_SECONDS:
            self._refreshed = now
            self._sources.refresh()

    def pack_function(self, function: Callable[..., Any]) -> PackedFunction:
        packed = self._functions.get(id(function))
        if packed and packed.snapshot and packed.snapshot.is_current():
            return packed
        packed = PackedFunction(function, self._sources)
        if len(self._functions) >= _FUNCTIONS_REMEMBERED:
            self._functions.clear()
        if packed.snapshot:
            self._functions[id(function)] = packed
        return packed

    def make_job(
        self,
        packed: PackedFunction,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        options: _library.Handle,
        has_journal: bool,
    ) -> _library.Handle:
        stored: dict[bytes, Stored] = {}
        if not kwargs and PLAIN_TYPES.issuperset(map(type, args)):
            arguments: Parts = [pickle.dumps((args, kwargs), PROTOCOL)]
        else:
            packer = _OutgoingPacker()
            arguments, stored = packer.pack((args, kwargs)), packer.stored
            for module in packer.modules:
                self._sources.note(module)
        if packed.bundle is not self._sources.bundle:
            self._renew_head(packed)
        handles = packed.handles
        if stored:
            handles = list({*handles, *(value._blob.handle for value in stored.values())})
        identity = self._identify(packed, args, kwargs) if has_journal else None
        parts = [packed.head, *arguments]
        return _library.request_job(
            self._interpreter, packed.title, parts, handles, identity, options
        )

    def _sources_blob(self, bundle: Bundle) -> Blob | None:
        sent, blob = self._sent_sources
        if sent is not bundle:
            blob = Blob([pickle.dumps(dict(sorted(bundle.items())), PROTOCOL)])
            self._sent_sources = bundle, blob
        return blob

    def _renew_head(self, packed: PackedFunction) -> None:
        bundle = self._sources.bundle
        sources = self._sources_blob(bundle)
        blobs = [*packed.blobs, sources]
        initializer = self._initializer
        if initializer:
            blobs += [initializer._blob, *(inner._blob for inner in initializer._inner.values())]
        plan = Plan(
            sources.key if sources else None,
            initializer._blob.key if initializer else None,
            packed.blob.key if packed.blob else None,
            packed.inline,
            packed.snapshot is not None,
        )
        packed.head = write_head(plan)
        packed.handles = list({blob.key: blob.handle for blob in blobs if blob}.values())
        packed.digest = None
        packed.bundle = bundle

    def _identify(self, packed: PackedFunction, args: object, kwargs: object) -> bytes:
        if packed.digest is None:
            packed.digest = digest_of((packed.function, self._initializer), self._sources)
        return packed.digest + digest_of((args, kwargs), self._sources)
