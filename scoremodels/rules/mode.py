"""The most probable level."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from scoremodels.data.scale import Scale
from scoremodels.errors import InputError
from scoremodels.rules.base import Scores


class Mode(BaseEstimator):
    """The level of highest probability, the lower of two that tie.

    Examples
    --------
    >>> scores = scoremodels.Scores([1.8], [[0.5, 0.2, 0.3]])
    >>> scoremodels.Mode().fit(scores, [1], "1:3").predict(scores)
    array([1.])
    """

    learns = False
    needs_distribution = True

    def fit(self, scores: Scores, human: ArrayLike, scale: Scale | str) -> Self:
        _distribution(scores)
        self.scale_ = Scale.parse(scale)
        return self

    def predict(self, scores: Scores) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.scale_.values[_distribution(scores).argmax(axis=1)]


def _distribution(scores: Scores) -> NDArray[np.float64]:
    distribution = Scores.of(scores).distribution
    if distribution is None:
        raise InputError(
            "The mode rule needs a distribution over levels, and this scorer has no predict_proba. "
            "Choose another rule, or a scorer such as the cumulative logit."
        )
    return distribution
