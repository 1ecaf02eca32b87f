"""The source of the user's own modules, which travels so that nodes need not see the files.

A module is the user's own if it is on the search path and not installed. It is gathered when a
pickle or another such module names it, with the whole of its package."""

import ast
import functools
import glob
import importlib.util
import os
import sys
import sysconfig
import threading
import time
import warnings
from collections.abc import Iterator
from itertools import filterfalse

from farcall._importer import Bundle, Source

# A package that is past either is left to a shared file system.
MOST_ENTRIES = 10_000
MOST_BYTES = 16 << 20

# A file's time moves in steps, so one that is this fresh could change again unnoticed.
_UNSETTLED_NANOSECONDS = 20_000_000

Stamp = tuple[int, int, int]


class _TooLarge(Exception):
    pass


@functools.lru_cache(maxsize=256)
def is_installed(path: str) -> bool:
    """Whether a folder of the search path is Python's own, or one that pip has filled."""
    folders = path.split(os.sep)
    if "site-packages" in folders or "dist-packages" in folders:
        return True
    is_standard = f"{path}/".startswith(f"{sysconfig.get_path('stdlib')}/")
    return is_standard or bool(glob.glob("*.dist-info", root_dir=path))


def _stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _settled_stamp_of(path: str) -> Stamp | None:
    stamp = _stamp_of(path)
    if stamp and abs(time.time_ns() - stamp[0]) < _UNSETTLED_NANOSECONDS:
        return 0, 0, 0  # which no file has, so it is looked at again
    return stamp


def _has_changed(stamps: dict[str, Stamp | None]) -> bool:
    return list(map(_stamp_of, stamps)) != list(stamps.values())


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


def _is_plain_folder(place: str) -> bool:
    return os.path.isdir(place) and not os.path.isfile(f"{place}/__init__.py")


def _find_in(folder: str, name: str) -> str | None:
    package = os.path.join(folder, name)
    if os.path.isfile(f"{package}/__init__.py"):
        return package
    if os.path.isfile(f"{package}.py"):
        return f"{package}.py"
    return package if os.path.isdir(package) else None


def _is_own(name: str, place: str) -> bool:
    """Not if the name belongs to a module from elsewhere, such as a compiled or editable one."""
    if is_installed(os.path.dirname(place)):
        return False
    origin = getattr(sys.modules.get(name), "__file__", None)
    if origin is None and name not in sys.modules and _is_plain_folder(place):
        origin = getattr(importlib.util.find_spec(name), "origin", None)
    if origin is None:
        return True
    return os.path.realpath(origin) in map(os.path.realpath, (place, f"{place}/__init__.py"))


class Sources:
    """`bundle` is replaced, and never changed, whenever a module is added or edited."""

    def __init__(self, search_path: list[str] | None = None) -> None:
        self.bundle: Bundle = {}
        self._search_path = search_path
        self._lock = threading.RLock()
        self._places: dict[str, str] = {}  # the file or folder of each top-level module
        self._stamps: dict[str, Stamp | None] = {}
        self._others = {"", "__main__", "farcall", *sys.builtin_module_names}

        # Those that only the nodes have, or that are yet to be written in one of these folders.
        self._missing: set[str] = set()
        self._folder_stamps: dict[str, Stamp | None] = {}
        self._searched: list[str] = []

    def note(self, module: str) -> None:
        """Adds the module, if it is the user's own, and all of theirs that it imports."""
        name = module.partition(".")[0]
        if name not in self._others and name not in self._places and name not in self._missing:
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
            if self._missing and (self._searched != sys.path or _has_changed(self._folder_stamps)):
                missing, self._missing, self._folder_stamps = self._missing, set(), {}
                self._searched = list(sys.path)
                for name in missing:
                    self.note(name)
            if self._stamps and _has_changed(self._stamps):
                self._stamps = {}
                for name, place in list(self._places.items()):
                    self._places[name] = _find_in(os.path.dirname(place), name) or place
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
        """As Python does, it takes a plain folder only if nothing else has the name."""
        folders = [os.path.abspath(folder) for folder in self._search_path or sys.path]
        for folder in filterfalse(is_installed, folders):
            self._folder_stamps.setdefault(folder, _settled_stamp_of(folder))
        places = [place for folder in folders if (place := _find_in(folder, name))]
        plain = [place for place in places if _is_plain_folder(place)]
        proper = [place for place in places if place not in plain]
        best = proper[:1] or plain
        if len(best) == 1 and _is_own(name, best[0]):
            return best[0]
        (self._others if best or name in sys.modules else self._missing).add(name)
        return None

    def _gather(self, top: str) -> None:
        try:
            gathered = self._read_all(top)
        except (_TooLarge, OSError):
            gathered = {}
        if _is_plain_folder(self._places[top]) and not any(s.text for s in gathered.values()):
            gathered = {}  # a folder of data, such as wandb, must not hide the nodes' own package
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
                self._stamps[os.path.dirname(path)] = _settled_stamp_of(os.path.dirname(path))
            self._stamps[path] = _settled_stamp_of(path)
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
