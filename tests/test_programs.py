"""Runs each cmocka program once, and reports its cases and its exit status as tests."""

import re

import pytest

from support import BUILD, ROOT

# Compiling for every architecture takes minutes on a busy machine.
pytestmark = pytest.mark.timeout(300)

PROGRAMS = [
    f"{folder}/{source.stem}"
    for folder in ("unit", "fakegpu", "gpu")
    for source in sorted((ROOT / "tests" / folder).glob("test_*.c"))
]
# One process of a parallel run takes all of a program's tests, so that the program runs once.
MARKS = {program: [pytest.mark.xdist_group(program)] for program in PROGRAMS}
MARKS["gpu/test_compile"].append(pytest.mark.long)
CASES = [
    pytest.param(program, case, id=f"{program}-{case}", marks=MARKS[program])
    for program in PROGRAMS
    for case in dict.fromkeys(
        re.findall(r"cmocka_unit_test\w*\(\s*(\w+)", (ROOT / f"tests/{program}.c").read_text())
    )
]


@pytest.fixture(scope="module")
def results():
    return {}


@pytest.fixture
def result(program, results, machine, request):
    env = {} if program.startswith("unit/") else request.getfixturevalue("standin")
    if program not in results:
        results[program] = None
        results[program] = machine.run(
            [BUILD / "tests" / program],
            env=env | {"CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
            cwd=ROOT,
            errors="replace",
            timeout=280,
        )
    assert results[program], f"{program} is missing or hangs; see its first case"
    return results[program]


@pytest.mark.parametrize(("program", "case"), CASES)
def test_case(result, case):
    outcomes = set(re.findall(rf"\[ +(OK|SKIPPED|FAILED|ERROR) +\] {case}$", result.stdout, re.M))
    if outcomes == {"SKIPPED"}:
        pytest.skip("the case skipped itself")
    if not outcomes and result.returncode == 0:
        pytest.skip("the program does not run this case here")
    assert outcomes - {"SKIPPED"} == {"OK"}, result.stdout + result.stderr


@pytest.mark.parametrize("program", [pytest.param(p, marks=MARKS[p]) for p in PROGRAMS])
def test_exit_status(result):
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"[1-9]\d* test\(s\) run", result.stdout), "it ran no case"
