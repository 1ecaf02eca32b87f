"""What a task can learn of the worker that it runs on."""

from dataclasses import dataclass, field
from typing import Any

from farcall._errors import Error


@dataclass(frozen=True)
class Worker:
    id: int
    host: str
    gpu: str | None
    """The card's name, or None on a worker that has none."""
    state: dict[Any, Any] = field(default_factory=dict, repr=False)
    """It lasts between tasks, until this interpreter ends."""


current: Worker | None = None  # set by the server


def worker() -> Worker:
    """The worker that runs this task."""
    if current is None:
        raise Error("farcall.worker() is for tasks, and this process is no worker", "bad_input")
    return current
