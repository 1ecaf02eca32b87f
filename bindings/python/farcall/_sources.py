"""The source of the user's own modules, which travels so that nodes need not see the files.

A module is the user's own if it is on the search path and not installed. It is gathered when a
pickle or another such module names it, with the whole of its package."""

import ast
import functools
import os
import sys
import sysconfig
import threading
import time
import warnings
from collections.abc import Iterator
from importlib.machinery import PathFinder

from farcall._importer import Bundle, Source

# A package that is past either is left to a shared file system.
MOST_ENTRIES = 10_000
MOST_BYTES = 16 << 20

# A file's time moves in steps, so one that is this fresh could change again unnoticed.
_UNSETTLED_NANOSECONDS = 20_000_000

Stamp = tuple[int, int, int]


class _TooLarge(Exception):
    pass


def is_installed(path: str) -> bool:
    folders = path.split(os.sep)
    if "site-packages" in folders or "dist-packages" in folders:
        return True
    return f"{path}/".startswith(f"{sysconfig.get_path('stdlib')}/")


def _stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


@functools.lru_cache(maxsize=4096)
def _imports_of(text: bytes) -> frozenset[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError):  # which the task that imports it will raise
        return frozenset()
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return frozenset(name.partition(".")[0] for name in names)


def _list_package(name: str, top: str) -> Iterator[tuple[str, str]]:
    """Gives each module's name and file. A folder comes as its __init__.py, there or not."""
    entries = 0
    for folder, subfolders, files in os.walk(top, followlinks=True):
        entries += len(subfolders) + len(files)
        if entries > MOST_ENTRIES:
            raise _TooLarge
        subfolders[:] = sorted(s for s in subfolders if s.isidentifier() and s != "__pycache__")
        package = name + folder.removeprefix(top).replace(os.sep, ".")
        stems = sorted(file[:-3] for file in files if file.endswith(".py"))
        # A module hides a plain folder of its name, and a real package hides the module.
        if "__init__" in stems or not os.path.isfile(f"{folder}.py"):
            yield package, os.path.join(folder, "__init__.py")
        for stem in stems:
            if stem != "__init__" and stem.isidentifier():
                yield f"{package}.{stem}", os.path.join(folder, f"{stem}.py")


class Sources:
    """`bundle` is replaced, and never changed, whenever a module is added or edited."""

    def __init__(self, search_path: list[str] | None = None) -> None:
        self.bundle: Bundle = {}
        self._search_path = search_path
        self._lock = threading.RLock()
        self._places: dict[str, str] = {}  # the file or folder of each top-level module
        self._others = {"__main__", "farcall", *sys.stdlib_module_names}
        self._stamps: dict[str, Stamp | None] = {}

    def note(self, module: str) -> None:
        """Adds the module, if it is the user's own, and all of theirs that it imports."""
        name = module.partition(".")[0]
        if name not in self._others and name not in self._places:
            with self._lock:
                if place := self._find(name):
                    self.add(name, place)

    def add(self, name: str, place: str) -> None:
        with self._lock:
            if self._places.get(name) == place:
                return
            self._places[name] = place
            self._gather(name)

    def refresh(self) -> None:
        """Reads all again if any file has changed."""
        with self._lock:
            if all(_stamp_of(path) == stamp for path, stamp in self._stamps.items()):
                return
            self._stamps = {}
            for name in list(self._places):
                self._gather(name)

    def closure_of(self, module: str) -> Bundle:
        """The sources that importing the module may run."""
        self.note(module)
        found: Bundle = {}
        waiting = {module.partition(".")[0]}
        while waiting:
            top = waiting.pop()
            for name, source in self.bundle.items():
                if name.partition(".")[0] == top and name not in found:
                    found[name] = source
                    waiting |= _imports_of(source.text)
        return found

    def _find(self, name: str) -> str | None:
        spec = PathFinder.find_spec(name, self._search_path)
        if spec is None:
            if name in sys.modules:  # and else it may yet be written
                self._others.add(name)
            return None
        folders = list(spec.submodule_search_locations or [])
        place = os.path.abspath(folders[0] if folders else spec.origin or "")
        is_source = len(folders) == 1 or (not folders and place.endswith(".py"))
        if is_source and not is_installed(place):
            return place
        self._others.add(name)
        return None

    def _gather(self, top: str) -> None:
        try:
            gathered = self._read_all(top)
        except (_TooLarge, OSError):
            gathered = {}
        others = {name: s for name, s in self.bundle.items() if name.partition(".")[0] != top}
        if others | gathered != self.bundle:
            self.bundle = others | gathered
        for source in gathered.values():
            for name in _imports_of(source.text):
                self.note(name)

    def _read_all(self, top: str) -> Bundle:
        place = self._places[top]
        files = list(_list_package(top, place)) if os.path.isdir(place) else [(top, place)]
        gathered: Bundle = {}
        room = MOST_BYTES
        for name, path in files:
            is_package = os.path.basename(path) == "__init__.py"
            if is_package:
                self._watch(os.path.dirname(path))
            self._watch(path)
            if is_package and not os.path.exists(path):
                text = b""
            else:
                with open(path, "rb") as file:
                    text = file.read(room + 1)
            room -= len(text)
            if room < 0:
                raise _TooLarge
            gathered[name] = Source(path, text, is_package)
        return gathered

    def _watch(self, path: str) -> None:
        stamp = _stamp_of(path)
        if stamp and abs(time.time_ns() - stamp[0]) < _UNSETTLED_NANOSECONDS:
            stamp = (0, 0, 0)  # which no file has, so it is read again
        self._stamps[path] = stamp
