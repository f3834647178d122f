"""Which system to use, and how sure that is."""

from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.cell import System
from scoremodels.analysis.ranking import Ranking, criterion_of
from scoremodels.analysis.study import Analysis, Study
from scoremodels.analysis.wording import at_most, more_ratings, number, to_add, with_interval
from scoremodels.errors import counted, option
from scoremodels.evaluation.best import NEGLIGIBLE, is_behind
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.metrics import CORRELATION
from scoremodels.report.blocks import Block, Card, Command, Facts
from scoremodels.report.sheets import Sheet, Style, filled, sheet_of, transposed
from scoremodels.report.topic import Answer, Found, Listing, Tone, Topic
from scoremodels.topics.agreement import agreement_claims

Advice = dict[str, Any]  # the one row of the table `recommendation`
_NO_CHOICE = ("too few", "no basis", "none")
_BASELINES = {"linear": "plain linear regression", "ridge": "ridge regression"}
_AGAINST_BASELINE = {
    "yes": "It is better than {}.",
    "no": "It is no better than {} in practice.",
    "cannot tell": "The test cannot tell whether it is better than {}.",
}


def find(study: Study) -> Found:
    advice = recommendation(study.ranking)
    tables = {"recommendation": pd.DataFrame([advice])}
    if len(study.ranking.ranked) == 1 and not study.is_whole_test:
        return Found(tables)
    answer = answer_to(study, advice)
    case = "" if answer.claim in _NO_CHOICE else _case(study.ranking, advice)
    return Found(tables, answer, [f"{answer.headline}. {answer.text} {case}".strip()])


def recommendation(ranking: Ranking) -> Advice:
    choice, system, bootstrap = ranking.choice, ranking.recommended, ranking.bootstrap
    criterion, baseline = ranking.criterion, _linear_baseline(ranking)
    own = ranking.draws(system, criterion.name)
    lead = criterion.sign * (own - ranking.draws(baseline, criterion.name)) if baseline else own * np.nan
    over, is_better = bootstrap.estimate(lead), "cannot tell" if baseline else ""
    # The pick flatters its lead, so the lead counts only if the baseline is also behind the best.
    if baseline and over.low > 0 and not ranking.overall.kept[ranking.ranked.index(baseline)]:
        is_better = "yes"
    elif baseline is system or (bootstrap.n_groups >= SAFE_GROUPS and over.high <= NEGLIGIBLE * ranking.unit):
        is_better = "no"
    # Chance joins the systems as one more, whose QWK is always 0. That allows for the pick.
    with_chance = np.vstack([np.zeros(len(own)), *(ranking.draws(each, "qwk") for each in ranking.ranked)])
    return {
        "system": system.name,
        **bootstrap.estimate(ranking.draws(system, "qwk"), CORRELATION).columns("qwk"),
        **bootstrap.estimate(own, criterion.bounds).columns(criterion.name),
        f"{criterion.name}_corrected": own[0] - criterion.sign * choice.optimism * ranking.unit,
        "regret_high": choice.regret_high[choice.recommended] * ranking.unit,
        "systems": len(ranking.eligible),
        "kept": int(choice.kept.sum()),
        "baseline": baseline.name if baseline else "",
        **over.columns("over_baseline"),
        "beats_baseline": is_better == "yes",
        "better_than_baseline": is_better,
        "beats_chance": is_behind(0, with_chance, bootstrap.effective_blocks),
        **to_add(ranking.cells.values(), bootstrap.n_groups, choice.growth),
    }


def _linear_baseline(ranking: Ranking) -> System | None:
    """Least squares on all the features, rescaled, or the nearest thing to it that was tried."""

    def distance(system: System) -> tuple[bool, bool, bool]:
        model, rule = ranking.methods(system.key)
        return model.built_in != "linear", system.key.selection != "all", rule.built_in != "rescale"

    tried = [system for system in ranking.ranked if ranking.methods(system.key)[0].built_in in _BASELINES]
    return min(tried, key=distance, default=None)


def answer_to(study: Study, advice: Advice) -> Answer:
    ranking, name, agreement = study.ranking, advice["system"], agreement_claims(study)
    if ranking.bootstrap.n_groups < SAFE_GROUPS:
        text = f"With only {study.units()} in the test, no choice is safe. {name} is the best guess."
        return Answer("too few", "unsure", "Too small a test", text)
    if set(agreement) == {"no basis"}:
        text = f"The raters hardly agree, so their score is a poor guide. By it, {name} is the best guess."
        return Answer("no basis", "unsure", "No sound basis for a choice", text)
    if not advice["beats_chance"]:
        text = f"Even {name}, the best guess, may agree with humans no better than chance."
        return Answer("none", "bad", "Use none of these yet", text)
    claim, text = _against_rivals(study, advice)
    sentences = [_against_baseline(ranking, advice), text, _for_the_limits(ranking)]
    # The best of a poor field must not read as fit for use.
    if weak := agreement.count("below"):
        where = f" in {weak} of {counted(len(study.cells), 'cell')}" if study.is_whole_test else ""
        sentences.append(f"But {name} is too weak to score alone{where}.")
    tone: Tone = "unsure" if weak or claim == "undecided" else "good"
    return Answer(claim, tone, f"Use {name}", " ".join(filter(None, sentences)))


def _against_rivals(study: Study, advice: Advice) -> tuple[str, str]:
    ranking, others = study.ranking, advice["systems"] - 1
    which = " that suits your limits" if len(ranking.eligible) < len(ranking.ranked) else ""
    if not others:
        return "best", f"It is the only system{which or ' that was tried'}."
    if advice["kept"] == 1:
        rivals = "the other system" if others == 1 else "every other system"
        return "best", f"By {ranking.criterion.heading}, it is better than {rivals}{which}."
    none, most = f"No other system{which}", f"{at_most(advice['regret_high'])} {ranking.criterion.heading}"
    if not advice["more_groups"]:
        return "as good as any", f"{none} is better by more than {most}, which is too little to matter."
    return "undecided", (
        f"{none} is shown to be better, though one could be, by up to {most}. "
        f"Testing on {more_ratings(study.cell, advice)} should settle the choice."
    )


def _for_the_limits(ranking: Ranking) -> str:
    if len(ranking.eligible) == len(ranking.ranked):
        return ""
    usual = ranking.overall.recommended
    fault = "misses one" if ranking.shortfalls[usual] > 1 else "is not shown to meet them"
    return f"Without your limits the choice would be {ranking.ranked[usual].name}, which {fault}."


def _against_baseline(ranking: Ranking, advice: Advice) -> str:
    if not (baseline := _linear_baseline(ranking)):
        untried = f"It was not set against plain linear regression (linear in {option('models')})."
        return untried if ranking.predictions.models and not ranking.predictions.dataset.judgements else ""
    name = _BASELINES[ranking.methods(baseline.key)[0].built_in]
    if baseline.key.scorer == ranking.recommended.key.scorer and not advice["beats_baseline"]:
        return f"It is {name} itself."
    return _AGAINST_BASELINE[advice["better_than_baseline"]].format(name)


def _case(ranking: Ranking, advice: Advice) -> str:
    metric, sentences = ranking.criterion.name, []
    if place := ranking.choice.recommended:
        complexity = ranking.complexity[ranking.eligible]
        sentences.append(
            f"Of the {advice['kept']} systems that may be the best, it is almost level with the first, and "
            f"{'simpler' if complexity[place] < complexity[0] else 'steadier'}."
        )
    figure = with_interval(advice, metric)
    if (corrected := number(advice[f"{metric}_corrected"])) != number(advice[metric]):
        figure += f", or {corrected} corrected for having been picked"
    sentences.append(f"Its {ranking.criterion.heading} is {figure}.")
    if advice["baseline"] not in ("", advice["system"]):
        sentences.append(f"Its lead over {advice['baseline']} is {with_interval(advice, 'over_baseline')}.")
        if advice["over_baseline_low"] > 0 and not advice["beats_baseline"]:
            sentences.append("Among so many systems, one could lead by that much through luck alone.")
    return " ".join(sentences)


def _card(result: Analysis, card: Card) -> Card:
    (model, rule, selection, _), blocks = result.recommended, list[Block]()
    steps = [(name, result.meanings[name]) for name in (model, rule) if name in result.meanings]
    if selection != "all":
        steps.append((selection, "Uses only the features that did most on the training rows."))
    if steps:
        blocks.append(Facts("", steps))
    if result.refit_command:
        blocks.append(Command("To fit it and save it", result.refit_command))
    # "Use this" is advice, and stands whether or not another system might be as good.
    is_advice = (verdict := result.verdict(TOPIC.key)) and verdict.claim not in _NO_CHOICE
    # The choice rests on agreement alone, and an unfair system must not read as fit for use.
    if is_advice and (fairness := result.verdict("fairness")) and fairness.tone == "bad":
        fault = fairness.headline[0].lower() + fairness.headline[1:]
        card = card._replace(detail=f"{card.detail} Before using it, see Fairness: {fault}.")
    return card._replace(parts=blocks, tone="neutral" if is_advice else card.tone)


def _evidence(result: Analysis, advice: pd.DataFrame) -> Sheet | None:
    metric = criterion_of(result.options).name
    headings = {
        f"{metric}_corrected": "Corrected for being picked",
        "regret_high": "At most behind the best",
        "systems": "Systems compared",
        "kept": "Of those, may be the best",
        "baseline": "Plain linear baseline",
        "over_baseline": "Lead over that baseline",
        "better_than_baseline": "Is it better than that?",
    }
    sheet = sheet_of(advice, [metric, *headings], Style(headings, bounds="regret_high"))
    return transposed(filled(sheet)) if result.panels else None


TOPIC = Topic(
    "recommendation",
    "Recommendation",
    find,
    "Every system scored the same test responses, and is ranked by its {metric} against the human score.",
    "Which system should we use?",
    scope="any",
    card=_card,
    shows=(
        Listing(
            "recommendation",
            "The case for {system}",
            "A system picked for its figure on a test tends to do a little worse afterwards, and the "
            "corrected figure allows for that.",
            sheet=_evidence,
        ),
    ),
)
