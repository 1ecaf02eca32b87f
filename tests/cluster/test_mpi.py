"""Open MPI 4.1 and 5: as a launcher of workers, and around the command itself."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, require
from support.pools import kill
from support.processes import parent_of
from support.sites import (
    LONG,
    SUM_OF_LONG,
    SUM_OF_TEN,
    TEN,
    assert_no_worker_left,
    freeze_an_executor,
    script,
)

FARCALL = BUILD / "bin/farcall"
MPIRUN = ("mpirun", "--oversubscribe", "--bind-to", "none")
FOUR_GPUS = ["gpu1", "gpu1", "gpu2", "gpu2"]
needs_pmix = pytest.mark.usefixtures("pmix")


@pytest.fixture(scope="session")
def ranks_program(mpirun):
    require((BUILD / "bin/farcall-mpi").exists(), "needs Open MPI's development files")


@pytest.fixture(scope="session")
def open_mpi_5(tmp_path_factory):
    """A PATH with Open MPI 5, and the programs as a build against it leaves them."""
    tools = BUILD / "openmpi5/bin"
    require((tools / "mpirun").exists(), "needs Open MPI 5; scripts/setup test installs it")
    build = tmp_path_factory.mktemp("openmpi5")
    make = ["make", "-s", f"BUILD={build}", f"MPICC={tools}/mpicc", f"{build}/bin/farcall-mpi"]
    subprocess.run(make, cwd=ROOT, check=True, env=os.environ | {"MAKEFLAGS": ""})
    for name in ("farcall", "farcall-worker"):
        shutil.copy(BUILD / "bin" / name, build / "bin")
    return f"{build}/bin:{tools}"


@pytest.fixture(params=["system", "5"])
def mpi(request, cluster, ranks_program):
    """The variables under which `farcall` and `mpirun` are those of one version."""
    first = request.getfixturevalue("open_mpi_5") + ":" if request.param == "5" else ""
    return {"PATH": first + cluster.environment["PATH"], "PRTE_MCA_prte_if_include": "cluster"}


def one_result(cluster, argv, **options):
    (line,) = cluster.output([*argv, "--json"], **options).splitlines()
    return json.loads(line)


def assert_a_gpu_each(reply, hosts):
    assert sorted(worker["host"] for worker in reply["workers"]) == hosts
    assert len({worker["gpu"]["uuid"] for worker in reply["workers"]}) == len(hosts)


def test_a_host_file_needs_no_slurm_and_no_inherited_variables(cluster, standin, mpi, tmp_path):
    script(
        tmp_path / "ssh",
        'while [[ $1 == -* ]]; do shift; done; exec on "$1" env -i PATH="$PATH" HOME="$HOME" '
        'XDG_CACHE_HOME="$XDG_CACHE_HOME" bash -c "${*:2}"',
    )
    (tmp_path / "hosts").write_text("gpu2 slots=1\r\ngpu1\r\ngpu1\r\n")
    argv = ["farcall", "devices", "--launcher=mpi", "--device=gpu", f"--hostfile={tmp_path}/hosts"]
    reply = one_result(cluster, argv, env=mpi | {"PATH": f"{tmp_path}:{mpi['PATH']}"})
    assert_a_gpu_each(reply, ["gpu1", "gpu1", "gpu2"])
    assert_no_worker_left(cluster)


def test_a_host_that_ssh_cannot_reach_is_named(cluster, mpi, tmp_path):
    script(tmp_path / "ssh", "printf 'ssh: connect to host gpu1: refused\\r\\n' >&2; exit 255")
    (tmp_path / "hosts").write_text("gpu1\n")
    argv = ["farcall", "devices", "--launcher=mpi", f"--hostfile={tmp_path}/hosts"]
    done = cluster.run(argv, env=mpi | {"PATH": f"{tmp_path}:{mpi['PATH']}"})
    assert (done.returncode, "host gpu1: refused\n" in done.stderr) == (3, True), done.stderr
    assert "`ssh HOST true` must work" in done.stderr


@pytest.mark.parametrize(
    "grant",
    [
        "-n4 --gpus-per-task=1",  # mpirun's daemons would get one GPU a node
        "-N2 --gpus-per-node=2",  # one slot a node
        "-N2 --ntasks-per-node=4 --gpus-per-node=2",  # slots for all ranks on the first node
        "-n4 --gpus=4",  # three slots on one node and one on the other
    ],
)
def test_an_allocation_gets_one_rank_per_gpu(cluster, standin, mpi, grant):
    argv = ["salloc", "-Q", "-p", "gpu", *grant.split(), "farcall", "devices", "--launcher", "mpi"]
    assert_a_gpu_each(one_result(cluster, argv, env=mpi), FOUR_GPUS)


@pytest.mark.parametrize(
    ("around", "hosts"),
    [
        ("sbatch -o out -pgpu --gpus=3 --wrap 'JOB' >&2", FOUR_GPUS[:3]),
        ("salloc -Q -pgpu -n3 --gpus-per-task=1 env JOB", FOUR_GPUS[:3]),
        ("srun -Q -pgpu -n4 --gpus=4 sh -c '[ $SLURM_PROCID != 0 ] || JOB'", FOUR_GPUS),
    ],
    ids=["sbatch", "salloc", "step"],
)
def test_mpiruns_daemons_get_their_nodes_gpus(cluster, standin, mpi, tmp_path, around, hosts):
    line = around.replace("JOB", "FARCALL_INDEPENDENT=1 farcall devices --launcher mpi --json")
    output = cluster.output(["sh", "-c", line], env=mpi, cwd=tmp_path)
    cluster.wait_until_empty(60)
    assert_a_gpu_each(json.loads(output or (tmp_path / "out").read_text()), hosts)


def test_gpus_that_the_users_own_mpirun_hides_are_explained(cluster, standin, ranks_program):
    argv = ["salloc", "-Q", "-pgpu", "-n4", "--gpus-per-task=1", "mpirun", "farcall", *TEN]
    done = cluster.run([*argv, "--json"])
    reply = json.loads(done.stdout)
    # Slurm 22.05 gives mpirun's daemons one task's GPUs, and later versions give them all.
    some_are_hidden = cluster.output(["srun", "--version"]).split()[1] < "23"
    assert reply["result"]["sum"] == SUM_OF_TEN
    assert ("ranks may miss GPUs" in done.stderr) == some_are_hidden, done.stderr


def test_slurm_options_make_an_allocation_even_an_uneven_one(cluster, standin, mpi):
    argv = ["farcall", "devices", "--launcher", "mpi", "-p", "gpu", "-j", "3", "--device", "gpu"]
    reply = one_result(cluster, argv, env=mpi)
    assert len({worker["gpu"]["uuid"] for worker in reply["workers"]}) == 3


def test_the_coordinator_may_be_a_step_or_a_lone_rank(cluster, mpi):
    job = ["farcall", *TEN, "--launcher", "mpi", "-j", "2"]
    for around in (["salloc", "-Q", "-pgpu", "-N2", "srun", "-N1", "-n1"], [*MPIRUN, "-n", "1"]):
        assert one_result(cluster, [*around, *job], env=mpi)["result"]["sum"] == SUM_OF_TEN


def test_a_few_ranks_are_not_bound_and_never_see_the_key(cluster, mpi, tmp_path):
    look = "grep Cpus_allowed_list /proc/self/status; env; cat /proc/[0-9]*/cmdline; true"
    setup = f"({look}) >>{tmp_path}/seen"
    cluster.output(["farcall", *TEN, "--launcher", "mpi", "-j", "2", "--setup", setup], env=mpi)
    seen = (tmp_path / "seen").read_text()
    own = cluster.output(["grep", "Cpus_allowed_list", "/proc/self/status"])
    assert seen.count(own) == 2
    assert ("FARCALL_TICKET" in seen, "farcall-ticket" in seen) == (True, False)


@pytest.mark.parametrize("victim", ["executor", "supervisor", "rank"])
def test_a_killed_rank_does_not_lose_the_job(cluster, mpi, victim):
    argv = ["farcall", *LONG, "--json", "--launcher", "mpi", "-p", "gpu", "-N", "2", "-j", "2"]
    process = cluster.popen(argv, env=mpi)
    executor = freeze_an_executor(cluster, "gpu2")
    supervisor = parent_of(executor)
    rank = [parent_of(parent_of(supervisor)), parent_of(supervisor), supervisor]
    for pid in {"executor": [executor], "supervisor": [supervisor], "rank": rank}[victim]:
        kill(pid)  # the later ones may have left by themselves
    stdout, stderr = process.communicate(timeout=60)
    assert json.loads(stdout).get("result") == {"sum": SUM_OF_LONG}, stderr
    # A rank's processes die one by one, so its supervisor may first see the executor's end.
    noticed = {"executor": "restarting it", "supervisor": "going on without worker 1"}
    assert noticed.get(victim, "worker 1 on gpu2") in stderr
    assert_no_worker_left(cluster)


def test_killing_the_coordinator_frees_the_allocation(cluster, mpi):
    process = cluster.popen(["farcall", *LONG, "--launcher", "mpi", "-p", "gpu"], env=mpi)
    freeze_an_executor(cluster, "gpu1")
    process.kill()
    cluster.wait_until_empty()
    assert_no_worker_left(cluster)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--setup", "echo no such module >&2; false"], "no such module"),
        (["--worker-prefix", "no-such-program"], "no-such-program"),
        (["--mpirun-args", "--no-such-flag"], "no-such-flag"),
        (["-p", "nowhere"], "nvalid partition"),
    ],
)
def test_a_launch_that_fails_says_why_and_ends(cluster, mpi, options, words):
    result = cluster.run(["farcall", *TEN, "--launcher", "mpi", "-j", "2", *options], env=mpi)
    assert result.returncode == 3
    assert words in result.stderr


def test_every_rank_works_and_one_result_is_printed(cluster, mpi):
    reply = one_result(cluster, [*MPIRUN, "-n", "3", "farcall", *TEN, "--chunk", "1"], env=mpi)
    assert reply["result"]["sum"] == SUM_OF_TEN
    assert [worker["tasks"] > 0 for worker in reply["workers"]] == [True] * 3
    assert_no_worker_left(cluster)


def test_ranks_take_their_gpus_by_mpis_local_rank(cluster, standin, mpi):
    """Every rank inherits SLURM_LOCALID=0 from its daemon."""
    argv = ["salloc", "-Q", "-pgpu", "-N2", "--gres=gpu:2", *MPIRUN, "--map-by", "node", "-n", "4"]
    assert_a_gpu_each(one_result(cluster, [*argv, "farcall", "devices"], env=mpi), FOUR_GPUS)


@pytest.mark.parametrize(
    ("grant", "before"),
    [
        ("--gpus-per-task=1", ""),
        ("--gres=gpu:2 --ntasks-per-node=2", ""),
        ("--gres=gpu:2 --ntasks-per-node=2", "CUDA_VISIBLE_DEVICES=$SLURM_LOCALID"),
    ],
)
@needs_pmix
def test_srun_starts_ranks_too(cluster, standin, ranks_program, grant, before):
    argv = ["srun", "-Q", "--mpi=pmix", "-pgpu", "-n4", *grant.split()]
    argv += ["bash", "-c", f'{before} farcall devices "$0"']
    assert_a_gpu_each(one_result(cluster, argv), FOUR_GPUS)


@needs_pmix
def test_ranks_need_no_common_folder(cluster, ranks_program):
    programs = " ".join(f"{FARCALL}{suffix}" for suffix in ("", "-worker", "-mpi"))
    own_copy = f'd=$(mktemp -d); cp {programs} $d; cd $d; HOME=$d XDG_STATE_HOME=$d ./farcall "$@"'
    argv = ["srun", "-Q", "--mpi=pmix", "-pgpu", "-N2", "bash", "-c", own_copy, "-", *TEN]
    reply = one_result(cluster, argv)
    assert [worker["host"] for worker in reply["workers"]] == ["gpu1", "gpu2"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["reduce", "sun"], 2, "did you mean 'sum'"),
        ([*TEN, "-j", "5"], 2, "does not match the 3 ranks"),
        ([*TEN, "--device", "gpu"], 3, "was granted no GPU"),
        ([*TEN, "--dry-run"], 0, "--join ranks"),
    ],
)
@needs_pmix
def test_every_rank_ends_properly_when_no_work_is_done(
    cluster, ranks_program, arguments, status, words
):
    """srun leaves the other ranks alone when one fails, so each must end by itself."""
    each = 'farcall "$@"; status=$?; echo "rank $SLURM_PROCID: $status"; exit $status'
    result = cluster.run(["srun", "-Q", "--mpi=pmix", "-n3", "bash", "-c", each, "-", *arguments])
    assert result.returncode == status
    assert (result.stdout + result.stderr).count(words) == 1
    ends = sorted(line for line in result.stdout.splitlines() if line.startswith("rank "))
    assert ends == [f"rank 0: {status}", "rank 1: 0", "rank 2: 0"]


def test_mpirun_passes_on_the_status_of_bad_usage(cluster, mpi):
    result = cluster.run([*MPIRUN, "-n", "2", "farcall", "redcue"], env=mpi)
    assert (result.returncode, result.stderr.count("unknown command")) == (2, 1)


def test_ranks_outlive_a_worker(cluster, ranks_program):
    argv = ["salloc", "-Q", "-pgpu", "-N2", *MPIRUN, "-n", "2", "farcall", *LONG, "--json"]
    process = cluster.popen(argv)
    os.kill(parent_of(freeze_an_executor(cluster, "gpu2")), signal.SIGKILL)
    stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, json.loads(stdout)["result"]["sum"]) == (0, SUM_OF_LONG), stderr


@pytest.mark.parametrize("plugin", ["none", "pmi2"])
def test_copies_without_pmix_are_told_of_it(cluster, plugin):
    result = cluster.run(["srun", "-Q", f"--mpi={plugin}", "-n2", "farcall", *TEN])
    assert (result.returncode, result.stdout) == (2, "")
    assert "srun --mpi=pmix" in result.stderr


@pytest.mark.parametrize("command", ["FARCALL_INDEPENDENT=1 farcall", "farcall"])
@needs_pmix
def test_a_copy_can_opt_out(cluster, command):
    flag = "--launcher local" if command == "farcall" else ""
    each = f"{command} reduce sum --count 10 --json --seed $SLURM_PROCID {flag}"
    lines = cluster.output(["srun", "-Q", "--mpi=pmix", "-n2", "bash", "-c", each]).splitlines()
    replies = [json.loads(line) for line in lines]
    assert sorted((reply["seed"], len(reply["workers"])) for reply in replies) == [(0, 1), (1, 1)]


@needs_pmix
def test_a_pty_step_is_no_set_of_ranks_but_may_start_one(cluster, ranks_program, tmp_path):
    job = " ".join(["farcall", *TEN])
    script(
        tmp_path / "session",
        f"[[ $SLURM_PROCID == 0 ]] || exit 0\n{job} >{tmp_path}/alone\n"
        f"srun --overlap --mpi=pmix -n2 {job} >{tmp_path}/ranks",
    )
    ours, theirs = os.openpty()
    with open(ours), open(theirs, "r+b", buffering=0) as terminal:
        argv = ["srun", "-Q", "--mpi=pmix", "-n2", "--pty", tmp_path / "session"]
        assert cluster.run(argv, stdin=terminal, stdout=terminal).returncode == 0
    for name in ("alone", "ranks"):
        assert (tmp_path / name).read_text() == f"{SUM_OF_TEN}\n"


@needs_pmix
def test_one_task_and_a_batch_script_are_no_ranks(cluster, tmp_path):
    assert cluster.output(["srun", "-Q", "--mpi=pmix", "-n1", "farcall", *TEN]) == f"{SUM_OF_TEN}\n"
    from_a_step = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"}
    argv = ["sbatch", "-n2", "-o", tmp_path / "out", "--wrap", " ".join(["farcall", *TEN])]
    cluster.output(argv, env=from_a_step)
    cluster.wait_until_empty()
    assert (tmp_path / "out").read_text() == f"{SUM_OF_TEN}\n"


@needs_pmix
def test_a_rank_that_runs_alone_does_not_wait_for_ever(cluster, ranks_program):
    only_first = "[[ $SLURM_PROCID != 0 ]] || farcall devices --start-timeout 1s"
    result = cluster.run(["srun", "-Q", "--mpi=pmix", "-pgpu", "-N2", "bash", "-c", only_first])
    assert result.returncode == 3
    assert "FARCALL_INDEPENDENT=1" in result.stderr


def test_another_mpi_than_the_builds_is_named(cluster, ranks_program):
    pretend = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}
    result = cluster.farcall(*TEN, env=pretend)
    assert result.returncode == 3
    assert "built with another MPI" in result.stderr


def test_a_library_program_runs_as_ranks(cluster, ranks_program, tmp_path):
    lib = BUILD / "lib"
    build = ["cc", ROOT / "examples/library/ranks.c", f"-I{BUILD}/include", f"-L{lib}", "-lfarcall"]
    subprocess.run([*build, f"-Wl,-rpath,{lib}", "-o", tmp_path / "ranks"], check=True)
    for around, workers in (([*MPIRUN, "-n", "3"], 3), ([], 1)):
        output = cluster.output([*around, tmp_path / "ranks", "--count 10 --seed 42"])
        assert output == f"{SUM_OF_TEN:.15f} from {workers} workers\n"


def test_only_farcall_mpi_links_libmpi(machine, ranks_program):
    files = [*(BUILD / "bin").iterdir(), BUILD / "lib/libfarcall.so.0"]
    linking = [file.name for file in files if "libmpi" in machine.run(["ldd", file]).stdout]
    assert linking == ["farcall-mpi"]


def test_without_farcall_mpi_make_and_the_ranks_say_so(machine, mpirun, tmp_path):
    make = machine.run(["make", "-n", "MPICC=false", f"BUILD={tmp_path}/build"], cwd=ROOT)
    assert "farcall-mpi is not built" in make.stdout
    assert "worker/mpi/main.c" not in make.stdout
    for name in ("farcall", "farcall-worker"):
        shutil.copy(BUILD / "bin" / name, tmp_path)
    copy = Path(tmp_path / "farcall")
    ranks = machine.run([*MPIRUN, "-n", "2", copy, *TEN])
    assert ranks.returncode == 3
    assert "farcall-mpi is not in" in ranks.stderr
    assert machine.output([copy, *TEN, "--launcher", "mpi", "-j", "2"]) == f"{SUM_OF_TEN}\n"


@pytest.mark.parametrize(
    "pool",
    [
        [*MPIRUN, "-n", "2", "farcall", "exec"],
        ["farcall", "exec", "--launcher", "mpi", "-j", "2"],
        ["farcall", "exec", "-p", "cpu", "-j", "2"],
    ],
    ids=["ranks", "mpi", "srun"],
)
def test_a_command_that_a_worker_starts_is_no_rank(cluster, ranks_program, pool):
    output = cluster.output([*pool, "--array", "1-2", "--", "farcall", *TEN])
    assert output.count(str(SUM_OF_TEN)) == 2
