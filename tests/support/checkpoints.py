"""Commands that save a checkpoint when they are signalled, and tell what happened to them."""

import sys

from support.slurm import lines

_PREAMBLE = """
import fcntl, os, signal, sys, time
attempt, signals = os.environ["FARCALL_ATTEMPT"], []
def note(event, file="events"):
    with open(file, "a") as out:
        out.write(f"{attempt} {event}\\n")
def handle(number, _):
    signals.append(number)
    note(signal.Signals(number).name)
for number in signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2:
    signal.signal(number, handle)
lock = open("lock", "w")
try:
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
except OSError:
    note("overlaps")
with open("pid", "w") as out:
    out.write(str(os.getpid()))
"""

# After a signal it takes until the file "go" exists to save, and then exits with 0.
SAVER = (
    *(sys.executable, "-c"),
    _PREAMBLE
    + """
note("began")
while not (signals and os.path.exists("go")):
    time.sleep(0.02)
note("saved")
""",
)

# It does steps until a signal comes, takes 2 s to save, and exits with 1. Its argument is the
# number of starts that it needs, or 0 for no end. The file "steps" has all that were done.
TRAINER = (
    *(sys.executable, "-c"),
    _PREAMBLE
    + """
step = int(open("checkpoint").read()) if os.path.exists("checkpoint") else 0
note(os.environ["SLURM_JOB_ID"], "jobs")
start = len(open("jobs").readlines())
print("training", flush=True)
note("began")
while True:
    step += 1
    note(step, "steps")
    if start == int(sys.argv[1]):
        sys.exit(0)
    time.sleep(0.1)
    if signals:
        break
time.sleep(2)
with open("checkpoint", "w") as out:
    out.write(str(step))
print("saved")
note("saved")
sys.exit(1)
""",
)


def events(folder):
    return lines(folder / "events")


def column(path):
    """What the attempts have noted in a file."""
    return [line.split()[1] for line in lines(path)]
