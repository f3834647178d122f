"""The long tables: a row per prediction, and a row per fit."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scoremodels.data.dataset import Dataset
from scoremodels.evaluation.agreement import Floats
from scoremodels.outcome import Outcome, Task

_BATCH_ROWS = 500_000


def fits_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    rows = [
        (
            *fit.task,
            fit.status,
            " ".join(fit.warnings),
            json.dumps(fit.parameters),
            fit.seconds,
        )
        for fit in outcomes
    ]
    return pd.DataFrame(rows, columns=[*Task._fields, "status", "warnings", "parameters", "seconds"])


def fitting_tables(outcomes: Sequence[Outcome]) -> dict[str, pd.DataFrame]:
    """Each model's count of fits and failures, and how many fits gave each warning."""
    fits = Counter(fit.task.model for fit in outcomes)
    failed = Counter(fit.task.model for fit in outcomes if fit.status != "ok")
    warned = Counter((fit.task.model, warning) for fit in outcomes for warning in set(fit.warnings))
    warnings = [(*key, count) for key, count in sorted(warned.items(), key=lambda item: (-item[1], item[0]))]
    return {
        "fitting": pd.DataFrame(
            {"model": model, "fits": n, "failed": failed[model]} for model, n in fits.items()
        ),
        "fit_warnings": pd.DataFrame(warnings, columns=["model", "warning", "fits"]),
    }


def predictions_table(dataset: Dataset, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Text is categorical, since the table can have tens of millions of rows."""
    return pa.concat_tables(_batches(dataset, outcomes)).to_pandas(self_destruct=True)


def write_predictions(dataset: Dataset, outcomes: Sequence[Outcome], path: Path) -> None:
    """Stream the table to Parquet without ever holding it whole."""
    batches = _batches(dataset, outcomes)
    first = next(batches)
    # Without Arrow's own schema, text reads back as plain strings, which compare and merge as users expect.
    # Every rule repeats its fit's raw scores, which zstd finds faster than a dictionary would.
    coded = [name for name in first.column_names if name != "raw"]
    with pq.ParquetWriter(
        path,
        first.schema,
        store_schema=False,
        write_statistics=False,
        use_dictionary=coded,
        compression="zstd",
    ) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)


def _batches(dataset: Dataset, outcomes: Sequence[Outcome]) -> Iterator[pa.Table]:
    parts = [(outcome, rule) for outcome in outcomes for rule in outcome.scores]
    keys = pd.DataFrame([(*outcome.task, rule) for outcome, rule in parts], columns=[*Task._fields, "rule"])
    per_part = {
        name: pa.array(column, pa.int32()) if column.dtype.kind == "i" else _text(column)
        for name, column in keys.items()
    }
    per_response = {
        "id": _text(dataset.ids),
        "group": _text(dataset.ids if dataset.groups is None else dataset.groups),
        "human": _levels(dataset, dataset.human),
    }
    lengths = np.array([len(outcome.test_rows) for outcome, _ in parts])
    starts = np.flatnonzero(np.diff(np.cumsum(lengths) // _BATCH_ROWS)) + 1
    for chosen in np.split(np.arange(len(parts)), starts):
        batch = [parts[place] for place in chosen]
        part_of = np.repeat(chosen, lengths[chosen])
        rows = np.concatenate([outcome.test_rows for outcome, _ in batch])
        raw = np.concatenate([outcome.raw for outcome, _ in batch], dtype=float)
        scores = np.concatenate([outcome.scores[rule] for outcome, rule in batch])
        if dataset.table_rows is not None:
            order = np.argsort(part_of * (dataset.table_rows.max() + 1) + dataset.table_rows[rows])
            rows, raw, scores = rows[order], raw[order], scores[order]
        yield pa.table(
            {
                **{name: column.take(part_of) for name, column in per_part.items()},
                **{name: column.take(rows) for name, column in per_response.items()},
                "raw": raw,
                "score": _levels(dataset, scores),
            }
        )


def _text(values: Any) -> pa.DictionaryArray:
    return pa.array(np.asarray(values, dtype=object), pa.string()).dictionary_encode()


def _levels(dataset: Dataset, values: Floats) -> pa.Array:
    if labels := dataset.scale.labels:
        codes = dataset.scale.nearest(values).astype(np.int32)
        return pa.DictionaryArray.from_arrays(codes, list(labels), ordered=True)
    return pa.array(values, pa.float64())
