"""Figures as Markdown tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Optional

Unit = Callable[[Sequence[float]], str]
TARGETS = ("Measure", "Farcall", "Compared with", "Result", "Target", "Met")
SAME = "The same"  # as the measure of the row above


def number(value: float) -> str:
    """To three digits, with no exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def unit(name: str, size: float = 1) -> Unit:
    """Writes runs as their median, and their range if there are several."""

    def write(runs: Sequence[float]) -> str:
        spread = f" ({number(min(runs) / size)}–{number(max(runs) / size)})"
        return f"{number(median(runs) / size)}{name}{spread if len(runs) > 1 else ''}"

    return write


def ratios(ours: Sequence[float], others: Sequence[float]) -> list[float]:
    """One for each round."""
    return [one / other for one, other in zip(ours, others)]


TIMES, PERCENT, RATE, MILLIONS = unit("×"), unit("%", 0.01), unit("/s"), unit(" M/s", 1e6)
SECONDS, MILLISECONDS, MICROSECONDS = unit(" s"), unit(" ms", 1e-3), unit(" µs", 1e-6)
KIB, MIB, GB_RATE = unit(" KiB", 2**10), unit(" MiB", 2**20), unit(" GB/s", 1e9)


@dataclass
class Report:
    tables: dict[tuple[str, ...], list[tuple[str, ...]]] = field(default_factory=dict)

    def add(self, titles: tuple[str, ...], *cells: str) -> None:
        self.tables.setdefault(titles, []).append(cells)

    def judge(
        self,
        measure: str,
        ours: str,
        target: str,
        is_met: Optional[bool],
        other: str = "",
        result: str = "",
    ) -> None:
        """`is_met` is None where what it is compared with was not measured."""
        verdict = "not judged" if is_met is None else "yes" if is_met else "**no**"
        self.add(TARGETS, measure, ours, other, result, target, verdict)

    def compare(
        self, measure: str, ours: str, other: str, runs: Sequence[float], way: str, bound: float
    ) -> None:
        """`runs` are ratios, which must reach the bound for "as fast", and else stay within it."""
        is_met = median(runs) >= bound if way == "as fast" else median(runs) <= bound
        self.judge(measure, ours, f"{bound:g}× {way}", is_met, other, f"{TIMES(runs)} {way}")

    def note(self, measure: str, ours: str, other: str, runs: Sequence[float], way: str) -> None:
        """As `compare`, for a figure that has no target."""
        self.add(TARGETS, measure, ours, other, f"{TIMES(runs)} {way}", "none", "")

    def markdown(self) -> str:
        lines = []
        for titles in sorted(self.tables, key=lambda titles: titles != TARGETS):
            rows = [titles, ("---",) * len(titles), *self.tables[titles]]
            lines += [f"| {' | '.join(row)} |" for row in rows] + [""]
        return "\n".join(lines)
