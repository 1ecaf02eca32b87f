"""`farcall sample`: the file's contents, and what is on the disk when a run goes wrong."""

import ctypes
import math
import mmap
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from support import curand, require, wait_until

NO_UNNAMED_FILES = """\
#define _GNU_SOURCE
#include <errno.h>
#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, int mode) {
    errno = EOPNOTSUPP;
    return (flags & O_TMPFILE) == O_TMPFILE ? -1 : syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
"""


def sample(farcall, path, *flags, **options):
    reply = farcall.json("sample", "-o", path, *flags, **options)
    values = np.load(path)
    assert reply["result"]["shape"] == list(values.shape)
    assert reply["result"]["bytes"] == path.stat().st_size
    return values


def written_bytes(process, folder):
    """The size of the file that the process has open in the folder, with a name or without."""
    try:
        handles = list(Path(f"/proc/{process.pid}/fd").iterdir())
        return sum(h.stat().st_size for h in handles if h.readlink().is_relative_to(folder))
    except FileNotFoundError:
        return 0


def start_slow_run(farcall, path, **options):
    process = farcall.popen("sample", "-o", path, "--count=1e8", "--chunk=10", **options)
    wait_until(lambda: written_bytes(process, path.parent) > 1000, what="the first samples")
    return process


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_uniforms_are_curands(farcall, toolkit, tmp_path, dtype):
    flags = ["--dtype", dtype, "--seed=7", "--offset=3", "--count=2500001", "-j3"]
    values = sample(farcall, tmp_path / "a b.npy", *flags)
    expected = curand.generate(toolkit, "philox", "uniform", dtype, 7, 2500004)[3:]
    assert values.dtype == expected.dtype
    assert np.array_equal(values, expected)


@pytest.mark.sanitized
def test_it_holds_what_reduce_reduces(farcall, tmp_path):
    flags = ["--dist=lognormal", "--stddev=2", "--offset=2^50", "--count=300001"]
    values = sample(farcall, tmp_path / "a.npy", *flags, "--threads=3")
    assert farcall.json("reduce", "sum", *flags)["result"]["sum"] == math.fsum(values.tolist())


@pytest.mark.parametrize(("dist", "dtype"), [("normal", "f32"), ("lognormal", "f64")])
def test_the_cuda_path_writes_the_same_file(farcall, standin, tmp_path, dist, dtype):
    flags = ["--dist", dist, "--dtype", dtype, "--mean=1", f"--offset={2**64 - 50002}"]
    flags += ["--count=50001"]
    env = standin | {"FAKEGPU_LOG": tmp_path / "log"}
    cut = ["--device=gpu", "-j2", "--chunk=16667"]
    on_cuda = sample(farcall, tmp_path / "gpu.npy", *flags, *cut, env=env)
    assert on_cuda.tobytes() == sample(farcall, tmp_path / "cpu.npy", *flags).tobytes()
    assert (tmp_path / "log").read_text().count(" launch") >= 3


def test_a_faulty_gpu_writes_nothing(farcall, standin, tmp_path):
    env = standin | {"FAKEGPU_FAULT": "corrupt"}
    job = ["sample", "-o", tmp_path / "a.npy", "--count=100", "--dist=normal", "--device=gpu"]
    result = farcall(*job, env=env)
    assert result.returncode == 3
    assert "other samples than the CPU" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.unsanitized("it measures memory")
def test_memory_does_not_grow_with_the_file(farcall, tmp_path):
    path = tmp_path / "a.npy"
    limit = (96 << 20,) * 2
    job = ["sample", "-o", path, "--count=6e7", "--chunk=6e7", "--threads=1"]
    farcall.json(*job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, limit))
    last = farcall.json("reduce", "sum", "--count=1", "--offset=59999999")["result"]["sum"]
    assert np.load(path, mmap_mode="r")[-1] == last
    path.unlink()


def cached_share(path, start, size):
    """The part of this range of a file that is in the page cache."""
    pages = np.zeros(size // mmap.PAGESIZE, np.uint8)
    data = np.memmap(path, np.uint8, "r", start, (size,))
    arguments = (data.ctypes.data, size, pages.ctypes.data)
    assert ctypes.CDLL(None).mincore(*map(ctypes.c_void_p, arguments)) == 0
    return (pages & 1).mean()


def test_a_large_file_does_not_fill_the_page_cache(farcall, tmp_path):
    path, mebibyte = tmp_path / "a.npy", 1 << 20
    with open(path, "wb", buffering=0) as plain:
        plain.write(bytes(mebibyte))
        os.fsync(plain.fileno())
        os.posix_fadvise(plain.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if cached_share(path, 0, mebibyte):
        pytest.skip("this file system keeps its files in memory")
    farcall.json("sample", "-o", path, "--count=2^25", "-j1")
    assert cached_share(path, 8 * mebibyte, 16 * mebibyte) < 0.5
    path.unlink()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_the_earlier_file(farcall, tmp_path, ending):
    path = tmp_path / "a.npy"
    path.write_text("earlier")
    process = start_slow_run(farcall, path)
    process.send_signal(ending)
    assert process.wait(30) in (128 + ending, -ending)
    assert path.read_text() == "earlier"
    assert ending == signal.SIGKILL or list(tmp_path.iterdir()) == [path]


def test_a_file_system_with_no_unnamed_files(farcall, machine, tmp_path):
    shim, path = tmp_path / "shim.so", tmp_path / "like nfs/a.npy"
    machine.output(["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=NO_UNNAMED_FILES)
    path.parent.mkdir()
    earlier = sample(farcall, path, "--count=10", env={"LD_PRELOAD": shim})
    process = start_slow_run(farcall, path, env={"LD_PRELOAD": shim})
    assert len(list(path.parent.glob("farcall-*.part"))) == 1
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert list(path.parent.iterdir()) == [path]
    assert np.array_equal(np.load(path), earlier)


def test_a_write_that_fails_is_reported_and_leaves_nothing(farcall, tmp_path):
    process = start_slow_run(farcall, tmp_path / "a.npy")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    assert process.wait(30) == 1
    assert f"error: cannot write '{tmp_path}/a.npy': File too large" in process.stderr.read()
    assert not list(tmp_path.iterdir())


def test_replacing_follows_a_link_and_keeps_the_mode(farcall, tmp_path):
    target, link = tmp_path / "target.npy", tmp_path / "link.npy"
    target.touch(0o600)
    link.symlink_to(target.name)
    result = farcall("sample", "-o", link.name, "--count=1", cwd=tmp_path)
    assert result.stdout == "link.npy: 1 f32 samples, 132 B\n"
    assert link.is_symlink()
    assert np.load(target).shape == (1,)
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "name a file"),
        (["-o", "-"], "standard output will not do"),
        (["-o", "nowhere/a.npy"], "its folder does not exist"),
        (["-o", "a.csv"], "End the name in .npy"),
        (["-o", "."], "it is a folder"),
        (["-o", "pipe"], "not a regular file"),
        (["-o", "x" * 300], "File name too long"),
        (["-o", "a.npy", "--count=2^62"], "would take 18.4 EB, but the free space there is"),
        (["-o", "a.npy", "--until-stderr=1"], "does not apply"),
    ],
)
def test_a_file_that_cannot_be_written_is_refused_before_launching(farcall, tmp_path, flags, words):
    os.mkfifo(tmp_path / "pipe")
    result = farcall("sample", "--count=10", "--setup", "touch launched", *flags, cwd=tmp_path)
    assert result.returncode == 2
    assert words in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]


def test_a_file_size_limit_is_met_before_launching(farcall, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    result = farcall("sample", "-o", tmp_path / "a.npy", "--count=1e6", preexec_fn=limit)
    assert result.returncode == 2
    assert "would take 4 MB, but `ulimit -f` allows 1 MB" in result.stderr


@pytest.mark.parametrize("locked", ["folder", "file"])
def test_permissions_are_respected(farcall, machine, tmp_path, locked):
    path = tmp_path / "a.npy"
    path.write_text("earlier")
    (tmp_path if locked == "folder" else path).chmod(0o500)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    require(machine.run([*unprivileged, "true"]).returncode == 0, "root cannot drop its powers")
    result = machine.run([*unprivileged, farcall.path, "sample", "-o", path, "--count=1"])
    assert result.returncode == 2
    assert "Permission denied" in result.stderr
    assert path.read_text() == "earlier"
