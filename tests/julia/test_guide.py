"""The guide's Julia page, on this machine. test_julia.py has the cluster's tests."""

import re

import pytest

from support import ROOT

pytestmark = [pytest.mark.long, pytest.mark.timeout(900), pytest.mark.xdist_group("julia")]


def test_the_guides_script(julia, machine, standin):
    [text] = re.findall(
        r"```julia\n(.*?)```", (ROOT / "docs/guide/julia.md").read_text(), re.DOTALL
    )
    command = [*julia.command, "-e", text.replace('partition="a100", ', "")]
    first, _, last = machine.output(command, env=julia.env | standin, timeout=300).splitlines()
    assert [first, last] == re.findall(r"  # (.*)", text)
