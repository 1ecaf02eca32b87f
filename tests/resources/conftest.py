import pytest

from support import BUILD
from support.shares import Shares
from support.tasks import results, task_lines

# One node with two stand-in GPUs and four cores, whatever this machine has.
NODE = ("--launcher=local", "--device=gpu", "-j2", "--threads=2")


class Node:
    """Runs `farcall` commands on that node."""

    def __init__(self, farcall, standin, folder):
        self.farcall, self.folder = farcall, folder
        self.options = {"env": standin | {"FARCALL_WORKER_CPUS": 4}, "cwd": folder}

    def __call__(self, command, *args):
        return self.farcall(command, *NODE, *args, **self.options)

    def json(self, command, *args):
        return self.farcall.json(command, *NODE, *args, **self.options)

    def start(self, *tasks):
        (self.folder / "tasks").write_text(task_lines(*tasks))
        return self.farcall.popen("run", "tasks", "--json", *NODE, **self.options)

    def finish(self, run):
        """The replies by their ids."""
        output, _ = run.communicate(timeout=60)
        return {reply["id"]: reply for reply in results(output)}

    def run(self, *tasks):
        return self.finish(self.start(*tasks))


@pytest.fixture
def node(farcall, standin, tmp_path):
    return Node(farcall, standin, tmp_path)


@pytest.fixture
def shares(tmp_path):
    return Shares(tmp_path)


PLUGIN = """
#include <dlfcn.h>
#include <farcall/plugin.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FARCALL_FUNCTION(granted) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int gpus = 0;
    if (driver)
        ((int (*)(int *))dlsym(driver, "cuDeviceGetCount"))(&gpus);
    farcall_value *map = fc->map();
    fc->put(map, "pid", fc->int64(getpid()));
    fc->put(map, "has_gpu", fc->boolean(fc->has_gpu));
    fc->put(map, "gpus", fc->int64(gpus));
    fc->put(map, "threads", fc->int64(fc->threads));
    fc->put(map, "visible", fc->string(getenv("CUDA_VISIBLE_DEVICES")));
    fc->put(map, "rank", fc->int64(getenv("RANK") ? atoi(getenv("RANK")) : -1));
    return map;
}

FARCALL_FUNCTION(last_rank_fails) {
    while (strcmp(getenv("RANK"), "1") != 0)
        pause();
    return fc->fail("rank one gives up");
}
"""


@pytest.fixture
def plugin(machine, tmp_path):
    path = tmp_path / "libgranted.so"
    compiler = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{BUILD}/include", "-xc", "-"]
    machine.output([*compiler, "-ldl", "-o", path], input=PLUGIN)
    return path
