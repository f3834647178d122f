"""What a figure shows, apart from how it is drawn. The page and Matplotlib both draw from these records."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

Span = tuple[float, float]
N_COLOURS = 7
_MOST_TICKS, _MOST_LEVELS, _MOST_POINTS = 6, 13, 30


class Axis(NamedTuple):
    """Ticks and ends that are not given are chosen to suit the data."""

    label: str
    ticks: Sequence[tuple[float, str]] = ()
    ends: Span | None = None
    percent: bool = False

    def around(self, values: Iterable[float]) -> tuple[Span, Sequence[tuple[float, str]]]:
        """The ends and the ticks of this axis, for the values that it must hold."""
        low, high = self.ends or _padded(values)
        return (low, high), self.ticks or _round_ticks(low, high, self.percent)


class Guide(NamedTuple):
    """A line to judge values against, such as a limit. Without a name it marks zero or the like."""

    value: float
    name: str = ""


class Point(NamedTuple):
    name: str
    value: float
    low: float = math.nan
    high: float = math.nan
    style: str = ""  # "chosen", "human", "weak" (hollow and grey), or "small" (weak, on too few responses)


class Forest(NamedTuple):
    """A row for each estimate: a point on its interval, or with `bars` a bar from zero."""

    points: Sequence[Point]
    axis: Axis
    guides: Sequence[Guide] = ()
    band: Span | None = None  # the acceptable range
    bars: bool = False
    omitted: int = 0  # points for which there was no room

    def scale(self) -> tuple[Span, Sequence[tuple[float, str]]]:
        """A small sample's interval runs off the chart, or it would flatten all the others."""
        large = [each for each in self.points if each.style != "small"] or self.points
        values = [each.value for each in self.points] + [guide.value for guide in self.guides]
        values += [end for each in large for end in (each.low, each.high)]
        return self.axis.around([*values, *(self.band or ())])


def forest(
    table: pd.DataFrame,
    column: str,
    names: Iterable[str],
    measure: str,
    styles: Iterable[str] = (),
    guides: Sequence[Guide] = (Guide(0),),
    priority: Sequence[pd.Series] = (),
) -> Forest:
    """A point for each row. Of too many, those highest in the first `priority` are kept, then in the next."""
    values = [table[column + end].astype(float).tolist() for end in ("", "_low", "_high")]
    points = list(map(Point, map(str, names), *values, list(styles) or [""] * len(table)))
    order = np.lexsort([np.arange(len(table)), *(-key.to_numpy(float) for key in reversed(priority))])
    kept = [points[place] for place in np.sort(order[:_MOST_POINTS])]
    return Forest(kept, Axis(f"{measure}, with its 95% interval"), guides, omitted=len(points) - len(kept))


class Series(NamedTuple):
    """A line, with a band where `low` and `high` are given. Only one with a name is in the legend."""

    name: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    colour: int | None = 0  # its place among the colours, of which the first is heaviest; None is grey
    dashed: bool = False
    points: bool = True

    @property
    def hue(self) -> int | None:
        """Past the last colour they come round again, but for the first, which is kept for one line."""
        if self.colour is None or self.colour < N_COLOURS:
            return self.colour
        return 1 + (self.colour - 1) % (N_COLOURS - 1)

    @property
    def is_dashed(self) -> bool:
        return self.dashed or self.hue != self.colour


class Lines(NamedTuple):
    series: Sequence[Series]
    x: Axis
    y: Axis
    guides: Sequence[Guide] = ()  # horizontal

    def x_scale(self) -> tuple[Span, Sequence[tuple[float, str]]]:
        return self.x.around(value for line in self.series for value in line.x)

    def y_scale(self) -> tuple[Span, Sequence[tuple[float, str]]]:
        values = [value for line in self.series for value in (*line.y, *line.low, *line.high)]
        return self.y.around([*values, *(guide.value for guide in self.guides)])


class Bars(NamedTuple):
    """Shares side by side for each category, such as each level of the scale."""

    categories: Sequence[str]
    shares: Sequence[tuple[str, Sequence[float]]]  # a name, and its share of each category
    x: str
    y: str
    guides: Sequence[Guide] = ()  # vertical, where the first category lies at 0 and the next at 1

    def y_scale(self) -> tuple[Span, Sequence[tuple[float, str]]]:
        highest = max((share for _, shares in self.shares for share in shares if share > 0), default=1)
        return Axis(self.y, ends=(0, 1.05 * highest), percent=True).around(())


class Matrix(NamedTuple):
    """Counts on a square grid of levels."""

    levels: Sequence[str]
    counts: Sequence[tuple[int, int, int]]  # the places across and up, and the count there
    x: str
    y: str


# A page shows counts as a shaded table, which can be read and exported.
PageChart = Forest | Lines | Bars
Chart = PageChart | Matrix


def level_ticks(levels: Sequence[str]) -> list[tuple[float, str]]:
    """Every level's place and name, or of many levels evenly spaced ones."""
    return [(place, levels[place]) for place in range(0, len(levels), math.ceil(len(levels) / _MOST_LEVELS))]


def _padded(values: Iterable[float]) -> Span:
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    low, high = min(finite), max(finite)
    margin = 0.06 * (high - low) if high - low > 1e-9 * max(1, abs(high)) else 0.1 * max(1, abs(high))
    return low - margin, high + margin


def _round_ticks(low: float, high: float, percent: bool) -> list[tuple[float, str]]:
    from matplotlib.ticker import MaxNLocator  # slow to import

    places = MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high)
    decimals = max(0, -math.floor(math.log10((places[1] - places[0]) * (100 if percent else 1)) + 1e-6))
    form = f"z,.{decimals}{'%' if percent else 'f'}"
    return [(place, format(place, form)) for place in places if low <= place <= high]
