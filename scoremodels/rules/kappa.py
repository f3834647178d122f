"""The cut points of globally highest quadratic weighted kappa."""

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.scale import Scale
from scoremodels.rules.base import CutPointRule, constant_cuts
from scoremodels.rules.partition import SortedResponses


class KappaCuts(CutPointRule):
    """Maximises training QWK exactly.

    1 - QWK = sum (human - level)^2 / sum ((level - mean human)^2 + var human), a ratio of two sums over
    responses. Dinkelbach's iteration minimises numerator - ratio * denominator, which is additive, and takes
    the result's ratio as the next. The ratio falls at each step, and stops only at the global minimum.

    Examples
    --------
    >>> rule = scoremodels.KappaCuts().fit([1.8, 1.9, 2.1, 2.2], [1, 2, 2, 3], "1:3")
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
        best, ratio = constant_cuts(human.mean(), scale), 1.0
        if np.ptp(human) == 0:
            return best
        responses = SortedResponses(raw, human, weights)
        observed, expected = responses.kappa_terms(scale.values)
        while True:
            cuts, counts = responses.cheapest_cuts(observed - ratio * expected)
            reached = np.sum(counts * observed) / np.sum(counts * expected)
            if reached >= ratio - 1e-14:
                return best
            best, ratio = cuts, reached
