"""The `farcall` command of a wheel, which hands over to the program in the package."""

import os
import shlex
import signal
import sys


def _original_environment() -> dict[bytes, bytes]:
    """Python may have set LC_CTYPE for itself, which must not reach the user's commands."""
    environment = dict(os.environb)
    with open("/proc/self/environ", "rb") as file:
        if b"\0LC_CTYPE=" not in b"\0" + file.read():
            environment.pop(b"LC_CTYPE", None)
    return environment


def main() -> None:
    package = os.path.dirname(os.path.abspath(__file__))
    program = os.path.join(package, "native", "bin", "farcall")
    environment = _original_environment()
    # So that `call model.py:predict` works in an environment that is not activated.
    interpreter = shlex.join([sys.executable, "-u", os.path.join(package, "_start.py")])
    environment.setdefault(b"FARCALL_CALL_PY", os.fsencode(interpreter))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [program, *sys.argv[1:]], environment)
