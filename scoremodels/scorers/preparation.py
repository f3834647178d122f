"""The steps that come before a scorer, each learnt from the training sample alone."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from scoremodels.scorers.columns import informative_columns, standardise


class Impute(TransformerMixin, BaseEstimator):
    """Fill empty cells with the training median. With `names`, hand on a DataFrame with those columns."""

    def __init__(self, names: tuple[str, ...] | None = None) -> None:
        self.names = names

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        # One column at a time: a median of the whole table would copy it.
        present = (column[~np.isnan(column)] for column in np.asarray(X, dtype=float).T)
        self.medians_ = np.array([np.median(cells) if len(cells) else 0.0 for cells in present])
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64] | pd.DataFrame:
        # One memory order, so that a sum is rounded alike wherever the table came from.
        cells = np.ascontiguousarray(X, dtype=float)
        filled = np.where(np.isnan(cells), self.medians_, cells)
        return filled if self.names is None else pd.DataFrame(filled, columns=self.names)

    def get_feature_names_out(self, input_features: ArrayLike) -> NDArray[np.object_]:
        return np.asarray(input_features, dtype=object)


class Standardise(TransformerMixin, BaseEstimator):
    """Z-scores of the informative columns, so that neither units nor redundant columns change a fit."""

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        Z, mean, sd = standardise(np.asarray(X, dtype=float))
        columns = informative_columns(Z)
        # A scorer cannot be given no columns; on one constant column it learns the base rates.
        self.columns_ = columns if len(columns) else np.array([0])
        self.mean_, self.sd_ = mean[self.columns_], sd[self.columns_]
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        Z = np.asarray(X, dtype=float).take(self.columns_, axis=1)
        Z -= self.mean_
        Z /= self.sd_
        return Z

    def get_feature_names_out(self, input_features: ArrayLike) -> NDArray[np.object_]:
        return np.asarray(input_features, dtype=object)[self.columns_]


class Components(TransformerMixin, BaseEstimator):
    """The leading principal components of standardised features: `most` of them, or all that there are.

    They keep their variances, so a penalty shrinks them as it would the features.
    """

    def __init__(self, most: int = 256) -> None:
        self.most = most

    def fit(self, Z: NDArray[np.float64], y: Any = None) -> Self:
        from sklearn.utils.extmath import randomized_svd

        _, spread, axes = randomized_svd(Z, min(self.most, *Z.shape), n_iter=2, random_state=0)
        self.axes_ = np.ascontiguousarray(axes[spread >= 1e-6 * spread[0]].T)
        return self

    def transform(self, Z: NDArray[np.float64]) -> NDArray[np.float64]:
        return Z @ self.axes_

    def get_feature_names_out(self, input_features: ArrayLike) -> NDArray[np.object_]:
        return np.array([f"component {axis + 1}" for axis in range(self.axes_.shape[1])], dtype=object)


class ColumnSubset(TransformerMixin, BaseEstimator):
    """A step that keeps the columns which its `fit` puts in `columns_`."""

    columns_: NDArray[np.intp]

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(X, dtype=float).take(self.columns_, axis=1)

    def get_feature_names_out(self, input_features: ArrayLike) -> NDArray[np.object_]:
        return np.asarray(input_features, dtype=object)[self.columns_]


class Leading(ColumnSubset):
    """The first `count` columns. After `Components`, tuning the count repeats no decomposition."""

    def __init__(self, count: int = 32) -> None:
        self.count = count

    def fit(self, X: NDArray[np.float64], y: Any = None) -> Self:
        self.columns_ = np.arange(min(self.count, X.shape[1]))
        return self
