"""A reduction's answers as NumPy arrays, from its .npz file and from its JSON."""

import zipfile

import numpy as np

NOT_ANSWERS = ("seconds", "retries", "workers", "file")


def load(path):
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
    with np.load(path) as file:
        return dict(file)


def to_array(value):
    if isinstance(value, list):
        return np.array([to_array(item) for item in value])
    if not isinstance(value, dict):
        return np.array(value)
    if "$float" in value:
        return np.array(float(value["$float"]))
    return to_array(value["$array"]["data"]).reshape(value["$array"].get("shape", -1))


def flatten(reply):
    """The arrays that the reply's file should have."""

    def walk(entries, prefix=""):
        for key, value in entries.items():
            if isinstance(value, dict) and not {"$float", "$array"} & set(value):
                yield from walk(value, f"{prefix}{key}.")
            elif value not in (None, []):
                yield prefix + key, to_array(value)

    beside = {key: reply[key] for key in reply if key not in (*NOT_ANSWERS, "result")}
    return dict([*walk(reply["result"]), *walk(beside)])


def assert_same_arrays(found, expected):
    assert sorted(found) == sorted(expected)
    for key, array in expected.items():
        assert found[key].shape == array.shape, key
        np.testing.assert_array_equal(found[key], array, key)
