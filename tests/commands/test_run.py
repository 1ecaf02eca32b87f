"""farcall run: task files and streams."""

import os
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, wait_until
from support.curand import with_device_generator
from support.tasks import results, task_lines

SUM = {"reduce": "sum", "count": 10, "seed": 42}
TRUE = {"exec": ["true"]}


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """A function that returns its arguments."""
    library = tmp_path_factory.mktemp("plugin") / "libecho.so"
    source = "#include <farcall/plugin.h>\nFARCALL_FUNCTION(echo) { return args; }\n"
    compiler = ["cc", "-shared", "-fPIC", f"-I{BUILD}/include", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=source, text=True, check=True)
    return f"{library}:echo"


@pytest.fixture
def run(farcall, tmp_path):
    def run(text, *flags, **options):
        (tmp_path / "tasks").write_bytes(text.encode() if isinstance(text, str) else text)
        return farcall("run", "tasks", *flags, cwd=tmp_path, **options)

    return run


def statuses(done):
    return {line["id"]: line["status"] for line in results(done.stdout)}


@pytest.mark.sanitized
def test_every_kind_of_task(run, echo):
    tasks = task_lines(
        {"id": "a", **SUM},
        {"id": "b", "call": echo, "args": [1, 2.5, "x"]},
        {"exec": ["sh", "-c", "echo $0 $X", 7], "env": {"X": 1}, "after": ["a", "b"]},
    )
    a, b, c = results(run(tasks, "--json", "--keep-order", "-j2").stdout)
    assert (a["id"], a["result"], a["count"]) == ("a", {"sum": 3.494279371574521}, 10)
    assert b == {"id": "b", "status": "ok", "result": [1, 2.5, "x"]}
    del c["result"]["host"], c["result"]["seconds"]
    assert c == {"id": 3, "status": "ok", "result": {"exit": 0, "stdout": "7 1\n", "stderr": ""}}
    plain = run(tasks, "-k")
    assert plain.stdout == 'a: {"sum":3.494279371574521}\nb: [1,2.5,"x"]\n7 1\n'
    assert (plain.returncode, "3 ok" in plain.stderr) == (0, True)


@pytest.mark.parametrize(
    ("keys", "flags"),
    [
        ('"count":1e3,"seed":18446744073709551615', "--count 1000 --seed 18446744073709551615"),
        ('"count":"2^4","seed":"9223372036854775809"', "--count 16 --seed 9223372036854775809"),
        ('"count":10.0,"seed":1e19,"dist":null', "--count 10 --seed 1e19"),
        ('"count":9,"dist":"normal","mean":-0.1', "--count 9 --dist normal --mean -0.1"),
        ('"count":9,"expr":"a*u0","param":{"a":2.5}', "--count 9 --expr a*u0 --param a=2.5"),
        ('"count":9,"expr":"a*u0","param":["a=3"]', "--count 9 --expr a*u0 --param a=3"),
        ('"count":1e9,"until-stderr":0.01', "--count 1e9 --until-stderr 0.01"),
        (f'"count":9,"kernel":"{ROOT}/examples/pi.c"', f"--count 9 --kernel {ROOT}/examples/pi.c"),
    ],
)
def test_keys_are_the_flags(farcall, run, keys, flags):
    (line,) = results(run(f'{{"reduce":["mean","var"],{keys}}}', "--json").stdout)
    direct = farcall.json("reduce", "mean,var", *flags.split())
    for key in ("result", "count", "seed"):
        assert line[key] == direct[key]


def test_a_sweep_is_one_task(run):
    sweep = {"reduce": "max", "count": 2, "expr": "a+b", "param": {"a": [1, 2], "b": "0:10:10"}}
    tasks = task_lines(TRUE | {"after": 2}, sweep, {"exec": ["false"]}, sweep | {"after": 3})
    lines = {line["id"]: line for line in results(run(tasks, "--json", "-j2").stdout)}
    points = [(*point["params"].values(), point["result"]["max"]) for point in lines[2]["result"]]
    assert points == [(1, 0, 1), (1, 10, 11), (2, 0, 2), (2, 10, 12)]
    assert list(lines).index(2) < list(lines).index(1)
    assert (lines[4]["status"], "result" in lines[4]) == ("skipped", False)
    assert '2 {"a":2.0,"b":10.0}: {"max":12.0}\n' in run(tasks).stdout


def test_job_options_are_defaults(run):
    tasks = task_lines({"exec": ["sleep", 100]}, {"exec": ["sleep", 0.4], "timeout": "1m"})
    assert statuses(run(tasks, "--json", "--timeout", "100ms")) == {1: "failed", 2: "ok"}


def test_after_may_name_later_lines(run, tmp_path):
    def note(name, *after):
        return {"id": name, "exec": ["sh", "-c", f"sleep 0.05; echo {name} >>log"], "after": after}

    done = run(task_lines(note("c", "b", "a"), note("b", "a"), note("a")), "--json", "-k", "-j3")
    assert (tmp_path / "log").read_text().split() == ["a", "b", "c"]
    assert list(statuses(done)) == ["c", "b", "a"]


@pytest.mark.sanitized
def test_tasks_behind_a_failure_are_skipped(run, tmp_path):
    touch = {"exec": ["touch", "ran"]}
    tasks = task_lines({"exec": ["false"]}, touch | {"after": 1}, touch | {"after": ["2", 4]}, SUM)
    done = run(tasks, "--json")
    assert (done.returncode, statuses(done)) == (
        1,
        {1: "failed", 2: "skipped", 3: "skipped", 4: "ok"},
    )
    assert "1 ok, 1 failed (task 1), 2 skipped" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_long_chain_written_backwards(run, echo):
    count = 20_000
    chain = [{"call": echo, "after": line + 1} for line in range(1, count)]
    done = run(task_lines(*chain, {"exec": ["false"]}), "--json", "-k")
    assert list(statuses(done).values()) == ["skipped"] * (count - 1) + ["failed"]


def test_results_come_as_they_finish_or_in_order(farcall, tmp_path):
    slow = {"exec": ["sh", "-c", "until [ -e go ]; do sleep 0.02; done"]}
    (tmp_path / "tasks").write_text(task_lines(slow, TRUE))
    process = farcall.popen("run", "tasks", "--json", "-j2", cwd=tmp_path)
    assert results(process.stdout.readline())[0]["id"] == 2
    (tmp_path / "go").touch()
    assert process.wait() == 0
    (tmp_path / "go").unlink()
    tasks = task_lines(slow, TRUE, {"exec": ["touch", "go"], "after": 2})
    done = farcall("run", "-", "--json", "-j2", "--keep-order", input=tasks, cwd=tmp_path)
    assert list(statuses(done)) == [1, 2, 3]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(run, encoding):
    text = '# sums\r\n\r\n{"id":"é","reduce":"sum","count":1e1,"seed":42}\r\n \r\n{"exec":["true"]}'
    assert statuses(run(text.encode(encoding), "--json")) == {"é": "ok", 5: "ok"}


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ('{"exec":["true"]', "tasks:3: bad JSON at column"),
        ('[{"exec":["true"]}]', "tasks:3: this is not a task. A task file has one whole object"),
        ("python train.py", "exec --each-line"),
        ("{}", 'tasks:3: a task needs "reduce", "call" or "exec"'),
        ('{"exce":["true"]}', 'unknown key "exce"; did you mean "exec"?'),
        ('{"reduce":"sum","cuont":1}', 'tasks:3: unknown key "cuont"; did you mean "count"?'),
        ('{"reduce":"sum","count":1.5}', "tasks:3: \"count\" '1.5'"),
        ('{"reduce":"sum","count":{}}', '"count": it must be text or a number'),
        ('{"reduce":"sum","count":1,"seed":9007199254740993.0}', '"seed": a number this long'),
        ('{"reduce":"sun","count":1}', 'tasks:3: "reduce": '),
        ('{"reduce":"sum","exec":["true"]}', "both"),
        ('{"exec":"ls -l"}', '"exec": it must be a list of words'),
        ('{"exec":["a\\u0000b"]}', '"exec": it must be a list of words'),
        ('{"exec":[]}', "no command"),
        ('{"exec":["true"],"timeout":30}', '"timeout"'),
        ('{"exec":["true"],"seed":1}', '"seed" does not apply to "exec"'),
        ('{"exec":["true"],"device":"gpu"}', "give --device on the command line"),
        ('{"call":"./absent.so:f"}', '"call": cannot read the library'),
        ('{"call":"./absent.so:f","args":1}', '"args" must be a list'),
        ('{"id":[],"exec":["true"]}', '"id" must be'),
        ('{"id":"a","exec":["true"]}', "tasks:3: duplicate \"id\" 'a': line 1"),
        ('{"id":4,"exec":["true"]}\n{"exec":["true"]}', "tasks:4: duplicate \"id\" '4'"),
        ('{"exec":["true"],"after":["b"]}', "tasks:3: \"after\": no task has the id 'b'"),
        ('{"exec":["true"],"after":3}', "comes after itself"),
        (
            '{"id":"x","exec":["true"],"after":["a",4]}\n{"exec":["true"],"after":"x"}',
            'cycle: "x" (line 3) after line 4 after "x" (line 3)',
        ),
    ],
)
def test_a_bad_file_launches_nothing(run, tmp_path, bad, words):
    done = run(f'{{"id":"a","exec":["true"]}}\n\n{bad}\n', "--setup", "touch launched")
    assert done.returncode == 2
    assert words in done.stderr
    assert not (tmp_path / "launched").exists()


def test_ids_that_look_alike_stay_apart(run):
    names = ["t08", "t09", "t9", "t010", "t12", "u13", "7", "07", "t11"]
    tasks = [{"id": name, "exec": ["test", name, "!=", "t9"]} for name in names]
    followers = [{"id": f"after {name}", **TRUE, "after": name} for name in names]
    got = statuses(run(task_lines(*tasks, *followers), "--json"))
    assert len(got) == 2 * len(names)
    assert [name for name in got if got[name] != "ok"] == ["t9", "after t9"]
    for name in names:
        assert "duplicate" in run(task_lines(*tasks, {"id": name, **TRUE})).stderr


@pytest.mark.sanitized
def test_a_stream_answers_each_line_and_outlives_bad_ones(farcall):
    process = farcall.popen("run", "-", "--json", stdin=subprocess.PIPE)

    def ask(task):
        process.stdin.write(task if isinstance(task, str) else task_lines(task))
        process.stdin.flush()
        (line,) = results(process.stdout.readline())
        return line["id"], line["status"], line.get("error", {}).get("message", "")[:17]

    assert ask({"id": "a", **SUM}) == ("a", "ok", "")
    assert ask("nonsense\n") == (2, "failed", "standard input:2:")
    assert ask({"id": "a", **TRUE}) == (3, "failed", "standard input:3:")
    assert ask({"id": "b", "after": "later", **TRUE}) == ("b", "failed", "standard input:4:")
    assert ask({"after": "b", **TRUE})[:2] == (5, "skipped")
    assert ask({"after": "a", **TRUE}) == (6, "ok", "")
    process.stdin.close()
    assert process.wait() == 2


def test_a_stream_of_nonsense_is_dropped(farcall):
    done = farcall("run", "-", input="y\n" * 1000)
    assert done.returncode == 2
    assert "standard input:20: 20 bad lines in a row" in done.stderr


@pytest.mark.unsanitized("it measures memory")
def test_a_stream_is_read_only_as_far_as_there_is_room(farcall, tmp_path, echo):
    count = 200_000
    gate = {"exec": ["sh", "-c", "touch waiting; until [ -e go ]; do sleep 0.02; done"]}
    calls = ({"id": f"t{i}", "call": echo, "args": [i]} for i in range(count))
    (tmp_path / "tasks").write_text(task_lines(gate, *calls))
    with (tmp_path / "tasks").open("rb") as stream:
        process = farcall.popen("run", "-", "--json", "-k", "-j2", stdin=stream, cwd=tmp_path)
        positions = [0]

        def has_stopped_reading():
            positions.append(os.lseek(stream.fileno(), 0, os.SEEK_CUR))
            return len(positions) > 10 and positions[-1] == positions[-10] > 0

        wait_until((tmp_path / "waiting").exists)
        wait_until(has_stopped_reading)
        assert positions[-1] < (tmp_path / "tasks").stat().st_size / 8
    (tmp_path / "go").touch()
    process.stdout.readline()
    for i in range(count):
        assert process.stdout.readline() == f'{{"id":"t{i}","status":"ok","result":[{i}]}}\n'
        if i == count - 5000:
            status = Path(f"/proc/{process.pid}/status").read_text()
            assert int(status.split("VmHWM:")[1].split()[0]) < 50 * 1024
    assert process.wait() == 0


def test_a_command_gets_a_gpu_in_exclusive_mode(run, tmp_path, standin, echo):
    """The command is a second farcall, which needs a context of its own."""
    inner = {"exec": [BUILD / "bin/farcall", "reduce", "sum", "--count", 10, "--device", "gpu"]}
    (tmp_path / "locks").mkdir()
    tasks = task_lines(SUM, inner, {"call": echo}, inner, SUM | {"engine": "curand"}, inner, SUM)
    exclusive = with_device_generator(standin) | {"FAKEGPU_EXCLUSIVE": tmp_path / "locks"}
    done = run(tasks, "--json", "--device", "gpu", "-j1", "--retries", 0, env=exclusive)
    assert list(statuses(done).values()) == ["ok"] * 7, done.stderr
