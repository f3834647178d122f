"""What CSV and Excel share: a grid of text in which the header has to be found."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_low

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scoremodels.data.limits import check_size
from scoremodels.data.numerals import NUMBER
from scoremodels.data.table import Table
from scoremodels.errors import InputError
from scoremodels.files import undo_defusing

HEAD_ROWS = 60


@dataclass(frozen=True)
class Header:
    source: str
    unit: str
    row: int  # among the rows searched
    width: int
    names: dict[int, str]  # by position; a column with neither name nor content has none

    @classmethod
    def find(cls, rows: Sequence[Sequence[str]], source: str, unit: str) -> "Header":
        """The first row that is about as full as those below it: titles and notes are shorter."""
        filled = {
            index: [at for at, cell in enumerate(row) if cell.strip()] for index, row in enumerate(rows)
        }
        filled = {index: cells for index, cells in filled.items() if cells}
        if not filled:
            raise InputError(f"{source} is empty. It needs a header and a row for each response.")
        body = list(filled.values())[len(filled) // 2 :]
        count, reach = median_low(map(len, body)), median_low(cells[-1] for cells in body)
        full = [index for index, cells in filled.items() if len(cells) > count / 2]

        def heads(index: int, below: int | None) -> bool:
            # A header whose last column has no name stops short, but is followed by a full row of numbers.
            if below is None or filled[index][-1] >= reach:
                return True
            return filled[below][-1] >= reach and any(map(NUMBER.fullmatch, rows[below]))

        row = next(index for index, below in zip_longest(full, full[1:]) if heads(index, below))
        used = sorted({at for index in filled if index >= row for at in filled[index] if at < len(rows[row])})
        check_size(source, 0, len(used))
        typed = [rows[row][at].replace("\ufeff", "").strip() or f"unnamed {at + 1}" for at in used]
        names = undo_defusing(pd.Series(typed, dtype=object))
        return cls(source, unit, row, len(rows[row]), dict(zip(used, names, strict=True)))

    def table(self, columns: Sequence[pa.Array], lines: NDArray[np.int64]) -> Table:
        """Name the columns of a block of rows, and drop its blank rows."""
        for column in columns[self.width :]:
            if (beyond := _filled(column)).any():
                raise InputError(
                    f"{self.source}, {self.unit} {lines[beyond.argmax()]} has more cells than the header's "
                    f"{self.width}. Name every column, and put quotes around a cell that holds the separator."
                )
        kept = [columns[at] if at < len(columns) else pa.nulls(len(lines), pa.string()) for at in self.names]
        filled = np.zeros(len(lines), dtype=bool)
        for column in kept:
            filled |= _filled(column)
            if filled.all():
                break
        cells = pa.Table.from_arrays(kept, names=list(self.names.values()))
        return Table(self.source, cells, lines, self.unit).keep(filled)


def transpose(rows: Sequence[Sequence[str]]) -> list[pa.Array]:
    """Columns of text from rows of any length, with null for an empty cell."""
    columns = (pa.array(cells, pa.string()) for cells in zip_longest(*rows))
    return [pc.if_else(pc.equal(column, ""), None, column) for column in columns]


def _filled(column: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False))
