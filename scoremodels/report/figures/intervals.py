"""Figures of a row per system or subgroup: a value with its 95% interval."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from scoremodels.analysis.analyse import Analysis
from scoremodels.analysis.limits import DSM_LIMIT
from scoremodels.report.crossed import best_rules
from scoremodels.report.figures.canvas import BLUE, GREEN, GREY, INK, Drawing, canvas, label, room_for

_MAX_ROWS = 30
_MAX_FEATURES = 10


def leaderboard(result: Analysis) -> Drawing:
    best = best_rules(result).head(_MAX_ROWS)
    behind = (best["standing"] == "behind").to_numpy()
    figure, axes = _forest(result, best, "qwk", best["system"].tolist(), "QWK", hollow=behind)
    axes.axvline(best["qwk"].iloc[0], color=BLUE, ls=":", lw=1)
    return figure


def subgroups(result: Analysis) -> Drawing:
    own = _leaders(result, "subgroups")
    names = [f"{row.column} = {row.subgroup}" for row in own.itertuples()]
    figure, axes = _forest(result, own, "dsm", names, "DSM", hollow=own["small"].to_numpy())
    axes.axvspan(-DSM_LIMIT, DSM_LIMIT, color=GREEN, alpha=0.12, lw=0)
    axes.axvline(0, color=INK, lw=0.8)
    return figure


def prompts(result: Analysis) -> Drawing:
    own = _leaders(result, "prompts")
    figure, axes = _forest(result, own, "qwk", own["prompt"].tolist(), "QWK", hollow=own["small"].to_numpy())
    axes.axvline(result.tables["leaderboard"]["qwk"].iloc[0], color=BLUE, ls=":", lw=1)
    return figure


def coefficients(result: Analysis) -> Drawing:
    own = _largest(result, "coefficients", "coefficient")
    measure = f"Coefficient in {label(own['model'].iloc[0])}"
    figure, axes = _forest(result, own, "coefficient", own["feature"].tolist(), measure)
    axes.axvline(0, color=INK, lw=0.8)
    return figure


def importance(result: Analysis) -> Drawing:
    own = _largest(result, "importance", "importance")
    figure, axes = _rows(result, own["feature"].tolist(), f"Fall in r for {label(own['model'].iloc[0])}")
    axes.hlines(range(len(own)), 0, own["importance"].to_numpy(), color=BLUE, lw=9)
    axes.axvline(0, color=INK, lw=0.8)
    return figure


def _largest(result: Analysis, name: str, column: str) -> pd.DataFrame:
    """The rows of the best model that has this table."""
    table = result.tables[name]
    own = table[table["model"] == table["model"].iloc[0]]
    return own.sort_values(column, key=abs, ascending=False, kind="stable").head(_MAX_FEATURES)


def _leaders(result: Analysis, name: str) -> pd.DataFrame:
    """The leader's rows; of many, the largest."""
    table = result.tables[name]
    return table[table["system"] == result.leader.name].nlargest(_MAX_ROWS, "n").sort_index()


def _forest(
    result: Analysis,
    table: pd.DataFrame,
    column: str,
    names: Sequence[str],
    measure: str,
    hollow: ArrayLike = False,
) -> tuple[Drawing, Axes]:
    figure, axes = _rows(result, names, f"{measure}, with its 95% interval")
    rows, weak = np.arange(len(table)), np.broadcast_to(hollow, len(table))
    value, low, high = (table[column + end].to_numpy(float) for end in ("", "_low", "_high"))
    for chosen, colour, face in ((~weak, BLUE, BLUE), (weak, GREY, "white")):
        spans = chosen & ~np.isnan(low)
        axes.hlines(rows[spans], low[spans], high[spans], color=colour, lw=1.8)
        axes.plot(value[chosen], rows[chosen], "o", color=colour, markerfacecolor=face, markersize=6)
    return figure, axes


def _rows(result: Analysis, names: Sequence[str], measure: str) -> tuple[Drawing, Axes]:
    height = max(1.3, 0.75 + 0.26 * len(names))
    figure, axes = canvas(result, measure, height=height, left=room_for(names) + 0.25)
    # Plain text draws several times faster than tick labels.
    for row, name in enumerate(names):
        axes.text(
            -0.02, row, label(name), transform=axes.get_yaxis_transform(), ha="right", va="center_baseline"
        )
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure, axes
