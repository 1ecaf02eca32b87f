"""A forked child that uses its parent's pool gets an error, and does the parent no harm."""

import sys

import pytest

from support import BUILD

# Forks as Python's multiprocessing does. The child runs argv[2], and the parent then goes on.
PROGRAM = """
import os, signal, sys
from ctypes import CDLL, byref, c_bool, c_char_p, c_double, c_ssize_t, c_void_p

class Handle(c_void_p): pass
library, FOREVER, error = CDLL(sys.argv[1]), c_double(-1), Handle()

def call(name, *args, returns=Handle):
    function = getattr(library, "farcall_" + name)
    function.restype = returns
    return function(*args)

def blames_fork():
    return b"forked" in call("error_message", error, returns=c_char_p)

def succeeds(pool):
    return call("future_result", call("submit", pool, job, None), None)

options = call("options_parse", b"--launcher local --device cpu -j1", None)
job = call("job_devices", None)
pool = call("pool_open", options, None)
finished = call("submit", pool, job, None)
assert call("future_result", finished, None)
unfinished = call("pool_when", pool, int(sys.argv[3]), None)
if not os.fork():
    signal.alarm(20)
    exec(sys.argv[2])
    os._exit(0)
assert os.wait()[1] == 0
assert not call("future_wait", unfinished, c_double(0), returns=c_bool)
assert succeeds(pool)
call("pool_close", pool)
"""
POOL_ENDED = 2
CHILDREN = {
    "submit": "assert not call('submit', pool, job, byref(error)) and blames_fork()",
    "result": "assert not call('future_result', unfinished, byref(error)) and blames_fork()",
    "any": "assert call('wait_any', byref(unfinished), 1, FOREVER, returns=c_ssize_t) == 0",
    "next": "assert not call('pool_next_finished', pool, FOREVER)",
    "close": """
assert call('future_result', finished, None)
assert not call('future_stop', unfinished, returns=c_bool)
call('future_cancel', unfinished); call('future_free', unfinished); call('pool_close', pool)
own = call('pool_open', options, None)
assert succeeds(own) and not call('submit', pool, job, None)
call('pool_close', own)""",
    "tasks": """
tasks = call('tasks_exec', 1, (c_char_p * 1)(b'true'), None, None)
call('tasks_start', tasks, pool)
assert not call('tasks_next', tasks, FOREVER, byref(error)) and blames_fork()""",
}


@pytest.mark.parametrize("child", CHILDREN)
def test_a_child_that_uses_its_parents_pool(machine, child):
    library = BUILD / "lib/libfarcall.so.0"
    machine.output([sys.executable, "-c", PROGRAM, library, CHILDREN[child], POOL_ENDED])
