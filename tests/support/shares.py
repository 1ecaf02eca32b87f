"""Tasks that note what they were given, and a check of those notes against what the nodes have."""

from collections import Counter
from typing import NamedTuple

from support import wait_until
from support.sites import script
from support.slurm import lines

# usage: use NAME GPUS [COMMAND...]. GPUS is how much of each of its GPUs it has asked for. A plain
# task has no FARCALL_GPUS. Each note is one short write, so the file has them in their true order.
USE = """
name=$1 part=$2; shift 2
note="$name ${RANK:-0} $(hostname) ,${FARCALL_GPUS-$CUDA_VISIBLE_DEVICES} $part $OMP_NUM_THREADS"
echo "begin $note" >>"${0%/*}/notes"
"$@"; status=$?
echo "end $note" >>"${0%/*}/notes"
exit $status
"""

# usage: gate PATH. It ends once that exists.
GATE = 'until [ -e "$1" ]; do sleep 0.02; done'


class Note(NamedTuple):
    event: str
    name: str
    rank: int
    host: str
    gpus: list
    part: float
    cpus: int


class Shares:
    """Makes the lines of a task file, whose commands write their notes in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.use = script(folder / "use", USE)
        self.gate = script(folder / "gate", GATE)

    def task(self, name, *command, needs=None, **keys):
        part = min((needs or {}).get("gpus", 1), 1)
        return {"id": name, "exec": [self.use, name, part, *command], "needs": needs, **keys}

    def held(self, name, gate=None, **keys):
        """A task that runs until it, or the gate that it names, is released."""
        return self.task(name, self.gate, self.folder / f"{gate or name}.open", **keys)

    def release(self, *names):
        for name in names:
            (self.folder / f"{name}.open").touch()

    def notes(self):
        def read(event, name, rank, host, gpus, part, cpus):
            gpus = [gpu for gpu in gpus.split(",") if gpu]
            return Note(event, name, int(rank), host, gpus, float(part), int(cpus))

        return [read(*line.split()) for line in lines(self.folder / "notes")]

    def begun(self):
        return [note.name for note in self.notes() if note.event == "begin"]

    def ended(self):
        return [note.name for note in self.notes() if note.event == "end"]

    def await_begun(self, *names):
        wait_until(lambda: not Counter(names) - Counter(self.begun()), 60, f"{names} to begin")

    def check(self, cpus):
        """No GPU was ever over its share, and no host over so many cores."""
        used_gpus, used_cpus = Counter(), Counter()
        for note in self.notes():
            sign = 1 if note.event == "begin" else -1
            used_cpus[note.host] += sign * note.cpus
            assert used_cpus[note.host] <= cpus, note
            for gpu in note.gpus:
                used_gpus[note.host, gpu] += sign * note.part
                assert used_gpus[note.host, gpu] <= 1, note
