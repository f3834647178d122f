"""From phones to words and utterances: the paper's four conversions, and two more ways to pool."""

from collections.abc import Mapping

import numpy as np

from scorefeatures.align import Alignment


def group_mean(
    values: np.ndarray, group: np.ndarray, groups: int, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """The weighted mean of each group's known values, or NaN where it has none."""
    unknown = np.isnan(values)
    weights, values = np.where(unknown, 0.0, weights), np.where(unknown, 0.0, values)
    total = np.bincount(group, weights, groups)
    return np.bincount(group, weights * values, groups) / np.where(total > 0, total, np.nan)


def group_min(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    lowest = np.full(groups, np.nan)
    np.fmin.at(lowest, group, values)
    return lowest


def known_mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def convert(
    scores: Mapping[str, np.ndarray], alignment: Alignment, group: np.ndarray, groups: int
) -> dict[str, np.ndarray]:
    """Each score under each conversion, for groups of phones."""
    vowel = alignment.vowel
    weights = {
        "average": np.ones(len(vowel)),
        "vowels": vowel,
        "consonants": ~vowel,
        "weighted": alignment.seconds,
    }
    values = np.array(list(scores.values())).T
    converted = {}
    for conversion, weight in weights.items():
        sums, total = np.zeros((groups, len(scores))), np.bincount(group, weight, groups)
        np.add.at(sums, group, values * weight[:, None])
        converted[conversion] = sums.T / np.where(total > 0, total, np.nan)
    return {f"{name}_{c}": converted[c][i] for i, name in enumerate(scores) for c in weights}


def extremes(scores: Mapping[str, np.ndarray], group: np.ndarray, groups: int) -> dict[str, np.ndarray]:
    """The lowest value and the spread of each score: one bad phone can spoil a word."""
    columns = {}
    for name, values in scores.items():
        deviations = values - group_mean(values, group, groups)[group]
        columns[f"{name}_min"] = group_min(values, group, groups)
        columns[f"{name}_sd"] = np.sqrt(group_mean(deviations**2, group, groups))
    return columns
