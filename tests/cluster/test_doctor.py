"""farcall doctor, on a sound cluster and with one thing wrong at a time."""

import json
import shutil
import signal

import pytest

from support import BUILD, wait_until
from support.firewall import only_slurms_ports
from support.sites import gate, script

CHECKS = [
    "launch",
    "worker",
    "route",
    "driver",
    "nvrtc",
    "curand",
    "compiler",
    "limits",
    "cache",
    "kernel",
    "mpi",
]
ON_A_GPU = ("-p", "gpu", "--device", "gpu")


def doctor(cluster, *options, program="farcall", **more):
    """The exit code, and the findings that are not plain successes by check and status."""
    result = cluster.run([program, "doctor", "--json", *options], **more)
    reply = json.loads(result.stdout)
    assert reply["ok"] == (result.returncode == 0)
    assert list(dict.fromkeys(check["check"] for check in reply["checks"])) == CHECKS
    found = {f"{c['check']} {c['status']}": c for c in reply["checks"] if c["check"] != "mpi"}
    return result.returncode, {key: c for key, c in found.items() if c["status"] != "ok"}


def test_a_sound_cluster_gets_a_line_for_each_check(cluster, standin):
    result = cluster.farcall("doctor", *ON_A_GPU, "-j", "4")
    lines = [line.split(maxsplit=2) for line in result.stdout.splitlines()]
    assert [line[:2] for line in lines[:-1]] == [["ok", check] for check in CHECKS[:-1]]
    assert lines[-2][2] == "gpu1,gpu2: the known answer, on the GPU"
    assert result.returncode == 0


def test_without_slurms_options_nothing_is_submitted(cluster, tmp_path):
    for program in ("srun", "sbatch", "salloc"):
        script(tmp_path / program, f"touch {tmp_path}/submitted")
    code, found = doctor(cluster, env={"PATH": f"{tmp_path}:{cluster.environment['PATH']}"})
    assert (code, set(found)) == (0, {"driver skipped", "nvrtc warning", "curand warning"})
    assert not (tmp_path / "submitted").exists()


def test_a_refused_submission(cluster):
    code, found = doctor(cluster, "-p", "nowhere")
    assert (code, "nvalid partition" in found["launch failed"]["message"]) == (3, True)
    assert "kernel skipped" in found


@pytest.mark.parametrize("launcher", ["srun", "mpi"])
def test_a_worker_program_that_nodes_cannot_see(cluster, launcher):
    cluster.output(["cp", BUILD / "bin/farcall", BUILD / "bin/farcall-worker", "/tmp"])
    code, found = doctor(cluster, "-p", "cpu", "--launcher", launcher, program="/tmp/farcall")
    assert (code, "launch failed" in found) == (3, False)
    assert "a path that the nodes see too" in found["worker failed"]["message"]


def test_no_way_back(cluster):
    with only_slurms_ports(cluster):
        code, found = doctor(cluster, "-p", "cpu", "--ports", "50000-50009", "--listen", "login")
    assert (code, [key for key in found if "failed" in key]) == (3, ["route failed"])
    assert "--ports" in found["route failed"]["message"]


@pytest.mark.parametrize(
    ("setup", "finding", "words"),
    [
        ("export FAKEGPU_INIT=999", "driver failed", "error 999"),
        ("export FAKEGPU_FAULT=corrupt", "kernel failed", "failed the known-answer check"),
        ("export FAKEGPU_FAULT=sticky:1", "kernel failed", "taken out"),
        ("export FARCALL_CC=/no/cc", "compiler warning", "FARCALL_CC"),
        ("ulimit -S -t 600", "limits warning", "600 seconds of CPU time"),
        ("export XDG_CACHE_HOME=/proc/none", "cache warning", "XDG_CACHE_HOME"),
    ],
)
def test_one_bad_node_is_named_and_the_other_checks_still_run(
    cluster, standin, setup, finding, words
):
    on_gpu2 = f"[[ $HOSTNAME != gpu2 ]] || {setup}"
    code, found = doctor(cluster, *ON_A_GPU, "-N", "2", "-j", "2", "--setup", on_gpu2)
    assert (code, list(found)) == (3 if "failed" in finding else 0, [finding])
    assert found[finding]["hosts"] == ["gpu2"]
    assert words in found[finding]["message"]


def test_the_advice_on_limits_works(cluster):
    limited = ["bash", "-c", 'ulimit -S -f 6000; exec farcall doctor -p cpu "$@"', "-"]
    assert "6000 KiB" in cluster.output(limited)
    for advice in (["--slurm-args=--propagate=NONE"], ["--setup", "ulimit -S -f hard"]):
        assert "6000 KiB" not in cluster.output([*limited, *advice])


def test_no_toolkit_anywhere(cluster, standin):
    code, found = doctor(cluster, *ON_A_GPU, "--cuda-home", "/absent")
    assert (code, list(found)) == (3, ["nvrtc warning", "curand warning", "kernel failed"])


def test_a_granted_gpu_must_work_even_if_it_was_not_demanded(cluster, standin):
    code, found = doctor(cluster, "-p", "gpu", "--gpus", "1", env={"FAKEGPU_INIT": "100"})
    assert (code, list(found)) == (3, ["driver failed"])


def test_a_laptop_with_no_gpu_and_no_mpi_is_only_warned(machine, tmp_path):
    for name in ("farcall", "farcall-worker"):
        shutil.copy(BUILD / "bin" / name, tmp_path)
    env = {"PATH": tmp_path, "CUDA_VISIBLE_DEVICES": ""}
    lines = machine.output([tmp_path / "farcall", "doctor"], env=env).splitlines()
    warned = [line.split()[1] for line in lines if line.startswith("warning")]
    assert {"driver", "compiler", "mpi"} <= set(warned)


def test_bad_usage_and_ctrl_c(cluster, tmp_path):
    assert cluster.farcall("doctor", "--launcher", "local", "-p", "gpu").returncode == 2
    process = cluster.farcall.popen("doctor", "-p", "cpu", "--setup", gate(tmp_path / "go"))
    wait_until((tmp_path / "go.reached").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
