"""The two distributions F of a cumulative link model. Both are symmetric about zero."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Curve = Callable[[NDArray[np.float64]], NDArray[np.float64]]


class Link(NamedTuple):
    cdf: Curve
    quantile: Curve
    log_cdf: Curve
    log_density: Curve
    log_density_slope: Curve


def _logistic_log_cdf(z: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))


def _logistic_log_density(z: NDArray[np.float64]) -> NDArray[np.float64]:
    return -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z)))


def _normal_log_density(z: NDArray[np.float64]) -> NDArray[np.float64]:
    return -(z * z + np.log(2 * np.pi)) / 2


LINKS = {
    "logit": Link(
        special.expit, special.logit, _logistic_log_cdf, _logistic_log_density, lambda z: -np.tanh(z / 2)
    ),
    "probit": Link(special.ndtr, special.ndtri, special.log_ndtr, _normal_log_density, np.negative),
}


def level_probabilities(
    link: str, thresholds: NDArray[np.float64], latent: NDArray[np.float64]
) -> NDArray[np.float64]:
    """P(Y = k) for each row, from P(Y <= k) = F(threshold_k - latent)."""
    return np.diff(LINKS[link].cdf(thresholds - latent[:, None]), axis=1, prepend=0, append=1)
