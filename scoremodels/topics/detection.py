"""How well each system detects mispronunciations: the responses rated under the user's threshold."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from scoremodels.analysis.cell import Cell, System
from scoremodels.analysis.ranking import Ranking
from scoremodels.analysis.study import Analysis, Study
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, counted
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.best import is_behind
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.decisions import dividing_value
from scoremodels.evaluation.detection import det_curve, detection_terms, error_rates, figure_of_merit
from scoremodels.evaluation.metrics import SHARE
from scoremodels.options import ReportOptions
from scoremodels.report.charts import Axis, Lines, Series
from scoremodels.report.sheets import Style
from scoremodels.report.topic import Answer, Figure, Found, Listing, Topic, data_file

WEIGHTS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_CURVE_POINTS, _MOST_CURVES = 200, 12
_TICKS = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95)


def find(study: Study) -> Found:
    cell, ranking = study.cell, study.ranking
    threshold = threshold_of(cell.options, cell.dataset.scale)
    if threshold is None:
        return Found()
    rates = np.array([_error_rates(cell, system, threshold) for system in ranking.ranked])
    tables = detection_tables(cell, ranking, threshold, rates)
    place = ranking.ranked.index(ranking.recommended)
    row = tables["detection"].iloc[place]
    if row["mispronounced"] in (0, len(cell.rows)):
        which = "Every" if row["mispronounced"] else "No"
        text = f"{which} test response is rated under {_level(cell)}, so detection cannot be measured."
        return Found(tables, paragraphs=[text])
    # The figure of merit is a cost. Another system is named only if this one's is surely not the least.
    merits = -figure_of_merit(rates[:, 0], rates[:, 1], 0.5)
    n_groups = min(row["groups_mispronounced"], cell.bootstrap.effective_blocks)
    low = f"Of the {counted(row['mispronounced'], 'response')} rated under {_level(cell)}"
    text = f"{low}, {row['system']} misses {row['p_miss']:.0%}, and it flags {row['p_fa']:.0%} of the rest."
    paragraph = text
    if is_behind(place, merits, n_groups):
        better = tables["detection"].iloc[int(merits[:, 0].argmax())]
        paragraph += (
            f" With both errors weighed alike, {better['system']} does better ({better['p_miss']:.1%} and "
            f"{better['p_fa']:.1%})."
        )
    return Found(tables, _answer(row, text), [paragraph])


def threshold_of(options: ReportOptions, scale: Scale) -> float | None:
    """The detection threshold as a value on the scale."""
    given = options.detection_threshold
    if given is None:
        return None
    if np.isnan(value := dividing_value(given, scale)):
        raise InputError(
            f"The detection threshold '{given}' does not divide the scale {scale}. Name the lowest "
            f"level that counts as correct, from {scale.names[1]} to {scale.names[-1]}."
        )
    return value


def _error_rates(cell: Cell, system: System, threshold: float) -> Floats:
    """Draws of pMiss and pFA."""
    return cell.draws(
        system,
        lambda scores: error_rates(cell.bootstrap.sums(detection_terms(cell.human, scores, threshold))),
    )


def detection_tables(
    cell: Cell, ranking: Ranking, threshold: float, rates: Floats
) -> dict[str, pd.DataFrame]:
    wrong = detection_terms(cell.human, cell.human, threshold)[0] > 0
    behind = [cell.groups_among(np.flatnonzero(rows)) for rows in (wrong, ~wrong)]
    table = []
    # Every rule is listed, since the rule is what places the operating point.
    for system, (p_miss, p_fa) in zip(ranking.ranked, rates, strict=True):
        table.append(
            {
                "system": system.name,
                "mispronounced": int(wrong.sum()),
                **cell.columns("p_miss", p_miss, SHARE, behind[0]),
                **cell.columns("p_fa", p_fa, SHARE, behind[1]),
                **{f"merit_{weight:g}": figure_of_merit(p_miss[0], p_fa[0], weight) for weight in WEIGHTS},
                "groups_mispronounced": behind[0],
            }
        )
    curves = []
    for system in ranking.best_of_each if all(behind) else []:
        raw = cell.first(system, raw=True)
        cuts, p_miss, p_fa = det_curve(cell.human, raw, threshold, cell.bootstrap.weights)
        curve = pd.DataFrame({"system": system.name, "raw": cuts, "p_miss": p_miss, "p_fa": p_fa})
        # Even steps along the curve keep its shape where it is steep.
        steps = np.searchsorted(p_fa - p_miss, np.linspace(-1, 1, _CURVE_POINTS))
        curves.append(curve.iloc[np.unique(steps.clip(max=len(cuts) - 1))])
    return {
        "detection": pd.DataFrame(table),
        "det_curves": pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(),
    }


def _answer(row: pd.Series, text: str) -> Answer:
    if row["groups_mispronounced"] < SAFE_GROUPS:
        return Answer("too few", "unsure", "Too few low scores to tell", text)
    if row["p_miss_low"] > 0.5:
        return Answer("misses most", "bad", "Misses most low scores", text)
    if row["p_fa_low"] > 0.5:
        return Answer("flags most", "bad", "Flags most correct responses", text)
    if row["p_miss_high"] < 0.5 and row["p_fa_high"] < 0.5:
        return Answer("catches most", "good", "Catches most low scores", text)
    return Answer("cannot tell", "unsure", "May miss many low scores", text)


def _level(cell: Cell) -> str:
    threshold = cell.options.detection_threshold
    return f"{threshold:g}" if isinstance(threshold, float) else str(threshold)


def _chart(result: Analysis) -> Lines:
    curves, points = result.frames["det_curves"], result.frames["detection"].set_index("system")
    ends, models = tuple(ndtri([0.002, 0.98])), result.frames["leaderboard"].set_index("system")["model"]
    names = sorted(curves["system"].unique(), key=lambda name: models[name] != result.recommended.model)

    def deviates(rates: pd.DataFrame) -> list[list[float]]:
        """The axes are normal deviates, on which 0 and 1 lie at infinity."""
        return ndtri(rates[["p_fa", "p_miss"]].to_numpy(float)).clip(*ends).T.tolist()

    series = []
    for colour, name in enumerate(names[:_MOST_CURVES]):
        x, y = deviates(curves[curves["system"] == name])
        series.append(Series("", x, y, colour=colour, points=False))
        # A curve is the model's, so the recommended system's point lies on that of its model.
        shown = result.recommended.name if models[name] == result.recommended.model else name
        x, y = deviates(points.loc[[shown]])
        series.append(Series(shown, x, y, colour=colour))
    ticks = [(ndtri(tick), f"{tick:.0%}") for tick in _TICKS]
    return Lines(series, Axis("False alarms (pFA)", ticks, ends), Axis("Misses (pMiss)", ticks, ends))


_MERITS = {f"merit_{weight:g}": f"Merit, w {weight:g}" for weight in WEIGHTS}

TOPIC = Topic(
    "detection",
    "Detection",
    find,
    "How well each system picks out the responses that humans rate under the threshold.",
    "Does it catch the weak responses?",
    shows=(
        Figure(
            "det",
            "DET curves",
            "Lower left is better. The marker is where the system's rule cuts.",
            _chart,
            "det_curves",
        ),
        Listing(
            "detection",
            "Misses and false alarms",
            "The figure of merit weighs pMiss by w and pFA by the rest. Lower is better.",
            f"system p_miss p_fa {' '.join(_MERITS)}",
            in_view=6,
        ),
        data_file("det_curves", "The points of the DET curves"),
    ),
    style=Style({"p_miss": "pMiss", "p_fa": "pFA", **_MERITS}, shares="p_miss p_fa"),
    terms={
        "pMiss": "The share of the responses that humans rate under the threshold which the machine lets "
        "pass.",
        "pFA": "False alarms: the share of the responses that humans pass which the machine flags.",
        "DET": "Detection error trade-off: misses against false alarms, at every place where the raw score "
        "could be cut.",
    },
)
