"""Which system to use."""

import pandas as pd

from scoremodels.analysis.comparisons import against_leader, compare
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Topic
from scoremodels.analysis.wording import joined, number, units, with_interval
from scoremodels.errors import counted
from scoremodels.evaluation.bootstrap import SAFE_GROUPS


def choice_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    comparisons = compare(study, board)
    ranked = against_leader(study, board, comparisons)
    notes = {"leaderboard": f"Brackets are 95% intervals, from resampling the {units(study)}."}
    if study.is_evaluation and any(board.between_levels(system) for system in board.ranked):
        notes["leaderboard_rounded"] = (
            "Some scores lie between levels. Kappa takes each at its nearest level."
        )
    findings = [
        Finding("Leader", _leader(study, ranked)),
        Finding("Differences", _differences(study, ranked)),
    ]
    return Topic({"leaderboard": ranked, "comparisons": comparisons}, findings, notes=notes)


def _leader(study: Study, ranked: pd.DataFrame) -> str:
    best = ranked.iloc[0]
    source = "" if study.dataset.groups is None else f" from {units(study)}"
    trained = "" if study.is_evaluation else f", after training on {counted(best['size'], 'row')}"
    return (
        f"{best['system']} {'leads, with' if len(ranked) > 1 else 'has'} QWK {with_interval(best, 'qwk')} "
        f"and r {number(best['pearson'])} on {counted(len(study.rows), 'response')}{source}{trained}."
    )


def _differences(study: Study, ranked: pd.DataFrame) -> str:
    if study.bootstrap.n_groups < SAFE_GROUPS:
        return (
            f"With only {units(study)}, no verdict is safe: intervals and tests need at least {SAFE_GROUPS}."
        )
    rivals = ranked.iloc[1:]
    if rivals.empty:
        return ""
    tied = rivals["standing"] == "tied"
    if not tied.any():
        whom = joined(rivals["system"].tolist()) if len(rivals) < 5 else f"all {len(rivals)} others"
        return f"It is really ahead of {whom}."
    if len(rivals) < 7 or study.is_evaluation:
        behind = f" Really behind it: {joined(rivals['system'][~tied].tolist())}." if not tied.all() else ""
        return f"{joined(rivals['system'][tied].tolist())} cannot be told from it.{behind}"
    if tied.all():
        return f"None of the {len(rivals)} other systems can be told from it."
    close, leader = set(rivals["model"][tied]), ranked["model"].iloc[0]
    others = [model for model in dict.fromkeys(rivals["model"]) if model != leader]
    text = f"{tied.sum()} of the {len(rivals)} other systems cannot be told from it"
    if matching := [model for model in others if model in close]:
        text += (
            f", among them {joined(matching, 12)} under {'its' if len(matching) == 1 else 'their'} best rule"
        )
    if beaten := [model for model in others if model not in close]:
        text += f". Really behind under every rule: {joined(beaten, 12)}"
    matching_rules = {ranked["rule"].iloc[0], *rivals["rule"][tied]}
    if weak := [rule for rule in dict.fromkeys(rivals["rule"]) if rule not in matching_rules]:
        text += f". Every model is behind with the rule {' or '.join(weak)}"
    return text + "."
