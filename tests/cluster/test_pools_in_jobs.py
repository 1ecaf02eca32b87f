"""A pool that is started in an allocation belongs to it."""

import os
import time

import pytest

from support import wait_until
from support.pools import LOCAL, Pools
from support.sites import script

# Commands on one worker have its executor for their parent.
WHO = "farcall exec -- sh -c 'echo $SLURM_JOB_ID $PPID'"


def submit(cluster, folder, name, body, **options):
    """The job runs `body`, in which `pause X` makes NAME.X and waits for NAME.X.go."""
    pause = f"pause() {{ touch {name}.$1; until [ -e {name}.$1.go ]; do sleep 0.05; done; }}"
    path = script(folder / name, f"set -e\n{pause}\n{body}\ntouch {name}.done")
    command = ["sbatch", "--parsable", f"--output={name}.out", f"--error={name}.err", path]
    return cluster.output(command, cwd=folder, **options).strip()


def await_file(cluster, path):
    wait_until(lambda: path.exists() or not cluster.queue(), 60)
    assert path.exists(), path.with_suffix(".err").read_text()


@pytest.mark.parametrize(
    "maker", ["sbatch --wait --output=/dev/null", "salloc", "farcall sbatch --wait --"]
)
@pytest.mark.usefixtures("pools")
def test_commands_use_the_pool_at_the_top_of_their_script(cluster, tmp_path, maker):
    path = script(tmp_path / "job", f"set -e; exec >out; farcall up; {WHO}; {WHO}; farcall down")
    cluster.output([*maker.split(), path], cwd=tmp_path)
    first, second = (tmp_path / "out").read_text().splitlines()
    assert first == second


@pytest.mark.parametrize("name", ["default", "big"])
def test_two_jobs_and_a_login_each_have_their_own(cluster, pools, tmp_path, name):
    env = {} if name == "default" else {"FARCALL_POOL": name}
    pools.up(env=env)
    body = f"farcall up; {WHO}; pause up; {WHO}; farcall logs >&2; farcall down"
    jobs = {job: submit(cluster, tmp_path, job, body, env=env) for job in "ab"}
    for job in jobs:
        await_file(cluster, tmp_path / f"{job}.up")
    assert set(pools.all()) == {name, *(f"{name}.job{number}" for number in jobs.values())}
    assert pools.output("exec", "--", "hostname", env=env) == "login\n"
    for job, number in jobs.items():
        (tmp_path / f"{job}.up.go").touch()
        await_file(cluster, tmp_path / f"{job}.done")
        first, second = (tmp_path / f"{job}.out").read_text().splitlines()
        assert (first, first.split()[0]) == (second, number)
        assert f"pool '{name}.job{number}' starts" in (tmp_path / f"{job}.err").read_text()
    assert set(pools.all()) == {name}


@pytest.mark.parametrize("env", [{}, {"FARCALL_POOL": "big"}], ids=str)
def test_a_jobs_down_leaves_the_users_pool_alone(cluster, pools, env):
    name = pools.up(env=env)["pool"]
    done = cluster.run(["salloc", "--quiet", "farcall", "down"], env=env)
    assert (done.returncode, set(pools.all())) == (3, {name})
    assert f"Your pools: {name}" in done.stderr


def test_a_name_that_is_given_still_reaches_across(cluster, pools, tmp_path):
    pools.output("up", "outer", "--launcher=local")
    body = "farcall up inner; farcall exec --pool outer -- hostname; pause up; farcall down outer"
    number = submit(cluster, tmp_path, "a", body)
    await_file(cluster, tmp_path / "a.up")
    assert (tmp_path / "a.out").read_text() == "login\n"
    assert pools.output("exec", "--pool=inner", "--", "hostname") == "cpu1\n"
    assert cluster.farcall("down", "inner").returncode == 3
    pools.output("down", f"inner.job{number}")
    (tmp_path / "a.up.go").touch()
    await_file(cluster, tmp_path / "a.done")
    assert not pools.all()


def test_a_shell_and_a_detached_job_in_an_allocation(cluster, pools, tmp_path):
    body = "echo exec hostname | farcall shell; farcall up; farcall exec --detach --json -- true"
    number = submit(cluster, tmp_path, "a", f"{body}; farcall wait 1 >&2; farcall down")
    await_file(cluster, tmp_path / "a.done")
    assert (tmp_path / "a.out").read_text() == 'cpu1\n{"id":1,"pool":"default"}\n'
    assert os.listdir(pools.home / "pools") == [f"default.job{number}"]


def test_a_pool_ends_with_its_job(cluster, pools, tmp_path):
    submit(cluster, tmp_path, "a", "farcall up")
    await_file(cluster, tmp_path / "a.done")
    assert "belongs to this Slurm job" in (tmp_path / "a.err").read_text()
    wait_until(lambda: not pools.all(), 40, "the pool's end")


def test_a_requeued_job_does_not_meet_its_earlier_pool(farcall):
    job = {"SLURM_JOB_ID": "7"}
    pools = Pools(farcall)
    try:
        pools.up("--launcher=local", env=job)
        pools.up("--launcher=local", env=job | {"SLURM_RESTART_COUNT": "1"})
        assert set(pools.all()) == {"default.job7", "default.job7r1"}
    finally:
        pools.end()


def test_the_logs_of_jobs_pools_go_after_a_week(farcall):
    folder = Pools(farcall).home / "pools"
    ages = {"default.job1": 8, "default.job2": 6, "mine": 8}
    for name, days in ages.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "log").touch()
        os.utime(folder / name, (time.time() - days * 86400,) * 2)
    long_name, job = "n" * 64, {"SLURM_JOB_ID": "7"}
    farcall.json("up", long_name, *LOCAL, "--launcher=local", env=job)
    assert farcall("down", long_name, env=job).returncode == 0
    assert sorted(os.listdir(folder)) == ["default.job2", "mine", "n" * 59 + ".job7"]
