"""What the user sees: workers' prints, the pool's notices, commands' output and progress."""

import codecs
import contextlib
import os
import re
import sys
import threading
import time
from typing import Any, TextIO

from farcall import _library

_NOTE, _WARNING, _PRINTED = range(3)  # the library's levels
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ERASE_LINE = "\r\x1b[K"


def _write(stream: TextIO | None, text: str) -> None:
    """A stream that is closed or gone must not cost any results."""
    if stream is None:
        return
    encoding = getattr(stream, "encoding", None) or "utf-8"
    with contextlib.suppress(OSError, ValueError):
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()


class Console:
    """One pool's. Whichever thread comes first passes on what is waiting, so that all that a task
    has printed is out before its result is."""

    def __init__(self, options: _library.Handle) -> None:
        self._notices, descriptor = _library.new_notices(options)
        self.descriptors = [descriptor]
        self._output: _library.Handle | None = None
        self._decoders = {
            name: codecs.getincrementaldecoder("utf-8")("replace") for name in ("stdout", "stderr")
        }
        self._lock = threading.RLock()
        self._status = ""

    def follow_commands(self, pool: _library.Handle) -> None:
        self._output, descriptor = _library.open_output(pool)
        self.descriptors.append(descriptor)

    def pass_on(self) -> None:
        with self._lock:
            notices = _library.take_notices(self._notices)
            pieces = _library.take_output(self._output) if self._output else None
            if not notices and not pieces:
                return
            status = self._status
            self.show_status("")
            for notice in notices or ():
                self._show_notice(notice["level"], notice["text"])
            for piece in pieces or ():
                if "data" in piece:
                    text = self._decoders[piece["stream"]].decode(piece["data"])
                    _write(getattr(sys, piece["stream"]), text)
            self.show_status(status)

    def say(self, text: str) -> None:
        with self._lock:
            self._show_notice(_NOTE, text)

    def show_status(self, line: str) -> None:
        """Replaces the terminal's last line. An empty one takes it away."""
        with self._lock:
            if line != self._status:
                _write(sys.stderr, _ERASE_LINE + line)
            self._status = line

    def _show_notice(self, level: int, text: str) -> None:
        if level == _PRINTED:
            _write(sys.stdout, f"{text}\n")
            return
        text = _CONTROLS.sub(lambda control: f"\\x{ord(control[0]):02x}", text)
        _write(sys.stderr, f"farcall: {'warning: ' if level == _WARNING else ''}{text}\n")


def _find_notebook_display() -> Any:
    ipython = sys.modules.get("IPython")
    is_in_kernel = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return sys.modules.get("IPython.display") if is_in_kernel else None


class Progress:
    """How far a map has come, in a terminal or a notebook, once it has lasted a second."""

    INTERVAL = 0.25
    _QUIET_SECONDS = 1.0
    _WIDTH = 20

    def __init__(self, console: Console, title: str) -> None:
        self._console = console
        self._title = title[: self._WIDTH]
        self._began = time.monotonic()
        self._due = self._began + self._QUIET_SECONDS
        self._line = ""
        self._notebook = _find_notebook_display()
        self._cell_output: Any = None
        is_watched = bool(self._notebook or (sys.stderr and sys.stderr.isatty()))
        self._is_wanted = is_watched and not os.environ.get("FARCALL_NO_PROGRESS")

    def is_due(self) -> bool:
        return self._is_wanted and time.monotonic() >= self._due

    def update(self, done: int, total: int) -> None:
        now = time.monotonic()
        self._due = now + self.INTERVAL
        bar = "#" * (self._WIDTH * done // total)
        self._line = (
            f"{self._title} [{bar:<{self._WIDTH}}] {done:,}/{total:,} in {now - self._began:.0f} s"
        )
        if self._cell_output:
            self._cell_output.update({"text/plain": self._line}, raw=True)
        elif self._notebook:
            shown = {"text/plain": self._line}
            self._cell_output = self._notebook.display(shown, raw=True, display_id=True)

    def show(self) -> None:
        if self._line and not self._notebook:
            self._console.show_status(self._line)

    def hide(self) -> None:
        """Before the caller's code runs, which may print."""
        if self._line:
            self._console.show_status("")

    def finish(self, total: int) -> None:
        if self._cell_output:
            self.update(total, total)
