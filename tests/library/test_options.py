"""No option is accepted and ignored. These walk the table, so they hold for a new option too."""

import ctypes
import json
import re

import pytest

from support import BUILD, ROOT
from support.pools import LOCAL
from support.sites import TEN

# The options that ask for many jobs, or for another process, and a value for each.
BEYOND_ONE_JOB = {
    "array": "1-3",
    "each-line": "lines",
    "keep-order": "true",
    "detach": "true",
    "each-row": "rows",
    "replace": "@",
    "max-failures": "1",
}
SLURM_VALUES = {"time": "7", "mem": "7G", "slurm-args": "--comment=7"}


class Library:
    def __init__(self):
        self.shared = ctypes.CDLL(str(BUILD / "lib/libfarcall.so.0"))

    def call(self, name, *arguments):
        function = getattr(self.shared, "farcall_" + name)
        function.restype = ctypes.c_void_p
        given = [word.encode() if isinstance(word, str) else word for word in arguments]
        return ctypes.c_void_p(function(*given))

    def refusal(self, name, *arguments):
        """The message of the call's error, or "" if it has none."""
        error = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(error))
        return ctypes.string_at(self.call("error_message", error)).decode()

    def options(self, flags):
        options = self.call("options_parse", flags, None)
        assert options, flags
        return options

    def table(self):
        described = self.call("value_to_json", self.call("options_describe", None))
        return json.loads(ctypes.string_at(described))


@pytest.fixture
def library(monkeypatch):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    return Library()


def ids_read_in(paths):
    return {name for path in paths for name in re.findall(r"FC_OPT_(\w+)", path.read_text())}


def test_each_option_is_read_by_the_library_or_refused_with_the_call_to_use(library):
    sources = set((ROOT / "launcher").rglob("*.c"))
    command = set((ROOT / "launcher/cli").rglob("*.c"))
    only_parse = {ROOT / "launcher/options/options.c", ROOT / "launcher/options/arguments.c"}
    by_library, by_command = ids_read_in(sources - command - only_parse), ids_read_in(command)
    table = [option for option in library.table() if not option["group"].startswith("Slurm")]
    assert len(table) > 40
    for option in table:
        name, key = option["name"], option["name"].upper().replace("-", "_")
        refusal = library.refusal("options_set", library.options(""), name, "1")
        if instead := re.search(r"no effect here; use (farcall_\w+)", refusal):
            assert hasattr(library.shared, instead[1]), name
            assert library.refusal("options_parse", f"--{name}") == refusal
            assert key in by_command, f"nothing reads --{name}"
        else:
            assert key in by_library or name in BEYOND_ONE_JOB, f"the library ignores --{name}"


def test_each_of_slurms_options_reaches_slurm(library):
    names = [option["name"] for option in library.table() if option["group"].startswith("Slurm")]
    assert "partition" in names
    for name in names:
        value = SLURM_VALUES.get(name, "7")
        options = library.options(f"--launcher=srun -j7 --{name}={value}")
        line = ctypes.string_at(library.call("pool_launch_command", options, None)).decode()
        assert (value if name == "slurm-args" else f"--{name}={value}") in line.split(), line


@pytest.mark.parametrize("name", BEYOND_ONE_JOB)
def test_a_job_refuses_what_asks_for_more_than_one_job(library, name):
    options = library.options(f"--count=1 --{name}={BEYOND_ONE_JOB[name]}")
    command = ctypes.c_size_t(1), (ctypes.c_char_p * 1)(b"true")
    for call in (("job_exec", *command), ("job_reduce", "sum"), ("job_bench",)):
        instead = re.search(rf"--{name} would .* use (\w+)", library.refusal(*call, options))
        assert instead and hasattr(library.shared, instead[1]), call


def test_tasks_refuse_to_be_detached_and_a_pool_to_be_a_dry_run(library):
    command = ctypes.c_size_t(1), (ctypes.c_char_p * 1)(b"true")
    options = library.options("--array 1-3 --detach")
    assert "use farcall_detach" in library.refusal("tasks_exec", *command, options)
    assert "use farcall_tasks_exec" in library.refusal("tasks_open", None, options)
    refusal = library.refusal("pool_open", library.options("--dry-run"))
    assert "use farcall_pool_launch_command" in refusal


def test_a_command_warns_of_an_option_that_its_case_has_no_use_for(farcall, pools):
    job = pools.detach(*TEN, *LOCAL)
    for command in ("wait", "logs", "cancel"):
        done = farcall(command, job, "--pool=other")
        assert done.returncode == 0 and "--pool has no effect" in done.stderr
    done = farcall(*TEN, *LOCAL, "--grace-period=1m")
    assert done.returncode == 0 and "--grace-period has no effect" in done.stderr
