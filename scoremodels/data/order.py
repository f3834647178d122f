"""Responses in the order of their ids, so that no result depends on the order of a table's rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scoremodels.data.dataset import Dataset

_DIGITS = 20


def in_id_order(dataset: Dataset) -> Dataset:
    """Ids of one length sort as text. In others, digits count as numbers, so that s2 comes before s10."""
    ids = pa.array(dataset.ids, pa.large_string())
    keys = {"id": ids}
    if np.ptp(pc.utf8_length(ids).to_numpy()):
        padded = pc.replace_substring_regex(ids, r"(\d+)", "0" * _DIGITS + r"\1")
        keys = {"number": pc.replace_substring_regex(padded, rf"0*(\d{{{_DIGITS},}})", r"\1"), **keys}
    if dataset.is_test is not None:  # an id may be on both sides
        keys["side"] = pa.array(dataset.is_test)
    order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]).to_numpy().astype(np.intp)
    if (np.diff(order) > 0).all():
        return dataset
    return replace(dataset.take(order), table_rows=order)
