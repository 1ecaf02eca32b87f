"""On a worker: frames to and from the executor, as docs/reference/interpreters.md has them."""

import contextlib
import mmap
import os
import struct
from typing import Any

from farcall._packing import LARGE_BYTES, Parts

KEEP, FORGET, REQUEST, CALL, REQUEST_AHEAD = range(1, 6)
READY, RESULT, FAILURE, GPU_FAULT, TOO_LATE = range(16, 21)

_DESCRIPTOR = 3
_HEADER = struct.Struct("<IIQ")
_LONGEST_LABEL = 2000  # characters
_HUGE_BYTES = 4 << 20


def _allocate(size: int) -> Any:
    if size < _HUGE_BYTES:
        return bytearray(size)
    # A bytearray would be cleared first, a small page at a time.
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def _leave_in_child() -> None:
    """A task's forked child must neither keep the socket open nor answer on it."""
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, _DESCRIPTOR, inheritable=False)
    os.close(nothing)


class Channel:
    def __init__(self) -> None:
        os.set_inheritable(_DESCRIPTOR, False)
        os.register_at_fork(after_in_child=_leave_in_child)
        self._input = open(_DESCRIPTOR, "rb", closefd=False)  # noqa: SIM115, as it lasts

    def receive(self) -> tuple[int, bytes, Any]:
        """The type, label and body. A large body is writable. EOFError when no more will come."""
        header = self._input.read(_HEADER.size)
        if len(header) < _HEADER.size:
            raise EOFError
        kind, label_size, size = _HEADER.unpack(header)
        label = self._input.read(label_size) if label_size else b""
        if size < LARGE_BYTES:
            body = self._input.read(size)
            received = len(body)
        else:
            body = _allocate(size)
            received = self._input.readinto(body)
        if received < size:
            raise EOFError
        return kind, label, body

    def send(self, kind: int, parts: Parts, label: str = "") -> None:
        text = label[:_LONGEST_LABEL].encode(errors="backslashreplace") if label else b""
        size = sum(map(len, parts))
        pieces = [_HEADER.pack(kind, len(text), size) + text, *parts]
        for piece in [b"".join(pieces)] if size < LARGE_BYTES else pieces:
            written = os.write(_DESCRIPTOR, piece)
            while written < len(piece):
                written += os.write(_DESCRIPTOR, memoryview(piece)[written:])
