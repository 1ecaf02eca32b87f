"""A network on loopback, between one local worker and its coordinator, that a test can break."""

import contextlib
import socket
import struct
import threading

from support.sites import script


class Line:
    """One connection of the worker's, and what has passed along it."""

    def __init__(self, to_worker, to_coordinator):
        self.to_worker, self.to_coordinator = to_worker, to_coordinator
        self.sent = {to_worker: b"", to_coordinator: b""}
        self.change_next = None  # the end whose next bytes arrive with one of them changed
        self.is_one_sided = False

    def reset(self, *ends):
        """With one end, the other is told nothing."""
        self.is_one_sided = len(ends) == 1
        for end in ends or self.sent:
            with contextlib.suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RD)  # wakes the thread that reads it
            end.close()


class Proxy:
    """`prefix` is a --worker-prefix that leads worker 0 through it. Its supervisor's line is
    first."""

    def __init__(self, folder):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.ticket = folder / "ticket"
        self.prefix = script(
            folder / "detour",
            '[ "$FARCALL_RANK" = 0 ] || exec "$@"\n'
            "read -r word key first port address\n"
            f"echo $key $port >'{self.ticket}'\n"
            f'exec "$@" <<<"$word $key $first {self.listener.getsockname()[1]} $address"',
        )
        self.lines = []
        self._is_whole = threading.Event()
        self.heal()
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def key(self):
        return bytes.fromhex(self.ticket.read_text().split()[0])

    @property
    def coordinator(self):
        return ("127.0.0.1", int(self.ticket.read_text().split()[1]))

    def cut(self):
        """Holds everything back until it is healed, as TCP does across a partition."""
        self._is_whole.clear()

    def heal(self):
        self._is_whole.set()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        for line in self.lines:
            line.reset()
        self.heal()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                worker, _ = self.listener.accept()
                line = Line(worker, socket.create_connection(self.coordinator))
                self.lines.append(line)
                for ends in ((worker, line.to_coordinator), (line.to_coordinator, worker)):
                    threading.Thread(target=self._carry, args=(line, *ends), daemon=True).start()

    def _carry(self, line, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self._is_whole.wait()
                if line.change_next is target:
                    line.change_next, data = None, data[:-1] + bytes([data[-1] ^ 1])
                line.sent[target] += data
                target.sendall(data)
        self._is_whole.wait()
        if not line.is_one_sided:
            with contextlib.suppress(OSError):
                target.shutdown(socket.SHUT_WR)
