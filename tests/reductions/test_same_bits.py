"""One job gives the same bits however it is run."""

import pytest

from support.jobs import STREAMS, simd_paths, stream_job

pytestmark = pytest.mark.parametrize(("dist", "dtype"), STREAMS)


@pytest.fixture
def job(dist, dtype):
    return stream_job(dist, dtype)


@pytest.fixture
def expected(farcall, job):
    return farcall.json(*job, "-j1", "--threads=1", "--chunk=1e9")["result"]


def test_any_number_of_workers_and_any_chunk(farcall, job, expected):
    for workers, chunk in enumerate([65537, 999, 4097, 31, 12345, 7919, 1001], start=1):
        reply = farcall.json(*job, "-j", workers, "--chunk", chunk)
        assert reply["result"] == expected
        assert sum(w["tasks"] for w in reply["workers"]) == -(-reply["count"] // chunk)
        assert [w["id"] for w in reply["workers"] if w["tasks"]] == list(range(workers))


def test_any_number_of_threads_with_adaptive_chunks(farcall, dist, dtype):
    job = stream_job(dist, dtype, count=9_000_011)
    pools = [(1, 1), (1, 2), (2, 3), (3, 8)]
    results = [farcall.json(*job, "-j", j, "--threads", t)["result"] for j, t in pools]
    assert results == [results[0]] * len(pools)


def test_every_simd_path(farcall, job, expected):
    for path in simd_paths():
        env = {"FARCALL_SIMD": path}
        assert farcall.json("devices", "--device=cpu", env=env)["workers"][0]["simd"] == path
        assert farcall.json(*job, "-j2", "--chunk=50021", env=env)["result"] == expected


def test_mpirun(farcall, mpirun, job, expected):
    reply = farcall.json(*job, "--launcher=mpi", "-j3", "--chunk=10007")
    assert (reply["result"], len(reply["workers"])) == (expected, 3)
