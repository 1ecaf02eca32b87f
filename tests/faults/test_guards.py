"""What a coordinator refuses. Each test runs beside jobs, on a pool whose processes have 256 MiB of
address space and the usual 1,024 files."""

import contextlib
import json
import os
import resource
import struct

import pytest

from support import wait_until
from support.peer import (
    COORDINATOR_KEY,
    DISMISS,
    F32,
    HELLO,
    JOIN,
    Peer,
    message,
    read_to_end,
    seal,
    sized,
)
from support.processes import status
from support.proxy import Proxy
from support.slurm import lines
from support.tasks import task_lines

pytestmark = pytest.mark.unsanitized("the sanitizers need more address space than the cap")

LIMITS = ("prlimit", f"--as={256 << 20}", "--nofile=1024")
MOST_STRANGERS = 1024 // 4 + 1
REDUCTION = {"reduce": "sum", "count": 10**7, "chunk": 10**4, "seed": 42}
SUM = 4999277.372012405
JOIN_AS_WORKER_0 = message(JOIN, 0, 9, body=b"\x80")


class Pool:
    """Worker 1 runs one command throughout. Worker 0, behind the proxy, does the rest."""

    def __init__(self, farcall, folder):
        self.folder, self.proxy = folder, Proxy(folder)
        options = ("--json", "-j2", "--device=cpu", "--threads=1")
        argv = [*LIMITS, farcall.path, "run", "-", *options, "--worker-prefix", self.proxy.prefix]
        self.process = farcall.machine.popen(argv, stdin=-1, cwd=folder)
        os.mkfifo(folder / "end")
        self.submit({"on": 1, "exec": ["sh", "-c", "echo $$ >>starts; cat end"]})
        self.reduce()

    def submit(self, task):
        print(task_lines(task), end="", file=self.process.stdin, flush=True)

    def take_result(self):
        reply = json.loads(self.process.stdout.readline())
        assert reply["status"] == "ok", reply
        return reply

    @contextlib.contextmanager
    def reducing(self, retries=0):
        self.submit(REDUCTION)
        yield
        reply = self.take_result()
        assert (reply["result"], reply["retries"]) == ({"sum": SUM}, retries)

    def reduce(self):
        with self.reducing():
            pass

    def peer(self, key=None):
        return Peer(self.proxy.coordinator, key or self.proxy.key)

    def finish(self):
        """Checks that the pool still works and the command ran once, and gives the warnings."""
        self.reduce()
        (self.folder / "end").write_text("")
        self.take_result()
        output, errors = self.process.communicate(timeout=30)
        assert (self.process.returncode, output) == (0, "")
        assert len(lines(self.folder / "starts")) == 1
        return [line for line in errors.splitlines() if "warning" in line]


@pytest.fixture
def pool(farcall, tmp_path):
    pool = Pool(farcall, tmp_path)
    yield pool
    pool.proxy.close()


def changed(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def test_the_right_key_is_heard_but_takes_no_workers_place(pool):
    """So the silence in the other tests is the coordinator's doing."""
    peer = pool.peer().prove()
    reply = peer.reply_to(peer.first_frame(JOIN_AS_WORKER_0))
    assert reply == seal(peer.derive(COORDINATOR_KEY), 0, message(DISMISS))
    assert not pool.finish()


def test_a_wrong_key(pool):
    with pool.reducing():
        peer = pool.peer(changed(pool.proxy.key, 31))
        assert peer.reply_to(peer.answer) == b""
    assert not pool.finish()


def test_a_replayed_handshake(pool):
    with pool.reducing():
        for line in pool.proxy.lines:
            recorded = line.sent[line.to_coordinator]
            assert pool.peer().reply_to(recorded[: HELLO.size]) == b""
            assert pool.peer().reply_to(recorded[:4096]) == b""
        frame = pool.peer().prove().first_frame(JOIN_AS_WORKER_0)
        assert pool.peer().prove().reply_to(frame) == b""
    assert not pool.finish()


def test_any_changed_byte_of_a_handshake_or_frame(pool):
    with pool.reducing():
        for at in range(HELLO.size):
            peer = pool.peer()
            assert peer.reply_to(changed(peer.answer, at)) == b"", at
        for at in range(len(seal(pool.proxy.key, 0, JOIN_AS_WORKER_0))):
            peer = pool.peer().prove()
            frame = changed(peer.first_frame(JOIN_AS_WORKER_0), at)
            rest = bytes(256 if at < 2 else 0)  # of a frame whose size has grown
            assert peer.reply_to(frame + rest) == b"", at
    assert not pool.finish()


@pytest.mark.parametrize("end", ["to_worker", "to_coordinator"])
def test_a_byte_changed_on_a_workers_line_costs_one_retry(pool, end):
    line = pool.proxy.lines[1]
    line.change_next = getattr(line, end)
    with pool.reducing(retries=1):
        pass
    assert len(pool.finish()) <= 1


def array_of(dtype, elements):
    return b"\xc7\x0a\x02" + struct.pack("<BBQ", dtype, 1, elements)


def test_headers_that_claim_2_to_the_32_elements(pool):
    most = b"\xff" * 4
    lists_and_maps = [b"\xdd" + most, b"\xdf" + most, (b"\xdd" + most) * 1000]
    contents = [b"\xdb" + most, b"\xc6" + most, b"\xc9" + most + b"\x02"]
    trailing = [b"\xd7\x04" + struct.pack("<Q", 2**32), array_of(F32, 2**32), array_of(F32, 2**63)]
    messages = [message(JOIN, body=body) for body in lists_and_maps + contents + trailing]
    with pool.reducing():
        assert pool.peer().reply_to(most) == b""
        assert pool.peer().prove().reply_to(most) == b""
        for payload in [most, sized(b"\xdd" + most), *messages]:
            peer = pool.peer().prove()
            assert peer.reply_to(peer.first_frame(payload)) == b"", payload
    assert not pool.finish()


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], min(before[1], 4096)), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_a_thousand_silent_connections_keep_no_worker_out(pool, many_files):
    def resident_kilobytes():
        return int(status(pool.process.pid)["VmRSS"].split()[0])

    before = resident_kilobytes()
    with contextlib.ExitStack() as stack:
        with pool.reducing():
            silent = [stack.enter_context(pool.peer().socket) for _ in range(1000)]
        assert all(read_to_end(oldest) == b"" for oldest in silent[:-MOST_STRANGERS])
        assert resident_kilobytes() < before + 2000
        pool.proxy.lines[0].reset()
        wait_until(lambda: len(pool.proxy.lines) == 4)
        pool.submit({"on": 0, "exec": ["true"]})
        pool.take_result()
        assert all("reconnect" in warning for warning in pool.finish())
