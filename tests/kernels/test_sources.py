"""Kernel files, expressions and parameters as users write them, right and wrong."""

import os

import pytest

from support import ROOT

DRAW = "farcall_uniform(rng)"
EUROPEAN = ROOT / "examples/european.c"


def total(farcall, *args, **options):
    return farcall.json("reduce", "sum", "--count=10", "--device=cpu", *args, **options)["result"]


def refusal(farcall, *args, **options):
    """Starting a worker would exit 3, so exit 2 shows that none was asked for."""
    result = farcall("reduce", "sum", "--count=10", "--setup=exit 1", *args, **options)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("newline", "encoding"),
    [("\r\n", "utf-8-sig"), ("\r", "latin-1"), ("\r\n", "utf-16"), ("\n", "utf-8")],
)
def test_any_editors_file_works(farcall, kernel, newline, encoding):
    before = "#define TWICE(a) \\ \n (2 * /* é\n */ (a)) // größer '"
    path = kernel("out->x =\xa0TWICE(21); /* 5 µm */", before, name='my "é" files/a b.c')
    text = path.read_text().replace("\xa0", " " if encoding == "latin-1" else "\xa0")
    path.write_bytes(text.rstrip().replace("\n", newline).encode(encoding))
    assert total(farcall, "--kernel", path) == {"x": {"sum": 420}}


def test_includes_are_found_beside_their_includer(farcall, kernel, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/a.h").write_text('#pragma once\n#include "b.h"\nstatic const int a = b + 1;')
    (tmp_path / "lib/b.h").write_text(
        '\ufeff#ifndef B\r\n#define B\r\n#include "a.h"\r\nenum { b = 4 };\r\n#endif\r\n'
    )
    before = (
        '#include "../lib/a.h"\n #  include "../lib/./a.h"\n#include "../lib/b.h"\n'
        '// #include "gone.h"\n#ifdef NEVER\n#include "gone.h"\n#include "../lib/b.h"\n#endif'
    )
    path = kernel("out->x = a;", before, name="src/k.c")
    assert total(farcall, "--kernel", path, cwd="/") == {"x": {"sum": 50}}

    assert f"{kernel('out->x = oops;', before, name='src/k.c')}:12:" in refusal(
        farcall, "--kernel", path
    )
    (tmp_path / "lib/b.h").write_text("\n\nint b = ;\n")
    assert "lib/b.h:3:" in refusal(farcall, "--kernel", path)


@pytest.mark.parametrize(
    ("before", "body", "line", "words"),
    [
        ("", "out->x = 1 +;", 5, "error"),
        ("", "out->y = 1;", 5, "error"),
        ("#define OPEN {", "if (1) { out->x = '}';", 4, "never closed"),
        ("static double one(void) { return 1;", "", 3, "never closed"),
        ("", "out->x = j0(0.5);", 5, "the math of <farcall/kernel.h>"),
        ("", "long double wide = 1; out->x = wide;", 5, "long double"),
        ('#include "gone.h"', "", 3, "gone.h: No such file"),
        ("#include <pthread.h>", "", 3, "cannot include pthread.h"),
        ("/* open", "", 3, "no end"),
        ("FARCALL_PARAMS(a, a);", "", 3, "'a' twice"),
        ("FARCALL_PARAMS(double a);", "", 3, "plain names"),
        ("", f"out->x = {DRAW} - {DRAW};", 5, "two draws"),
        ("#define GAP(a) ((a) - (a))", f"out->x = GAP({DRAW});", 5, "two draws"),
    ],
)
def test_a_fault_is_refused_with_its_line(farcall, kernel, before, body, line, words):
    path = kernel(body, before, name="my files/k.c")
    message = refusal(farcall, "--kernel", path)
    assert f"{path}:{line}:" in message
    assert words in message


def test_nvrtc_finds_faults_where_no_c_compiler_is(farcall, kernel, toolkit):
    env = {"FARCALL_CC": "/nowhere", "CUDA_HOME": toolkit}
    for body in ("out->x = 1 +;", "out->x = normcdf(0.5);"):
        path = kernel(body)
        assert f"{path}(5)" in refusal(farcall, "--kernel", path, env=env)
    assert f"{path}:4: the '{{'" in refusal(farcall, "--kernel", kernel("{"), env=env)
    assert "two draws" in refusal(farcall, "--kernel", kernel(f"pow({DRAW}, {DRAW});"), env=env)


def test_what_is_no_kernel_is_refused(farcall, kernel, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    assert "defines no kernel" in refusal(farcall, "--kernel", tmp_path / "main.c")
    assert "No such file" in refusal(farcall, "--kernel", tmp_path / "gone.c")
    assert "Is a directory" in refusal(farcall, "--kernel", tmp_path)
    assert "limit" in refusal(farcall, "--kernel", "/dev/zero")
    assert "not C source" in refusal(farcall, "--kernel", "/bin/sh")
    linked = kernel("out->x = j0(0.5);", "double j0(double);")
    assert "uses 'j0' but does not define it" in refusal(farcall, "--kernel", linked)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--kernel", EUROPEAN, "--param=spot=1", "--param=vol=1"], "--param strike=VALUE"),
        (["--kernel", EUROPEAN, "--param=strik=1"], "'strik'; did you mean 'strike'?"),
        (["--expr=u0*scale"], "--param scale=VALUE"),
        (["--expr=u0", "--param=scale=2"], "unknown parameter 'scale'"),
        (["--expr=a", "--param=a"], "NAME=VALUE"),
        (["--expr=a", "--param=a=one"], "a=one"),
        (["--param=a=1"], "needs a --kernel"),
        (["--expr=u0", "--kernel", EUROPEAN], "not both"),
        (["--expr=u0", "--dist=normal"], "z0 to z9"),
        (["--expr=u0^2"], "pow(x, y)"),
        (["--expr=u0*0,5"], "0.5"),
        (["--expr=0<u0<0.5"], "a < x && x < b"),
        (["--expr=2*(1 >= (u0+u1) >= 0.5)"], "a < x && x < b"),
        (["--expr=u0<0.5 and u1<0.5"], "a && b"),
        (["--expr=i//2"], "floor(a/b)"),
        (["--expr=u0\u22121"], "typeset sign"),
        (["--expr=pi*u0"], "M_PI"),
        (["--expr=010*u0"], "octal"),
        (["--expr=min(u0, u1)"], "fmin(a, b)"),
        (["--expr=u10"], "u9"),
        (["--expr=(u0"], "no ')'"),
        (["--expr=u0; 1"], "one C expression"),
        (["--expr='u0'"], "has a quote"),
        (["--expr=u0 +"], "--expr:1:"),
    ],
)
def test_a_bad_option_is_named(farcall, args, words):
    assert words in refusal(farcall, *args)


def test_an_expression_is_a_kernel(farcall, kernel):
    draws = f"{DRAW}; double u1 = {DRAW}; farcall_normal(rng); double z1 = farcall_normal(rng);"
    path = kernel(f"{draws} out->x = z1 * p->k + u1;", "FARCALL_PARAMS(k);")
    as_file = total(farcall, "--kernel", path, "--param=k=-2.5")
    assert total(farcall, "--expr=z1*k + u1", "--param=k=-2.5") == as_file["x"]


def test_an_expression_is_in_doubles(farcall):
    assert total(farcall, "--expr=1/2 + (i - 100) + i%2 + 1.e1", "--offset=3") == {"sum": -815}


def test_abs_is_that_of_c_and_says_so(farcall):
    result = farcall("reduce", "max", "--count=9", "--expr=abs(-2-u0/2)")
    assert result.stdout == "2.0\n"
    assert "fabs keeps it" in result.stderr


def test_outputs_are_printed_as_a_table(farcall):
    settings = [f"--param={name}" for name in ["spot=9", "strike=4", "rate=0", "vol=0", "years=1"]]
    result = farcall("reduce", "mean,max", "--count=5", "--kernel", EUROPEAN, *settings)
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["output", "mean", "max"],
        ["price", "5.0", "5.0"],
        ["exercised", "1.0", "1.0"],
    ]


def test_a_kernel_that_keeps_state_fails(farcall, kernel):
    path = kernel("static int calls; out->x = ++calls;")
    result = farcall("reduce", "sum", "--count=1000", "--kernel", path, "--device=cpu")
    assert result.returncode == 1
    assert "wrote to a global or static variable" in result.stderr


def test_a_files_name_need_not_be_utf8(farcall, kernel):
    path = kernel("out->x = 42;", name=os.fsdecode(b"gr\xf6\xdfe.c"))
    assert total(farcall, "--kernel", path) == {"x": {"sum": 420}}


def test_comparisons_that_are_no_chain_are_kept(farcall):
    parts = ["(i>1 && i<5)", "((i<3) < (i<6))", "(i<2 ? i<1 : i>8)", "(i<<1 < 8>>1)"]
    parts += ["fmax(i<1, i>8)", "(i<2 == i<4)", "linux*unix"]
    job = ["--expr=" + "+".join(parts), "--param=linux=1", "--param=unix=0"]
    assert total(farcall, *job) == {"sum": 3 + 3 + 2 + 2 + 2 + 8}
