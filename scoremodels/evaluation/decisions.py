"""Pass marks, the weights of a test's parts, and the ways to combine a human's score with the machine's."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.frames import label_of
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, listing, option, suggestion
from scoremodels.evaluation.agreement import TOLERANCE, Floats
from scoremodels.options import names_in

REPLACE, AVERAGE, CHECK = WAYS = "replace", "average", "check"

Cell = tuple[str, str | None]  # a trait and a prompt


class PassMarks(NamedTuple):
    """In rising order. A candidate's score is a mean, so a mark may lie between two levels."""

    values: Floats
    names: list[str]

    @classmethod
    def read(cls, given: Any, scales: Sequence[Scale]) -> "PassMarks":
        typed = (
            names_in(given) if isinstance(given, str) else np.ravel([] if given is None else given).tolist()
        )
        lowest, highest = min(each.levels[0] for each in scales), max(each.levels[-1] for each in scales)
        marks = pd.to_numeric(pd.Series(typed, dtype=object), errors="coerce").to_numpy(float)
        if len(set(scales)) == 1 and scales[0].labels:
            marks = np.where(np.isnan(marks), scales[0].lookup(typed), marks)
        if (wrong := ~((lowest < marks) & (marks <= highest))).any():
            span = f"{scales[0]}" if len(set(scales)) == 1 else f"{lowest:g}:{highest:g}"
            raise InputError(
                f"{option('pass_mark', typed[wrong.argmax()])} does not divide the scale {span}. Give the "
                "lowest score that passes, above the lowest level. A candidate's is a mean, not a total."
            )
        name_of = dict(zip(scales[0].levels, scales[0].names, strict=True)) if len(set(scales)) == 1 else {}
        return cls(np.unique(marks), [name_of.get(mark, f"{mark:.10g}") for mark in np.unique(marks)])


def dividing_value(given: float | str, scale: Scale) -> float:
    """The value of a number or a label, or NaN unless some levels lie under it and some do not."""
    value = scale.lookup([given])[0] if scale.labels else pd.to_numeric(given, errors="coerce")
    return float(value) if scale.levels[0] < value <= scale.levels[-1] else np.nan


def bands(scores: Floats, marks: Floats) -> NDArray[np.intp]:
    """How many pass marks each score reaches."""
    return np.searchsorted(marks - TOLERANCE, scores, side="right")


def cell_weights(given: Mapping[Any, float], cells: Sequence[Cell]) -> dict[Cell, float]:
    """Each cell's weight is its trait's times its prompt's, and one that is not given is 1."""
    parts = list(dict.fromkeys(part for cell in cells for part in cell if part is not None))
    weight_of: dict[str | None, float] = {}
    for name, weight in given.items():
        if (part := label_of(str(name), parts)) is None:
            raise InputError(
                f"{option('part_weights')} names '{name}', which is no trait or prompt of this test. "
                f"{suggestion(str(name), parts)}"
            )
        weight_of[part] = weight
    weights = {cell: weight_of.get(cell[0], 1) * weight_of.get(cell[1], 1) for cell in cells}
    if not (all(0 <= weight < np.inf for weight in weight_of.values()) and any(weights.values())):
        raise InputError(f"{option('part_weights')} must be 0 or more, and not all 0.")
    return {cell: weight / max(weights.values()) for cell, weight in weights.items()}


def scale_warnings(scales: Collection[Scale], given: Mapping[Any, float]) -> list[str]:
    """Scales that were inferred may differ by a level or two and still be one scale."""
    highest = [scale.levels[-1] - min(each.levels[0] for each in scales) for scale in scales]
    if given or max(highest) < 1.25 * min(highest):
        return []
    return [
        f"The parts are on different scales ({listing(sorted(set(map(str, scales))), 4)}), and a candidate's "
        f"points are averaged as they are. Set their weights with {option('part_weights')}."
    ]


def combined(way: str, machine: Floats, human: Floats, second: Floats) -> Floats:
    """The final score of a reviewed response. The mean of two humans' scores stands for one."""
    humans = np.where(np.isnan(second), human, (human + second) / 2)
    return (humans + machine) / 2 if way == AVERAGE else humans


def disagrees(machine: Floats, human: Floats, scale: Scale) -> NDArray[np.bool_]:
    """Where the machine, as a check, calls a second human: the first is over one level away from it."""
    return (np.abs(scale.nearest(human) - scale.nearest(machine)) > 1) & ~np.isnan(human + machine)
