"""What more training rows have added, and what yet more would add, on the curve a - b n^-c.

A curve travels as an array of sizes by draws, the smallest size first.

Its *drift* at a size is QWK times one minus the correlation of that size's raw scores with the largest's. If
the two differ by noise alone, that is the QWK that the noise costs. It needs no human score, so it is far
steadier than the difference in QWK itself.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from scoremodels.evaluation.agreement import Floats

# What is believed of c before a curve is seen. Regressions have up to 1, and trees far less.
USUAL_EXPONENT, EXPONENT_SD = 0.75, 0.35
_EXPONENTS = np.linspace(0.15, 1.25, 23)
# The true gain as a multiple of the drift is near 1 for regressions and lower for trees. Its logarithm is
# taken as Student's t, whose long tails let a curve overrule its drift.
_LOG_MULTIPLES = np.linspace(-5, 4, 91)
_LOG_MULTIPLE_MEAN, _LOG_MULTIPLE_SCALE, _LOG_MULTIPLE_DF = -0.2, 0.5, 4
# A fit's QWK varies between training samples by about this share of what it lacks, and even a tree's by no
# more than this over the root of the size.
_SAMPLE_SPREAD, _WIDEST_SPREAD = 0.45, 0.7


def sample_sds(sizes: Floats, drifts: Floats) -> Floats:
    """How far QWK moves from one training sample to the next, which one sample cannot show directly."""
    decay = (sizes / sizes[0]) ** -USUAL_EXPONENT
    lacking = drifts[0] / (1 - decay[-1]) * decay
    return np.minimum(_SAMPLE_SPREAD * lacking, _WIDEST_SPREAD / np.sqrt(sizes))


def with_all_doubt(draws: Floats, sds: Floats, n_groups: int, random: np.random.Generator) -> Floats:
    """Draws whose quantiles are intervals: widened for few groups, and with the training samples' luck."""
    resamples = draws[:, 1:][:, ~np.isnan(draws[:, 1:]).any(axis=0)]
    widening = stdtrit(n_groups - 1, 0.975) / ndtri(0.975) * np.sqrt(n_groups / (n_groups - 1))
    shifts = widening * (resamples - resamples.mean(axis=1, keepdims=True))
    shifts += sds[:, None] * random.standard_normal(shifts.shape)
    return np.hstack([draws[:, :1], draws[:, :1] + shifts])


def forecast_levels(largest: Floats, gains: Floats, n_groups: int) -> Floats:
    """Draws of QWK itself, from its draws at the largest size and those of the gains to come.

    A few groups with rare scores carry much of QWK's variance, so t takes a sixth of the groups.
    """
    widening = stdtrit(max(n_groups / 6, 4), 0.975) / stdtrit(n_groups - 1, 0.975)
    return np.clip(largest[0] + widening * (largest - largest[0]) + gains, -1, 1)


def forecast_gains(
    sizes: Floats, draws: Floats, drifts: Floats, factors: Floats, random: np.random.Generator
) -> Floats:
    """Factors by draws: what so many times the largest size would add. The first draw is the median.

    The rest come from the posterior of b and c, on a grid. The drift gives b's prior, and the gaps between
    the sizes give the likelihood.
    """
    gaps = draws[-1] - draws[:-1]
    precision = np.linalg.inv(np.atleast_2d(np.cov(gaps[:, 1:])) + 1e-10 * np.eye(len(gaps)))
    shapes = (sizes[:-1] / sizes[-1]) ** -_EXPONENTS[:, None] - 1  # exponents by sizes
    # Between close sizes, the drift is mostly the fit's own unsteadiness.
    anchor = max(int(np.count_nonzero(3 * sizes <= sizes[-1])) - 1, 0)
    # b n^-c at the largest size, as exponents by multiples.
    lacking = drifts[anchor] * np.exp(_LOG_MULTIPLES) / shapes[:, anchor, None]
    lacking = np.minimum(lacking, 1 - draws[-1, 0])

    residuals = gaps[:, 0] - lacking[..., None] * shapes[:, None]
    surprise = ((_LOG_MULTIPLES - _LOG_MULTIPLE_MEAN) / _LOG_MULTIPLE_SCALE) ** 2
    deviance = (
        (residuals @ precision * residuals).sum(axis=-1)
        + ((_EXPONENTS[:, None] - USUAL_EXPONENT) / EXPONENT_SD) ** 2
        + (_LOG_MULTIPLE_DF + 1) * np.log1p(surprise / _LOG_MULTIPLE_DF)
    )
    weights = np.exp((deviance.min() - deviance) / 2).ravel()
    taken = random.choice(len(weights), draws.shape[1] - 1, p=weights / weights.sum())
    exponent, multiple = np.unravel_index(taken, deviance.shape)
    gains = lacking[exponent, multiple] * (1 - factors[:, None] ** -_EXPONENTS[exponent])
    return np.column_stack([np.median(gains, axis=1), gains])
