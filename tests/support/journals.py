"""Reading a journal as docs/reference/journal.md describes it, with none of the product's code."""

import hashlib
import struct
from typing import NamedTuple

from support import wait_until

FIRST_JOB, WRITER, WORKERS, PROGRESS, RESULT = range(1, 6)
HEAD = struct.Struct("<IIQQQ16s8s")


class Record(NamedTuple):
    kind: int
    number: int
    part: int
    start: int
    end: int


def digest(data):
    return hashlib.blake2b(data, digest_size=16).digest()


def records(path):
    """The whole records, as far as they are written."""
    data = path.read_bytes() if path.exists() else b""
    found, start = [], data.find(b"\n") + 1
    while start + HEAD.size <= len(data):
        kind, encoded, trailing, number, part, _, check = HEAD.unpack_from(data, start)
        end = start + HEAD.size + encoded + trailing + 16
        if end > len(data):
            break
        assert check == digest(data[start : start + 48])[:8]
        assert data[end - 16 : end] == digest(data[start : end - 16])
        found.append(Record(kind, number, part, start, end))
        start = end
    return found


def count(path, kind):
    return sum(record.kind == kind for record in records(path))


def await_records(path, kind, least=1):
    wait_until(lambda: count(path, kind) >= least, 40, f"{least} of kind {kind} in {path}")


def kill(process):
    """Ends the coordinator alone, as a login node's reaper would."""
    assert process.poll() is None, process.communicate()
    process.kill()
    process.wait()


def identity_bytes(value):
    """What is hashed for a job's fingerprint. An int is unsigned, and a tuple an f64 array."""
    if isinstance(value, int):
        return struct.pack("<QQ", 3, value)
    if isinstance(value, float):
        return struct.pack("<Qd", 4, value)
    if isinstance(value, list):
        return struct.pack("<QQ", 7, len(value)) + b"".join(map(identity_bytes, value))
    if isinstance(value, tuple):
        return struct.pack(f"<5Q{len(value)}d", 9, 9, 1, len(value), 8 * len(value), *value)
    kind, data = (5, value.encode()) if isinstance(value, str) else (6, value)
    return struct.pack("<QQ", kind, len(data)) + data


def copy_for_job(source, target, identity):
    """Copies the journal of one job, whose identity differs here by a path or a library."""
    data = bytearray(source.read_bytes())
    for record in records(source):
        if record.kind in (FIRST_JOB, PROGRESS, RESULT):
            start, end = record.start, record.end
            data[start + 32 : start + 48] = digest(identity_bytes(identity))
            data[start + 48 : start + 56] = digest(data[start : start + 48])[:8]
            data[end - 16 : end] = digest(data[start : end - 16])
    target.write_bytes(data)
