"""Figures of a row per system or subgroup: a value with its 95% interval."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scoremodels.report.crossed import best_rules
from scoremodels.report.figures.canvas import BLUE, GREEN, GREY, INK, Drawing, canvas, label, room_for
from scoremodels.study.analysis.limits import DSM_LIMIT
from scoremodels.study.result import Result

_MAX_ROWS = 30


def leaderboard(result: Result) -> Drawing:
    best = best_rules(result).head(_MAX_ROWS)
    behind = (best["standing"] == "behind").to_numpy()
    figure, axes = _forest(result, best, "qwk", best["system"].tolist(), "QWK", hollow=behind)
    axes.axvline(best["qwk"].iloc[0], color=BLUE, ls=":", lw=1)
    return figure


def subgroups(result: Result) -> Drawing:
    own = _leaders(result, "subgroups")
    names = [f"{row.column} = {row.subgroup}" for row in own.itertuples()]
    figure, axes = _forest(result, own, "dsm", names, "DSM", hollow=own["small"].to_numpy())
    axes.axvspan(-DSM_LIMIT, DSM_LIMIT, color=GREEN, alpha=0.12, lw=0)
    axes.axvline(0, color=INK, lw=0.8)
    return figure


def prompts(result: Result) -> Drawing:
    own = _leaders(result, "prompts")
    figure, axes = _forest(result, own, "qwk", own["prompt"].tolist(), "QWK", hollow=own["small"].to_numpy())
    axes.axvline(result.tables["leaderboard"]["qwk"].iloc[0], color=BLUE, ls=":", lw=1)
    return figure


def _leaders(result: Result, name: str) -> pd.DataFrame:
    """The leader's rows; of many, the largest."""
    table = result.tables[name]
    return table[table["system"] == result.leader.name].nlargest(_MAX_ROWS, "n").sort_index()


def _forest(
    result: Result, table: pd.DataFrame, column: str, names: Sequence[str], measure: str, hollow: np.ndarray
) -> tuple[Drawing, Axes]:
    height = max(1.5, 0.75 + 0.26 * len(table))
    figure, axes = canvas(
        result, f"{measure}, with its 95% interval", height=height, left=room_for(names) + 0.25
    )
    rows = np.arange(len(table))
    value, low, high = (table[column + end].to_numpy(float) for end in ("", "_low", "_high"))
    for chosen, colour, face in ((~hollow, BLUE, BLUE), (hollow, GREY, "white")):
        spans = chosen & ~np.isnan(low)
        axes.hlines(rows[spans], low[spans], high[spans], color=colour, lw=1.8)
        axes.plot(value[chosen], rows[chosen], "o", color=colour, markerfacecolor=face, markersize=6)
    axes.set_yticks(rows, [label(name) for name in names])
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure, axes
