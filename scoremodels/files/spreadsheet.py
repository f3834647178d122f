"""CSV in which users' text stays text."""

from pathlib import Path
from typing import IO

import pandas as pd

# A spreadsheet runs a cell that starts like this, unless it is a number.
_FORMULA = r"(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)'*[=+\-@\t\r]"


def write_csv(table: pd.DataFrame, path: Path | IO[bytes], append: bool = False) -> None:
    """Write UTF-8 at full precision, with an apostrophe before any text that a spreadsheet would run."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _defuse(table[name])
    safe.columns = pd.Index(_defuse(table.columns.to_series()))
    safe.to_csv(path, index=False, mode="a" if append else "w", header=not append, lineterminator="\n")


def undo_defusing(text: pd.Series) -> pd.Series:
    """Text as it was before `write_csv` guarded it."""
    return text.mask(text.str.match(f"'{_FORMULA}", na=False), text.str[1:])


def _defuse(cells: pd.Series) -> pd.Series:
    text = cells.astype("string")
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)
