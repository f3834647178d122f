"""Figures of lines: learning curves, DET curves, hybrid scoring and calibration."""

import numpy as np
from matplotlib.ticker import NullLocator, PercentFormatter
from scipy.special import ndtri

from scoremodels.analysis.analyse import Analysis
from scoremodels.report.crossed import best_rules, curve_of
from scoremodels.report.figures.canvas import (
    BLUE,
    GREY,
    MAX_LINES,
    ORANGE,
    Drawing,
    canvas,
    line_style,
    room_for,
    side_legend,
)

_LEGEND_KEY = 0.5  # inches
_DET_TICKS = np.array([0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
_POLICIES = {"predicted": (BLUE, "-"), "random": (GREY, "--"), "hard-case": (ORANGE, "-.")}


def learning(result: Analysis, metric: str) -> Drawing:
    best = best_rules(result).head(MAX_LINES)
    names = best["system" if metric == "qwk" else "scorer"].tolist()
    measure = "QWK" if metric == "qwk" else "Pearson r of the raw score"
    figure, axes = canvas(result, "Training rows", measure, right=room_for(names) + _LEGEND_KEY)
    lines = []
    for place, system in enumerate(best.itertuples()):
        curve = curve_of(result, system.model, system.rule, system.selection)
        along = np.log10(curve["size"].to_numpy())
        lines += axes.plot(along, curve[metric].to_numpy(), **line_style(place))
        if place == 0:
            axes.fill_between(
                along, curve[f"{metric}_low"], curve[f"{metric}_high"], color=BLUE, alpha=0.1, lw=0
            )
    sizes = _spaced(sorted(result.metrics["size"].unique()))
    axes.set_xticks(np.log10(sizes), [f"{size:,}" for size in sizes])
    axes.grid(axis="y")
    side_legend(axes, lines, names)
    return figure


def det(result: Analysis) -> Drawing:
    curves = list(result.tables["det_curves"].groupby("system", sort=False))[:MAX_LINES]
    names = [name for name, _ in curves]
    points = result.tables["detection"].set_index("system")
    figure, axes = canvas(result, "False alarms (pFA)", "Misses (pMiss)", right=room_for(names) + _LEGEND_KEY)
    lines = []
    for place, (name, curve) in enumerate(curves):
        style, point = line_style(place), points.loc[name, ["p_fa", "p_miss"]].to_numpy(float)
        lines += axes.plot(*_deviates(point), markersize=6, **style)
        style["marker"] = ""
        axes.plot(*_deviates(curve[["p_fa", "p_miss"]].to_numpy().T), **style)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(_DET_TICKS), [f"{tick:.0%}" for tick in _DET_TICKS])
        axis.set_minor_locator(NullLocator())
    axes.set(xlim=ndtri([0.002, 0.98]), ylim=ndtri([0.002, 0.98]))
    axes.grid()
    side_legend(axes, lines, names)
    return figure


def hybrid(result: Analysis) -> Drawing:
    curves = dict(list(result.hybrid.groupby("policy")))
    names = [policy for policy in _POLICIES if policy in curves]
    figure, axes = canvas(result, "Share of responses sent to a human", "QWK", right=1.25)
    lines = []
    for policy in names:
        colour, dashes = _POLICIES[policy]
        lines += axes.plot(curves[policy]["budget"], curves[policy]["qwk"], color=colour, ls=dashes, lw=2)
    target = result.options.target_qwk
    lines.append(axes.axhline(target, color="black", ls=":", lw=1))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlim(0, 1)
    axes.grid(axis="y")
    side_legend(axes, lines, [*names, f"target {target:g}"])
    return figure


def calibration(result: Analysis) -> Drawing:
    curves = list(result.tables["calibration"].groupby("model", sort=False))[:MAX_LINES]
    names = [name for name, _ in curves]
    forecast, observed = "Forecast chance of reaching a level", "Share that reached it"
    figure, axes = canvas(result, forecast, observed, right=room_for(names) + _LEGEND_KEY)
    axes.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
    lines = []
    for place, (_, curve) in enumerate(curves):
        lines += axes.plot(curve["forecast"].to_numpy(), curve["observed"].to_numpy(), **line_style(place))
    axes.grid()
    side_legend(axes, lines, names)
    return figure


def _deviates(rates: np.ndarray) -> np.ndarray:
    """A DET plot's axes are normal deviates, on which 0 and 1 lie at infinity."""
    return ndtri(rates.clip(1e-4, 1 - 1e-4))


def _spaced(sizes: list[int]) -> list[int]:
    """The sizes whose labels do not run into each other on a logarithmic axis, the largest among them."""
    kept, gap = [sizes[-1]], (sizes[-1] / sizes[0]) ** (1 / 7)
    for size in reversed(sizes):
        if size * gap <= kept[-1]:
            kept.append(size)
    return kept[::-1]
