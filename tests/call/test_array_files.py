"""Arrays from .npy files as a call's arguments, and into one as its result."""

import json

import numpy as np
import pytest

from support.tasks import FUNCTIONS, results, task_lines

pytestmark = pytest.mark.usefixtures("in_own_folder")

ECHO = f"{FUNCTIONS}:echo"


@pytest.mark.parametrize(
    ("saved", "arrives"),
    [("i1", "i1"), (">u2", "u2"), ("i8", "i8"), ("f4", "f4"), ("f2", "f4"), ("?", "u1")],
)
def test_an_array_keeps_its_type_and_shape(farcall, tmp_path, saved, arrives):
    array = np.asfortranarray(np.arange(24).reshape(2, 3, 4).astype(saved))
    np.save("x.npy", array)
    reply = farcall.json("call", ECHO, "@x.npy", "-o", "y.npy")["result"]
    found = np.load("y.npy")
    assert (found.dtype, np.array_equal(found, array)) == (np.dtype(arrives), True)
    assert (reply["path"], reply["shape"]) == (str(tmp_path / "y.npy"), [2, 3, 4])


def test_a_task_file_has_both_and_a_journal_writes_the_file_again(farcall, tmp_path):
    np.save("x.npy", np.array([1.5, 2]))
    task = task_lines({"call": ECHO, "args": [{"$npy": "x.npy"}], "output": "y.npy"})
    for _ in range(2):
        (line,) = results(farcall("run", "-", "--json", "--journal=j", input=task).stdout)
        assert (line["result"]["shape"], np.load("y.npy").tolist()) == ([2], [1.5, 2])
        (tmp_path / "y.npy").unlink()


def test_a_result_that_is_no_array_is_printed_and_fails(farcall, tmp_path):
    done = farcall("call", ECHO, "[7]", "-o", "y.npy")
    assert (done.returncode, done.stdout, "is no array" in done.stderr) == (1, "[7]\n", True)
    line = json.loads(farcall("call", ECHO, "[7]", "-o", "y.npy", "--json").stdout)
    assert (line["status"], line["result"]) == ("failed", [7])
    assert not (tmp_path / "y.npy").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["@none.npy"], "argument 1: cannot read none.npy"),
        (["1", "-o", "y.csv"], "End the name in .npy"),
        (["1", "-o", "none/y.npy"], "none"),
    ],
)
def test_a_bad_file_is_refused(farcall, words, cause):
    done = farcall("call", ECHO, *words)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
