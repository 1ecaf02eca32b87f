"""Usage: python _start.py [VERSION DISTINCTION FOLDER...]

The program that an executor runs as its Python interpreter. It is run by its path, and keeps to
what old Pythons have, so that one of another version can still say so. The distinction is not
read: it only makes the commands of differently prepared pools differ."""

import importlib.util
import os
import struct
import sys

DESCRIPTOR = 3
FAILURE = 18


def refuse(reason: str) -> None:
    text = reason.encode("utf-8", "replace")
    os.write(DESCRIPTOR, struct.pack("<IIQ", FAILURE, len(text), 0) + text)
    sys.exit(1)


def check_version(wanted: str) -> None:
    """Functions travel as bytecode, which changes with each minor version."""
    own = ".".join(map(str, sys.version_info[:3]))
    if own.split(".")[:2] != wanted.split(".")[:2]:
        refuse(
            f"its Python is {own} ({sys.executable}), and the caller's is {wanted}. Both must be "
            f"of one minor version: load the same on the nodes, or name it with Pool(python=...)"
        )


def import_own_package() -> None:
    """The very one that the caller has, though this Python may have another or none."""
    path = os.path.join(os.path.dirname(os.path.abspath(__file__)), "__init__.py")
    spec = importlib.util.spec_from_file_location("farcall", path)
    assert spec and spec.loader
    sys.modules["farcall"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["farcall"])


def serve() -> None:
    try:
        from farcall._server import Server
    except ImportError as missing:
        refuse(f"its Python ({sys.executable}) cannot run tasks: {missing}")
    Server().serve()


def main() -> None:
    if "FARCALL_WORKER_GPU" not in os.environ:
        sys.exit("this program is for Farcall's workers; try `farcall call model.py:predict 3`")
    if sys.argv[1:]:
        check_version(sys.argv[1])
    callers = sys.argv[3:]
    own_folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = callers + [at for at in sys.path if at not in callers and at != own_folder]
    del sys.argv[1:]
    if "farcall" not in sys.modules:
        import_own_package()
    serve()


if __name__ == "__main__":
    main()
