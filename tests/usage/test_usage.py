"""Flags, help, output and exit codes."""

import json
import os
import pty
import re
import signal

import pytest

SUM = "reduce sum --count 10"


@pytest.fixture
def tripwire(tmp_path):
    """An environment in which starting anything leaves a mark."""
    for name in ("srun", "scontrol", "mpirun", "farcall-worker"):
        (tmp_path / name).write_text(f"#!/bin/sh\n: >'{tmp_path}/launched'\n")
        (tmp_path / name).chmod(0o755)
    return {"PATH": tmp_path, "FARCALL_WORKER": tmp_path / "farcall-worker"}


@pytest.mark.parametrize(
    ("line", "named", "advice"),
    [
        ("redcue sum", "redcue", "'reduce'"),
        ("--count 10 reduce sum", "--count", "the command comes before"),
        ("reduce summ --count 10", "summ", "'sum'"),
        ("reduce sum,avg --count 10", "avg", "'mean'"),
        ("reduce --count 10", "what to reduce", "argmin"),
        ("reduce sum mean --count 10", "mean", "commas"),
        ("reduce sum", "--count", "1e9"),
        ("reduce sum --count", "--count", "needs a value"),
        ("reduce sum --count --seed 1", "--count", "needs a value"),
        ("reduce sum --cuont 10", "--cuont", "'--count'"),
        ("reduce sum -count 10", "-count", "'--count'"),
        ("reduce sum --count 0", "'0'", "nearest is 1"),
        ("reduce sum --count -5", "'-5'", "nearest is 1"),
        ("reduce sum --count 2.6", "'2.6'", "nearest is 3"),
        ("reduce sum --count 10k", "'10k'", "nearest is 10000"),
        ("reduce sum --count 1,000", "'1,000'", "nearest is 1000"),
        ("reduce sum --count 2^63", "'2^63'", f"nearest is {2**62}"),
        ("reduce sum --count many", "'many'", "whole number"),
        (f"{SUM} --seed {2**64}", "--seed", f"nearest is {2**64 - 1}"),
        (f"{SUM} --offset {2**64 - 5}", "--offset", f"offset is {2**64 - 11}"),
        (f"{SUM} --dist nromal", "nromal", "'normal'"),
        (f"{SUM} --dtype double", "double", "'f64'"),
        (f"{SUM} --device cuda", "cuda", "'gpu'"),
        (f"{SUM} --launcher slurm", "slurm", "'srun'"),
        (f"{SUM} --mean 1", "--mean", "--dist normal"),
        (f"{SUM} --dist normal --stddev -2", "-2", "did you mean 2?"),
        (f"{SUM} --dist normal --mean nan", "nan", "finite"),
        (f"{SUM} --dist normal --mean 1e300", "--mean", "--dtype f64"),
        (f"{SUM} --bins 0:1:4", "--bins", "hist"),
        ("reduce hist --count 10", "hist", "--bins 0:1:10"),
        ("reduce hist --count 10 --bins 1:0:4", "1:0:4", "below"),
        ("reduce hist --count 10 --bins 0:1:1e9", "0:1:1e9", "nearest is 65536"),
        (f"{SUM} -j 0", "--workers", "nearest is 1"),
        (f"{SUM} -n 4", "-n", "--workers"),
        (f"{SUM} -w gpu1", "'-w'", "--slurm-args='-w"),
        (f"{SUM} --mem-per-cpu=1G", "'--mem-per-cpu'", "--slurm-args="),
        (f"{SUM} -G 2", "'-G'", "--gpus"),
        (f"{SUM} -Z", "'-Z'", "--help"),
        (f"{SUM} --worker 4", "--worker", "'--workers'"),
        (f"{SUM} --timeout 30", "--timeout", "30s"),
        (f"{SUM} -t 2h", "2h", "2:00:00"),
        (f"{SUM} --mem 1.5G", "1.5G", "16G"),
        (f"{SUM} --gpus two", "two", "a100:2"),
        (f"{SUM} -p gpu --launcher local", "--partition", "--launcher local"),
        (f"{SUM} --slurm-args 'x", "--slurm-args", "quote"),
        (f"{SUM} --ports 9-1", "9-1", "60001-61000"),
        ("devices --count 10", "--count", "does not apply"),
        ("devices gpu", "'gpu'", "only options"),
    ],
)
def test_bad_usage_exits_2_before_anything_starts(farcall, tripwire, line, named, advice):
    done = farcall(*line.split(), env=tripwire)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
    assert advice in done.stderr
    assert not (tripwire["PATH"] / "launched").exists()


def test_the_tripwire_notices_a_launch(farcall, tripwire):
    assert farcall(*SUM.split(), env=tripwire).returncode == 3
    assert (tripwire["PATH"] / "launched").exists()


def test_a_misspelt_simd_path_is_bad_usage(farcall):
    done = farcall(*SUM.split(), env={"FARCALL_SIMD": "avx-512"})
    assert (done.returncode, "'avx512'" in done.stderr) == (2, True)


@pytest.mark.parametrize("flags", [["--json", "--bad"], ["--bad", "--json"]])
def test_errors_are_json_too(farcall, flags):
    error = json.loads(farcall(*SUM.split(), *flags).stdout)["error"]
    assert (error["code"], "--bad" in error["message"]) == ("bad_input", True)


def test_a_users_escapes_do_not_reach_the_terminal(farcall):
    assert "\\x1b[2J\\xc2\\x9b" in farcall("reduce", "\x1b[2J\x9b", "--count=1").stderr


@pytest.mark.parametrize("count", ["1048576", "1_048_576", "2^20", "1.048576e6", "0x100000"])
def test_counts_are_read_exactly(farcall, count):
    assert farcall.json("reduce", "sum", "--count", count)["count"] == 2**20


def test_one_answer_stands_alone_and_several_are_named(farcall):
    alone = farcall(*SUM.split(), "--seed", "42", "--device", "cpu")
    assert (alone.stdout, alone.stderr) == ("3.494279371574521\n", "")
    several = farcall("reduce", "max,sum", "--count=10", "--seed=42").stdout
    assert several.split() == ["max", "0.7116127610206604", "sum", "3.494279371574521"]


def test_json_has_the_promised_keys(farcall):
    reply = farcall.json(*SUM.split(), "--seed", 2**64 - 1, "--device=cpu")
    expected = {"count": 10, "seed": 2**64 - 1, "retries": 0, "numerics": 1}
    assert expected.items() <= reply.items()
    assert reply["seconds"] > 0
    assert reply["workers"] == [{"id": 0, "host": os.uname().nodename, "device": "cpu", "tasks": 1}]


def test_on_keeps_a_job_to_one_worker(farcall):
    reply = farcall.json("reduce", "sum", "--count=100", "--chunk=10", "-j3", "--on=1")
    assert [(w["id"], w["tasks"]) for w in reply["workers"]] == [(1, 10)]
    missing = farcall(*SUM.split(), "-j2", "--on=2")
    assert (missing.returncode, "the last is 1" in missing.stderr) == (2, True)


def test_help_has_examples_that_are_valid_and_fits_a_terminal(farcall):
    overview = farcall("--help").stdout
    for command in ("reduce", "devices", "bench"):
        text = farcall(command, "--help").stdout
        assert f"\n  {command} " in overview
        assert text == farcall("help", command).stdout
        assert max(map(len, (overview + text).splitlines())) <= 80
        examples = re.findall(r"^  farcall ([^'\n]*)$", text, re.MULTILINE)
        assert examples
        for example in (e for e in examples if "--kernel" not in e):
            done = farcall(*example.split(), "--dry-run")
            assert done.returncode == 0, done.stderr


def test_a_result_that_cannot_be_written_is_a_failure(farcall):
    with open("/dev/full", "w") as full:
        done = farcall(*SUM.split(), stdout=full)
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


def test_a_terminal_gets_a_bar_with_rate_and_time_left(farcall):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "LC_ALL": "C"}
    process = farcall.popen("reduce", "sum", "--count=1e15", stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    while not re.search(rb"\r-{8,} +0% +[\d.]+ [MG]samples/s +\d.* left", shown):
        shown += os.read(ours, 4096)
    process.terminate()
    assert process.communicate()[0] == ""
    assert process.returncode == 128 + signal.SIGTERM
    assert (shown + os.read(ours, 65536)).endswith(b"\r\x1b[K")
    os.close(ours)
