"""ListNet with top-1 probabilities (Chen & Jang 2015, equations 6 to 9)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from scoremodels.scorers.ranker import LinearRanker, Loss
from scoremodels.scorers.weights import Weights


class ListNet(LinearRanker):
    """The cross entropy of softmax(scores) against softmax(human / temperature).

    A temperature well under the human scores' SD all but ignores the low scores.

    Parameters
    ----------
    temperature : float
        In score points. The higher it is, the more alike the responses count.
    alpha : float
        The weight of the penalty on the squared coefficients.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> X, y = table.filter(like="f_"), table["score"]
    >>> raw = scoremodels.ListNet(temperature=2).fit(X, y).predict(X)
    """

    tolerance = 1e-15

    def __init__(self, temperature: float = 1.0, alpha: float = 0) -> None:
        self.temperature = temperature
        self.alpha = alpha

    def rating_loss(self, human: NDArray[np.float64], weights: Weights = None) -> Loss:
        if not self.temperature > 0:
            raise ValueError(f"temperature must be above 0, not {self.temperature}.")
        log_weights = 0.0 if weights is None else np.log(weights / weights.mean())
        target = softmax(human / self.temperature + log_weights)

        def loss(scores: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            shifted = scores - scores.max()
            odds = np.exp(shifted + log_weights)
            # The mean, not the sum: it differs by the constant log(rows), which would blunt the tolerance.
            return float(np.log(odds.mean()) - target @ shifted), odds / odds.sum() - target

        return loss
