"""The reference score from several ratings. Rows are responses, and NaN is a rating not given."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.rows import Log
from scoremodels.data.scale import Scale
from scoremodels.errors import counted

Values = NDArray[np.float64]


def _earliest(ratings: Values, count: int) -> Values:
    """Each response's first `count` ratings, skipping those not given."""
    padded = np.hstack([ratings, np.full((len(ratings), count), np.nan)])
    return np.take_along_axis(padded, np.argsort(np.isnan(padded), axis=1, kind="stable")[:, :count], axis=1)


def _discrepant(first: Values, second: Values) -> NDArray[np.bool_]:
    return np.abs(first - second).round(9) > 1


def _adjudicated(ratings: Values) -> Values:
    """Chen (2012): the first rating, or the third where the first two differ by more than one."""
    first, second, third = _earliest(ratings, 3).T
    return np.where(_discrepant(first, second) & np.isfinite(third), third, first)


def _vote(ratings: Values) -> Values:
    """Chen & Jang (2015): the commonest rating, or the mean of all on a tie."""
    votes = np.column_stack([(ratings == rating[:, None]).sum(axis=1) for rating in ratings.T])
    most = votes.max(axis=1)
    tied = (votes == most[:, None]).sum(axis=1) > most
    return np.where(tied, np.nanmean(ratings, axis=1), ratings[np.arange(len(ratings)), votes.argmax(axis=1)])


METHODS: dict[str, Callable[[Values], Values]] = {
    "first": lambda ratings: _earliest(ratings, 1)[:, 0],
    "mean": lambda ratings: np.nanmean(ratings, axis=1),
    "median": lambda ratings: np.nanmedian(ratings, axis=1),
    "adjudicated": _adjudicated,
    "vote": _vote,
}


def resolve(raters: pd.DataFrame, method: str, scale: Scale | None, log: Log) -> Values:
    """One score per response, at the nearest level of `scale` if there is one. Each row needs a rating."""
    ratings = raters.to_numpy(float)
    scores = METHODS[method](ratings)
    log.notes.append(f"The reference score is resolved from {counted(raters.shape[1], 'rating')}: {method}.")
    if method == "adjudicated":
        first, second, third = _earliest(ratings, 3).T
        if unsettled := int((_discrepant(first, second) & np.isnan(third)).sum()):
            log.warnings.append(
                f"In {counted(unsettled, 'response')}, two ratings differ by more than one and there is no "
                "third. The first rating stands."
            )
    if scale is None:
        return scores
    if between := int(np.isnan(scale.lookup(scores)).sum()):
        log.notes.append(
            f"{counted(between, 'resolved score')} fell between levels and went to the nearest, halves up."
        )
    return scale.round(scores)


def contributors(raters: pd.DataFrame, method: str) -> tuple[str, ...]:
    """The columns that a method draws on."""
    if method != "first":
        return tuple(raters.columns)
    return tuple(raters.columns[np.unique(raters.dropna(how="all").notna().to_numpy().argmax(axis=1))])


def find_method(human: Values, raters: pd.DataFrame, scale: Scale) -> tuple[tuple[str, ...], str | None]:
    """The raters and the method that reproduce a given score on every rated row, if any do."""
    rated = raters.notna().any(axis=1).to_numpy()
    human, ratings = human[rated], raters.to_numpy(float)[rated]
    for name, rating in zip(raters.columns, ratings.T, strict=True):
        if rated.any() and np.array_equal(rating, human):
            return (name,), "first"
    if rated.any() and raters.shape[1] > 1:
        candidates = {method: combine(ratings) for method, combine in METHODS.items()}
        # Failing an exact match, a programme may have kept two decimals, or rounded halves its own way.
        for rounded in (False, True):
            for method, scores in candidates.items():
                slack = np.abs(scale.round(scores) - scores) + 0.0051 if rounded else 1e-9
                if (np.abs(human - scores) <= slack).all():
                    return contributors(raters, method), method
    return (), None
