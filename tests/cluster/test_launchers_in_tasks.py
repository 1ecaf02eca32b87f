"""A launcher that a task starts runs within the task's share, or fails at once and says why."""

import shutil

import pytest

from support import BUILD, wait_until
from support.tasks import results, task_lines

GPUS = ("--device=gpu", "-p", "gpu")
WHERE = ("sh", "-c", "echo $(hostname):$CUDA_VISIBLE_DEVICES")
EACH_GPU = ["gpu1:0", "gpu1:1", "gpu2:0", "gpu2:1"]
ALLOCATION = ("salloc", "--quiet", "-p", "gpu", "-N2", "--gres=gpu:2")


def on_each_worker(*command):
    return task_lines(*({"exec": command, "on": worker} for worker in range(4)))


def outcomes(cluster, commands, *flags):
    """How each command ended, on one worker."""
    tasks = task_lines(*({"exec": command} for command in commands))
    done = cluster.farcall("run", "-", "-k", "--json", *flags, input=tasks, timeout=40)
    return [line["result"] for line in results(done.stdout)]


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize(
    ("around", "flags"),
    [
        ((), (*GPUS, "-j4")),
        ((), (*GPUS, "-j4", "--launcher=mpi")),
        ((), (*GPUS, "-j4", "--launcher=sbatch")),
        (ALLOCATION, ()),
    ],
    ids=["srun", "mpi", "sbatch", "allocation"],
)
@pytest.mark.usefixtures("standin", "mpirun")
def test_it_runs_once_on_the_tasks_own_gpu(cluster, around, flags, launcher):
    command = [*around, cluster.farcall.path, "run", "-", *flags]
    printed = cluster.output(command, input=on_each_worker(launcher, *WHERE), timeout=40)
    assert sorted(printed.split()) == EACH_GPU


@pytest.mark.sanitized
@pytest.mark.usefixtures("standin")
def test_sruns_options_that_fit_the_share(cluster):
    report = ("sh", "-c", 'echo $SLURM_PROCID/$SLURM_NTASKS "[$CUDA_VISIBLE_DEVICES]" $(pwd -P)')
    fitting = {
        "-n1 -N 1 -c2 --exclusive --gres=gpu:1 -D /": "0/1 [0] /\n",
        "-uQ --ntasks 1 --gpus=a100:1 --cpu-bind=cores --mpi=pmix --chd=/usr --": "0/1 [0] /usr\n",
        "--overlap --gres=none --export=ALL -K1 --chdir /": "0/1 [] /\n",
    }
    commands = [("srun", *flags.split(), *report) for flags in fitting]
    commands += [("srun", "sh", "-c", "exit 7"), ("srun", "absent"), ("srun", "--version")]
    *fitted, failed, absent, version = outcomes(cluster, commands, *GPUS, "-c2")
    assert [result["stdout"] for result in fitted] == list(fitting.values())
    assert (failed["exit"], absent["exit"]) == (7, 127)
    assert version["stdout"] == cluster.output(["srun", "--version"])


@pytest.mark.sanitized
def test_sruns_options_that_do_not(cluster):
    refused = {
        "-n4 true": "--ntasks=4",
        "-N2 true": "--nodes=2",
        "-c 5 true": "--cpus-per-task=5",
        "--gres=gpu:1 true": "--gres=gpu:1",
        "-w gpu1 true": "--nodelist=gpu1",
        "--export=NONE true": "--export=NONE",
        "-u --multi-prog file": "--multi-prog",
        "true : true": "several components",
        "-u": "no program",
    }
    commands = [("srun", *words.split()) for words in refused]
    ended = outcomes(cluster, commands, "-p", "cpu")
    for result, words in zip(ended, refused.values(), strict=True):
        assert (result["exit"], words in result["stderr"]) == (1, True), result
        assert "Within a Farcall task" in result["stderr"]


def test_slurms_own_srun_fails_at_once_and_says_why(cluster):
    (result,) = outcomes(cluster, [(shutil.which("srun"), "echo", "ran")], "-p", "cpu")
    assert (result["exit"] != 0, result["stdout"]) == (True, "")
    assert "would leave the share of this Farcall task" in result["stderr"]


def test_what_srun_started_ends_with_its_task(cluster, tmp_path):
    command = ("srun", "--overlap", "sh", "-c", "touch started; exec sleep 100")
    script = f"{' '.join(map(repr, command))} & until [ -e started ]; do sleep 0.02; done"
    tasks = task_lines({"exec": ["sh", "-c", script]}, {"exec": ["pgrep", "-x", "sleep"]})
    done = cluster.farcall("run", "-", "-k", "--json", "-p", "cpu", input=tasks, cwd=tmp_path)
    assert [line["result"]["exit"] for line in results(done.stdout)] == [0, 1]


def test_a_plugin_that_starts_srun(cluster, machine, tmp_path):
    source = """#include <farcall/plugin.h>
        #include <stdlib.h>
        FARCALL_FUNCTION(launch) { return fc->int64(system("srun hostname >hosts")); }"""
    compiler = ["cc", "-shared", "-fPIC", f"-I{BUILD}/include", "-xc", "-", "-o", "launch.so"]
    machine.output(compiler, input=source, cwd=tmp_path)
    cluster.farcall.json("call", "./launch.so:launch", "-p", "cpu", cwd=tmp_path, timeout=30)
    assert (tmp_path / "hosts").read_text() == "cpu1\n"


@pytest.mark.parametrize("sbatch", ["sbatch", shutil.which("sbatch")], ids=["name", "path"])
def test_a_job_that_a_task_submits_has_slurms_srun(cluster, tmp_path, sbatch):
    submit = (sbatch, "-p", "gpu", "-N2", "--output=hosts", "--wrap=srun hostname")
    done = cluster.farcall("exec", "-p", "cpu", "--", *submit, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    wait_until(lambda: not cluster.queue())
    assert sorted((tmp_path / "hosts").read_text().split()) == ["gpu1", "gpu2"]


def test_a_job_that_a_task_submits_is_no_task(cluster, tmp_path):
    script = f"echo ${{OMP_NUM_THREADS-unset}}; {cluster.farcall.path} devices --json 2>&-"
    submit = ("sbatch", "--wait", "-p", "gpu", "-N2", "--output=out", f"--wrap={script}")
    cluster.farcall("exec", "-p", "cpu", "--", *submit, cwd=tmp_path, env={"OMP_NUM_THREADS": None})
    threads, devices = (tmp_path / "out").read_text().splitlines()
    hosts = [worker["host"] for worker in results(devices)[0]["workers"]]
    assert (threads, sorted(hosts)) == ("unset", ["gpu1", "gpu2"])


@pytest.mark.usefixtures("standin")
def test_farcall_gets_the_tasks_gpu_and_cpus(cluster, tmp_path):
    inner = (cluster.farcall.path, "devices", "--json")
    (tmp_path / "tasks").write_text(on_each_worker(*inner))
    job = ("sbatch", "--wait", *GPUS, "-j4", "--gres=gpu:2", "-N2", "--", "run", "tasks")
    assert cluster.farcall(*job, cwd=tmp_path).returncode == 0
    printed = next(tmp_path.glob("*.out")).read_text().splitlines()
    pools = [results(line)[0]["workers"] for line in printed if line.startswith("{")]
    assert [[worker["threads"] for worker in pool] for pool in pools] == [[1]] * 4
    assert len({pool[0]["gpu"]["uuid"] for pool in pools}) == 4


def test_farcall_does_not_take_the_job_from_its_pool(cluster):
    asks = [("-p", "cpu"), ("--launcher=srun",), ("--launcher=mpi",), ("--launcher=sbatch",)]
    commands = [(cluster.farcall.path, "devices", *flags) for flags in asks]
    *refused, queued = outcomes(cluster, commands, "-p", "cpu")
    for result in refused:
        assert (result["exit"], "a task of another Farcall pool" in result["stderr"]) == (2, True)
    assert queued["exit"] == 0, queued
