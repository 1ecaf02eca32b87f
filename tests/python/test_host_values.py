"""Only host values come back. Numba runs on the stand-in driver. PyTorch and JAX cannot, as they
need CUDA's runtime, so they run on the CPU. tests/gpu/objects.py tries all of them on a GPU."""

import ctypes
import os
import sys

import pytest

import farcall
from support import ROOT
from support.scripts import needs, script


@needs("numba")
def test_device_arrays_are_copied_wherever_they_are(scripts, standin):
    def fetch():
        import dataclasses

        import numpy

        @dataclasses.dataclass
        class Fit:
            weights: object

        def work():
            from numba import cuda

            small, large = cuda.to_device(numpy.arange(3.0)), cuda.to_device(numpy.ones((300, 300)))

            class Local:
                table = small

            mapped = cuda.mapped_array(2)
            return {
                "local": Local(),
                "mapped": mapped,
                "fit": Fit([small]),
                "again": small,
                "large": large,
                "get": lambda: small,
            }

        with farcall.Pool(1, device="gpu") as pool:
            assert "stand-in" in pool.submit(lambda: farcall.worker().gpu).result()
            got = pool.submit(work).result()
        for array in (got["again"], got["large"], got["local"].table, got["mapped"]):
            assert type(array) is numpy.ndarray and array.flags.writeable
        assert got["again"].tolist() == [0, 1, 2] and got["large"].sum() == 90_000
        assert got["fit"].weights[0] is got["again"] is got["get"]()
        assert "numba" not in sys.modules
        with open("/proc/self/maps") as maps:
            assert "libcuda" not in maps.read()

    scripts.run(fetch, env=standin)


@needs("numba")
def test_handles_are_refused_with_their_place_and_what_to_return(scripts, standin):
    def fetch():
        import types

        def work(source):
            import numpy
            from numba import cuda

            names = {"cuda": cuda, "array": cuda.to_device(numpy.ones(1))}
            return {"runs": [0, types.SimpleNamespace(handle=eval(source, names))]}

        with farcall.Pool(1, device="gpu") as pool:
            for source, words in [
                ("cuda.stream()", "Stream, which .* Synchronize it"),
                ("cuda.event()", "Event, which .* as a number"),
                ("cuda.get_current_device()", r"Device, which .* pool\.devices\(\)"),
                ("cuda.current_context()", "Context, which"),
                ("array.gpu_data", "Pointer, which"),
            ]:
                place = r"result\['runs'\]\[1\]\.handle is a numba\..*"
                with pytest.raises(farcall.DeviceHandleError, match=place + words) as caught:
                    pool.submit(work, source).result()
                assert isinstance(caught.value, farcall.Error)
                assert caught.value.code == "device_handle"

    scripts.run(fetch, env=standin)


@script
def test_pointers_and_unknown_device_arrays_are_refused():
    import datetime

    class Foreign:
        def __init__(self, kind):
            self.kind = kind

        def __dlpack_device__(self):
            return self.kind, 0

    class Holder:
        __slots__ = ("held",)

        def __init__(self, held):
            self.held = held

    def capture(held):
        return lambda: held

    with farcall.Pool() as pool:
        for make, place in [
            (lambda: ctypes.c_void_p(1), "result is a ctypes.c_void_p"),
            (lambda: [ctypes.pointer(ctypes.c_int())], "result[0] is a"),
            (lambda: Holder(datetime.datetime_CAPI), "result.held is a builtins.PyCapsule"),
            (lambda: capture(Foreign(2)), "result.__closure__[0].cell_contents is a __main__"),
        ]:
            failure = pool.submit(make).exception()
            assert type(failure) is farcall.DeviceHandleError and place in str(failure), failure
        number, on_host = pool.submit(lambda: (ctypes.c_int(4), Foreign(1))).result()
        assert (number.value, on_host.kind) == (4, 1)


def test_cupys_types_are_known_by_their_modules(scripts, tmp_path):
    def fetch():
        import numpy

        def make(name):
            import cupy.cuda.stream

            return [cupy.ndarray() if name == "array" else cupy.cuda.stream.Stream()]

        with farcall.Pool() as pool:
            assert numpy.array_equal(pool.submit(make, "array").result()[0], [1, 2])
            with pytest.raises(farcall.DeviceHandleError, match="cupy.cuda.stream.Stream"):
                pool.submit(make, "stream").result()
        assert "cupy" not in sys.modules

    # Look-alikes, as CuPy needs CUDA's runtime. A real stream pickles without complaint too.
    (tmp_path / "cupy/cuda").mkdir(parents=True)
    array = "import numpy\nclass ndarray:\n shape = (2,)\n get = lambda _: numpy.array([1, 2])\n"
    (tmp_path / "cupy/__init__.py").write_text(array)
    (tmp_path / "cupy/cuda/stream.py").write_text("class Stream: ptr = 1234\n")
    scripts.run(fetch)


@needs("torch")
def test_pytorch(scripts):
    def fetch():
        import torch

        def train():
            torch.backends.cudnn.benchmark = True
            model = torch.nn.Linear(2, 1)
            loss = model(torch.ones(2)).sum()
            loss.backward()
            return model, loss, torch.eye(2).to_sparse(), torch.device("cuda"), torch.Generator()

        def train_elsewhere():
            class Elsewhere(torch.Tensor):
                """Says that it is on a GPU, and gives its numbers up only to a copy."""

                def __new__(cls, held):
                    made = cls._make_wrapper_subclass(
                        cls, held.shape, dtype=held.dtype, device="cuda"
                    )
                    made.held = held
                    return made

                @classmethod
                def __torch_dispatch__(cls, action, types, args=(), kwargs=None):
                    held = args[0].held
                    return held.clone() if action is torch.ops.aten._to_copy.default else cls(held)

            model = torch.nn.Linear(2, 2, bias=False)
            model.weight = torch.nn.Parameter(Elsewhere(torch.eye(2)), requires_grad=False)
            model.tied = model.weight
            return model, Elsewhere(torch.ones(3, dtype=torch.bfloat16))

        with farcall.Pool(journal="journal") as pool:
            columns = [torch.tensor([[1.0, k]])[:, 1] for k in (2, 3)]
            assert list(pool.map(float, columns)) == [2, 3]
            model, loss, sparse, device, _ = pool.submit(train).result()
            assert model(torch.ones(2)).sum() == loss and sparse.is_sparse and device.type == "cuda"
            model, tensor = pool.submit(train_elsewhere).result()
            assert type(model.weight) is torch.nn.Parameter and model.tied is model.weight
            assert model(torch.tensor([3.0, 4.0])).tolist() == [3, 4]
            assert type(tensor) is torch.Tensor and tensor.add_(1).tolist() == [2, 2, 2]
            for make in (lambda: torch.Stream(device="cpu"), lambda: torch.Event(device="cpu")):
                assert type(pool.submit(make).exception()) is farcall.DeviceHandleError

    scripts.run(fetch)


@needs("jax")
def test_jax(scripts):
    def fetch():
        import numpy

        def evaluate(source):
            import jax

            return {"x": eval(source, {"jax": jax})}

        with farcall.Pool() as pool:
            for source, total in [
                ("jax.grad(lambda x: (x * x).sum())(jax.numpy.arange(3.0))", 6),
                ("jax.numpy.ones(100_000)", 100_000),
                ("jax.numpy.ones(4, 'bfloat16')", 4),
                ("jax.random.key_data(jax.random.key(7))", 7),
            ]:
                array = pool.submit(evaluate, source).result()["x"]
                assert type(array) is numpy.ndarray and array.flags.writeable
                assert array.sum() == total
            for source, advice in [("jax.random.key(0)", "key_data"), ("jax.devices()[0]", "name")]:
                with pytest.raises(farcall.DeviceHandleError, match=rf"result\['x'\].*{advice}"):
                    pool.submit(evaluate, source).result()
        assert "jax" not in sys.modules

    scripts.run(fetch)


def test_a_sticky_error_fails_the_task_that_caused_it(scripts, standin):
    def break_context():
        def launch(address, leaves_context):
            """Queues a store to that address, or to memory of its own, and does not wait."""
            cuda = ctypes.CDLL("libcuda.so.1")
            context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
            pointer = ctypes.c_uint64(address)
            ptx = b""".version 8.0\n.target sm_90\n.address_size 64
                .visible .entry store(.param .u64 at) {
                .reg .b64 %rd<2>; ld.param.u64 %rd1, [at]; st.global.u64 [%rd1], %rd1; ret; }"""
            arguments = (ctypes.c_void_p * 1)(ctypes.addressof(pointer))
            failures = [
                cuda.cuInit(0),
                cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0),
                cuda.cuCtxSetCurrent(context),
                not address and cuda.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(8)),
                cuda.cuModuleLoadData(ctypes.byref(module), ptx),
                cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"store"),
                cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None),
                leaves_context and cuda.cuCtxSetCurrent(None),
            ]
            assert not any(failures), failures
            return os.getpid()

        with farcall.Pool(1, device="gpu", retries=0) as pool:
            for leaves_context in (False, True):
                first = pool.submit(launch, 0, leaves_context).result()
                assert pool.submit(launch, 0, leaves_context).result() == first
                failure = pool.submit(launch, 8, leaves_context).exception()
                assert failure.code == "gpu_fault" and "left CUDA error 700" in str(failure)
                assert pool.submit(launch, 0, leaves_context).result() != first

    scripts.run(break_context, env=standin)


def test_functions_and_reductions_take_turns_on_an_exclusive_gpu(scripts, standin, tmp_path):
    def alternate():
        def use_gpu():
            cuda = ctypes.CDLL("libcuda.so.1")
            return cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(
                ctypes.byref(ctypes.c_void_p()), 0
            )

        with farcall.Pool(1, device="gpu", retries=0) as pool:
            for _ in range(2):
                assert pool.reduce("sum", count=10, seed=42).result()["sum"] == 3.494279371574521
                assert pool.submit(use_gpu).result() == 0

    scripts.run(alternate, env=standin | {"FAKEGPU_EXCLUSIVE": tmp_path})


@needs("numba")
def test_the_check_for_real_gpus_runs_on_the_stand_in(scripts, machine, standin):
    check = [sys.executable, ROOT / "tests/gpu/objects.py", "numba", "ctypes"]
    lines = machine.output(check, env=scripts.variables | standin).splitlines()
    assert [line.partition(":")[0] for line in lines] == ["ok"] * 4
