"""A journalled task file on four GPUs of the test cluster, which goes on a step at a time.

Each step has reductions, brief commands, and three commands that wait to be released. One of those
has two ranks, in two Slurm jobs. The next step comes after the three, so a fault always finds work
under way."""

import fcntl
import json
from collections import defaultdict

from support import wait_until
from support.sites import script
from support.slurm import lines
from support.tasks import results, task_lines

HEARTBEAT_TIMEOUT = 1.5
PATIENCE = 90
POOL = (
    *("--launcher=sbatch", "-p", "gpu", "-j4", "--device=gpu", "--retries=100"),
    f"--heartbeat-timeout={HEARTBEAT_TIMEOUT}s",
)

# Each attempt has a token of its own, which is its result. Its lock shows a copy that still lives.
# A warning or SIGTERM makes it note a checkpoint and end unfinished.
COMMAND = """
set -- "$1${RANK:+.$RANK}" "$2"
token=$(</proc/sys/kernel/random/uuid)
trap 'echo "$1 $token USR1" >>checkpoints; exit 1' USR1
trap 'echo "$1 $token TERM" >>checkpoints; exit 1' TERM
exec 9>"$1.lock"
flock --nonblock 9 || echo "$1" >>overlaps
echo "$1 $token" >>attempts
echo "began $token"
flock --shared "$2" true 9>&- &
wait $! && echo "$token"
"""


def reductions(step):
    common = {"seed": step, "chunk": 1000}
    return [
        {"id": f"{step}-uniform", "reduce": "sum", "count": 40_000, **common},
        {"id": f"{step}-normal", "reduce": "mean,var,argmax", "dist": "normal", "count": 20_000}
        | common,
    ]


def waiters(step):
    return [f"{step}-waiter{n}" for n in range(2)]


def ranks(step):
    """The names under which the ranks of that step's task note their attempts."""
    return [f"{step}-ranks.{rank}" for rank in range(2)]


def tasks_of(step):
    tasks = [{"id": name, "exec": ["./command", name, f"gate{step}"]} for name in waiters(step)]
    for name in (f"{step}-brief{n}" for n in range(3)):
        tasks.append({"id": name, "exec": ["./command", name, "command"]})
    tasks = [task | {"log": "logs/{id}"} for task in tasks]
    # The ranks come last, as they and the other two leave no worker for the reductions.
    ranked = {"id": f"{step}-ranks", "exec": ["./command", f"{step}-ranks", f"gate{step}"]}
    tasks += [*reductions(step), ranked | {"ranks": 2}]
    after = {"after": [*waiters(step - 1), f"{step - 1}-ranks"]} if step else {}
    return [task | after for task in tasks]


def lasting_part(result):
    if result and "ranks" in result:  # whose lines come in any order
        return sorted(result["stdout"].splitlines())
    varying = ("host", "seconds", "cut_short")
    return result and {key: result[key] for key in result if key not in varying}


class Work:
    def __init__(self, cluster, folder, steps):
        self.cluster, self.folder, self.steps, self.step = cluster, folder, steps, 0
        self.tasks = [task for step in range(steps) for task in tasks_of(step)]
        self.sticky_error = folder / "sticky"  # the next launch fails when this is removed
        self.sticky_error.touch()
        self.outputs = []
        self._gates = [(folder / f"gate{step}").open("w") for step in range(steps)]
        for gate in self._gates:
            fcntl.flock(gate, fcntl.LOCK_EX)
        script(folder / "command", COMMAND)
        (folder / "tasks").write_text(task_lines(*self.tasks))
        self.start_coordinator()

    def start_coordinator(self):
        self.outputs.append(self.folder / f"output{len(self.outputs)}")
        with self.outputs[-1].open("w") as output, (self.folder / "errors").open("a") as errors:
            self.coordinator = self.cluster.farcall.popen(
                *("run", "tasks", "--json", "--journal=journal", *POOL),
                env={"FAKEGPU_FAULT": "sticky:any", "FAKEGPU_FAULT_ONCE": self.sticky_error},
                **{"cwd": self.folder, "stdout": output, "stderr": errors},
            )

    def note(self, text):
        with (self.folder / "errors").open("a") as errors:
            print(f"--- step {self.step}: {text}", file=errors)

    def story(self):
        return (self.folder / "errors").read_text()

    def wait_for(self, predicate, what):
        def holds():
            assert self.coordinator.poll() is None, f"the coordinator ended before {what}"
            return predicate()

        return wait_until(holds, PATIENCE, what)

    def attempts(self):
        """The tokens of each command, in the order in which they started."""
        tokens = defaultdict(list)
        for name, token in map(str.split, lines(self.folder / "attempts")):
            tokens[name].append(token)
        return tokens

    def checkpoints(self, signal):
        return [line for line in lines(self.folder / "checkpoints") if line.endswith(signal)]

    def await_step(self):
        names = {*waiters(self.step), *ranks(self.step)}
        self.wait_for(lambda: names <= set(self.attempts()), f"step {self.step}")

    def release_step(self):
        self._gates[self.step].close()
        self.step += 1

    def undisturbed_results(self):
        tasks = task_lines(*(task for step in range(self.steps) for task in reductions(step)))
        output = self.cluster.output(["farcall", "run", "-", "--json", "--device=cpu"], input=tasks)
        return {reply["id"]: reply["result"] for reply in results(output)}

    def check_log(self, name, tokens):
        """A fault may strike before an attempt's first line has left its node."""
        log = lines(self.folder / "logs" / name)
        began = [line.split()[1] for line in log if line.startswith("began ")]
        assert began == [token for token in tokens if token in began], "a log repeats itself"
        assert log[-2:] == [f"began {tokens[-1]}", tokens[-1]]

    def finish(self):
        """Checks what every coordinator reported, and the last one's that it is complete."""
        while self.step < self.steps:
            self.release_step()
        assert self.coordinator.wait(PATIENCE) == 0
        assert not lines(self.folder / "overlaps"), "two copies of a command ran at once"
        right = self.undisturbed_results()
        attempts = self.attempts()
        for step in range(self.steps):
            last = [attempts.pop(rank)[-1] for rank in ranks(step)]
            right[f"{step}-ranks"] = sorted(last + [f"began {token}" for token in last])
        for name, tokens in attempts.items():
            right[name] = {"exit": 0, "stdout": f"began {tokens[-1]}\n{tokens[-1]}\n", "stderr": ""}
            self.check_log(name, tokens)
        for output in self.outputs:
            whole_lines = output.read_text().split("\n")[:-1]
            replies = [json.loads(line) for line in whole_lines]
            reported = {reply["id"]: lasting_part(reply.get("result")) for reply in replies}
            assert len(reported) == len(replies), "a result was reported twice"
            assert reported == {name: right[name] for name in reported}
        assert set(reported) == {task["id"] for task in self.tasks}
