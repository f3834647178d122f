"""Every system's metrics, their order, and the one to use."""

from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.own_metrics import OwnMetrics
from scoremodels.analysis.simplicity import complexity
from scoremodels.analysis.systems import Study, System, SystemKey
from scoremodels.evaluation.agreement import TOLERANCE, Floats, Moments, error_terms, kappa, sample_sd
from scoremodels.evaluation.best import choose
from scoremodels.evaluation.metrics import METRICS, Reference, Sums
from scoremodels.evaluation.true_score import Ratings, TrueScore

# A report details every system up to this many, and beyond it each model under its best rule.
MAX_FEATURED = 12

_FIRST_COLUMNS = (
    "model rule selection size n_test pearson_raw pearson qwk qwk_low qwk_high exact adjacent mae repeats"
)


class Leaderboard:
    """`draws` has each system's resampled metrics, and `metrics` their table.

    `ranked` has the systems at the largest size, highest QWK first, and `choice` follows its order.
    `featured` are those that get costly tables. They include the `leader` and the `recommended`.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        table = study.independent_ratings()
        ratings = None if table is None else Ratings(table)
        self.ratings = ratings if ratings is not None and ratings.count.max() > 1 else None
        self.true_score = (
            TrueScore.from_sums(study.bootstrap.sums(self.ratings.terms())) if self.ratings else None
        )
        self._reference = Reference(study.human, study.scale, self.ratings, self.true_score)
        self._raw_draws: dict[tuple[Any, ...], dict[str, Floats]] = {}
        own = OwnMetrics(study)
        self.draws = {system.key: self._draw(system) | own.draws(system) for system in study.systems}
        self.warnings = own.warnings
        table = pd.DataFrame([self._row(system) for system in study.systems])
        first = _FIRST_COLUMNS.split()
        self.metrics = table[[*first, *table.columns.drop(first)]]

        largest = max(system.key.size for system in study.systems)
        self.ranked = sorted((s for s in study.systems if s.key.size == largest), key=self._rank)
        keys = [system.key for system in self.ranked]
        self.complexity = complexity(keys, study.stands_for)
        self.choice = choose(self.stacked(keys), self.complexity, study.bootstrap.n_blocks)
        self.leader, self.recommended = self.ranked[0], self.ranked[self.choice.recommended]
        self.best_of_each = _first_of_each_model(self.ranked)
        self.featured = [
            system
            for system in self.ranked
            if len(self.ranked) <= MAX_FEATURED or system in self.best_of_each or system is self.recommended
        ]

    def stacked(self, keys: list[SystemKey], metric: str = "qwk") -> Floats:
        """Systems by draws."""
        return np.array([self.draws[key][metric] for key in keys])

    def rows(self, keys: list[SystemKey]) -> pd.DataFrame:
        place = {key: row for row, key in enumerate(self.draws)}
        return self.metrics.iloc[[place[key] for key in keys]].reset_index(drop=True)

    def between_levels(self, system: System) -> bool:
        scores = next(self.study.scores(system))
        return bool(np.abs(scores - self.study.scale.round(scores)).max() > TOLERANCE)

    def _rank(self, system: System) -> float:
        return -round(float(np.nan_to_num(self.draws[system.key]["qwk"][0], nan=-2)), 12)

    def _draw(self, system: System) -> dict[str, Floats]:
        key = system.key
        fit = (key.model, key.selection, key.size, *system.repeats)  # its rules share the raw scores
        if fit not in self._raw_draws:
            self._raw_draws[fit] = self._draw_metrics(system, raw=True)
        return self._raw_draws[fit] | self._draw_metrics(system, raw=False)

    def _draw_metrics(self, system: System, raw: bool) -> dict[str, Floats]:
        study, reference = self.study, self._reference

        def read(sums: Sums) -> Any:
            return sums.read(reference, study.sums(system, lambda scores: sums.terms(reference, scores), raw))

        metrics = [metric for metric in METRICS if metric.raw == raw]
        readings = {sums: read(sums) for sums in {metric.sums for metric in metrics}}
        return {
            metric.name: study.over_repeats(system, metric.formula(readings[metric.sums]))
            for metric in metrics
        }

    def _row(self, system: System) -> dict[str, Any]:
        study, draws = self.study, self.draws[system.key]
        row: dict[str, Any] = {
            **system.key._asdict(),
            "n_test": len(study.rows),
            "repeats": len(system.repeats),
        }
        for metric in METRICS:
            if metric.columns == "interval":
                row |= study.columns(metric.name, draws[metric.name], metric.bounds)
            elif metric.columns == "value":
                row[metric.name] = draws[metric.name][0]
        row |= {"human_mean": study.human.mean(), "human_sd": sample_sd(study.human), **self._rounded(system)}
        row["kappa"], row["machine_mean"], row["machine_sd"] = study.mean(
            system, lambda scores: [kappa(study.human, scores, study.scale), scores.mean(), sample_sd(scores)]
        )
        for name in study.options.metrics:
            row |= study.columns(name, draws[name])
        return row

    def _rounded(self, system: System) -> dict[str, float]:
        """Scores made elsewhere may lie between levels, where exact agreement says nothing."""
        study = self.study
        if not study.is_evaluation:
            return {}

        def measured(scores: Floats) -> list[float]:
            rounded = study.scale.round(scores)
            exact, adjacent, _ = (term.mean() for term in error_terms(study.human, rounded, study.scale))
            return [float(Moments.of(study.human, rounded).qwk), exact, adjacent]

        names = ("qwk_rounded", "exact_rounded", "adjacent_rounded")
        return dict(zip(names, study.mean(system, measured), strict=True))


def _first_of_each_model(ranked: list[System]) -> list[System]:
    first: dict[str, System] = {}
    for system in ranked:
        first.setdefault(system.key.model, system)
    return list(first.values())
