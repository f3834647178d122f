"""What the table of subgroups says of fairness. A subgroup is named only where a verdict is sure."""

import pandas as pd

from scoremodels.analysis.acceptance import ABILITY, FEW, MISSED, NO_BASIS, acceptance_limits
from scoremodels.analysis.parts import SMALL
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tone, Topic, Verdict
from scoremodels.analysis.wording import joined, number
from scoremodels.errors import counted
from scoremodels.evaluation.bootstrap import SAFE_GROUPS

HIGHER, LOWER, LESS_ACCURATE, NOT_FOUND = "scored higher", "scored lower", "less accurate", "not found"
# Finding no bias is good news only if the data rule out one of this many SDs.
_REASSURING = 0.25
# And it is no news if they leave room for one of this many.
_TELLING = 1.0
_MOST_NAMED = 4


def fairness_in_words(study: Study, name: str, table: pd.DataFrame, has_true_score: bool) -> Topic:
    own = table[table["system"] == name]
    own = own.assign(label=own["column"] + " = " + own["subgroup"])
    tested = own[own["bias_verdict"] != FEW]
    if (own["bias_verdict"] == NO_BASIS).any():
        text = "The raters hardly agree, so fairness cannot be judged against them."
        return _said([text], Verdict("fairness", name, text, "unsure", "cannot tell", "Cannot tell"))
    if tested.empty:
        needed = f"{SMALL} responses" + (
            "" if study.dataset.groups is None else f" from {SAFE_GROUPS} groups"
        )
        text = f"No subgroup can be judged: that takes varied scores, and {needed} both in it and outside it."
        if small := int(own["small"].sum()):
            text += f" Of {counted(len(own), 'subgroup')}, {small} {_are(small)} too small to tell."
        return _said([text], Verdict("fairness", name, text, "unsure", "cannot tell", "Too few to tell"))
    sentences = [_bias(name, own, tested), _accuracy(tested), _customary(study, own)]
    if untested := len(own) - len(tested):
        sentences.append(f"{counted(untested, 'more subgroup')} {_are(untested)} too small to tell.")
    if not has_true_score:
        sentences.append("Second ratings would tell bias from ability more sharply.")
    return _said(sentences, _verdict(name, own, tested))


def _said(sentences: list[str], verdict: Verdict) -> Topic:
    return Topic(findings=[Finding("Fairness", " ".join(filter(None, sentences)))], verdicts=[verdict])


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _biased(own: pd.DataFrame) -> pd.DataFrame:
    """Largest first. Of a column's two subgroups, only the one that loses."""
    one_of_two = own.groupby("column")["subgroup"].transform("size") == 2
    named = (own["bias_verdict"] == LOWER) | ((own["bias_verdict"] == HIGHER) & ~one_of_two)
    return own[named].sort_values("bias", key=abs, ascending=False)


def _largest_possible_bias(tested: pd.DataFrame) -> float:
    return float(tested[["bias_low", "bias_high"]].abs().max(axis=None))


def _bias(name: str, own: pd.DataFrame, tested: pd.DataFrame) -> str:
    biased = _biased(own)
    if biased.empty and _largest_possible_bias(tested) > _TELLING:
        return f"The ratings are too few or too rough to tell any bias in {name} from a gap in ability."
    if biased.empty:
        return (
            f"No bias is found in {name} among {counted(len(tested), 'subgroup')}, and the data rule out one "
            f"of over {_largest_possible_bias(tested):.2f} SD at equal ability."
        )
    gaps = [
        f"{row['label']} {abs(row['bias']):.2f} SD {'higher' if row['bias'] > 0 else 'lower'} (95% interval "
        + " to ".join(f"{end:.2f}" for end in sorted([abs(row["bias_low"]), abs(row["bias_high"])]))
        + ")"
        for row in biased.to_dict("records")
    ]
    return f"Against others of equal ability, {name} scores {joined(gaps, _MOST_NAMED)}."


def _accuracy(tested: pd.DataFrame) -> str:
    worse = tested[tested["accuracy_verdict"] == LESS_ACCURATE].sort_values("qwk")
    if worse.empty:
        text = "No subgroup is shown to be scored less accurately than the rest."
        if explained := int((tested["accuracy_verdict"] == ABILITY).sum()):
            text += f" QWK is lower in {explained}, which the level or spread of ability there can explain."
        return text
    gaps = [
        f"{row['label']} (QWK {number(row['qwk'])} against {number(row['qwk_rest'])} for the rest; "
        f"RMSE {row['rmse']:.2f} against {row['rmse_rest']:.2f})"
        for row in worse.to_dict("records")
    ]
    return f"It is less accurate for {joined(gaps, _MOST_NAMED)}."


def _customary(study: Study, own: pd.DataFrame) -> str:
    limit, sentences = acceptance_limits(study.options.limits)["dsm"], []
    if len(missed := own[own["verdict"] == MISSED]):
        outside = [f"{row['label']} (DSM {row['dsm']:+.2f})" for row in missed.to_dict("records")]
        sentences.append(f"Outside {limit}: {joined(outside, _MOST_NAMED)}.")
    if explained := int((own["verdict"] == ABILITY).sum()):
        sentences.append(
            f"A gap in ability can explain why {counted(explained, 'subgroup')} {_are(explained)} beyond "
            f"{limit}, since even an unbiased machine pulls scores towards the mean."
        )
    return " ".join(sentences)


def _verdict(name: str, own: pd.DataFrame, tested: pd.DataFrame) -> Verdict:
    biased, worse = _biased(own), own[own["accuracy_verdict"] == LESS_ACCURATE]
    inaccurate = f"It is less accurate for {joined(list(worse['label']), 3)}." if len(worse) else ""
    if len(biased):
        gaps = [
            f"{row['label']} {'higher' if row['bias'] > 0 else 'lower'}" for row in biased.to_dict("records")
        ]
        answer = f"It scores {joined(gaps, 3)} than others of equal ability. {inaccurate}".strip()
        return Verdict("fairness", name, answer, "bad", "biased", "Bias found")
    if inaccurate:
        return Verdict(
            "fairness", name, inaccurate, "bad", "unequal accuracy", "Not equally accurate for all"
        )
    if len(missed := own[own["verdict"] == MISSED]):
        answer = (
            f"It places {joined(list(missed['label']), 3)} otherwise than humans do, by more than the limit."
        )
        return Verdict("fairness", name, answer, "bad", "outside limit", "A subgroup is outside the limit")
    most = _largest_possible_bias(tested)
    if most > _TELLING:
        answer = "No gap in accuracy was found, and the ratings are too rough to tell bias from ability."
        return Verdict("fairness", name, answer, "unsure", "cannot tell", "Cannot tell")
    answer = f"No gap in accuracy either. A bias of up to {most:.2f} standard deviations could be missed."
    if untested := len(own) - len(tested):
        answer += f" {counted(untested, 'subgroup')} {_are(untested)} too small to tell."
    tone: Tone = "good" if most <= _REASSURING and not untested else "unsure"
    return Verdict("fairness", name, answer, tone, "none found", "No bias found")
