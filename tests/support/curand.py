"""The real cuRAND's host generator, as the reference for Farcall's streams."""

import contextlib
import ctypes
from fractions import Fraction

import numpy as np

from support import BUILD

DTYPES = {"f32": np.float32, "f64": np.float64}
# The Philox stream repeats its layout after this many elements, so offsets and calls keep to it.
ROW = 2**18


@contextlib.contextmanager
def host_generator(toolkit, generator, dist, dtype, seed, mean=0.0, stddev=1.0, offset=0):
    """Gives a function that fills an array with the next elements."""
    library = ctypes.CDLL(str(next(toolkit.glob("lib*/libcurand.so.*"))))
    handle = ctypes.c_void_p()
    real = ctypes.c_float if dtype == "f32" else ctypes.c_double
    name = {"uniform": "Uniform", "normal": "Normal", "lognormal": "LogNormal"}[dist]
    call = getattr(library, f"curandGenerate{name}{'Double' if dtype == 'f64' else ''}")
    shape = () if dist == "uniform" else (real(mean), real(stddev))
    kind = {"xorwow": 101, "philox": 161}[generator]
    assert library.curandCreateGeneratorHost(ctypes.byref(handle), kind) == 0
    assert library.curandSetPseudoRandomGeneratorSeed(handle, ctypes.c_uint64(seed)) == 0
    assert library.curandSetGeneratorOffset(handle, ctypes.c_uint64(offset)) == 0

    def fill(values):
        address, count = ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(len(values))
        assert call(handle, address, count, *shape) == 0
        return values

    yield fill
    library.curandDestroyGenerator(handle)


def generate(toolkit, generator, dist, dtype, seed, count, mean=0.0, stddev=1.0):
    """What one unsplit call gives."""
    with host_generator(toolkit, generator, dist, dtype, seed, mean, stddev) as fill:
        return fill(np.empty(count + count % 2, DTYPES[dtype]))[:count]


def sobol_words(toolkit, dimensions, first, count):
    """Unscrambled points of CURAND_RNG_QUASI_SOBOL32, one in each row."""
    library = ctypes.CDLL(str(next(toolkit.glob("lib*/libcurand.so.*"))))
    handle, words = ctypes.c_void_p(), np.empty((dimensions, count), np.uint32)
    assert library.curandCreateGeneratorHost(ctypes.byref(handle), 201) == 0
    assert library.curandSetQuasiRandomGeneratorDimensions(handle, dimensions) == 0
    assert library.curandSetGeneratorOffset(handle, ctypes.c_uint64(first)) == 0
    address, size = ctypes.c_void_p(words.ctypes.data), ctypes.c_size_t(words.size)
    assert library.curandGenerate(handle, address, size) == 0
    library.curandDestroyGenerator(handle)
    return words.T


def pieces(toolkit, seed, offset, count, dist="uniform", dtype="f32"):
    """Yields elements offset .. offset + count - 1 of the Philox stream, as float64 arrays."""
    skip, row = offset % ROW, np.empty(ROW, DTYPES[dtype])
    words = (offset - skip) * (row.itemsize // 4)
    with host_generator(toolkit, "philox", dist, dtype, seed, offset=words) as fill:
        while count:
            piece = fill(row)[skip : skip + count].astype(np.float64)
            skip, count = 0, count - len(piece)
            yield piece


def elements(*arguments, **options):
    return np.concatenate(list(pieces(*arguments, **options)))


def exact_moments(values):
    """The sum and the variance of uniform values, which are whole multiples of 2^-54."""
    whole = [int(x) for x in values * 2.0**54]
    total, squares, count = sum(whole), sum(x * x for x in whole), len(whole)
    var = Fraction(count * squares - total**2, count * (count - 1) * 4**54) if count > 1 else None
    return Fraction(total, 2**54), var


def with_device_generator(standin):
    """The stand-in driver's variables, with the stand-in for cuRAND's device generator too."""
    return standin | {"LD_LIBRARY_PATH": f"{BUILD}/tests/fakecurand:{standin['LD_LIBRARY_PATH']}"}
