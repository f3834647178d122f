"""Rounding, with and without first matching the raters' mean and SD."""

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.scale import Scale
from scoremodels.rules.base import CutPointRule, constant_cuts


def _halfway(scale: Scale) -> NDArray[np.float64]:
    # A hair low, so that a half that binary arithmetic left just short still goes up.
    return (scale.values[:-1] + scale.values[1:]) / 2 - 1e-9


class Round(CutPointRule):
    """The nearest level; halfway goes up, and a score past an end takes that end.

    Examples
    --------
    >>> rule = scoremodels.Round().fit([1.8, 1.9, 2.1, 2.2], [1, 2, 2, 3], "1:3")
    >>> rule.predict([1.7, 2.0, 2.3])
    array([2., 2., 2.])
    """

    learns = False

    def place_cuts(
        self,
        raw: NDArray[np.float64],
        human: NDArray[np.float64],
        scale: Scale,
        weights: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        return _halfway(scale)


class Rescale(CutPointRule):
    """Give the raw scores the mean and SD of the training human scores, then round.

    Examples
    --------
    >>> rule = scoremodels.Rescale().fit([1.8, 1.9, 2.1, 2.2], [1, 2, 2, 3], "1:3")
    >>> rule.predict([1.7, 2.0, 2.3])
    array([1., 2., 3.])
    """

    def place_cuts(
        self,
        raw: NDArray[np.float64],
        human: NDArray[np.float64],
        scale: Scale,
        weights: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        raw_mean, raw_sd = _mean_and_sd(raw, weights)
        human_mean, human_sd = _mean_and_sd(human, weights)
        if np.ptp(human) == 0 or np.ptp(raw) <= 1e-12 * np.abs(raw).max():
            return constant_cuts(human_mean, scale)
        return raw_mean + (_halfway(scale) - human_mean) * raw_sd / human_sd


def _mean_and_sd(values: NDArray[np.float64], weights: NDArray[np.float64] | None) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))
