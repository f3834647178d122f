"""Which systems may be the best, and which one to use: Hsu's multiple comparisons with the best.

Everything here is a function of `draws`, an array of systems by draws in which higher is better. The first
draw is the observed value and the rest are resamples that all systems share, as `Bootstrap` gives them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

from scoremodels.evaluation.agreement import Floats, ratio
from scoremodels.evaluation.bootstrap import SAFE_GROUPS

CONFIDENCE = 0.95
# A simpler system is preferred to the leader if it is no further behind than this.
SIMPLICITY_MARGIN = 0.005
# A difference in QWK that is too small to act on.
NEGLIGIBLE = 0.02


class Choice(NamedTuple):
    """The arrays have an entry per system. With too few groups all are kept, and the bounds are NaN."""

    recommended: int
    kept: NDArray[np.bool_]  # not shown to be behind the best
    regret_high: Floats  # the most that each can be behind the best
    optimism: float  # how much being picked flatters the recommended system's value
    growth: (
        float  # how many times the test groups would bring its regret down to NEGLIGIBLE; 1 if it is there
    )


def choose(draws: Floats, complexity: ArrayLike, n_groups: int) -> Choice:
    """Keep the systems that may be the best, and recommend the simplest of those next to the leader.

    `complexity` ranks the systems, lowest for the simplest. `n_groups` is the number of units resampled.
    """
    ranks = np.asarray(complexity, dtype=float)
    defined = ~np.isnan(draws[:, 0])
    values = np.where(defined, draws[:, 0], -np.inf)
    if n_groups < SAFE_GROUPS or not defined.any():
        nothing = np.full(len(draws), np.nan)
        pick = int(_simplest_near_the_top(values[:, None], ranks)[0])
        return Choice(pick, np.ones(len(draws), dtype=bool), nothing, math.nan, math.nan)

    lead = np.round(draws[:, :1] - draws[:, 0], 12)  # of each row's system over each column's
    reach = _reach(draws, n_groups, np.arange(len(draws)))
    behind = (-lead > reach).any(axis=1)
    kept = defined & ~behind
    # The best is among those kept, and its true lead is within its reach, for all systems at once.
    regret_high = np.maximum((lead + reach)[kept].max(axis=0), 0)

    near = np.flatnonzero(kept & (values >= values.max() - SIMPLICITY_MARGIN))
    pick = int(min(near, key=lambda system: (ranks[system], round(regret_high[system], 9), -values[system])))
    # Reaches shrink with the root of the groups. A lead of the pick's may be luck, so is not counted on.
    needed = np.max((reach[kept, pick] / (NEGLIGIBLE - np.maximum(lead[kept, pick], 0))) ** 2)
    growth = needed if regret_high[pick] > NEGLIGIBLE else 1
    return Choice(
        pick, np.asarray(~behind), regret_high, _optimism(draws[defined], ranks[defined]), float(growth)
    )


def is_behind(system: int, draws: Floats, n_groups: int) -> bool:
    """Whether `choose` would drop one system."""
    if n_groups < SAFE_GROUPS:
        return False
    leads = np.round(draws[:, 0] - draws[system, 0], 12)
    return bool((leads > _reach(draws, n_groups, np.array([system]))).any())


def _reach(draws: Floats, n_groups: int, systems: NDArray[np.intp]) -> Floats:
    """`systems` by all systems: how far each of the latter could seem to lead, by chance alone."""
    shifts = _centred(draws)
    known, filled = (~np.isnan(shifts)).astype(float), np.nan_to_num(shifts)
    # The variance of every difference at once, over the resamples in which both are defined.
    squares = filled**2 @ known.T
    variance = ratio(squares + squares.T - 2 * filled @ filled.T, known @ known.T - 1)
    spread = np.sqrt(np.where(variance > 1e-14, variance, 0))[systems]

    critical = np.zeros(len(systems))
    for row, system in enumerate(systems):
        largest = np.fmax.reduce(ratio(shifts - shifts[system], spread[row][:, None]), axis=0)
        if not np.isnan(largest).all():
            critical[row] = np.quantile(largest[~np.isnan(largest)], CONFIDENCE)
    # Never under the two-sided point, or one of two equal systems would be called behind twice as often.
    level = np.maximum(ndtr(critical), (1 + CONFIDENCE) / 2)
    # The spread is itself estimated from the groups, hence Student's t.
    return stdtrit(n_groups - 1, level)[:, None] * spread * math.sqrt(n_groups / (n_groups - 1))


def _optimism(draws: Floats, ranks: Floats) -> float:
    """Pick anew in each resample, and see how far the pick lies above its own usual value."""
    picks = _simplest_near_the_top(np.nan_to_num(draws[:, 1:], nan=-np.inf), ranks)
    luck = _centred(draws)[picks, np.arange(len(picks))]
    return max(round(float(np.nan_to_num(luck).mean()), 12), 0.0)


def _simplest_near_the_top(values: Floats, ranks: Floats) -> NDArray[np.intp]:
    """For each column of values, a system. Of equally simple ones, it is the highest."""
    near_ranks = np.where(values >= values.max(axis=0) - SIMPLICITY_MARGIN, ranks[:, None], np.inf)
    return np.where(near_ranks == near_ranks.min(axis=0), values, -np.inf).argmax(axis=0)


def _centred(draws: Floats) -> Floats:
    resamples = draws[:, 1:]
    means = ratio(np.nansum(resamples, axis=1), (~np.isnan(resamples)).sum(axis=1))
    return resamples - means[:, None]
