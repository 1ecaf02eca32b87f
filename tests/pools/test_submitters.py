"""On this machine's pools too, a task inherits from its submitter and keeps within its share."""

import os

from support.pools import LOCAL
from support.sites import TEN
from support.tasks import results

REPORT = "umask; ulimit -St; ulimit -Sn; echo $OMP_NUM_THREADS $XDG_RUNTIME_DIR"
PLUGIN = """
#include <farcall/plugin.h>
#include <stdlib.h>
FARCALL_FUNCTION(report) { return fc->int64(system("exec >>seen; umask; echo $OMP_NUM_THREADS")); }
"""


def after(farcall, prelude, *args, **options):
    argv = ["bash", "-ec", f'{prelude}; exec "$@"', "-", farcall.path, *args]
    return farcall.machine.output(argv, **options)


def test_a_command_has_its_submitters_umask_limits_and_session(farcall, pools):
    after(farcall, "umask 022; export OMP_NUM_THREADS=9", "up", *LOCAL)
    prelude = "umask 077; ulimit -S -t 600 -n 200; unset OMP_NUM_THREADS; export XDG_RUNTIME_DIR=/x"
    printed = after(farcall, prelude, "exec", "--", "bash", "-c", REPORT)
    assert printed.split() == ["0077", "600", "200", "1", "/x"]


def test_a_call_has_its_submitters_umask_and_the_workers_threads(farcall, pools, build, tmp_path):
    library = tmp_path / "libreport.so"
    compiler = ["cc", "-shared", "-fPIC", f"-I{build}/include", "-xc", "-", "-o", library]
    farcall.machine.output(compiler, input=PLUGIN)
    after(farcall, "umask 022; unset OMP_NUM_THREADS", "up", *LOCAL)
    for mask in ("077", "002"):
        after(farcall, f"umask {mask}", "call", f"{library}:report", cwd=tmp_path)
    assert (tmp_path / "seen").read_text().split() == ["0077", "1", "0002", "1"]
    assert after(farcall, "umask 022", "exec", "--", "sh", "-c", "umask") == "0022\n"


def test_a_resumed_job_keeps_its_umask(farcall, pools, tmp_path):
    command = ("exec", *LOCAL, "--detach", "--", "sh", "-c", "umask; test -e go")
    job = int(after(farcall, "umask 077", *command, cwd=tmp_path))
    pools.await_job(job, "failed")
    (tmp_path / "go").touch()
    assert after(farcall, "umask 022", "wait", "--resume", job) == "0077\n"


def test_farcall_in_a_task_divides_that_tasks_cpus(farcall):
    without_slurm = {"PATH": "/nowhere"}
    inner = (farcall.path, "devices", "--json", "--device=cpu")
    done = farcall("exec", *LOCAL, "--", *inner, env=without_slurm)
    assert [worker["threads"] for worker in results(done.stdout)[0]["workers"]] == [1]


def test_mpirun_in_a_task_does_not_take_the_first_core(farcall, mpirun):
    cpus = farcall("exec", "-j2", "--", mpirun, "-n", 1, "env", "-i", "/usr/bin/nproc").stdout
    assert int(cpus) == len(os.sched_getaffinity(0))


def test_a_task_may_use_its_own_pool_while_a_worker_is_free(farcall, pools):
    pools.up("-j2")
    assert farcall("exec", "--", farcall.path, *TEN, "--pool=default").returncode == 0


def test_a_task_that_waits_for_its_own_worker_is_told(farcall, pools):
    pools.up("-j1")
    done = farcall("exec", "--", farcall.path, *TEN, "--pool=default", timeout=30)
    assert done.returncode == 1
    assert "this runs as a task of pool 'default'" in done.stderr
    assert farcall(*TEN).returncode == 0
