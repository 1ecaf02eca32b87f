import numpy as np
import pytest

from support.studies import OPENING


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def kernel(tmp_path):
    """Writes a kernel, and gives the option that names it. `body` is its line 4."""

    def write(declarations, body, name="kernel.c"):
        text = f"#include <farcall/kernel.h>\n{declarations}\n{OPENING}\n{body}\n}}\n"
        (tmp_path / name).write_text(text)
        return f"--kernel={name}"

    return write


@pytest.fixture
def reduce(farcall):
    """Runs a reduction on a CPU, and gives its whole reply."""
    return lambda *job: farcall.json("reduce", *job, "--device=cpu", timeout=100)


@pytest.fixture
def samples(farcall):
    """Gives the rows that `sample` writes."""

    def run(*job):
        farcall.json("sample", *job, "--device=cpu", "-o", "samples.npy", timeout=100)
        return np.load("samples.npy").astype(np.float64)

    return run


@pytest.fixture
def refusal(farcall):
    """Gives the error of a reduction that is bad input."""

    def run(*job, command="reduce"):
        done = farcall(command, *job, "--count=10", "--device=cpu")
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        return done.stderr

    return run
