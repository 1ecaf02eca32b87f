"""A preset may be the #SBATCH header of a job script."""

import shlex

import pytest

HEADER = """#!/bin/bash -l
#SBATCH --job-name="it's mine"     # shown by squeue
#SBATCH -p gpu -t 0-00:30:00
#SBATCH --ntasks 2
#SBATCH -c2 --mem=2GB
#SBATCH --gres=gpu:2
#SBATCH -x gpu1
#SBATCH --comment 'two words'
#SBATCH -o out-%j.txt
#SBATCH --requeue --export=NONE --mail-type=NONE
##SBATCH --partition=retired
# SBATCH --qos=retired
"""
FLAGS = ("-p", "gpu", "-t", "0-00:30:00", "-j2", "-c2", "--mem=2GB", "--gres=gpu:2")
PASSED = "--exclude=gpu1 '--comment=two words' --mail-type=NONE"


def launch(farcall, *args):
    words = shlex.split(farcall.json("devices", "--dry-run", *args)["command"])
    return sorted(word for word in words if not word.startswith("--job-name=farcall-"))


@pytest.fixture
def preset(tmp_path):
    def write(text):
        (tmp_path / "header").write_text(text, newline="")
        return ("--preset", tmp_path / "header")

    return write


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "text",
    [
        HEADER,
        "\ufeff" + HEADER.replace("\n", "\r\n"),
        HEADER.replace("\n#SBATCH ", "\n  #SBATCH\t"),
    ],
    ids=["plain", "windows", "indented"],
)
def test_it_means_its_flags(farcall, preset, text):
    assert launch(farcall, *preset(text)) == launch(farcall, *FLAGS, f"--slurm-args={PASSED}")


def test_it_mixes_with_flags_and_gives_way_to_the_command_line(farcall, preset):
    mixed = launch(farcall, *preset(f"--slurm-args=--nice\n{HEADER}--device gpu"), "-t", "5")
    assert mixed == launch(farcall, *FLAGS, "-t5", "--device=gpu", f"--slurm-args={PASSED} --nice")


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("#SBATCH --time=2h", "2:00:00"),
        ("#SBATCH --array=1-10", "farcall exec --array"),
        ("#SBATCH hetjob", "'hetjob' is not an option of sbatch"),
        ("#SBATCH -p", "--partition needs a value"),
        ("#SBATCH \u2013p gpu", "a long dash"),
        ("module load cuda", "--setup"),
    ],
)
def test_a_line_that_cannot_be_taken_is_named(farcall, preset, line, words):
    done = farcall("devices", *preset(f"#SBATCH -p gpu\n{line}\n"))
    assert (done.returncode, "header:2: " in done.stderr) == (2, True), done.stderr
    assert words in done.stderr


@pytest.mark.usefixtures("standin")
def test_slurm_takes_it_for_a_pool_and_for_a_batch_job(cluster, preset, tmp_path):
    for launcher in ("srun", "sbatch", "mpi"):
        reply = cluster.farcall.json(
            "devices", *preset(HEADER), "--launcher", launcher, cwd=tmp_path
        )
        assert [(w["host"], w["device"]) for w in reply["workers"]] == [("gpu2", "gpu")] * 2
    assert not list(tmp_path.glob("out-*"))
    job = ("--wait", "--", "exec", "--", "printenv", "SLURM_JOB_NAME")
    reply = cluster.farcall.json("sbatch", *preset(HEADER), *job, cwd=tmp_path)
    assert (tmp_path / f"out-{reply['job']}.txt").read_text() == "it's mine\n"
