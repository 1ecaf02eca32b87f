"""A worker's end of the wire, written from the protocol's page and not from the product's code."""

import contextlib
import ctypes
import functools
import hashlib
import os
import socket
import struct

from support import BUILD

HELLO = struct.Struct("<8sI32s32s")
WORKER_PROOF, COORDINATOR_PROOF, WORKER_KEY, COORDINATOR_KEY = 1, 2, 3, 4
JOIN, DISMISS = 1, 20
F32 = 8
TAG_BYTES = 16


def sized(data):
    return struct.pack("<I", len(data)) + data


def message(kind, *numbers, body=b""):
    """The kind and the numbers are below 128. The body is msgpack."""
    return sized(bytes([0x97 if body else 0x96, kind, *numbers, *[0] * (5 - len(numbers))]) + body)


def read_to_end(connection):
    """All that arrives before the other end hangs up."""
    data = b""
    with contextlib.suppress(ConnectionResetError):
        while more := connection.recv(65536):
            data += more
    return data


@functools.cache
def sodium():
    """The libsodium that the product was linked with."""
    return ctypes.CDLL(str(BUILD / "lib/libfarcall.so.0"))


def seal(key, number, payload):
    sealed = ctypes.create_string_buffer(len(payload) + TAG_BYTES)
    sodium().crypto_aead_chacha20poly1305_ietf_encrypt(
        *(sealed, None, payload, ctypes.c_ulonglong(len(payload))),
        *(None, ctypes.c_ulonglong(0), None, struct.pack("<Q4x", number), key),
    )
    return sized(sealed.raw)


class Peer:
    def __init__(self, address, key):
        self.socket = socket.create_connection(address, timeout=30)
        self._key, self._own_nonce = key, os.urandom(32)
        magic, version, self._their_nonce, _ = HELLO.unpack(self._read_hello())
        assert (magic, version) == (b"farcall\0", 1)
        self.answer = HELLO.pack(magic, version, self._own_nonce, self.derive(WORKER_PROOF))

    def _read_hello(self):
        return self.socket.recv(HELLO.size, socket.MSG_WAITALL)

    def derive(self, purpose):
        facts = bytes([purpose, 1]) + self._their_nonce + self._own_nonce
        return hashlib.blake2b(facts, digest_size=32, key=self._key).digest()

    def prove(self):
        self.socket.sendall(self.answer)
        assert HELLO.unpack(self._read_hello())[3] == self.derive(COORDINATOR_PROOF)
        return self

    def first_frame(self, payload):
        return seal(self.derive(WORKER_KEY), 0, payload)

    def reply_to(self, data):
        """Sends the bytes, and gives all that comes back before the coordinator hangs up."""
        with self.socket:
            self.socket.sendall(data)
            return read_to_end(self.socket)
