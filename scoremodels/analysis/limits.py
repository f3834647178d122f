"""Each system against the acceptance limits: on all responses, in each prompt and in each subgroup."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.acceptance import (
    ABILITY,
    CLOSE,
    FEW,
    MET,
    MISSED,
    NO_BASIS,
    UNDEFINED,
    Limit,
    acceptance_limits,
    verdict,
    verdict_among,
)
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.parts import detailed_systems
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.topic import Finding, Tables, Topic, Verdict
from scoremodels.analysis.wording import joined, with_interval
from scoremodels.analysis.yardstick import HUMANS, LEAST_AGREEMENT, hardly_agree
from scoremodels.errors import counted, option
from scoremodels.evaluation.agreement import TOLERANCE
from scoremodels.evaluation.bootstrap import SAFE_GROUPS

WORST_FIRST = (MISSED, NO_BASIS, CLOSE, ABILITY, FEW, UNDEFINED, MET)
WITHIN = "within prompts"
_SOURCES = ("leaderboard", "yardstick", "degradation", "true_score", "subgroups", "prompts", "within_prompts")
Row = dict[Any, Any]
Figures = Mapping[str, Mapping[str, list[Row]]]  # the rows of each table, by system


def limits_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    limits, name = acceptance_limits(study.options.limits), board.recommended.key.name
    figures = {source: _by_system(earlier[source]) for source in _SOURCES if source in earlier}
    rows = [
        row for system in detailed_systems(study, board) for row in _judged(study, system, limits, figures)
    ]
    table = pd.DataFrame(rows)
    topic = Topic({"limits": table})
    if study.options.limits:
        topic.notes["limits"] = "Limits that you set replace the customary ones."
    if "prmse" in limits and "true_score" not in earlier:
        topic.warnings.append(
            f"The limit {limits['prmse']} is not judged, since it needs second ratings in {option('raters')}."
        )
    if hardly_agree(earlier):
        table[["verdict", "note"]] = NO_BASIS, ""
        text = "The raters hardly agree, so no limit is judged."
        topic.findings.append(Finding("Limits", text))
        topic.verdicts.append(Verdict("limits", name, text, "unsure", "cannot tell", "Cannot tell"))
        return topic
    own = table[table["system"] == name]
    overall = own[own["subgroup"] == ""]
    topic.findings.append(Finding("Limits", _paragraph(study, name, overall, "within_prompts" in earlier)))
    topic.verdicts.append(_verdict(name, overall))
    if "within_prompts" in earlier:
        topic.verdicts.append(_prompts_verdict(name, own, earlier["prompts"]))
    return topic


def _judged(study: Study, system: System, limits: Mapping[str, Limit], tables: Figures) -> Iterator[Row]:
    name = system.key.name
    prompts, subgroups = (
        tables[table][name] if table in tables else [] for table in ("prompts", "subgroups")
    )
    for limit in limits.values():
        head = {"system": name, "limit": str(limit)}
        if limit.table == "subgroups":
            for row in subgroups:
                yield head | _row(row, "dsm", row["verdict"], f"{row['column']} = {row['subgroup']}")
        elif limit.table in tables:
            pooled = _pooled(study, system, limit, tables)
            parts = _in_prompts(study, limit, prompts, tables) if "within_prompts" in tables else []
            yield from (head | row for row in [_held_to_prompts(pooled, parts, len(prompts)), *parts])


def _by_system(table: pd.DataFrame) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in table.to_dict("records"):
        rows.setdefault(row["system"], []).append(row)
    return rows


def _row(figures: Row, column: str, judged: str, part: str = "", prompt: str = "") -> Row:
    values = {f"value{end}": figures[column + end] for end in ("", "_low", "_high")}
    return {"subgroup": part, **values, "verdict": judged, "prompt": prompt, "note": ""}


def _alone(figures: Row, column: str, limit: Limit, few: bool, part: str = "") -> Row:
    value, low, high = (figures[column + end] for end in ("", "_low", "_high"))
    return _row(figures, column, verdict(value, low, high, limit.allowed, few), part)


def _too_rough(study: Study, limit: Limit, tables: Figures) -> bool:
    if limit.table == "leaderboard" or "yardstick" not in tables:
        return study.bootstrap.n_groups < SAFE_GROUPS
    humans = tables["yardstick"][HUMANS][0]
    return bool(humans["groups"] < SAFE_GROUPS or humans["qwk"] < LEAST_AGREEMENT)


def _pooled(study: Study, system: System, limit: Limit, tables: Figures) -> Row:
    figures = tables[limit.table][system.key.name][0]
    if limit.name == "smd" and _score_is_shifted(study):
        unrounded = study.dataset.unrounded_score[study.rows]
        draws = study.draws(system, lambda scores: study.bootstrap.moments(unrounded, scores).smd)
        figures = study.columns("smd", draws)
    return _alone(figures, limit.column, limit, _too_rough(study, limit, tables))


def _score_is_shifted(study: Study) -> bool:
    """Whether making one level of several ratings has moved the score away from them."""
    return bool(np.abs(study.dataset.unrounded_score[study.rows] - study.human).max() > TOLERANCE)


def _in_prompts(study: Study, limit: Limit, prompts: list[Row], tables: Figures) -> list[Row]:
    """A row for all prompts, each about its own means, and one for each prompt that is large enough."""
    column = limit.name if limit.table == "degradation" else limit.column
    if column not in prompts[0]:
        return []
    if limit.table == "degradation":
        prompts = [row | {"groups": row["rater_groups"]} for row in prompts]
    large = [row for row in prompts if not row["small"] and row["groups"] >= SAFE_GROUPS]
    rows = [
        _row(
            row,
            column,
            verdict_among(row, column, limit, len(large)),
            f"prompt = {row['prompt']}",
            row["prompt"],
        )
        for row in large
    ]
    within = tables["within_prompts"][prompts[0]["system"]][0]
    if column in within:
        rows.insert(0, _alone(within, column, limit, _too_rough(study, limit, tables), WITHIN))
    return rows


def _held_to_prompts(pooled: Row, parts: list[Row], n_prompts: int) -> Row:
    """A limit is missed if any prompt misses it, and met only if every prompt meets it."""
    if pooled["verdict"] in (FEW, UNDEFINED):
        return pooled
    if missed := [row for row in parts if row["verdict"] == MISSED]:
        names = [row["prompt"] for row in missed if row["prompt"]]
        places = ["overall"] if pooled["verdict"] == MISSED else []
        places.append(_in(names, n_prompts) if names else WITHIN)
        return pooled | {"verdict": MISSED, "note": " and ".join(places)}
    if pooled["verdict"] == MET and any(row["verdict"] != MET for row in parts):
        return pooled | {"verdict": CLOSE, "note": "met when pooled, but not surely in each prompt"}
    return pooled


def _in(prompts: list[str], total: int) -> str:
    if len(prompts) == total:
        return "in every prompt"
    return f"in {'prompt' if len(prompts) == 1 else 'prompts'} {joined(prompts, 6)}"


def _paragraph(study: Study, name: str, overall: pd.DataFrame, by_prompt: bool) -> str:
    sentences = []
    for judged in (MET, MISSED, CLOSE, FEW, UNDEFINED):
        rows = overall[overall["verdict"] == judged].to_dict("records")
        if found := [row["limit"] + (f" ({row['note']})" if row["note"] else "") for row in rows]:
            sentences.append(f"{judged.capitalize()}: {', '.join(found)}.")
    sentences.append(f"These verdicts are on {name}{', prompt by prompt' if by_prompt else ''}.")
    if _score_is_shifted(study):
        smd = overall[overall["limit"].str.contains("SMD")].iloc[0]
        shift = (study.human - study.dataset.unrounded_score[study.rows]).mean()
        side = "above" if shift > 0 else "below"
        if abs(shift) >= 0.005:
            sentences.append(
                f"SMD is judged against the ratings themselves, where it is {with_interval(smd, 'value')}: "
                f"the score made from them lies {abs(shift):.2f} points {side} them."
            )
    return " ".join(sentences)


def _verdict(name: str, overall: pd.DataFrame) -> Verdict:
    total, counts = len(overall), overall["verdict"].value_counts()
    if MISSED in counts:
        missed = list(overall["limit"][overall["verdict"] == MISSED])
        headline = f"Misses {len(missed)} of {total} limits"
        return Verdict("limits", name, f"It misses {joined(missed)}.", "bad", "missed", headline)
    if (met := counts.get(MET, 0)) == total:
        answer = f"It meets {joined(list(overall['limit']))}."
        return Verdict("limits", name, answer, "good", "met", f"Meets all {total} limits")
    answer = (
        f"The data cannot tell whether it meets {joined(list(overall['limit'][overall['verdict'] != MET]))}."
    )
    return Verdict("limits", name, answer, "unsure", "cannot tell", f"Surely meets {met} of {total} limits")


def _prompts_verdict(name: str, own: pd.DataFrame, prompts: pd.DataFrame) -> Verdict:
    judged, total = own[own["prompt"] != ""], prompts["prompt"].nunique()
    n_met = int((judged["verdict"] == MET).groupby(judged["prompt"]).all().sum())
    if missed := list(judged["prompt"][judged["verdict"] == MISSED].unique()):
        answer = f"It misses a limit {_in(missed, total)}."
        if len(missed) < total:
            answer += f" It surely meets them all in {n_met} of the {total} prompts."
        return Verdict(
            "prompts", name, answer, "bad", "missed", f"Falls short on {counted(len(missed), 'prompt')}"
        )
    if n_met == total:
        return Verdict(
            "prompts", name, "It meets the limits in each prompt.", "good", "met", "Holds on every prompt"
        )
    answer = (
        f"No prompt surely misses a limit, but for {counted(total - n_met, 'prompt')} the data cannot tell."
    )
    return Verdict("prompts", name, answer, "unsure", "cannot tell", "Cannot tell for every prompt")
