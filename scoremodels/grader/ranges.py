"""The levels that hold a human's score nine times in ten: conformal ranges, from any raw score."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, ndtri

from scoremodels.data.folds import group_numbers
from scoremodels.data.scale import Scale
from scoremodels.evaluation.agreement import Floats
from scoremodels.grader.summaries import wilson
from scoremodels.rules.base import apply_cuts
from scoremodels.scorers.cumulative import CumulativeLink

COVERAGE = 0.9
# The training rows are a sample too: their coverage must pass COVERAGE by this many standard errors.
_MARGIN = 1.28
# With many rows that margin vanishes, yet new responses are seldom quite like the old: this is its floor.
_ALLOWANCE = 0.025
# Where most responses share one level, a range of that level alone would cover nine in ten and fail all the
# rest. So each fifth of the raw scores must be covered this often too.
_COVERAGE_OF_A_FIFTH = 0.87
_TAILS = np.geomspace(0.2, 1e-4, 200)  # the chance left out on each side, narrowest range first
_MOST_FITTED = 20_000


@dataclass(frozen=True, eq=False)
class Ranges:
    """Each end of the range is a rule of its own: the raw scores at which it rises by a level."""

    low_cuts: Floats
    high_cuts: Floats

    def around(self, raw: Floats, score: Floats, scale: Scale) -> tuple[Floats, Floats]:
        """The lowest and the highest level of each range, which always holds the score itself."""
        low, high = (apply_cuts(raw, cuts, scale.values) for cuts in (self.low_cuts, self.high_cuts))
        return np.minimum(low, score), np.maximum(high, score)


def learn_ranges(raw: Floats, score: Floats, human: Floats, scale: Scale, groups: Any = None) -> Ranges:
    """From out-of-fold raw scores and levels.

    A model of the human's level gives the ranges their shape, wider where errors are larger. How much of each
    tail they leave out is then set by counting, so the coverage does not rest on that model.
    """
    whole_scale = Ranges(np.full(len(scale) - 1, np.inf), np.full(len(scale) - 1, -np.inf))
    rated = scale.nearest(human)
    if np.ptp(rated) == 0:
        return whole_scale
    curve, group_of = OrdinalCurve.fit(raw, rated, len(scale)), group_numbers(groups, len(raw))
    fifths = np.array_split(np.argsort(raw, kind="stable"), min(5, len(raw)))

    def covers_enough(tail: float) -> bool:
        low, high = curve.ranges(tail).around(raw, score, scale)
        covered = (low <= scale.values[rated]) & (scale.values[rated] <= high)
        worst_fifth = min(covered[rows].mean() for rows in fifths)
        overall = min(covered.mean() - _ALLOWANCE, _coverage_at_least(covered, group_of))
        return worst_fifth >= _COVERAGE_OF_A_FIFTH and overall >= COVERAGE

    narrowest = bisect_left(_TAILS, True, key=covers_enough)
    return curve.ranges(_TAILS[narrowest]) if narrowest < len(_TAILS) else whole_scale


class OrdinalCurve(NamedTuple):
    """P(level <= k) = logistic((threshold_k - centre) / spread), at each of some rising raw scores."""

    knots: Floats
    centre: Floats
    spread: Floats
    thresholds: Floats

    @classmethod
    def fit(cls, raw: Floats, rated: Any, levels: int) -> "OrdinalCurve":
        # A raw score that is an expected level crowds at the ends of the scale; its normal score does not.
        share_below = pd.Series(raw).rank().to_numpy() / (len(raw) + 1)
        inputs = np.column_stack([raw, ndtri(share_below)])
        inputs = (inputs - inputs.mean(axis=0)) / np.where(
            inputs.std(axis=0) > 1e-9, inputs.std(axis=0), np.inf
        )
        fitted = np.argsort(raw, kind="stable")[:: 1 + len(raw) // _MOST_FITTED]
        fitted = np.union1d(fitted, np.unique(rated, return_index=True)[1])
        model = CumulativeLink("logit", alpha=0.1).fit(inputs[fitted], rated[fitted])
        centre = inputs @ model.coef_
        # A level that nobody was given shares the threshold of the one below it.
        seen_below = np.searchsorted(model.classes_, np.arange(levels + 1))
        bounds = np.r_[-np.inf, model.thresholds_, np.inf][seen_below]
        below, above = (bounds[rated[fitted] + side] - centre[fitted] for side in (0, 1))

        def misfit(slope: float) -> float:
            spread = np.exp(slope * (share_below[fitted] - 0.5))
            return slope**2 - np.log(expit(above / spread) - expit(below / spread) + 1e-12).sum()

        slope = minimize_scalar(misfit, bounds=(-3, 3), options={"xatol": 0.01}).x
        knots, first = np.unique(raw, return_index=True)
        return cls(knots, centre[first], np.exp(slope * (share_below[first] - 0.5)), bounds[1:-1])

    def chances(self, raw: Floats) -> Floats:
        """Of each level, at each of these raw scores."""
        centre, spread = (np.interp(raw, self.knots, each)[:, None] for each in (self.centre, self.spread))
        return np.diff(expit((self.thresholds - centre) / spread), prepend=0, append=1)

    def ranges(self, tail: float) -> Ranges:
        """Leaving out this chance on each side. Neither end ever falls as the raw score rises."""
        reach = -logit(tail) * self.spread
        lowest = np.minimum.accumulate((self.centre - reach)[::-1])[::-1]
        highest = np.maximum.accumulate(self.centre + reach)
        return Ranges(
            *(np.interp(self.thresholds, end, self.knots, -np.inf, np.inf) for end in (lowest, highest))
        )


def _coverage_at_least(covered: Any, group_of: Any) -> float:
    """Wilson's lower bound on the share covered, with as many rows as the groups are worth."""
    share, rows = covered.mean(), float(len(covered))
    if 0 < share < 1:
        clustered = np.square(np.bincount(group_of, covered - share)).sum()
        rows /= max(clustered / (rows * share * (1 - share)), 1)
    return float(wilson(share, rows, _MARGIN)[0])
