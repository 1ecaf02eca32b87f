"""Tasks that have needs or ranks, on Slurm's nodes and with Open MPI. The GPUs are stand-ins."""

import json
import sys

import pytest

from support import BUILD, require, wait_until
from support.scripts import needs
from support.shares import Shares
from support.sites import script
from support.slurm import SBATCH, jobs_in, lines, wrap
from support.tasks import results, task_lines

# Two nodes, each with two GPUs and six cores.
POOL = ("--device=gpu", "-p", "gpu", "-j4", "-c3")

# It adds up the ranks' numbers. With arguments, each rank then becomes that command.
ALL_REDUCE = r"""
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    printf("rank %d has %d\n", rank, sum);
    fflush(stdout);
    return argc > 1 ? execvp(argv[1], argv + 1) : 0;
}
"""

# The ranks train one weight on data of their own, and agree on it.
TRAINING = """
import torch, torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.Linear(1, 1, bias=False)
torch.nn.init.zeros_(model.weight)
parallel = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(parallel.parameters(), lr=0.25)
for _ in range(30):
    optimizer.zero_grad()
    ((parallel(torch.ones(1)) - dist.get_rank()) ** 2).sum().backward()
    optimizer.step()
print(f"{model.weight.item():.3f}")
dist.destroy_process_group()
"""


def build_all_reduce(cluster, folder, version):
    """The program, and the variables under which that version of Open MPI runs it."""
    tools = BUILD / "openmpi5/bin"
    env = {"OMPI_CC": "cc"}
    if version == "5":
        require((tools / "mpirun").exists(), "needs Open MPI 5; scripts/setup test installs it")
        env["PATH"] = f"{tools}:{cluster.environment['PATH']}"
    compiler = ["sh", "-c", 'mpicc -xc - -o "$0"', folder / "all-reduce"]
    cluster.output(compiler, input=ALL_REDUCE, env=env)
    return folder / "all-reduce", env


def start(cluster, folder, tasks, *flags, **options):
    (folder / "tasks").write_text(task_lines(*tasks))
    return cluster.farcall.popen("run", "tasks", "--json", *flags, cwd=folder, **options)


def finish(run):
    output, errors = run.communicate(timeout=110)
    assert run.returncode == 0, output + errors
    return {reply["id"]: reply["result"] for reply in results(output)}


def run_mix(cluster, folder, *more_tasks):
    shares = Shares(folder)
    program, _ = build_all_reduce(cluster, folder, "system")
    kinds = [{"gpus": 0, "cpus": 2}, {"gpus": 0.5}, {"gpus": 1}, {"gpus": 2, "cpus": 2}]
    tasks = [shares.task(f"t{i}", "sleep", "0.05", needs=kinds[i % 4]) for i in range(40)]
    tasks[20:20] = [
        shares.task("plain", "true"),
        shares.task("mpi", program, needs={"gpus": 1}, ranks=4, mpi=True),
        *(make(shares) for make in more_tasks),
    ]
    replies = finish(start(cluster, folder, tasks, *POOL))
    assert sorted(replies["mpi"]["stdout"].splitlines()) == [f"rank {r} has 10" for r in range(4)]
    ranks = {(note.host, *note.gpus) for note in shares.notes() if note.name == "mpi"}
    assert ranks == {(host, gpu) for host in ("gpu1", "gpu2") for gpu in "01"}
    shares.check(cpus=6)
    return replies


def test_one_file_mixes_tasks_of_every_shape(cluster, standin, mpirun, tmp_path):
    assert len(run_mix(cluster, tmp_path)) == 42


@needs("torch")
def test_the_mix_with_torch_distributed_on_gloo(cluster, standin, mpirun, tmp_path):
    def train(shares):
        return shares.task("torch", sys.executable, "-c", TRAINING, needs={"gpus": 1}, ranks=3)

    result = run_mix(cluster, tmp_path, train)["torch"]
    assert result["stdout"] == "1.000\n" * 3
    assert {rank["host"] for rank in result["ranks"]} == {"gpu1", "gpu2"}


@pytest.mark.parametrize("version", ["system", "5"])
def test_mpi_programs_run_side_by_side_within_what_they_have(
    cluster, standin, mpirun, tmp_path, version
):
    shares = Shares(tmp_path)
    program, env = build_all_reduce(cluster, tmp_path, version)
    stay = script(
        tmp_path / "stay", f"printenv OMPI_MCA_orte_tmpdir_base >>folders; {shares.gate} open"
    )
    tasks = [
        shares.task("wide", program, stay, needs={"gpus": 0.5}, ranks=6, mpi=True),
        shares.task("cpu", program, stay, needs={"cpus": 2}, ranks=2, mpi=True),
    ]
    run = start(cluster, tmp_path, tasks, *POOL, env=env)
    shares.await_begun(*["wide"] * 6, "cpu", "cpu")
    (tmp_path / "open").touch()
    replies = finish(run)
    assert sorted(replies["wide"]["stdout"].splitlines()) == [f"rank {r} has 21" for r in range(6)]
    assert replies["cpu"]["stdout"].count("has 3") == 2
    assert sorted(note.rank for note in shares.notes() if note.name == "cpu") == [0, 0, 1, 1]
    shares.check(cpus=6)
    folders = lines(tmp_path / "folders")
    assert (len(folders), len(set(folders))) == (8, 3)
    assert not cluster.run(["ls", "-d", *folders], host="gpu1").stdout


def test_an_mpi_rank_that_fails_ends_the_program_on_all_nodes(cluster, standin, mpirun, tmp_path):
    rank = script(tmp_path / "rank", "test $RANK != 3 || { echo no >&2; exit 7; }; sleep 100")
    done = cluster.farcall("exec", *POOL, "--ranks=4", "--mpi", "--json", "--", rank)
    result = json.loads(done.stdout)["result"]
    assert (done.returncode, result["exit"], "no\n" in result["stderr"]) == (1, 7, True)
    wait_until(lambda: not cluster.processes())


def list_shared_memory(cluster):
    return [cluster.output(["ls", "/dev/shm"], host=host) for host in ("gpu1", "gpu2")]


def test_nodes_that_wait_for_an_mpirun_that_fails_leave_no_folder(cluster, standin, tmp_path):
    before, env = list_shared_memory(cluster), wrap(tmp_path, mpirun="sleep 1; exit 9")
    done = cluster.farcall("exec", *POOL, "--ranks=4", "--mpi", "--json", "--", "true", env=env)
    assert json.loads(done.stdout)["result"]["exit"] == 9, done.stderr
    assert list_shared_memory(cluster) == before


def test_an_mpi_task_that_is_killed_leaves_no_folder(cluster, standin, mpirun, tmp_path):
    before = list_shared_memory(cluster)
    stubborn = script(tmp_path / "rank", "trap '' TERM; sleep 100")
    limits = ["--timeout=2s", "--kill-after=0.1s", "--retries=0"]
    done = cluster.farcall("exec", *POOL, "--ranks=4", "--mpi", *limits, "--", stubborn)
    assert "still running after its --timeout" in done.stderr
    assert list_shared_memory(cluster) == before


def test_mpi_without_mpirun_says_so(cluster):
    done = cluster.farcall("exec", "-p", "cpu", "--ranks=1", "--mpi", "--env=PATH=/none", "--", "x")
    assert (done.returncode, "cannot run mpirun" in done.stderr) == (1, True), done.stderr


def test_ranks_take_as_few_nodes_as_will_do_and_are_bound_to_their_cores(cluster, standin):
    command = "echo $(hostname) $SLURM_CPUS_ON_NODE $(nproc) $(taskset -cp $$ | cut -d: -f2)"
    flags = ("--ranks=2", "--needs=gpus=1", "--env=OMP_NUM_THREADS=")
    done = cluster.farcall("exec", *POOL, *flags, "--", "sh", "-c", command)
    ranks = [line.split() for line in done.stdout.splitlines()]
    assert [rank[:2] for rank in ranks] == [[ranks[0][0], "1"]] * 2, done.stderr
    own_cores = int(cluster.output(["nproc"]))
    if 2 <= own_cores <= 6:  # a larger machine does not say which of its cores are the job's
        assert [rank[2] for rank in ranks] == ["1", "1"]


@pytest.mark.parametrize("flags", ["--gpus-per-task=2 -j2", "--gres=gpu:2 -j1"])
def test_a_worker_that_was_granted_two_gpus_gives_both_to_its_commands(cluster, standin, flags):
    command = ["sh", "-c", "srun --gpus=2 printenv CUDA_VISIBLE_DEVICES SLURM_GPUS_ON_NODE"]
    done = cluster.farcall("exec", "-p", "gpu", *flags.split(), "--", *command)
    assert done.stdout.split() == ["0,1", "2"], done.stderr


def test_the_inventory_has_the_time_and_memory_that_slurm_granted(cluster, tmp_path):
    tasks = [{"exec": ["true"], "needs": each} for each in ("time=1h", "mem=4G", "time=1m,mem=3G")]
    run = start(cluster, tmp_path, tasks, "-t5", "--mem=3G")
    replies = {reply["id"]: reply for reply in results(run.communicate(timeout=60)[0])}
    assert "for 1 h, but" in replies[1]["error"]["message"]
    assert " min left" in replies[1]["error"]["message"]
    assert replies[2]["error"]["message"].endswith("1 core and 3 GiB")
    assert replies[3]["status"] == "ok"


def test_ranks_get_their_time_to_save_when_the_job_is_cancelled(cluster, tmp_path):
    # Slurm may signal a child before its shell, which must not take that for the end of its work.
    # The child that the shell then starts is not signalled, and is waited for, so it is short.
    work = "while :; do sleep 0.1 & wait; done"
    body = f"trap 'sleep 0.5; echo $RANK >>saved; exit 1' TERM; echo >>began; {work}"
    task = {"exec": [script(tmp_path / "rank", body)], "ranks": 2, "kill-after": "10s"}
    run = start(cluster, tmp_path, [task], "-p", "cpu", "-c2")
    wait_until(lambda: len(lines(tmp_path / "began")) == 2)
    cluster.output(["scancel", "--signal=TERM", *jobs_in(cluster, "RUNNING")])
    assert run.wait(60) == 3
    assert sorted(lines(tmp_path / "saved")) == ["0", "1"]


def test_an_elastic_pool_submits_the_shape_that_its_tasks_need(cluster, standin, tmp_path):
    env = wrap(tmp_path, sbatch='echo "$*" | sed "s/--wrap.*//" >>$here/calls; exec $real "$@"')
    show = ["printenv", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS"]
    tasks = [
        {"id": "large", "exec": show, "needs": "gpus=2,cpus=3,mem=6G,time=5m"},
        {"id": "plain", "exec": show, "after": "large"},
        {"id": "huge", "exec": show, "needs": "gpus=3"},
    ]
    run = start(cluster, tmp_path, tasks, *SBATCH, "--device=gpu", "-p", "gpu", env=env)
    replies = {reply["id"]: reply for reply in results(run.communicate(timeout=100)[0])}
    assert replies["large"]["result"]["stdout"] == "0,1\n3\n"
    assert replies["plain"]["status"] == "ok"
    assert "needs 3 GPUs and 1 core, but Slurm refused" in replies["huge"]["error"]["message"]
    shape = {"--gpus-per-task=2", "--cpus-per-task=3", "--mem-per-cpu=2048M", "--time=7"}
    assert any(shape <= set(call.split()) for call in lines(tmp_path / "calls"))


def test_an_elastic_pool_keeps_to_the_time_limit_that_it_was_given(cluster):
    done = cluster.farcall("exec", *SBATCH, "-t10", "--needs=time=1h", "--", "true")
    assert (done.returncode, "jobs have only --time 10" in done.stderr) == (2, True), done.stderr


def test_ranks_span_the_jobs_of_an_elastic_pool(cluster, standin):
    flags = (*SBATCH, "--device=gpu", "-p", "gpu", "--max-workers=4", "--ranks=3")
    done = cluster.farcall("exec", *flags, "--", "printenv", "SLURM_JOB_ID")
    assert len(set(done.stdout.split())) == 3, done.stderr


def test_grow_adds_another_partition_and_asks_for_it_again_when_a_task_needs_it(
    cluster, standin, pools
):
    def host_for(needs):
        return pools.output("exec", f"--needs={needs}", "--", "hostname").strip()

    pools.output("up", *SBATCH, "--device=cpu")
    usual = set(jobs_in(cluster, "RUNNING"))
    refused = cluster.farcall("grow", "-p", "nowhere", "-j2")
    assert (refused.returncode, "Slurm refused the job" in refused.stderr) == (3, True)
    summary = cluster.farcall.json("grow", "-p", "gpu", "--device=gpu", "--gpus-per-task=2", "-j2")
    assert summary["workers"] + summary["coming"] == 3
    assert host_for("gpus=2") in ("gpu1", "gpu2")
    devices = cluster.farcall.json("devices")["workers"]
    assert [worker["device"] for worker in devices if "device" in worker] == ["cpu", "gpu", "gpu"]
    cluster.output(["scancel", *set(jobs_in(cluster, "RUNNING")) - usual])
    wait_until(lambda: len(cluster.queue()) == 1)
    assert host_for("gpus=1") in ("gpu1", "gpu2")


def test_top_shows_the_use_of_each_gpu_of_a_worker(cluster, standin, pools, tmp_path):
    table = tmp_path / "nvml"
    pools.farcall.json(
        "up", "-p", "gpu", "--gpus-per-task=2", env=standin | {"FAKEGPU_NVML": table}
    )
    uuid = cluster.farcall.json("devices")["workers"][0]["gpu"]["uuid"]
    table.write_text(f"{uuid} {3 << 29} 80\nGPU-other {1 << 30} 5\n")
    wait_until(lambda: " 1.5G  80%,  1.0G   5% " in pools.output("status"))


def test_a_larger_gpu_task_goes_where_the_pool_has_grown(cluster, standin, pools):
    pools.output("up", *SBATCH, "-p", "cpu")
    pools.output("grow", "-p", "gpu", "--device=gpu", "-j2")
    for flags in (["--needs=gpus=2"], ["--device=gpu", "--needs=cpus=3"]):
        assert pools.output("exec", *flags, "--", "hostname").startswith("gpu")


def test_grown_workers_that_share_a_gpu_count_for_their_part_of_its_hours(cluster, standin, pools):
    pools.output("up", *SBATCH, "-p", "cpu")
    pools.output("grow", "-p", "gpu", "--device=gpu", "-j2", "--workers-per-gpu=2")
    pools.output("exec", "--device=gpu", "--", "sleep", "0.5")
    status = cluster.farcall.json("status")
    busy = sum(worker["busy_seconds"] for worker in status["workers"])
    assert busy >= 0.5 and 3600 * status["gpu_hours"]["used"] == pytest.approx(busy / 2)


def test_a_task_that_its_chosen_workers_cannot_hold_costs_one_job(cluster, pools, tmp_path):
    env = wrap(tmp_path, sbatch='echo "$*" >>$here/calls; exec $real "$@"')
    pools.output("up", *SBATCH, "-p", "cpu", "--max-workers=4", env=env)
    done = cluster.farcall("exec", "-j1", "--needs=cpus=2", "--", "true")
    assert (done.returncode, "that --device and --workers choose" in done.stderr) == (2, True)
    assert sum("--cpus-per-task=2" in call for call in lines(tmp_path / "calls")) == 1


def test_a_queued_grow_does_not_hold_back_a_task_that_needs_only_cores(cluster, standin, pools):
    pools.output("up", *SBATCH, "-p", "cpu", "--max-workers=3")
    pools.output("grow", "-p", "gpu", "--device=gpu", "-j1", "--slurm-args=--begin=now+1hour")
    assert pools.output("exec", "--needs=cpus=3", "--", "hostname") == "cpu1\n"


def test_the_time_that_a_task_needs_includes_its_warning(cluster, tmp_path):
    task = {"exec": ["true"], "needs": "cpus=1,time=1m"}
    run = start(cluster, tmp_path, [task | {"signal": "USR1@270s"}, task], "-p", "cpu", "-t5")
    replies = {reply["id"]: reply for reply in results(run.communicate(timeout=60)[0])}
    assert "for 5.5 min" in replies[1]["error"]["message"] and replies[2]["status"] == "ok"
    flags = (*SBATCH, "--needs=cpus=2,time=10m", "--signal=USR1@5m")
    assert cluster.farcall("exec", *flags, "--", "true").returncode == 0


def test_ranks_that_time_out_have_their_time_to_save(cluster, tmp_path):
    save = "sleep $((1 + 2 * RANK)) && echo $RANK >>saved; exit 0"
    rank = script(tmp_path / "rank", f"trap '{save}' TERM; sleep 100 & wait")
    flags = ("-p", "cpu", "-c2", "--ranks=2", "--timeout=4s", "--kill-after=30s")
    done = cluster.farcall("exec", *flags, "--", rank, cwd=tmp_path)
    assert sorted(lines(tmp_path / "saved")) == ["0", "1"], done.stderr


def test_a_colon_is_the_programs_word_and_not_mpiruns(cluster, mpirun, tmp_path):
    rank = script(tmp_path / "rank", 'echo "$RANK $*" >>words')
    flags = ("-p", "cpu", "-c2", "--ranks=2", "--mpi")
    done = cluster.farcall("exec", *flags, "--", rank, "a", ":", "+b", cwd=tmp_path)
    assert sorted(lines(tmp_path / "words")) == ["0 a : +b", "1 a : +b"], done.stderr


def test_a_failed_mpi_program_is_called_by_its_own_name(cluster, mpirun):
    done = cluster.farcall("exec", "-p", "cpu", "-c2", "--ranks=2", "--mpi", "--", "false")
    assert "'false'" in done.stderr and "farcall-worker" not in done.stderr
