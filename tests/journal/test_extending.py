"""Taking a reduction that a journal has to another count."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from support.jobs import EVERYTHING
from support.journals import PROGRESS, await_records, kill
from support.tasks import results, task_lines

pytestmark = pytest.mark.usefixtures("in_own_folder")

HERE = Path(__file__).parent
JOBS = {
    "stream": (EVERYTHING, "--bins=-1:2:7", "--dist=normal", "--offset=9"),
    "expr": ("mean,var,argmax", "--expr=k*u0*z0", "--param=k=3"),
}


def tasks_of(reply):
    return sum(worker["tasks"] for worker in reply["workers"])


def assert_same_bits(reply, fresh):
    assert (reply["result"], reply["count"]) == (fresh["result"], fresh["count"])


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
@pytest.mark.parametrize("first_chunk", [100, 1000])
def test_only_the_new_samples_are_drawn(farcall, job, first_chunk):
    farcall.json("reduce", *job, "--count=1000", "--chunk", first_chunk, "--journal=j")
    for count, tasks in ((1500, 5), (1501, 1)):
        reply = farcall.json("reduce", *job, "--count", count, "--chunk=100", "--journal=j", "-j2")
        assert tasks_of(reply) == tasks
        assert_same_bits(reply, farcall.json("reduce", *job, "--count", count))
    assert farcall.json("reduce", *job, "--count=1501", "--journal=j") == reply


def test_a_smaller_count_is_refused_and_the_journal_stays(farcall, tmp_path):
    first = farcall.json("reduce", "sum", "--count=1000", "--journal=j")
    refused = farcall("reduce", "sum", "--count=999", "--journal=j")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "the journal 'j' has this job as far as --count 1000" in refused.stderr
    assert farcall.json("reduce", "sum", "--count=1000", "--journal=j") == first


def test_a_killed_job_goes_on_to_any_count_past_what_it_has_done(farcall, tmp_path):
    process = farcall.popen("reduce", "sum", "--count=1e15", "--chunk=1", "-j2", "--journal=j")
    await_records(tmp_path / "j", PROGRESS)
    kill(process)
    done = farcall("reduce", "sum", "--count=2e7", "--journal=j", "--json")
    assert "starts again" not in done.stderr
    assert_same_bits(json.loads(done.stdout), farcall.json("reduce", "sum", "--count=2e7"))


@pytest.mark.parametrize("cap", [4096, 5000, 90000])
def test_a_higher_cap_stops_where_a_fresh_job_would(farcall, cap):
    """The first cap is a look, the second is none, and the third meets the goal between looks."""
    job = ("reduce", "mean,stderr", "--until-stderr=1e-3", "--chunk=1024")
    capped = farcall.json(*job, "--count", cap, "--journal=j")
    reply, fresh = farcall.json(*job, "--journal=j"), farcall.json(*job)
    assert capped["count"] == cap < fresh["count"]
    assert_same_bits(reply, fresh)
    assert (reply["until"], tasks_of(reply) < tasks_of(fresh)) == (fresh["until"], True)


def test_a_goal_that_was_reached_stays_so_under_another_cap(farcall):
    job = ("reduce", "mean", "--until-stderr=1e-3", "--journal=j")
    first, again = farcall.json(*job), farcall.json(*job, "--count=1e9")
    assert_same_bits(again, first)
    assert (again["until"], again["workers"]) == (first["until"], [])


def test_the_time_covers_all_runs(farcall, tmp_path):
    job = ("reduce", "sum", "--journal=j")
    first = farcall.json(*job, "--for=0.2s")
    again = farcall.json(*job, "--for=0.2s", "--setup=touch launched")
    assert_same_bits(again, first)
    assert (again["stopped"], (tmp_path / "launched").exists()) == ("time", False)
    longer = farcall.json(*job, f"--for={first['seconds'] + 0.1}s")
    assert longer["count"] > first["count"]
    assert_same_bits(longer, farcall.json("reduce", "sum", "--count", longer["count"]))


def test_what_follows_a_job_runs_again_once_that_has_gone_further(farcall, tmp_path):
    def count_runs(**end):
        follower = {"id": "b", "exec": ["sh", "-c", "echo >>ran"], "after": "a"}
        (tmp_path / "f").write_text(task_lines({"id": "a", "reduce": "sum", **end}, follower))
        reply, _ = results(farcall("run", "f", "--json", "--keep-order", "--journal=j").stdout)
        return reply, len((tmp_path / "ran").read_text())

    assert [count_runs(count=10)[1] for _ in range(2)] == [1, 1]
    assert count_runs(count=20)[1] == 2
    (timed, runs), (_, runs_again) = (count_runs(**{"for": "0.2s"}) for _ in range(2))
    assert (runs, runs_again) == (3, 3)
    assert count_runs(**{"for": f"{timed['seconds'] + 0.1}s"})[1] == 4


def test_an_interrupted_job_is_kept_to_its_last_sample(farcall, tmp_path):
    process = farcall.popen("reduce", "sum", "--count=1e15", "--journal=j", "--json")
    await_records(tmp_path / "j", PROGRESS)
    process.send_signal(signal.SIGINT)
    partial = json.loads(process.communicate(timeout=30)[0])
    reply = farcall.json("reduce", "sum", "--count", partial["count"], "--journal=j")
    assert_same_bits(reply, partial)
    assert ("stopped" in reply, reply["workers"]) == (False, [])


def test_each_point_of_a_sweep_is_extended(farcall):
    job = ("reduce", "mean", "--expr=k*u0", "--param=k=1:3:1", "--json", "--chunk=100")
    farcall(*job, "--count=1000", "--journal=j")
    longer = results(farcall(*job, "--count=1200", "--journal=j").stdout)
    for reply, fresh in zip(longer, results(farcall(*job, "--count=1200").stdout), strict=True):
        assert_same_bits(reply, fresh)
        assert tasks_of(reply) == 2


def test_a_version_1_journal_is_extended_where_it_has_sums(farcall, tmp_path):
    """Of task 7 it has only the rounded result, and of task `partly` the sums so far."""
    shutil.copy(HERE / "version-1.journal", tmp_path / "j")
    tasks = results((HERE / "version-1.jsonl").read_text())
    (tmp_path / "f").write_text(task_lines(tasks[1] | {"count": 2000}, tasks[3] | {"count": 4e6}))
    run = ("run", "f", "--json", "--keep-order")
    done = farcall(*run, "--journal=j")
    (warning,) = (line for line in done.stderr.splitlines() if "starts again" in line)
    assert "`reduce sum,argmax` for a smaller count" in warning
    extended = results(done.stdout)
    for ours, fresh in zip(extended, results(farcall(*run).stdout), strict=True):
        assert ours["result"] == fresh["result"]
    assert extended[1]["seconds"] > 0.5, "with the earlier run's"
