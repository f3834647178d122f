"""Collect what the fits of the first repeat recorded about themselves."""

from collections import defaultdict

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.topic import Tables, Topic
from scoremodels.evaluation.agreement import confusion

_CALIBRATION_BINS = 10


def explanation_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    parts: dict[tuple[str, str], list[tuple[str, pd.DataFrame]]] = defaultdict(list)
    for system in board.best_of_each:
        own = _recorded(system) | {"calibration": _calibration(study, system)}
        for name, table in own.items():
            parts[name, "model"].append((system.key.scorer, table))
    for system in board.ranked:
        for name, table in {
            "cut_points": _cut_points(study, system),
            "confusion": _confusion(study, system),
        }.items():
            parts[name, "system"].append((system.key.name, table))
    filled = {key: [(owner, table) for owner, table in owned if len(table)] for key, owned in parts.items()}
    return Topic({name: _stacked(owned, column) for (name, column), owned in filled.items() if owned})


def _stacked(owned: list[tuple[str, pd.DataFrame]], column: str) -> pd.DataFrame:
    """One table, with each row's owner in a first column."""
    stacked = pd.concat([table for _, table in owned], ignore_index=True)
    stacked.insert(0, column, [owner for owner, table in owned for _ in range(len(table))])
    return stacked


def _recorded(system: System) -> dict[str, pd.DataFrame]:
    """The first fold's tables, since folds may keep different features. Importance is the folds' mean."""
    details = [fold.detail for fold in system.first if fold.detail]
    tables = dict(details[0].tables) if details else {}
    if "importance" in tables:
        folds = pd.concat(
            [detail.tables["importance"] for detail in details if "importance" in detail.tables]
        )
        mean = folds.groupby("feature", as_index=False, sort=False).mean()
        tables["importance"] = mean.sort_values("importance", ascending=False, kind="stable")
    return tables


def _cut_points(study: Study, system: System) -> pd.DataFrame:
    detail = system.first[0].detail
    if detail is None or system.key.rule not in detail.cut_points:
        return pd.DataFrame()
    return pd.DataFrame(
        {"level": study.dataset.scale.names[1:], "starts_at": detail.cut_points[system.key.rule]}
    )


def _confusion(study: Study, system: System) -> pd.DataFrame:
    """The cells that are not empty."""
    counts = confusion(study.human, next(study.scores(system)), study.scale)
    human, machine = np.nonzero(counts)
    names = np.array(study.scale.names, dtype=object)
    return pd.DataFrame({"human": names[human], "machine": names[machine], "n": counts[human, machine]})


def _calibration(study: Study, system: System) -> pd.DataFrame:
    """Forecasts that a response reaches a level, binned over all levels, against how often it does."""
    scale, sums = study.dataset.scale, np.zeros((3, _CALIBRATION_BINS))
    for fold in system.first:
        if fold.detail is None or fold.detail.distribution is None:
            return pd.DataFrame()
        forecast = (1 - fold.detail.distribution.cumsum(axis=1)[:, :-1]).clip(0, 1).ravel()
        reached = (study.dataset.human[fold.test_rows, None] >= scale.values[1:]).ravel()
        bins = np.minimum(forecast * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
        sums += [np.bincount(bins, weights, _CALIBRATION_BINS) for weights in (None, forecast, reached)]
    count, forecast, reached = sums[:, sums[0] > 0]
    return pd.DataFrame(
        {"forecasts": count.astype(int), "forecast": forecast / count, "observed": reached / count}
    )
