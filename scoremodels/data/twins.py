"""Find test rows that are copies of training rows, allowing for noise.

Where rows are spread in m dimensions, (d1 / dk)^m is Beta(1, k - 1), with dk the distance to the k-th
nearest training row. A twin is a nearest row far closer than that allows. The measure needs no unit, and m
is estimated from the more distant neighbours, so crowded or collinear rows do not pass for copies.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SAMPLE = 400  # test rows searched for, which keeps the time linear in the training rows
_NEAR, _FAR = 10, 40
_SEARCHES = 3
_TIES = 0.08  # the chance that two rows are equal, above which a feature is too coarse to search by
_BLOCK_CELLS = 1 << 19
# (d1 / dk)^m under which a row is a twin, and the share of such rows that chance does not explain
_EVIDENCE = ((1e-3, 0.15), (1e-7, 0.01))

Rows = NDArray[np.intp]


class Twins(NamedTuple):
    share: float
    test_row: int
    train_row: int


def twin_share(features: NDArray[np.float64], train_rows: Rows, test_rows: Rows) -> Twins | None:
    """The share of test rows with a twin, and the closest pair; None if chance explains them."""
    if features.shape[1] < 3:
        return None
    measured = np.isfinite(features).mean(axis=1) > 0.5
    train_rows, test_rows = (np.asarray(rows)[measured[rows]] for rows in (train_rows, test_rows))
    if len(train_rows) < _FAR or not len(test_rows):
        return None
    random = np.random.default_rng(0)
    test_rows = random.permutation(test_rows)[: _SAMPLE if len(train_rows) < 50_000 else _SAMPLE // 4]
    sample = features[random.permutation(train_rows)[:500]]
    centre, spread, grain = np.array([_describe(values) for values in sample.T]).T
    columns = np.flatnonzero(grain > 0)

    def standard(rows: Rows) -> NDArray[np.float64]:
        values = (features[np.ix_(rows, columns)] - centre[columns]) / spread[columns]
        return np.where(np.isnan(values), 0, values)

    found = []
    # A copy may differ freely in a few features, so each later search drops those that differed most.
    for _ in range(_SEARCHES):
        if len(columns) < 3:
            break
        queries = standard(test_rows)
        squares, nearest = _neighbours(queries, train_rows, standard)
        # Rows that are equal as written may still differ by the gap between a feature's values.
        blur = np.median(grain[columns] / spread[columns]).clip(1e-5)
        chance = _chance(np.sqrt(squares + blur**2), len(columns))
        for limit, least in _EVIDENCE:
            if (chance < limit).sum() >= max(5, least * len(chance)):
                best = chance.argmin()
                found.append(Twins(float((chance < limit).mean()), int(test_rows[best]), int(nearest[best])))
        difference = np.abs(queries - standard(nearest)).mean(axis=0)
        columns = columns[np.argsort(difference)[: len(columns) - len(columns) // 4]]
    return max(found, default=None)


def _describe(values: NDArray[np.float64]) -> tuple[float, float, float]:
    """Mean, SD and the usual gap between values; zeros for a feature on which rows often tie."""
    values = values[np.isfinite(values)]
    distinct, counts = np.unique(values, return_counts=True)
    if (counts**2).sum() >= _TIES * len(values) ** 2:
        return 0, 0, 0
    return values.mean(), values.std(), float(np.median(np.diff(distinct)))


def _neighbours(
    queries: NDArray[np.float64], train_rows: Rows, standard: Callable[[Rows], NDArray[np.float64]]
) -> tuple[NDArray[np.float64], Rows]:
    """Each query's smallest squared distances, in order, and its nearest row."""
    squares, nearest = np.empty((len(queries), 0)), np.empty(len(queries), dtype=np.intp)
    size = max(_FAR, _BLOCK_CELLS // max(queries.shape))
    for start in range(0, len(train_rows), size):
        rows = train_rows[start : start + size]
        block = standard(rows)
        new = -2 * queries @ block.T + (block**2).sum(axis=1)
        closer = new.min(axis=1) < squares.min(axis=1, initial=np.inf)
        nearest[closer] = rows[new.argmin(axis=1)[closer]]
        if start:
            new = _those_below(new, squares[:, -1])
        squares = np.partition(np.hstack([squares, new]), _FAR - 1, axis=1)[:, :_FAR]
    return (np.sort(squares) + (queries**2).sum(axis=1)[:, None]).clip(0), nearest


def _those_below(values: NDArray[np.float64], limits: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's values under its limit, padded with infinity. They are few, and so cheap to rank."""
    cells = np.flatnonzero(values < limits[:, None])
    row = cells // values.shape[1]
    place = np.arange(len(row)) - np.searchsorted(row, row)
    packed = np.full((len(values), place.max(initial=0) + 1), np.inf)
    packed[row, place] = values.take(cells)
    return packed


def _chance(distances: NDArray[np.float64], features: int) -> NDArray[np.float64]:
    first, near, far = distances[:, [0, _NEAR - 1, _FAR - 1]].T
    growth = np.log(far / near)
    dimension = np.log(_FAR / _NEAR) / np.maximum(growth, max(np.median(growth), 1e-3))
    return np.where(first < near / 3, (first / near) ** dimension.clip(max=features), 1.0)
