"""Hybrid scoring (Chen 2012): QWK as a human replaces a growing share of the leader's scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import CORRELATION, Study, System
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.analysis.wording import number
from scoremodels.analysis.yardstick import outside_ratings
from scoremodels.errors import listing
from scoremodels.evaluation.agreement import Floats, Moments, error_terms
from scoremodels.outcome import Outcome
from scoremodels.routing import chance_chosen, fit_gain, hybrid_qwk, hybrid_terms

COLUMNS = ["policy", "budget", "qwk"]
BUDGETS = np.arange(101) / 100
QUOTED_BUDGET = 0.1


@dataclass(frozen=True, eq=False)
class StandIn:
    """Per response, the rating that would replace the machine's score, and another to set it against."""

    second: Floats
    first: Floats
    note: str
    circular: bool


def find_stand_in(study: Study) -> StandIn | None:
    dataset = study.dataset
    if dataset.raters is None:
        return None
    outside = outside_ratings(study)
    circular = bool(outside.iloc[study.rows].isna().all(axis=None))
    if circular:
        given = dataset.raters.notna()
        first, outside = _first_given(dataset.raters)[0], dataset.raters.mask(given.cumsum(axis=1) == 1)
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


def hybrid_tables(study: Study, leader: System, stand_in: StandIn) -> dict[str, pd.DataFrame]:
    """On the test responses that have a second rating, with the first repeat's scores."""
    rows = np.flatnonzero(~np.isnan(stand_in.second[study.rows]))
    human, machine = study.human[rows], next(study.scores(leader))[rows]
    second = stand_in.second[study.rows][rows]
    hard = stand_in.first[study.rows][rows] != second
    priorities = {"random": np.zeros(len(rows)), "hard-case": hard.astype(float)}
    if all(fold.detail for fold in leader.first):
        gain = study.joined(
            leader.first, lambda fold: _predicted_gain(study, fold, leader.key.rule, stand_in)
        )
        priorities["predicted"] = gain[rows]

    def qwk_draws(replaced_share: Floats | float) -> Floats:
        return Moments.from_sums(study.bootstrap.sums(kept + replaced_share * (replaced - kept), rows)).qwk

    kept, replaced = hybrid_terms(human, machine, second)
    curves, plans, n_groups = [], [], study.groups_among(rows)
    at_random = qwk_draws(QUOTED_BUDGET)
    for policy, priority in priorities.items():
        qwk = hybrid_qwk(human, machine, second, priority, BUDGETS)
        curves.append(pd.DataFrame({"policy": policy, "budget": BUDGETS, "qwk": qwk}))
        reached = BUDGETS[qwk >= study.options.target_qwk]
        best = np.nan_to_num(qwk, nan=-1).argmax()
        quoted = qwk_draws(chance_chosen(priority, QUOTED_BUDGET))
        plans.append(
            {
                "policy": policy,
                "share_needed": reached[0] if len(reached) else np.nan,
                **study.columns("qwk_at_tenth", quoted, CORRELATION, n_groups),
                **study.columns("gain_over_random", quoted - at_random, None, n_groups),
                "best_qwk": qwk[best],
                "best_budget": BUDGETS[best],
            }
        )
    cases = []
    for case, among in (("easy: the two ratings agree", ~hard), ("hard: they differ", hard)):
        if among.any():
            moments, n_groups = (
                study.bootstrap.moments(human[among], machine[among], rows[among]),
                study.groups_among(rows[among]),
            )
            cases.append(
                {
                    "case": case,
                    "n": int(among.sum()),
                    "exact": error_terms(human[among], machine[among], study.scale)[0].mean(),
                    **study.columns("pearson", moments.pearson, CORRELATION, n_groups),
                    **study.columns("qwk", moments.qwk, CORRELATION, n_groups),
                }
            )
    return {
        "hybrid": pd.concat(curves, ignore_index=True),
        "hybrid_plan": pd.DataFrame(plans),
        "hard_cases": pd.DataFrame(cases),
    }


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


def hybrid_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    stand_in = find_stand_in(study)
    if stand_in is None:
        return Topic()
    tables = hybrid_tables(study, board.leader, stand_in)
    finding = Finding("Hybrid scoring", _paragraph(study, tables, stand_in.circular))
    return Topic(tables, [finding], notes={"hybrid_plan": stand_in.note})


def _paragraph(study: Study, tables: Tables, circular: bool) -> str:
    plan, target = (
        tables["hybrid_plan"].set_index("policy"),
        f"{study.options.target_qwk:.3f}".removesuffix("0"),
    )
    chosen = "predicted" if "predicted" in plan.index else "random"
    row, random = plan.loc[chosen], plan.loc["random"]
    alone = tables["hybrid"].query("budget == 0")["qwk"].iloc[0]
    text = (
        f"Sending 10% of responses to a human takes QWK from {number(alone)} "
        f"to {number(random['qwk_at_tenth'])} at random"
    )
    if chosen == "predicted":
        text += f" and {number(row['qwk_at_tenth'])} by predicted gain"
        text += ", which is no better here" * bool(row["qwk_at_tenth"] <= random["qwk_at_tenth"])
    if row["share_needed"] == 0:
        text += f". QWK {target} is reached with no human scores."
    elif np.isnan(row["share_needed"]):
        most = f"{number(row['best_qwk'])}, at {row['best_budget']:.0%}"
        text += f". No share reaches QWK {target}; the most is {most}."
    else:
        text += f". QWK {target} takes {row['share_needed']:.0%}"
        at_random = (
            "never at random"
            if np.isnan(random["share_needed"])
            else f"{random['share_needed']:.0%} at random"
        )
        text += f" by predicted gain ({at_random})." if chosen == "predicted" else "."
    return text + (
        " The human is part of the reference score, so these gains are overstated." if circular else ""
    )
