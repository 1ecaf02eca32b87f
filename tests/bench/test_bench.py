"""Farcall's own side of `make bench` runs and checks its answers. No figure is judged."""

import re
import sys

import pytest

from support import BUILD, ROOT, require

pytestmark = pytest.mark.long

SCRIPTS = ROOT / "scripts/bench"
MEASURES = {
    "library run trip start": ["library", "`farcall run`", "round trip", "first answer, local"],
    "python numpy": ["Python calls", "call's round trip", "Python's start", "NumPy array"],
    "shapes": ["task of 20 shapes"],
    "journal": ["`run --journal`"],
    "small sample": ["Reductions of one sample", "Points of a sweep", "`sample` of"],
    "photons bootstrap": ["Photons into", "Resamples of"],
    "exec array scaling flat": ["`exec` of `true`", "An array", "two workers", "streamed tasks"],
    "warm idle workers connections": ["detached", "idle workers", "real workers", "emulated"],
}


@pytest.fixture
def bench(machine):
    spaces = machine.run(["unshare", "--map-root-user", "--net", "--pid", "--fork", "true"])
    require(spaces.returncode == 0, f"needs new namespaces: {spaces.stderr}")

    def run(rows, build=BUILD):
        quickly = ["--quick", "--rounds", 1, "--peers", "none", "--rows", *rows.split()]
        return machine.run(
            [sys.executable, "-B", SCRIPTS / "main.py", *quickly], env={"BUILD": build}
        )

    return run


@pytest.mark.parametrize("rows", MEASURES)
def test_each_row_gives_a_figure(bench, rows):
    result = bench(rows)
    assert result.returncode == 0, result.stderr
    for measure in MEASURES[rows]:
        assert re.search(rf"^\|[^|]*{measure}[^|]*\|[^|]*\d", result.stdout, re.M), result.stdout


def test_the_slurm_row_gives_both_times(bench, cluster_script):
    result = bench("slurm")
    assert re.search(r"Slurm \| [\d,.]+ ms \| `srun true`: [\d,.]+ ms", result.stdout), (
        result.stderr
    )


def test_the_mix_is_compared_with_its_lower_bound(bench, standin):
    result = bench("mix")
    assert re.search(r"five shapes \| [\d.]+ s \| the lower bound: [\d.]+ s", result.stdout), (
        result.stderr
    )


def test_streams_are_compared_with_curand(bench, toolkit):
    result = bench("streams")
    row = r"\| uniform f32 sum \| portable( \| [\d,.]+ M/s){2} \| [\d.]+× \|"
    assert re.search(row, result.stdout), result.stdout + result.stderr
    assert re.search(r"`--engine curand`, one core \| [\d,.]+ M/s \| generate", result.stdout)
    assert result.stdout.count("One core with AVX-512") == 4


def test_a_wrong_answer_fails_the_run_and_gives_no_figure(bench, tmp_path):
    liar = tmp_path / "bin/farcall"
    liar.parent.mkdir()
    liar.write_text("""#!/bin/sh\necho '{"id":1,"status":"failed"}'\n""")
    liar.chmod(0o755)
    result = bench("exec", build=tmp_path)
    assert result.returncode == 1
    assert "exec FAILED: a task gave" in result.stderr
    assert "|" not in result.stdout
