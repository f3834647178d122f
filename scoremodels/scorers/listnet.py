"""ListNet with top-1 probabilities (Chen & Jang 2015, equations 6 to 9)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from scoremodels.scorers.ranker import LinearRanker, Loss


class ListNet(LinearRanker):
    """The cross entropy of softmax(scores) against softmax(human / temperature).

    A temperature well under the human scores' SD all but ignores the low scores.
    """

    tolerance = 1e-15

    def __init__(self, temperature: float = 1.0, alpha: float = 0) -> None:
        self.temperature = temperature
        self.alpha = alpha

    def rating_loss(self, human: NDArray[np.float64]) -> Loss:
        if not self.temperature > 0:
            raise ValueError(f"temperature must be above 0, not {self.temperature}.")
        target = softmax(human / self.temperature)

        def loss(scores: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            shifted = scores - scores.max()
            weights = np.exp(shifted)
            # The mean, not the sum: it differs by the constant log(rows), which would blunt the tolerance.
            return float(np.log(weights.mean()) - target @ shifted), weights / weights.sum() - target

        return loss
