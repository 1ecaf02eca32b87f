"""--hostfile: the hosts for mpirun."""

import shlex

import pytest

from support.sites import SUM_OF_TEN, TEN

PLAIN = "n1 slots=4\nn2.lab slots=2\n"
MPI = ("--launcher", "mpi")


def dry_run(farcall, tmp_path, text, *args):
    path = tmp_path / "my hosts"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return farcall("devices", "--dry-run", "--hostfile", path, *args)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip().replace("\n", "\r"),
        "\ufeff" + PLAIN.replace("\n", " \r\n\r\n"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        "# Zoë's\n\tn1\tSlots = 4 max_slots=8 # 4 GPUs\nn2.lab:2",
    ],
    ids=range(5),
)
def test_a_slot_is_a_worker_however_the_file_was_saved(farcall, tmp_path, text):
    call = " ".join(shlex.split(dry_run(farcall, tmp_path, text, *MPI).stdout))
    assert " --host n1:4,n2.lab:2 -n 6 " in call


def test_fewer_workers_may_be_asked_for(farcall, tmp_path):
    assert " -n 3 " in dry_run(farcall, tmp_path, PLAIN, *MPI, "-j3").stdout


@pytest.mark.parametrize(
    ("text", "args", "words"),
    [
        ("n1\nn2 slots=two", MPI, "my hosts:2: 'two' is not a number of slots"),
        ("n1 slots=", MPI, "'' is not a number of slots"),
        ("n1:0", MPI, "'0' is not a number of slots"),
        ("n1 n2", MPI, "cannot read 'n2'; write one host to a line"),
        ("n[1-4]", MPI, "'n[1-4]' is not a host's name"),
        ("-n1", MPI, "'-n1' is not a host's name"),
        ("me@n1", MPI, "~/.ssh/config"),
        ("n1:60000\nn2:60000", MPI, "100000 workers at most"),
        ("", MPI, "names no host"),
        (b"n1\0", MPI, "it is not text"),
        (PLAIN, (), "--hostfile needs --launcher mpi"),
        (PLAIN, (*MPI, "-pgpu"), "for hosts outside Slurm"),
    ],
)
def test_a_mistake_is_named(farcall, tmp_path, text, args, words):
    done = dry_run(farcall, tmp_path, text, *args)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_file_given_to_mpirun_itself(farcall, mpirun, tmp_path):
    job = [*TEN, *MPI, "--device=cpu", "--mpirun-args", f"--hostfile {tmp_path}/hosts"]
    (tmp_path / "hosts").write_text("localhost slots=2\n")
    done = farcall(*job)
    assert (done.stdout, "only one worker starts" in done.stderr) == (f"{SUM_OF_TEN}\n", True)
    (tmp_path / "hosts").write_text("localhost slots=2\r\n")
    assert "Farcall's own --hostfile" in farcall(*job).stderr
