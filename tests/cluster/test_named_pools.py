"""Named pools under Slurm. cpu1 stands for a second login node that shares the home folder."""

import re

import pytest

from support import wait_until
from support.pools import ENDLESS, TEN_SUM, gate, kill, reached
from support.sites import TEN
from support.slurm import SBATCH, await_text, jobs_in, occupy


def test_one_wait_in_the_queue_serves_two_login_nodes(cluster, pools, toolkit, tmp_path):
    farcall, elsewhere = cluster.farcall, {"host": "cpu1"}
    up = ["up", "--device=gpu", "-p", "gpu", "-j2"]
    racers = [farcall.popen(*up), farcall.popen(*up, **elsewhere)]
    errors = [racer.communicate(timeout=60)[1] for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 2], errors
    [allocation] = jobs_in(cluster, "RUNNING")
    assert len(cluster.queue()) == 1
    home = {"host": pools.all()["default"]["host"]}
    away = elsewhere if home["host"] == "login" else {"host": "login"}

    for place in (home, away):
        reply = farcall.json(*TEN, **place)
        assert reply["result"]["sum"] == float(TEN_SUM) and reply["workers"][0]["device"] == "gpu"
    assert pools.output("exec", "printenv", "SLURM_JOB_ID", **away) == f"{allocation}\n"
    refused = farcall("scale", "3")
    assert refused.returncode == 2 and "another -j, or --launcher sbatch" in refused.stderr

    endless = pools.detach(*ENDLESS, **home)
    gated = pools.detach("exec", "--", *gate(tmp_path / "gate"), **home)
    reached(tmp_path / "gate")
    assert [job["state"] for job in pools.jobs(**away).values()] == ["running", "running"]
    assert farcall.json("cancel", endless, **away)["state"] == "cancelled"
    waiter = farcall.popen("wait", gated, **away)
    (tmp_path / "gate").touch()
    assert waiter.wait(20) == 0
    pools.output("down", **away)
    assert jobs_in(cluster, "RUNNING") == []


def test_a_pool_of_batch_jobs_waits_in_the_queue_and_scales(cluster, pools):
    farcall = cluster.farcall
    blocker = occupy(cluster, "--exclusive")
    assert farcall.json("up", *SBATCH, "--no-wait")["state"] == "starting"
    for size, rows in ((3, ["0-2"]), (1, ["0"]), (2, ["0", "3"]), (1, ["0"])):
        assert farcall.json("scale", size)["coming"] == size
        wait_until(lambda size=size: len(jobs_in(cluster, "PENDING")) == size)
        assert re.findall(r"^(\S+) .*  waiting$", pools.output("status"), re.M) == rows
    client = farcall.popen(*TEN)
    await_text(client.stderr, "Slurm job .*\n")
    cluster.output(["scancel", blocker])
    assert client.communicate(timeout=60)[0] == TEN_SUM
    pools.output("scale", "2")
    assert len(farcall.json("devices")["workers"]) == len(jobs_in(cluster, "RUNNING")) == 2
    pools.output("scale", "1")
    wait_until(lambda: len(cluster.queue()) == 1)
    assert pools.output(*TEN) == TEN_SUM


@pytest.mark.parametrize("end", ["idle", "kill"])
def test_the_allocation_is_given_back_without_a_down(cluster, pools, end):
    pools.output("up", "-p", "cpu", *(["--idle-timeout=1s"] if end == "idle" else []))
    if end == "kill":
        [coordinator] = cluster.processes("farcall")
        kill(coordinator.pid)
    cluster.wait_until_empty()
    assert pools.all() == {}


def test_up_warns_where_logging_out_would_end_the_pool(cluster, pools):
    """/run is the cluster's own. logind spares root unless it is told otherwise."""
    settings = "/run/systemd/logind.conf.d/zz-farcall.conf"
    write = ["sh", "-c", 'mkdir -p "${1%/*}"; cat >"$1"', "sh", settings]
    try:
        for name, spared in (("warned", ""), ("spared", "root")):
            text = f"[Login]\nKillUserProcesses=yes\nKillExcludeUsers={spared}\n"
            cluster.output(write, input=text)
            done = cluster.farcall("up", name, env={"XDG_SESSION_ID": 1})
            assert (done.returncode, "enable-linger" in done.stderr) == (0, name == "warned")
    finally:
        cluster.output(["rm", settings])


def test_jobs_are_waiting_until_slurm_starts_their_workers(cluster, pools, tmp_path):
    held = ("-p", "cpu", "--slurm-args=--hold")
    command = ("--", *gate(tmp_path / "gate"))
    pools.output("up", "--no-wait", *held)
    jobs = [pools.detach("exec", *held, *command), pools.detach("exec", *command)]
    cluster.farcall.popen(*TEN)
    wait_until(lambda: len(pools.jobs()) == 3 and len(jobs_in(cluster, "PENDING")) == 2)
    assert {job["state"] for job in pools.jobs().values()} == {"waiting"}
    assert "size is fixed" in cluster.farcall("scale", 2).stderr
    cluster.output(["scontrol", "release", ",".join(job.id for job in cluster.queue())])
    for job in jobs:
        pools.await_job(job, "running")


def test_a_detached_job_that_was_killed_resumes_on_its_own_batch_job(cluster, pools, tmp_path):
    job = pools.detach("exec", *SBATCH, "--", *gate(tmp_path / "gate"))
    reached(tmp_path / "gate")
    allocation = jobs_in(cluster, "RUNNING")
    [process] = cluster.processes("farcall")
    kill(process.pid)
    pools.await_job(job, "stopped")
    (tmp_path / "gate.reached").unlink()
    waiter = cluster.farcall.popen("wait", "--resume", job)
    reached(tmp_path / "gate")
    assert jobs_in(cluster, "RUNNING") == allocation
    (tmp_path / "gate").touch()
    assert waiter.wait(20) == 0
