"""What a grader remembers of its training rows so as to notice a change: averages, and never a response."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.folds import group_numbers
from scoremodels.data.scale import Scale
from scoremodels.evaluation.agreement import Floats, ratio, sample_sd
from scoremodels.scorers.columns import middle


@dataclass(frozen=True, eq=False)
class Averages:
    """The means of some columns, with what their standard errors need. Empty cells take no part."""

    mean: Floats
    sd: Floats
    rows: Floats
    groups: Floats
    group_size: Floats  # of the average row's group
    design_effect: Floats  # how many times the groups inflate the mean's variance; at least 1

    @classmethod
    def of(cls, columns: Iterable[Floats], group_of: NDArray[np.intp]) -> "Averages":
        return cls(*np.array([_average(column, group_of) for column in columns]).T)

    def design_effect_at(self, group_size: Floats) -> Floats:
        """Of a sample whose groups are as alike as these, but of another size."""
        alike = np.nan_to_num(ratio(self.design_effect - 1, self.group_size - 1))
        return 1 + np.minimum(alike, 1) * (group_size - 1)


@dataclass(frozen=True, eq=False)
class Summaries:
    """Each array has an entry per feature, and a last one for the machine's score."""

    grouped: bool
    level_shares: Floats  # of the machine's scores
    medians: Floats
    values: Averages
    distances: Averages  # from the medians
    empties: Averages  # 1 for an empty cell, else 0


def summarise(features: Floats, score: Floats, scale: Scale, groups: Any = None) -> Summaries:
    columns, group_of = [*features.T, score], group_numbers(groups, len(score))
    medians = np.array([_median(column) for column in columns])
    return Summaries(
        grouped=groups is not None,
        level_shares=np.bincount(scale.nearest(score), minlength=len(scale)) / len(score),
        medians=medians,
        values=Averages.of(columns, group_of),
        distances=Averages.of(distances_from(medians, columns), group_of),
        empties=Averages.of((np.isnan(column).astype(float) for column in columns), group_of),
    )


def distances_from(medians: Floats, columns: Iterable[Floats]) -> Iterable[Floats]:
    return (np.abs(column - median) for column, median in zip(columns, medians, strict=True))


def wilson(share: Any, rows: Any, z: float = 1.96) -> Floats:
    """The two ends of a share's interval. statsmodels has it too, but would slow every fit by its import."""
    pull = z**2 / rows
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.array([share + pull / 2 - half, share + pull / 2 + half]) / (1 + pull)


def _median(column: Floats) -> float:
    cells = column[~np.isnan(column)]
    return middle(cells) if len(cells) else np.nan


def _average(column: Floats, group_of: NDArray[np.intp]) -> tuple[float, ...]:
    present = ~np.isnan(column)
    cells, group_of = column[present], group_of[present]
    if not len(cells):
        return np.nan, np.nan, 0, 0, 1, 1
    rows, mean, sd, sizes = len(cells), cells.mean(), sample_sd(cells), np.bincount(group_of)
    groups, group_size = int(np.count_nonzero(sizes)), float(sizes @ sizes / rows)
    if groups == 1 or sd == 0:
        return mean, sd, rows, groups, group_size, 1
    # Each group's sum is measured from the mean of the others, or a large group would hide its own pull.
    sums = np.bincount(group_of, cells - mean)
    clustered = (sums**2 / (1 - sizes / rows)).sum()
    return mean, sd, rows, groups, group_size, max(clustered / (rows * sd**2), 1)
