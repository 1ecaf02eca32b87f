"""A message names the true cause, and suggests only what the user is likely to have meant."""

import os
import resource
import shlex

import pytest

from support import ROOT, require
from support.pools import LOCAL
from support.sites import TEN

PI = ROOT / "examples/european.c"


@pytest.mark.parametrize(
    ("line", "instead"),
    [
        ("reduce kurtosis --count 10", "There are sum"),
        ("reduce mode --count 10", "There are sum"),
        ("submit", "`farcall --help` lists them"),
        ("reduce sum --count 10 --colour", "--help lists the options"),
        ("reduce sum --count 10 --dist poisson", "uniform|normal"),
        ("reduce sum --count 10 --launcher pbs", "not one of"),
        (f"reduce mean --count 10 --kernel {PI} --param barrier=1", "strike"),
        ("call LIBRARY:integrate", "It has"),
        ("""call LIBRARY:echo '{"$array":{"dtype":"complex","data":[]}}'""", "f64"),
        ("run -", '"after"'),
    ],
)
def test_a_word_that_is_like_no_other_gets_no_guess(farcall, build, line, instead):
    words = shlex.split(line.replace("LIBRARY", str(build / "tests/call/libplugin.so")))
    done = farcall(*words, input='{"exec":["true"],"colour":1}')
    assert (done.returncode, "did you mean" in done.stderr) == (2, False), done.stderr
    assert instead in done.stderr


@pytest.mark.parametrize(
    ("word", "meant"),
    [("maen", "mean"), ("variance", "var"), ("MAX", "max"), ("sd", "std"), ("sterr", "stderr")],
)
def test_a_near_miss_still_does(farcall, word, meant):
    assert f"did you mean '{meant}'?" in farcall("reduce", word, "--count=10").stderr


@pytest.mark.parametrize(
    "flag",
    [
        *("--job-name=x", "--output=x", "--error", "--time-min=5", "--gpu-bind=closest"),
        *("--requeue", "--signal=USR1", "--chdir", "--export=ALL", "-J", "-Jfit", "-d", "-L"),
    ],
)
def test_slurms_own_flags_point_to_slurm_args(farcall, flag):
    for command in (TEN, ("sbatch",)):
        done = farcall(*command, flag)
        assert (done.returncode, "--slurm-args='-" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("command", [("devices", "-p", "x"), ("sbatch", "true")])
def test_a_dry_run_prints_no_controls_and_can_still_be_pasted(farcall, machine, command):
    line = (command[0], "--dry-run", "--setup", "echo '\x1b[2J\x9b\r'", *command[1:])
    printed = farcall(*line, text=False).stdout.decode()
    assert printed.rstrip("\n").isprintable()

    def words(text):
        listed = machine.output(["bash", "-c", f"printf '%s\\0' {text}"], text=False)
        return [word for word in listed.split(b"\0") if not word.startswith(b"--job-name")]

    assert words(printed) == words(farcall.json(*line)["command"])


@pytest.mark.parametrize(("files", "workers"), [(5, 1), (8, 1), (13, 1), (20, 4), (64, 40)])
def test_too_few_open_files(farcall, files, workers):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))

    done = farcall("devices", *LOCAL, "-j", workers, preexec_fn=limit)
    assert (done.returncode, "ulimit -n" in done.stderr) == (3, True), done.stderr
    assert "--listen" not in done.stderr


@pytest.mark.parametrize(
    ("variable", "command", "innocent"),
    [
        ("FARCALL_HOME", ("up",), "No such file"),
        ("FARCALL_HOME", (*TEN, "--detach"), "No such file"),
        ("TMPDIR", ("reduce", "sum", *LOCAL, "--count=10", "--expr=u0+0.4711"), "FARCALL_CC"),
    ],
)
def test_a_full_disk(farcall, machine, tmp_path, variable, command, innocent):
    require(os.geteuid() == 0, "needs root, to mount a file system")
    mount = f'mount -t tmpfs -o nr_inodes=1 none {tmp_path} && exec "$@"'
    env = {variable: tmp_path / "state" if variable == "FARCALL_HOME" else tmp_path}
    done = machine.run(["unshare", "-m", "sh", "-c", mount, "-", farcall.path, *command], env=env)
    assert "No space left" in done.stderr
    assert ("Make room" in done.stderr, innocent in done.stderr) == (True, False), done.stderr
