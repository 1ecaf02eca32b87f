"""Makes the backend "farcall" known to joblib, without importing joblib for those who never do."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _make_backend(**settings: Any) -> Any:
    from farcall._joblib import Backend

    return Backend(**settings)


def _register(joblib: Any) -> None:
    joblib.register_parallel_backend("farcall", _make_backend)


class _Watcher:
    """A finder that finds nothing itself, but registers the backend once joblib has loaded."""

    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "joblib" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name:  # a zip file's loader serves other modules too
                    _register(module)

            spec.loader.exec_module = load_and_register  # type: ignore[method-assign]
        return spec


def register_with_joblib() -> None:
    if "joblib" in sys.modules:
        _register(sys.modules["joblib"])
    else:
        sys.meta_path.insert(0, _Watcher())
