"""LCA: a linear combination with a multiplicative polynomial adjustment (Chen & Jang 2015)."""

from typing import Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from scoremodels.scorers.columns import standardise


def adjustment_terms(u: NDArray[np.float64], span: NDArray[np.float64], degree: int) -> NDArray[np.float64]:
    """u times each basis polynomial. Outside the training span a polynomial explodes, so u stays inside."""
    low, high = span
    u = np.clip(u, low, high)
    # Chebyshev polynomials span the same functions as powers do, and stay well conditioned.
    return u[:, None] * chebvander((2 * u - low - high) / max(high - low, 1e-9), degree)


class PolynomialAdjustment(RegressorMixin, BaseEstimator):
    """Least squares u = w . x + b, then the score u P(u), with P of `degree` also fitted by least squares."""

    def __init__(self, degree: int = 6) -> None:
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, human = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        Z, mean, sd = standardise(features)
        self.weights_ = np.linalg.lstsq(Z, human - human.mean(), rcond=1e-8)[0] / sd
        self.offset_ = human.mean() - mean @ self.weights_
        u = features @ self.weights_ + self.offset_
        self.span_ = np.array([u.min(), u.max()])
        self.polynomial_ = np.linalg.lstsq(adjustment_terms(u, self.span_, self.degree), human, rcond=1e-8)[0]
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        u = validate_data(self, X, reset=False, dtype=np.float64) @ self.weights_ + self.offset_
        return adjustment_terms(u, self.span_, self.degree) @ self.polynomial_
