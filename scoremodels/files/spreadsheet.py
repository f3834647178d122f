"""CSV in which users' text stays text."""

import csv
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import IO

import pandas as pd

# A spreadsheet runs a cell that starts like this, unless it is a number.
_FORMULA = re.compile(r"(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)'*[=+\-@\t\r]")


def write_csv(table: pd.DataFrame, path: Path | IO[bytes], append: bool = False) -> None:
    """Write UTF-8 at full precision, with an apostrophe before any text that a spreadsheet would run."""
    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "iufb":
            cells = table.iloc[:, position]
            if any(_FORMULA.match(str(cell)) for cell in cells.to_numpy(object)):
                safe.isetitem(position, cells.astype(object).map(_defused, na_action="ignore"))
    header = False if append else [_defused(name) for name in table.columns]
    safe.to_csv(path, index=False, mode="a" if append else "w", header=header, lineterminator="\n")


def undo_defusing(text: pd.Series) -> pd.Series:
    """Text as it was before `write_csv` guarded it."""
    guarded = [cell[:1] == "'" and bool(_FORMULA.match(cell, 1)) for cell in text.fillna("").tolist()]
    return text.mask(guarded, text.str[1:])


def _defused(cell: object) -> str:
    return f"'{cell}" if _FORMULA.match(str(cell)) else str(cell)


def header_of(path: Path) -> list[str]:
    return next(_rows(path), [])


def is_repeated(old: Path, new: Path) -> bool:
    """Whether one CSV file is another, or that other with fewer columns."""
    names, new_names = header_of(old), header_of(new)
    if not set(names) <= set(new_names):
        return False
    positions = [new_names.index(name) for name in names]
    pairs = zip_longest(_rows(old), _rows(new))
    return all(new_row and row == [new_row[at] for at in positions] for row, new_row in pairs)


def _rows(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        try:
            yield from csv.reader(file)
        except csv.Error:
            yield ["not a table"]
