"""The reference score from several ratings. Rows are responses, and NaN is a rating not given."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.rows import Log
from scoremodels.data.scale import Scale
from scoremodels.errors import counted

Values = NDArray[np.float64]

# A programme overrules its own method now and then. The method still counts as the score's source if it
# gives these shares of all scores, and of the scores of responses on which the raters differ.
_NEARLY_ALL, _MOST_DISPUTED = 0.95, 0.85
_FEWEST_DISPUTED = 20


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


def usual_count(ratings: Values) -> int:
    """How many ratings a sum holds: the commonest number among responses with more than one."""
    count = np.isfinite(ratings).sum(axis=1)
    return int(np.bincount(count[count > 1], minlength=2).argmax()) or 1


def _sum(ratings: Values) -> Values:
    """Prorated, so that a missing rating does not halve a score."""
    return (np.nanmean(ratings, axis=1) * usual_count(ratings)).round(9)


METHODS: dict[str, Callable[[Values], Values]] = {
    "first": lambda ratings: _earliest(ratings, 1)[:, 0],
    "mean": lambda ratings: np.nanmean(ratings, axis=1),
    "median": lambda ratings: np.nanmedian(ratings, axis=1),
    "adjudicated": _adjudicated,
    "vote": _vote,
    "sum": _sum,
}
# Methods that a given score may also turn out to follow.
_RECOGNISED = METHODS | {
    "highest": lambda ratings: np.nanmax(ratings, axis=1),
    "lowest": lambda ratings: np.nanmin(ratings, axis=1),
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
    if method == "sum":
        usual = usual_count(ratings)
        if prorated := int((np.isfinite(ratings).sum(axis=1) != usual).sum()):
            log.warnings.append(
                f"The score is the sum of {usual} ratings. For {counted(prorated, 'response')} with fewer or "
                f"more, it is {usual} times their mean."
            )
    if scale is None:
        return scores
    if between := int(np.isnan(scale.lookup(scores)).sum()):
        log.notes.append(
            f"{counted(between, 'resolved score')} fell between levels and went to the nearest, halves up."
        )
    return scale.round(scores)


def possible_sums(raters: pd.DataFrame) -> Values:
    """Each response's sum, at the step of the ratings, so that a prorated one adds no level to a scale."""
    ratings = raters.to_numpy(float)
    given = np.unique(ratings[np.isfinite(ratings)].round(9))
    step = np.diff(given).min() if len(given) > 1 else 1
    sums, lowest = _sum(ratings), given[0] * usual_count(ratings)
    stepped = lowest + np.floor((sums - lowest) / step + 0.5) * step
    return np.where(np.isfinite(ratings).sum(axis=1) == usual_count(ratings), sums, stepped)


def contributors(raters: pd.DataFrame, method: str) -> tuple[str, ...]:
    """The columns that a method draws on."""
    if method != "first":
        return tuple(raters.columns)
    return tuple(raters.columns[np.unique(raters.dropna(how="all").notna().to_numpy().argmax(axis=1))])


def unrounded(human: Values, ratings: Values, method: str) -> Values:
    """The centre of the ratings that each score stands for. One rating, or a sum, is its own."""
    if method in ("first", "adjudicated", "sum") or not len(human):
        return human
    return METHODS[method if method in METHODS else "mean"](ratings)


def differ_in_scale(human: Values, ratings: Values) -> bool:
    """Whether one spans far more than the other, and not through a few odd scores."""
    response, _ = np.nonzero(np.isfinite(ratings))
    if not len(response):
        return False
    narrow, wide = sorted([human[response], ratings[np.isfinite(ratings)]], key=np.ptp)
    step = np.diff(np.unique(wide.round(9))).min(initial=np.inf)
    beyond = (wide < narrow.min() - step) | (wide > narrow.max() + step)
    return bool(np.ptp(wide) >= 1.8 * np.ptp(narrow) > 0 and beyond.sum() >= max(10, 0.05 * len(wide)))


def is_sum(human: Values, ratings: Values) -> bool:
    """Whether nearly every score with several ratings is their sum."""
    several = (np.isfinite(ratings).sum(axis=1) > 1) & np.isfinite(human) & (human != 0)
    if not several.any():
        return False
    return bool(np.isclose(human[several], _sum(ratings[several])).mean() >= _NEARLY_ALL)


def find_method(human: Values, raters: pd.DataFrame, scale: Scale) -> tuple[tuple[str, ...], str | None]:
    """The raters and the method that reproduce a given score, if any do."""
    rated = raters.notna().any(axis=1).to_numpy()
    human, ratings = human[rated], raters.to_numpy(float)[rated]
    for name, rating in zip(raters.columns, ratings.T, strict=True):
        if rated.any() and np.array_equal(rating, human):
            return (name,), "first"
    if not rated.any() or raters.shape[1] < 2:
        return (), None
    candidates = {method: combine(ratings) for method, combine in _RECOGNISED.items()}
    method = "sum" if is_sum(human, ratings) else _matching_method(human, candidates, scale)
    method = method or _nearly_matching_method(human, ratings, candidates, scale)
    return (contributors(raters, method), method) if method else ((), None)


def _matching_method(human: Values, candidates: dict[str, Values], scale: Scale) -> str | None:
    for method in METHODS:
        if (np.abs(human - candidates[method]) <= 1e-9).all():
            return method
    # Failing an exact match, a programme may have kept two decimals, or rounded halves its own way.
    for method, scores in candidates.items():
        if (
            method != "sum"
            and (np.abs(human - scores) <= np.abs(scale.round(scores) - scores) + 0.0051).all()
        ):
            return method
    return None


def _nearly_matching_method(
    human: Values, ratings: Values, candidates: dict[str, Values], scale: Scale
) -> str | None:
    disputed = np.nanmax(ratings, axis=1) > np.nanmin(ratings, axis=1)
    if disputed.sum() < _FEWEST_DISPUTED:
        return None
    agreed = {method: np.abs(human - scale.round(scores)) <= 0.0051 for method, scores in candidates.items()}
    best = max(agreed, key=lambda method: agreed[method].mean())
    if agreed[best].mean() >= _NEARLY_ALL and agreed[best][disputed].mean() >= _MOST_DISPUTED:
        return best
    return None
