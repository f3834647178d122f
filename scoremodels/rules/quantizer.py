"""Class-normalized quantization (Chen & Jang 2015, section IV-D)."""

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.scale import Scale
from scoremodels.rules.base import CutPointRule
from scoremodels.rules.partition import SortedResponses

_EXPONENTS_TRIED = (0.85, 0.0, 0.25, 0.5, 0.7, 1.0)


class Quantizer(CutPointRule):
    """The cut points that minimise the sum of |human - level| / (responses at that human level)^exponent.

    At 0 every response counts alike, and at 1 every level. `exponent="tune"` takes the one, of six, whose
    cut points have the highest training QWK; `exponent_` is the one used.

    Parameters
    ----------
    exponent : float or "tune"
        How far a rare level is made to count like a common one. The paper has 0.85 to 0.9.

    Examples
    --------
    >>> rule = scoremodels.Quantizer(0.85).fit([1.8, 1.9, 2.1, 2.2], [1, 2, 2, 3], "1:3")
    >>> rule.predict([1.7, 2.0, 2.3])
    array([1., 2., 3.])
    """

    def __init__(self, exponent: float | str = 0.85) -> None:
        self.exponent = exponent

    def place_cuts(
        self,
        raw: NDArray[np.float64],
        human: NDArray[np.float64],
        scale: Scale,
        weights: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        if self.exponent != "tune" and (isinstance(self.exponent, str) or not self.exponent >= 0):
            raise ValueError(f"exponent must be 'tune' or a number of at least 0, not {self.exponent!r}.")
        responses = SortedResponses(raw, human, weights)
        distance = np.abs(responses.human_values[:, None] - scale.values)
        observed, expected = responses.kappa_terms(scale.values)

        trials = []
        for exponent in _EXPONENTS_TRIED if self.exponent == "tune" else (float(self.exponent),):
            cuts, counts = responses.cheapest_cuts(distance / responses.human_counts[:, None] ** exponent)
            disagreement = np.sum(counts * observed) / (np.sum(counts * expected) or 1)
            trials.append((disagreement, exponent, cuts))
        _, self.exponent_, cuts = min(trials, key=lambda trial: trial[0])
        return cuts
