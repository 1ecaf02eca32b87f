"""Farcall's own exceptions."""

from typing import Any


class Error(Exception):
    """A failure of Farcall's, of a worker, or of a job that is no Python function.

    `code` is as the command's JSON has it, such as "timed_out" or "no_gpu". `output` is what the
    job left, such as a failed command's exit status and text, or None."""

    __module__ = "farcall"

    def __init__(self, message: str, code: str = "task_failed", output: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.output = output


class DeviceHandleError(Error):
    """A result held something that means nothing off its GPU's host, such as a stream."""

    __module__ = "farcall"

    def __init__(self, message: str, code: str = "device_handle") -> None:
        super().__init__(message, code)


class RemoteTraceback(Exception):
    """The cause of an exception that was raised on a worker. Its text is the traceback there."""
