"""Maximum likelihood for the cumulative link model, by Newton's method."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from scoremodels.scorers.links import Link

_MOST_STEPS = 100
_MOST_HALVINGS = 30
# Half the Newton decrement is the log-likelihood still to be gained.
_DECREMENT = 1e-10
# At a maximum the step vanishes with the gain. On separable data the gain vanishes and the step does not.
_RUNAWAY_STEP = 1e-2
# Stands in for the infinite thresholds at each end; keeps inf * 0 out of the derivatives.
_FAR = 1e100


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
    With a = f(u) / p, b = f(l) / p and s = f' / f, the derivatives of -log p are

        d/du = -a      d2/du2 = a (a - s(u))      d2/du dl = -a b
        d/dl = b       d2/dl2 = b (b + s(l))

    and the chain rule makes the slopes' block of the Hessian one weighted product X'WX.
    """

    def __init__(
        self,
        X: NDArray[np.float64],
        level: NDArray[np.intp],
        link: Link,
        penalty: NDArray[np.float64],
        weights: NDArray[np.float64],
    ):
        order = np.argsort(level, kind="stable")
        self.X, self.level, self.link, self.penalty = X.take(order, axis=0), level[order], link, penalty
        self.weights = weights[order]
        self.ends = np.cumsum(np.bincount(level))
        self.starts = np.r_[0, self.ends[:-1]]
        self.cuts = len(self.ends) - 1

    def move_to(self, parameters: NDArray[np.float64]) -> float:
        """Evaluate the objective, and remember the point for `derivatives`."""
        thresholds, self.slopes = np.split(parameters, [self.cuts])
        if not (np.diff(thresholds) > 0).all():
            return np.inf
        edges, latent = np.r_[-_FAR, thresholds, _FAR], self.X @ self.slopes
        self.upper, self.lower = edges[self.level + 1] - latent, edges[self.level] - latent
        # By symmetry the difference can be taken in the lower tail, where it loses no digits.
        high = self.link.log_cdf(np.minimum(self.upper, -self.lower))
        low = self.link.log_cdf(np.minimum(self.lower, -self.upper))
        with np.errstate(divide="ignore"):
            self.log_p = high + np.log(-np.expm1(low - high))
        self.log_likelihood = float((self.weights * self.log_p).sum())
        return float(self.penalty @ self.slopes**2 / 2) - self.log_likelihood

    def derivatives(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        X, link, cuts = self.X, self.link, self.cuts
        a = np.exp(link.log_density(self.upper) - self.log_p)
        b = np.exp(link.log_density(self.lower) - self.log_p)
        uu = a * (a - link.log_density_slope(self.upper))
        ll = b * (b + link.log_density_slope(self.lower))
        ul = -a * b
        for term in (a, b, uu, ll, ul):
            term *= self.weights

        sum_a, sum_b, sum_uu, sum_ll, sum_ul = (
            np.add.reduceat(term, self.starts) for term in (a, b, uu, ll, ul)
        )
        gradient = np.r_[sum_b[1:] - sum_a[:-1], (a - b) @ X + self.penalty * self.slopes]

        between = np.diag(sum_ul[1:-1], 1)
        threshold_block = np.diag(sum_uu[:-1] + sum_ll[1:]) + between + between.T
        mixed = np.empty((cuts, X.shape[1]))
        as_upper, as_lower = uu + ul, ll + ul
        for cut, (below, above) in enumerate(pairwise(map(slice, self.starts, self.ends))):
            mixed[cut] = -as_upper[below] @ X[below] - as_lower[above] @ X[above]
        weighted = X * np.sqrt(np.maximum(as_upper + as_lower, 0))[:, None]
        slope_block = weighted.T @ weighted + np.diag(self.penalty)
        return gradient, np.block([[threshold_block, mixed], [mixed.T, slope_block]])


def solve(
    X: NDArray[np.float64],
    level: NDArray[np.intp],
    link: Link,
    penalty: NDArray[np.float64],
    weights: NDArray[np.float64] | None = None,
) -> Solution:
    """Minimise -log-likelihood + sum(penalty * slope^2) / 2, for levels 0, 1... that all occur."""
    weights = np.ones(len(X)) if weights is None else weights
    likelihood = _Likelihood(X, level, link, penalty, weights)
    shares = np.bincount(level, weights).cumsum()[:-1] / weights.sum()
    parameters = np.r_[link.quantile(shares), np.zeros(X.shape[1])]
    objective = likelihood.move_to(parameters)
    converged = False
    for steps in range(1, _MOST_STEPS + 1):  # noqa: B007
        gradient, hessian = likelihood.derivatives()
        try:
            step = -linalg.cho_solve(linalg.cho_factor(hessian), gradient)
        except linalg.LinAlgError:
            break
        if -gradient @ step < _DECREMENT:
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
