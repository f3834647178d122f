"""What the user can say about the analysis."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from scoremodels.data.scale import Scale
from scoremodels.errors import InputError

# The columns of the metrics table, which a user's metric may not take.
_OWN_COLUMNS = (
    "model rule selection size n_test repeats pearson_raw pearson qwk exact adjacent mae rmse r2 smd kappa "
    "prmse qwk_rounded exact_rounded adjacent_rounded "
    "system scorer difference p p_holm standing human_mean human_sd machine_mean machine_sd"
)


@dataclass(frozen=True)
class ReportOptions:
    seed: int = 0
    detection_threshold: float | str | None = None  # levels under it are mispronounced; a number or a label
    min_responses: int = 2  # a candidate with fewer is left out of agreement per candidate
    target_qwk: float = 0.70  # hybrid scoring states the share of human scores that reaches it
    metrics: Mapping[str, Callable[[Any, Any], float]] = field(default_factory=dict)  # f(human, machine)
    design: str = ""  # one line on how rows were split and sampled
    warnings: tuple[str, ...] = ()
    refit_command: str = ""

    def check(self, scale: Scale) -> None:
        """Refuse bad options. Call it before any fitting."""
        self.threshold(scale)
        if self.seed < 0:
            raise InputError(f"The seed is {self.seed}. Give 0 or more.")
        if self.min_responses < 1:
            raise InputError(f"--min-responses is {self.min_responses}. Give 1 or more.")
        if not 0 < self.target_qwk <= 1:
            raise InputError(f"--target-qwk is {self.target_qwk}. Give a value above 0 and at most 1.")
        for name, function in self.metrics.items():
            if name.removesuffix("_low").removesuffix("_high") in _OWN_COLUMNS.split():
                raise InputError(f"The metrics table already has a column '{name}'. Rename your metric.")
            if not callable(function):
                raise InputError(f"The metric '{name}' is not a function. Give f(human, machine) -> number.")

    def threshold(self, scale: Scale) -> float | None:
        """The detection threshold as a value on the scale."""
        given = self.detection_threshold
        if given is None:
            return None
        try:
            value = float(scale.lookup([given])[0] if scale.labels else given)
        except ValueError:
            value = math.nan
        if not scale.levels[0] < value <= scale.levels[-1]:
            raise InputError(
                f"The detection threshold '{given}' does not divide the scale {scale}. Name the lowest "
                f"level that counts as correct, from {scale.names[1]} to {scale.names[-1]}."
            )
        return value
