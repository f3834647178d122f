"""RankSVM over every pair of responses at different levels, without ever building the pairs."""

import numpy as np
from numpy.typing import NDArray

from scoremodels.scorers.ranker import Loss, PairwiseRanker
from scoremodels.scorers.weights import Weights

_CELLS_AT_ONCE = 10_000  # rows times levels


class RankSVM(PairwiseRanker):
    """The mean over pairs of max(0, 1 - (higher's score - lower's score)), or of its square.

    This is `LinearSVC(fit_intercept=False, C=rows / (alpha * pairs))` on the pairs' differences. A judged
    tie costs the amount by which the two scores differ by more than 1.

    Parameters
    ----------
    loss : str
        "hinge" or "squared_hinge".
    alpha : float
        The weight of the penalty on the squared coefficients.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> X, y = table.filter(like="f_"), table["score"]
    >>> raw = scoremodels.RankSVM(alpha=0.3).fit(X, y).predict(X)
    """

    tolerance = 1e-8

    def __init__(self, loss: str = "hinge", alpha: float = 1.0) -> None:
        self.loss = loss
        self.alpha = alpha

    def _is_squared(self) -> bool:
        if self.loss not in ("hinge", "squared_hinge"):
            raise ValueError(f"loss must be 'hinge' or 'squared_hinge', not {self.loss!r}.")
        return self.loss == "squared_hinge"

    def rating_loss(self, human: NDArray[np.float64], weights: Weights = None) -> Loss:
        squared = self._is_squared()
        weight = np.ones(len(human)) if weights is None else weights  # a pair's is its two rows' product
        level = np.unique(human, return_inverse=True)[1]
        counts = np.bincount(level, weight)
        pairs = float(counts.sum() ** 2 - counts @ counts) / 2

        def loss(scores: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            order = np.argsort(scores)
            value, sorted_gradient = _sum_over_pairs(scores[order], level[order], weight[order], squared)
            gradient = np.empty_like(scores)
            gradient[order] = sorted_gradient
            return value / pairs, gradient / pairs

        return loss

    def pair_loss(
        self, difference: NDArray[np.float64], outcome: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        tied = outcome == 0
        shortfall = np.maximum(np.where(tied, np.abs(difference) - 1, 1 - outcome * difference), 0)
        direction = np.where(tied, np.sign(difference), -outcome)
        if self._is_squared():
            return shortfall**2, 2 * shortfall * direction
        return shortfall, np.where(shortfall > 0, direction, 0.0)


def _sum_over_pairs(
    s: NDArray[np.float64], level: NDArray[np.intp], weight: NDArray[np.float64], squared: bool
) -> tuple[float, NDArray[np.float64]]:
    """Loss and gradient from sorted scores, in O(n) a level.

    Row i and a row j of a lower level violate the margin when s_j > s_i - 1. So i's partners below it are a
    suffix of the sorted rows, and its partners above it a prefix: running totals give their count and sum.
    """
    first_lower = s.searchsorted(s - 1, side="right")
    end_higher = (s - 1).searchsorted(s, side="left")
    # Of each row's violating partners, at lower and at higher levels: their count, and the sum of scores.
    terms = np.array([weight, weight * s] if squared else [weight])
    is_small = len(s) * (level.max() + 1) <= _CELLS_AT_ONCE
    lower, higher = (_all_levels if is_small else _level_by_level)(terms, level, first_lower, end_higher)
    lower *= weight
    higher *= weight

    if not squared:
        gradient = higher[0] - lower[0]
        return float(lower[0].sum() + gradient @ s), gradient
    # With m = 1 - s_i + s_j, the sum of m^2 is that of m - m s_i + m s_j.
    as_higher = lower[0] * (1 - s) + lower[1]
    as_lower = higher[0] * (1 + s) - higher[1]
    return float(as_higher.sum() + (as_lower - as_higher) @ s), 2 * (as_lower - as_higher)


def _level_by_level(
    terms: NDArray[np.float64], level: NDArray[np.intp], first: NDArray[np.intp], end: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each row's sums of `terms`: over lower levels from its `first` on, and higher ones before its `end`."""
    lower, higher = np.empty_like(terms), np.empty_like(terms)
    below, at, everything = np.zeros((3, len(terms), len(level) + 1))
    terms.cumsum(axis=1, out=everything[:, 1:])
    for k in range(level.max() + 1):
        here = level == k
        rows = np.flatnonzero(here)
        lower[:, rows] = below[:, -1:] - below.take(first[rows], axis=1)
        (terms * here).cumsum(axis=1, out=at[:, 1:])
        below += at
        ends = end[rows]
        higher[:, rows] = everything.take(ends, axis=1) - below.take(ends, axis=1)
    return lower, higher


def _all_levels(
    terms: NDArray[np.float64], level: NDArray[np.intp], first: NDArray[np.intp], end: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The same sums from one table, since on a small sample the time goes on NumPy's calls."""
    table = np.zeros((len(terms), level.max() + 2, len(level) + 1))
    table[:, level + 1, np.arange(1, len(level) + 1)] = terms
    below = table.cumsum(axis=2).cumsum(axis=1)  # [term, k, i]: over the first i rows, at levels under k
    return below[:, level, -1] - below[:, level, first], below[:, -1, end] - below[:, level + 1, end]
