"""Whether a system errs differently for different subgroups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from scoremodels.data.scale import MAX_LEVELS
from scoremodels.evaluation.agreement import Floats, Moments, ratio

Codes = NDArray[np.intp]  # 0, 1, 2... with none skipped


class Explained(NamedTuple):
    r2: float  # adjusted
    p: float  # the F test's, which takes responses as independent


def dsm(subgroup_sums: Floats, whole_sums: Floats) -> Floats:
    """A subgroup's mean of z(machine) - z(human), from sums of the whole set's `moment_terms`."""
    whole = Moments.from_sums(whole_sums)
    human, machine = ratio(subgroup_sums[1:3], subgroup_sums[0]) - ratio(whole_sums[1:3], whole_sums[0])
    return ratio(machine, whole.sample_sd(whole.var_machine)) - ratio(human, whole.sample_sd(whole.var_human))


def regression_measures(human: Floats, machine: Floats, subgroup: Codes) -> dict[str, Explained]:
    """The variance that subgroup explains in squared error, in error, and in error given the human score."""
    error, nothing = machine - human, np.zeros(len(human), dtype=np.intp)
    values, level = np.unique(human, return_inverse=True)
    if len(values) > MAX_LEVELS:  # a continuous human score: hold its twentieth fixed
        level = np.unique(
            np.searchsorted(np.quantile(human, np.arange(1, 20) / 20), human), return_inverse=True
        )[1]
    return {
        "accuracy": _explained(error**2, subgroup, nothing),
        "difference": _explained(error, subgroup, nothing),
        "conditional": _explained(error, subgroup, level),
    }


def _explained(outcome: Floats, added: Codes, given: Codes) -> Explained:
    """The gain in adjusted R2 from adding one factor to a regression on another.

    The normal equations come from the cross-table of the factors, so no matrix of dummies is built.
    """
    n, outcome = len(outcome), outcome - outcome.mean()
    n_added, n_given = int(added.max()) + 1, int(given.max()) + 1
    cross = np.bincount(added * n_given + given, minlength=n_added * n_given).reshape(n_added, n_given)
    within = _demeaned(outcome, added)
    normal = np.diag(cross.sum(axis=0)) - (cross / cross.sum(axis=1, keepdims=True)).T @ cross
    spread, axes = np.linalg.eigh(normal)
    kept = spread > 1e-12 * n
    along = axes[:, kept].T @ np.bincount(given, within)
    full, full_df = max(within @ within - (along**2 / spread[kept]).sum(), 0), n - n_added - kept.sum()
    base, base_df = (_demeaned(outcome, given) ** 2).sum(), n - n_given
    total = outcome @ outcome
    if total <= 1e-20 * n:
        return Explained(np.nan, np.nan)
    gain = (ratio(base, base_df) - ratio(full, full_df)) / ratio(total, n - 1)
    statistic = ratio(ratio(max(base - full, 0), base_df - full_df), ratio(full, full_df))
    return Explained(float(gain), float(fdtrc(base_df - full_df, full_df, statistic)))


def _demeaned(outcome: Floats, factor: Codes) -> Floats:
    return outcome - (np.bincount(factor, outcome) / np.bincount(factor))[factor]
