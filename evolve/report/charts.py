"""Where things lie in the run page's charts. A place is a share of the plot, from its left or its top."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evolve.report.wording import Measured
from evolve.result import Proposal

_MOST_STEPS = 7


@dataclass(frozen=True)
class Axis:
    """The range of one side of a chart, and its ticks."""

    low: float
    high: float
    finest: float
    """The least distance between ticks."""

    @property
    def ticks(self) -> list[float]:
        rough = max((self.high - self.low) / _MOST_STEPS, self.finest)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough * (1 - 1e-9))
        first, last = math.ceil(round(self.low / step, 6)), math.floor(round(self.high / step, 6))
        return [round(n * step, 9) for n in range(first, last + 1)]

    def at(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Point:
    """Where one proposal is drawn."""

    line: Proposal
    x: float
    y: float


@dataclass(frozen=True)
class ProgressChart:
    """The chart of val scores against calls."""

    calls: Axis
    scores: Axis
    points: tuple[Point, ...]
    """Every candidate that was scored on val, the baseline first."""
    records: tuple[Point, ...]
    """Those that scored higher than all before them."""
    dropped: tuple[Point, ...]
    end: float
    """Where the search stopped."""


def gain_axis(measured: Sequence[Measured], threshold: float) -> Axis:
    values = [0, threshold, *(end for entry in measured for end in entry.comparison.interval)]
    margin = max(1, (max(values) - min(values)) / 12)
    return Axis(min(values) - margin, max(values) + margin, finest=1)


def progress(history: Sequence[Proposal]) -> ProgressChart | None:
    """None when nothing but the baseline was tried."""
    scored = [(line, line.val) for line in history if line.val is not None]
    if len(history) < 2 or not scored:
        return None
    last = max(line.calls for line in history)
    calls = Axis(0, 1.03 * max(1, last), finest=1)
    values = [val for _, val in scored]
    scores = Axis(max(0, min(values) - 0.1), min(1, max(values) + 0.1), finest=0.01)
    points = tuple(Point(line, calls.at(line.calls), 1 - scores.at(val)) for line, val in scored)
    records = [points[0]]
    for point in points:
        if point.y < records[-1].y - 1e-9:
            records.append(point)
    dropped = tuple(Point(line, calls.at(line.calls), 1) for line in history if line.val is None)
    return ProgressChart(calls, scores, points, tuple(records), dropped, calls.at(last))
