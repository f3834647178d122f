"""A user's own metrics. They are not known to follow from sums, so each is called on resampled responses."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from scoremodels.analysis.systems import Study, System
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.bootstrap import RESAMPLES

# A large study takes fewer resamples, so that a metric is called on about this many responses in all.
_WORK = 50_000_000
_CALL = 2_000  # a call's own cost, in responses
FEWEST_RESAMPLES = 100


class OwnMetrics:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.warnings: dict[str, str] = {}  # a metric -> why it failed
        calls = sum(len(system.repeats) for system in study.systems)
        self.resamples = int(
            np.clip(_WORK // (calls * (len(study.rows) + _CALL)), FEWEST_RESAMPLES, RESAMPLES)
        )

    def draws(self, system: System) -> dict[str, Floats]:
        return {
            name: self.study.draws(system, partial(self._draw, name, function))
            for name, function in self.study.options.metrics.items()
        }

    def _draw(self, name: str, function: Callable[[Floats, Floats], float], scores: Floats) -> Floats:
        """Draws that are not taken, or in which the metric fails, are NaN."""
        human, draws = self.study.human, np.full(RESAMPLES + 1, np.nan)
        try:
            draws[0] = float(function(human.copy(), scores.copy()))
        except Exception as error:  # a user's metric must not cost the finished fits
            self.warnings[name] = f"The metric '{name}' failed with {type(error).__name__}: {error}"
        if not np.isfinite(draws[0]):
            return draws
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about resamples, which the user never sees
            for draw in range(1, self.resamples + 1):
                rows = self.study.bootstrap.rows_of(draw)
                try:
                    draws[draw] = float(function(human[rows], scores[rows]))
                except Exception:  # a resample may lack a level that the metric needs
                    continue
        return np.where(np.isinf(draws), np.nan, draws)
