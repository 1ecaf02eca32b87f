"""The throwaway cluster itself: everything that the tests of the launchers rely on."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, wait_until
from support.cluster import HOSTS, Cluster, processes_in
from support.commands import clean_environment

SHOW_GPUS = ["sh", "-c", 'echo "$(hostname) $CUDA_VISIBLE_DEVICES"']


def python(code):
    return [sys.executable, "-c", code]


def loads(cluster, host, library):
    return (
        cluster.run(python(f"import ctypes; ctypes.CDLL('{library}')"), host=host).returncode == 0
    )


def sorted_lines(text):
    return sorted(text.splitlines())


def nvrtc_name(toolkit):
    return min((path.name for path in toolkit.glob("lib*/**/libnvrtc.so.*")), key=len)


def test_partitions(cluster):
    assert sorted_lines(cluster.output(["sinfo", "--noheader", "--format=%P %l %N"])) == [
        "cpu* infinite cpu1",
        "gpu infinite gpu[1-2]",
        "short 1:00 cpu1,gpu[1-2]",
        "spare infinite cpu1",
    ]


def test_srun_uses_the_cpu_node_by_default(cluster):
    assert cluster.output(["srun", "hostname"]) == "cpu1\n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-n4", "--gpus-per-task=1"], ["gpu1 0", "gpu1 1", "gpu2 0", "gpu2 1"]),
        (["-N2", "--gres=gpu:2"], ["gpu1 0,1", "gpu2 0,1"]),
        (["-N2"], ["gpu1 ", "gpu2 "]),
    ],
)
def test_slurm_names_the_granted_gpus(cluster, options, expected):
    assert sorted_lines(cluster.output(["srun", "-p", "gpu", *options, *SHOW_GPUS])) == expected


def test_sbatch_writes_to_the_shared_folder(cluster, tmp_path):
    cluster.output(["sbatch", "-o", "out", "--wrap", "hostname"], cwd=tmp_path)
    cluster.wait_until_empty()
    assert (tmp_path / "out").read_text() == "cpu1\n"


def test_scancel_ends_a_job_and_its_processes(cluster):
    srun = cluster.popen(["srun", "-p", "gpu", "-N2", "sleep", "600"])
    wait_until(lambda: sorted(p.host for p in cluster.processes("sleep")) == ["gpu1", "gpu2"])
    (job,) = cluster.queue()
    assert (job.state, job.name) == ("RUNNING", "sleep")
    cluster.output(["scancel", job.id])
    assert srun.wait(20) != 0
    wait_until(lambda: not cluster.processes())


def test_a_job_over_the_time_limit_stays_pending(cluster):
    job = cluster.output(["sbatch", "--parsable", "-p", "short", "-t", "2", "--wrap", "true"])
    wait_until(lambda: [j.reason for j in cluster.queue()] == ["PartitionTimeLimit"])
    cluster.output(["scancel", job.strip()])


def test_mpirun_spans_an_allocation(cluster, mpirun):
    output = cluster.output(["salloc", "-p", "gpu", "-N2", "-n2", mpirun, "hostname"])
    assert sorted_lines(output) == ["gpu1", "gpu2"]


def test_srun_offers_pmix_on_both_nodes(cluster, mpirun, pmix):
    ranks = cluster.output(["srun", "-p", "gpu", "-N2", "--mpi=pmix", "printenv", "PMIX_RANK"])
    assert sorted_lines(ranks) == ["0", "1"]


def test_only_gpu_nodes_have_a_driver(cluster, standin):
    assert [host for host in HOSTS if loads(cluster, host, "libcuda.so.1")] == ["gpu1", "gpu2"]


def test_a_jobs_library_path_wins_over_the_nodes_driver(cluster, tmp_path):
    source = "int planted(void) { return 7; }"
    cluster.output(["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"], input=source)
    call = python("import ctypes; print(ctypes.CDLL('libcuda.so.1').planted())")
    assert cluster.output(["srun", "-p", "gpu", *call], env={"LD_LIBRARY_PATH": tmp_path}) == "7\n"


def test_only_nodes_have_the_toolkit(cluster, toolkit):
    nvrtc = nvrtc_name(toolkit)
    assert [host for host in HOSTS if loads(cluster, host, nvrtc)] == ["gpu1", "gpu2", "cpu1"]
    assert "libnvrtc" not in cluster.output(["ldconfig", "-p"])
    assert cluster.run(["sh", "-c", "command -v nvcc || printenv CUDA_HOME"]).stdout == ""


def test_hosts_share_the_checkout_but_not_tmp(cluster, build):
    for host in HOSTS:
        script = 'test -e "$1" && test -d "$2" && hostname >>/tmp/mine && cat /tmp/mine'
        argv = ["sh", "-c", script, "sh", ROOT / "Makefile", build]
        assert cluster.output(argv, host=host) == f"{host}\n"


def test_nodes_reach_one_of_the_login_hosts_addresses(cluster):
    def connect(host, address):
        code = f"import socket; socket.create_connection(('{address}', 6817), 0.3)"
        return cluster.run(python(code), host=host)

    assert connect("gpu1", "login").returncode == 0
    assert connect("login", "login-campus").returncode == 0
    assert "timed out" in connect("gpu1", "login-campus").stderr


@pytest.mark.parametrize("host", HOSTS)
def test_no_route_leads_out(cluster, host):
    routes = cluster.output(["ip", "route"], host=host).splitlines()
    assert {route.split()[0] for route in routes} == {"10.77.0.0/24", "192.0.2.0/24"}


def test_signals_reach_the_command_itself(cluster):
    shell = cluster.popen(["sh", "-c", "trap 'exit 9' INT; echo; while :; do sleep 0.05; done"])
    shell.stdout.readline()
    shell.send_signal(signal.SIGINT)
    assert shell.wait(20) == 9


def test_a_second_cluster_is_separate_and_kill_9_leaves_nothing(cluster, toolkit):
    def machine_state():
        files = ("/etc/hosts", "/etc/ld.so.cache", "/proc/mounts", "/proc/sys/kernel/hostname")
        return [Path(file).read_bytes() for file in files], Path("/run/cluster").exists()

    before = machine_state()
    second = Cluster(clean_environment(), "--keep-toolkit")
    try:
        assert loads(second, "login", nvrtc_name(toolkit))
        second.output(["sbatch", "-o", "/dev/null", "--wrap", "sleep 600"])
        wait_until(lambda: second.processes("sleep"))
        assert cluster.queue() == []
        second.script.kill()
        wait_until(lambda: not list(processes_in(second.namespace)))
    finally:
        second.stop()
    assert machine_state() == before


def test_a_command_gets_its_arguments_and_may_outlive_ctrl_c(cluster_script, machine):
    script = 'trap "srun hostname; exit 7" INT; echo "$1"; while :; do sleep 0.05; done'
    process = machine.popen([cluster_script, "--", "sh", "-c", script, "sh", "a  '$b"])
    assert process.stdout.readline() == "a  '$b\n"
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=30)[0] == "cpu1\n"
    assert process.returncode == 7


def test_with_no_command_a_user_gets_a_shell(cluster_script, machine):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"on gpu2 hostname; exit 5\n")
    result = machine.run(
        ["setsid", "--ctty", "--wait", cluster_script], stdin=terminal, stderr=subprocess.STDOUT
    )
    os.close(keyboard)
    os.close(terminal)
    assert "farcall devices" in result.stdout
    assert "gpu2" in result.stdout.splitlines()
    assert result.returncode == 5


def test_fetching_slurm_spares_a_folder_of_the_users(machine, tmp_path):
    (tmp_path / "notes").touch()
    result = machine.run([ROOT / "scripts/fetch-slurm", "trixie", tmp_path])
    assert (result.returncode, (tmp_path / "notes").exists()) == (2, True), result.stderr


@pytest.mark.parametrize(
    "arguments",
    [["hostname"], ["--share", "no-such-folder"], ["--variant", "none"], ["--slurm", "/usr"]],
)
def test_bad_arguments_are_named(machine, arguments):
    result = machine.run([ROOT / "scripts/cluster", *arguments])
    assert result.returncode == 2
    assert f"'{arguments[-1]}'" in result.stderr
