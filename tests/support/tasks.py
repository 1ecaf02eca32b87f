"""What the tests of `call`, `exec` and `run` share."""

import csv
import io
import json

from support import BUILD, wait_until

FUNCTIONS = BUILD / "tests/library/libfunctions.so"  # a plug-in

# Leaves a child, an orphan and a process in a session of its own, and names them all in $1.
TREE = """
sleep 100 & echo $! >>"$1.part"
(sleep 100 & echo $! >>"$1.part")
setsid sh -c 'trap "" TERM; sleep 100' & echo $! >>"$1.part"
echo $$ >>"$1.part"; mv "$1.part" "$1"
"""


def results(output):
    return [json.loads(line) for line in output.splitlines()]


def table_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def task_lines(*tasks):
    return "".join(json.dumps(task, default=str) + "\n" for task in tasks)


def variables(output):
    """The environment that `env -0` printed."""
    return dict(entry.split("=", 1) for entry in output.split("\0") if entry)


def read_pids(path):
    wait_until(path.exists)
    return [int(word) for word in path.read_text().split()]
