"""Journals that cannot be used, and disks that fill."""

import os
import resource
import shutil

import pytest

from support import BUILD, require
from support.journals import PROGRESS, RESULT, await_records, count, records
from support.tasks import results, task_lines

pytestmark = pytest.mark.usefixtures("in_own_folder")

JOB = ("reduce", "sum", "--count=10")


@pytest.fixture
def refuse(farcall, tmp_path):
    """Checks that the command is refused, with the journal `j` named and untouched."""

    def check(words, command, *args, **options):
        before = (tmp_path / "j").read_bytes(), (tmp_path / "j").stat().st_mtime_ns
        done = farcall(command, "--journal=j", "--setup=touch launched", *args, **options)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert f"the journal 'j' {words}" in done.stderr
        assert ((tmp_path / "j").read_bytes(), (tmp_path / "j").stat().st_mtime_ns) == before
        assert not (tmp_path / "launched").exists()
        return done.stderr

    return check


def test_each_option_that_changes_a_result_makes_a_different_job(farcall, refuse):
    job = ("reduce", "sum,hist", "--count=10", "--bins=0:1:2", "--dist=normal")
    farcall.json(*job, "--journal=j")
    changes = "seed=1 offset=1 dist=lognormal mean=1 stddev=2 dtype=f64 engine=curand"
    for change in [*changes.split(), "bins=0:1:3", "bins=0:2:2", "bins=-1:1:2", "until-stderr=1"]:
        refuse("is of a different job, begun by `farcall reduce", *job, f"--{change}")
    refuse("is of a different job", "reduce", "mean,hist", *job[2:])
    refuse("is of a different job", "exec", "--array=5-6", "--", "true")
    assert farcall(*job, "--journal=j", "--chunk=3", "--timeout=1m", "--retries=1").returncode == 0


def test_a_kernel_is_known_by_its_text_and_not_its_path(farcall, refuse, tmp_path):
    source = "#include <farcall/kernel.h>\nFARCALL_OUTPUTS(x);\n"
    source += "FARCALL_KERNEL(farcall_rng *r, const farcall_params *p, farcall_outputs *o) "
    (tmp_path / "k.c").write_text(source + "{ o->x = 1; }\n")
    first = farcall.json(*JOB, "--kernel=k.c", "--journal=j")
    assert farcall.json(*JOB, "--kernel", tmp_path / "k.c", "--journal=j") == first
    (tmp_path / "k.c").write_text(source + "{ o->x = 2; }\n")
    refuse("is of a different job", *JOB, "--kernel=k.c")


def test_a_changed_line_is_found_before_anything_runs(farcall, refuse, tmp_path):
    command = ("run", "f")
    (tmp_path / "f").write_text("\n" + task_lines({"exec": ["echo", "a"]}))
    assert farcall(command[0], "--journal=j", *command[1:]).returncode == 0
    (tmp_path / "f").write_text(task_lines({"exec": ["echo", "new"]}, {"exec": ["echo", "b"]}))
    assert "f:2: " in refuse("is of a different job", *command)


def test_a_run_that_achieved_nothing_does_not_bind_the_next(farcall):
    assert farcall("exec", "--journal=j", "--", "ecko", "a").returncode == 1
    assert farcall("exec", "--journal=j", "--", "echo", "a").stdout == "a\n"


def test_one_in_use(farcall, tmp_path):
    job = ("exec", "--journal=j", "--", "sh", "-c", "until [ -e go ]; do sleep 0.05; done")
    process = farcall.popen(*job)
    await_records(tmp_path / "j", PROGRESS)  # the count of its attempts, which is written last
    before = (tmp_path / "j").read_bytes()
    second = farcall(*job)
    assert second.returncode == 2
    assert f"the journal 'j' is in use by process {process.pid} on " in second.stderr
    assert (tmp_path / "j").read_bytes() == before
    (tmp_path / "go").touch()
    assert process.wait() == 0


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b'{"reduce":"sum"}\n', "is some other kind of file"),
        (bytes(4096), "is some other kind of file"),
        (b'{"farcall":"journal","version":2,"numerics":1}\n', "has a format or numerics other"),
        (b'{"farcall":"journal","version":1,"numerics":2}\n', "has a format or numerics other"),
    ],
)
def test_other_files(refuse, tmp_path, contents, words):
    (tmp_path / "j").write_bytes(contents)
    refuse(words, *JOB)
    refuse(words, "run", "-", input="")


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (".", "it is a folder"),
        ("no/j", "its folder does not"),
        ("/dev/null", "it is not a regular"),
    ],
)
def test_paths_that_cannot_be_journals(farcall, path, words):
    done = farcall(*JOB, "--journal", path)
    assert (done.returncode, f"the journal '{path}': {words}" in done.stderr) == (2, True)


def test_the_samples_cannot_replace_their_journal(farcall, tmp_path):
    done = farcall("sample", "--count=10", "-o", "z.npy", "--journal=./z.npy")
    assert (done.returncode, "--journal" in done.stderr, os.listdir()) == (2, True, [])


def test_damage_is_told_from_a_torn_end_and_its_advice_works(farcall, refuse, tmp_path):
    journal = tmp_path / "j"
    first = farcall.json(*JOB, "--journal=j")
    whole, found = journal.read_bytes(), records(journal)
    for record in found:
        for at in (record.start + 5, record.end - 17):
            journal.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
            assert f"truncate -s {record.start}" in refuse(
                f"is damaged at byte {record.start}", *JOB
            )
        os.truncate(journal, record.start)
        assert farcall.json(*JOB, "--journal=j")["result"] == first["result"]
    journal.write_bytes(whole[: found[-2].start + 60] + bytes(5000))  # as after a power cut
    assert farcall.json(*JOB, "--journal=j")["result"] == first["result"]
    assert records(journal)[-1].end == journal.stat().st_size


def test_a_full_disk_stops_the_job_and_loses_no_result(machine, tmp_path):
    require(os.geteuid() == 0 and shutil.which("unshare"), "needs root, to mount a small disk")
    script = """
        mount -t tmpfs -o size=16k small disk
        "$@" >first 2>errors; echo $? >status
        mount -o remount,size=1m disk && "$@" >second
    """
    (tmp_path / "disk").mkdir()
    job = ("exec", "--array=1-30", "--json", "--journal=disk/j", "--")
    command = (BUILD / "bin/farcall", *job, "sh", "-c", "printf %1000s $$; sleep 0.005")
    machine.output(["unshare", "--mount", "sh", "-c", script, "sh", *command])
    errors = (tmp_path / "errors").read_text()
    assert (tmp_path / "status").read_text() == "1\n"
    assert errors.count("cannot write the journal 'disk/j': No space left on device") == 1
    first, second = (results((tmp_path / name).read_text()) for name in ("first", "second"))
    reported = [line for line in first if line.get("status") == "ok"]
    assert len(reported) < 16
    assert all(line in second for line in reported)
    assert [line["status"] for line in second] == ["ok"] * 30


def test_a_reduction_stops_when_its_progress_cannot_be_written(farcall, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    job = ("reduce", "hist", "--bins=0:1:2000", "--count=3e6")
    done = farcall(*job, "--chunk=1", "--json", "--journal=j", preexec_fn=limit)
    assert (done.returncode, results(done.stdout)[0]["error"]["code"]) == (1, "journal_failed")
    assert (count(tmp_path / "j", PROGRESS), count(tmp_path / "j", RESULT)) == (1, 0)
    assert farcall.json(*job, "--journal=j")["result"] == farcall.json(*job)["result"]
