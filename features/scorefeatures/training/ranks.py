"""Fit the rank ratio's curve, 100 / (1 + (rho / a)^b), to human scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from scorefeatures.scores.native import NativeStatistics
from scorefeatures.scores.pronunciation import rank_ratio_score

MIN_RATED_EXAMPLES = 30
_A, _B = (grid.ravel() for grid in np.meshgrid(np.geomspace(0.02, 5, 49), np.arange(0.5, 6.1, 0.25)))


def fit_rank_curves(native: NativeStatistics, phones: Sequence[str], rated: pd.DataFrame) -> NativeStatistics:
    """Least-squares a and b per biphone, or per monophone where examples are few; the rest keep theirs.

    `rated` has a row per training phone: `phone`, `right`, `rho`, and its word's `human` score from 0 to 100.
    """
    index = {phone: i for i, phone in enumerate(phones)}
    rated = rated.assign(phone=rated["phone"].map(index), right=rated["right"].map(index))
    a, b = native.rank_a.copy(), native.rank_b.copy()
    for keys in (["phone"], ["right", "phone"]):
        for key, rows in rated.groupby(keys):
            # Where the phone always came first, every curve fits alike.
            if len(rows) >= MIN_RATED_EXAMPLES and rows["rho"].any():
                by_rho = rows.groupby("rho")["human"].agg(["mean", "size"])
                curves = rank_ratio_score(by_rho.index.to_numpy(), _A[:, None], _B[:, None])
                best = ((curves - by_rho["mean"].to_numpy()) ** 2 @ by_rho["size"].to_numpy()).argmin()
                a[(..., *key)], b[(..., *key)] = _A[best], _B[best]
    return replace(native, rank_a=a, rank_b=b)
