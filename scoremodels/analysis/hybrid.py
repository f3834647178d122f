"""Hybrid scoring (Chen 2012): QWK as a human replaces a growing share of a system's scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoremodels.analysis.hybrid_curves import BUDGETS, QUOTED, Curve, resampled_curve
from scoremodels.analysis.hybrid_wording import judge
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.topic import Tables, Topic, row_of
from scoremodels.analysis.yardstick import outside_ratings, raters_unusable
from scoremodels.errors import listing
from scoremodels.evaluation.agreement import Floats, error_terms
from scoremodels.evaluation.metrics import CORRELATION
from scoremodels.outcome import Outcome
from scoremodels.routing import fit_gain, hybrid_terms

COLUMNS = ["policy", "budget", "qwk"]
_PLANS = ("hybrid_plan", "review_plan")
_NO_VERDICT = "These ratings cannot stand in for the score, so no share is advised."


@dataclass(frozen=True, eq=False)
class StandIn:
    """Per response, the rating that would replace the machine's score, and another to set it against."""

    second: Floats
    first: Floats
    note: str
    circular: bool


def find_stand_in(study: Study) -> StandIn | None:
    dataset, raters = study.dataset, study.dataset.scaled_raters
    if raters is None:
        return None
    outside = outside_ratings(study)
    circular = bool(outside.iloc[study.rows].isna().all(axis=None))
    if circular:
        given = raters.notna()
        first, outside = _first_given(raters)[0], raters.mask(given.cumsum(axis=1) == 1)
    else:
        first = dataset.human
    second, column_of = _first_given(outside)
    rated = study.rows[~np.isnan(second[study.rows])]
    if len(rated) < 2:
        return None
    note = f"The human's score is taken from {listing(outside.columns[np.unique(column_of[rated])], most=3)}"
    if len(rated) < len(study.rows):
        note += f", on the {len(rated):,} test responses that have a second rating"
    if circular:
        note += (
            f". That rating is part of {dataset.score_name}, so the gains are overstated. For a fair figure, "
            "make one rater the score and substitute another"
        )
    return StandIn(second, first, note + ".", circular)


def hybrid_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    """`review_plan` and `review_curves` name their systems. The other tables are the leader's."""
    stand_in = find_stand_in(study)
    if stand_in is None:
        return Topic()
    systems = {system.key.name: system for system in (board.recommended, board.leader)}
    curves = {
        name: policy_curves(study, system, stand_in.second[study.rows], _priorities(study, system, stand_in))
        for name, system in systems.items()
    }
    plans = {name: plan_table(study, by_policy) for name, by_policy in curves.items()}
    points = {name: _points(by_policy) for name, by_policy in curves.items()}
    leader, judged = board.leader.key.name, board.recommended.key.name
    tables = {
        "hybrid": points[leader][COLUMNS],
        "hybrid_plan": plans[leader],
        "hard_cases": _hard_cases(study, board.leader, stand_in),
        "review_plan": _stacked(plans),
        "review_curves": _stacked(points),
    }
    if raters_unusable(study):
        return Topic(tables, notes=dict.fromkeys(_PLANS, f"{stand_in.note} {_NO_VERDICT}"))
    within = row_of(earlier["within_prompts"], judged)["qwk"] if "within_prompts" in earlier else np.nan
    finding, verdict = judge(study, judged, plans[judged], curves[judged], stand_in.circular, within)
    return Topic(tables, [finding], [verdict], dict.fromkeys(_PLANS, stand_in.note))


def _priorities(study: Study, system: System, stand_in: StandIn) -> dict[str, Floats]:
    """Each policy's priority for each test response."""
    priorities = {
        "random": np.zeros(len(study.rows)),
        "hard-case": (stand_in.first != stand_in.second)[study.rows].astype(float),
        "lowest": -next(study.scores(system, raw=True)),
    }
    if all(fold.detail for fold in system.first):
        priorities["predicted"] = study.joined(
            system.first, lambda fold: _predicted_gain(study, fold, system.key.rule, stand_in)
        )
    return priorities


def policy_curves(
    study: Study, system: System, second: Floats, priorities: dict[str, Floats]
) -> dict[str, Curve]:
    """On the test responses that have a second rating, with the first repeat's scores."""
    rows = np.flatnonzero(~np.isnan(second))
    kept, replaced = hybrid_terms(study.human[rows], next(study.scores(system))[rows], second[rows])
    return {
        policy: resampled_curve(study.bootstrap, rows, kept, replaced, priority[rows])
        for policy, priority in priorities.items()
    }


def plan_table(study: Study, curves: dict[str, Curve]) -> pd.DataFrame:
    target, plans = study.options.target_qwk, []
    at_random, by_lowest = curves["random"].draws[QUOTED], curves["lowest"].draws[QUOTED]
    for policy, curve in curves.items():
        quoted, best = curve.draws[QUOTED], np.nan_to_num(curve.qwk, nan=-1).argmax()
        reached = BUDGETS[curve.qwk >= target]
        plans.append(
            {
                "policy": policy,
                "share_needed": reached[0] if len(reached) else np.nan,
                **study.columns("qwk_at_tenth", quoted, CORRELATION, curve.n_groups),
                **study.columns("gain_over_random", quoted - at_random, None, curve.n_groups),
                "best_qwk": curve.qwk[best],
                "best_budget": BUDGETS[best],
                "share_sure": curve.sure_budget(target),
                **study.columns("gain_over_lowest", quoted - by_lowest, None, curve.n_groups),
            }
        )
    return pd.DataFrame(plans)


def _points(curves: dict[str, Curve]) -> pd.DataFrame:
    each = [
        pd.DataFrame({"policy": policy, "budget": BUDGETS, "qwk": curve.qwk, "qwk_sure": curve.low})
        for policy, curve in curves.items()
    ]
    return pd.concat(each, ignore_index=True)


def _stacked(by_system: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_system, names=["system", None]).reset_index("system").reset_index(drop=True)


def _hard_cases(study: Study, system: System, stand_in: StandIn) -> pd.DataFrame:
    first, second = stand_in.first[study.rows], stand_in.second[study.rows]
    scores, cases = next(study.scores(system)), []
    differ = (first != second) & ~np.isnan(second)
    for case, among in (("easy: the two ratings agree", first == second), ("hard: they differ", differ)):
        rows = np.flatnonzero(among)
        if len(rows):
            human, machine, n_groups = study.human[rows], scores[rows], study.groups_among(rows)
            moments = study.bootstrap.moments(human, machine, rows)
            cases.append(
                {
                    "case": case,
                    "n": len(rows),
                    "exact": error_terms(human, machine, study.scale)[0].mean(),
                    **study.columns("pearson", moments.pearson, CORRELATION, n_groups),
                    **study.columns("qwk", moments.qwk, CORRELATION, n_groups),
                }
            )
    return pd.DataFrame(cases)


def _predicted_gain(study: Study, fold: Outcome, rule: str, stand_in: StandIn) -> Floats:
    detail, dataset = fold.detail, study.dataset
    assert detail is not None
    train = detail.train_rows
    model = fit_gain(
        dataset.features.iloc[train],
        detail.train_raw,
        detail.train_scores[rule],
        dataset.human[train],
        stand_in.second[train],
    )
    return model.predict(dataset.features.iloc[fold.test_rows], fold.raw, fold.scores[rule])


def _first_given(ratings: pd.DataFrame) -> tuple[Floats, np.ndarray]:
    """Each response's leftmost rating, or NaN, and its column."""
    table = ratings.to_numpy(float)
    column_of = np.isnan(table).argmin(axis=1)
    return table[np.arange(len(table)), column_of], column_of
