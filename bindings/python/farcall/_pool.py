"""The pool: an executor whose workers are the library's."""

import concurrent.futures
import functools
import itertools
import operator
import os
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import TracebackType
from typing import Any, ParamSpec, Self, TypeVar

from farcall import _library
from farcall._console import Progress
from farcall._errors import Error
from farcall._exceptions import rebuild_exception
from farcall._futures import Collector, Future, Reader
from farcall._mapping import OrderedResults
from farcall._packing import unpack
from farcall._requests import call_on_chunk
from farcall._results import Result, SweepFuture
from farcall._sending import PackedFunction, Sender
from farcall._stored import Stored
from farcall._values import to_settings, to_value

P = ParamSpec("P")
T = TypeVar("T")


def _unpack_answer(answer: Any) -> Any:
    """A task of several ranks has a list of them."""
    return list(map(unpack, answer)) if type(answer) is list else unpack(answer)


def _unpack_each(answers: list[dict[str, Any]]) -> list[Any]:
    return [unpack(answer["result"]) for answer in answers]


_FUNCTION = Reader(_unpack_answer, rebuild_exception, is_packed=True)
_FUNCTION_ON_ALL = Reader(_unpack_each, rebuild_exception, is_packed=True)
_VALUE = Reader(lambda value: value)
_REDUCTION = Reader(Result)
_SAMPLES = Reader(operator.itemgetter("result"))
_DEVICES = Reader(operator.itemgetter("workers"))


class _Lifetime:
    """A pool and the views that `options` makes of it share one. When it goes, the pool closes."""


class Pool(concurrent.futures.Executor):
    """Workers on this machine, or from Slurm or Open MPI. Opening does not wait for them.

    Keywords are the command's long flags, with _ for -: `partition`, `device`, `time`, `journal`
    and so on. Those for jobs, such as `timeout`, become every task's. `initializer(*initargs)` runs
    in each new interpreter, and `python` names the workers' interpreter if it is not this one."""

    def __init__(
        self,
        workers: int | None = None,
        *,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] = (),
        python: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        if workers is None and not {"launcher", "preset"} & options.keys():
            workers = options.pop("max_workers", None)  # as other executors spell it
        self._use_options(_library.new_options(None, to_settings({"workers": workers, **options})))
        prepare = functools.partial(initializer, *initargs) if initializer else None
        is_named = _library.get_option(self._options, "pool") is not None
        self._sender = Sender(os.fspath(python) if python else None, prepare, is_named)
        self._collector = Collector(self._options)
        self._lifetime = _Lifetime()
        weakref.finalize(self._lifetime, self._collector.close).atexit = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Runs fn(*args, **kwargs) on a worker, with all of them as they are now."""
        return self._submit_packed(self._sender.pack_function(fn), args, kwargs)

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
    ) -> Iterator[T]:
        """As the built-in map, with progress on a terminal or in a notebook. `chunksize` calls make
        one task, and with `buffersize` only that many tasks are submitted ahead."""
        if chunksize < 1 or (buffersize is not None and buffersize < 1):
            raise ValueError("chunksize and buffersize must be at least 1")
        deadline = None if timeout is None else time.monotonic() + timeout
        calls: Iterator[tuple[Any, ...]] = zip(*iterables, strict=False)
        packed = self._sender.pack_function(
            fn if chunksize == 1 else functools.partial(call_on_chunk, fn)
        )
        if chunksize > 1:
            calls = iter(functools.partial(_take_chunk, calls, chunksize), ())
        submissions = (self._submit_packed(packed, args, {}) for args in calls)
        progress = Progress(self._collector.console, packed.title)
        results = OrderedResults(submissions, buffersize, progress).iterate(deadline)
        if chunksize > 1 and _library.get_option(self._options, "ranks"):
            results = (map(list, zip(*ranks, strict=True)) for ranks in results)
        return results if chunksize == 1 else itertools.chain.from_iterable(results)

    def everywhere(
        self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Future[list[T]]:
        """Runs the call once on each of the present workers."""
        job = self._sender.make_job(
            self._sender.pack_function(fn), args, kwargs, self._options, False
        )
        return self._collector.submit(job, _FUNCTION_ON_ALL, True)

    def put(self, value: object) -> Stored:
        """A stand-in for the value as it is now, which then travels to each worker only once. A
        worker's tasks share one copy, so its NumPy arrays are read-only."""
        return self._sender.store(value)

    def options(self, **options: Any) -> Self:
        """The same pool, with these options for the tasks that are submitted through it."""
        if "output" in options:
            raise Error("`output` is for reduce, sample and call, each with its own", "bad_input")
        view = object.__new__(type(self))
        vars(view).update(vars(self))
        view._use_options(self._with_options(options))
        return view

    def reduce(self, operations: str | Sequence[str], /, **options: Any) -> Any:
        """A future of the `Result`, such as for "mean,stderr" with `kernel`, `source` or `expr`.
        If `param` has lists or ranges, it is a sweep, and gives a list with a Result for each."""
        jobs = _library.sweep_jobs({"reduce": to_value(operations)}, self._with_options(options))
        if len(jobs) == 1 and not _has_lists(options.get("param")):
            return self._collector.submit(jobs[0], _REDUCTION, False)
        if options.get("output") is not None:
            raise Error("a sweep has no `output` here; save its results with NumPy", "bad_input")
        return SweepFuture([self._collector.submit(job, _REDUCTION, False) for job in jobs])

    def sample(self, **options: Any) -> Future[Any]:
        """The samples as an array with a row for each. With `output` they go to that .npy file."""
        is_for_file = options.get("output") is not None
        job = _library.sample_job(is_for_file, self._with_options(options))
        return self._collector.submit(job, _SAMPLES, False)

    def call(self, function: str, /, *args: Any, **options: Any) -> Future[Any]:
        """Calls a plug-in's function, such as "./libfit.so:fit"."""
        task = {"call": function, "args": args, "output": options.pop("output", None)}
        return self._submit_task(task, options)

    def exec(
        self, command: Sequence[Any], /, *, cwd: Any = None, **options: Any
    ) -> Future[dict[str, Any]]:
        """Runs a list of words, without a shell, and gives its `exit`, `stdout` and `stderr`. Any
        other exit status than 0 is an `Error` with those as its `output`."""
        return self._submit_task({"exec": command, "cwd": cwd}, options)

    def devices(self) -> Future[list[dict[str, Any]]]:
        """Describes each worker, as `farcall devices --json` does."""
        return self._collector.submit(_library.devices_job(), _DEVICES, False)

    def status(self) -> Future[dict[str, Any]]:
        """The pool as it is now, as `farcall status --json` has it."""
        return self._collector.submit(_library.status_job(), _VALUE, False)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Gives the workers back once all tasks are done. `cancel_futures` ends running ones too.
        A named pool goes on without this process."""
        self._collector.close()
        if cancel_futures:
            self._collector.cancel_all()
        if wait:
            self._collector.join()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        is_interrupted = _stems_from_ctrl_c(exception)
        if exception is not None and not is_interrupted:
            self._collector.explain_wait()  # as the exception shows only afterwards
        self.shutdown(cancel_futures=is_interrupted)

    def __reduce__(self) -> Any:
        raise TypeError("a Pool cannot travel to a worker, but a function here refers to one")

    @property
    def _max_workers(self) -> int:
        """Dask and joblib keep this many tasks going."""
        for name in ("max-workers", "workers"):
            if asked := _library.get_option(self._options, name):
                return int(float(asked))
        ready = self._collector.submit(None, _VALUE, False).result()
        return max(int(ready["workers"] + ready["coming"]), 1)

    def _use_options(self, options: _library.Handle) -> None:
        self._options = options
        self._has_journal = _library.get_option(options, "journal") is not None

    def _with_options(self, options: dict[str, Any]) -> _library.Handle:
        settings = to_settings(options)
        for name in settings.keys() & _options_of_pools():
            raise Error(f'"{name}" is for the whole pool; give it to Pool()', "bad_input")
        return _library.new_options(self._options, settings)

    def _submit_packed(
        self, packed: PackedFunction, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Future[Any]:
        job = self._sender.make_job(packed, args, kwargs, self._options, self._has_journal)
        return self._collector.submit(job, _FUNCTION, False)

    def _submit_task(self, task: dict[str, Any], options: dict[str, Any]) -> Future[Any]:
        job = _library.task_job(to_value(task), self._with_options(options))
        return self._collector.submit(job, _VALUE, False)


@functools.cache
def _options_of_pools() -> set[str]:
    groups = ("Pool", "Workers", "Slurm", "Your site")
    described = _library.describe_options()
    return {option["name"] for option in described if option["group"].startswith(groups)}


def _stems_from_ctrl_c(exception: BaseException | None) -> bool:
    """asyncio turns it into a CancelledError, and scripts often into SystemExit."""
    if exception is None or isinstance(exception, Exception):
        return False
    if isinstance(exception, SystemExit):
        return _stems_from_ctrl_c(exception.__context__)
    return not isinstance(exception, GeneratorExit)


def _take_chunk(calls: Iterator[tuple[Any, ...]], size: int) -> tuple[Any, ...]:
    return tuple(itertools.islice(calls, size))


def _has_lists(params: Any) -> bool:
    values = to_settings({"param": params})["param"]
    return isinstance(values, dict) and any(isinstance(value, list) for value in values.values())


def attach(name: str = "default", **options: Any) -> Pool:
    """A pool that `farcall up` has started. Its workers stay warm when this process has gone."""
    return Pool(pool=name, **options)
