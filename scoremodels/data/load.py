"""A `Dataset` from files."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from scoremodels.data.assemble import for_evaluation, for_fitting
from scoremodels.data.dataset import Dataset
from scoremodels.data.reader import read_table
from scoremodels.data.table import Table
from scoremodels.options import Columns


def load_dataset(path: Path | str, columns: Columns) -> Dataset:
    """Features and human scores, for fitting. The rows of `columns.test` come last, marked as test rows."""
    dataset = for_fitting(
        [_read(file, columns) for file in (path, columns.test) if file], columns, _ratings(columns)
    )
    pa.default_memory_pool().release_unused()  # the text, which is larger than the numbers
    return dataset


def load_scores(path: Path | str, columns: Columns, systems: Sequence[str]) -> Dataset:
    """The test rows' human scores, with the systems' scores as given in place of features."""
    return for_evaluation(_read(columns.test or path, columns), columns, systems, _ratings(columns))


def _read(path: Path | str, columns: Columns) -> Table:
    return read_table(path, columns.encoding, columns.sheet)


def _ratings(columns: Columns) -> Table | None:
    return read_table(columns.ratings, columns.encoding) if columns.ratings else None
