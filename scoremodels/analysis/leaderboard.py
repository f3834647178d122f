"""Every system's metrics, the leader, and where learning curves level off."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.systems import CORRELATION, SHARE, Study, System, SystemKey
from scoremodels.evaluation.agreement import (
    TOLERANCE,
    Floats,
    Moments,
    error_terms,
    kappa,
    moment_terms,
    sample_sd,
)
from scoremodels.evaluation.true_score import Ratings, TrueScore

# A curve has levelled off once it stays this close to its QWK at the largest size.
PLATEAU = 0.01
# A report details every system up to this many, and beyond it each model under its best rule.
MAX_FEATURED = 12

_FIRST_COLUMNS = (
    "model rule selection size n_test pearson_raw pearson qwk qwk_low qwk_high exact adjacent mae"
)
_BOUNDS = {
    "pearson_raw": CORRELATION,
    "pearson": CORRELATION,
    "qwk": CORRELATION,
    "exact": SHARE,
    "adjacent": SHARE,
    "mae": None,
    "smd": None,
    "prmse": None,
}


class Leaderboard:
    """`draws` has each system's resampled metrics, `metrics` their table, and `ranked` the final order."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.warnings: dict[str, str] = {}  # a user's metric -> why it failed
        table = study.independent_ratings()
        ratings = None if table is None else Ratings(table)
        self.ratings = ratings if ratings is not None and ratings.count.max() > 1 else None
        self.true_score = (
            TrueScore.from_sums(study.bootstrap.sums(self.ratings.terms())) if self.ratings else None
        )
        self._raw_draws: dict[tuple[Any, ...], Floats] = {}
        self.draws = {system.key: self._draw(system) for system in study.systems}
        table = pd.DataFrame([self._row(system) for system in study.systems])
        first = _FIRST_COLUMNS.split()
        self.metrics = table[[*first, *table.columns.drop(first)]]
        largest = max(system.key.size for system in study.systems)
        self.ranked = sorted((s for s in study.systems if s.key.size == largest), key=self._rank)
        self.leader = self.ranked[0]
        self.recommended = self.leader
        self.best_of_each = _first_of_each_model(self.ranked)
        self.featured = self.ranked if len(self.ranked) <= MAX_FEATURED else self.best_of_each

    def row(self, key: SystemKey) -> pd.Series:
        return self.metrics.iloc[list(self.draws).index(key)]

    def plateaus(self) -> pd.DataFrame:
        """For each curve of two sizes or more, the smallest size from which it gains no more than PLATEAU."""
        rows = []
        for system in self.ranked:
            curve = {key.size: self.draws[key]["qwk"][0] for key in self.draws if key[:3] == system.key[:3]}
            sizes, qwk = list(curve), np.array(list(curve.values()))
            if len(sizes) > 1:
                short = np.flatnonzero(~(qwk[:-1] >= qwk[-1] - PLATEAU))
                start = short[-1] + 1 if len(short) else 0
                rows.append(
                    {
                        "system": system.key.name,
                        "levels_off_at": sizes[start] if start < len(sizes) - 1 else None,
                        "qwk_at_smallest": qwk[0],
                        "qwk_at_largest": qwk[-1],
                        "last_gain": qwk[-1] - qwk[-2],
                    }
                )
        return pd.DataFrame(rows).astype({"levels_off_at": "Int64"}) if rows else pd.DataFrame()

    def _rank(self, system: System) -> float:
        return -round(float(np.nan_to_num(self.draws[system.key]["qwk"][0], nan=-2)), 12)

    def _draw(self, system: System) -> dict[str, Floats]:
        study, key = self.study, system.key
        fit = (key.model, key.selection, key.size, *system.repeats)
        if fit not in self._raw_draws:
            raw_sums = study.sums(system, partial(moment_terms, study.human), raw=True)
            self._raw_draws[fit] = study.over_repeats(system, Moments.from_sums(raw_sums).pearson)
        sums = study.sums(system, self._terms)
        moments, (exact, adjacent, mae) = Moments.from_sums(sums[:7]), sums[7:10] / sums[0]
        each = {"pearson": moments.pearson, "qwk": moments.qwk, "smd": moments.smd, "r2": moments.r2}
        each |= {"exact": exact, "adjacent": adjacent, "mae": mae, "rmse": np.sqrt(moments.mse)}
        if self.true_score:
            each |= {"prmse": self.true_score.prmse(sums[10]), "mse_true": self.true_score.mse(sums[10])}
        drawn = {name: study.over_repeats(system, draws) for name, draws in each.items()}
        return {"pearson_raw": self._raw_draws[fit], "prmse": np.full_like(drawn["mae"], np.nan), **drawn}

    def _terms(self, scores: Floats) -> list[Floats]:
        human = self.study.human
        terms = [*moment_terms(human, scores), *error_terms(human, scores, self.study.scale)]
        return [*terms, self.ratings.error_term(scores)] if self.ratings else terms

    def _row(self, system: System) -> dict[str, Any]:
        study, draws = self.study, self.draws[system.key]
        row: dict[str, Any] = {
            **system.key._asdict(),
            "n_test": len(study.rows),
            "repeats": len(system.repeats),
        }
        for name, bounds in _BOUNDS.items():
            row |= study.columns(name, draws[name], bounds)
        row |= {"rmse": draws["rmse"][0], "r2": draws["r2"][0]}
        row |= {"human_mean": study.human.mean(), "human_sd": sample_sd(study.human)}
        plain: dict[str, Callable[[Floats, Floats], float]] = {
            "kappa": partial(kappa, scale=study.scale),
            "machine_mean": lambda _, scores: scores.mean(),
            "machine_sd": lambda _, scores: sample_sd(scores),
        }
        plain |= {name: partial(self._users_metric, name) for name in study.options.metrics}
        values = study.mean(system, lambda scores: [metric(study.human, scores) for metric in plain.values()])
        return row | self._rounded(system) | dict(zip(plain, values, strict=True))

    def _rounded(self, system: System) -> dict[str, float]:
        """Scores made elsewhere may lie between levels, where exact agreement says nothing."""
        study = self.study
        if not study.is_evaluation:
            return {}
        rounded = study.scale.round(next(study.scores(system)))
        exact, adjacent, _ = (term.mean() for term in error_terms(study.human, rounded, study.scale))
        qwk = float(Moments.of(study.human, rounded).qwk)
        return {"qwk_rounded": qwk, "exact_rounded": exact, "adjacent_rounded": adjacent}

    def _users_metric(self, name: str, human: Floats, scores: Floats) -> float:
        try:
            return float(self.study.options.metrics[name](human.copy(), scores.copy()))
        except Exception as error:  # a user's metric must not cost the finished fits
            self.warnings[name] = f"The metric '{name}' failed with {type(error).__name__}: {error}"
            return np.nan

    def between_levels(self, system: System) -> bool:
        scores = next(self.study.scores(system))
        return bool(np.abs(scores - self.study.scale.round(scores)).max() > TOLERANCE)


def _first_of_each_model(ranked: list[System]) -> list[System]:
    first: dict[str, System] = {}
    for system in ranked:
        first.setdefault(system.key.model, system)
    return list(first.values())
