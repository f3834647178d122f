"""Rounding, with and without first matching the raters' mean and SD."""

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.scale import Scale
from scoremodels.rules.base import CutPointRule, constant_cuts


def _halfway(scale: Scale) -> NDArray[np.float64]:
    # A hair low, so that a half that binary arithmetic left just short still goes up.
    return (scale.values[:-1] + scale.values[1:]) / 2 - 1e-9


class Round(CutPointRule):
    """The nearest level; halfway goes up, and a score past an end takes that end."""

    learns = False

    def place_cuts(
        self, raw: NDArray[np.float64], human: NDArray[np.float64], scale: Scale
    ) -> NDArray[np.float64]:
        return _halfway(scale)


class Rescale(CutPointRule):
    """Give the raw scores the mean and SD of the training human scores, then round."""

    def place_cuts(
        self, raw: NDArray[np.float64], human: NDArray[np.float64], scale: Scale
    ) -> NDArray[np.float64]:
        if np.ptp(human) == 0 or np.ptp(raw) <= 1e-12 * np.abs(raw).max():
            return constant_cuts(human.mean(), scale)
        return raw.mean() + (_halfway(scale) - human.mean()) * raw.std() / human.std()
