"""Tables for mispronunciation detection at the user's threshold."""

import math

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.topic import Finding, Tables, Tone, Topic, Verdict
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, counted
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.best import is_behind
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.detection import det_curve, detection_terms, error_rates, figure_of_merit
from scoremodels.evaluation.metrics import SHARE
from scoremodels.options import ReportOptions

WEIGHTS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_CURVE_POINTS = 200


def detection_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    threshold = threshold_of(study.options, study.dataset.scale)
    if threshold is None:
        return Topic()
    rates = np.array([_error_rates(study, system, threshold) for system in board.ranked])
    tables = detection_tables(study, board, threshold, rates)
    row = tables["detection"].iloc[board.choice.recommended]
    if row["mispronounced"] in (0, len(study.rows)):
        which = "Every" if row["mispronounced"] else "No"
        text = f"{which} test response is rated under {_level(study)}, so detection cannot be measured."
        return Topic(tables, [Finding("Detection", text)])
    # The figure of merit is a cost. Another system is named only if this one's is surely not the least.
    merits = -figure_of_merit(rates[:, 0], rates[:, 1], 0.5)
    n_groups = min(row["groups_mispronounced"], study.bootstrap.n_blocks)
    beaten = is_behind(board.choice.recommended, merits, n_groups)
    better = tables["detection"].iloc[int(merits[:, 0].argmax())] if beaten else None
    return Topic(tables, [Finding("Detection", _paragraph(study, row, better))], [_verdict(study, row)])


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


def _error_rates(study: Study, system: System, threshold: float) -> Floats:
    """Draws of pMiss and pFA."""
    return study.draws(
        system,
        lambda scores: error_rates(study.bootstrap.sums(detection_terms(study.human, scores, threshold))),
    )


def detection_tables(
    study: Study, board: Leaderboard, threshold: float, rates: Floats
) -> dict[str, pd.DataFrame]:
    wrong = detection_terms(study.human, study.human, threshold)[0] > 0
    behind = [study.groups_among(np.flatnonzero(rows)) for rows in (wrong, ~wrong)]
    table = []
    # Every rule is listed, since the rule is what places the operating point.
    for system, (p_miss, p_fa) in zip(board.ranked, rates, strict=True):
        table.append(
            {
                "system": system.key.name,
                "mispronounced": int(wrong.sum()),
                **study.columns("p_miss", p_miss, SHARE, behind[0]),
                **study.columns("p_fa", p_fa, SHARE, behind[1]),
                **{f"merit_{weight:g}": figure_of_merit(p_miss[0], p_fa[0], weight) for weight in WEIGHTS},
                "groups_mispronounced": behind[0],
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


def _verdict(study: Study, row: pd.Series) -> Verdict:
    level = _level(study)
    answer = (
        f"Of the {counted(row['mispronounced'], 'response')} rated under {level}, it misses "
        f"{row['p_miss']:.0%}, and it flags {row['p_fa']:.0%} of the rest."
    )
    tone: Tone
    if row["groups_mispronounced"] < SAFE_GROUPS:
        claim, tone, headline = "too few", "unsure", "Too few low scores to tell"
    elif row["p_miss_low"] > 0.5:
        claim, tone, headline = "misses most", "bad", "Misses most low scores"
    elif row["p_fa_low"] > 0.5:
        claim, tone, headline = "flags most", "bad", "Flags most correct responses"
    elif row["p_miss_high"] < 0.5 and row["p_fa_high"] < 0.5:
        claim, tone, headline = "catches most", "good", "Catches most low scores"
    else:
        claim, tone, headline = "cannot tell", "unsure", "May miss many low scores"
    return Verdict("detection", row["system"], answer, tone, claim, headline)


def _paragraph(study: Study, row: pd.Series, better: pd.Series | None) -> str:
    text = (
        f"Of the {counted(row['mispronounced'], 'response')} rated under {_level(study)}, "
        f"{row['system']} misses {row['p_miss']:.1%}, and it flags {row['p_fa']:.1%} of the rest."
    )
    if better is not None:
        rates = f"{better['p_miss']:.1%} and {better['p_fa']:.1%}"
        text += f" With both errors weighed alike, {better['system']} does better ({rates})."
    return text


def _level(study: Study) -> str:
    threshold = study.options.detection_threshold
    return f"{threshold:g}" if isinstance(threshold, float) else str(threshold)
