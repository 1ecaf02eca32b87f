"""From the login host, which has no driver: a script and a Jupyter kernel on four GPU workers."""

import os
import sys
import time
from pathlib import Path

import pytest

import farcall
from support.scripts import Scripts, needs, text_of


@pytest.fixture
def on_login(cluster, tmp_path):
    return Scripts(cluster, tmp_path)


def work_through_a_killed_worker():
    import ctypes
    import signal

    import numpy

    # Each host has its own /tmp, so this module is one that no node can see.
    os.makedirs("/tmp/private", exist_ok=True)
    Path("/tmp/private/scaling.py").write_text("FACTOR = 2\n")
    sys.path.append("/tmp/private")
    import scaling

    def on_gpu(k):
        from numba import cuda

        assert not os.path.exists(scaling.__file__)
        if k == 5 and not os.path.exists("killed"):
            Path("killed").touch()
            with open(f"/proc/{os.getppid()}/stat") as executor:
                os.kill(int(executor.read().rpartition(")")[2].split()[1]), signal.SIGKILL)
            time.sleep(1000)
        return cuda.to_device(numpy.full(3, k * scaling.FACTOR))

    def describe():
        from numba import cuda

        return farcall.worker().host, cuda.get_current_device().uuid

    with farcall.Pool(partition="gpu", device="gpu", workers=4, time="5:00") as pool:
        gpus = pool.everywhere(describe).result()
        assert len(set(gpus)) == 4 and {host for host, _ in gpus} == {"gpu1", "gpu2"}
        arrays = list(pool.map(on_gpu, range(20)))
    assert [array.tolist() for array in arrays] == [[2 * k] * 3 for k in range(20)]
    assert os.path.exists("killed") and "numba" not in sys.modules
    with pytest.raises(OSError):
        ctypes.CDLL("libcuda.so.1")


@needs("numba")
def test_a_script(on_login):
    assert "going on without worker" in on_login.run(work_through_a_killed_worker).stderr


def drive_notebook():
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(kernel_name="python3", extra_arguments=["--ip=127.0.0.1"])

    def run(code, on_message=lambda message: None):
        messages = []

        def take(message):
            messages.append(message["content"])
            on_message(message["content"])

        reply = client.execute_interactive(code, output_hook=take, timeout=100)["content"]
        return reply, messages

    def interrupt_at_progress(content):
        if "nap [" in str(content.get("data")) and not os.path.exists("interrupted"):
            Path("interrupted").touch()
            manager.interrupt_kernel()

    try:
        reply, messages = run(Path("cell.txt").read_text())
        assert reply["status"] == "ok", reply
        run("pool = farcall.Pool(partition='gpu', device='gpu', workers=2)")
        run("def nap(seconds):\n    print('napping')\n    time.sleep(seconds)")
        reply, messages = run("list(pool.map(nap, [0, 1000, 1000]))", interrupt_at_progress)
        assert reply["ename"] == "KeyboardInterrupt"
        assert any("] napping" in content.get("text", "") for content in messages)
        run("def nap(seconds):\n    return 1 / seconds")
        reply, _ = run("pool.submit(nap, 0).result()")
        assert reply["ename"] == "ZeroDivisionError"
        assert "return 1 / seconds" in "".join(reply["traceback"])
    finally:
        manager.shutdown_kernel()  # with the pool still open


@needs("numba")
@needs("ipykernel")
def test_a_jupyter_kernel(on_login, tmp_path):
    (tmp_path / "cell.txt").write_text(text_of(work_through_a_killed_worker))
    private = {"JUPYTER_RUNTIME_DIR": tmp_path, "IPYTHONDIR": tmp_path / "ipython"}
    on_login.run(drive_notebook, env=private)
    assert (tmp_path / "killed").exists()
