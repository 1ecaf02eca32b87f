"""Running a command again with its journal."""

import json
import os
import pty
import re
import resource
import signal
import subprocess

import pytest

from support import ROOT, wait_until
from support.jobs import EVERYTHING
from support.journals import PROGRESS, RESULT, await_records, count, kill, records
from support.tasks import FUNCTIONS, results, task_lines

pytestmark = pytest.mark.usefixtures("in_own_folder")

# In tasks of one sample these take many seconds, and otherwise milliseconds.
SLOWLY = ("--chunk=1", "--threads=1")
REDUCTIONS = {
    "stream": ("reduce", EVERYTHING, "--bins=-1:2:7", "--dist=normal", "--count=3e6", "--offset=9"),
    "until": ("reduce", "mean,stderr", "--until-stderr=2e-4"),
    "expr": ("reduce", "mean,var,argmax", "--expr=k*u0*z0", "--param=k=3", "--count=3e6"),
}
SAMPLE = ("sample", "-o", "z.npy", "--dist=normal", "--count=3e6")


def interrupt(farcall, journal, *job, by=signal.SIGKILL):
    """Ends the job once it has saved some more progress."""
    before = count(journal, PROGRESS)
    process = farcall.popen(*job, *SLOWLY, "--journal", journal)
    await_records(journal, PROGRESS, before + 1)
    process.send_signal(by)
    assert process.wait() in (-by, 128 + by)


@pytest.mark.parametrize("job", REDUCTIONS.values(), ids=REDUCTIONS)
def test_a_killed_reduction_resumes_to_the_same_bits(farcall, tmp_path, job):
    interrupt(farcall, tmp_path / "j", *job)
    interrupt(farcall, tmp_path / "j", *job, "-j2", by=signal.SIGINT)
    resumed = farcall(*job, "--json", "--journal=j", "-j3")
    assert resumed.stderr.startswith("farcall: resuming from the journal 'j', which has 1 job")
    assert "starts again" not in resumed.stderr
    reply, undisturbed = json.loads(resumed.stdout), farcall.json(*job)
    assert (reply["result"], reply["count"]) == (undisturbed["result"], undisturbed["count"])
    assert reply["seconds"] > 0.9, "it counts the earlier runs"


def test_a_resumed_sweeps_rate_leaves_out_what_the_journal_gave(farcall, tmp_path):
    """The journal gives 10^8 samples at once, and the next point makes a few thousand a second."""
    sweep = ["reduce", "sum", "--kernel", ROOT / "tests/kernels/walk.c", "--count=1e8"]
    sweep += ["--param=steps=0,1e5", "--journal=j"]
    first = farcall.popen(*sweep)
    await_records(tmp_path / "j", RESULT)
    kill(first)
    ours, theirs = pty.openpty()
    farcall.popen(*sweep, stderr=theirs, env={"TERM": "xterm", "LC_ALL": "C"})
    os.close(theirs)
    shown = b""
    while len(prefixes := re.findall(rb"[\d.] ([kMGT]?)samples/s", shown)) < 20:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert prefixes[-1] in (b"", b"k")


def test_status_counts_the_time_of_the_work_that_was_resumed(farcall, pools, tmp_path):
    """Its time left comes from these two figures, so they must cover the same runs."""
    job = ("reduce", "sum", "--count=1e15", "--journal=j")
    first = farcall.popen(*job)
    await_records(tmp_path / "j", PROGRESS, 4)
    kill(first)
    farcall.json("up", "-j1")
    farcall.popen(*job)
    running = wait_until(lambda: [j for j in farcall.json("status")["jobs"] if j["done"]])
    assert running[0]["seconds"] > 1.5


def test_a_finished_journal_gives_its_result_and_launches_nothing(farcall, tmp_path):
    job = ("reduce", "sum", "--count=10", "--seed=42", "--journal=j")
    first = farcall.json(*job)
    before = (tmp_path / "j").read_bytes()
    assert farcall.json(*job, "--setup=touch launched") == first
    assert ((tmp_path / "j").read_bytes(), os.listdir()) == (before, ["j"])
    assert (tmp_path / "j").stat().st_mode & 0o777 == 0o600


def test_it_resumes_under_mpirun_and_on_a_named_pool(farcall, mpirun, tmp_path):
    job = REDUCTIONS["stream"]
    interrupt(farcall, tmp_path / "j", *job, "--launcher=mpi")
    assert farcall("up", "p").returncode == 0
    try:
        interrupt(farcall, tmp_path / "j", *job, "--pool=p")
        resumed = farcall.json(*job, "--pool=p", "--journal=j")
    finally:
        farcall("down", "p")
    assert resumed["result"] == farcall.json(*job)["result"]
    assert resumed["seconds"] > 0.6


def test_a_sweep_keeps_its_finished_points(farcall):
    job = ("reduce", "mean", "--expr=k*u0", "--count=1000", "--json", "--journal=j")
    first = results(farcall(*job, "--param=k=1,2").stdout)
    longer = results(farcall(*job, "--param=k=1:3:1").stdout)
    assert (longer[:2], longer[2]["params"]) == (first, {"k": 3})
    assert farcall(*job, "--param=k=1,5").returncode == 2


@pytest.mark.parametrize("draft", ["kept", "deleted", "another's"])
def test_samples_resume_only_into_their_own_draft(farcall, tmp_path, draft):
    interrupt(farcall, tmp_path / "j", *SAMPLE)
    assert not (tmp_path / "z.npy").exists()
    if draft == "deleted":
        os.remove("z.npy.farcall-part")
    elif draft == "another's":
        interrupt(farcall, tmp_path / "other", *SAMPLE, "--seed=1")
    resumed = farcall(*SAMPLE, "--journal=j")
    assert (resumed.returncode, "starts again" in resumed.stderr) == (0, draft != "kept")
    farcall.json(*SAMPLE, "-o", "whole.npy")
    assert (tmp_path / "z.npy").read_bytes() == (tmp_path / "whole.npy").read_bytes()
    assert not (tmp_path / "z.npy.farcall-part").exists()


def test_samples_that_could_not_be_written_are_not_counted_as_done(farcall, tmp_path):
    job = ("sample", "-o", "z.npy", "--count=3e6")
    process = farcall.popen(*job, *SLOWLY, "--journal=j")
    await_records(tmp_path / "j", PROGRESS)
    limit = os.path.getsize("z.npy.farcall-part") + 20_000
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))
    assert (process.wait(60), "File too large" in process.stderr.read()) == (1, True)
    resumed = farcall(*job, "--journal=j")
    assert (resumed.returncode, "starts again" in resumed.stderr) == (0, False)
    farcall.json(*job, "-o", "whole.npy")
    assert (tmp_path / "z.npy").read_bytes() == (tmp_path / "whole.npy").read_bytes()


def test_samples_are_written_again_if_their_file_has_changed(farcall, tmp_path):
    job = ("sample", "-o", "z.npy", "--count=100")
    first = farcall.json(*job, "--journal=j")
    samples = (tmp_path / "z.npy").read_bytes()
    assert farcall.json(*job, "--journal=j") == first
    farcall.json(*job, "--seed=1")
    farcall.json(*job, "--journal=j")
    assert (tmp_path / "z.npy").read_bytes() == samples


def test_a_result_that_was_printed_is_never_made_again(farcall):
    job = ("exec", "--array=1-60", "-j2", "--json", "--journal=j", "--", "sh", "-c", "echo $$")
    seen = {}
    for least in (1, 20, 40):
        process = farcall.popen(*job)
        for _ in range(least):
            line = json.loads(process.stdout.readline())
            assert seen.setdefault(line["id"], line) == line
        process.kill()
        process.wait()
    last = {line["id"]: line for line in results(farcall(*job).stdout)}
    assert (len(last), {key: last[key] for key in seen}) == (60, seen)


def test_only_tasks_that_failed_were_skipped_or_are_new_run_again(farcall, tmp_path):
    def note(name, status="true", **keys):
        return {"id": name, "exec": ["sh", "-c", f"echo {name} >>ran; {status}"], **keys}

    def run(*tasks):
        (tmp_path / "tasks").write_text(task_lines(*tasks))
        return [
            r["status"]
            for r in results(farcall("run", "tasks", "-k", "--json", "--journal=j").stdout)
        ]

    assert run(note("a", "false"), note("b", after="a"), note("c")) == ["failed", "skipped", "ok"]
    assert run(note("a"), note("new"), note("b", after="a"), note("c")) == ["ok"] * 4
    assert sorted((tmp_path / "ran").read_text().split()) == ["a", "a", "b", "c", "new"]


def test_a_stream_of_tasks_resumes(farcall, tmp_path):
    tasks = task_lines(*[{"exec": ["sh", "-c", "echo $$"]}] * 3)
    process = farcall.popen("run", "-", "--json", "--journal=j", stdin=subprocess.PIPE)
    process.stdin.write(tasks.split("\n")[0] + "\n")
    process.stdin.flush()
    first = json.loads(process.stdout.readline())
    kill(process)
    again = results(farcall("run", "-", "-k", "--json", "--journal=j", input=tasks).stdout)
    assert (again[0], len({line["result"]["stdout"] for line in again})) == (first, 3)


def test_a_call_is_known_by_its_arguments(farcall, tmp_path):
    target = f"{FUNCTIONS}:echo"
    first = farcall.json("call", target, "1", "--journal=j")
    assert farcall.json("call", target, "1", "--journal=j", "--setup=false") == first
    assert farcall("call", target, "2", "--journal=j").returncode == 2


def test_it_is_compacted_and_survives_being_deleted(farcall, tmp_path):
    journal = tmp_path / "j"
    job = ("reduce", "hist", "--bins=0:1:20000", "--count=3e6")
    process = farcall.popen(*job, *SLOWLY, "--journal=j")
    await_records(journal, PROGRESS)
    with journal.open() as first:
        wait_until(lambda: not os.fstat(first.fileno()).st_nlink, what="a compaction")
    assert count(journal, PROGRESS) <= 2
    assert "is in use" in farcall(*job, "--journal=j").stderr
    journal.unlink()
    await_records(journal, PROGRESS)
    kill(process)
    resumed = farcall.json(*job, "--journal=j")
    assert (resumed["result"], resumed["seconds"] > 1) == (farcall.json(*job)["result"], True)
    assert RESULT in [record.kind for record in records(journal)]
