"""The page of `compare`, and the sentences that the terminal shares with it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.wording import joined
from scoremodels.deploy.administration import Administration, score_option
from scoremodels.deploy.paged import (
    cell_name,
    described,
    estimate_of,
    flags_of,
    in_cell,
    per_cell,
    shown,
    signed,
    sources,
)
from scoremodels.errors import counted, listing
from scoremodels.evaluation.agreement import TOLERANCE
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.grader.whole_test import WholeTestGrader
from scoremodels.report.charts import Axis, Forest, Guide
from scoremodels.report.crossed import heat_map
from scoremodels.report.headings import heading_of
from scoremodels.report.parts import Card, Facts, Page, Part, Picture, Section, Table

Tables = dict[str, pd.DataFrame]
_CHANGES, _AGREEMENT, _SUBGROUPS, _CAUSES = (
    "The changes",
    "Agreement with humans",
    "By subgroup",
    "Behind the changes",
)


def comparison_page(
    tables: Tables,
    responses: Administration,
    graders: Sequence[WholeTestGrader],
    names: Sequence[str],
    pass_mark: Any,
) -> Page:
    cards = [_changes_card(tables["overview"]), _agreement_card(tables.get("agreement"))]
    sections = [Section(_CHANGES, list(_changes(tables)))]
    if "flips" in tables:
        cards.append(_flips_card(tables["flips"], pass_mark))
    if "agreement" in tables:
        sections.append(Section(_AGREEMENT, list(_agreement(tables["agreement"]))))
    if "subgroups" in tables:
        cards.append(_subgroups_card(tables["subgroups"]))
        sections.append(Section(_SUBGROUPS, list(_subgroups(tables["subgroups"]))))
    if tables["causes"]["changed"].any():
        cards.append(_causes_card(tables))
    facts = [("Old", described(graders[0], names[0])), ("New", described(graders[1], names[1]))]
    sections.append(Section(_CAUSES, [Facts("The graders", facts), *_causes(tables)]))
    return Page(
        "Two graders compared",
        f"{names[0] or 'The old grader'} and {names[1] or 'the new one'}, on {sources(responses)}",
        cards,
        sections,
        warnings=list(dict.fromkeys(responses.log.warnings)),
        flags=flags_of(responses, graders),
    )


def _changes_card(overview: pd.DataFrame) -> Card:
    n, changed, up, down, far = overview[["n", "changed", "up", "down", "by_two_or_more"]].sum()
    question = "How many scores change?"
    if not changed:
        return Card(question, "None", f"Both graders give the same {counted(n, 'score')}.", section=_CHANGES)
    detail = f"{up:,} rise and {down:,} fall, {f'{far:,}' if far else 'none'} by two levels or more. "
    most = overview.loc[overview["share"].idxmax()]
    if len(overview) == 1:
        detail += f"The mean score moves by {signed(most, 'mean_change')}."
    else:
        detail += f"The largest share is {most['share']:.1%}, in {cell_name(most)}."
    return Card(question, f"{changed:,} of {n:,} ({changed / n:.1%})", detail, section=_CHANGES)


def _flips_card(flips: pd.DataFrame, pass_mark: Any) -> Card:
    n, failing, passing = flips[["n", "pass_to_fail", "fail_to_pass"]].sum()
    before, after = (flips["n"] @ flips[f"{side}_pass_rate"] / n for side in ("old", "new"))
    return Card(
        f"How many cross the pass mark of {pass_mark}?",
        f"{failing + passing:,} of {n:,} ({(failing + passing) / n:.1%})",
        f"{failing:,} go from pass to fail, and {passing:,} from fail to pass. The pass rate goes from "
        f"{before:.1%} to {after:.1%}.",
        section=_CHANGES,
    )


def _agreement_card(agreement: pd.DataFrame | None) -> Card:
    question = "Does the new grader agree better with humans?"
    if agreement is None:
        detail = f"That takes human scores for some of these responses ({score_option()})."
        return Card(question, "Not measured", detail)
    qwk = agreement[agreement["metric"] == "qwk"]
    sure = qwk[qwk["p_holm"] < 0.05]
    better, worse = sure[sure["difference"] > 0], sure[sure["difference"] < 0]
    if len(qwk) == 1:
        row = qwk.iloc[0]
        detail = (
            f"On {counted(row['n'], 'rated response')}, QWK goes from {row['old']:z.3f} to "
            f"{row['new']:z.3f}: {signed(row, 'difference')}."
        )
    else:
        detail = (
            f"The mean of {len(qwk)} QWKs goes from {qwk['old'].mean():z.3f} to {qwk['new'].mean():z.3f}."
        )
        for word, rows in (("Better", better), ("Worse", worse)):
            if len(rows):
                detail += f" {word} in {joined([cell_name(row) for _, row in rows.iterrows()])}."
    if (qwk["groups"] < SAFE_GROUPS).all():
        detail += f" With fewer than {SAFE_GROUPS} independent sources of responses, no verdict is safe."
    if sure.empty:
        return Card(question, "These data cannot tell", detail, "unsure", _AGREEMENT)
    if len(better) and len(worse):
        return Card(
            question, f"Better in {len(better)} and worse in {len(worse)}", detail, "unsure", _AGREEMENT
        )
    where = f", in {len(sure)} of {len(qwk)}" if len(qwk) > 1 else ""
    answer, tone = ("Yes", "good") if len(better) else ("No, it agrees less", "bad")
    return Card(question, answer + where, detail, tone, _AGREEMENT)


def _subgroups_card(subgroups: pd.DataFrame) -> Card:
    question = "Which subgroups does it affect more?"
    apart = subgroups[subgroups["p_holm"] < 0.05].sort_values("against_rest")
    if (subgroups["groups"] < SAFE_GROUPS).all():
        detail = f"No subgroup has the {SAFE_GROUPS} independent sources of responses that a test needs."
        return Card(question, "Too few to tell", detail, "unsure", _SUBGROUPS)
    if apart.empty:
        detail = "No subgroup's mean change can be told from that of the rest."
        if small := (subgroups["groups"] < SAFE_GROUPS).sum():
            detail += f" {small} of the {len(subgroups)} are too small to test."
        return Card(question, "None was found", detail, section=_SUBGROUPS)
    gaps = [f"{_subgroup_name(row)} by {signed(row, 'against_rest')}" for _, row in apart.head(4).iterrows()]
    detail = f"Against the rest, the mean moves for {joined(gaps)}. That does not say which grader is fairer."
    names = listing(dict.fromkeys(apart["subgroup"]), 3)
    return Card(question, f"It differs by {names}", detail, "unsure", _SUBGROUPS)


def _causes_card(tables: Tables) -> Card:
    question, causes = "What is behind it?", tables["causes"].query("changed > 0")
    changed, by_raw, by_rule = causes[["changed", "by_raw", "by_rule"]].sum(skipna=False)
    (raw, of_raw), (rule, of_rule) = _raw_cause(causes, tables), _rule_cause(causes, tables)
    if pd.isna(by_raw + by_rule):
        answer, details = f"Either {rule} or {raw}", [of_rule, of_raw]
    elif by_raw == 0 and by_rule == changed:
        answer, details = rule, ["The raw scores alone would change none of those scores.", of_rule]
    elif by_rule == 0 and by_raw == changed:
        answer, details = raw, [of_raw]
    else:
        counts = (
            f"Of the {changed:,.0f} changes, {rule} alone would make {by_rule:,.0f}, and the raw scores "
            f"alone {by_raw:,.0f}."
        )
        if by_rule > 2 * by_raw:
            answer, details = f"Mostly {rule}", [counts, of_rule]
        elif by_raw > 2 * by_rule:
            answer, details = f"Mostly {raw}", [counts, of_raw]
        else:
            answer, details = f"Both {rule} and {raw}", [counts, of_rule, of_raw]
    return Card(question, answer[0].upper() + answer[1:], " ".join(filter(None, details)), section=_CAUSES)


def _raw_cause(causes: pd.DataFrame, tables: Tables) -> tuple[str, str]:
    """What moved the raw scores, as a phrase and in sentences."""
    phrase, sentences = "the raw scores", []
    # What moves all raw scores alike is no feature's doing.
    alike = causes[causes["raw_change"].abs() > causes["raw_change_sd"] + TOLERANCE]
    if len(alike):
        row = alike.loc[alike["raw_change"].abs().idxmax()]
        sentences.append(f"{in_cell(row, 'The mean raw score')} moves by {row['raw_change']:+.3f}.")
    if "features" in tables and len(movers := _in_cells_of(causes, tables["features"]).query("moved > 1e-9")):
        movers = movers.nlargest(3, "moved")
        phrase = f"the weights, {movers['feature'].iloc[0]} most of all"
        weights = [
            f"from {_weight(row['old_weight'])} to {_weight(row['new_weight'])} for "
            f"{in_cell(row, row['feature'])}"
            for _, row in movers.iterrows()
        ]
        sentences.append(f"In raw score per SD, the weight goes {joined(weights)}.")
    return "a shift in all the raw scores" if len(alike) == len(causes) else phrase, " ".join(sentences)


def _rule_cause(causes: pd.DataFrame, tables: Tables) -> tuple[str, str]:
    """How the raw scores are cut differently, as a phrase and in sentences."""
    phrase, sentences = "the rule", []
    if len(rules := causes.query("old_rule != new_rule")):
        switches = dict.fromkeys(f"from {row.old_rule} to {row.new_rule}" for row in rules.itertuples())
        sentences.append(f"The rule goes {joined(list(switches))}.")
    if "cut_points" in tables and {"old", "new"} <= set(cuts := _in_cells_of(causes, tables["cut_points"])):
        gaps = (cuts["new"] - cuts["old"]).abs()
        if len(gaps := gaps[np.isfinite(gaps) & (gaps > TOLERANCE)]):
            phrase, row = "the cut points", cuts.loc[gaps.idxmax()]
            sentences.append(
                f"The start of level {in_cell(row, row['level'])} moves most, from a raw score of "
                f"{row['old']:z.3f} to {row['new']:z.3f}."
            )
    return phrase, " ".join(sentences)


def _in_cells_of(causes: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return table[table.apply(cell_name, axis=1).isin(causes.apply(cell_name, axis=1))]


def _changes(tables: Tables) -> Iterator[Part]:
    yield shown(
        "overview",
        "Scores that change",
        tables["overview"],
        "Each response's two scores are in changes.csv.",
        {"n": "N", "changed": "Changed", "share": "Share", "up": "Up", "down": "Down"}
        | {"by_two_or_more": "By two levels or more", "mean_change": "Mean change"},
    )
    if "flips" in tables:
        yield shown(
            "flips",
            "Passes and fails",
            tables["flips"],
            "A score at the pass mark passes. Each response counts on its own.",
            {"n": "N", "old_pass_rate": "Old pass rate", "new_pass_rate": "New pass rate"}
            | {"rate_change": "Change", "pass_to_fail": "Pass to fail", "fail_to_pass": "Fail to pass"},
            percent="old_pass_rate new_pass_rate rate_change",
        )
    yield from per_cell(tables["crossed"], _crossed)


def _crossed(counts: pd.DataFrame) -> list[Part]:
    levels = list(dict.fromkeys(counts["old"]))
    sheet = heat_map(counts["old"], counts["new"], counts["n"], levels, "Old score")
    caption = "Rows are the old score and columns the new. Responses on the diagonal keep theirs."
    return [Table("", "Old and new scores", sheet, caption)]


def _agreement(agreement: pd.DataFrame) -> Iterator[Part]:
    qwk = agreement[agreement["metric"] == "qwk"]
    if len(qwk) > 1:
        estimates = [estimate_of(cell_name(row), row, "difference") for _, row in qwk.iterrows()]
        yield Picture("gains", "Change in QWK", Forest(estimates, Axis("New minus old"), [Guide(0)]))
    columns = {"metric": "Metric", "n": "N", "old": "Old", "new": "New", "difference": "New minus old"}
    table = shown(
        "agreement",
        "Agreement with the human scores",
        agreement.assign(metric=agreement["metric"].map(heading_of)),
        "A paired bootstrap over whole groups. The verdict rests on QWK alone. For MAE, lower is better.",
        columns | ({"p_holm": "p (Holm)"} if len(qwk) > 1 else {"p": "p"}),
    )
    yield table._replace(data=agreement)


def _subgroups(subgroups: pd.DataFrame) -> Iterator[Part]:
    estimates = [
        estimate_of(_subgroup_name(row), row, "mean_change") for _, row in subgroups.head(40).iterrows()
    ]
    yield Picture("subgroups", "Mean change in score", Forest(estimates, Axis("New minus old"), [Guide(0)]))
    yield shown(
        "subgroups",
        "Changes by subgroup",
        subgroups,
        "The test sets a subgroup's mean change against that of all others, where each side has "
        f"{SAFE_GROUPS} groups or more.",
        {"subgroup": "Subgroup", "value": "Value", "n": "N", "up": "Up", "down": "Down"}
        | {"pass_to_fail": "Pass to fail", "fail_to_pass": "Fail to pass", "mean_change": "Mean change"}
        | {"against_rest": "Against the rest", "p_holm": "p (Holm)"},
    )


def _causes(tables: Tables) -> Iterator[Part]:
    yield shown(
        "causes",
        "Raw scores or rule",
        tables["causes"],
        "How many of the changed scores would move the same way with the new raw scores under the old rule, "
        "and with the old raw scores under the new rule. Some need both, and for some either is enough.",
        {"changed": "Changed", "by_raw": "By the raw scores alone", "by_rule": "By the rule alone"}
        | {"raw_change": "Mean change in raw score", "old_rule": "Old rule", "new_rule": "New rule"},
    )
    if "features" in tables:
        yield shown(
            "features",
            "Features and their weights",
            tables["features"],
            "A weight is what one SD more of a feature adds to the raw score in this table: exactly for a "
            "linear model, and on average for others. Moved is the SD of the change in what the feature "
            "adds. Features that measure the same thing can trade weight and change no score.",
            {"feature": "Feature", "old_weight": "Old weight", "new_weight": "New weight", "moved": "Moved"},
        )
    if "cut_points" in tables:
        yield shown(
            "cut_points",
            "Cut points",
            tables["cut_points"],
            "A score can change because the raw score moved, or because its level starts elsewhere.",
            {"level": "Level", "old": "Old start", "new": "New start"},
        )


def _subgroup_name(row: pd.Series) -> str:
    return in_cell(row, f"{row['subgroup']} {row['value']}")


def _weight(value: float) -> str:
    return "unused" if pd.isna(value) else f"{value:z.3f}"
