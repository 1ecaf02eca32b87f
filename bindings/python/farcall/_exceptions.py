"""An exception's way from a worker to the caller, also when it does not survive pickling."""

import builtins
import contextlib
import linecache
import os
import pickle
import re
import sys
import traceback
from typing import Any, NamedTuple

from farcall._errors import Error, RemoteTraceback
from farcall._host_values import GPU_LIBRARIES, pack_result
from farcall._packing import unpack

_OWN_FOLDER = os.path.dirname(__file__)
_FRAME_WITHOUT_LINE = re.compile(r'^( *)File "(.*)", line (\d+), in .*\n(?!\1  )', re.MULTILINE)


class Report(NamedTuple):
    """Each packed part may be None, and may fail to load without harm to the others."""

    module: str
    name: str
    builtin_base: str
    text: str
    traceback: str
    whole: bytes | None
    kind: bytes | None
    args: bytes | None
    attributes: dict[str, bytes | None]


def _try_packing(value: object) -> bytes | None:
    try:
        return b"".join(pack_result(value))
    except Exception:
        return None


def _text_of(exception: BaseException) -> str:
    try:
        return str(exception)
    except Exception:
        return "<its text cannot be shown>"


def summarise(exception: BaseException) -> str:
    text = _text_of(exception)
    return f"{type(exception).__name__}: {text}" if text else type(exception).__name__


def format_traceback(exception: BaseException) -> str:
    """It begins with the user's code."""
    frames = exception.__traceback__
    while frames and os.path.dirname(frames.tb_frame.f_code.co_filename) == _OWN_FOLDER:
        frames = frames.tb_next
    try:
        return "".join(traceback.format_exception(type(exception), exception, frames))
    except Exception:  # from the exception's own code
        return "".join(traceback.format_tb(frames)) + summarise(exception)


def _attributes_of(exception: BaseException) -> dict[str, Any]:
    names = ("errno", "strerror", "filename", "filename2") if isinstance(exception, OSError) else ()
    fields = {name: getattr(exception, name) for name in names}
    return vars(exception) | {name: value for name, value in fields.items() if value is not None}


def report_exception(exception: BaseException) -> bytes:
    kind = type(exception)
    report = Report(
        module=kind.__module__,
        name=kind.__qualname__,
        builtin_base=next(base for base in kind.__mro__ if base.__module__ == "builtins").__name__,
        text=_text_of(exception),
        traceback=format_traceback(exception),
        whole=_try_packing(exception),
        kind=_try_packing(kind),
        args=_try_packing(exception.args),
        attributes={name: _try_packing(value) for name, value in _attributes_of(exception).items()},
    )
    return pickle.dumps(tuple(report))


def _load(packed: bytes | None) -> Any:
    """Raises for a part that is missing, too."""
    return unpack(bytearray(packed or b""))


def _stand_in_for(report: Report) -> type[BaseException]:
    base = getattr(builtins, report.builtin_base, Exception)
    if issubclass(base, BaseExceptionGroup | UnicodeError):  # which cannot be made from text
        base = Exception
    namespace = {"__module__": report.module, "__qualname__": report.name}
    return type(report.name.rpartition(".")[2], (base,), namespace)


def _assemble(kind: type[BaseException], report: Report) -> BaseException:
    """Without its __init__, whose parameters need not be its args."""
    exception = kind.__new__(kind)
    try:
        exception.args = _load(report.args)
    except Exception:
        exception.args = (report.text,)
    for name, packed in report.attributes.items():
        with contextlib.suppress(Exception):
            setattr(exception, name, _load(packed))
    return exception


def _rebuild(report: Report) -> BaseException:
    library = report.module.partition(".")[0]
    if library in GPU_LIBRARIES and library not in sys.modules:
        return _stand_in_for(report)(report.text)
    with contextlib.suppress(Exception):
        whole = _load(report.whole)
        if isinstance(whole, BaseException) and str(whole) == report.text:
            return whole
    with contextlib.suppress(Exception):
        return _assemble(_load(report.kind), report)
    return _stand_in_for(report)(report.text)


def _add_line(frame: re.Match[str]) -> str:
    line = linecache.getline(frame[2], int(frame[3])).strip()
    return f"{frame[0]}{frame[1]}  {line}\n" if line else frame[0]


def rebuild_exception(error: Error) -> BaseException:
    """The task's own exception, if the error has one as its output."""
    if error.code != "task_failed" or error.output is None:
        return error
    report = Report(*pickle.loads(error.output))
    exception = _rebuild(report)
    # Only this side has the lines of a notebook's cells.
    frames = _FRAME_WITHOUT_LINE.sub(_add_line, report.traceback)
    place = str(error).partition(": ")[0]
    exception.__cause__ = RemoteTraceback(f"{place}\n{frames.rstrip()}")
    return exception
