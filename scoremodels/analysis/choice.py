"""Which system to use, and how sure that is."""

import math
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.comparisons import against_leader, compare
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.simplicity import linear_baseline
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Tone, Topic, Verdict
from scoremodels.analysis.wording import at_most, joined, number, units, with_interval
from scoremodels.analysis.yardstick import raters_hardly_agree
from scoremodels.errors import counted
from scoremodels.evaluation.best import is_behind
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.metrics import CORRELATION

_MOST_NAMED = 7  # more rivals than this are summed up by model and by rule


def choice_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    comparisons = compare(study, board)
    ranked = against_leader(study, board, comparisons)
    advice = recommendation(study, board)
    notes = {"leaderboard": f"Brackets are 95% intervals, from resampling the {units(study)}."}
    if study.is_evaluation and any(board.between_levels(system) for system in board.ranked):
        notes["leaderboard_rounded"] = (
            "Some scores lie between levels. Kappa takes each at its nearest level."
        )
    findings = [
        Finding("Recommendation", _recommendation(study, board, advice)),
        Finding("Leader", _leader(study, ranked)),
        Finding("Differences", _differences(study, ranked)),
    ]
    tables = {"leaderboard": ranked, "recommendation": pd.DataFrame([advice]), "comparisons": comparisons}
    return Topic(tables, findings, notes=notes)


def recommendation(study: Study, board: Leaderboard) -> dict[str, Any]:
    """The one row of the table `recommendation`."""
    choice, key = board.choice, board.recommended.key
    qwk = board.draws[key]["qwk"]
    tried = [] if study.is_evaluation else [system.key for system in board.ranked]
    baseline = linear_baseline(tried, study.stands_for)
    gap = qwk - board.draws[baseline]["qwk"] if baseline else qwk * np.nan
    # The pick flatters its lead, so the lead counts only if the baseline is also behind the best.
    beats_baseline = (
        baseline and not choice.kept[tried.index(baseline)] and study.bootstrap.estimate(gap).low > 0
    )
    return {
        "system": key.name,
        **study.columns("qwk", qwk, CORRELATION),
        "qwk_corrected": qwk[0] - choice.optimism,
        "regret_high": choice.regret_high[choice.recommended],
        "systems": len(board.ranked),
        "kept": int(choice.kept.sum()),
        "baseline": baseline.name if baseline else "",
        **study.columns("over_baseline", gap),
        "beats_baseline": bool(beats_baseline),
        "beats_chance": _beats_chance(study, board),
        "more_groups": _more_groups(study.bootstrap.n_groups, choice.growth),
    }


def _beats_chance(study: Study, board: Leaderboard) -> bool:
    """Chance joins the systems as one more, whose QWK is always 0. That allows for the pick."""
    draws = board.stacked([system.key for system in board.ranked])
    with_chance = np.vstack([np.zeros(draws.shape[1]), draws])
    return is_behind(0, with_chance, study.bootstrap.n_blocks)


def _more_groups(n_groups: int, growth: float) -> float:
    """Rounded up to two digits, since it is a rough figure."""
    if not growth > 1:
        return 0 if growth <= 1 else math.nan
    more = n_groups * (growth - 1)
    step = max(10 ** (math.floor(math.log10(more)) - 1), 10)
    return math.ceil(more / step) * step


def recommendation_verdict(study: Study, advice: dict[str, Any]) -> Verdict:
    name, others = advice["system"], advice["systems"] - 1
    rivals = "the other system" if others == 1 else f"the {others} other systems"

    def verdict(claim: str, tone: Tone, headline: str, answer: str) -> Verdict:
        return Verdict("recommendation", name, answer, tone, claim, headline)

    if study.bootstrap.n_groups < SAFE_GROUPS:
        answer = f"With only {units(study)} in the test, no choice is safe. {name} is the best guess."
        return verdict("too few", "unsure", "Too small a test", answer)
    if raters_hardly_agree(study):
        answer = f"The raters hardly agree, so their score is a poor guide. By it, {name} is the best guess."
        return verdict("no basis", "unsure", "No sound basis for a choice", answer)
    if not advice["beats_chance"]:
        answer = f"Even {name}, the best guess, may agree with humans no better than chance."
        return verdict("none", "bad", "Use none of these yet", answer)
    if advice["kept"] == 1:
        return verdict("best", "good", f"Use {name}", f"It agrees with humans better than {rivals}.")
    behind = f"{at_most(advice['regret_high'])} QWK"
    if not advice["more_groups"]:
        answer = f"No other system is better by more than {behind}, which is too little to matter."
        return verdict("as good as any", "good", f"Use {name}", answer)
    answer = (
        f"No other system is shown to be better, though one could be, by up to {behind}. "
        f"Testing on about {_more(study, advice)} should settle the choice."
    )
    return verdict("undecided", "unsure", f"Use {name}", answer)


def _more(study: Study, advice: dict[str, Any]) -> str:
    """'200 more speakers'."""
    count, unit = units(study, int(advice["more_groups"])).split(" ", 1)
    return f"{count} more {unit}"


def _recommendation(study: Study, board: Leaderboard, advice: dict[str, Any]) -> str:
    if advice["systems"] == 1:
        return ""
    verdict = recommendation_verdict(study, advice)
    if verdict.claim in ("too few", "no basis", "none"):
        return f"{verdict.headline}. {verdict.answer}"
    text = f"Use {advice['system']}"
    if verdict.claim == "best":
        text += f", the best of the {advice['systems']} systems."
    elif board.recommended is board.leader:
        text += f", the leader of the {advice['kept']} systems that may be the best."
    else:
        simpler = board.complexity[board.choice.recommended] < board.complexity[0]
        text += (
            f". It is one of {advice['kept']} systems that may be the best, almost level with the leader, "
            f"and {'simpler' if simpler else 'steadier'}."
        )
    text += f" Its QWK is {with_interval(advice, 'qwk')}"
    if number(advice["qwk_corrected"]) != number(advice["qwk"]):
        text += f", or {number(advice['qwk_corrected'])} corrected for having been picked"
    text += "."
    if verdict.claim != "best":
        text += f" It is at most {at_most(advice['regret_high'])} behind the best"
        if advice["more_groups"]:
            text += f"; about {_more(study, advice)} in the test should settle the choice"
        text += "."
    return text + _baseline(advice)


def _baseline(advice: dict[str, Any]) -> str:
    baseline = advice["baseline"]
    if not baseline:
        return ""
    if baseline == advice["system"]:
        return " It is itself the plain linear baseline."
    gap = with_interval(advice, "over_baseline")
    if advice["beats_baseline"]:
        return f" It is ahead of the plain linear baseline, {baseline}, by {gap}."
    text = f" Its lead over the plain linear baseline, {baseline}, is {gap}"
    if advice["over_baseline_low"] > 0:
        return f"{text}, which picking among so many systems could explain."
    return f"{text}, so the baseline may be as good."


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
    if rivals.empty or raters_hardly_agree(study):
        return ""
    tied = rivals["standing"] == "tied"
    if not tied.any():
        whom = joined(rivals["system"].tolist()) if len(rivals) < 5 else f"all {len(rivals)} others"
        return f"It is really ahead of {whom}."
    if tied.all() and len(rivals) >= _MOST_NAMED:
        return f"None of the {len(rivals)} other systems can be told from it."
    if len(rivals) < _MOST_NAMED or ranked["rule"].nunique() == 1:
        behind = "" if tied.all() else f" Really behind it: {joined(rivals['system'][~tied].tolist())}."
        return f"{joined(rivals['system'][tied].tolist())} cannot be told from it.{behind}"
    kept = ranked[ranked["standing"] != "behind"]
    dropped = int((~tied).sum())
    verb = "is" if dropped == 1 else "are"
    text = f"{dropped} of the {len(rivals)} other systems {verb} really behind the best"
    if beaten := [model for model in ranked["model"].unique() if model not in set(kept["model"])]:
        text += f", among them {joined(beaten, 12)} under every rule"
    if weak := [rule for rule in ranked["rule"].unique() if rule not in set(kept["rule"])]:
        text += f". Every model is behind with the rule {' or '.join(weak)}"
    return f"{text}. Still in the running, under some rule: {joined(list(kept['model'].unique()), 12)}."
