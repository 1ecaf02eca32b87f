"""What the command and a named pool hold stays bounded, however large or many the results are."""

import os
import sys
import time

import pytest

from support import BUILD, wait_until
from support.processes import status
from support.tasks import results, task_lines

pytestmark = [pytest.mark.long, pytest.mark.unsanitized("it measures memory")]

BULKY = f"{BUILD}/tests/call/libplugin.so:bulky"
BOUND = 256  # MiB
HISTOGRAM = ("--bins", "0:1:65536", "--count", 10)


# A process's peak starts at its parent's, and pytest's may be large. So a small parent tells it.
MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10, file=sys.stderr)
sys.exit(code)
"""


def start(farcall, *words, **options):
    return farcall.machine.popen([sys.executable, "-c", MEASURE, farcall.path, *words], **options)


def finish(process):
    """Returns its exit code, its messages and its peak in MiB."""
    *messages, peak = process.stderr.read().splitlines()
    return process.wait(), "\n".join(messages), int(peak)


def assert_bounded(process, lines):
    pieces = iter(lambda: os.read(process.stdout.fileno(), 1 << 20), b"")
    count = sum(piece.count(b"\n") for piece in pieces)
    code, messages, peak = finish(process)
    assert (code, count) == (0, lines), messages
    assert peak < BOUND


def write_tasks(tmp_path, *tasks):
    (tmp_path / "tasks").write_text(task_lines(*tasks))
    return tmp_path / "tasks"


def small_then_large(tmp_path):
    """The small ones have the scheduler send many tasks ahead."""
    sizes = [1] * 3000 + [1 << 20] * 500
    return write_tasks(tmp_path, *({"call": BULKY, "args": [size]} for size in sizes))


@pytest.mark.parametrize("is_named", [False, True], ids=["own", "named"])
def test_large_results_wait_for_a_slow_reader(farcall, pools, tmp_path, is_named):
    pool = pools.up("-j2") if is_named else None
    process = start(farcall, "run", small_then_large(tmp_path), "--json", "-j2")
    time.sleep(4)
    assert_bounded(process, 3500)
    if pool:
        assert int(status(pool["pid"])["VmHWM"].split()[0]) >> 10 < BOUND


def test_resuming_holds_few_results(farcall, tmp_path):
    words = ("run", small_then_large(tmp_path), "--json", "--journal", tmp_path / "j")
    assert_bounded(start(farcall, *words), 3500)
    process = start(farcall, *words)
    time.sleep(3)
    assert_bounded(process, 3500)
    (tmp_path / "j").unlink()


def test_results_that_wait_for_their_turn(farcall, tmp_path):
    tasks = write_tasks(
        tmp_path,
        {"call": BULKY, "args": [1, tmp_path / "go"]},
        *({"id": n, "call": BULKY, "args": [(1 << 20) + n]} for n in range(2, 402)),
        {"exec": ["touch", tmp_path / "go"], "after": list(range(2, 402))},
    )
    with (tmp_path / "out").open("w+") as out:
        process = start(farcall, "run", tasks, "--json", "-k", "-j2", stdout=out)
        code, _, peak = finish(process)
        out.seek(0)
        lines = [(line["id"], len(line["result"])) for text in out for line in results(text)]
    (tmp_path / "out").unlink()
    assert lines[1:-1] == [(n, (1 << 20) + n) for n in range(2, 402)]
    assert (code, peak < BOUND) == (0, True)


def test_keeping_the_order_does_not_fall_to_one_task_at_a_time(farcall, tmp_path):
    """The last two can end only if both run at once."""
    meet = "touch $0; until [ -e a ] && [ -e b ]; do sleep 0.02; done"
    tasks = write_tasks(
        tmp_path,
        {"exec": ["echo", "first"], "after": list(range(2, 20004))},
        *[{"call": BULKY, "args": [1]}] * 20000,
        *({"exec": ["sh", "-c", meet, name]} for name in "ab"),
    )
    process = farcall.popen("run", tasks, "-k", "-j2", cwd=tmp_path)
    wait_until(lambda: (tmp_path / "a").exists() and (tmp_path / "b").exists(), 40)
    assert process.communicate()[0].startswith('first\n2: "x"\n')


def test_many_histograms_in_a_task_file(farcall, tmp_path):
    task = {"reduce": "hist", "bins": "0:1:65536", "count": 10}
    process = start(farcall, "run", write_tasks(tmp_path, *[task] * 800), "--json", "-j2")
    time.sleep(3)
    assert_bounded(process, 800)


def test_many_histograms_in_a_sweep(farcall, tmp_path):
    sweep = ("reduce", "hist", "--expr", "a", "--param", "a=1:600:1", *HISTOGRAM, "-j2")
    assert_bounded(start(farcall, *sweep, "--json"), 600)
    process = farcall.popen(*sweep)
    process.stdout.readline()  # the table comes once all points are there
    assert int(status(process.pid)["VmHWM"].split()[0]) >> 10 < BOUND


def test_too_many_values_are_refused_before_they_are_made(farcall, tmp_path):
    (tmp_path / "tasks").write_text(f'{{"call":"{BULKY}","args":[{"[]," * 5_000_000}[]]}}\n')
    process = start(farcall, "run", tmp_path / "tasks")
    code, messages, peak = finish(process)
    assert (code, peak < 100) == (2, True)
    assert "more than 4000000 values" in messages
