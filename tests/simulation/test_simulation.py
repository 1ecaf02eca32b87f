"""The core's policy under delays, crashes, partitions, faulty GPUs, scaling and restarts."""

import pytest

from support import BUILD, ROOT

PROGRAMS = BUILD / "tests/simulation"
RUNS = 2000
BROKEN_PROMISES = {
    "leases.reset": "a task never runs twice at once",
    "leases.inherited": "a task never runs twice at once",
    "quarantine.never": "a job fails only for its own reasons",
    "quarantine.hasty": "a GPU that is sound is never taken out",
    "dependencies.failed": "a job starts only after those that it needs have succeeded",
    "scaling.busy": "a worker finishes its tasks before it is given back",
    "outcomes.overlap": "a result has each unit once",
    "scheduler.cancel": "a cancelled command settles once it has ended",
    "outcomes.forgetful": "a result has each unit once",
    "scheduler.gaps": "each job settles once",
    "load.copy": "a task never runs twice at once",
    "continuing.failed": "a job fails only for its own reasons",
    "outcomes.attempts": "no two attempts have the same number",
    "holding.kept": "a holding has the results of one job",
    "holding.leaver": "each job settles once",
    "load.lent": "no GPU or core is over its share",
    "inventory.busy": "no GPU or core is over its share",
    "placing.partial": "all ranks start together or none does",
    "ranks.hasty": "a task succeeds only if all its ranks have",
    "leases.slot": "a task never runs twice at once",
    "packing.starved": "each job settles once",
    "packing.plain": "each job settles once",
    "reservation.lender": "each job settles once",
    "packing.refusal": "only a task that can never fit is refused",
    "fitting.late": "a task is kept off an allocation that ends too soon",
}


def test_every_job_settles_once_with_the_right_result(machine):
    verdict, *mishaps = machine.output([PROGRAMS / "simulate", 0, RUNS]).splitlines()
    assert verdict.startswith(f"{RUNS} runs")
    assert len(mishaps) == 31
    assert not [line for line in mishaps if int(line.split()[0]) < RUNS // 10]


@pytest.mark.parametrize("seed", [27801, 46029, 670369])
def test_a_rare_course_of_events(machine, seed):
    """A new worker beside a lost one, a long chain of waits, and a rank's lost connection."""
    assert "kept every promise" in machine.output([PROGRAMS / "simulate", seed, 1])


@pytest.mark.parametrize("bug", sorted(p.stem for p in ROOT.glob("tests/simulation/bugs/*.sed")))
def test_a_bug_that_is_planted_in_the_core_is_caught_and_replays(machine, bug):
    caught = machine.run([PROGRAMS / f"with-{bug}", 0, RUNS])
    # One bug can break several promises, and a run stops at the first that is broken.
    while caught.returncode == 1 and BROKEN_PROMISES[bug] not in caught.stdout:
        next_seed = int(caught.stdout.split()[1]) + 1
        assert next_seed < RUNS, caught.stdout
        caught = machine.run([PROGRAMS / f"with-{bug}", next_seed, RUNS - next_seed])
    assert (caught.returncode, BROKEN_PROMISES[bug] in caught.stdout) == (1, True), caught.stdout
    first, second = (machine.run(caught.stdout.split("replay: ")[1].split()) for _ in range(2))
    assert first.stdout.endswith(caught.stdout)
    assert (first.stdout, "ends: " in first.stdout or "worker 0" in first.stdout) == (
        second.stdout,
        True,
    )
