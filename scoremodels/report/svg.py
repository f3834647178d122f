"""A chart as an SVG file. Matplotlib is slow to import, so only the process that draws imports it."""

from threading import Lock

from scoremodels.report.charts import Chart

_ONE_AT_A_TIME = Lock()  # Matplotlib's style belongs to the whole process


def svg_of(chart: Chart, simulated: bool) -> str:
    from scoremodels.report.figures import draw_chart

    with _ONE_AT_A_TIME:
        return draw_chart(chart, simulated).svg()
