"""RankNet with ties. It enters as any plug-in does: through an entry point in pyproject.toml."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from scoremodels.scorers.ranker import Loss, PairwiseRanker
from scoremodels.scorers.weights import Weights


class RankNet(PairwiseRanker):
    """P(a beats b) = sigmoid(score(a) - score(b)), by cross entropy against 1, 0 or, for a tie, 1/2.

    From ratings, each response is paired with `partners` others, or with all where there are no more.

    Parameters
    ----------
    alpha : float
        The weight of the penalty on the squared coefficients of the standardised features.
    partners : int
        How many others each response is paired with.
    random_state : int
        The seed of that pairing.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> X, y = table.filter(like="f_"), table["score"]
    >>> raw = scoremodels.RankNet().fit(X, y).predict(X)
    """

    default_grid: ClassVar = {"alpha": [0.03, 0.3, 3, 30]}
    penalises_standardised = True  # a plug-in is given the features in their own units

    def __init__(self, alpha: float = 1.0, partners: int = 20, random_state: int | None = 0) -> None:
        self.alpha = alpha
        self.partners = partners
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Takes no weights, since its pairs are a sample of the rows."""
        return super().fit(X, y)

    def rating_loss(self, human: NDArray[np.float64], weights: Weights = None) -> Loss:
        rows = len(human)
        circle = np.random.default_rng(self.random_state).permutation(rows)
        offsets = range(1, min(self.partners, rows - 1) + 1)
        a = np.tile(circle, len(offsets))
        b = np.concatenate([np.roll(circle, offset) for offset in offsets])
        return self.judged_loss(a, b, np.sign(human[a] - human[b]))

    def pair_loss(
        self, difference: NDArray[np.float64], outcome: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        target = (outcome + 1) / 2
        return np.logaddexp(0, difference) - target * difference, expit(difference) - target
