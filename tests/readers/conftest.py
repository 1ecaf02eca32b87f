"""Runs the array readers through tests/readers/read_array.c."""

import subprocess

import numpy as np
import pytest

from support import BUILD


class Reader:
    """Contents go through a file named `data`, or through a pipe. Dtypes are NumPy's."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, contents, *dtypes, is_piped=False, env=None):
        contents = contents.encode() if isinstance(contents, str) else contents
        (self.folder / "data").write_bytes(contents)
        names = [f"{np.dtype(dtype).kind}{8 * np.dtype(dtype).itemsize}" for dtype in dtypes]
        return subprocess.run(
            [BUILD / "tests/readers/read_array", "/dev/stdin" if is_piped else "data", *names],
            input=contents if is_piped else b"",
            cwd=self.folder,
            env=env or {},
            capture_output=True,
        )

    def __call__(self, contents, *dtypes, **how):
        dtypes = dtypes or ("f8",)
        done = self.run(contents, *dtypes, **how)
        assert done.returncode == 0, done.stderr.decode()
        shape, _, data = done.stdout.partition(b"\n")
        return np.frombuffer(data, dtypes[-1]).reshape([int(size) for size in shape.split()])

    def refusal(self, contents, *dtypes, **how):
        done = self.run(contents, *(dtypes or ("f8",)), **how)
        assert (done.returncode, done.stdout) == (2, b"")
        return done.stderr.decode().strip()


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)
