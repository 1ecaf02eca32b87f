"""Commands from a folder that some nodes lack, or have their own copy of."""

import uuid

import pytest

from support.tasks import results

TWO_NODES = ("-p", "gpu", "--device", "cpu", "-N2", "-j2")


@pytest.fixture
def folder():
    return f"/tmp/{uuid.uuid4()}"


def farcall_from(cluster, folder, hosts, *words):
    for host in ("login", *hosts):
        cluster.output(["mkdir", folder], host=host)
    return cluster.run(["env", "-C", folder, f"PWD={folder}", cluster.farcall.path, *words])


@pytest.mark.parametrize("retries", [(), ("--retries", 2)], ids=["default", "two"])
def test_a_node_that_lacks_the_folder_fails_no_command(cluster, folder, retries):
    words = ("exec", "--json", *TWO_NODES, "--array", "1-40", *retries, "--", "sleep", "0.05")
    done = farcall_from(cluster, folder, ["gpu2"], *words)
    assert [line["status"] for line in results(done.stdout)] == ["ok"] * 40
    assert (done.returncode, "gpu1 failed" in done.stderr) == (0, True)


def test_a_folder_that_every_node_lacks_is_named(cluster, folder):
    done = farcall_from(cluster, folder, [], "exec", "--json", *TWO_NODES, "--array=1-9", "true")
    assert [folder in line["error"]["message"] for line in results(done.stdout)] == [True] * 9
    assert (done.returncode, "aside" in done.stderr) == (1, False)


def test_long_output_needs_no_shared_folder(cluster, folder):
    done = farcall_from(cluster, folder, ["cpu1"], "exec", "-p", "cpu", "--", "seq", 200000)
    assert (done.returncode, done.stdout.split()) == (0, [str(n) for n in range(1, 200001)])
    for host in ("login", "cpu1"):
        assert cluster.output(["ls", "-A", folder], host=host) == ""
