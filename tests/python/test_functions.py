"""What travels with a function: closures, globals, classes, modules and stored values."""

import os
import sys
from pathlib import Path

import pytest

import farcall
from support.scripts import script


@script
def test_a_function_is_sent_as_it_is_at_each_submit():
    def helper(x=1, *, y=0):
        return rate + x + y

    def outer():
        cell = 1

        def change():
            nonlocal cell
            cell = 5

        return lambda: cell + helper(), change

    rate, table = 10, [1]
    function, change = outer()
    with farcall.Pool() as pool:
        assert pool.submit(function).result() == 12
        rate = 20
        assert pool.submit(function).result() == 22
        change()
        assert pool.submit(function).result() == 26
        helper.__defaults__ = (2,)
        assert pool.submit(function).result() == 27
        helper.__kwdefaults__["y"] = 100
        assert pool.submit(function).result() == 127
        helper.__code__ = (lambda x=1, *, y=0: 0).__code__
        assert pool.submit(function).result() == 5

        def total():
            return sum(table)

        first = pool.submit(total)
        table.append(2)
        assert (first.result(), pool.submit(total).result()) == (1, 3)


@script
def test_no_task_sees_what_another_has_done_to_its_function():
    import numpy

    count, seen, large = 0, [], numpy.zeros(100_000)

    def bump(_):
        global count
        count += 1
        return count

    def append(_):
        seen.append(0)
        large[0] += 1
        return len(seen), large[0]

    with farcall.Pool() as pool:
        assert list(pool.map(bump, range(3))) == [1, 1, 1] and count == 0
        assert list(pool.map(append, range(3))) == [(1, 1)] * 3


@script
def test_the_scripts_own_classes_come_back_as_themselves():
    import dataclasses
    import enum

    class Colour(enum.Enum):
        RED = 1

    @dataclasses.dataclass
    class Point:
        x: int
        colour: Colour

        def scaled(self):
            return Point(self.x * factor, self.colour)

    @dataclasses.dataclass(slots=True)
    class Small:
        x: int

    @dataclasses.dataclass(slots=True, frozen=True)
    class Fixed:
        x: int

    factor = 2
    with farcall.Pool() as pool:
        assert pool.submit(Point(2, Colour.RED).scaled).result() == Point(4, Colour.RED)
        factor = 3
        assert Point(1, Colour.RED).scaled().x == 3  # its methods are still this process's
        assert pool.submit(lambda s: [s, Fixed(2)], Small(1)).result() == [Small(1), Fixed(2)]
        made = pool.submit(lambda: type("Novel", (), {"x": 5})()).result()
        assert (type(made).__name__, made.x) == ("Novel", 5)


@script
def test_arrays_travel_whole_and_are_writable_on_both_sides():
    import numpy

    def double(arrays):
        for array in arrays:
            array *= 2
        return arrays

    grid = numpy.arange(2_000_000.0).reshape(1000, -1)
    sent = [grid, grid.T.copy("F"), grid[::3, 1::2], numpy.arange(5), numpy.zeros((0, 3))]
    sent.append(numpy.arange(20_001, dtype="u1"))
    with farcall.Pool() as pool:
        future = pool.submit(double, sent)
        expected = [array * 2 for array in sent]
        grid[:] = 0
        for got, wanted in zip(future.result(), expected, strict=True):
            assert numpy.array_equal(got, wanted) and got.dtype == wanted.dtype
            assert got.flags.writeable and got.flags.aligned


def write_project(folder):
    (folder / "model.py").write_text("import shapes.sizes\ndef size(): return shapes.sizes.N\n")
    (folder / "shapes").mkdir()
    (folder / "shapes/sizes.py").write_text("from . import base\nN = base.N\n")
    (folder / "shapes/base.py").write_text("N = 1\n")
    (folder / "needs_gpu.py").write_text("import os\nWORKER = os.environ['FARCALL_WORKER_ID']\n")


def test_an_edited_module_takes_effect_on_a_pool_that_is_up(scripts, tmp_path):
    def edit():
        import model

        def prepare():
            farcall.worker().state.setdefault("sizes", []).append(model.size())

        def import_late():
            import needs_gpu

            return needs_gpu.WORKER, farcall.worker().state["sizes"]

        with farcall.Pool(initializer=prepare) as pool:
            worker = pool.submit(os.getpid).result()
            for size in range(2, 7):
                Path("shapes/base.py").write_text(f"N = {size}\n")
                assert pool.submit(model.size).result() == size
            Path("shapes/added.py").write_text("N = 9\n")
            Path("shapes/base.py").write_text("from .added import N\n")
            assert pool.submit(lambda: model.size()).result() == 9
            assert pool.submit(import_late).result() == ("0", [1, 2, 3, 4, 5, 6, 9])
            Path("model.py").write_text("def size(:\n")
            assert isinstance(pool.submit(model.size).exception(), SyntaxError)
            Path("model.py").write_text("def size(): return 0\n")
            assert pool.submit(os.getpid).result() == worker

    write_project(tmp_path)
    scripts.run(edit)


def test_a_queued_task_keeps_the_source_that_it_was_submitted_with(scripts, tmp_path):
    def edit_meanwhile():
        import time

        import model

        def hold():
            while not os.path.exists("go"):
                time.sleep(0.01)

        with farcall.Pool() as pool:
            pool.submit(hold)
            queued = pool.submit(model.size)
            Path("shapes/base.py").write_text("half an edit\n")
            Path("go").touch()
            assert queued.result() == 1

    write_project(tmp_path)
    scripts.run(edit_meanwhile)


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbfWORD = 'caf\xc3\xa9'\r\n",
        b"# -*- coding: latin-1 -*-\nWORD = 'caf\xe9'",
        b"WORD = (\r'caf\xc3\xa9')\r",
    ],
)
def test_a_module_travels_however_it_was_saved(scripts, tmp_path, text):
    def read_word():
        import words

        with farcall.Pool() as pool:
            assert pool.submit(lambda: words.WORD).result() == "café"

    (tmp_path / "words.py").write_bytes(text)
    scripts.run(read_word)


@script
def test_a_stored_value_goes_to_each_worker_once_wherever_it_is_used():
    import numpy

    def where(array):
        return farcall.worker().id, id(array), float(array.sum())

    with farcall.Pool(2) as pool:
        data = numpy.ones(1_000_000)
        stored = pool.put(data)
        data[:] = 0
        outer = pool.put({"inner": stored})
        answers = list(pool.map(where, [stored] * 20))
        answers.append(pool.submit(lambda: where(stored)).result())
        answers.append(pool.submit(lambda d: where(d[0]["inner"]), d=[outer]).result())
        assert {total for _, _, total in answers} == {1e6}
        assert len(set(answers)) == len({worker for worker, _, _ in answers})
        with pytest.raises(ValueError, match="read-only"):
            pool.submit(lambda array: array.fill(0), stored).result()


@script
def test_stored_values_that_a_worker_has_forgotten_come_again():
    with farcall.Pool() as pool:
        stored = [pool.put([k]) for k in range(300)]
        for _ in range(2):
            assert list(pool.map(sum, stored)) == list(range(300))
        with pytest.raises(farcall.Error, match="at most 100 stored values"):
            pool.submit(len, stored)


@script
def test_what_cannot_be_pickled_fails_only_its_own_task():
    import threading

    with farcall.Pool() as pool:
        with pytest.raises(TypeError, match="lock"):
            pool.submit(str, threading.Lock())
        with pytest.raises(TypeError, match="a Pool cannot travel"):
            pool.submit(lambda: pool)
        with pytest.raises(TypeError, match="lock"):
            pool.submit(threading.Lock).result()

        def return_stranger():
            module = sys.modules["only_there"] = type(sys)("only_there")
            exec("class Stranger: pass", vars(module))
            return module.Stranger()

        with pytest.raises(ModuleNotFoundError, match="only_there") as caught:
            pool.submit(return_stranger).result()
        assert "cannot be loaded here" in caught.value.__notes__[0]
        assert pool.submit(abs, -1).result() == 1


@script
def test_a_class_of_the_same_name_stays_another_class():
    import collections

    Row = old_row = collections.namedtuple("Row", "x y")
    with farcall.Pool() as pool:
        assert type(pool.submit(Row, 1, 2).result()) is Row
        made = pool.submit(lambda: collections.namedtuple("Row", "y x")(1, 2)).result()
        assert made._asdict() == {"y": 1, "x": 2}
        late = pool.submit(Row, 1, 2)
        Row = collections.namedtuple("Row", "z")
        assert type(pool.submit(Row, 1).result()) is Row and type(late.result()) is old_row


@script
def test_a_task_finds_the_scripts_definitions_where_pickle_looks():
    import functools
    import multiprocessing
    import pickle
    import sqlite3

    class Model:
        def fit(self):
            Model.cache = sqlite3.connect(":memory:")
            return self

    def double(x):
        return 2 * x

    def spread():
        with multiprocessing.get_context("fork").Pool(1) as children:
            return children.map(double, [1, 2])

    @functools.cache
    def load(depth):
        return load(depth - 1) if depth else (os.urandom(8), suffix)

    def count():
        count.calls = getattr(count, "calls", 0) + 1
        return count.calls

    suffix = "a"
    with farcall.Pool() as pool:
        assert type(pickle.loads(pool.submit(lambda: pickle.dumps(Model())).result())) is Model
        assert type(pool.submit(Model().fit).result()) is Model
        for _ in range(2):
            assert pool.submit(spread).result() == [2, 4]
            assert pool.submit(lambda: double(1)).result() == 2
        first = pool.submit(lambda: load(2)).result()
        suffix = "b"
        assert pool.submit(load, 1).result() == first
        pool.submit(lambda: load.cache_clear()).result()
        assert pool.submit(load, 1).result()[1] == "b"
        assert [pool.submit(count).result() for _ in range(3)] == [1, 1, 1]


@script
def test_tasks_do_not_draw_from_copies_of_one_generator():
    from random import gauss, random

    from numpy.random import rand

    with farcall.Pool() as pool:
        draws = pool.map(lambda _: (random(), gauss(0, 1), rand()), range(3))
        assert len({number for draw in draws for number in draw}) == 9


@script
def test_an_import_after_a_failure_mends_the_task():
    import xml

    def parse():
        return xml.dom.minidom.parseString("<a/>").firstChild.tagName

    with farcall.Pool() as pool:
        assert type(pool.submit(parse).exception()) is AttributeError
        import xml.dom.minidom

        assert pool.submit(parse).result() == "a"


@script
def test_every_way_of_changing_a_module_is_noticed():
    import pkgutil

    def read_late():
        import late

        return late.N

    def read_others():
        import profile

        import utils

        return profile.N, utils.N

    with farcall.Pool() as pool:
        assert type(pool.submit(read_late).exception()) is ModuleNotFoundError
        futures = []
        for k in range(10):
            Path("late.py").write_text(f"N = {k}\n")
            futures.append(pool.submit(read_late))
        assert [future.result() for future in futures] == list(range(10))
        Path("profile.py").write_text("N = 1\n")
        Path("utils.py").write_text("N = 1\n")
        assert pool.submit(read_others).result() == (1, 1)
        Path("profile.py").write_text("N = 2\n")
        Path("utils.py").unlink()
        Path("utils").mkdir()
        Path("utils/__init__.py").write_text("N = 3\n")
        Path("utils/table.txt").write_text("data")
        assert pool.submit(read_others).result() == (2, 3)
        assert pool.submit(pkgutil.get_data, "utils", "table.txt").result() == b"data"


@script
def test_what_pip_has_put_in_a_folder_is_neither_sent_nor_reloaded():
    Path("deps/tool-1.0.dist-info").mkdir(parents=True)
    Path("deps/tool.py").write_text("import os\nLOAD = os.urandom(8)\n")
    sys.path.append("deps")

    def look():
        import own

        return own.N, own.tool.LOAD

    with farcall.Pool() as pool:
        seen = []
        for k in range(2):
            Path("own.py").write_text(f"import tool\nN = {k}\n")
            seen.append(pool.submit(look).result())
    assert seen == [(0, seen[0][1]), (1, seen[0][1])]


@script
def test_a_folder_of_data_hides_no_package_that_only_the_workers_have():
    Path("tracker/runs").mkdir(parents=True)
    Path("theirs").mkdir()
    Path("theirs/tracker.py").write_text("N = 1\n")

    def look():
        import tracker

        return tracker.N

    with farcall.Pool(env={"PYTHONPATH": f"{os.environ['PYTHONPATH']}:theirs"}) as pool:
        assert pool.submit(look).result() == 1
