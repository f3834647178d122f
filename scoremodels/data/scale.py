"""The levels that a rater can give."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from scoremodels.errors import InputError, listing, option

MAX_LEVELS = 256
CEFR = ("A1", "A1+", "A2", "A2+", "B1", "B1+", "B2", "B2+", "C1", "C1+", "C2")
# Absorbs binary rounding, so that 0.1 + 0.2 is the level 0.3 and 0.15 is halfway to 0.2.
_TOLERANCE = 1e-9


@dataclass(frozen=True, init=False)
class Scale:
    """Ordered levels: numbers with any step, as in `Scale([1, 2, 5])`, or labels, `Scale(["A1", "A2"])`.

    All arithmetic is on `levels`. Labels have the values 1, 2, 3... in the order given.

    Parameters
    ----------
    levels : list
        Numbers in any order, or labels from lowest to highest.

    Examples
    --------
    >>> scoremodels.Scale.parse("1:2:0.5").levels
    (1.0, 1.5, 2.0)
    """

    levels: tuple[float, ...]
    labels: tuple[str, ...] | None

    def __init__(self, levels: Iterable[Any]) -> None:
        given = list(levels)
        _check_count(len(given))
        try:
            values, labels = tuple(sorted(float(level) for level in given)), None
        except (TypeError, ValueError):
            labels = tuple(str(level).strip() for level in given)
            values = tuple(float(position) for position in range(1, len(given) + 1))
        distinct = {label.casefold() for label in labels} if labels else set(values)
        if len(distinct) < len(given) or "" in distinct or not np.isfinite(values).all():
            raise InputError(f"The scale {listing(given)} has a repeated or empty level. Name each once.")
        object.__setattr__(self, "levels", values)
        object.__setattr__(self, "labels", labels)

    @classmethod
    def parse(cls, scale: "Scale | str | Iterable[Any]") -> "Scale":
        """Read `LOW:HIGH[:STEP]`, `A1,A2,B1`, `1,2,5`, or a sequence of levels."""
        if isinstance(scale, Scale):
            return scale
        if not isinstance(scale, str):
            return cls(scale)
        if "," in scale and ":" not in scale:
            return cls(scale.split(","))
        try:
            low, high, step = map(Decimal, (scale if scale.count(":") == 2 else f"{scale}:1").split(":"))
            steps, remainder = divmod(high - low, step)
            if step <= 0 or steps < 1 or remainder:
                raise ValueError
        except (ValueError, InvalidOperation, ZeroDivisionError):
            raise InputError(
                f"Cannot read the scale '{scale}'. Write LOW:HIGH, LOW:HIGH:STEP with a step that reaches "
                "HIGH, or the levels from lowest to highest, as in 1:6, 0:9:0.5 or A1,A2,B1."
            ) from None
        _check_count(int(steps) + 1)
        return cls(low + step * position for position in range(int(steps) + 1))

    @classmethod
    def infer(cls, scores: ArrayLike) -> "Scale":
        """The distinct scores. Labels need an order: that of an ordered Categorical, or the CEFR's."""
        series = pd.Series(scores).dropna()
        if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
            return cls(series.cat.categories)
        distinct = pd.Series(np.asarray(series.unique()))
        numbers = pd.to_numeric(distinct, errors="coerce")
        if numbers.notna().all():
            return cls(np.unique(numbers.to_numpy(float).round(9)))
        labels = {str(label).strip().upper() for label in distinct}
        if labels <= set(CEFR):
            return cls(label for label in CEFR if label in labels)
        raise InputError(
            f"The order of the scores {listing(sorted(map(str, distinct)))} is unknown. "
            f"Declare the scale from lowest to highest, as in {option('scale', 'low,middle,high')}."
        )

    @property
    def values(self) -> NDArray[np.float64]:
        return np.array(self.levels)

    @property
    def names(self) -> tuple[str, ...]:
        """Each level as people write it."""
        return self.labels or tuple(f"{level:.10g}" for level in self.levels)

    def __len__(self) -> int:
        return len(self.levels)

    def __str__(self) -> str:
        """The scale as `parse` reads it."""
        steps = np.diff(self.levels)
        if self.labels or np.ptp(steps) > _TOLERANCE:
            return ",".join(self.names)
        return f"{self.names[0]}:{self.names[-1]}" + ("" if steps[0] == 1 else f":{steps[0]:.10g}")

    def nearest(self, values: ArrayLike) -> NDArray[np.intp]:
        """The index of the nearest level; halfway goes up, and values past an end take that end."""
        midpoints = (self.values[:-1] + self.values[1:]) / 2
        return np.searchsorted(midpoints - _TOLERANCE, np.asarray(values, dtype=float), side="right")

    def round(self, values: ArrayLike) -> NDArray[np.float64]:
        """The value of the nearest level. A missing value stays NaN."""
        return np.where(np.isnan(np.asarray(values, dtype=float)), np.nan, self.values[self.nearest(values)])

    def lookup(self, scores: ArrayLike) -> NDArray[np.float64]:
        """Each score's value, or NaN where it is not a level. Labels match in any letter case."""
        if self.labels:
            value_of = dict(zip((label.casefold() for label in self.labels), self.levels, strict=True))
            text = pd.Series(np.asarray(scores, dtype=object)).astype(str)
            return text.str.strip().str.casefold().map(value_of).to_numpy(float)
        numbers = pd.to_numeric(pd.Series(np.asarray(scores)), errors="coerce").to_numpy(float)
        rounded = self.round(numbers)
        return np.where(np.abs(numbers - rounded) <= _TOLERANCE, rounded, np.nan)

    def encode(self, scores: ArrayLike) -> NDArray[np.float64]:
        """Each score's value; a score that is not a level is an error."""
        values = self.lookup(scores)
        if np.isnan(values).any():
            position = int(np.isnan(values).argmax())
            raise InputError(
                f"The score '{np.asarray(scores)[position]}' at position {position} is not on the scale "
                f"{self}. Correct the score, or declare the scale that holds it."
            )
        return values

    def decode(self, values: ArrayLike) -> NDArray[Any]:
        """Level values as users see them: labels on a labelled scale, else the numbers themselves."""
        if self.labels:
            missing = np.isnan(np.asarray(values, dtype=float))
            return np.array([*self.labels, None], dtype=object)[np.where(missing, -1, self.nearest(values))]
        return np.asarray(values, dtype=float)


def _check_count(count: int) -> None:
    if count < 2:
        raise InputError("A scale needs two levels or more, and these scores have one class or none.")
    if count > MAX_LEVELS:
        raise InputError(
            f"The scale has {count:,} levels and the limit is {MAX_LEVELS}. "
            "Round the scores to the levels that raters use."
        )
