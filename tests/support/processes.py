"""Looking at the processes that a test started."""

import contextlib
from pathlib import Path

from support import wait_until


def status(pid):
    """The fields of /proc/PID/status; none once the process has ended."""
    with contextlib.suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        fields = {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}
        return {} if fields["State"].startswith("Z") else fields
    return {}


def children(pid):
    everyone = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
    return sorted(other for other in everyone if status(other).get("PPid") == str(pid))


def stat_fields(pid):
    """/proc/PID/stat from the state on. Raises OSError once the process is gone."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


def parent_of(pid):
    return int(stat_fields(pid)[1])


def cpu_ticks(pid):
    return int(stat_fields(pid)[11])


def is_running(pid):
    return bool(status(pid))


def wait_until_gone(pids):
    wait_until(lambda: not any(map(is_running, pids)), what=f"the end of {pids}")


class LocalPool:
    """The processes below a farcall command with local workers, once all are computing."""

    def __init__(self, process, workers):
        def find():
            self.janitors = children(process.pid)
            self.watchdogs = [w for janitor in self.janitors for w in children(janitor)]
            self.supervisors = [k for watchdog in self.watchdogs for k in children(watchdog)]
            self.executors = [e for supervisor in self.supervisors for e in children(supervisor)]
            return len(self.executors) == workers and all(cpu_ticks(e) > 1 for e in self.executors)

        wait_until(find, 30, "workers at work")
        self.all = [*self.janitors, *self.watchdogs, *self.supervisors, *self.executors]

    def wait_until_gone(self):
        wait_until_gone(self.all)
