"""Sources that name their columns: Parquet, JSON Lines, statistical packages' files and data frames."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from scoremodels.data.formats.text import open_text, read_block
from scoremodels.data.limits import check_size
from scoremodels.data.numerals import STORED
from scoremodels.data.table import Table
from scoremodels.errors import InputError

_BLOCK_CELLS = 4_000_000
# By suffix, the package and pyreadstat's name for the format.
PACKAGES = {".sav": ("SPSS", "sav"), ".zsav": ("SPSS", "sav"), ".por": ("SPSS", "por")}
PACKAGES |= {".dta": ("Stata", "dta"), ".sas7bdat": ("SAS", "sas7bdat"), ".xpt": ("SAS", "xport")}


def read_parquet(path: Path, whole: bool) -> Iterator[Table]:
    try:
        with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
            names = [name.strip() for name in file.schema_arrow.names]
            check_size(path.name, file.metadata.num_rows if whole else 0, len(names))
            done = 0
            for batch in file.iter_batches(1 + _BLOCK_CELLS // max(len(names), 1), use_threads=False):
                cells = pa.Table.from_arrays([_plain(column) for column in batch.columns], names=names)
                yield Table(path.name, cells, done + 1 + np.arange(len(batch)), "row")
                done += len(batch)
    except (pa.ArrowException, OSError):
        raise InputError(f"{path.name} is not a whole Parquet file. Write or copy it again.") from None


def read_package_file(path: Path) -> Iterator[Table]:
    """A file of SPSS, Stata or SAS. Values that it declares missing become empty cells."""
    import pyreadstat

    package, form = PACKAGES[path.suffix.lower()]
    read = getattr(pyreadstat, f"read_{form}")
    try:
        _, about = read(str(path), metadataonly=True)
        check_size(path.name, about.number_rows or 0, about.number_columns)
        frame, _ = read(str(path))
    except (pyreadstat.ReadstatError, UnicodeError, OverflowError) as error:
        raise InputError(f"{path.name} is not a whole {package} file ({error}). Save it as CSV.") from None
    # They store whole numbers as floats, and a long id would be written with an exponent.
    yield Table(path.name, frame_cells(frame.convert_dtypes()), 1 + np.arange(len(frame)), "row")


def read_json_lines(path: Path, encoding: str | None) -> Iterator[Table]:
    # Numbers stay text, so that an id keeps its digits and a column may mix scores with codes.
    decoder = json.JSONDecoder(parse_float=lambda number: STORED + number, parse_int=str, parse_constant=str)
    names: dict[str, None] = {}
    done = 0
    with open_text(path, encoding) as file:
        while lines := read_block(file, len(names)):
            records = {}
            for number, line in enumerate(lines, done + 1):
                if line.strip():
                    records[number] = _record(decoder, line, f"{path.name}, line {number}")
                    names.update(dict.fromkeys(records[number]))
                    check_size(path.name, len(records), len(names))
            done += len(lines)
            frame = pd.DataFrame(list(records.values()), columns=list(names), dtype=object)
            yield Table(path.name, frame_cells(frame), np.array(list(records), dtype=np.int64))


def frame_cells(frame: pd.DataFrame) -> pa.Table:
    """A frame's numbers as they are, and all else as text."""
    columns = [
        pa.array(cells if cells.dtype.kind in "biuf" else cells.astype("string"), from_pandas=True)
        for _, cells in frame.items()
    ]
    return pa.Table.from_arrays([_plain(column) for column in columns], names=[*map(str, frame.columns)])


def _record(decoder: json.JSONDecoder, line: str, place: str) -> dict[str, object]:
    try:
        record = decoder.decode(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a whole JSON object. Write one object on each line.")
    return record


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        return pa.array(np.asarray(column), from_pandas=True)  # NaN becomes an empty cell
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, structures and bytes
        return pa.array(
            [None if cell is None else repr(cell)[:60] for cell in column.to_pylist()], pa.string()
        )
