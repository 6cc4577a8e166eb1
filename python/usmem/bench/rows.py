"""One measured row: its figures, and their ratios to peers and ceilings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

OURS = "usmem"

Unit = Literal["s", "B/s", "B", "count", "ratio"]


class Skip(Exception):
    """The row or group cannot be measured here. The message is the reason."""


class WrongResult(Exception):
    """The work that was timed did not give the right result."""


@dataclass
class Comparison:
    """`ratio` is our speed over theirs, or our cost over theirs. None if they are absent."""

    against: str
    measure: Literal["speed", "cost"]
    ratio: float | None
    target: float | None
    verdict: Literal["met", "missed", "no peer", "no target"]


@dataclass
class Row:
    group: str
    name: str
    status: Literal["measured", "skipped", "failed"] = "measured"
    unit: Unit = "s"
    figures: dict[str, float] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)
    note: str = ""
    # Anything more that belongs in the JSON output.
    details: dict[str, object] = field(default_factory=dict)

    def record(self, figures: Mapping[str, float], unit: Unit) -> None:
        self.figures, self.unit = dict(figures), unit

    def times(self, seconds: Mapping[str, float], nbytes: int | None = None) -> None:
        """Records times, as rates if `nbytes` says how much each contender moved."""
        if nbytes is None:
            self.record(seconds, "s")
        else:
            self.record({name: nbytes / time for name, time in seconds.items()}, "B/s")

    def check(self, right: object, problem: str = "the result is wrong") -> None:
        if not right:
            raise WrongResult(problem)

    def faster_than(
        self, others: str | Iterable[str], at_least: float | None = None
    ) -> float | None:
        """Compares our speed with that of the best of `others` that was measured."""
        name, theirs = self._best(others)
        ratio = None
        if theirs is not None:
            ours = self.figures[OURS]
            ratio = theirs / ours if self.unit == "s" else ours / theirs
        self.comparisons.append(Comparison(name, "speed", ratio, at_least, "no target"))
        return self._judge(self.comparisons[-1])

    def costs(self, others: str | Iterable[str], at_most: float | None = None) -> float | None:
        """Compares our time, bytes or count with that of the best of `others`."""
        name, theirs = self._best(others)
        ratio = None
        if theirs is not None:
            ours = self.figures[OURS]
            ratio = theirs / ours if self.unit == "B/s" else ours / theirs
        self.comparisons.append(Comparison(name, "cost", ratio, at_most, "no target"))
        return self._judge(self.comparisons[-1])

    def summarise(self, ratio: float, against: str, at_least: float | None = None) -> None:
        """Adds a speed ratio that was worked out from several rows, such as their mean."""
        self.unit = "ratio"
        self.comparisons.append(Comparison(against, "speed", ratio, at_least, "no target"))
        self._judge(self.comparisons[-1])

    def _best(self, others: str | Iterable[str]) -> tuple[str, float | None]:
        names = [others] if isinstance(others, str) else list(others)
        present = [name for name in names if name in self.figures]
        if not present:
            return " or ".join(names), None
        best = (max if self.unit == "B/s" else min)(present, key=self.figures.__getitem__)
        return best, self.figures[best]

    @staticmethod
    def _judge(comparison: Comparison) -> float | None:
        ratio, target = comparison.ratio, comparison.target
        if ratio is None:
            comparison.verdict = "no peer"
        elif target is not None:
            met = ratio >= target if comparison.measure == "speed" else ratio <= target
            comparison.verdict = "met" if met else "missed"
        return ratio
