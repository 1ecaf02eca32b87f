"""A short run of each fuzz target, from its seeds. `make fuzz` does the long ones."""

import pytest

from fuzz import runner
from support.sanitizers import sanitized_program

# Executions for about a second, and two thirds of the edges that they reach with clang 14. A target
# that falls below that has lost its way to its parsers.
BUDGETS = {
    "cache": (2000, 60),
    "clients": (500, 600),
    "journal": (300, 900),
    "sheet": (3000, 100),
    "shell": (2000, 300),
    "code": (2000, 410),
    "npy": (3000, 230),
    "options": (2000, 690),
    "slurm": (3000, 260),
    "state": (5000, 500),
    "table": (3000, 410),
    "tasks": (2000, 780),
    "values": (10_000, 420),
    "wire": (10_000, 230),
}


@pytest.mark.parametrize("target", runner.TARGETS)
def test_a_short_run_is_clean(tmp_path, target):
    sanitized_program(f"tests/fuzz/fuzz_{target}")
    executions, edges = BUDGETS[target]
    flags = ["-seed=1", f"-runs={executions}", "-reload=0", "-print_funcs=0"]
    outcome = runner.fuzz(target, tmp_path, *flags)
    assert outcome.is_clean, outcome.complaint
    assert outcome.executions >= executions
    assert outcome.edges >= edges
