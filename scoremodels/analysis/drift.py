"""Tests of whether a batch differs from the training rows. Both are samples, and both come in groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, stdtr, stdtrit

from scoremodels.data.folds import group_numbers
from scoremodels.evaluation.agreement import Floats, ratio
from scoremodels.evaluation.bootstrap import interval_columns
from scoremodels.evaluation.significance import holm
from scoremodels.grader.summaries import Averages, Summaries, distances_from, wilson

SCORE = "score"


class Check(NamedTuple):
    chance: float  # its part of the 5% chance of any false alarm
    smallest: float  # a smaller change raises no alarm, however sure


CHECKS = {
    "shift": Check(0.025, 0.1),  # in training SDs
    "spread": Check(0.005, 0.1),  # as a share of the training spread
    "empty": Check(0.005, 0.01),  # as a share of the rows
    "far": Check(0.005, 0.01),
    "agreement": Check(0.01, 0.02),  # in QWK
}


def measure_drift(
    training: Summaries,
    usual_range: Floats,
    names: Sequence[str],
    features: Floats,
    score: Floats,
    groups: Any = None,
) -> pd.DataFrame:
    """A row per feature and one for the score: each change, its 95% interval, and its uncorrected p."""
    columns, group_of = [*features.T, score], group_numbers(groups, len(score))
    low, high = np.column_stack([usual_range, [-np.inf, np.inf]])
    # One wild value would swell the standard error and hide a shift in all the rest.
    tamed = [np.clip(*parts) for parts in zip(columns, low, high, strict=True)]
    # A feature that never varied has no SD to measure a shift in, so any other value is far from it.
    constant = np.where(training.distances.mean == 0, training.medians, np.nan)
    is_far = (
        (np.abs(column - inside) > 0) | (np.abs(column - only) > 1e-6 * np.abs(only))
        for column, inside, only in zip(columns, tamed, constant, strict=True)
    )
    sides = _Sides(training.grouped, groups is not None)

    shift = sides.means(training.values, Averages.of(tamed, group_of))
    spread = sides.means(training.distances, Averages.of(distances_from(training.medians, tamed), group_of))
    empties = Averages.of((np.isnan(column).astype(float) for column in columns), group_of)
    empty = sides.shares(training.empties, empties)
    far = Averages.of((column.astype(float) for column in is_far), group_of)
    none = np.zeros(len(columns))
    never_far = replace(training.empties, mean=none, design_effect=none + 1)
    return pd.DataFrame(
        {
            "subject": [*names, SCORE],
            "training_mean": training.values.mean,
            "training_sd": training.values.sd,
            "mean": Averages.of(columns, group_of).mean,
            **interval_columns("shift", *ratio(shift[:3], training.values.sd)),
            "shift_p": shift[3],
            **interval_columns("spread", *np.maximum(ratio(spread[:3], training.distances.mean), -1)),
            "spread_p": np.where(training.distances.mean > 0, spread[3], np.nan),
            "training_empty": training.empties.mean,
            **interval_columns("empty", *empty[:3]),
            "empty_p": empty[3],
            "far": far.mean,
            "far_p": sides.shares(never_far, far)[3],
        }
    )


def judge(drift: pd.DataFrame) -> pd.DataFrame:
    """Add `drifted` and its `cause`, with every p corrected for all the tests of its kind in the table."""
    drift, causes = drift.copy(), {}
    for name in ("shift", "spread", "empty", "far"):
        drift[f"{name}_p"], causes[name] = alarms(name, drift[name], drift[f"{name}_p"])
    causes["spread"] &= ~causes["shift"]  # a shift moves values away from the old median too
    found = pd.DataFrame(causes)
    return drift.assign(
        drifted=found.any(axis=1).to_numpy(),
        cause=[", ".join(found.columns[row]) for row in found.to_numpy()],
    )


def alarms(check: str, sizes: Any, p_values: Any) -> tuple[Floats, Any]:
    """Corrected p-values, on which 0.05 is the line whatever the check, and which of them raise an alarm."""
    chance, smallest = CHECKS[check]
    corrected = np.minimum(holm(p_values) * 0.05 / chance, 1)
    return corrected, (corrected < 0.05) & (np.abs(np.asarray(sizes)) >= smallest)


def welch(difference: Any, variances: tuple[Any, Any], groups: tuple[Any, Any]) -> Floats:
    """The difference between two samples, the ends of its 95% interval, and its two-sided p."""
    variance = variances[0] + variances[1]
    doubt = sum(ratio(part**2, count - 1) for part, count in zip(variances, groups, strict=True))
    freedom, error = ratio(variance**2, doubt), np.sqrt(variance)
    reach = stdtrit(freedom, 0.975) * error
    p = 2 * stdtr(freedom, -np.abs(ratio(difference, error)))
    return np.array([difference, difference - reach, difference + reach, p])


class _Sides(NamedTuple):
    """A side whose groups are unknown is taken to be as clustered as the other."""

    training_grouped: bool
    batch_grouped: bool

    def means(self, training: Averages, batch: Averages) -> Floats:
        before, now = self._design_effects(training, batch)
        # A small batch that lacks a skewed feature's rare values would look far too sure of itself.
        expected = training.sd**2 * np.maximum(
            training.design_effect_at(batch.group_size), self._lent(training)
        )
        variances = (
            ratio(training.sd**2 * before, training.rows),
            ratio(np.maximum(batch.sd**2 * now, expected), batch.rows),
        )
        result = welch(batch.mean - training.mean, variances, (training.groups, batch.groups))
        return np.where(training.sd > 1e-12 * np.abs(training.mean), result, np.nan)

    def shares(self, training: Averages, batch: Averages) -> Floats:
        """Shares may be tiny: Newcombe's interval, and a binomial test of which side the cases are on."""
        before, now = self._design_effects(training, batch)
        # Cases too rare to have been seen on one side may still come in whole groups.
        old_rows = training.rows / np.maximum(before, batch.design_effect_at(training.group_size))
        new_rows = batch.rows / np.maximum(now, training.design_effect_at(batch.group_size))
        old_below, old_above = wilson(training.mean, old_rows) - training.mean
        new_below, new_above = wilson(batch.mean, new_rows) - batch.mean
        change = batch.mean - training.mean
        old, new, side = training.mean * old_rows, batch.mean * new_rows, new_rows / (old_rows + new_rows)
        one_sided = np.where(change > 0, betainc(new, old + 1, side), betainc(old, new + 1, 1 - side))
        p = np.where(old + new > 0, np.minimum(2 * one_sided, 1), np.nan)
        return np.array(
            [change, change - np.hypot(new_below, old_above), change + np.hypot(new_above, old_below), p]
        )

    def _design_effects(self, training: Averages, batch: Averages) -> tuple[Floats, Floats]:
        before = training.design_effect if self.training_grouped else batch.design_effect
        return before, np.maximum(batch.design_effect, self._lent(training))

    def _lent(self, training: Averages) -> Floats:
        return np.ones(len(training.mean)) if self.batch_grouped else training.design_effect
