"""`make bench-gpu` runs on the stand-in driver, with NumPy in the place of a GPU's framework."""

import re
import sys

import pytest

from support import ROOT
from support.curand import with_device_generator

pytestmark = pytest.mark.timeout(400)

NUMPY_AS_TORCH = """
from numpy import exp, float32, float64, random
generator = random.default_rng(1)
def rand(shape, dtype, device): return generator.random(shape, dtype)
def randn(shape, dtype, device): return generator.standard_normal(shape, dtype)
"""
CUPY_WITH_WRONG_NORMALS = """
from types import SimpleNamespace as Names
from numpy import exp, random as real
state = Names(random_sample=real.default_rng(1).random, standard_normal=real.default_rng(2).random)
random = Names(RandomState=lambda seed, method: state)
cuda = Names(curand=Names(CURAND_RNG_PSEUDO_PHILOX4_32_10=0))
"""


@pytest.mark.long
def test_each_side_gives_figures_unless_its_answers_are_wrong(machine, standin, tmp_path):
    (tmp_path / "torch.py").write_text(NUMPY_AS_TORCH)
    (tmp_path / "cupy.py").write_text(CUPY_WITH_WRONG_NORMALS)
    command = [sys.executable, "-B", ROOT / "scripts/bench/gpu.py", "--quick", "--rounds=1"]
    env = with_device_generator(standin) | {"PYTHONPATH": tmp_path}
    done = machine.run([*command, "--peers", "cupy", "torch"], env=env, timeout=380)
    assert done.returncode == 1
    assert "CuPy FAILED: its normal f32 sum has the mean" in done.stderr
    assert "NOT a GPU" in done.stdout
    assert "| Farcall | By hand | PyTorch |" in done.stdout
    for work in ("normal f64 sum", "pi kernel", "european kernel", "asian f32 kernel"):
        assert re.search(rf"^\| {work}( \| [\d.e-]+){{3}} \|$", done.stdout, re.M), done.stdout
    for measure in ("Points of a European sweep", "Asian paths", "`sample`", "64 cells"):
        assert re.search(rf"^\| {measure}[^|]*\| \d", done.stdout, re.M), done.stdout
