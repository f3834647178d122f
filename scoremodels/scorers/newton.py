"""Maximum likelihood for the cumulative link model, by Newton's method."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from scoremodels.scorers.links import Floats, Interval, Link
from scoremodels.scorers.weights import Weights

_MOST_STEPS = 100
_MOST_HALVINGS = 30
# Half the Newton decrement is the log-likelihood still to be gained. This is for each hundred rows.
_DECREMENT = 1e-10
# At a maximum the step vanishes with the gain. On separable data the gain vanishes and the step does not.
_RUNAWAY_STEP = 1e-2
# Stands in for the infinite thresholds at each end; keeps inf * 0 out of the derivatives.
_FAR = 1e100
_BLOCK_ROWS = 512  # few enough to stay in the processor's cache
_NARROW = 40  # columns
_THINNING, _ROWS_PER_SLOPE = 8, 40


@dataclass(frozen=True)
class Solution:
    parameters: NDArray[np.float64]  # thresholds, then slopes
    hessian: NDArray[np.float64]
    log_likelihood: float
    steps: int
    converged: bool


class _Likelihood:
    """The penalised negative log-likelihood, on rows sorted by level.

    A row at level k has probability p = F(u) - F(l), with u = theta_k - x.beta and l = theta_(k-1) - x.beta.
    The link gives the derivatives of -log p in u and l, and the chain rule makes the slopes' block of the
    Hessian one weighted product X'WX.
    """

    def __init__(self, X: Floats, level: NDArray[np.intp], link: Link, penalty: Floats, weights: Weights):
        order = np.argsort(level.astype(np.min_scalar_type(level.max())), kind="stable")  # a radix sort
        X = np.ascontiguousarray(X)  # or `take` would copy it all for each block
        # Column by column, since scaling twenty numbers at a time is slow.
        self.X, self.link, self.penalty = np.empty(X.shape, order="F"), link, penalty
        for start in range(0, len(X), _BLOCK_ROWS):
            self.X[start : start + _BLOCK_ROWS] = X.take(order[start : start + _BLOCK_ROWS], axis=0)
        self.weights = None if weights is None else weights[order]
        self.counts = np.bincount(level)
        self.ends = np.cumsum(self.counts)
        self.starts = np.r_[0, self.ends[:-1]]
        self.cuts = len(self.ends) - 1

    def move_to(self, parameters: Floats) -> float:
        """Evaluate the objective, and remember the point for `derivatives`."""
        thresholds, self.slopes = parameters[: self.cuts], parameters[self.cuts :]
        if not (np.diff(thresholds) > 0).all():
            return np.inf
        edges = np.concatenate([[-_FAR], thresholds, [_FAR]])
        self.terms = self.link.interval(edges, self.counts, self.X @ self.slopes)
        if self.weights is not None:
            self.terms = Interval(*(term * self.weights for term in self.terms))
        self.log_likelihood = float(self.terms.log_p.sum())
        return float(self.penalty @ self.slopes**2 / 2) - self.log_likelihood

    def derivatives(self) -> tuple[Floats, Floats]:
        X, cuts = self.X, self.cuts
        _, a, b, uu, ll, ul = self.terms
        sum_a, sum_b, sum_uu, sum_ll, sum_ul = (
            np.add.reduceat(term, self.starts) for term in (a, b, uu, ll, ul)
        )
        gradient = np.r_[sum_b[1:] - sum_a[:-1], (a - b) @ X + self.penalty * self.slopes]

        between = np.diag(sum_ul[1:-1], 1)
        threshold_block = np.diag(sum_uu[:-1] + sum_ll[1:]) + between + between.T
        mixed = np.empty((cuts, len(self.slopes)))
        as_upper, as_lower = uu + ul, ll + ul
        for cut, (below, above) in enumerate(pairwise(map(slice, self.starts, self.ends))):
            mixed[cut] = -as_upper[below] @ X[below] - as_lower[above] @ X[above]
        slope_block = np.diag(self.penalty) + _weighted_product(X, np.maximum(as_upper + as_lower, 0))
        return gradient, np.block([[threshold_block, mixed], [mixed.T, slope_block]])


def _weighted_product(X: Floats, weights: Floats) -> Floats:
    """X'WX. A symmetric product is half the arithmetic, but BLAS is slow at it on few columns."""
    total, is_narrow = np.zeros((X.shape[1], X.shape[1])), X.shape[1] <= _NARROW
    size = _BLOCK_ROWS if is_narrow else 4 * _BLOCK_ROWS
    for start in range(0, len(X), size):
        rows, weight = X[start : start + size], weights[start : start + size]
        if is_narrow:
            total += (rows.T * weight) @ rows
        else:
            scaled = rows * np.sqrt(weight)[:, None]
            total += scaled.T @ scaled
    return total


def solve(
    X: Floats, level: NDArray[np.intp], link: Link, penalty: Floats, weights: Weights = None
) -> Solution:
    """Minimise -log-likelihood + sum(penalty * slope^2) / 2, for levels 0, 1... that all occur."""
    likelihood = _Likelihood(X, level, link, penalty, weights)
    totals = np.bincount(level, weights)
    parameters = np.r_[link.quantile(totals.cumsum()[:-1] / totals.sum()), np.zeros(X.shape[1])]
    if (
        weights is None
        and likelihood.counts.min() >= _THINNING
        and len(X) > _ROWS_PER_SLOPE * _THINNING * (X.shape[1] + 10)
    ):
        # The maximum for a part of the rows is a start that saves half the passes over all of them.
        thinned = np.repeat(np.arange(len(totals)), likelihood.counts)[::_THINNING]
        rough = solve(likelihood.X[::_THINNING], thinned, link, penalty / _THINNING)
        parameters = rough.parameters if rough.converged else parameters
    objective = likelihood.move_to(parameters)
    converged = False
    for steps in range(1, _MOST_STEPS + 1):  # noqa: B007
        gradient, hessian = likelihood.derivatives()
        try:
            step = -linalg.cho_solve(linalg.cho_factor(hessian), gradient)
        except linalg.LinAlgError:
            break
        if -gradient @ step < _DECREMENT * max(len(X) / 100, 1):
            converged = np.abs(step).max() < _RUNAWAY_STEP
            parameters = parameters + step
            break
        # Near the optimum of a long sum, rounding can hide a true gain.
        ceiling = objective * (1 + 1e-13)
        for _ in range(_MOST_HALVINGS):
            objective = likelihood.move_to(parameters + step)
            if objective <= ceiling:
                break
            step /= 2
        else:
            break
        parameters = parameters + step
    return Solution(parameters, hessian, likelihood.log_likelihood, steps, bool(converged))
