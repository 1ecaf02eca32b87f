"""Usage: check_structure.py OBJECT_FOLDER SOURCE...

Checks the rules of docs/internals/architecture.md on which code may use which. What a file uses is
read from its object file, so it holds whatever the headers say."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

Uses = dict[Path, dict[Path, str]]  # a file, the files that it uses, and one name from each

# Each folder of launcher may use only those before it.
LAYERS = [
    *("options", "json", "arrays", "core", "store", "journal"),
    *("net", "process", "state", "providers"),
    *("call", "kernel", "jobs", "coordinator", "client", "cli"),
]
LARGEST_KNOT = 6

# A string that is one of Slurm's variables, or a command line of Slurm's. The bare names "srun" and
# "sbatch" are also those of launchers and of a command of Farcall's, and may stand after an =.
SLURM = re.compile(
    r"""
      "(SLURMD?|SRUN|SBATCH|SALLOC|SQUEUE|SINFO)_[^" ]*"
    | "(squeue|scancel|sinfo|scontrol|salloc|sacct\w*)("|\ -)
    | "(srun|sbatch)\ -
    | (?<!=\ )"(srun|sbatch)"(?=,\ *("-|NULL))
    """,
    re.VERBOSE,
)


def read_uses(objects: Path, sources: list[Path]) -> Uses:
    definers: dict[str, Path] = {}
    wanted: dict[Path, list[str]] = {source: [] for source in sources}
    for source in sources:
        command = ["nm", "--portability", "--extern-only", str(objects / source.with_suffix(".o"))]
        for line in subprocess.check_output(command, text=True).splitlines():
            name, kind = line.split()[:2]
            if kind == "U":
                wanted[source].append(name)
            else:
                definers[name] = source
    return {
        source: {definers[name]: name for name in names if name in definers}
        for source, names in wanted.items()
    }


def may_use(user: Path, used: Path) -> bool:
    if used.parts[0] in ("proto", "kernels"):
        return True
    if user.parts[0] != used.parts[0]:
        return False
    return user.parts[0] != "launcher" or LAYERS.index(used.parts[1]) <= LAYERS.index(user.parts[1])


def find_wrong_uses(uses: Uses) -> Iterator[str]:
    strays = [file for file in uses if file.parts[0] == "launcher" and file.parts[1] not in LAYERS]
    for file in strays:
        yield f"{file} is in none of the folders that LAYERS lists"
    for user in [] if strays else uses:
        for used, name in uses[user].items():
            if not may_use(user, used):
                yield f"{user} uses {name} of {used}, which lies above it"


def reach_from(start: Path, uses: Uses) -> set[Path]:
    reached, waiting = {start}, [start]
    while waiting:
        new = uses[waiting.pop()].keys() - reached
        reached |= new
        waiting += new
    return reached


def find_knots(uses: Uses) -> Iterator[str]:
    """A knot is a set of files of which each uses all the others, however indirectly."""
    reach = {file: reach_from(file, uses) for file in uses}
    knots = {tuple(sorted(other for other in reach[file] if file in reach[other])) for file in uses}
    for knot in sorted(knots):
        if len(knot) > LARGEST_KNOT:
            yield f"{len(knot)} files form one knot: {' '.join(map(str, knot))}"


def find_slurm(sources: list[Path]) -> Iterator[str]:
    for source in sources:
        if source.parts[1] == "providers":
            continue
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if found := SLURM.search(line):
                yield f"{source}:{number}: {found[0]} belongs in a providers folder"


def main(objects: str, *names: str) -> int:
    sources = [Path(name) for name in names]
    uses = read_uses(Path(objects), [source for source in sources if source.suffix == ".c"])
    faults = [*find_wrong_uses(uses), *find_knots(uses), *find_slurm(sources)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
