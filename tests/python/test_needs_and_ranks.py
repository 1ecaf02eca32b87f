"""Functions that have needs or ranks."""

import os

import pytest

import farcall
from support.scripts import script

POOL = {"launcher": "local", "device": "cpu", "workers": 2, "threads": 2}


@script
def test_ranks_give_a_list_and_can_meet():
    import socket

    def meet(base):
        address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        if os.environ["RANK"] == "0":
            with socket.create_server(address) as server:
                return base + int(server.accept()[0].recv(1))
        while True:
            with socket.socket() as connection:
                if connection.connect_ex(address) == 0:
                    return connection.send(b"7")

    with farcall.Pool(**POOL) as pool:
        assert pool.options(ranks=2).submit(meet, 10).result() == [17, 1]


@script
def test_a_ranks_exception_is_the_tasks():
    import time

    def fail_on_one():
        if os.environ["RANK"] == "1":
            raise KeyError("rank one")
        time.sleep(100)

    with farcall.Pool(**POOL) as pool, pytest.raises(KeyError, match="rank one"):
        pool.options(ranks=2).submit(fail_on_one).result()


@script
def test_an_interpreter_is_kept_for_the_same_grant_only():
    def look():
        return os.getpid(), os.environ["OMP_NUM_THREADS"], os.environ.get("RANK")

    with farcall.Pool(**POOL) as pool:
        three = pool.options(needs={"cpus": 3})
        first, again = three.submit(look).result(), three.submit(look).result()
        [ranked] = pool.options(needs={"cpus": 1}, ranks=1).submit(look).result()
        with pytest.raises(farcall.Error, match="--mpi is for commands"):
            pool.options(ranks=2, mpi=True).submit(look).result()
    assert first == again
    assert (first[1:], ranked[1:]) == (("3", None), ("1", "0"))
    assert first[0] != ranked[0]


def use_gpus():
    def look():
        return os.environ["CUDA_VISIBLE_DEVICES"], farcall.worker().gpu

    with farcall.Pool(launcher="local", device="gpu", workers=2) as pool:
        both, card = pool.options(needs={"gpus": 2}).submit(look).result()
        assert (sorted(both.split(",")), "stand-in" in card) == (["0", "1"], True)
        assert pool.options(needs={"gpus": 0}).submit(look).result() == ("", None)


def test_a_function_sees_the_gpus_that_it_needs(scripts, standin):
    scripts.run(use_gpus, env=standin)


@script
def test_each_call_of_a_chunk_gives_its_own_ranks_results():
    with farcall.Pool(**POOL) as pool:
        results = pool.options(ranks=2).map(abs, [-1, -2, -3], chunksize=2)
        assert list(results) == [[1, 1], [2, 2], [3, 3]]
