"""Phrases that every topic's sentences share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scoremodels.analysis.systems import Study
from scoremodels.errors import counted, listing

_PEOPLE = {"speaker", "candidate", "student", "learner", "writer", "examinee", "group"}


def joined(names: Sequence[str], most: int = 8) -> str:
    return (
        listing(names, most) if not 1 < len(names) <= most else f"{listing(names[:-1], most)} and {names[-1]}"
    )


def units(study: Study) -> str:
    """What is resampled, counted: '125 speakers'."""
    count, name = study.bootstrap.n_groups, study.dataset.group_name or "group"
    if study.dataset.groups is None:
        return counted(count, "response")
    return counted(count, name.lower()) if name.lower() in _PEOPLE else f"{counted(count, 'group')} ({name})"


def number(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:z.3f}"


def with_interval(row: Any, column: str) -> str:
    low, high = row[f"{column}_low"], row[f"{column}_high"]
    return number(row[column]) + ("" if np.isnan(low) else f" (95% interval {number(low)} to {number(high)})")
