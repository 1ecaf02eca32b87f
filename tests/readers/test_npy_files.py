"""Reading .npy files that NumPy wrote, and converting arrays, against NumPy's own casts."""

import gzip
import io
import itertools

import numpy as np
import pytest

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def assert_same(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("stored", ["?", "f2", *DTYPES])
def test_each_type_is_read_as_each_other_in_both_byte_and_memory_orders(read, stored):
    values = np.random.default_rng(1).permutation(120)[:60].reshape(3, 4, 5)
    for byte_order, order, wanted in itertools.product("<>", "CF", DTYPES):
        array = values.astype(byte_order + stored, order=order)
        assert_same(read(saved(array), wanted), array.astype(wanted))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 0, 2), (1, 7), (2,) * 6])
def test_versions_and_shapes(read, version, shape):
    array = np.random.default_rng(2).normal(size=shape)
    assert_same(read(saved(array, version)), array)


@pytest.mark.parametrize("shape", [(70_001, 3), (3, 70_001), (53, 61, 67), (700, 701)])
@pytest.mark.parametrize("order", "CF")
def test_a_pipe_with_many_pieces(read, shape, order):
    array = np.random.default_rng(3).normal(size=shape).astype(">f8", order=order)
    for wanted in ("f8", "f4"):
        assert_same(read(saved(array), wanted, is_piped=True), array.astype(wanted))


def test_every_half_precision_number(read):
    halves = np.arange(65536, dtype="u2").view("f2")
    found, is_number = read(saved(halves)), ~np.isnan(halves)
    assert_same(found[is_number], halves[is_number].astype("f8"))
    assert np.isnan(found[~is_number]).all()


@pytest.mark.parametrize("dtype", DTYPES[:8])
def test_integers_reach_their_limits_and_no_further(read, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for number in (low - 1, low, high, high + 1):
        if not -(2**63) <= number < 2**64:
            continue
        file = saved(np.array([number], "i8" if number < 0 else "u8"))
        if low <= number <= high:
            assert read(file, dtype).tolist() == [number]
        else:
            assert f"element [0] is {number}, which" in read.refusal(file, dtype)


def test_an_integer_is_rounded_to_a_float_once(read):
    array = np.array([2**62 + 2**38 + 1, -(2**62) - 2**38 - 1])
    assert read(saved(array), "f4").tolist() == [2**62 + 2**39, -(2**62) - 2**39]


@pytest.mark.parametrize(
    ("value", "dtype", "words"),
    [
        (0.5, "i4", "0.5, which i32 cannot hold"),
        (np.nan, "i8", "nan, which i64 cannot hold"),
        (-np.inf, "i8", "-inf, which i64 cannot hold"),
        (-1, "u8", "-1, which u64 cannot hold"),
        (2.0**63, "i8", "9.223372036854776e+18, which i64 cannot hold"),
        (2.0**64, "u8", "1.8446744073709552e+19, which u64 cannot hold"),
        (1e39, "f4", "1e+39, which f32 cannot hold"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_its_index(read, value, dtype, words):
    array = np.zeros((300, 400))
    array[211, 305] = value
    for order in "CF":
        file = saved(array.copy(order))
        assert f"data: element [211, 305] is {words}" in read.refusal(file, dtype)
    assert f"x: element [211, 305] is {words}" in read.refusal(file, "f8", dtype)


def test_arrays_in_memory_are_converted(read):
    array = np.array([[0.1, -np.inf], [1e-60, 3e38]])
    assert_same(read(saved(array), "f8", "f4"), array.astype("f4"))
    assert_same(read(saved(array), "f8", "f8"), array)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([None]), "Python objects"),
        (np.zeros(2, [("a", "f8"), ("b", "i4")]), "records with fields"),
        (np.zeros(2, complex), "complex numbers"),
        (np.array(["1"]), "it holds text"),
        (np.zeros(2, "M8[ns]"), "dates"),
        (np.zeros(2, np.longdouble), "long doubles"),
    ],
)
def test_other_elements_are_refused(read, array, words):
    assert words in read.refusal(saved(array))


def test_other_formats_are_named(read):
    archive = io.BytesIO()
    np.savez(archive, x=np.zeros(3))
    assert "a zip archive, such as .npz" in read.refusal(archive.getvalue())
    assert "compressed" in read.refusal(gzip.compress(b"1\n2\n"))
    assert "neither a .npy file nor text" in read.refusal(np.arange(1.0, 9).tobytes())


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_file_of_the_wrong_length_is_refused(read, is_piped):
    file = saved(np.arange(10.0))
    for size in (1, 7, 9, 50, 128, 207):
        words = f"after {size} of its 208 bytes" if size >= 128 else f"header, after {size} bytes"
        assert words in read.refusal(file[:size], is_piped=is_piped)
    assert "goes on after its array ends at byte 208" in read.refusal(file * 2, is_piped=is_piped)


def test_a_header_that_cannot_be_right_is_refused(read):
    file = saved(np.arange(10.0))
    assert "limit of 16 GiB" in read.refusal(
        file.replace(b"(10,), }" + b" " * 10, b"(999999999999,), }")
    )
    assert "damaged" in read.refusal(file.replace(b"(10,)", b"(-1,)"))
    assert "version 4.0" in read.refusal(file[:6] + b"\4" + file[7:])
