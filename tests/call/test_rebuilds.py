"""A long-lived executor does not keep every build of a library."""

from pathlib import Path

from support.tasks import results, task_lines

SOURCE = """
#include <unistd.h>
FARCALL_FUNCTION(who) { return fc->int64(getpid()); }
volatile char version[%d] = "version 0000";
"""


def executors_after_rebuilds(farcall, library, rebuilds):
    image = library.read_bytes()
    process = farcall.popen("run", "-", "--json", stdin=-1)
    for number in range(rebuilds):
        library.unlink()
        library.write_bytes(image.replace(b"version 0000", b"version %04d" % number))
        process.stdin.write(task_lines({"call": f"{library}:who"}))
        process.stdin.flush()
        (line,) = results(process.stdout.readline())
        assert line["status"] == "ok"
        yield line["result"]


def test_many_builds_do_not_use_up_the_descriptors(farcall, build_plugin):
    for executor in executors_after_rebuilds(farcall, build_plugin(SOURCE % 16), 300):
        assert len(list(Path(f"/proc/{executor}/fd").iterdir())) < 280


def test_large_builds_do_not_use_up_the_memory(farcall, build_plugin):
    executors = list(executors_after_rebuilds(farcall, build_plugin(SOURCE % (20 << 20)), 12))
    assert 5 < executors.count(executors[0]) < 10
