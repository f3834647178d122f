"""Folds that keep a group together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Split = tuple[NDArray[np.intp], NDArray[np.intp]]  # training rows, held-out rows


def group_numbers(groups: ArrayLike | None, rows: int) -> NDArray[np.intp]:
    """Without groups, each row is one."""
    return np.arange(rows) if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]


def grouped_folds(
    rows: int, groups: ArrayLike | None, count: int, rng: np.random.Generator
) -> Iterator[Split]:
    """Up to `count` folds of about equal size. Scores play no part, so a level may have a single row.

    With no groups, or only one, each row is a group.
    """
    group = group_numbers(groups, rows)
    if group.max() == 0:
        group = np.arange(rows)
    sizes = np.bincount(group)
    count = min(count, len(sizes))
    shuffled = rng.permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    # Dealt there and back again, so that no fold gets the larger group of every round.
    fold_of_group = np.empty(len(sizes), dtype=np.intp)
    fold_of_group[largest_first] = np.r_[0:count, count - 1 : -1 : -1][np.arange(len(sizes)) % (2 * count)]
    fold_of_row = fold_of_group[group]
    for fold in range(count):
        yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)
