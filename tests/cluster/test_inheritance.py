"""What a task inherits on a node: what srun would give it from the shell that submitted it."""

import shlex

import pytest

from support import BUILD
from support.sites import SUM_OF_TEN, TEN

LAUNCHERS = ["srun", "sbatch", "mpi"]
STATE = "umask; ulimit -Sc; ulimit -Sf; ulimit -Sn; ulimit -Ss; ulimit -Sv; echo $TMPDIR"
ORIGIN = "echo $SLURM_SUBMIT_DIR $SLURM_SUBMIT_HOST"


def shell(cluster, script, **options):
    return cluster.output(["bash", "-ec", script], **options)


def task(script):
    return f"bash -c {shlex.quote(script)}"


@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.usefixtures("pools")
def test_a_pool_gives_what_srun_gives_whichever_shell_started_it(cluster, tmp_path, launcher):
    starter = "umask 027; ulimit -S -c 7 -f 900000 -n 700 -s 4000; export TMPDIR=/tmp/starter"
    shell(cluster, f"{starter}; farcall up -p cpu --launcher {launcher}")
    submitters = [
        "umask 077; ulimit -S -c 9 -n 300 -s 16000 -v 8000000; export TMPDIR=/tmp/submitter",
        "umask 002; unset TMPDIR",
    ]
    for submitter in submitters:
        report = task(f"{STATE}; {ORIGIN}")
        on_pool = shell(cluster, f"{submitter}; farcall exec -- {report}", cwd=tmp_path)
        assert on_pool == shell(cluster, f"{submitter}; srun -p cpu {report}", cwd=tmp_path)


@pytest.mark.usefixtures("pools")
def test_what_setup_chose_holds(cluster):
    setup = "umask 007; ulimit -S -t 5000 -s 6000; export TMPDIR=/var/tmp XDG_RUNTIME_DIR=/nodes"
    cluster.farcall.json("up", "-p", "cpu", "--setup", setup)
    report = task("umask; ulimit -St; ulimit -Ss; echo $TMPDIR $XDG_RUNTIME_DIR")
    mine = "umask 077; ulimit -S -t 600 -s 16000; export TMPDIR=/tmp/mine XDG_RUNTIME_DIR=/mine"
    printed = shell(cluster, f"{mine}; farcall exec -- {report}")
    assert printed.split() == ["0007", "5000", "6000", "/var/tmp", "/nodes"]


@pytest.mark.parametrize(
    "how",
    [
        *(f"farcall exec -p cpu --launcher {launcher}" for launcher in LAUNCHERS),
        "salloc --quiet farcall exec",
        "farcall up -p cpu; farcall exec",
        "farcall sbatch -p cpu --wait -- exec",
    ],
)
@pytest.mark.usefixtures("pools")
def test_the_login_nodes_cpu_limit_and_session_stay_behind(cluster, tmp_path, how):
    executors_limit = "awk '/cpu time/ {print $4}' /proc/$PPID/limits"
    session = "echo ${XDG_RUNTIME_DIR-none} ${DBUS_SESSION_BUS_ADDRESS-none}"
    report = task(f"exec >report; ulimit -St; {executors_limit}; {session}")
    login = {"XDG_RUNTIME_DIR": "/run/user/4711", "DBUS_SESSION_BUS_ADDRESS": "unix:path=/bus"}
    shell(cluster, f"ulimit -S -t 600; {how} -- {report}", cwd=tmp_path, env=login)
    assert (tmp_path / "report").read_text().split() == ["unlimited", "unlimited", "none", "none"]


def test_a_session_stays_behind_even_if_the_node_sees_its_folder(cluster, tmp_path):
    command = f"farcall exec -p cpu -- {task('echo ${XDG_RUNTIME_DIR-none}')}"
    assert shell(cluster, command, env={"XDG_RUNTIME_DIR": tmp_path}) == "none\n"


def test_in_a_job_a_command_has_the_jobs_name_and_origin(cluster, tmp_path):
    report = task(f"echo $SLURM_JOB_NAME; {ORIGIN}")
    both = f"cd /; srun {report}; farcall exec -- {report}"
    printed = shell(cluster, f"salloc --quiet -J fit {task(both)}", cwd=tmp_path).splitlines()
    assert printed[:2] == printed[2:]


def test_openmp_gets_the_workers_share(cluster):
    command = "farcall exec -p cpu -j2 -c1 -- printenv OMP_NUM_THREADS"
    assert shell(cluster, command, env={"OMP_NUM_THREADS": None}) == "1\n"
    assert shell(cluster, command, env={"OMP_NUM_THREADS": "5"}) == "5\n"


def install_behind_link(cluster, host, target):
    """Each host has its own /tmp."""
    script = f"""rm -rf /tmp/apps /tmp/bin {target}; mkdir -p {target}/bin /tmp/bin
        cp {BUILD}/bin/farcall* {target}/bin; ln -s {target} /tmp/apps
        ln -s ../apps/bin/farcall /tmp/bin/"""
    shell(cluster, script, host=host)


@pytest.mark.parametrize(
    "command",
    [
        *(f"/tmp/apps/bin/farcall JOB -p cpu --launcher {launcher}" for launcher in LAUNCHERS),
        "PATH=/tmp/bin:$PATH farcall JOB -p cpu",
        "/tmp/apps/bin/farcall JOB -p cpu --detach >id; farcall wait $(cat id)",
        "cd /tmp/apps; bin/farcall JOB -p cpu",
        "FARCALL_WORKER=/tmp/apps/bin/farcall-worker farcall JOB -p cpu",
        "/tmp/apps/bin/farcall sbatch -p cpu --wait -- JOB >/dev/null; cat farcall-*.out",
    ],
)
def test_an_install_folder_whose_link_leads_elsewhere_on_the_nodes(cluster, tmp_path, command):
    install_behind_link(cluster, "login", "/tmp/on-login")
    install_behind_link(cluster, "cpu1", "/tmp/on-node")
    assert shell(cluster, command.replace("JOB", " ".join(TEN)), cwd=tmp_path) == f"{SUM_OF_TEN}\n"


def test_a_link_that_the_nodes_lack(cluster, tmp_path):
    shell(cluster, f"ln -sfn {BUILD} /tmp/only-login")
    define = "greet() { echo hello; }; export -f greet"
    command = f"/tmp/only-login/bin/farcall exec -p cpu -- {task('greet')}"
    assert shell(cluster, f"{define}; {command}") == "hello\n"
    shell(cluster, "/tmp/only-login/bin/farcall sbatch -p cpu --wait -- devices", cwd=tmp_path)
