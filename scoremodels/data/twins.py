"""Find test rows that are copies of training rows, allowing for noise.

Where rows are spread in m dimensions, (d1 / dk)^m is Beta(1, k - 1), with dk the distance to the k-th
nearest training row. A twin is a nearest row far closer than that allows. The measure needs no unit, and m
is estimated from the more distant neighbours, so crowded, collinear or discrete rows do not pass for copies.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SAMPLE = 400  # test rows searched for, which keeps the time linear in the training rows
_NEAR, _FAR = 10, 40
_BLOCK = 1 << 13
# (d1 / dk)^m under which a row is a twin, and the share of such rows that chance does not explain
_EVIDENCE = ((1e-3, 0.15), (1e-7, 0.01))

Rows = NDArray[np.intp]


class Twins(NamedTuple):
    share: float
    test_row: int
    train_row: int


def twin_share(features: NDArray[np.float64], train_rows: Rows, test_rows: Rows) -> Twins | None:
    """The share of test rows with a twin, and the closest pair; None if chance explains them."""
    measured = np.isfinite(features).mean(axis=1) > 0.5
    train_rows, test_rows = (np.asarray(rows)[measured[rows]] for rows in (train_rows, test_rows))
    if len(train_rows) < _FAR or not len(test_rows):
        return None
    random = np.random.default_rng(0)
    test_rows = random.permutation(test_rows)[:_SAMPLE]
    sample = np.ma.masked_invalid(features[random.permutation(train_rows)[:2000]])
    centre, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    # The usual gap between a feature's values: rows that are equal may still differ by that much.
    gaps = np.ma.masked_equal(np.diff(np.ma.sort(sample, axis=0), axis=0).filled(0), 0)
    grain = np.ma.median(gaps, axis=0).filled(0)
    columns = np.flatnonzero(grain > 0)

    def standard(rows: Rows) -> NDArray[np.float64]:
        return np.nan_to_num((features[np.ix_(rows, columns)] - centre[columns]) / spread[columns])

    # A copy may differ freely in a few features, so the second search drops those that differed most.
    for _ in range(2):
        if len(columns) < 3:
            return None
        queries = standard(test_rows)
        squares, nearest = np.empty((len(queries), 0)), np.empty(len(queries), dtype=np.intp)
        for start in range(0, len(train_rows), _BLOCK):
            rows = train_rows[start : start + _BLOCK]
            block = standard(rows)
            new = queries @ (-2 * block.T)
            new += (block**2).sum(axis=1)
            closer = new.min(axis=1) < squares.min(axis=1, initial=np.inf)
            nearest[closer] = rows[new.argmin(axis=1)[closer]]
            squares = np.partition(np.hstack([squares, new]), _FAR - 1, axis=1)[:, :_FAR]
        blur = max((grain[columns] / spread[columns]).min(), 1e-5)
        distances = np.sqrt((np.sort(squares) + (queries**2).sum(axis=1)[:, None]).clip(0) + blur**2)
        chance = _chance(distances)
        for limit, least in _EVIDENCE:
            if (chance < limit).sum() >= max(3, least * len(chance)):
                best = chance.argmin()
                return Twins(float((chance < limit).mean()), int(test_rows[best]), int(nearest[best]))
        difference = np.abs(queries - standard(nearest)).mean(axis=0)
        columns = columns[np.argsort(difference)[: len(columns) - len(columns) // 3]]
    return None


def _chance(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    first, near, far = distances[:, [0, _NEAR - 1, _FAR - 1]].T
    growth = np.log(far / near)
    dimension = np.log(_FAR / _NEAR) / np.maximum(growth, max(np.median(growth), 1e-3))
    return np.where(first < near / 3, (first / near) ** dimension, 1.0)
