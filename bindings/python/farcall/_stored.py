"""Values that travel to each worker once."""

from collections.abc import Callable
from typing import Any, NoReturn

from farcall import _library
from farcall._packing import Parts, unpack
from farcall._requests import stored_values


class Blob:
    """Packed bytes that the library sends ahead of the tasks that list them."""

    def __init__(self, parts: Parts) -> None:
        self.handle, self.key, self.contents = _library.new_blob(parts)


class Stored:
    """What `Pool.put` gives. Wherever it is in a task's function or arguments, the task finds the
    value in its place."""

    def __init__(self, blob: Blob, inner: dict[bytes, "Stored"], modules: set[str]) -> None:
        self._blob = blob
        self._inner = inner  # those that the value itself holds, by key
        self._modules = modules  # that loading it will import
        self._digest: bytes | None = None

    def _find_digest(self, digest_of: Callable[[object], bytes]) -> bytes:
        """For journals. It is of the value as it was put, which may have been changed since."""
        if self._digest is None:
            token = stored_values.set(lambda key: self._inner[key])
            try:
                self._digest = digest_of(unpack(self._blob.contents))
            finally:
                stored_values.reset(token)
        return self._digest

    def __repr__(self) -> str:
        return f"<farcall.Stored of {memoryview(self._blob.contents).nbytes:,} bytes>"

    def __deepcopy__(self, memo: Any) -> "Stored":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("what Pool.put gives can be passed to a pool's tasks, and not pickled")
