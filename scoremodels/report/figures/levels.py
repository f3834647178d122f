"""Figures over the levels of the scale."""

import numpy as np
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.ticker import PercentFormatter

from scoremodels.analysis.analyse import Analysis
from scoremodels.report.figures.canvas import BLUE, INK, ORANGE, Drawing, canvas, label

_MOST_TICKS = 13
_MOST_NUMBERED = 15


def distribution(result: Analysis) -> Drawing:
    table = result.tables["distribution"]
    figure, axes = canvas(result, "Level", "Share of test responses", top=0.35)
    bars = []
    human, leader = (
        table["share"].to_numpy(),
        table["share"][table["source"] == result.leader.name].to_numpy(),
    )
    count = len(result.levels)
    for shares, colour, start in ((human[:count], ORANGE, -0.4), (leader[-count:], BLUE, 0.0)):
        # One collection draws many times faster than a patch for each bar.
        corners = [
            [(left, 0), (left, share), (left + 0.4, share), (left + 0.4, 0)]
            for left, share in zip(np.arange(len(shares)) + start, shares, strict=True)
        ]
        bars.append(axes.add_collection(PolyCollection(corners, facecolors=colour, linewidths=0)))
    axes.autoscale_view()
    axes.set_ylim(bottom=0)
    _name_levels(axes.xaxis, result.levels)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
    axes.legend(
        bars,
        ["human", label(result.leader.name)],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        borderaxespad=0,
    )
    return figure


def confusion(result: Analysis) -> Drawing:
    table = result.tables["confusion"]
    own, levels = table[table["system"] == result.leader.name], result.levels
    place = {level: index for index, level in enumerate(levels)}
    human, machine, counts = (
        own["human"].map(place).to_numpy(),
        own["machine"].map(place).to_numpy(),
        own["n"].to_numpy(),
    )
    figure, axes = canvas(result, f"Level from {label(result.leader.name)}", "Human level")
    depth = np.sqrt(counts / counts.max())
    square = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * 0.48
    cells = np.column_stack([machine, human])[:, None] + square
    axes.add_collection(
        PolyCollection(list(cells), facecolors=[(BLUE, 0.06 + 0.94 * d) for d in depth], linewidths=0)
    )
    diagonal = np.repeat(np.arange(len(levels)), 2).reshape(-1, 1, 2) + square
    axes.add_collection(PolyCollection(list(diagonal), facecolors="none", edgecolors=INK, linewidths=0.6))
    if len(levels) <= _MOST_NUMBERED:
        for x, y, count, shade in zip(machine, human, counts, depth, strict=True):
            axes.text(
                x,
                y,
                f"{count:,}",
                ha="center",
                va="center_baseline",
                size=8,
                color="white" if shade > 0.7 else INK,
            )
    axes.set(xlim=(-0.55, len(levels) - 0.45), ylim=(-0.55, len(levels) - 0.45))
    _name_levels(axes.xaxis, levels)
    _name_levels(axes.yaxis, levels)
    return figure


def _name_levels(axis: Axis, levels: list[str]) -> None:
    step = -(-len(levels) // _MOST_TICKS)
    axis.set_ticks(range(0, len(levels), step), [label(level) for level in levels[::step]])
