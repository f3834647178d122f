"""Fit rules to scores that were made elsewhere, which are often well ordered and badly placed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.dataset import Dataset
from scoremodels.data.folds import Split
from scoremodels.errors import InputError, cause_of
from scoremodels.fitted import fit_rule, levels_by
from scoremodels.rules.base import Scores


def levels_out_of_fold(
    raw: NDArray[np.float64], dataset: Dataset, rules: Mapping[str, Any], splits: Sequence[Split]
) -> dict[str, NDArray[np.float64]]:
    """By rule, each response's level from cut points that were placed without its fold."""
    levels = {name: np.full(len(raw), np.nan) for name in rules}
    for name, rule in rules.items():
        for train, held in splits:
            try:
                fitted = fit_rule(rule, Scores(raw[train]), dataset.human[train], dataset.scale)
                levels[name][held] = levels_by(fitted, Scores(raw[held]), dataset.scale)
            except Exception as error:
                raise InputError(f"The rule {name} failed ({cause_of(error)}). Leave it out.") from error
    return levels
