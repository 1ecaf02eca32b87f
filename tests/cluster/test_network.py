"""The way back from compute nodes to the login host, and what else comes along it."""

import json
import os
import signal
import sys
import time

import pytest

from support import BUILD, wait_until
from support.firewall import address, firewall, only_slurms_ports
from support.sites import (
    LONG,
    SUM_OF_LONG,
    SUM_OF_TEN,
    TEN,
    freeze_an_executor,
    gate,
    script,
)

ON_A_NODE = (*TEN, "-p", "cpu")
PORT = ("--ports", "50000-50000")


def assert_works(cluster, *options, **more):
    result = cluster.farcall(*ON_A_NODE, *options, **more)
    assert (result.stdout, result.returncode) == (f"{SUM_OF_TEN}\n", 0), result.stderr


def test_the_address_that_answers_wins_over_one_that_stays_silent(cluster, tmp_path):
    keep = script(tmp_path / "keep", f'tee {tmp_path}/ticket | "$@"')
    assert_works(cluster, "--worker-prefix", keep)
    assert (tmp_path / "ticket").read_text().split()[-1] == "192.0.2.1,10.77.0.1"


def test_an_address_that_the_node_has_too(cluster):
    """As with Docker's bridge. There the worker meets another pool, on the same port."""
    with (
        address(cluster, "login", "campus", "172.17.0.1/32"),
        address(cluster, "cpu1", "lo", "172.17.0.1/32"),
    ):
        other = ["--launcher", "local", "--listen", "172.17.0.1", "--setup", "sleep 60", *PORT]
        cluster.farcall.popen(*TEN, *other, host="cpu1")
        wait_until(lambda: cluster.processes("sleep"))
        assert_works(cluster, *PORT)


def test_only_ipv6_gets_through(cluster):
    with (
        address(cluster, "login", "cluster", "fd77::1/64"),
        address(cluster, "cpu1", "cluster", "fd77::21/64"),
        firewall(cluster, "meta nfproto ipv4 tcp dport 50000 drop"),
    ):
        assert_works(cluster, *PORT)


def test_a_host_name_that_no_node_knows(cluster):
    rename = ["unshare", "--uts", "sh", "-c", 'hostname login-external; exec "$@"', "-"]
    assert cluster.output([*rename, "farcall", *ON_A_NODE]) == f"{SUM_OF_TEN}\n"


def test_a_firewall_that_admits_only_sruns_ports(cluster):
    with only_slurms_ports(cluster):
        assert_works(cluster)
        assert cluster.farcall(*ON_A_NODE, *PORT, "--listen", "login").returncode == 3


def test_listen_and_ports_are_obeyed(cluster):
    with firewall(cluster, "tcp dport != { 6817, 60001-61000, 50000-50003 } drop"):
        assert_works(cluster, "--ports", "50000-50003", "--listen", "login")
    with only_slurms_ports(cluster):
        refused = cluster.farcall(*ON_A_NODE, *PORT, "--listen", "10.77.0.1")
    assert "port 50000. Tried 10.77.0.1 (Connection refused). " in refused.stderr


@pytest.mark.parametrize("name", ["10.77.0.11", "no-such-host"])
def test_a_bad_listen_address_submits_nothing(cluster, name):
    result = cluster.farcall(*ON_A_NODE, "--listen", name)
    assert (result.returncode, f"--listen '{name}'" in result.stderr) == (2, True)
    assert not cluster.queue()


@pytest.mark.long
def test_no_way_back_fails_within_a_minute_and_lists_what_was_tried(cluster):
    with only_slurms_ports(cluster, "drop"):
        result = cluster.farcall(*ON_A_NODE, *PORT, "--json", timeout=60)
    assert (result.returncode, json.loads(result.stdout)["error"]["code"]) == (3, "unreachable")
    assert "192.0.2.1 (no answer), 10.77.0.1 (no answer)" in result.stderr
    assert "farcall sbatch" in result.stderr


STRANGERS = """
import socket, sys
silent = socket.create_connection(("login", 50000))
browser = socket.create_connection(("login", 50000))
browser.sendall(b"GET / HTTP/1.1\\r\\nHost: login\\r\\n\\r\\n")
try:
    while browser.recv(4096):
        pass
except ConnectionResetError:
    pass
print("dropped", flush=True)
sys.stdin.read()
"""


def test_a_browser_and_an_earlier_pools_worker_are_dropped(cluster, tmp_path):
    keep = script(tmp_path / "keep", f'tee {tmp_path}/ticket | "$@"')
    assert_works(cluster, *PORT, "--listen", "login", "--worker-prefix", keep)
    pool = cluster.farcall.popen(*ON_A_NODE, *PORT, "--setup", gate(tmp_path / "go"))
    wait_until((tmp_path / "go.reached").exists)

    strangers = cluster.popen([sys.executable, "-c", STRANGERS], host="gpu1", stdin=-1)
    assert strangers.stdout.readline() == "dropped\n"
    late = cluster.run(
        [BUILD / "bin/farcall-worker", "--join", "local"],
        host="gpu1",
        env={"FARCALL_RANK": "0"},
        input=(tmp_path / "ticket").read_text(),
    )
    assert (late.returncode, "it refused the key" in late.stderr) == (3, True)

    (tmp_path / "go").touch()
    stdout, stderr = pool.communicate(timeout=30)
    assert (stdout, "warning" in stderr) == (f"{SUM_OF_TEN}\n", False)


def test_a_worker_whose_clock_differs(cluster):
    ahead = "unshare --time --fork --monotonic 9000000 --boottime 9000000"
    reply = cluster.farcall.json(*ON_A_NODE, "--worker-prefix", ahead, "--timeout", "50s")
    assert (reply["result"]["sum"], reply["retries"]) == (SUM_OF_TEN, 0)
    assert reply["seconds"] < 50


def test_a_coordinator_that_was_suspended_blames_nobody(cluster):
    pool = cluster.farcall.popen(*LONG, "--json", "-p", "cpu", "--heartbeat-timeout", "2s")
    executor = freeze_an_executor(cluster, "cpu1")
    pool.send_signal(signal.SIGSTOP)
    os.kill(executor, signal.SIGCONT)
    time.sleep(2.5)  # the suspension itself
    pool.send_signal(signal.SIGCONT)
    stdout, stderr = pool.communicate(timeout=60)
    reply = json.loads(stdout)
    assert (reply.get("result"), reply.get("retries")) == ({"sum": SUM_OF_LONG}, 0), stderr
