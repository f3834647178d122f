"""The two papers' recipes for choosing features. Both are pipeline steps, fitted on the training sample."""

import re
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from scoremodels.data.scale import Scale
from scoremodels.errors import InputError
from scoremodels.evaluation.agreement import pearson
from scoremodels.rules.base import apply_cuts
from scoremodels.rules.quantizer import Quantizer
from scoremodels.scorers.columns import standardise
from scoremodels.scorers.preparation import ColumnSubset

NO_SELECTION = "all"


class _Supervised(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _training_rows(
    step: BaseEstimator, X: ArrayLike, y: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    if isinstance(order := getattr(y, "dtype", None), pd.CategoricalDtype) and order.ordered:
        y = Scale.infer(y).encode(y)
    features, human = validate_data(step, X, y, dtype=np.float64, y_numeric=True)
    return features, human.astype(float)


class TopFeatures(ColumnSubset, _Supervised):
    """Chen (2012): drop one of each pair correlated above `cutoff`, then eliminate recursively down to `k`.

    Of a pair, the feature less correlated with the score goes. Each round of elimination drops the smallest
    standardised least-squares coefficient.

    Parameters
    ----------
    k : int
        How many features to keep.
    cutoff : float
        The correlation above which two features count as one.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 8)
    >>> chosen = scoremodels.TopFeatures(3).fit_transform(table.filter(like="f_"), table["score"])
    """

    def __init__(self, k: int = 20, cutoff: float = 0.8) -> None:
        self.k = k
        self.cutoff = cutoff

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, human = _training_rows(self, X, y)
        Z = standardise(features)[0]
        correlations, with_score = Z.T @ Z / len(Z), human @ Z / len(Z)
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


class BestFeature(ColumnSubset, _Supervised):
    """The one feature most correlated with the score."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, human = _training_rows(self, X, y)
        with_score = human @ standardise(features)[0]
        self.columns_ = np.array([np.abs(with_score).argmax()])
        return self


class QuantizedFeatures(TransformerMixin, _Supervised):
    """Chen & Jang (2015): each feature raw or quantized, whichever correlates better, on the range 0 to 1.

    Features whose better form does not pass `threshold` go, but the best one always stays. A feature that
    falls as the score rises is turned round first.

    Parameters
    ----------
    threshold : float
        The correlation with the score that a feature must pass.
    exponent : float
        That of the `Quantizer` which cuts each feature.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 8)
    >>> features = scoremodels.QuantizedFeatures().fit_transform(table.filter(like="f_"), table["score"])
    """

    def __init__(self, threshold: float = 0.2, exponent: float = 0.85) -> None:
        self.threshold = threshold
        self.exponent = exponent

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, human = _training_rows(self, X, y)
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
        check_is_fitted(self)
        return (self._forms(validate_data(self, X, reset=False, dtype=np.float64)) - self.low_) / self.span_

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)[self.columns_]
        turned = np.where(self.signs_ < 0, names + " (reversed)", names)
        return np.where(np.isnan(self.cut_points_[:, 0]), turned, turned + " (quantized)")


def quantize_columns(
    X: NDArray[np.float64], cut_points: NDArray[np.float64], levels: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Cut each column into levels; one whose cut points are NaN stays raw."""
    pairs = zip(X.T, cut_points, strict=True)
    return np.column_stack([x if np.isnan(cuts[0]) else apply_cuts(x, cuts, levels) for x, cuts in pairs])


def selector(given: Any) -> Any:
    """The step that a selection stands for: `all` (none), `topK`, `quantized`, or a transformer itself."""
    if given is None or (hasattr(given, "transform") and not isinstance(given, type)):
        return given
    name = str(given).strip().casefold()
    if name == NO_SELECTION:
        return None
    if name == "quantized":
        return QuantizedFeatures()
    if top := re.fullmatch(r"top([1-9]\d*)", name):
        return TopFeatures(int(top[1]))
    raise InputError(f"There is no selection '{given}'. Choose from: all, quantized, or topK as in top5.")
