"""--needs and --priority on one node, which has two stand-in GPUs and four cores."""

import json

import pytest

from support import wait_until
from support.tasks import results, task_lines, variables


@pytest.mark.sanitized
def test_a_task_sees_only_its_gpus_and_has_threads_for_its_cores(node):
    replies = node.run(
        {"id": "two", "exec": ["env", "-0"], "needs": {"gpus": 2, "cpus": 3}},
        {"id": "half", "exec": ["env", "-0"], "needs": "gpus=0.5"},
        {"id": "none", "exec": ["env", "-0"], "needs": {"cpus": 4}},
        {"id": "worker", "exec": ["env", "-0"], "needs": {"mem": "1M"}},
        {"id": "own", "exec": ["env", "-0"], "needs": {"cpus": 2}, "env": {"OMP_NUM_THREADS": 7}},
    )
    seen = {name: variables(reply["result"]["stdout"]) for name, reply in replies.items()}
    given = {
        name: (len(env["CUDA_VISIBLE_DEVICES"].replace(",", "")), env["OMP_NUM_THREADS"])
        for name, env in seen.items()
    }
    assert given == {
        **{"two": (2, "3"), "half": (1, "1"), "none": (0, "4")},
        **{"worker": (1, "2"), "own": (0, "7")},
    }
    assert (seen["two"]["MKL_NUM_THREADS"], seen["two"]["FARCALL_WORKER_CPUS"]) == ("3", "3")
    assert "RANK" not in seen["two"]


def test_halves_share_a_gpu_and_spare_cores_take_tasks_that_need_none(node, shares):
    first = ["half1", "half2", "whole", "cpu"]
    needs = [{"gpus": 0.5}, {"gpus": 0.5}, {"gpus": 1}, {"gpus": 0}]
    tasks = [shares.held(name, "all", needs=each) for name, each in zip(first, needs, strict=True)]
    run = node.start(*tasks, shares.task("plain", "true"))
    shares.await_begun(*first)
    gpus = {note.name: note.gpus for note in shares.notes()}
    assert gpus["half1"] == gpus["half2"] != gpus["whole"]
    assert (gpus["cpu"], "plain" in gpus) == ([], False)
    shares.release("all")
    assert {reply["status"] for reply in node.finish(run).values()} == {"ok"}
    shares.check(cpus=4)


@pytest.mark.sanitized
def test_a_mix_with_plain_tasks_and_reductions_never_exceeds_a_share(node, shares):
    kinds = [None, {"gpus": 0.25}, {"gpus": 2}, {"cpus": 3}, {"gpus": 1, "cpus": 2}, {"gpus": 0.5}]
    tasks = [shares.task(f"t{i}", "sleep", "0.01", needs=kinds[i % 6]) for i in range(60)]
    replies = node.run({"id": "sum", "reduce": "sum", "count": 1e4, "chunk": 1e3}, *tasks)
    assert [reply["status"] for reply in replies.values()] == ["ok"] * 61
    shares.check(cpus=4)


def test_memory_is_counted(node, shares):
    refusal = node("exec", "--needs=mem=4000T", "--", "true").stderr
    gibibytes = float(refusal.split()[-2])
    most = {"cpus": 1, "mem": f"{0.6 * gibibytes:.3f}G"}
    run = node.start(
        *(shares.held(name, needs=most) for name in "ab"),
        shares.task("small", "true", needs={"cpus": 1}),
    )
    wait_until(shares.ended)
    shares.await_begun("a")
    assert "b" not in shares.begun()
    shares.release("a", "b")
    assert node.finish(run)["b"]["status"] == "ok"


def test_small_tasks_fill_the_gap_but_do_not_starve_a_large_one(node, shares):
    one = {"gpus": 1}
    run = node.start(
        shares.held("long", needs=one),
        shares.task("large", "true", needs={"gpus": 2}),
        shares.held("filler", needs=one),
        *(shares.task(f"later{i}", "true", needs=one) for i in range(5)),
    )
    shares.await_begun("long", "filler")
    shares.release("long")
    assert json.loads(run.stdout.readline())["id"] == "long"
    shares.release("filler")
    run.communicate(timeout=60)
    assert shares.begun().index("large") == 2
    shares.check(cpus=4)


def test_a_task_that_would_delay_a_reservation_does_not_borrow_it(node, shares):
    run = node.start(
        shares.held("brief", needs={"gpus": 1, "time": "10m"}),
        shares.task("large", "true", needs={"gpus": 2}),
        shares.task("long", "true", needs={"gpus": 1, "time": "2h"}),
        shares.task("short", "true", needs={"gpus": 1, "time": "1m"}),
    )
    wait_until(shares.ended)
    shares.await_begun("brief")
    shares.release("brief")
    node.finish(run)
    assert shares.ended() == ["short", "brief", "large", "long"]


@pytest.mark.parametrize("needs", [None, {"gpus": 2}])
def test_priorities_order_a_queue(farcall, standin, shares, needs):
    """The tasks that follow the first one enter the queue together."""
    priorities = {"a": 0, "b": 5, "c": -1, "d": 5, "e": 2, "f": 0}
    tasks = [
        shares.task(name, "true", needs=needs, priority=priority, after="first")
        for name, priority in priorities.items()
    ]
    path = shares.folder / "tasks"
    path.write_text(task_lines({"id": "first", "exec": ["true"]}, *tasks))
    done = farcall("run", path, "--launcher=local", "--device=gpu", "-j1", env=standin)
    assert (done.returncode, shares.begun()) == (0, list("bdeafc")), done.stderr


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--needs=gpus=3", "needs 3 GPUs and 1 core, but the most that a node of the pool has is "),
        (
            "--needs=cpus=5",
            "needs 5 cores, but the most that a node of the pool has is 2 GPUs, 4 c",
        ),
        ("--ranks=3", "needs 3 ranks of a GPU or a core each, but there is room for only 2"),
    ],
)
def test_what_can_never_fit_fails_at_once(node, flags, words):
    done = node("exec", flags, "--", "true")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_only_the_task_that_cannot_fit_fails(node):
    replies = node.run({"exec": ["true"], "needs": {"gpus": 8}}, {"exec": ["true"], "ranks": 2})
    assert (replies[1]["error"]["code"], replies[2]["status"]) == ("bad_input", "ok")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--needs gpu=1", "'gpu' is not one of gpus|cpus|mem|time; did you mean 'gpus'?"),
        ("--needs gpus=1.5", "above 1 it must be whole"),
        ("--needs gpus=-1", "it must be 0, or from 0.0001 to 64"),
        ("--needs cpus=0", "cpus: "),
        ("--needs mem=8", "not a size with its unit"),
        ("--needs time=5", "time: "),
        ("--needs gpus=1,", "it takes NAME=VALUE"),
        ("--needs gpus=1 --on 0", "drop --on"),
        ("--priority high", "not a whole number"),
        ("--ranks 0", "--ranks '0'"),
        ("--mpi", "--mpi needs --ranks"),
    ],
)
def test_bad_input_is_named(farcall, flags, words):
    done = farcall("exec", *flags.split(), "--", "true")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_reduction_has_no_needs(farcall):
    done = farcall("run", "-", input=task_lines({"reduce": "sum", "count": 1, "needs": "cpus=1"}))
    assert (done.returncode, '"needs" does not apply to "reduce"' in done.stderr) == (2, True)


@pytest.mark.sanitized
def test_a_call_gets_its_gpus_and_keeps_its_executor_only_for_the_same(node, plugin):
    sizes = [{"gpus": 2, "cpus": 3}, {"gpus": 2}, {"gpus": 1}, {"gpus": 0}]
    tasks = [
        {"id": i, "call": f"{plugin}:granted", "needs": needs, "after": i - 1 if i else None}
        for i, needs in enumerate(sizes)
    ]
    seen = [reply["result"] for _, reply in sorted(node.run(*tasks).items())]
    assert [(each["has_gpu"], each["gpus"], each["threads"]) for each in seen] == [
        *((True, 2, 3), (True, 2, 1), (True, 1, 1), (False, 0, 1))
    ]
    assert seen[0]["pid"] == seen[1]["pid"] != seen[2]["pid"]


def test_status_and_tasks_say_what_a_task_waits_for(pools, standin, shares):
    pools.farcall.json("up", "--device=gpu", "-j2", "--threads=2", env=standin)
    path = shares.folder / "tasks"
    path.write_text(
        task_lines(
            shares.held("first", needs={"gpus": 1}),
            shares.task("large", "true", needs={"gpus": 2, "mem": "1.5M"}),
            shares.task("last", "true", after="large"),
        )
    )
    job = pools.detach("run", path)
    shares.await_begun("first")
    status = json.loads(pools.output("status", "--json"))
    reason = "2 GPUs, 1 core and 1.5 MiB"
    assert [(each["tasks"], each["waiting_for"]) for each in status["waiting"]] == [
        (1, f"{reason} (reserved, and still in use)")
    ]
    workers = [(w["state"], [r["gpus"] for r in w["ranks"]]) for w in status["workers"]]
    assert sorted(workers) == [("busy", [1]), ("idle", [])]
    assert f"WAITING FOR\n{status['waiting'][0]['pid']:<3}      1  {reason}" in pools.output(
        "status"
    )

    def reasons():
        tasks = results(pools.output("tasks", job, "--json"))
        return {task["id"]: task.get("waiting_for") for task in tasks}

    expected = {"first": None, "large": reason, "last": "the tasks that it follows"}
    wait_until(lambda: reasons() == expected)
    assert reason in pools.output("tasks", job)
    shares.release("first")
    pools.output("wait", job)


def test_a_command_keeps_to_the_workers_that_it_has_chosen(pools, standin):
    pools.farcall.json("up", "--device=gpu", "-j2", "--threads=2", env=standin)
    done = pools.farcall("exec", "-j1", "--needs=gpus=2", "--", "true")
    assert (done.returncode, "has is 1 GPU" in done.stderr) == (2, True), done.stderr
    assert pools.farcall("exec", "--needs=gpus=2", "--", "true").returncode == 0


def test_tasks_that_run_side_by_side_have_rows_of_their_own_in_a_trace(node):
    done = node("exec", "--ranks=4", "--needs=cpus=1", "--trace=trace.json", "--", "true")
    events = json.loads((node.folder / "trace.json").read_text())
    assert len({event["tid"] for event in events if event["ph"] == "X"}) == 4, done.stderr


def test_only_a_pool_of_batch_jobs_can_grow(pools):
    pools.up()
    done = pools.farcall("grow", "-p", "gpu")
    assert (done.returncode, "give `farcall up` --launcher sbatch" in done.stderr) == (2, True)
