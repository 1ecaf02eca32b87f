"""status and top with 1,000 workers, which the test plays over the real wire."""

import re
import resource
import struct

import pytest

from support import require, wait_until
from support.peer import JOIN, Peer, sized
from support.pools import Pools
from support.terminal import Terminal

COUNT = 1000
READY = 32


def packed(value):
    if isinstance(value, dict):
        return bytes([0x80 | len(value)]) + b"".join(
            packed(k) + packed(v) for k, v in value.items()
        )
    if isinstance(value, str):
        return bytes([0xD9, len(value.encode())]) + value.encode()
    return b"\xd3" + struct.pack(">q", value)


@pytest.fixture
def crowd(farcall, tmp_path):
    """A pool whose mpirun starts nothing, and a supervisor and an executor for each of its
    workers."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    require(limits[1] > 3 * COUNT, f"needs {3 * COUNT} open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    (tmp_path / "mpirun").write_text("#!/bin/sh\nexec sleep 120\n")
    (tmp_path / "mpirun").chmod(0o755)
    pools, peers = Pools(farcall), []
    flags = ("--launcher=mpi", "-j", COUNT, "--listen=127.0.0.1", "--heartbeat-timeout=10m")
    pools.output("up", *flags, "--no-wait", env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    _, key, _, port, *_ = (pools.home / "pools/default/ticket").read_text().split()

    def connect(kind, worker, body):
        peer = Peer(("127.0.0.1", int(port)), bytes.fromhex(key)).prove()
        fields = b"".join(map(packed, (kind, worker, 1, 0, 0, 0, body)))
        peer.socket.sendall(peer.first_frame(sized(b"\x97" + fields)))
        peers.append(peer)
        return peer

    try:
        for worker in range(COUNT):
            host = f"\x1b[2Jrack-{worker // 64}-compute-{worker // 4:03}.example.org"
            supervisor = connect(JOIN, worker, {"host": host, "node": host, "pid": worker + 1})
            assert supervisor.socket.recv(1), "it should be told to start its executor"
            gpu = {"name": "NVIDIA RTX 6000 Ada Generation", "memory": 48 << 30}
            connect(READY, worker, {"device": "gpu", "gpu": gpu})
        wait_until(lambda: pools.all()["default"]["gpus"] == COUNT)
        yield
    finally:
        for peer in peers:
            peer.socket.close()
        farcall("down")
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_thousand_workers_fit_and_scroll(farcall, machine, crowd, tmp_path):
    row = r" +\?\[2Jra~ute-(\d+) +RTX 6000 ~Generation +48G +0% +- +idle"
    text = farcall("status").stdout
    assert re.fullmatch(r"([ -~]{0,80}\n)+", text)
    assert re.findall(rf"^(\d+){row}$", text, re.M) == [
        (str(worker), f"{worker // 4:03}") for worker in range(COUNT)
    ], text[:400]
    assert "1000 workers: 1000 idle" in text.splitlines()[-2], "the summary should stay in sight"

    terminal = Terminal(machine, tmp_path, [farcall.path, "top"], rows=24)
    terminal.expect(rf"\Apool .*1000 idle(.|\n)*^18{row}\nq quits.* rows 1-19 of 1000\Z")
    terminal.press("End")
    terminal.expect(rf"\Apool .*1000 idle(.|\n)*^999{row}\nq quits.* rows 982-1000 of 1000\Z")
    terminal.resize(80, 10)
    terminal.expect(r"\Apool(.|\n)*rows 982-986 of 1000\Z")
    terminal.press("End", "PPage")
    terminal.expect(r"rows 991-995 of 1000\Z")
    terminal.press("q")
    assert terminal.exit_status() == 0
