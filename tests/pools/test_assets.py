"""What a long-lived pool's executor keeps of the environments that its commands bring."""

import re

import pytest

from support.processes import status

COMMANDS = 'for i in $(seq "$2" "$3"); do CHANGING=$i "$1" exec -- printenv CHANGING; done'


@pytest.mark.timeout(300)
@pytest.mark.long
def test_ever_new_environments_leave_the_executors_memory_flat(pools, farcall, machine):
    def run_commands(first, last):
        argv = ["sh", "-c", COMMANDS, "sh", farcall.path, first, last]
        output = machine.output(argv, env={"BALLAST": "x" * 2000}, timeout=280)
        assert output.split() == [str(i) for i in range(first, last + 1)]

    def executor():
        pid = pools.output("exec", "--", "sh", "-c", "echo $PPID").strip()
        return pid, int(re.match(r"\d+", status(pid)["RssAnon"])[0])

    pools.up("-j1")
    run_commands(1, 200)
    pid, kib_when_full = executor()
    run_commands(201, 2000)
    run_commands(1, 2)  # which were evicted long ago
    # The allocator takes a while to settle. Keeping them all would take over 7,000 KiB.
    assert executor() == (pid, pytest.approx(kib_when_full, abs=1000))
