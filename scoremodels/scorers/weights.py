"""Sample weights. A response of weight 2 counts as two, and one of weight 0 as none."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoremodels.errors import InputError

Weights = NDArray[np.float64] | None


def read_weights(sample_weight: ArrayLike | None, rows: int) -> Weights:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one for each of the {rows:,} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight has a negative or missing value. Give each row 0 or more.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give some rows a weight above it.")
    return weights


def rows_that_count(
    X: NDArray[np.float64], y: NDArray[Any], sample_weight: ArrayLike | None
) -> tuple[NDArray[np.float64], NDArray[Any], Weights]:
    weights = read_weights(sample_weight, len(y))
    if weights is None:
        return X, y, None
    counts = weights > 0
    return X[counts], y[counts], weights[counts]


def weighted(rows: NDArray[np.float64], weights: Weights) -> NDArray[np.float64]:
    """Rows scaled so that plain sums of their squares and products are weighted sums."""
    return rows if weights is None else (rows.T * np.sqrt(weights)).T


def total_weight(weights: Weights, rows: int) -> float:
    return rows if weights is None else float(weights.sum())
