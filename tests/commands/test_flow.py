"""Task files whose tasks take other tasks' results, or have an array of commands."""

import json

import pytest

from support.tasks import FUNCTIONS, results, task_lines

pytestmark = pytest.mark.usefixtures("in_own_folder")

ECHO = f"{FUNCTIONS}:echo"


@pytest.fixture
def run(farcall, tmp_path):
    """Gives the process, and the results by id."""

    def run_tasks(*tasks, source="tasks.jsonl", options=()):
        (tmp_path / "tasks.jsonl").write_text(task_lines(*tasks))
        done = farcall(
            "run", source, "--json", "--device=cpu", "-j2", *options, input=task_lines(*tasks)
        )
        return done, {line["id"]: line for line in results(done.stdout) if "id" in line}

    return run_tasks


def result(name):
    return {"$result": name}


@pytest.mark.parametrize("source", ["tasks.jsonl", "-"])
def test_results_flow_into_calls_and_commands(run, source):
    done, lines = run(
        {"id": "sum", "reduce": "sum", "expr": "i", "count": 4},
        {"id": "name", "call": ECHO, "args": ["a b"]},
        {"id": "both", "call": ECHO, "args": [{"x": [result("sum"), result("name")]}]},
        {"id": "show", "exec": ["printf", "%s|%s", result("both"), result("name")]},
        {"id": "last", "exec": ["true"], "after": "show"},
        source=source,
    )
    assert done.returncode == 0, done.stderr
    assert lines["both"]["result"] == {"x": [{"sum": 6}, "a b"]}
    assert lines["show"]["result"]["stdout"] == '{"x":[{"sum":6.0},"a b"]}|a b'
    assert list(lines)[-2:] == ["show", "last"]


def test_a_file_may_name_a_later_line_and_a_long_chain(run):
    chain = [{"id": k, "call": ECHO, "args": [result(k + 1)]} for k in range(1, 3000)]
    done, lines = run(*chain, {"id": 3000, "call": ECHO, "args": [7]}, options=["-k"])
    assert (done.returncode, lines[1]["result"], list(lines)) == (0, 7, list(range(1, 3001)))


def test_a_failure_skips_all_that_would_take_its_result(run):
    done, lines = run(
        {"id": "bad", "exec": ["false"]},
        {"id": "next", "call": ECHO, "args": [result("bad")]},
        {"id": "last", "exec": ["true"], "after": "next"},
    )
    assert [lines[name]["status"] for name in lines] == ["failed", "skipped", "skipped"]
    assert done.returncode == 1


def test_a_stream_says_when_a_result_is_no_longer_kept(farcall):
    process = farcall.popen("run", "-", "--json", "--device=cpu", "-j1", "-k", stdin=-1)
    for k in range(1100):
        process.stdin.write(task_lines({"id": f"t{k}", "call": ECHO, "args": [k]}))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["result"] == k
    late = ({"call": ECHO, "args": [result(name)]} for name in ("t0", "t1099"))
    forgotten, kept = results(process.communicate(task_lines(*late), timeout=60)[0])
    assert "no longer kept" in forgotten["error"]["message"]
    assert kept["result"] == 1099


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ({"call": ECHO, "args": [result("none")]}, "\"$result\": no task has the id 'none'"),
        ({"id": "a", "call": ECHO, "args": [result("a")]}, '"$result" makes a cycle'),
        ({"call": ECHO, "args": [result([1])]}, '"$result" must be an id'),
        ({"exec": ["true"], "array": "3-1"}, '"array": '),
        ({"exec": ["true"], "array": "1-200000"}, "at most 100000 indices"),
    ],
)
def test_what_cannot_be_is_refused(run, task, words):
    done, _ = run(task)
    assert (done.returncode, "tasks.jsonl:1: " in done.stderr, words in done.stderr) == (
        2,
        True,
        True,
    )


def test_a_journal_gives_a_result_to_a_task_that_is_new(run, tmp_path):
    first = {"id": "a", "exec": ["sh", "-c", "echo ran >>log; echo 5"]}
    taker = {"id": "b", "exec": ["sh", "-c", 'printf %s "$1" >>log', "sh", result("a")]}
    for tasks in ([first], [first, taker], [first, taker]):
        done, _ = run(*tasks, options=["--journal=j"])
        assert done.returncode == 0, done.stderr
    ran, taken = (tmp_path / "log").read_text().splitlines()
    assert (ran, json.loads(taken)["stdout"]) == ("ran", "5\n")


def test_an_array_is_one_task_with_a_result_for_each_index(farcall, run):
    array = {
        "id": "a",
        "exec": ["sh", "-c", "echo $FARCALL_TASK_ID {} | tee f{}"],
        "array": "08-10",
    }
    _, lines = run(array, {"id": "b", "exec": ["cat", "f08", "f09", "f10"], "after": "a"})
    expected = ["8 08\n", "9 09\n", "10 10\n"]
    assert [each["stdout"] for each in lines["a"]["result"]] == expected
    assert lines["b"]["result"]["stdout"] == "".join(expected)
    assert farcall("run", "tasks.jsonl", "--device=cpu").stdout == "".join(expected) * 2


def test_a_command_runs_in_its_own_folder(farcall, tmp_path):
    tasks = task_lines(
        {"id": "make", "exec": ["mkdir", "run 1", "run 2"]},
        {"exec": ["touch", "here"], "cwd": "run {}", "array": "1-2", "after": "make"},
        {"exec": ["pwd"], "cwd": "/"},
        {"exec": ["true"], "cwd": "missing"},
    )
    done = farcall("run", "-", "--json", "-k", input=tasks, cwd=tmp_path)
    _, _, root, missing = results(done.stdout)
    assert sorted(path.parent.name for path in tmp_path.glob("*/here")) == ["run 1", "run 2"]
    assert root["result"]["stdout"] == "/\n"
    assert missing["status"] == "failed" and f"{tmp_path}/missing" in missing["error"]["message"]


@pytest.mark.parametrize("task", [{"exec": ["true"], "cwd": 3}, {"reduce": "sum", "cwd": "/"}])
def test_a_bad_folder_is_refused(farcall, tmp_path, task):
    (tmp_path / "tasks").write_text(task_lines(task))
    done = farcall("run", tmp_path / "tasks")
    assert done.returncode == 2 and '"cwd"' in done.stderr
