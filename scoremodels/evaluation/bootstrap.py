"""Intervals and paired tests that resample whole groups, and training repeats with them.

A statistic travels as *draws*: an array whose last axis holds the observed value and then its value in each
resample. All statistics from one `Bootstrap` share their resamples, so a paired difference is a subtraction.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

from scoremodels.evaluation.agreement import Floats, Moments, effective_size, moment_terms, ratio, weighted

Value = TypeVar("Value")

RESAMPLES = 1000
# More groups than this are dealt at random into this many blocks. Blocks are as independent as groups are,
# so the standard error keeps its meaning while its cost stops growing.
MAX_BLOCKS = 500
# With fewer groups, tests reject too often for any verdict to be safe.
SAFE_GROUPS = 10
# A statistic that takes no weights is given about this many rows, each repeated as its weight asks.
_REPEATED_ROWS = 5000


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return interval_columns(name, *self)


def interval_columns(name: str, value: Value, low: Value, high: Value) -> dict[str, Value]:
    return {name: value, f"{name}_low": low, f"{name}_high": high}


class Bootstrap:
    """Resamples of `n` responses: by `groups`, or by response where there are none.

    With sampling `weights`, every sum is weighted. They are kept with a mean of 1, or as None if all equal.
    """

    def __init__(
        self,
        n: int,
        groups: ArrayLike | None = None,
        seed: int = 0,
        resamples: int = RESAMPLES,
        weights: Floats | None = None,
    ) -> None:
        self.seed = seed
        self.group_of = np.arange(n) if groups is None else pd.factorize(np.asarray(groups), sort=True)[0]
        self.n_groups = int(self.group_of.max()) + 1
        self.n_blocks = min(self.n_groups, MAX_BLOCKS)
        random = np.random.default_rng([seed, 0])
        self.block_of = (random.permutation(self.n_groups) % self.n_blocks)[self.group_of]
        self._counts = _resample_counts(self.n_blocks, resamples, random)
        self._repeat_counts: dict[int, Floats] = {}
        self._weigh(None if weights is None or np.ptp(weights) == 0 else weights / weights.mean())

    def _weigh(self, weights: Floats | None) -> None:
        self.weights, self._filled_blocks = weights, np.count_nonzero(np.bincount(self.block_of))
        # Unequal weights leave a few blocks to decide the standard error, so Student's t counts fewer.
        sizes = [effective_size(np.bincount(self.block_of, each)) for each in (self.weights, None)]
        self._efficiency = min(sizes[0] / sizes[1], 1)
        self.effective_blocks = int(self.effective(self.n_blocks))

    def restricted(self, rows: NDArray[np.intp]) -> "Bootstrap":
        """The same resamples, for these responses alone."""
        other = copy(self)
        other.group_of, other.block_of = self.group_of[rows], self.block_of[rows]
        other.weights = self.weights_of(rows)
        return other

    def effective(self, n_groups: ArrayLike) -> NDArray[np.intp]:
        """How many equally weighted blocks a statistic of so many groups rests on."""
        blocks = np.minimum(n_groups, self._filled_blocks)
        return np.maximum(np.rint(blocks * self._efficiency), np.minimum(blocks, 2)).astype(np.intp)

    def weights_of(self, rows: NDArray[np.intp] | NDArray[np.bool_] | None = None) -> Floats | None:
        """The sampling weights of some responses, for a statistic that is not resampled."""
        return self.weights if self.weights is None or rows is None else self.weights[rows]

    def sums(self, terms: Iterable[Floats], rows: NDArray[np.intp] | None = None) -> Floats:
        """Draws of each term's sum, as terms by draws. `rows` gives the response behind each entry."""
        return self.resampled(self.block_sums(terms, rows))

    def block_sums(self, terms: Iterable[Floats], rows: NDArray[np.intp] | None = None) -> Floats:
        blocks = self.block_of if rows is None else self.block_of[rows]
        weights = self.weights_of(rows)
        return np.array([np.bincount(blocks, weighted(term, weights), self.n_blocks) for term in terms])

    def resampled(self, block_sums: Floats) -> Floats:
        """Draws in place of the last axis. One large product is several times faster than many small."""
        return (block_sums.reshape(-1, self.n_blocks) @ self._counts).reshape(*block_sums.shape[:-1], -1)

    def rows_of(self, draw: int) -> NDArray[np.intp]:
        """The responses of one resample, for a statistic that does not follow from sums."""
        taken, n = self._counts[self.block_of, draw], len(self.block_of)
        if self.weights is not None:
            taken = np.diff(np.rint(np.cumsum(taken * self.weights) * max(_REPEATED_ROWS / n, 1)), prepend=0)
        return np.repeat(np.arange(n), taken.astype(np.intp))

    def moments(self, human: Floats, machine: Floats, rows: NDArray[np.intp] | None = None) -> Moments:
        return Moments.from_sums(self.sums(moment_terms(human, machine), rows))

    def over_repeats(self, draws: Sequence[Floats], repeats: Sequence[int], n_repeats: int) -> Floats:
        """The mean over repeats, themselves resampled. Those absent or undefined take no part."""
        if len(draws) == 1:
            return draws[0]
        if n_repeats not in self._repeat_counts:
            random = np.random.default_rng([self.seed, n_repeats])
            self._repeat_counts[n_repeats] = _resample_counts(n_repeats, self._counts.shape[1] - 1, random)
        stacked = np.stack(draws, axis=-2)
        weights, undefined = self._repeat_counts[n_repeats][list(repeats)], np.isnan(stacked)
        if not undefined.any():
            return ratio(np.einsum("...rd,rd->...d", stacked, weights), weights.sum(axis=0))
        weights = weights * ~undefined
        return ratio(np.where(weights > 0, stacked * weights, 0).sum(axis=-2), weights.sum(axis=-2))

    def estimate(
        self, draws: Floats, bounds: tuple[float, float] | None = None, n_groups: int | None = None
    ) -> Estimate:
        """The value, plus and minus t standard errors.

        With `bounds` the interval is symmetric on the logit scale between them (Fisher's z, for -1 and 1),
        so that it stays inside. `n_groups` counts the groups behind a statistic of only some responses.
        """
        value, blocks = float(draws[0]), int(self.effective(n_groups or self.n_blocks))
        reach = float(stdtrit(blocks - 1, 0.975) * standard_error(draws, blocks))
        if bounds is None or not bounds[0] < value < bounds[1]:
            return Estimate(value, value - reach, value + reach)
        middle, half = (bounds[0] + bounds[1]) / 2, (bounds[1] - bounds[0]) / 2
        unit = (value - middle) / half
        ends = np.tanh(np.arctanh(unit) + np.array([-1, 1]) * reach / half / (1 - unit**2))
        return Estimate(value, *(middle + half * ends).tolist())

    def test(self, differences: Floats) -> Floats:
        """From draws of differences, a last axis of the difference, its interval, and p by Student's t."""
        blocks = self.effective_blocks
        value, error = differences[..., 0], standard_error(differences, blocks)
        value = np.where(np.abs(value) < 1e-12, 0.0, value)  # equal systems differ by rounding alone
        reach = stdtrit(blocks - 1, 0.975) * error
        p = 2 * stdtr(blocks - 1, -np.abs(value) / np.maximum(error, 1e-100))
        return np.stack([value, value - reach, value + reach, p], axis=-1)


def _resample_counts(units: int, resamples: int, random: np.random.Generator) -> Floats:
    """Units by draws: how often each unit is taken. The first draw takes each once."""
    taken = random.integers(units, size=(resamples, units)) + units * np.arange(resamples)[:, None]
    counts = np.bincount(taken.ravel(), minlength=resamples * units).reshape(resamples, units)
    return np.vstack([np.ones(units), counts], dtype=float).T.copy()


def standard_error(draws: Floats, blocks: int) -> Floats:
    """The spread of the resamples where the statistic is defined, corrected for few blocks."""
    defined = ~np.isnan(draws[..., 1:])
    count = defined.sum(axis=-1)
    shifts = np.where(defined, draws[..., 1:] - draws[..., :1], 0)
    variance = ratio((shifts**2).sum(axis=-1) - ratio(shifts.sum(axis=-1) ** 2, count), count - 1)
    return np.sqrt(np.maximum(variance, 0) * ratio(blocks, blocks - 1))
