"""Tables for mispronunciation detection at the user's threshold."""

import math

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, counted
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.detection import det_curve, detection_terms, error_rates, figure_of_merit
from scoremodels.evaluation.metrics import SHARE
from scoremodels.options import ReportOptions

WEIGHTS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_CURVE_POINTS = 200


def detection_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    threshold = threshold_of(study.options, study.dataset.scale)
    if threshold is None:
        return Topic()
    tables = detection_tables(study, board, threshold)
    return Topic(tables, [Finding("Detection", _paragraph(study, tables))])


def threshold_of(options: ReportOptions, scale: Scale) -> float | None:
    """The detection threshold as a value on the scale."""
    given = options.detection_threshold
    if given is None:
        return None
    try:
        value = float(scale.lookup([given])[0] if scale.labels else given)
    except ValueError:
        value = math.nan
    if not scale.levels[0] < value <= scale.levels[-1]:
        raise InputError(
            f"The detection threshold '{given}' does not divide the scale {scale}. Name the lowest "
            f"level that counts as correct, from {scale.names[1]} to {scale.names[-1]}."
        )
    return value


def detection_tables(study: Study, board: Leaderboard, threshold: float) -> dict[str, pd.DataFrame]:
    def rates(scores: Floats) -> Floats:
        return error_rates(study.bootstrap.sums(detection_terms(study.human, scores, threshold)))

    wrong = detection_terms(study.human, study.human, threshold)[0] > 0
    behind = [study.groups_among(np.flatnonzero(rows)) for rows in (wrong, ~wrong)]
    table = []
    # Every rule is listed, since the rule is what places the operating point.
    for system in board.ranked:
        p_miss, p_fa = study.draws(system, rates)
        table.append(
            {
                "system": system.key.name,
                "mispronounced": int(wrong.sum()),
                **study.columns("p_miss", p_miss, SHARE, behind[0]),
                **study.columns("p_fa", p_fa, SHARE, behind[1]),
                **{f"merit_{weight:g}": figure_of_merit(p_miss[0], p_fa[0], weight) for weight in WEIGHTS},
            }
        )
    curves = []
    for system in board.best_of_each if all(behind) else []:
        cuts, p_miss, p_fa = det_curve(study.human, next(study.scores(system, raw=True)), threshold)
        # Even steps along the curve keep its shape where it is steep.
        kept = np.unique(
            np.searchsorted(p_fa - p_miss, np.linspace(-1, 1, _CURVE_POINTS)).clip(max=len(cuts) - 1)
        )
        curves.append(
            pd.DataFrame({"system": system.key.name, "raw": cuts, "p_miss": p_miss, "p_fa": p_fa}).iloc[kept]
        )
    return {
        "detection": pd.DataFrame(table),
        "det_curves": pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(),
    }


def _paragraph(study: Study, tables: Tables) -> str:
    table, threshold = tables["detection"], study.options.detection_threshold
    level = f"{threshold:g}" if isinstance(threshold, float) else threshold
    first = table.iloc[0]
    if first["mispronounced"] in (0, len(study.rows)):
        which = "Every" if first["mispronounced"] else "No"
        return f"{which} test response is rated under {level}, so detection cannot be measured."
    text = (
        f"Of the {counted(first['mispronounced'], 'response')} rated under {level}, {first['system']} misses "
        f"{first['p_miss']:.1%}, and it flags {first['p_fa']:.1%} of the rest."
    )
    best = table.loc[table["merit_0.5"].idxmin()]
    if best["system"] != first["system"]:
        rates = f"{best['p_miss']:.1%} and {best['p_fa']:.1%}"
        text += f" With both errors weighed alike, {best['system']} does best ({rates})."
    return text
