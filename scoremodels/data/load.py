"""Datasets from files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from scoremodels.data.assemble import for_evaluation, for_fitting
from scoremodels.data.cells import Cells, read_cells
from scoremodels.data.pairs import with_pairs
from scoremodels.data.planned import PURPOSE, with_planned_scores, with_sheets
from scoremodels.data.reader import read_table
from scoremodels.data.table import Table
from scoremodels.errors import InputError
from scoremodels.options import Columns


def load_cells(path: Path | str, columns: Columns, systems: Sequence[str] | None = None) -> Cells:
    """Features and human scores, for fitting. The rows of `columns.test` come last, marked as test rows.

    With `systems`, it is the test rows alone, with those systems' scores in place of features.
    """
    files = [path, columns.test] if systems is None else [columns.test or path]
    tables = [read_table(file, columns.encoding, columns.sheet) for file in files if file]
    rated = [read_table(file, columns.encoding) for file in columns.rating_files]
    ratings = None
    if len(rated) == 1 and PURPOSE not in rated[0]:
        ratings = rated[0]
    elif rated:  # sheets from `plan`, which become columns of the tables
        tables = with_sheets(tables, rated, columns)
        columns = replace(columns, id=columns.id or "id")
    cells = cells_of(tables, with_planned_scores(tables[0], columns), ratings, systems)
    if columns.pairs:
        cells = with_pairs(cells, tables, columns, read_table(columns.pairs, columns.encoding))
    del tables
    pa.default_memory_pool().release_unused()  # the text, which is larger than the numbers
    return cells


def cells_of(
    tables: Sequence[Table], columns: Columns, ratings: Table | None, systems: Sequence[str] | None
) -> Cells:
    if systems is None:
        return read_cells(tables, columns, ratings, lambda own: for_fitting(tables, own, ratings))
    cells = read_cells(tables, columns, ratings, lambda own: for_evaluation(tables[0], own, systems, ratings))
    if len({key.trait for key in cells.datasets}) > 1:
        raise InputError("A system's scores are of one trait. Evaluate each trait in turn.")
    return cells
