"""Turn a table of numbers into the text that people read, once for every format."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from scoremodels.evaluation.metrics import METRICS, SHARE
from scoremodels.report.headings import heading_of

# A longer table is cut short for reading. Its CSV file has every row.
MAX_ROWS = 400
UNDEFINED = "n/a"
# The mark of a cell whose text is a histogram's counts. A page draws it, and other formats leave it out.
HISTOGRAM = "histogram"

_PERCENT = {
    *(metric.name + end for metric in METRICS if metric.bounds == SHARE for end in ("", "_rounded")),
    *("share", "share_needed", "share_sure", "budget", "best_budget", "p_miss", "p_fa", "out_of_range"),
}
_ANY_SIZE = {"mean", "sd", "min", "max", "vif", "shortest", "longest"}
_WHEN_MISSING = {
    "levels_off_at": "still rising",
    "enough_at": "no smaller size shown",
    "share_needed": "never",
    "share_sure": "none",
}
# Verdicts that are not marks themselves, by the mark that they take.
_VERDICTS = {
    "good": "enough",
    "bad": "too small, scored higher, scored lower, less accurate, harsh, lenient, shifted, weaker, "
    "shifted and weaker",
    "unsure": "cannot tell, ability gap",
    "unknown": "raters disagree",
}
_MARK_OF = {verdict: mark for mark, verdicts in _VERDICTS.items() for verdict in verdicts.split(", ")}


class Cell(NamedTuple):
    text: str
    interval: str = ""
    mark: str = ""  # a standing or a verdict, which a format may colour
    link: str = ""
    shade: float = 0  # from 0 to 1, for a heat map

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".strip()


class Sheet(NamedTuple):
    """A table as text."""

    headings: list[str]
    numeric: list[bool]  # such columns are aligned to the right
    rows: list[list[Cell]]
    omitted: int = 0  # rows

    def with_columns(self, places: Sequence[int]) -> "Sheet":
        rows = [[row[place] for place in places] for row in self.rows]
        return Sheet(
            [self.headings[p] for p in places], [self.numeric[p] for p in places], rows, self.omitted
        )


def sheet_of(
    table: pd.DataFrame,
    columns: Sequence[str] | None = None,
    most: int = MAX_ROWS,
    headings: Mapping[str, str] | None = None,
    percent: Collection[str] = (),
) -> Sheet:
    """The columns named that the table has, or all. An interval joins its value; `qwk!` leaves it out.

    `headings` names columns in other words than the usual, and `percent` adds to those shown as percentages.
    """
    if columns is None:
        ends = {f"{name}_{end}" for name in table for end in ("low", "high")}
        columns = [name for name in table if name not in ends]
    wanted = [(name.removesuffix("!") if name not in table else name, name in table) for name in columns]
    wanted = [(name, with_interval) for name, with_interval in wanted if name in table]
    shown = table.head(most)
    cells = [_column(shown, name, with_interval, name in percent) for name, with_interval in wanted]
    return Sheet(
        [(headings or {}).get(name) or heading_of(name) for name, _ in wanted],
        [table[name].dtype.kind in "iuf" for name, _ in wanted],
        [list(row) for row in zip(*cells, strict=True)],
        len(table) - len(shown),
    )


def verdict_mark(verdict: str) -> str:
    return _MARK_OF.get(verdict, verdict)


def decimal(value: float) -> str:
    return _signed(value, "z.3f" if abs(value) < 1e6 else ".3g")


def interval(low: float, high: float, write: Callable[[float], str] = decimal) -> str:
    return "" if math.isnan(low) or math.isnan(high) else f"[{write(low)}, {write(high)}]"


def _column(table: pd.DataFrame, name: str, with_interval: bool, percent: bool) -> list[Cell]:
    column = table[name]
    values, write = column.tolist(), _writer("share" if percent else name, column.dtype.kind)
    if name == HISTOGRAM:
        return [Cell(str(counts), mark=HISTOGRAM) for counts in values]
    missing = zip(values, column.isna().tolist(), strict=True)
    texts = [_WHEN_MISSING.get(name, UNDEFINED) if absent else write(value) for value, absent in missing]
    if with_interval and f"{name}_low" in table and f"{name}_high" in table:
        ends = zip(texts, table[f"{name}_low"].tolist(), table[f"{name}_high"].tolist(), strict=True)
        return [Cell(text, interval(low, high, write)) for text, low, high in ends]
    if name == "standing" or name.endswith("verdict"):
        return [Cell(text, mark=verdict_mark(text)) for text in texts]
    return list(map(Cell, texts))


def _writer(name: str, kind: str) -> Callable[[Any], str]:
    if kind == "b":
        return lambda value: "yes" if value else "no"
    if kind in "iu":
        return "{:,}".format
    if kind != "f":
        return str
    if name in _PERCENT:
        return lambda value: _signed(value, "z.1%")
    if name == "regret_high":  # an upper bound, rounded up as the findings round it
        return lambda value: decimal(math.ceil(round(value * 1000, 6)) / 1000)
    if name in ("p", "p_holm") or name.endswith("_p"):
        return lambda value: "<0.001" if value < 0.001 else f"{value:.3f}"
    return (lambda value: _signed(value, "z.4g")) if name in _ANY_SIZE else decimal


def _signed(value: float, form: str) -> str:
    return UNDEFINED if math.isnan(value) else format(value, form)
