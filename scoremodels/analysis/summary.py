"""The findings in plain words. Each function gives one paragraph, or none where it has no data."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scoremodels.analysis import limits
from scoremodels.analysis.leaderboard import PLATEAU, Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.errors import counted, listing
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.outcome import RULE_FAILED

Tables = Mapping[str, pd.DataFrame]
_PEOPLE = {"speaker", "candidate", "student", "learner", "writer", "examinee", "group"}


class Finding(NamedTuple):
    topic: str
    text: str


def findings(study: Study, board: Leaderboard, tables: Tables, circular: bool) -> list[Finding]:
    name = board.leader.key.name
    paragraphs = {
        "Leader": _leader(study, tables["leaderboard"]),
        "Differences": _differences(study, tables["leaderboard"]),
        "Training size": _curves(board, tables),
        "Human raters": _yardstick(study, name, tables),
        "Limits": _limits(name, tables["limits"]),
        "Fairness": _fairness(name, tables),
        "Prompts": _prompts(name, tables),
        "Detection": _detection(study, tables),
        "Hybrid scoring": _hybrid(study, tables, circular),
    }
    return [Finding(topic, text) for topic, text in paragraphs.items() if text]


def cautions(study: Study, board: Leaderboard) -> list[str]:
    """What a reader should know before trusting the findings."""
    found = [*study.dataset.warnings, *study.options.warnings, *board.warnings.values()]
    tasks, failed = Counter(fit.task.model for fit in study.outcomes), defaultdict(list)
    for fit in study.outcomes:
        if fit.status != "ok":
            failed[fit.task.model].append(fit.status)
    for model, causes in failed.items():
        found.append(
            f"{model} failed in {len(causes):,} of {counted(tasks[model], 'fit')}, and those repeats are "
            f"left out of its figures. The first cause: {causes[0]}"
        )
    # A rule that fails leaves a gap in the tables, though its fit stands.
    by_rules = [
        (fit.task.model, said) for fit in study.outcomes for said in fit.warnings if RULE_FAILED in said
    ]
    if by_rules:
        model, said = by_rules[0]
        found.append(f"A rule failed {counted(len(by_rules), 'time')}, first after {model}. {said}")
    constant = [s.key.name for s in board.ranked if all(np.ptp(scores) == 0 for scores in study.scores(s))]
    if constant:
        found.append(f"Every response gets the same score from {joined(constant)}, so r is undefined there.")
    if np.ptp(study.human) == 0:
        found.append("Every test response has the same human score, so r and QWK say nothing.")
    return list(dict.fromkeys(found))


def joined(names: Sequence[str], most: int = 8) -> str:
    return (
        listing(names, most) if not 1 < len(names) <= most else f"{listing(names[:-1], most)} and {names[-1]}"
    )


def units(study: Study) -> str:
    """What is resampled, counted: '125 speakers'."""
    count, name = study.bootstrap.n_groups, study.dataset.group_name or "group"
    if study.dataset.groups is None:
        return counted(count, "response")
    return counted(count, name.lower()) if name.lower() in _PEOPLE else f"{counted(count, 'group')} ({name})"


def _number(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:z.3f}"


def _with_interval(row: Any, column: str) -> str:
    low, high = row[f"{column}_low"], row[f"{column}_high"]
    return _number(row[column]) + (
        "" if np.isnan(low) else f" (95% interval {_number(low)} to {_number(high)})"
    )


def _leader(study: Study, ranked: pd.DataFrame) -> str:
    best = ranked.iloc[0]
    source = "" if study.dataset.groups is None else f" from {units(study)}"
    trained = "" if study.is_evaluation else f", after training on {counted(best['size'], 'row')}"
    return (
        f"{best['system']} {'leads, with' if len(ranked) > 1 else 'has'} QWK {_with_interval(best, 'qwk')} "
        f"and r {_number(best['pearson'])} on {counted(len(study.rows), 'response')}{source}{trained}."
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


def _curves(board: Leaderboard, tables: Tables) -> str:
    if "plateaus" not in tables:
        return ""
    plateaus = tables["plateaus"].set_index("system")["levels_off_at"]
    models = [s.key for s in board.best_of_each if s.key.name in plateaus.index]
    by_size: dict[int, list[str]] = defaultdict(list)
    rising: list[str] = []
    for key in models:
        (rising if pd.isna(plateaus[key.name]) else by_size[plateaus[key.name]]).append(key.scorer)
    text = ""
    if by_size:
        levelled = "; ".join(f"at {size:,} rows for {joined(by_size[size], 12)}" for size in sorted(by_size))
        text = f"QWK levels off (comes within {PLATEAU} of its last value) {levelled}. "
    if rising:
        text += f"Still rising at {board.leader.key.size:,} rows: {joined(rising, 12)}."
    return text.strip()


def _yardstick(study: Study, name: str, tables: Tables) -> str:
    if "yardstick" not in tables:
        if study.dataset.raters is None:
            return ""
        return "No response has a second rating, so there is no human yardstick and no PRMSE."
    humans, machine = tables["yardstick"].iloc[0], tables["yardstick"].iloc[1]
    gap = tables["degradation"].iloc[0]
    standing = "cannot be told from a rater"
    if gap["groups"] < SAFE_GROUPS or np.isnan(gap["qwk_low"]):
        standing = "is measured too roughly to set against a rater"
    elif gap["qwk_high"] < 0 or gap["qwk_low"] > 0:
        standing = f"is {'behind' if gap['qwk'] < 0 else 'ahead of'} a rater"
    text = (
        f"Against the same ratings, a rater has QWK {_number(humans['qwk'])} and {name} "
        f"{_number(machine['qwk'])}: the machine {standing}."
    )
    if "true_score" in tables:
        true_score = tables["true_score"].iloc[0]
        text += (
            " Its PRMSE, the share of the true score's variance that it predicts, "
            f"is {_with_interval(true_score, 'prmse')}."
        )
        if true_score["prmse"] < 0:
            text += " Below 0, its squared error exceeds that of giving everyone the mean."
    return text


def _limits(name: str, table: pd.DataFrame) -> str:
    own = table[(table["system"] == name) & (table["subgroup"] == "")]
    order = (limits.MET, limits.MISSED, limits.CLOSE, limits.FEW, limits.UNDEFINED)
    by_verdict = {verdict: own["limit"][own["verdict"] == verdict].tolist() for verdict in order}
    return " ".join(
        f"{verdict.capitalize()}: {', '.join(found)}." for verdict, found in by_verdict.items() if found
    )


def _fairness(name: str, tables: Tables) -> str:
    if "subgroups" not in tables:
        return ""
    own = tables["subgroups"][tables["subgroups"]["system"] == name]
    own = own.assign(name=own["column"] + " = " + own["subgroup"])

    def named(rows: pd.DataFrame) -> str:
        return joined([f"{row.name} (DSM {row.dsm:+.2f})" for row in rows.itertuples()], 4)

    words = {
        limits.MET: "within |DSM| ≤ 0.10",
        limits.MISSED: "outside |DSM| ≤ 0.10",
        limits.CLOSE: "uncertain, with an interval that crosses |DSM| 0.10",
        limits.FEW: "too small to tell",
        limits.UNDEFINED: "undefined",
    }
    counts = own["verdict"].value_counts()
    tally = [
        f"{counts[verdict]} {'is' if counts[verdict] == 1 else 'are'} {said}"
        for verdict, said in words.items()
        if verdict in counts
    ]
    text = f"Of {counted(len(own), 'subgroup')}, {joined(tally)}."
    if len(missed := own[own["verdict"] == limits.MISSED]):
        text += f" Outside: {named(missed)}."
    if len(doubtful := own[(own["verdict"] == limits.CLOSE) & (own["dsm"].abs() > limits.DSM_LIMIT)]):
        text += f" Estimated to be outside, though not surely: {named(doubtful)}."
    return text + _spread(own, "name")


def _spread(parts: pd.DataFrame, column: str) -> str:
    """The range of QWK over the parts that are large enough to speak of."""
    large = parts[~parts["small"] & parts["qwk"].notna()].sort_values("qwk")
    if len(large) < 2:
        return ""
    low, high = (f"{_number(row['qwk'])} for {row[column]}" for row in (large.iloc[0], large.iloc[-1]))
    return f" QWK runs from {low} to {high}."


def _prompts(name: str, tables: Tables) -> str:
    if "prompts" not in tables:
        return ""
    text = _spread(tables["prompts"][tables["prompts"]["system"] == name], "prompt")
    ways = {"per-prompt": "A fit to each prompt alone", "unseen-prompt": "A fit that has not seen the prompt"}
    for row in tables["prompt_fits"].to_dict("records") if "prompt_fits" in tables else []:
        if row["system"] == name:
            text += f" {ways[row['fit']]} changes the pooled QWK by {_with_interval(row, 'difference')}."
    return text.strip()


def _detection(study: Study, tables: Tables) -> str:
    if "detection" not in tables:
        return ""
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


def _hybrid(study: Study, tables: Tables, circular: bool) -> str:
    if "hybrid_plan" not in tables:
        return ""
    plan, target = (
        tables["hybrid_plan"].set_index("policy"),
        f"{study.options.target_qwk:.3f}".removesuffix("0"),
    )
    chosen = "predicted" if "predicted" in plan.index else "random"
    row, random = plan.loc[chosen], plan.loc["random"]
    alone = tables["hybrid"].query("budget == 0")["qwk"].iloc[0]
    text = (
        f"Sending 10% of responses to a human takes QWK from {_number(alone)} "
        f"to {_number(random['qwk_at_tenth'])} at random"
    )
    if chosen == "predicted":
        text += f" and {_number(row['qwk_at_tenth'])} by predicted gain"
        text += ", which is no better here" * bool(row["qwk_at_tenth"] <= random["qwk_at_tenth"])
    if row["share_needed"] == 0:
        text += f". QWK {target} is reached with no human scores."
    elif np.isnan(row["share_needed"]):
        most = f"{_number(row['best_qwk'])}, at {row['best_budget']:.0%}"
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
