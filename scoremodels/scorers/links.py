"""The two distributions F of a cumulative link model. Both are symmetric about zero."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Curve = Callable[[Floats], Floats]

# Beyond these, odds would overflow, or be so small that arithmetic on them is slow.
_EXPONENTS = (-100, 700)


class Interval(NamedTuple):
    """For each row, log p with p = F(u) - F(l), and the derivatives of -log p in u and l."""

    log_p: Floats
    a: Floats  # -d/du, which is f(u) / p
    b: Floats  # d/dl, which is f(l) / p
    uu: Floats
    ll: Floats
    ul: Floats


class Link(NamedTuple):
    cdf: Curve
    quantile: Curve
    log_density: Curve
    interval: Callable[[Floats, NDArray[np.intp], Floats], Interval]  # of edges, rows per level, and x.beta


def _logistic_interval(edges: Floats, counts: NDArray[np.intp], latent: Floats) -> Interval:
    """p = F(u) F(-l) (1 - exp(l - u)), and l - u depends on the level alone. So no digits are lost."""
    gap = -np.expm1(-np.diff(edges))
    extra = (1 - gap) / gap
    odds_above = np.exp((latent - np.repeat(edges[1:], counts)).clip(*_EXPONENTS))
    odds_below = np.exp((np.repeat(edges[:-1], counts) - latent).clip(*_EXPONENTS))
    not_above, not_below = 1 / (1 + odds_above), 1 / (1 + odds_below)
    above, below = odds_above * not_above, odds_below * not_below
    slope, bend = np.repeat(extra, counts), np.repeat(extra * (1 + extra), counts)
    log_p = np.log(not_above * not_below) + np.repeat(np.log(gap), counts)
    return Interval(
        log_p, above + slope, below + slope, above * not_above + bend, below * not_below + bend, -bend
    )


def _normal_interval(edges: Floats, counts: NDArray[np.intp], latent: Floats) -> Interval:
    upper, lower = np.repeat(edges[1:], counts) - latent, np.repeat(edges[:-1], counts) - latent
    # By symmetry the difference can be taken in the lower tail, where it loses no digits.
    high, low = special.log_ndtr(np.minimum(upper, -lower)), special.log_ndtr(np.minimum(lower, -upper))
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):  # at a point that will be rejected
        log_p = high + np.log(-np.expm1(low - high))
        a, b = np.exp(_normal_log_density(upper) - log_p), np.exp(_normal_log_density(lower) - log_p)
        return Interval(log_p, a, b, a * (a + upper), b * (b - lower), -a * b)


def _logistic_log_density(z: Floats) -> Floats:
    return -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z)))


def _normal_log_density(z: Floats) -> Floats:
    return -(z * z + np.log(2 * np.pi)) / 2


LINKS = {
    "logit": Link(special.expit, special.logit, _logistic_log_density, _logistic_interval),
    "probit": Link(special.ndtr, special.ndtri, _normal_log_density, _normal_interval),
}


def level_probabilities(
    link: str, thresholds: NDArray[np.float64], latent: NDArray[np.float64]
) -> NDArray[np.float64]:
    """P(Y = k) for each row, from P(Y <= k) = F(threshold_k - latent)."""
    return np.diff(LINKS[link].cdf(thresholds - latent[:, None]), axis=1, prepend=0, append=1)
