"""A pickle and its large buffers as one run of bytes, from which arrays load without a copy.

With no such buffer it is the pickle alone. Otherwise it is MARK, the number of parts, their sizes,
and then the pickle and each buffer, with every one of these padded to a multiple of ALIGNMENT."""

import io
import pickle
import struct
from collections.abc import Callable
from typing import Any

import cloudpickle

Parts = list[bytes | memoryview]

MARK = b"BUFFERS:"  # a pickle begins with 0x80
ALIGNMENT = 64
PROTOCOL = 5

# The extension lends an answer of this size writably, so arrays that load from one are writable.
LARGE_BYTES = 16 << 10

# These need none of our picklers, which take longer to set up than these take to write.
PLAIN_TYPES = frozenset({type(None), bool, int, float, complex, str, bytes})


def padding(size: int) -> bytes:
    return bytes(-size % ALIGNMENT)


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Packs one value. Buffers of `least_apart` bytes or more stay out of the pickle."""

    def __init__(self, least_apart: int = LARGE_BYTES) -> None:
        self._file = io.BytesIO()
        self._buffers: list[memoryview] = []
        sort_buffer = _make_sorter(self._buffers, least_apart)
        super().__init__(self._file, PROTOCOL, buffer_callback=sort_buffer)

    def pack(self, value: object) -> Parts:
        self.dump(value)
        if not self._buffers:
            return [self._file.getvalue()]
        contents: Parts = [self._file.getvalue(), *self._buffers]
        sizes = [len(part) for part in contents]
        table = MARK + struct.pack(f"<{1 + len(sizes)}Q", len(sizes), *sizes)
        return [piece for part in [table, *contents] for piece in (part, padding(len(part)))]


# Not a method: the pickler would then refer to itself, and keep large arrays until a collection.
def _make_sorter(apart: list[memoryview], least: int) -> Callable[[pickle.PickleBuffer], bool]:
    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        view = buffer.raw()
        if len(view) >= least:
            apart.append(view)
        return len(view) < least

    return stays_in_pickle


def unpack(packed: Any) -> Any:
    """`packed` is any buffer. Arrays that were kept apart are views of it."""
    if type(packed) is bytes and packed[0] != MARK[0]:
        return pickle.loads(packed)
    view = memoryview(packed)
    if view[0] != MARK[0]:
        return pickle.loads(view)
    (count,) = struct.unpack_from("<Q", view, len(MARK))
    sizes = struct.unpack_from(f"<{count}Q", view, len(MARK) + 8)
    end = len(MARK) + 8 * (1 + count)
    parts = []
    for size in sizes:
        start = end + len(padding(end))
        end = start + size
        parts.append(view[start:end])
    return pickle.loads(parts[0], buffers=parts[1:])
