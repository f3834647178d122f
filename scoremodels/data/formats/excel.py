"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np

from scoremodels.data.formats.grid import HEAD_ROWS, Header, transpose
from scoremodels.data.limits import MAX_WORKBOOK
from scoremodels.data.table import Table, fold
from scoremodels.errors import InputError, listing, suggestion

_BLOCK_CELLS = 500_000


def read_excel(path: Path, sheet: str | None) -> Iterator[Table]:
    import openpyxl  # slow to import, and most tables are not workbooks

    try:
        _check_unzipped_size(path)
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield from _read_sheet(book, path.name, sheet)
    except (BadZipFile, KeyError, OSError, ParseError):
        raise InputError(
            f"{path.name} is not a whole Excel workbook. Save it again as .xlsx or CSV."
        ) from None


def _check_unzipped_size(path: Path) -> None:
    """Recorded dimensions can be wrong, and counting a sheet's rows takes as long as reading them."""
    with ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
    if size > MAX_WORKBOOK:
        raise InputError(
            f"{path.name} unzips to {size:,} bytes and the limit is {MAX_WORKBOOK:,}. Save the sheet as CSV."
        )


def _read_sheet(book: Any, file_name: str, wanted: str | None) -> Iterator[Table]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if wanted is None:
        shown = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"] or list(sheets)
        titles = [title for title in shown if _holds_table(sheets[title])] or shown
    elif not (titles := [title for title in sheets if fold(title) == fold(wanted)]):
        raise InputError(f"{file_name} has no sheet '{wanted}'. {suggestion(wanted, sheets)}")
    source = file_name if len(sheets) == 1 else f"{file_name} (sheet '{titles[0]}')"
    others = f"Only {source} was read. Choose another with --sheet: {listing(titles[1:])}."

    rows = _rows(sheets[titles[0]])
    head = list(islice(rows, HEAD_ROWS))
    width = max(map(len, head), default=0)
    header = Header.find([row + [""] * (width - len(row)) for row in head], source, "row")
    # A note beside the table cannot shift cells, as a stray separator does in text.
    rows, done = (row[:width] for row in chain(head[header.row + 1 :], rows)), header.row + 1
    while block := list(islice(rows, 1 + _BLOCK_CELLS // width)):
        table = header.table(transpose(block), done + 1 + np.arange(len(block)))
        yield replace(table, warnings=(others,) if titles[1:] else ())
        done += len(block)


def _holds_table(sheet: Any) -> bool:
    """A cover sheet or a page of notes has few rows of several cells."""
    return sum(sum(map(bool, row)) > 1 for row in islice(_rows(sheet), HEAD_ROWS)) > 2


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record the wrong ones
    return ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return f"{cell.value:0{len(cell.number_format)}d}"  # an id shown with its leading zeros
    return str(cell.value)
