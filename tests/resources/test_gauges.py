"""The use of GPUs in status and top, from a stand-in for NVML."""

import json
import os

import pytest

from support import wait_until


def start_pool(pools, standin, table):
    """Returns the UUIDs of its two workers' GPUs."""
    pools.farcall.json("up", "--device=gpu", "-j2", env=standin | {"FAKEGPU_NVML": table})
    return [worker["gpu"]["uuid"] for worker in pools.farcall.json("devices")["workers"]]


def gpu_use(pools):
    return [worker["gpu_use"] for worker in json.loads(pools.output("status", "--json"))["workers"]]


@pytest.mark.sanitized
def test_each_gpu_is_found_by_its_uuid_and_read_again(pools, standin, tmp_path):
    table = tmp_path / "nvml"
    first, second = start_pool(pools, standin, table)
    table.write_text(f"{second} {1 << 30} -1\n{first} {3 << 29} 80\n")
    expected = [[{"used_memory": 3 << 29, "load": 0.8}], [{"used_memory": 1 << 30, "load": None}]]
    wait_until(lambda: gpu_use(pools) == expected)
    rows = pools.output("status").splitlines()[-3:]
    column = rows[0].index(" USED LOAD")
    assert [row[column:][:10] for row in rows[1:]] == [" 1.5G  80%", " 1.0G     "]
    (tmp_path / "next").write_text(f"{first} 0 7\n")
    os.replace(tmp_path / "next", table)
    wait_until(lambda: gpu_use(pools) == [[{"used_memory": 0, "load": 0.07}], []])


def test_a_driver_that_hangs_holds_nothing_up(pools, standin, tmp_path):
    os.mkfifo(tmp_path / "nvml")
    start_pool(pools, standin, tmp_path / "nvml")
    assert gpu_use(pools) == [[], []]
    assert pools.output("exec", "--ranks=2", "--", "echo") == "\n\n"
    assert "LOAD" not in pools.output("status")
