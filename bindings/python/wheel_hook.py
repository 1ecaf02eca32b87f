"""Has make build the package for a wheel: the extension, the library, the worker and the command.

FARCALL_WHEEL_TREE names a folder that `make install-python` has filled already, and
FARCALL_WHEEL_PLATFORM the platforms that its programs run on. `make dist` sets both."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeBuild(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit(
                "farcall has no editable install. Run `make python`; see docs/reference/python.md."
            )
        self._scratch = tempfile.TemporaryDirectory()
        tree = os.environ.get("FARCALL_WHEEL_TREE") or self._build_tree(self._scratch.name)
        this_platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = "cp311-abi3-" + os.environ.get("FARCALL_WHEEL_PLATFORM", this_platform)
        build_data["pure_python"] = False
        build_data["force_include"][os.path.join(tree, "farcall")] = "farcall"

    def _build_tree(self, tree: str) -> str:
        # A build folder of its own, as the checkout's may be of another compiler or Python.
        settings = [f"BUILD={tree}/build", f"PREFIX={tree}", f"PYTHON_PROGRAM={sys.executable}"]
        jobs = min(len(os.sched_getaffinity(0)), 8)  # a login node's cores are not all ours
        flags = os.environ.get("CFLAGS", "-O2")
        command = ["make", "-s", f"-j{jobs}", "install-python", *settings, f"CFLAGS={flags}"]
        if subprocess.run([*command, "DESTDIR="], cwd=self.root).returncode:
            sys.exit("farcall could not be built. The wheel of `make dist` needs no compiler.")
        return tree

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
