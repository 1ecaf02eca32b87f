"""The scheduler under delays, crashes, partitions, late answers, cancels and restarts."""

import pytest

from support import BUILD

SIMULATE = BUILD / "tests/simulation/simulate"
RUNS = 2000


def test_every_job_settles_once_with_the_right_result(machine):
    verdict, *mishaps = machine.output([SIMULATE, 0, RUNS]).splitlines()
    assert verdict.startswith(f"{RUNS} runs")
    assert len(mishaps) == 11
    assert not [line for line in mishaps if int(line.split()[0]) < RUNS // 10]


@pytest.mark.parametrize(
    ("bug", "promise"),
    [
        ("double-count", "each unit once"),
        ("lost-task", "settles once"),
        ("stale-journal", "each unit once"),
    ],
)
def test_a_planted_bug_is_caught_and_replays(machine, bug, promise):
    caught = machine.run([SIMULATE, 0, RUNS, bug])
    assert (caught.returncode, promise in caught.stdout) == (1, True), caught.stdout
    first, second = (machine.run(caught.stdout.split("replay: ")[1].split()) for _ in range(2))
    assert first.stdout.endswith(caught.stdout)
    assert (first.stdout, "worker 0" in first.stdout) == (second.stdout, True)
