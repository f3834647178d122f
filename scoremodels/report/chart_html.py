"""Charts as HTML and SVG. Places are percentages, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from html import escape

from markupsafe import Markup

from scoremodels.report.charts import Bars, Forest, Guide, Lines, PageChart, Point, Series, Span, level_ticks
from scoremodels.report.sheets import decimal, interval

Place = Callable[[float], float]  # from a value to a percentage of the plot
Ticks = Sequence[tuple[float, str]]
_SIGNS = "●■▲◆▼"


def chart_html(chart: PageChart) -> Markup:
    match chart:
        case Forest():
            return Markup(_forest(chart))
        case Lines():
            return Markup(_lines(chart))
    return Markup(_columns(chart))


def _forest(chart: Forest) -> str:
    ends, ticks = chart.scale()
    x = _placing(ends)
    behind = [f'<line class="grid" x1="{x(at)}%" x2="{x(at)}%" y2="100%"/>' for at, _ in ticks]
    if chart.band:
        start, end = map(x, chart.band)
        behind.append(f'<rect class="allowed" x="{start}%" width="{end - start:.2f}%" height="100%"/>')
    guides = [guide for guide in chart.guides if math.isfinite(guide.value)]
    for at, name in guides:
        behind.append(f'<line class="{"guide" if name else "zero"}" x1="{x(at)}%" x2="{x(at)}%" y2="100%"/>')
    rows = [
        f'<span class="name {escape(each.style)}">{escape(each.name)}</span>'
        f'<svg class="row {escape(each.style)}">{"".join(behind)}{_estimate(each, x, chart.bars)}</svg>'
        f'<span class="value">{decimal(each.value)}</span>'
        for each in chart.points
    ]
    keys = _guide_keys(guides)
    if chart.omitted:
        keys.append(f"<span>({chart.omitted:,} more are not drawn)</span>")
    return (
        f'<div class="chart"><div class="forest">{"".join(rows)}{_x_ticks(ticks, x)}</div>'
        f'<div class="legend"><span>{escape(chart.axis.label)}</span>{"".join(keys)}</div></div>'
    )


def _estimate(each: Point, x: Place, as_bar: bool) -> str:
    if not math.isfinite(each.value):
        return ""
    drawn = f"<title>{decimal(each.value)} {interval(each.low, each.high)}</title>"
    if as_bar:
        return f'{drawn}<line class="bar" x1="{x(0)}%" x2="{x(each.value)}%" y1="50%" y2="50%"/>'
    if not math.isnan(each.low + each.high):
        start, end = max(0, x(each.low)), min(100, x(each.high))
        drawn += f'<line class="span" x1="{start}%" x2="{end}%" y1="50%" y2="50%"/>'
    return f'{drawn}<circle cx="{x(each.value)}%" cy="50%" r="4.5"/>'


def _lines(chart: Lines) -> str:
    (x_ends, x_ticks), (y_ends, y_ticks) = chart.x_scale(), chart.y_scale()
    x, y = _placing(x_ends), _placing(y_ends[::-1])
    shapes = [
        f'<path class="{"guide" if name else "zero"}" d="M0 {y(at)}H100"/>'
        for at, name in chart.guides
        if math.isfinite(at)
    ]
    points = []
    for line in sorted(chart.series, key=lambda line: line.colour == 0):  # the heaviest is drawn on top
        style, path = _style(line), _points(line.x, line.y, x, y)
        if len(line.low):
            outline = _points(line.x, line.low, x, y) + _points(line.x, line.high, x, y)[::-1]
            shapes.insert(0, f'<polygon class="{style}" points="{_listed(outline)}"/>')
        shapes.append(f'<polyline class="{style}" points="{_listed(path)}"/>')
        if line.points:
            style += " alone" if len(path) == 1 else ""
            points += [f'<text class="{style}" x="{a}%" y="{b}%">{_sign(line)}</text>' for a, b in path]
    keys = [
        f'<span><i class="{_style(line)}">{_sign(line) if line.points else ""}</i>{escape(line.name)}</span>'
        for line in sorted(chart.series, key=lambda line: line.colour != 0)
        if line.name
    ]
    keys += _guide_keys(chart.guides)
    drawn = _stretched(shapes) + "".join(points)
    return _plot(drawn, keys, (chart.x.label, x_ticks, x), (chart.y.label, y_ticks, y))


def _columns(chart: Bars) -> str:
    ends, ticks = chart.y_scale()
    x, y = _placing((-0.5, len(chart.categories) - 0.5)), _placing(ends[::-1])
    width, shapes, keys = 0.8 / len(chart.shares), [], []
    for order, (name, shares) in enumerate(chart.shares):
        starts = [place - 0.4 + order * width for place in range(len(shares))]
        bars = "".join(
            f"M{x(start)} 100V{y(share)}H{x(start + width)}V100z"
            for start, share in zip(starts, shares, strict=True)
            if share > 0
        )
        shapes.append(f'<path class="filled c{order}" d="{bars}"/>')
        keys.append(f'<span><i class="filled c{order}"></i>{escape(name)}</span>')
    shapes += [f'<path class="guide" d="M{x(at)} 0V100"/>' for at, _ in chart.guides]
    keys += _guide_keys(chart.guides)
    return _plot(_stretched(shapes), keys, (chart.x, level_ticks(chart.categories), x), (chart.y, ticks, y))


def _guide_keys(guides: Iterable[Guide]) -> list[str]:
    names = dict.fromkeys(guide.name for guide in guides if guide.name)
    return [f'<span><i class="guide"></i>{escape(name)}</span>' for name in names]


def _plot(drawn: str, keys: list[str], across: tuple[str, Ticks, Place], up: tuple[str, Ticks, Place]) -> str:
    (x_label, x_ticks, x), (y_label, y_ticks, y) = across, up
    grid = "".join(f'<line class="grid" x2="100%" y1="{y(at)}%" y2="{y(at)}%"/>' for at, _ in y_ticks)
    names = "".join(f'<text x="100%" y="{y(at)}%">{escape(name)}</text>' for at, name in y_ticks)
    return (
        f'<div class="chart"><div class="y-label">{escape(y_label)}</div><div class="plot">'
        f'<svg class="y-ticks">{names}</svg>'
        f'<svg class="area" role="img" aria-label="{escape(y_label)} against {escape(x_label)}">'
        f'{grid}{drawn}</svg>{_x_ticks(x_ticks, x)}<div class="x-label">{escape(x_label)}</div></div>'
        f'<div class="legend">{"".join(keys)}</div></div>'
    )


def _x_ticks(ticks: Ticks, x: Place) -> str:
    names = "".join(f'<text x="{x(at)}%" y="15">{escape(name)}</text>' for at, name in ticks)
    return f'<svg class="x-ticks">{names}</svg>'


def _stretched(shapes: list[str]) -> str:
    """Paths take no percentages, so they go into a square of 100 that is stretched over the plot."""
    return f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{"".join(shapes)}</svg>'


def _placing(ends: Span) -> Place:
    start, end = map(float, ends)
    return lambda value: round(100 * (float(value) - start) / (end - start), 2)


def _points(across: Iterable[float], up: Iterable[float], x: Place, y: Place) -> list[Span]:
    return [(x(a), y(b)) for a, b in zip(across, up, strict=True) if math.isfinite(a + b)]


def _listed(points: list[Span]) -> str:
    return " ".join(f"{x},{y}" for x, y in points)


def _style(line: Series) -> str:
    colour = "grey" if line.hue is None else f"c{line.hue}"
    return f"{colour} dashed" if line.is_dashed else colour


def _sign(line: Series) -> str:
    return _SIGNS[(line.colour or 0) % len(_SIGNS)]
