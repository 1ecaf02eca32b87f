"""Runs the programs that test kernels/math, and checks what the compiler makes of it."""

import platform
import re

import pytest

from support import ROOT, require

VECTORISED = """
    exp exp2 expm1 log log2 log10 log1p pow sqrt cbrt hypot sin cos tan asin acos atan atan2
    sinh cosh tanh asinh acosh atanh erf erfc normcdf normcdfinv erfinv fabs floor ceil trunc round
    rint fmin fmax fdim copysign
"""
BINARY = {"pow", "hypot", "atan2", "fmin", "fmax", "fdim", "copysign"}
KERNEL_FLAGS = "-O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=off"


@pytest.mark.parametrize("program", ["accuracy", "exact", "bits"])
def test_program(machine, build, program):
    output = machine.output([build / f"tests/math/test_{program}"])
    assert re.search(r"[1-9]\d* test\(s\) run", output)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86-64 instruction sets")
@pytest.mark.parametrize(
    ("target", "vector_bytes"),
    [("-mavx2 -mfma", 32), ("-mavx512dq -mavx512vl -mfma -mprefer-vector-width=512", 64)],
    ids=["avx2", "avx512"],
)
def test_loops_vectorise(machine, tmp_path, target, vector_bytes):
    version = machine.output(["gcc", "-dumpversion"])
    require(int(version.split(".")[0]) >= 12, "needs gcc 12 or later")
    loops = {
        name + suffix: f"void loop_{name}{suffix}({real} *out, {real} *x, {real} *y) {{"
        '_Pragma("omp simd") for (int i = 0; i < 1024; i++)'
        f"out[i] = fc_{name}{suffix}({'x[i], y[i]' if name in BINARY else 'x[i]'}); }}"
        for name in VECTORISED.split()
        for real, suffix in [("double", ""), ("float", "f")]
    }
    source = tmp_path / "loops.c"
    source.write_text("\n".join(['#include "kernels/math/math.h"', *loops.values(), ""]))
    flags = [*KERNEL_FLAGS.split(), *target.split(), f"-I{ROOT}", "-fopt-info-vec=stdout"]
    report = machine.output(["gcc", *flags, "-S", source, "-o", tmp_path / "loops.s"])
    lines = re.findall(rf"loops\.c:(\d+):.*loop vectorized using {vector_bytes} byte", report)
    assert [name for line, name in enumerate(loops, 2) if str(line) not in lines] == []
