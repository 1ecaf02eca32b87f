"""Running commands in a known environment, and leaving none of them behind."""

import contextlib
import json
import os
import signal
import subprocess

from support import BUILD, ROOT, find_toolkit

INHERITED_STATE = (
    *("SLURM_", "SBATCH_", "SALLOC_", "SRUN_", "SQUEUE_", "SINFO_", "OMPI_", "PMIX_"),
    *("CUDA_VISIBLE_DEVICES", "FARCALL_", "FAKEGPU_", "XDG_", "MAKE", "MFLAGS"),
)


def clean_environment():
    """This process's environment, less whatever would steer Farcall or its launchers."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(INHERITED_STATE)}
    if find_toolkit():
        kept["CUDA_HOME"] = str(find_toolkit())
    return kept | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def run(*argv, cwd=ROOT):
    """The output of a command that must succeed, for fixtures that outlive a Machine."""
    done = subprocess.run(argv, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def kill_group(process):
    # Once the leader is reaped and its group is empty, the id may be somebody else's.
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Machine:
    """Runs commands here. In `env`, values override the environment and None removes one."""

    def __init__(self, environment):
        self.environment = environment
        self._started = []

    def popen(self, argv, env=None, **options):
        """Start argv as the leader of its own process group, with text pipes for its output."""
        merged = self.environment | (env or {})
        defaults = {
            "env": {k: str(v) for k, v in merged.items() if v is not None},
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
        }
        process = subprocess.Popen([str(word) for word in argv], **defaults | options)
        self._started.append(process)
        return process

    def run(self, argv, *, input=None, timeout=60, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.popen(argv, **options)
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as late:
            kill_group(process)
            message = f"{argv} ran for over {timeout} s\n{late.stdout!r}\n{late.stderr!r}"
            raise AssertionError(message) from None
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def output(self, argv, **options):
        """The standard output of a command that must succeed."""
        result = self.run(argv, **options)
        assert result.returncode == 0, f"{argv}:\n{result.stdout}{result.stderr}"
        return result.stdout

    def end_commands(self):
        while self._started:
            process = self._started.pop()
            kill_group(process)
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()


class Farcall:
    """The farcall command on a Machine. Keyword arguments are those of Machine.run and .popen."""

    path = BUILD / "bin/farcall"

    def __init__(self, machine):
        self.machine = machine

    def __call__(self, *args, **options):
        return self.machine.run([self.path, *args], **options)

    def json(self, command, *args, **options):
        return json.loads(self.machine.output([self.path, command, "--json", *args], **options))

    def popen(self, *args, **options):
        return self.machine.popen([self.path, *args], **options)
