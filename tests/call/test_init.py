"""--init prepares every executor before its first call."""

import pytest

from support.tasks import results, task_lines

PLUGIN = """
#include <stdlib.h>
#include <unistd.h>
static const volatile char padding[5000000] = {1};
static int loads;
FARCALL_FUNCTION(load) { loads += padding[0]; return fc->nil(); }
FARCALL_FUNCTION(load_if_there) {
    return access("there", F_OK) ? fc->fail("no table") : fc->int64(++loads);
}
FARCALL_FUNCTION(count_loads) { return fc->int64(loads); }
FARCALL_FUNCTION(crash) { abort(); }
"""


@pytest.fixture
def library(build_plugin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return build_plugin(PLUGIN)


def test_workers_that_join_later_or_restart_are_prepared_once(farcall, pools, library):
    pools.up("--device=cpu", "-j1", f"--init={library}:load")
    count = {"call": f"{library}:count_loads"}
    assert farcall.json("call", count["call"])["result"] == 1
    pools.output("scale", "3")
    crash = {"call": f"{library}:crash", "on": 0, "retries": 0}
    tasks = task_lines(crash, *(count | {"on": k % 3} for k in range(40)))
    lines = results(farcall("run", "-", "--json", "-k", input=tasks).stdout)
    assert [line.get("result") for line in lines] == [None, *[1] * 40]


def test_a_failure_fails_the_call_and_is_tried_again(farcall, library):
    count = {"call": f"{library}:count_loads"}
    tasks = task_lines(
        count, {"exec": ["touch", "there"]}, count | {"after": 2}, count | {"after": 3}
    )
    done = farcall(
        "run", "-", "--json", "-k", "-j1", f"--init={library}:load_if_there", input=tasks
    )
    failed, _, *later = results(done.stdout)
    assert "--init failed: load_if_there: no table" in failed["error"]["message"]
    assert [line["result"] for line in later] == [1, 1]


@pytest.mark.parametrize(
    ("ending", "words"), [("", "takes a library and a function"), (":lod", "did you mean 'load'")]
)
def test_a_bad_function_is_refused_before_anything_is_launched(farcall, library, ending, words):
    done = farcall("call", f"{library}:count_loads", f"--init={library}{ending}")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
