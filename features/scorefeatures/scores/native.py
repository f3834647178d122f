"""How native speakers score, per biphone: the yardstick of the distribution and rank-ratio scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scorefeatures.lexicon import Word, without_stress

MEASURES = ("hmmLike", "hmmLPst", "hmmPost", "logDuration", "margin", "gop")
MIN_EXAMPLES = 10


@dataclass(frozen=True)
class NativeStatistics:
    """Every array is indexed by right-hand phone (silence included), then phone (silence left out)."""

    log_prior: np.ndarray
    mean: dict[str, np.ndarray]
    sd: dict[str, np.ndarray]
    rank_a: np.ndarray
    rank_b: np.ndarray


def biphone_priors(phones: Sequence[str], prompts: Iterable[Sequence[Word]]) -> np.ndarray:
    """log P(phone | right-hand phone) in some texts, smoothed towards the phones' overall frequencies."""
    index = {phone: i for i, phone in enumerate(phones)}
    counts = np.zeros((len(phones), len(phones) - 1))
    for words in prompts:
        said = [index[without_stress(p)] for word in words for way in word.pronunciations[:1] for p in way]
        np.add.at(counts, ([*said[1:], len(phones) - 1], said), 1)
    overall = counts.sum(axis=0) + 1
    counts += overall / overall.mean()
    return np.log(counts / counts.sum(axis=1, keepdims=True))


def native_statistics(rows: pd.DataFrame, log_prior: np.ndarray) -> NativeStatistics:
    """Summarise native phones, given as `right`, `phone`, `rho` and the MEASURES.

    A biphone with few examples or no variance takes its monophone's figures, and such a phone those of all.
    """

    def per_biphone(name: str, statistic: str, *arguments: float) -> np.ndarray:
        table = np.full(log_prior.shape, getattr(rows[name], statistic)(*arguments))
        for keys in (["phone"], ["right", "phone"]):
            groups = rows.groupby(keys)[name]
            usable = (groups.size() >= MIN_EXAMPLES) & ((groups.std() > 1e-9) | (statistic == "quantile"))
            values = getattr(groups, statistic)(*arguments)[usable]
            table[(..., *(values.index.get_level_values(key).to_numpy() for key in keys))] = values
        return table

    return NativeStatistics(
        log_prior,
        mean={name: per_biphone(name, "mean") for name in MEASURES},
        sd={name: np.maximum(per_biphone(name, "std"), 1e-6) for name in MEASURES},
        rank_a=np.maximum(per_biphone("rho", "quantile", 0.9), 1 / (log_prior.shape[1] - 1)),
        rank_b=np.full(log_prior.shape, 2.0),
    )
