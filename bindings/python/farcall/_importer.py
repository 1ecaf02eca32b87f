"""On a worker: imports the user's own modules from the source that has come with a task."""

import linecache
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source
from types import ModuleType
from typing import NamedTuple


class Source(NamedTuple):
    path: str  # where the caller has it
    text: bytes
    is_package: bool


Bundle = dict[str, Source]


class Importer:
    """A finder and loader, which goes first in sys.meta_path."""

    def __init__(self) -> None:
        self._bundle: Bundle = {}
        self._loaded: Bundle = {}

    def install(self, bundle: Bundle) -> bool:
        """Returns whether modules were dropped. If one has changed, all of the user's are, since
        any may hold names from it."""
        self._bundle = bundle
        changed = [
            name
            for name, source in bundle.items()
            if name in sys.modules and self._loaded.get(name) != source
        ]
        changed += [n for n in self._loaded if n not in bundle and n.partition(".")[0] in bundle]
        if changed:
            for name in [*changed, *self._loaded]:
                sys.modules.pop(name, None)
            self._loaded = {}
        return bool(changed)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        source = self._bundle.get(name)
        if source is None:
            return None
        spec = ModuleSpec(name, self, origin=source.path, loader_state=source)  # type: ignore[arg-type]
        spec.has_location = True
        if source.is_package:  # its compiled parts and data may be on a shared file system
            spec.submodule_search_locations = [os.path.dirname(source.path)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        source: Source = module.__spec__.loader_state
        self._loaded[module.__spec__.name] = source
        code = compile(source.text, source.path, "exec", dont_inherit=True)
        # With no time, tracebacks and Numba keep to this text, whatever becomes of the file.
        lines = decode_source(source.text).splitlines(keepends=True)
        linecache.cache[source.path] = (len(source.text), None, lines, source.path)
        exec(code, module.__dict__)

    # A package's data is read from the file system, by pkgutil and importlib.resources.

    def get_data(self, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    def get_resource_reader(self, name: str) -> object:
        return SourceFileLoader(name, self._loaded[name].path).get_resource_reader(name)
