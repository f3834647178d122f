"""What a figure shows, apart from how it is drawn. The page and Matplotlib both draw from these records."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Span = tuple[float, float]
N_COLOURS = 7
_MOST_TICKS, _MOST_LEVELS = 6, 13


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


class Estimate(NamedTuple):
    name: str
    value: float
    low: float = math.nan
    high: float = math.nan
    style: str = ""  # "chosen", "weak" (hollow and grey) or "human"


class Forest(NamedTuple):
    """A row for each estimate: a point on its interval, or with `bars` a bar from zero."""

    estimates: Sequence[Estimate]
    axis: Axis
    guides: Sequence[Guide] = ()
    band: Span | None = None  # the acceptable range
    bars: bool = False
    omitted: int = 0  # estimates for which there was no room

    def scale(self) -> tuple[Span, Sequence[tuple[float, str]]]:
        values = [value for each in self.estimates for value in (each.value, each.low, each.high)]
        values += [guide.value for guide in self.guides]
        return self.axis.around([*values, *(self.band or ())])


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


class Columns(NamedTuple):
    """Shares side by side for each category, such as each level of the scale."""

    categories: Sequence[str]
    shares: Sequence[tuple[str, Sequence[float]]]  # a name, and its share of each category
    x: str
    y: str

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
PageChart = Forest | Lines | Columns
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
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(power * times for times in (1, 2, 5, 10, 20) if (high - low) / (power * times) < _MOST_TICKS)
    decimals = max(0, -math.floor(math.log10(step * (100 if percent else 1)) + 1e-9))
    form = f"z,.{decimals}{'%' if percent else 'f'}"
    places = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(place * step, format(place * step, form)) for place in places]
