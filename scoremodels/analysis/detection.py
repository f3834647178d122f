"""Tables for mispronunciation detection at the user's threshold."""

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import SHARE, Study
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.detection import det_curve, detection_terms, error_rates, figure_of_merit

WEIGHTS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_CURVE_POINTS = 200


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
