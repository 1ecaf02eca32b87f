"""The check of the code's structure, which `make lint` runs, finds each kind of fault."""

import sys

import pytest

from support import ROOT


def calling(name, *others):
    declared = "".join(f"void {other}(void);\n" for other in others)
    return declared + f"void {name}(void) {{ {' '.join(f'{other}();' for other in others)} }}\n"


def ring(size):
    return {f"launcher/core/f{k}.c": calling(f"f{k}", f"f{(k + 1) % size}") for k in range(size)}


GOOD = ring(6) | {
    "launcher/client/pool.c": calling("pool", "f0", "helper"),
    "launcher/providers/slurm/srun.c": 'const char *name = "SLURM_JOB_ID";',
    "launcher/cli/help.c": 'const char *help = "In a job, SLURM_JOB_ID is set. See squeue.";',
    "proto/helper.c": calling("helper"),
}
FAULTS = {
    "lies above it": {"launcher/options/bad.c": calling("bad", "pool")},
    "uses pool of": {"worker/bad.c": calling("bad", "pool")},
    "7 files form one knot": ring(7),
    "none of the folders": {"launcher/misc/bad.c": calling("bad")},
    '"SLURM_NTASKS" belongs': {"launcher/cli/bad.c": 'const char *name = "SLURM_NTASKS";'},
    '"scancel" belongs': {"worker/bad.c": 'const char *words[] = {"scancel", "1"};'},
}


@pytest.mark.parametrize("fault", ["", *FAULTS])
def test_only_a_fault_fails_the_check(machine, tmp_path, fault):
    files = GOOD | FAULTS.get(fault, {})
    for name, text in files.items():
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        machine.output(["cc", "-c", path, "-o", path.with_suffix(".o")])
    check = [sys.executable, ROOT / "scripts/check_structure.py", ".", *files]
    done = machine.run(check, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == ((1, 1) if fault else (0, 0))
    assert fault in done.stderr
