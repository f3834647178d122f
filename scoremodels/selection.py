"""The two papers' recipes for choosing features. Both are pipeline steps, fitted on the training sample."""

import re
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from scoremodels.data.scale import Scale
from scoremodels.errors import InputError
from scoremodels.evaluation.agreement import pearson
from scoremodels.rules.base import apply_cuts
from scoremodels.rules.quantizer import Quantizer
from scoremodels.scorers.columns import standardise
from scoremodels.scorers.preparation import ColumnSubset

NO_SELECTION = "all"


class TopFeatures(ColumnSubset):
    """Chen (2012): drop one of each pair correlated above `cutoff`, then eliminate recursively down to `k`.

    Of a pair, the feature less correlated with the score goes. Each round of elimination drops the smallest
    standardised least-squares coefficient.
    """

    def __init__(self, k: int = 20, cutoff: float = 0.8) -> None:
        self.k = k
        self.cutoff = cutoff

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        Z = standardise(np.asarray(X, dtype=float))[0]
        correlations, with_score = Z.T @ Z / len(Z), np.asarray(y, dtype=float) @ Z / len(Z)
        kept: list[int] = []
        for column in np.argsort(-np.abs(with_score), kind="stable"):
            if not (np.abs(correlations[column, kept]) > self.cutoff).any():
                kept.append(column)
        # Least squares has no answer with as many features as rows; a ridge has.
        ridge = 1e-9 if len(kept) < len(Z) - 1 else 0.1
        inverse = np.linalg.inv(correlations[np.ix_(kept, kept)] + ridge * np.eye(len(kept)))
        self.columns_ = np.sort(np.array(kept)[_eliminate(inverse, with_score[kept], self.k)])
        return self


def _eliminate(inverse: NDArray[np.floating], with_score: NDArray[np.float64], k: int) -> NDArray[np.intp]:
    """Dropping a feature is a rank-one change to the inverse, so no round goes back to the rows."""
    remaining = np.ones(len(inverse), dtype=bool)
    slopes = inverse @ with_score
    updates = np.zeros((max(len(inverse) - k, 0), len(inverse)))
    for done in range(len(updates)):
        weakest = np.where(remaining, np.abs(slopes), np.inf).argmin()
        column = inverse[weakest] - updates[:done, weakest] @ updates[:done]
        slopes -= column * slopes[weakest] / column[weakest]
        updates[done] = column / np.sqrt(column[weakest])
        remaining[weakest] = False
    return np.flatnonzero(remaining)


class BestFeature(ColumnSubset):
    """The one feature most correlated with the score."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        with_score = np.asarray(y, dtype=float) @ standardise(np.asarray(X, dtype=float))[0]
        self.columns_ = np.abs(with_score).argmax(keepdims=True)
        return self


class QuantizedFeatures(TransformerMixin, BaseEstimator):
    """Chen & Jang (2015): each feature raw or quantized, whichever correlates better, on the range 0 to 1.

    Features whose better form does not pass `threshold` go, but the best one always stays. A feature that
    falls as the score rises is turned round first.
    """

    def __init__(self, threshold: float = 0.2, exponent: float = 0.85) -> None:
        self.threshold = threshold
        self.exponent = exponent

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, human = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
        scale = Scale(np.unique(human) if np.ptp(human) else [human[0], human[0] + 1])
        signs, cuts, strengths = [], [], []
        for feature in features.T:
            raw_r = np.nan_to_num(pearson(human, feature))
            signs.append(-1.0 if raw_r < 0 else 1.0)
            rule = Quantizer(self.exponent).fit(signs[-1] * feature, human, scale)
            quantized_r = np.nan_to_num(pearson(human, rule.predict(signs[-1] * feature)))
            cuts.append(rule.cut_points_ if quantized_r > abs(raw_r) else np.full(len(scale) - 1, np.nan))
            strengths.append(max(quantized_r, abs(raw_r)))
        strength = np.array(strengths)
        self.columns_ = np.flatnonzero(
            (strength > self.threshold) | (np.arange(len(strength)) == strength.argmax())
        )
        self.signs_, self.cut_points_ = np.array(signs)[self.columns_], np.array(cuts)[self.columns_]
        self.levels_ = scale.values
        forms = self._forms(features)
        self.low_, self.span_ = (
            forms.min(axis=0),
            np.where(np.ptp(forms, axis=0) > 0, np.ptp(forms, axis=0), 1),
        )
        return self

    def _forms(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        return quantize_columns(X.take(self.columns_, axis=1) * self.signs_, self.cut_points_, self.levels_)

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        return (self._forms(np.asarray(X, dtype=float)) - self.low_) / self.span_

    def get_feature_names_out(self, input_features: ArrayLike) -> NDArray[np.object_]:
        names = np.asarray(input_features, dtype=object)[self.columns_]
        turned = np.where(self.signs_ < 0, names + " (reversed)", names)
        return np.where(np.isnan(self.cut_points_[:, 0]), turned, turned + " (quantized)")


def quantize_columns(
    X: NDArray[np.float64], cut_points: NDArray[np.float64], levels: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Cut each column into levels; one whose cut points are NaN stays raw."""
    pairs = zip(X.T, cut_points, strict=True)
    return np.column_stack([x if np.isnan(cuts[0]) else apply_cuts(x, cuts, levels) for x, cuts in pairs])


def selector(name: str) -> Any:
    """The step that a selection's name stands for: `all` (none), `topK` or `quantized`."""
    if name == NO_SELECTION:
        return None
    if name == "quantized":
        return QuantizedFeatures()
    if top := re.fullmatch(r"top([1-9]\d*)", name):
        return TopFeatures(int(top[1]))
    raise InputError(f"There is no selection '{name}'. Choose from: all, quantized, or topK as in top5.")
