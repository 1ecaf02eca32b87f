"""On a worker: `farcall call model.py:predict`, whose arguments and result are Farcall's JSON."""

import base64
import importlib
import json
import math
import os
import re
import sys
from typing import Any

from farcall._errors import Error
from farcall._host_values import pack_result
from farcall._importer import Importer
from farcall._packing import unpack
from farcall._sources import Sources
from farcall._values import to_value


def _read_tag(entries: dict[str, Any]) -> Any:
    if entries.keys() == {"$float"}:
        return float(entries["$float"])
    if entries.keys() == {"$bytes"}:
        return base64.b64decode(entries["$bytes"])
    if entries.keys() == {"$array"}:
        import numpy

        array = entries["$array"]
        dtype = f"{array['dtype'][0]}{int(array['dtype'][1:]) // 8}"
        return numpy.array(array["data"], dtype).reshape(array["shape"])
    return entries


def _add_tags(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, list):
        return list(map(_add_tags, value))
    if isinstance(value, dict):
        return {key: _add_tags(item) for key, item in value.items()}
    if hasattr(value, "dtype") and value.ndim:
        dtype = f"{value.dtype.kind}{8 * value.dtype.itemsize}"
        data = _add_tags(value.ravel().tolist())
        return {"$array": {"dtype": dtype, "shape": value.shape, "data": data}}
    return value


def _module_name(path: str) -> str:
    stem = os.path.basename(path).rpartition(".")[0]
    if stem.isidentifier() and stem not in sys.stdlib_module_names:
        return stem
    return "script_" + re.sub(r"\W", "_", stem)


class Scripts:
    """A script stays imported until it, or a module beside it, is edited."""

    def __init__(self, importer: Importer) -> None:
        self._importer = importer
        self._sources: dict[str, Sources] = {}  # by folder

    def call(self, request: bytes) -> bytes:
        call = json.loads(request, object_hook=_read_tag)
        function = self._import_script(call["path"])
        for name in call["function"].split("."):
            function = getattr(function, name)
        on_host = unpack(b"".join(pack_result(function(*call["args"]))))
        return json.dumps(_add_tags(to_value(on_host))).encode()

    def _import_script(self, path: str) -> Any:
        if not os.path.isfile(path):
            raise Error(f"this node cannot see {path}; keep it on a shared file system")
        folder, name = os.path.dirname(path), _module_name(path)
        if folder not in self._sources:
            self._sources[folder] = Sources([folder])
            sys.path.insert(0, folder)
        sources = self._sources[folder]
        sources.refresh()
        sources.add(name, path)
        self._importer.install(sources.bundle)
        return importlib.import_module(name)
