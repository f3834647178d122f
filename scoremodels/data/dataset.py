"""Rated responses, checked and ready to fit."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.scale import Scale


@dataclass(frozen=True, eq=False)
class Dataset:
    """One row per response. Every frame has a default index, and scores are level values, never labels."""

    features: pd.DataFrame  # floats, NaN where a cell is empty; in an evaluation, the systems' scores
    human: NDArray[np.float64]  # the reference score
    scale: Scale
    ids: NDArray[np.object_]  # text; row numbers where the table has no id column
    groups: NDArray[np.object_] | None = None  # text
    is_test: NDArray[np.bool_] | None = None  # a split that came with the data
    raters: pd.DataFrame | None = None  # a column per rating, NaN where it is missing
    reference_raters: tuple[str, ...] = ()  # the columns of `raters` that `human` is, or is built from
    reference_method: str | None = None  # how it is built from them, stated or found: "first", "median"...
    subgroups: pd.DataFrame | None = None  # text
    prompts: NDArray[np.object_] | None = None  # text
    rated_by: NDArray[np.object_] | None = None  # text: who gave each response's score
    length: NDArray[np.float64] | None = None
    weights: NDArray[np.float64] | None = None  # how much each response counts in a fit
    score_name: str = "score"
    id_name: str | None = None
    group_name: str | None = None
    source: str = "arrays"  # the table's file name
    backend: str | None = None  # the acoustic back end and version that made the features
    simulated: bool = False
    left_out: dict[str, int] = field(default_factory=dict)  # cause -> rows
    notes: tuple[str, ...] = ()  # what was done to the data
    warnings: tuple[str, ...] = ()  # what may be wrong with it

    def __len__(self) -> int:
        return len(self.human)
