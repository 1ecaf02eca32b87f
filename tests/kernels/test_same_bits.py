"""Kernels give the right numbers, and the same ones on every device and pool."""

import math
import os
import shutil
import struct
import subprocess
import sys

import pytest

from support import ROOT, require

HERE = ROOT / "tests/kernels"
ALL = "sum,var,min,max,argmin,argmax"
MARKET = "spot=100 strike=100 rate=0.05 vol=0.2 years=1"


def params(text):
    return [f"--param={setting}" for setting in text.split()]


def test_the_examples_check_themselves(machine, farcall):
    check = [sys.executable, ROOT / "examples/check.py", "--device=cpu"]
    lines = machine.output(check, env={"FARCALL": farcall.path}).splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 11


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pi", ""),
        ("european", MARKET),
        ("asian", f"{MARKET} steps=252"),
        ("asian_f32", f"{MARKET} steps=252"),
        ("slab", "depth=2 albedo=0.9"),
    ],
)
def test_an_example_has_the_same_bits_everywhere(everywhere, name, settings):
    kernel = ROOT / f"examples/{name}.c"
    job = [f"{ALL},hist", "--bins=0:20:40", "--count=3001", "--seed=7", f"--offset={2**32 - 1000}"]
    for output in everywhere(*job, "--kernel", kernel, *params(settings)).values():
        histogram = output["hist"]
        assert sum(histogram["counts"]) + histogram["below"] + histogram["above"] == 3001
        assert output["var"] > 0


@pytest.fixture(scope="session")
def on_curand(toolkit, tmp_path_factory):
    require(shutil.which("c++"), "needs a C++ compiler for curand_kernel.h")
    program = tmp_path_factory.mktemp("curand") / "draws"
    includes = ["-I", HERE / "host", "-isystem", toolkit / "include"]
    subprocess.run(["c++", "-w", *includes, HERE / "host/main.cpp", "-o", program], check=True)
    return program


@pytest.mark.parametrize(
    ("pattern", "draws", "steered"),
    [(4403214031442, 60, 0), (3, 1, 0), (430, 4100, 0), (0, 5, 1), (0, 300, 1)],
)
def test_draws_are_those_of_curand(everywhere, machine, on_curand, pattern, draws, steered):
    seed, offset, count = 2**63 + 12345, 2**40 - 70, 200
    printed = machine.output([on_curand, seed, offset, count, pattern, draws, steered])
    exact, normals, normalsf = map(float, printed.split())
    settings = params(f"pattern={pattern} draws={draws} steered={steered}")
    job = [f"--seed={seed}", f"--offset={offset}", f"--count={count}", *settings]
    result = everywhere("sum", "--kernel", HERE / "draws.c", *job)
    assert result["exact"]["sum"] == exact
    assert result["normals"]["sum"] == pytest.approx(normals, abs=1e-9)
    assert result["normalsf"]["sum"] == pytest.approx(normalsf, abs=1e-4 * math.sqrt(draws))


@pytest.mark.long
def test_c_means_the_same_on_a_gpu(everywhere, farcall):
    job = ["sum,min,max", "--count=300", "--device=cpu"]
    kernel = ["--kernel", HERE / "dialect.c", *params("half=0.5 gamma=3")]
    result = everywhere(*job[:2], *kernel, gpus=1)  # each would take seconds to compile it
    constants = {
        "promoted": math.sqrt(2),
        "truncated": 3,
        "narrowed": struct.unpack("f", struct.pack("f", 0.1))[0],
        "signed_char": -56,
        "own_names": 7.5,
        "unset": 0,
        "constants": 2 + 2**31 - 1 + 2**32 - 1,
        "zero": 0,
    }
    for name, value in constants.items():
        assert (result[name]["min"], result[name]["max"]) == (value, value), name
    assert result["looked_up"]["sum"] == 300 * 222 + 100 * 111
    assert result["in_order"] == farcall.json("reduce", *job, "--expr=u0")["result"]


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang as a second compiler")
def test_clang_gives_the_bits_of_gcc(farcall):
    job = [ALL, "--count=500", "--device=cpu", "--kernel", HERE / "draws.c"]
    job += params("pattern=4403214031442 draws=60 steered=0")
    by_clang = farcall.json("reduce", *job, env={"FARCALL_CC": "clang"})
    assert by_clang["result"] == farcall.json("reduce", *job)["result"]


def test_a_copy_of_the_generator_repeats_its_draws(farcall, kernel):
    body = """farcall_rng start = *rng;
    for (int k = 0; k < p->skip; k++) farcall_normal(rng);
    farcall_rng copy = *rng;
    double first = farcall_uniform(rng);
    for (int k = 0; k < p->skip; k++) farcall_u32(rng);
    out->x = first == farcall_uniform(&copy);
    out->x += farcall_normal(&start) < 9;"""
    path = kernel(body, "FARCALL_PARAMS(skip);")
    for skip in (0, 300):
        job = ["sum", "--count=999", "--device=cpu", "--kernel", path, f"--param=skip={skip}"]
        assert farcall.json("reduce", *job)["result"]["x"]["sum"] == 2 * 999


def test_a_variance_survives_a_large_mean(farcall):
    def variance(expression):
        return farcall.json("reduce", "var", "--count=1e6", "--expr", expression)["result"]["var"]

    assert variance("1e9+u0") == pytest.approx(variance("u0"), rel=1e-7)
    assert variance("u0") == pytest.approx(1 / 12, rel=0.005)


def test_nans_and_infinities_are_counted(everywhere, farcall):
    job = ["--count=1000", "--offset=50", "--expr=i == 77 ? 1/0 : i % 100 == 99 ? log(-u0) : 1"]
    result = everywhere("mean", *job)
    assert result == {"mean": {"$float": "nan"}, "nonfinite": {"count": 11, "first_index": 77}}
    shown = farcall("reduce", "mean", *job)
    assert shown.stdout == "nan\n"
    assert "11 of the samples are NaN or infinite; the first is at index 77" in shown.stderr


def test_many_outputs_and_bins_fit_on_a_gpu(farcall, standin, tmp_path):
    outputs = 16 if os.environ.get("FARCALL_TEST_FULL") == "1" else 3
    names = [f"x{k}" for k in range(outputs)]
    path = tmp_path / "wide.c"
    path.write_text(
        f"FARCALL_OUTPUTS({', '.join(names)});\n"
        "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {\n"
        + "".join(f"out->{name} = farcall_u32(rng) * 0x1p-32;\n" for name in names)
        + "}\n"
    )
    for bins in (100, 5000):
        job = ["reduce", "var,max,hist", f"--bins=0:1:{bins}", "--count=999", "--kernel", path]
        on_gpu = farcall.json(*job, "--device=gpu", "-j1", env=standin)
        assert on_gpu["result"] == farcall.json(*job, "--device=cpu")["result"]


def test_a_gpu_that_differs_from_the_cpu_fails_the_job(farcall, standin, kernel):
    path = kernel("#ifdef __CUDACC_RTC__\nout->x = farcall_index(rng) == 2;\n#endif")
    job = ["reduce", "sum", "--count=100", "--kernel", path, "--device=gpu", "-j1"]
    result = farcall(*job, env=standin)
    assert result.returncode == 1
    assert "gives 1 on the GPU and 0 on the CPU for 'x' of sample 2" in result.stderr


def test_recursion_gets_a_deeper_stack_on_a_gpu(farcall, standin, tmp_path):
    job = ["reduce", "sum", "--count=100", "--kernel", HERE / "recursion.c"]
    log = tmp_path / "driver.log"
    on_gpu = ["--device=gpu", "-j1"]
    env = standin | {"FAKEGPU_LOG": log}
    farcall.json(
        "reduce", "sum", "--count=100", "--kernel", ROOT / "examples/pi.c", *on_gpu, env=env
    )
    assert " stack " not in log.read_text()
    expected = farcall.json(*job, "--device=cpu")["result"]
    assert farcall.json(*job, *on_gpu, env=env)["result"] == expected
    assert " stack bytes=32768" in log.read_text()
    cramped = farcall(*job, *on_gpu, "--retries=0", env=standin | {"FAKEGPU_MEMORY": 40_000_000})
    assert cramped.returncode == 1
    assert "a stack overflow" in cramped.stderr


def test_local_arrays_too_large_for_a_gpu_are_not_its_fault(farcall, standin, kernel):
    path = kernel(
        "double a[9000]; for (int k = 0; k < 9000; k++) a[k] = k;"
        "out->x = a[farcall_u32(rng) % 9000];"
    )
    job = ["reduce", "sum", "--count=9", "--kernel", path, "--device=gpu", "-j1"]
    done = farcall(*job, env=standin | {"FAKEGPU_MEMORY": 1 << 28})
    assert done.returncode == 1
    assert "local variables take 72000 bytes" in done.stderr
    assert "restarting" not in done.stderr


def test_every_nan_is_written_with_the_same_bits(farcall, tmp_path):
    path = tmp_path / "nans.npy"
    farcall.json("sample", "-o", path, "--count=2", "--expr=i ? -NAN : NAN", "--device=cpu")
    assert path.read_bytes()[-16:] == (0x7FF8 << 48).to_bytes(8, "little") * 2


OWN_NAMES = """
static double NAME_exponential(farcall_rng *rng, double rate);
static double NAME_exponential(farcall_rng *rng, double rate) {
    return -log(farcall_uniform(rng)) / rate;
}
static double NAME_gamma(double x) { return tgamma(x); }
static double NAME_normcdf(double x) { return erfc(-x) / 2; }
static const double NAME_beta[] = {2, 3};
#define NAME_add(a, b) ((a) + (b))
"""
USES_OWN_NAMES = """
double wait = NAME_exponential(rng, NAME_beta[1]);
out->x = NAME_add(NAME_gamma(1 + wait) / NAME_gamma(2.5), NAME_normcdf(wait));
"""


def test_a_kernel_may_define_names_that_the_first_release_left_free(everywhere, kernel):
    def total(prefix):
        path = kernel(*(text.replace("NAME", prefix) for text in (USES_OWN_NAMES, OWN_NAMES)))
        return everywhere("sum", "--count=1000", "--seed=7", "--kernel", path)

    assert total("farcall") == total("mine")


def test_a_helper_or_macro_that_only_uses_a_draw_gets_farcalls(everywhere, kernel):
    def total(body, before=""):
        return everywhere("sum", "--count=1000", "--seed=7", "--kernel", kernel(body, before))

    helpers = "#define WAIT farcall_exponential(rng)\ndouble f(farcall_rng *rng) { return WAIT; }"
    assert total("out->x = f(rng);", helpers) == total("out->x = farcall_exponential(rng);")
