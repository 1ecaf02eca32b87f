"""Finding what is wrong with a kernel: --check, the sample of a crash or hang, and warnings."""

import re
import shlex
import shutil

import numpy as np
import pytest

from support import BUILD, ROOT, require

TABLE = "static const double table[4] = {1, 2, 3, 4};"
PAST_THE_END = "out->x = table[(int)(4 * farcall_uniformf(rng))];"
CPU = ("--device=cpu", "-j1", "--threads=2")


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    require(shutil.which(request.param), f"needs {request.param}")
    return {"FARCALL_CC": request.param}


def failure(farcall, *args, **options):
    """The error of a reduction that fails, and the command that it offers."""
    done = farcall("reduce", "sum", *args, **options)
    assert done.returncode == 1, done.stderr
    message = done.stderr[done.stderr.index("farcall: error: ") :]
    error, _, command = message.partition("\n  ")
    return error, command.strip()


def replay(machine, command, env=None, **options):
    path = {"PATH": f"{BUILD}/bin:{machine.environment['PATH']}"}
    return machine.run(["bash", "-c", command], env=path | (env or {}), **options)


def test_check_finds_the_draw_that_is_exactly_one(farcall, machine, kernel, compiler):
    path = kernel(PAST_THE_END, TABLE, name="my files/k.c")
    job = ["--kernel", path, "--check", "--offset=50800000", *CPU]
    error, command = failure(farcall, *job, "--count=2e5", env=compiler)
    assert f"{path}:5: index 4 is out of range for " in error
    assert "in sample 50893511." in error
    assert farcall("reduce", "sum", *job, "--count=93511", env=compiler).returncode == 0
    assert error in replay(machine, command, compiler).stderr


FAULTS = [
    ("int a[3] = {0}; out->x = a[-one];", "index -1 is out of range"),
    ("double m[2][3] = {{0}}; out->x = m[0][3 * one];", "index 3 is out of range"),
    ("struct { double a[2]; } s = {{0}}, *t = &s; out->x = t->a[2 * one];", "index 2 is out"),
    ("out->x = one + INT_MAX;", "1 + 2147483647 overflows 'int'"),
    ("out->x = INT_MIN - one;", "-2147483648 - 1 overflows 'int'"),
    ("out->x = (LONG_MAX - one) * 2;", "9223372036854775806 * 2 overflows 'long"),
    ("int least = INT_MIN * one; out->x = -least;", "-(-2147483648) overflows 'int'"),
    ("out->x = 7 % (one - 1);", "the integer 7 is divided by zero"),
    ("out->x = 1U << 32 * one;", "a shift by 32 is out of range for the 32 bits"),
    ("out->x = one << 31;", "1 << 31 overflows 'int'"),
    ("out->x = -one << 2;", "-1 << 2 shifts a negative number"),
    ("out->x = (int)(3e9 * one);", "3000000000 is cast to 'int', which cannot hold it"),
    ("out->x = (unsigned)(-1.5F * one);", "-1.5 is cast to 'unsigned int'"),
    ("out->x = (long)(NAN * one);", "nan is cast to 'long"),
    ("double *none = 0; out->x = none[one - 1];", "a null pointer is followed"),
    ("double d[2] = {0}; out->x = *(double *)((char *)d + one);", "is not a multiple of 8"),
    ("out->x = __builtin_clz(one - 1);", "cannot take 0"),
    ("assert(one % 2 == 0);", "assert(one % 2 == 0) fails"),
]


def test_check_gives_the_line_the_cause_and_the_sample(farcall, kernel, compiler):
    cases = "\n".join(f"case {k}: {{ {code} break; }}" for k, (code, _) in enumerate(FAULTS))
    body = f"int one = p->one; if (farcall_index(rng) == 77) switch ((int)p->k) {{\n{cases} }}"
    path = kernel(body, "FARCALL_PARAMS(k, one);")
    for k, (_, cause) in enumerate(FAULTS):
        job = ["--kernel", path, "--check", "--count=200", f"--param=k={k}", "--param=one=1"]
        error, _ = failure(farcall, *job, *CPU, env=compiler)
        assert re.search(rf"kernel\.c:{6 + k}: .*{re.escape(cause)}.*, in sample 77\.", error)


def test_check_names_the_file_that_it_was_given_this_time(farcall, kernel):
    for name in ("first.c", "second.c"):
        path = kernel("assert(0);", "#include <assert.h>", name=name)
        assert f"{path}:5: " in failure(farcall, "--kernel", path, "--check", "--count=1", *CPU)[0]


def test_check_changes_no_bits(farcall, compiler):
    job = ["sum,var,max", "--kernel", ROOT / "tests/kernels/dialect.c", "--count=3000", *CPU]
    job += ["--param=half=0.5", "--param=gamma=2"]
    checked = farcall.json("reduce", *job, "--check", env=compiler)
    assert checked["result"] == farcall.json("reduce", *job, env=compiler)["result"]


def test_check_finds_no_fault_in_math_of_extreme_numbers(farcall):
    functions = ["exp", "sin", "tan", "tgamma", "round", "sinf", "expf"]
    expression = " + ".join(f"isnan({name}(1e300 * z0))" for name in functions)
    job = ["sum", "--expr", expression, "--count=100", *CPU]
    checked = farcall.json("reduce", *job, "--check")
    assert checked["result"] == farcall.json("reduce", *job)["result"]


def test_check_runs_on_the_cpu_of_a_gpu_worker(farcall, kernel, standin):
    path = kernel('printf("%g\\n", p->a); out->x = table[(int)p->a];', TABLE + "FARCALL_PARAMS(a);")
    job = ["--kernel", path, "--check", "--device=gpu", "-j1", "--count=2"]
    swept = farcall("reduce", "sum", *job, "--param=a=0:3:1", env=standin)
    assert swept.returncode == 0, swept.stderr
    printed = sorted(re.findall(r"sample (\d): (\d)", swept.stderr))
    assert printed == [(sample, a) for sample in "01" for a in "0123"]
    assert "kernel.c:5: index 4" in failure(farcall, *job, "--param=a=4", env=standin)[0]


def test_printf_gives_whole_lines_once_behind_their_sample(farcall, kernel, tmp_path):
    body = 'out->x = farcall_normal(rng); printf("x = "); printf("%a\\nend", out->x);'
    file = tmp_path / "x.npy"
    done = farcall("sample", "--kernel", kernel(body), "--check", "--count=500", "-o", file, *CPU)
    assert done.returncode == 0, done.stderr
    values = re.findall(r"(?m)^\[0\] sample (\d+): x = (\S+)$", done.stderr)
    assert sorted((int(i), float.fromhex(x)) for i, x in values) == list(enumerate(np.load(file)))
    assert len(re.findall(r"(?m)^\[0\] sample \d+: end$", done.stderr)) == 500


def test_printf_and_assert_need_check(farcall, kernel):
    for call in ('printf("a");', "assert(1);"):
        refused = farcall("reduce", "sum", "--count=1", "--kernel", kernel(call))
        assert refused.returncode == 2
        assert "only under --check" in refused.stderr
    path = kernel("\n#ifdef FARCALL_CHECK\nassert(0);\n#endif")
    assert farcall("reduce", "sum", "--count=1", "--kernel", path, *CPU).returncode == 0
    assert "assert(0) fails" in failure(farcall, "--count=1", "--kernel", path, "--check", *CPU)[0]


# In a batch of 64 where all samples make the same draws, and else one sample at a time.
DRAWS = {
    "batched": "double u = farcall_uniform(rng);",
    "singly": "double u = farcall_uniform(rng); while (u > 0.5) u = farcall_uniform(rng);",
}
IS_CULPRIT = "long bad = farcall_index(rng) == 70001;"
MISHAPS = {
    "pointer": ("const double *wild = bad ? (double *)4096 : &u; out->x = *wild;", "Segmentation"),
    "stack": ("out->x = descend(bad << 40);", "for a stack overflow"),
    "trap": ("if (bad) __builtin_trap();", "killed by signal"),
    "hang": ("for (long k = 0; k <= bad << 60; k++) u = u * u; out->x = u;", "--timeout of 0.5 s"),
}
DESCEND = "double descend(long n) { volatile double a = n; return n ? descend(n - 1) * a : 1; }"


@pytest.mark.parametrize("draws", DRAWS)
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_crash_or_hang_names_its_sample(farcall, machine, kernel, draws, mishap):
    code, words = MISHAPS[mishap]
    path = kernel(f"{DRAWS[draws]} {IS_CULPRIT} {code}", DESCEND)
    limit = ["--timeout=500ms"] * (mishap == "hang")
    job = ["--kernel", path, "--count=1e5", "--retries=0", "--device=cpu", "-j2", "--threads=2"]
    error, command = failure(farcall, *job, *limit)
    assert words in error
    assert ("overflow" in error) == (mishap == "stack")
    assert "in sample 70001." in error
    assert "--offset 70001 --count 1 --check" in command
    if draws == "batched":
        assert "in sample 70001." in replay(machine, f"{command} --device cpu").stderr


def test_under_check_a_crash_has_its_line_and_what_was_printed(farcall, kernel, compiler):
    path = kernel('printf("so far");\nout->x = *(volatile double *)4096;', name="sub/k.c")
    job = ["--kernel", path, "--check", "--count=1", "--offset=9", "--retries=0", *CPU]
    said = farcall("reduce", "sum", *job, env=compiler).stderr
    assert f"(Segmentation fault) at {path}:6 in sample 9." in said
    assert "sample 9: so far" in said


def test_a_job_that_is_only_long_blames_no_sample(farcall):
    error, command = failure(farcall, "--expr=u0", "--count=1e15", "--timeout=200ms", *CPU)
    assert (error.strip().endswith("--timeout of 0.2 s"), command) == (True, "")


@pytest.mark.parametrize("mishap", [["--param=address=8"], ["--param=address=0", "--timeout=3s"]])
def test_on_a_gpu_the_replay_of_the_range_finds_the_sample(farcall, machine, standin, mishap):
    job = ["--kernel", ROOT / "tests/kernels/mishaps.c", "--param=at=2999", *mishap]
    job += ["--count=3000", "--chunk=3000", "--retries=0", "--device=gpu", "-j1"]
    farcall("reduce", "sum", *job, "--param=at=-1", "--timeout=1m", env=standin)  # compiles it
    error, command = failure(farcall, *job, env=standin)
    assert re.search(r"in samples \d+ to 2999\.", error)
    assert "in sample 2999." in replay(machine, f"{command} --device cpu").stderr


def test_the_command_keeps_text_as_text_and_all_that_decides_the_sample(
    farcall, machine, kernel, tmp_path
):
    name = "-it's $(touch pwned) `touch pwned`; in sample 3\x1b.c"
    kernel("assert(farcall_uniform(rng) > p->a * LIMIT);", "FARCALL_PARAMS(a);", name=name)
    job = [f"--kernel={name}", "--define=LIMIT=(1 - 0.99)", "--param=a=0,0.1", "--seed=1e3"]
    done = farcall("reduce", "sum", *job, "--count=1e5", "--check", *CPU, cwd=tmp_path)
    [sample] = re.findall(r"fails, in sample (\d+)\.", done.stderr)
    [command] = re.findall(r"(?m)^ +(farcall reduce .*)$", done.stderr)
    assert shlex.split(command)[-7:-5] == ["--param", "a=0.1"]
    assert f"fails, in sample {sample}." in replay(machine, command, cwd=tmp_path).stderr
    assert not (tmp_path / "pwned").exists()


def test_a_named_pool_names_the_sample_too(farcall, pools, kernel):
    pools.up("--device=cpu", "-j1")
    path = kernel(f"double u = 0.5; {IS_CULPRIT} {MISHAPS['hang'][0]}")
    error, command = failure(farcall, "--kernel", path, "--count=1e5", "--timeout=500ms")
    assert "in sample 70001." in error
    assert "--offset 70001" in command


def test_abs_of_a_real_is_warned_of_once_each_time(farcall, kernel, compiler):
    body = "double z = farcall_normal(rng); int k = abs(-3) + labs(z > 0);\nout->x = SIZE(z);"
    path = kernel(body, "#define SIZE(v) (abs(v) + 0 * abs(abs(2) * v))")
    for _ in ("compiled", "cached"):
        job = ["mean", "--kernel", path, "--count=1e6", "--device=cpu", "-j2"]
        done = farcall("reduce", *job, env=compiler)
        [warning] = done.stderr.splitlines()
        assert f"warning: {path}:6: abs takes an integer" in warning
        # The mean of trunc|z| is twice the sum of the normal tails beyond 1, 2, 3 and so on.
        assert float(done.stdout) == pytest.approx(0.36557, abs=0.003)


def test_compile_warns_of_abs_too(farcall, kernel, toolkit):
    done = farcall("compile", kernel("out->x = llabs(1.5F);"), "--arch=sm_90", timeout=200)
    assert done.returncode == 0, done.stderr
    assert "kernel.c:5: llabs takes an integer" in done.stderr


PASTED = """
__constant__ double weights[3] = {1, 2, 4};
static __device__ __constant__ const float shift[2] = {8, 16};
__host__ __device__ inline double twice(double x) { return 2 * x; }
static __device__ __forceinline__ double pick(const double *__restrict__ a, int k) { return a[k]; }
__forceinline__ __device__ double same(double x) { return x; }
__host__ double one(void) { return 1; }"""


def test_the_marks_of_cuda_are_accepted(farcall, everywhere, kernel):
    body = "int i = farcall_index(rng); out->x = twice(pick(weights, i % 3)) + shift[i % 2];"
    job = ["sum", "--count=6", "--kernel", kernel(f"{body} out->x *= same(one());", PASTED)]
    assert everywhere(*job, gpus=1) == {"x": {"sum": 4 * 7 + 3 * 24}}
    assert farcall.json("reduce", *job, "--check", *CPU)["result"] == {"x": {"sum": 100}}


def test_an_editor_accepts_every_example_with_the_installed_header(machine, kernel, compiler):
    check = [compiler["FARCALL_CC"], "-fsyntax-only", "-Wall", "-Werror", f"-I{BUILD}/include"]
    sources = (ROOT / "examples").rglob("*.c")
    examples = [path for path in sources if "\nFARCALL_KERNEL" in path.read_text()]
    assert len(examples) >= 5
    machine.output([*check, *examples])

    headers = ["math", "stdlib", "stdio", "string", "stdint", "float", "limits", "assert"]
    includes = "".join(f"#include <{name}.h>\n" for name in headers)
    path = kernel(
        "out->x = abs(1) + exp(M_PI) + isnan(DBL_MAX) + shift[0]; assert(1);", includes + PASTED
    )
    machine.output([*check, path])
    machine.output([*check, "-x", "c", "-"], input=includes + path.read_text())
    machine.output([*check, "-DFARCALL_CHECK", kernel('printf("%d", FARCALL_CHECK); assert(1);')])
    assert machine.run([*check, kernel("out->x = farcall_normal();")]).returncode != 0
