"""Real processes through one fault of each kind. `make chaos` plays many such rounds."""

import os
import time
from random import Random

import pytest

from chaos.faults import FAULTS
from chaos.work import PATIENCE, Work
from support import wait_until
from support.slurm import state_files

FIRST_SEED = int(os.environ.get("CHAOS_FIRST_SEED", "1"))
ROUNDS = int(os.environ.get("CHAOS_ROUNDS", "1"))


@pytest.mark.timeout(5 * PATIENCE)
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS))
@pytest.mark.long
def test_no_result_is_wrong_lost_or_doubled(cluster, standin, tmp_path, record_property, seed):
    random, counts = Random(seed), {}
    work = Work(cluster, tmp_path, steps=len(FAULTS) + 1)
    try:
        for fault in random.sample(FAULTS, len(FAULTS)):
            work.await_step()
            time.sleep(random.uniform(0, 0.1))
            work.note(fault.__name__)
            fault(work, random)
            counts[f"faults: {fault.__name__.replace('_', ' ')}"] = 1
            work.release_step()
        work.finish()
        cluster.wait_until_empty(PATIENCE)
        wait_until(lambda: not cluster.processes(), PATIENCE, "the last process to end")
        assert not state_files(cluster)
    except BaseException:
        print(work.story(), cluster.processes(), sep="\n")
        work.coordinator.terminate()
        raise
    counts["results, all right"] = len(work.tasks)
    counts["runs of a command after its first"] = sum(len(t) - 1 for t in work.attempts().values())
    counts["checkpoints on a warning"] = len(work.checkpoints("USR1"))
    counts["checkpoints on SIGTERM"] = len(work.checkpoints("TERM"))
    record_property("chaos", counts)
