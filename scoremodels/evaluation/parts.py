"""Statistics of every part of the responses at once, and verdicts that allow for how many there are."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from scoremodels.evaluation.agreement import Floats, Moments, ratio, weighted
from scoremodels.evaluation.bootstrap import Bootstrap, interval_columns, standard_error

Codes = NDArray[np.intp]  # 0, 1, 2... with none skipped


def part_sums(
    bootstrap: Bootstrap, terms: Iterable[Floats], part_of: Codes, n_parts: int, rows: Codes | None = None
) -> Floats:
    """Draws of each term's sum in each part, as terms by parts by draws."""
    blocks = bootstrap.block_of if rows is None else bootstrap.block_of[rows]
    cell, shape = part_of * bootstrap.n_blocks + blocks, (n_parts, bootstrap.n_blocks)
    weights = bootstrap.weights_of(rows)
    sums = [np.bincount(cell, weighted(term, weights), shape[0] * shape[1]) for term in terms]
    return bootstrap.resampled(np.reshape(sums, (-1, *shape)))


def part_means(values: Floats, part_of: Codes, weights: Floats | None = None) -> Floats:
    return ratio(np.bincount(part_of, weighted(values, weights)), np.bincount(part_of, weights))


def centred_within(values: Floats, part_of: Codes, weights: Floats | None = None) -> Floats:
    return values - part_means(values, part_of, weights)[part_of]


def groups_by_part(group_of: Codes, part_of: Codes) -> tuple[Codes, Codes]:
    """For each part, the number of groups with a response in it, and with a response outside it."""
    n_parts = int(part_of.max()) + 1
    group, part = np.divmod(np.unique(group_of * n_parts + part_of), n_parts)
    parts_of_group = np.bincount(group)
    wholly_inside = np.bincount(part[parts_of_group[group] == 1], minlength=n_parts)
    return np.bincount(part, minlength=n_parts), np.count_nonzero(parts_of_group) - wholly_inside


def moments_within(
    bootstrap: Bootstrap, human: Floats, machine: Floats, part_of: Codes, rows: Codes | None = None
) -> Moments:
    """Moments about each part's own means, so that telling the parts apart earns no credit.

    `gap` is the root of what squared error is left over, so QWK pays for a shift in any part.
    """
    size, weights = np.bincount(part_of)[part_of], bootstrap.weights_of(rows)
    counts = (size > 1).astype(float)
    # Centring takes one response's worth of variance from each part, and this gives it back.
    h, m = (
        centred_within(scores, part_of, weights) * np.sqrt(size / np.maximum(size - 1, 1))
        for scores in (human, machine)
    )
    sums = bootstrap.sums([counts, h * h, m * m, h * m, counts * (machine - human) ** 2], rows)
    var_human, var_machine, cov, mse = ratio(sums[1:], sums[0])
    gap = np.sqrt(np.maximum(mse - (var_human + var_machine - 2 * cov), 0))
    return Moments(sums[0], gap, var_human, var_machine, cov)


class Estimates(NamedTuple):
    """Values with their standard errors and degrees of freedom. The fields share any shape."""

    value: Floats
    error: Floats
    freedom: Floats

    @classmethod
    def of(cls, bootstrap: Bootstrap, draws: Floats, n_groups: Codes) -> "Estimates":
        """From draws that have one part, resting on `n_groups` groups, in each row."""
        blocks = bootstrap.effective(n_groups)
        # The correction for few blocks is each part's own, where `standard_error` takes one for all.
        correction = ratio(blocks, blocks - 1) / ratio(bootstrap.n_blocks, bootstrap.n_blocks - 1)
        error = standard_error(draws, bootstrap.n_blocks) * np.sqrt(correction)
        return cls(draws[..., 0], error, (blocks - 1).astype(float))

    def interval(self, alpha: float = 0.05) -> tuple[Floats, Floats]:
        reach = stdtrit(self.freedom, 1 - alpha / 2) * self.error
        return self.value - reach, self.value + reach

    def correlation_interval(self) -> tuple[Floats, Floats]:
        """Symmetric on Fisher's z, so that it stays between -1 and 1."""
        inside = np.abs(self.value) < 1
        value = np.where(inside, self.value, 0)
        on_z = Estimates(np.arctanh(value), self.error / (1 - value**2), self.freedom).interval()
        low, high = np.where(inside, np.tanh(on_z), self.interval())
        return low, high

    def columns(self, name: str, correlation: bool = False) -> dict[str, Floats]:
        """The values and their 95% intervals, as the columns `name`, `name_low` and `name_high`."""
        low, high = self.correlation_interval() if correlation else self.interval()
        return interval_columns(name, self.value, low, high)

    @property
    def p_below(self) -> Floats:
        """The one-sided p for a value under 0."""
        value = np.where(np.abs(self.value) < 1e-12, 0.0, self.value)  # equal but for rounding
        return stdtr(self.freedom, value / np.maximum(self.error, 1e-100))
