"""A result's charts as Matplotlib figures."""

from matplotlib import rc_context

from scoremodels.analysis.analyse import Analysis
from scoremodels.errors import InputError, suggestion
from scoremodels.report.charts import Chart
from scoremodels.report.figures.canvas import STYLE, Drawing, mark_simulated
from scoremodels.report.figures.shapes import figure_of
from scoremodels.report.result_charts import chart_names, chart_of


def draw(result: Analysis, name: str | None = None) -> Drawing:
    available = chart_names(result)
    name = name or available[0]
    if name not in available:
        raise InputError(f"This result has no figure '{name}'. {suggestion(name, available)}")
    return draw_chart(chart_of(result, name), result.dataset.simulated)


def draw_chart(chart: Chart, simulated: bool = False) -> Drawing:
    with rc_context(STYLE):
        figure = figure_of(chart)
        if simulated:
            mark_simulated(figure)
    return figure
