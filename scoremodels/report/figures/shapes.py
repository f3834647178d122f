"""Each kind of chart, drawn by Matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from scoremodels.report.charts import Bars, Chart, Forest, Guide, Lines, Matrix, Series, level_ticks
from scoremodels.report.figures.canvas import COLOURS, GREY, INK, Drawing, canvas, label, room_for, set_scale

_MARKERS = "os^Dv"
_LEGEND_KEY = 0.55  # inches
_MOST_NUMBERED = 15
# An estimate's style: its colour, and its point's.
_POINTS = {"weak": (GREY, "white"), "small": (GREY, "white"), "human": (COLOURS[1], COLOURS[1])}


def figure_of(chart: Chart) -> Drawing:
    match chart:
        case Forest():
            return _forest(chart)
        case Lines():
            return _lines(chart)
        case Bars():
            return _columns(chart)
    return _matrix(chart)


def _forest(chart: Forest) -> Drawing:
    names = [each.name for each in chart.points]
    top = 0.28 if any(guide.name for guide in chart.guides) else 0.12
    height = max(1.2, 0.65 + 0.26 * len(names)) + top
    figure, axes = canvas(chart.axis.label, height=height, left=room_for(names) + 0.3, top=top)
    if chart.omitted:
        figure.text(0.005, 0.01, f"{chart.omitted:,} more are not drawn", va="bottom", color=GREY, size=8)
    rows = np.arange(len(names))
    value, low, high = np.array([each[1:4] for each in chart.points], dtype=float).reshape(-1, 3).T
    looks = [_POINTS.get(each.style, (COLOURS[0], COLOURS[0])) for each in chart.points]
    colours, faces = [colour for colour, _ in looks], [face for _, face in looks]
    if chart.bars:
        axes.hlines(rows, 0, value, colors=colours, lw=9)
    else:
        axes.hlines(rows, low, high, colors=colours, lw=1.8)
        axes.scatter(value, rows, facecolors=faces, edgecolors=colours, s=36, zorder=3)
    if chart.band:
        axes.axvspan(*chart.band, color=COLOURS[2], alpha=0.12, lw=0)
    ends, ticks = chart.scale()
    for guide in chart.guides:
        side = "right" if guide.value > sum(ends) / 2 else "left"
        axes.axvline(guide.value, **_guide_style(guide))
        axes.text(guide.value, 1.01, guide.name, transform=axes.get_xaxis_transform(), ha=side, va="bottom")
    # Plain text draws several times faster than tick labels.
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center_baseline"}
    for row, each in enumerate(chart.points):
        axes.text(-0.02, row, label(each.name), weight="bold" if each.style == "chosen" else None, **beside)
    set_scale(axes, "x", ends, ticks)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure


def _lines(chart: Lines) -> Drawing:
    names = [line.name for line in chart.series] + [guide.name for guide in chart.guides]
    figure, axes = canvas(chart.x.label, chart.y.label, right=room_for(names) + _LEGEND_KEY)
    drawn = []
    for line in chart.series:
        style = _line_style(line)
        drawn += axes.plot(np.array(line.x), np.array(line.y), **style)
        if len(line.low):
            axes.fill_between(line.x, line.low, line.high, color=style["color"], alpha=0.1, lw=0)
    drawn += [axes.axhline(guide.value, **_guide_style(guide)) for guide in chart.guides]
    set_scale(axes, "x", *chart.x_scale())
    set_scale(axes, "y", *chart.y_scale())
    axes.grid(axis="y")
    _legend(axes, drawn, names, loc="upper left", bbox_to_anchor=(1.02, 1))
    return figure


def _columns(chart: Bars) -> Drawing:
    names = [name for name, _ in chart.shares] + [guide.name for guide in chart.guides]
    figure, axes = canvas(chart.x, chart.y, top=0.35 if len(names) <= 2 else 0.55)  # two names to a line
    width, drawn = 0.8 / len(chart.shares), list[Any]()
    for order, (_, shares) in enumerate(chart.shares):
        # One collection draws many times faster than a patch for each bar.
        corners = [
            [(left, 0), (left, share), (left + width, share), (left + width, 0)]
            for left, share in zip(np.arange(len(shares)) - 0.4 + order * width, shares, strict=True)
        ]
        drawn.append(axes.add_collection(PolyCollection(corners, facecolors=COLOURS[order], linewidths=0)))
    set_scale(axes, "x", (-0.6, len(chart.categories) - 0.4), level_ticks(chart.categories))
    set_scale(axes, "y", *chart.y_scale())
    axes.grid(axis="y")
    drawn += [axes.axvline(guide.value, **_guide_style(guide)) for guide in chart.guides]
    _legend(axes, drawn, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure


def _matrix(chart: Matrix) -> Drawing:
    figure, axes = canvas(chart.x, chart.y)
    across, up, counts = np.array(chart.counts).T
    depth = np.sqrt(counts / counts.max())
    square = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * 0.48
    cells = np.column_stack([across, up])[:, None] + square
    shades = [(COLOURS[0], 0.06 + 0.94 * shade) for shade in depth]
    axes.add_collection(PolyCollection(list(cells), facecolors=shades, linewidths=0))
    diagonal = np.repeat(np.arange(len(chart.levels)), 2).reshape(-1, 1, 2) + square
    axes.add_collection(PolyCollection(list(diagonal), facecolors="none", edgecolors=INK, linewidths=0.6))
    if len(chart.levels) <= _MOST_NUMBERED:
        for x, y, count, shade in zip(across, up, counts, depth, strict=True):
            colour = "white" if shade > 0.7 else INK
            axes.text(x, y, f"{count:,}", ha="center", va="center_baseline", size=8, color=colour)
    for side in "xy":
        set_scale(axes, side, (-0.55, len(chart.levels) - 0.45), level_ticks(chart.levels))
    return figure


def _line_style(line: Series) -> dict[str, Any]:
    return {
        "color": GREY if line.hue is None else COLOURS[line.hue],
        "marker": _MARKERS[(line.colour or 0) % len(_MARKERS)] if line.points else "",
        "markersize": 7 if len(line.x) == 1 else 4,
        "linestyle": "--" if line.is_dashed else "-",
        "linewidth": 2.2 if line.colour == 0 else 1.2,
        "zorder": 3 if line.colour == 0 else 2,
    }


def _guide_style(guide: Guide) -> dict[str, Any]:
    return {"color": INK, "linestyle": ":" if guide.name else "-", "linewidth": 1 if guide.name else 0.8}


def _legend(axes: Axes, drawn: Sequence[Any], names: Sequence[str], **place: Any) -> None:
    named = {name: artist for artist, name in zip(drawn, names, strict=True) if name}
    axes.legend(named.values(), list(map(label, named)), borderaxespad=0, handletextpad=0.5, **place)
