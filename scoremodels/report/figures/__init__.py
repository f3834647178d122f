"""The report's figures, by name."""

from collections.abc import Callable
from functools import partial

from matplotlib import rc_context

from scoremodels.analysis.analyse import Analysis
from scoremodels.errors import InputError, suggestion
from scoremodels.report.figures import curves, intervals, levels
from scoremodels.report.figures.canvas import STYLE, Drawing

# Each figure, and the table without which it is not drawn.
_FIGURES: dict[str, tuple[Callable[[Analysis], Drawing], str]] = {
    "learning_curves": (partial(curves.learning, metric="qwk"), "plateaus"),
    "leaderboard": (intervals.leaderboard, "leaderboard"),
    "learning_curves_pearson": (partial(curves.learning, metric="pearson_raw"), "plateaus"),
    "distribution": (levels.distribution, "distribution"),
    "confusion": (levels.confusion, "confusion"),
    "subgroups": (intervals.subgroups, "subgroups"),
    "prompts": (intervals.prompts, "prompts"),
    "det": (curves.det, "det_curves"),
    "hybrid": (curves.hybrid, "hybrid_plan"),
    "coefficients": (intervals.coefficients, "coefficients"),
    "importance": (intervals.importance, "importance"),
    "calibration": (curves.calibration, "calibration"),
}


def names(result: Analysis) -> list[str]:
    return [name for name, (_, table) in _FIGURES.items() if table in result.tables]


def draw(result: Analysis, name: str | None = None) -> Drawing:
    available = names(result)
    name = name or available[0]
    if name not in available:
        raise InputError(f"This result has no figure '{name}'. {suggestion(name, available)}")
    with rc_context(STYLE):
        return _FIGURES[name][0](result)


def drawings(result: Analysis) -> dict[str, str]:
    """Every figure that the result has, as SVG."""
    return {name: draw(result, name).svg() for name in names(result)}
