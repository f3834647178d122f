"""The machine beside human raters, in tables and in words."""

import numpy as np
import pandas as pd

from scoremodels.analysis.consistency import intraclass, rater_pairs
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.parts import detailed_systems
from scoremodels.analysis.systems import GIVEN, Study
from scoremodels.analysis.topic import Finding, Tables, Tone, Topic, Verdict, row_of
from scoremodels.analysis.true_score import true_score_table
from scoremodels.analysis.wording import number, with_interval
from scoremodels.analysis.yardstick import LEAST_AGREEMENT, find_yardstick, hardly_agree, yardstick_tables
from scoremodels.errors import option
from scoremodels.evaluation.bootstrap import SAFE_GROUPS

_TOPIC = "Human raters"
# claim: how the summary puts it, the short answer, and its tone
_STANDINGS: dict[str, tuple[str, str, Tone]] = {
    "ahead": ("is ahead of a rater", "Better than a human rater", "good"),
    "behind": ("is behind a rater", "Worse than a human rater", "bad"),
    "tied": ("cannot be told from a rater", "Cannot be told from a human rater", "unsure"),
    "too rough": (
        "is measured too roughly to set against a rater",
        "Too few second ratings to tell",
        "unsure",
    ),
}


def raters_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    raters = study.dataset.raters
    if raters is None:
        return Topic()
    topic, yardstick = Topic(), find_yardstick(study)
    if yardstick:
        tables = yardstick_tables(study, detailed_systems(study, board), yardstick)
        topic.add(Topic(tables, notes={"yardstick": yardstick.method}))
    tables = {
        "true_score": true_score_table(study, board, yardstick),
        "rater_pairs": rater_pairs(study, raters),
        "intraclass": intraclass(study, raters),
    }
    topic.add(Topic(tables))
    topic.add(in_words(study, board, {**earlier, **topic.tables}))
    return topic


def in_words(study: Study, board: Leaderboard, tables: Tables) -> Topic:
    name = board.recommended.key.name
    if study.dataset.raters_off_scale:
        text = (
            f"The ratings are not on the scale of '{study.dataset.score_name}', nor is it their sum, so the "
            "machine cannot be set beside a rater. Look for a code among the ratings; if the score is built "
            f"differently for each prompt, give {option('prompt')}."
        )
        answer = "The ratings are on another scale than the score, so the two cannot be compared."
        return _said(text, Verdict("rater", name, answer, "unsure", "another scale", "Cannot be compared"))
    if "yardstick" not in tables:
        text = "No response has a second rating, so there is no human yardstick and no PRMSE."
        return Topic(findings=[Finding(_TOPIC, text)])
    if hardly_agree(tables):
        return _no_basis(study, name, tables["yardstick"].iloc[0])
    humans, machine = tables["yardstick"].iloc[0], row_of(tables["yardstick"], name)
    rater, own = humans["qwk"], machine["qwk"]
    text = f"Against the same ratings, a rater has QWK {number(rater)} and {name} {number(own)}"
    answer = f"It agrees with humans at QWK {own:z.2f}, and one rater with others at {rater:z.2f}."
    gap, column = row_of(tables["degradation"], name), "qwk"
    if "within_prompts" in tables:
        gap, column = row_of(tables["within_prompts"], name), "qwk_degradation"
        text += f", pooled over prompts. Within prompts the difference is {with_interval(gap, column)}"
        answer += f" Within prompts the difference is {gap[column]:+z.2f}."
    claim = _standing(humans, gap[f"{column}_low"], gap[f"{column}_high"])
    standing, headline, tone = _STANDINGS[claim]
    text += f": the machine {standing}."
    if "true_score" in tables:
        text += _true_score(
            row_of(tables["true_score"], name), board.recommended.key.rule, "within_prompts" in tables
        )
    return _said(text, Verdict("rater", name, answer, tone, claim, headline))


def _said(text: str, verdict: Verdict) -> Topic:
    return Topic(findings=[Finding(_TOPIC, text)], verdicts=[verdict])


def _standing(humans: pd.Series, low: float, high: float) -> str:
    if humans["groups"] < SAFE_GROUPS or np.isnan(low) or humans["qwk"] < LEAST_AGREEMENT:
        return "too rough"
    if high < 0:
        return "behind"
    return "ahead" if low > 0 else "tied"


def _no_basis(study: Study, name: str, humans: pd.Series) -> Topic:
    text = (
        f"The raters hardly agree with each other, at QWK {with_interval(humans, 'qwk')}, so they cannot "
        "support a verdict. None is given on the machine beside a rater, on the limits or on fairness."
    )
    answer = (
        f"The raters hardly agree with each other (QWK {humans['qwk']:z.2f}), so they cannot judge a machine."
    )
    topic = _said(text, Verdict("rater", name, answer, "unsure", "hardly agree", "The raters hardly agree"))
    topic.warnings.append(
        f"The raters hardly agree, so every figure against '{study.dataset.score_name}' says little of a "
        "system. Check the ratings for codes and misplaced rows, or the rubric and the raters' training."
    )
    return topic


def _true_score(row: pd.Series, rule: str, pooled: bool) -> str:
    text = (
        f" Its {'pooled ' if pooled else ''}PRMSE, the share of the true score's variance that it predicts, "
        f"is {with_interval(row, 'prmse')}."
    )
    if row["prmse"] < 0:
        text += " Below 0, its squared error exceeds that of giving everyone the mean."
    if rule == GIVEN or np.isnan(row["rule_cost"]):
        return text
    effect = "costs" if row["rule_cost"] >= 0 else "adds"
    return text + (
        f" Its raw score has {with_interval(row, 'prmse_raw')}, so turning that into levels by "
        f"the rule {rule} {effect} {number(abs(row['rule_cost']))}."
    )
