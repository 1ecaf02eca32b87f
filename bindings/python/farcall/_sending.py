"""Turns calls of functions into the library's jobs, with all that a worker needs to load them."""

import functools
import os
import pickle
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from farcall import _library
from farcall._identity import digest_of
from farcall._importer import Bundle
from farcall._outgoing import OutgoingPacker
from farcall._packing import LARGE_BYTES, PLAIN_TYPES, PROTOCOL, Parts
from farcall._requests import Plan, call_on_chunk, write_head
from farcall._snapshot import Snapshot, take_snapshot
from farcall._sources import Sources, is_installed
from farcall._stored import Blob, Stored

_LARGEST_INLINE_FUNCTION = 4096
_FUNCTIONS_REMEMBERED = 256


def _title_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.args[0] if function.func is call_on_chunk else function.func
    name = getattr(function, "__name__", type(function).__name__)
    return ascii(name).strip("'")


class _Preamble(NamedTuple):
    """What all requests for one function have, for as long as the sources stay the same."""

    bundle: Bundle
    head: bytes
    blobs: list[_library.Handle]


class PackedFunction:
    """A function as it was at one moment."""

    def __init__(self, function: Callable[..., Any], sources: Sources) -> None:
        self.function = function
        self.title = _title_of(function)
        packer = OutgoingPacker()
        parts = packer.pack(function)
        self.snapshot: Snapshot | None = take_snapshot(function)
        for module in packer.modules:
            sources.note(module)
        is_small = sum(map(len, parts)) <= _LARGEST_INLINE_FUNCTION
        self.inline = b"".join(parts) if is_small else None
        self.blob = None if is_small else Blob(parts)
        self.stored = [stored._blob for stored in packer.stored.values()]

        # A sender's notes. Each is replaced whole, as several threads may be using it.
        self.preamble: _Preamble | None = None
        self.digest: tuple[Bundle, bytes] | None = None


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

    def __init__(
        self, python: str | None, initializer: Callable[[], Any] | None, is_shared: bool
    ) -> None:
        self._sources = Sources()
        self._sent_sources: tuple[Bundle, Blob | None] = (self._sources.bundle, None)
        self._functions: dict[int, PackedFunction] = {}
        self._initializer = self.store(initializer, LARGE_BYTES) if initializer else None

        # Clients of a named pool share an interpreter, and its state, only if they set it up alike.
        distinction = digest_of(self._initializer, self._sources).hex() if is_shared else "own"
        self._interpreter = _library.new_interpreter(_interpreter_command(python, distinction))

    def store(self, value: object, least_apart: int = 0) -> Stored:
        packer = OutgoingPacker(least_apart)
        blob = Blob(packer.pack(value))
        for module in packer.modules:
            self._sources.note(module)
        return Stored(blob, packer.stored, packer.modules)

    def pack_function(self, function: Callable[..., Any]) -> PackedFunction:
        self._sources.refresh()
        packed = self._functions.get(id(function))
        if packed and packed.snapshot and packed.snapshot.is_current():
            return packed
        packed = PackedFunction(function, self._sources)
        if len(self._functions) >= _FUNCTIONS_REMEMBERED:
            self._functions.clear()
        if packed.snapshot and not packed.stored:  # whose memory the user means to free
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
            packer = OutgoingPacker()
            arguments, stored = packer.pack((args, kwargs)), packer.stored
            for module in packer.modules:
                self._sources.note(module)
        preamble = packed.preamble
        if preamble is None or preamble.bundle is not self._sources.bundle:
            preamble = packed.preamble = self._make_preamble(packed)
        blobs = preamble.blobs
        if stored:
            blobs = list({*blobs, *(value._blob.handle for value in stored.values())})
        identity = self._identify(packed, args, kwargs) if has_journal else None
        parts = [preamble.head, *arguments]
        return _library.request_job(
            self._interpreter, packed.title, parts, blobs, identity, options
        )

    def _sources_blob(self, bundle: Bundle) -> Blob | None:
        sent, blob = self._sent_sources
        if sent is not bundle:
            blob = Blob([pickle.dumps(dict(sorted(bundle.items())), PROTOCOL)])
            self._sent_sources = bundle, blob
        return blob

    def _make_preamble(self, packed: PackedFunction) -> _Preamble:
        bundle = self._sources.bundle
        sources = self._sources_blob(bundle)
        blobs = [*packed.stored, packed.blob, sources]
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
        handles = {blob.key: blob.handle for blob in blobs if blob}
        return _Preamble(bundle, write_head(plan), list(handles.values()))

    def _identify(self, packed: PackedFunction, args: object, kwargs: object) -> bytes:
        bundle, digest = packed.digest or (None, b"")
        if bundle is not self._sources.bundle:
            bundle = self._sources.bundle
            digest = digest_of((packed.function, self._initializer), self._sources)
            packed.digest = bundle, digest
        return digest + digest_of((args, kwargs), self._sources)
