"""Statistics that can be subtracted and averaged across studies, and still have a paired interval.

A bake-off compares systems of one size. The claims also compare sizes, subsets and acoustic models, so they
need the resamples themselves. Any two sets of scores for the same speakers get the same resamples here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from experiments.studies.corpora import MISPRONOUNCED_UNDER

RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Statistic:
    draws: np.ndarray  # the observed value, then its value in each resample
    speakers: int

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def error(self) -> float:
        return float(np.nanstd(self.draws[1:], ddof=1) * np.sqrt(self.speakers / (self.speakers - 1)))

    def interval(self, alpha: float = 0.05) -> tuple[float, float]:
        reach = stats.t.ppf(1 - alpha / 2, self.speakers - 1) * self.error
        return self.value - reach, self.value + reach

    def __add__(self, other: "Statistic") -> "Statistic":
        if other.speakers != self.speakers:
            raise ValueError("Only statistics of the same speakers can be paired.")
        return Statistic(self.draws + other.draws, self.speakers)

    def __mul__(self, factor: float) -> "Statistic":
        return Statistic(self.draws * factor, self.speakers)

    def __sub__(self, other: "Statistic") -> "Statistic":
        return self + other * -1


class Agreement(NamedTuple):
    qwk: Statistic
    pearson: Statistic  # 0 for a system that gives everyone one score
    exact: Statistic
    p_miss: Statistic
    p_fa: Statistic
    pearson_raw: Statistic


class System(NamedTuple):
    model: str
    rule: str
    selection: str
    size: int


Measures = dict[System, Agreement]


def mean(statistics: Iterable[Statistic]) -> Statistic:
    first, *rest = statistics
    return sum(rest, first) * (1 / (1 + len(rest)))


def pooled(parts: Sequence[Agreement]) -> Agreement:
    """The mean over sets of scores that have no speaker in common."""
    return Agreement._make(
        Statistic(np.mean([part.draws for part in each], axis=0), sum(part.speakers for part in each))
        for each in zip(*parts, strict=True)
    )


def pooled_measures(parts: Sequence[Measures]) -> Measures:
    """Parts differ in how many rows are all their rows, so a size is the mean of those in its place."""
    measures = {}
    for systems in zip(*map(sorted, parts), strict=True):
        size = round(np.mean([system.size for system in systems]))
        each = [part[system] for part, system in zip(parts, systems, strict=True)]
        measures[systems[0]._replace(size=size)] = pooled(each)
    return measures


def agreement(
    human: Any,
    speaker: Any,
    scores: Any,
    raw: Any = None,
    among: Any = None,
    under: int = MISPRONOUNCED_UNDER,
) -> Agreement:
    """`scores` and `raw` are one column, or repeats by responses. `among` marks the responses that count."""
    code, names = pd.factorize(np.asarray(speaker), sort=True)
    human, scores = np.asarray(human, float), np.atleast_2d(np.asarray(scores, float))
    raw = scores if raw is None else np.atleast_2d(np.asarray(raw, float))
    counted = np.ones(len(human)) if among is None else np.asarray(among, float)
    weights = _resample_counts(len(names))

    def total(terms: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(code, row * counted) for row in np.atleast_2d(terms)]) @ weights

    def share(terms: np.ndarray, of: np.ndarray) -> np.ndarray:
        return total(terms) / np.where(of > 0, of, np.nan)

    n = total(np.ones(len(human)))
    human_mean = total(human) / n
    human_variance = total(human**2) / n - human_mean**2

    def kappa_and_r(machine: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = total(machine) / n
        variance, covariance = total(machine**2) / n - centre**2, total(machine * human) / n
        covariance -= centre * human_mean
        product = variance * human_variance
        return (
            2 * covariance / (variance + human_variance + (centre - human_mean) ** 2),
            covariance / np.sqrt(np.where(product > 1e-12, product, np.inf)),
        )

    wrong, flagged = human < under, scores < under
    by_repeat = (
        *kappa_and_r(scores),
        share(scores == human, n),
        share(wrong & ~flagged, total(wrong)),
        share(~wrong & flagged, total(~wrong)),
        kappa_and_r(raw)[1],
    )
    repeats = _resample_counts(len(scores), stream=1)
    return Agreement(*(Statistic((draws * repeats).mean(axis=0), len(names)) for draws in by_repeat))


def measure(result: Any, under: int = MISPRONOUNCED_UNDER) -> Measures:
    """Every system of a bake-off, from its predictions. A failed fit stops the study: none is left out."""
    failed = result.fits[result.fits["status"] != "ok"]
    if len(failed):
        raise RuntimeError(f"{len(failed)} fits failed:\n{failed.head().to_string()}")
    predictions, measures = result.predictions, {}
    response, speaker = (predictions[name].cat.codes.to_numpy() for name in ("id", "group"))
    name_order = predictions["group"].cat.categories.argsort().argsort()
    human, score, raw, repeat = (predictions[name].to_numpy() for name in ("human", "score", "raw", "repeat"))
    for key, rows in predictions.groupby(list(System._fields), observed=True).indices.items():
        rows = rows[np.lexsort((response[rows], repeat[rows]))].reshape(repeat[rows].max() + 1, -1)
        if (response[rows] != response[rows[0]]).any():
            raise RuntimeError(f"{key} lacks the scores of some fits.")
        system = System(*key)._replace(size=int(key[-1]))
        speakers = name_order[speaker[rows[0]]]
        measures[system] = agreement(human[rows[0]], speakers, score[rows], raw[rows], under=under)
    return measures


def sizes_of(measures: Measures) -> list[int]:
    return sorted({system.size for system in measures})


def columns(name: str, statistic: Statistic) -> dict[str, float]:
    low, high = statistic.interval()
    return {name: statistic.value, f"{name}_low": low, f"{name}_high": high}


@cache
def _resample_counts(units: int, stream: int = 0) -> np.ndarray:
    """Units by draws: how often each unit is taken. The first draw takes each once."""
    taken = np.random.default_rng([stream, units]).multinomial(units, np.full(units, 1 / units), RESAMPLES)
    return np.column_stack([np.ones(units), taken.T])
