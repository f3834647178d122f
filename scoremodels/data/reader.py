"""Read CSV, TSV, Excel, Parquet or JSON Lines, whole or in chunks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from scoremodels.data.formats.delimited import read_delimited
from scoremodels.data.formats.excel import read_excel
from scoremodels.data.formats.text import count_lines
from scoremodels.data.formats.typed import read_json_lines, read_parquet
from scoremodels.data.limits import check_size, most_rows
from scoremodels.data.numerals import decimal_marks
from scoremodels.data.table import Table
from scoremodels.errors import InputError, suggestion

_SAMPLE_CELLS = 50_000


def read_table(path: Path | str, encoding: str | None = None, sheet: str | None = None) -> Table:
    """The whole table, if it is within the limits."""
    chunks: list[Table] = []
    rows = 0
    for chunk in _chunks(Path(path), encoding, sheet, whole=True):
        if len(chunks) == 1 and chunk.unit == "line":
            check_size(chunk.source, _expected_rows(Path(path), chunks[0]), len(chunk.names))
        rows += len(chunk)
        check_size(chunk.source, rows, len(chunk.names))
        chunks.append(chunk)
    # In JSON Lines, later rows may bring more columns.
    promote = "none" if chunks[0].names == chunks[-1].names else "default"
    return replace(
        chunks[0],
        cells=pa.concat_tables([chunk.cells for chunk in chunks], promote_options=promote),
        lines=np.concatenate([chunk.lines for chunk in chunks]),
        warnings=next((chunk.warnings for chunk in chunks if chunk.warnings), ()),
    )


def read_chunks(path: Path | str, encoding: str | None = None, sheet: str | None = None) -> Iterator[Table]:
    """The table in pieces of a few megabytes, none of them empty. Any number of rows is allowed."""
    return _chunks(Path(path), encoding, sheet, whole=False)


def _expected_rows(path: Path, first: Table) -> int:
    """A text file's rows, at the first chunk's rate: blank lines and cells that span lines are not rows."""
    above = int(first.lines[0]) - 1
    lines_per_row = (int(first.lines[-1]) - above) / len(first)
    enough = above + int((most_rows(len(first.names)) + 2) * lines_per_row)
    return int((count_lines(path, enough) - above) / lines_per_row)


def _chunks(path: Path, encoding: str | None, sheet: str | None, whole: bool) -> Iterator[Table]:
    marks = None
    for chunk in _open(path, encoding, sheet, whole):
        if len(chunk):
            marks = _marks(chunk) if marks is None else marks
            yield replace(chunk, marks=marks)
    if marks is None:
        raise InputError(f"{path.name} has no rows. It needs a header and a row for each response.")


def _open(path: Path, encoding: str | None, sheet: str | None, whole: bool) -> Iterator[Table]:
    start, suffix = _start(path), path.suffix.lower()
    if start == b"PAR1" or suffix == ".parquet":
        return read_parquet(path, whole)
    if start == b"PK\x03\x04":
        return read_excel(path, sheet)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path.name} is an old or a protected Excel file. Save it as .xlsx or CSV.")
    if suffix in {".jsonl", ".ndjson", ".json"} or start.startswith(b'{"'):
        return read_json_lines(path, encoding)
    return read_delimited(path, encoding)


def _start(path: Path) -> bytes:
    if not path.exists():
        beside = sorted(file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file())
        raise InputError(
            f"There is no file {path}. {suggestion(path.name, beside) if beside else 'Check the path.'}"
        )
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Name a file that holds a table.")
    try:
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise InputError(
            f"Cannot open {path}: {error.strerror}. Close it elsewhere, or allow access."
        ) from None


def _marks(chunk: Table) -> frozenset[str]:
    sample = chunk.cells.slice(0, 1 + _SAMPLE_CELLS // max(len(chunk.names), 1))
    text = [piece for column in sample.columns if pa.types.is_string(column.type) for piece in column.chunks]
    return decimal_marks(pa.chunked_array(text, pa.string()))
