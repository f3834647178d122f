"""The usual way to fit cut points for QWK, as a plug-in rule: the baseline for the exact search."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator

from scoremodels import Scale, Scores


class NelderMeadCuts(BaseEstimator):
    """SciPy's simplex search with its default settings, started from the halfway points between levels."""

    def fit(self, scores: Scores, human: np.ndarray, scale: Scale) -> Self:
        self.levels_ = levels = scale.values
        order = np.argsort(scores.raw)
        raw, centred = scores.raw[order], human[order] - human.mean()
        running, offsets, spread = np.r_[0, centred.cumsum()], levels - human.mean(), centred @ centred

        def minus_qwk(cuts: np.ndarray) -> float:
            edges = np.concatenate([[0], np.searchsorted(raw, np.sort(cuts)), [len(raw)]])
            counts, sums = edges[1:] - edges[:-1], running[edges[1:]] - running[edges[:-1]]
            return -2 * (offsets @ sums) / (spread + counts @ offsets**2 or 1)

        best = minimize(minus_qwk, (levels[:-1] + levels[1:]) / 2, method="Nelder-Mead")
        self.cut_points_ = np.sort(best.x)
        return self

    def predict(self, scores: Scores) -> np.ndarray:
        return self.levels_[np.searchsorted(self.cut_points_, scores.raw, side="right")]
