"""What the summary says of hybrid scoring. experiments/error_rates/hybrid.py measures each sentence."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from scoremodels.analysis.hybrid_curves import Curve
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tone, Verdict
from scoremodels.analysis.wording import joined, number, units, with_interval
from scoremodels.evaluation.bootstrap import SAFE_GROUPS

NO_HUMANS = "no humans"
BUDGET = "budget"
OUT_OF_REACH = "out of reach"
CANNOT_TELL = "cannot tell"
OVERSTATED = "overstated"
POOLED = "pooled"
BEATS_LOWEST = "Predicted gain beats sending the lowest scores first"
TRAILS_LOWEST = "Predicted gain does worse than sending the lowest scores first"

_TONES: dict[str, Tone] = {NO_HUMANS: "good", BUDGET: "good", OUT_OF_REACH: "bad"}
_HEADLINES = {
    NO_HUMANS: "No human review needed",
    BUDGET: "Send {share:.0%} to humans",
    OUT_OF_REACH: "Human review cannot reach the target",
    CANNOT_TELL: "Cannot tell what share is needed",
    OVERSTATED: "Send {share:.0%} or more to humans",
    POOLED: "Judge each prompt alone",
}
_POOLING_FLATTERS = 0.02  # where QWK within prompts is this much lower
# The policies that can be deployed. The first that is present is judged: the test rows do not pick it.
_HOW = {"predicted": "by predicted gain", "lowest": "with the lowest scores first", "random": "at random"}
_CIRCULAR = "The human is part of the reference score, so these gains are overstated."


def judge(
    study: Study,
    system: str,
    plan: pd.DataFrame,
    curves: Mapping[str, Curve],
    circular: bool,
    within_prompts: float = np.nan,
) -> tuple[Finding, Verdict]:
    """The paragraph and the verdict on one system, from its plan and the curves behind that."""
    plan = plan.set_index("policy")
    policies = [policy for policy in _HOW if policy in curves]
    policy, curve = policies[0], curves[policies[0]]
    claim, answer = _answer(study, plan.loc[policy], curve, _HOW[policy], circular)
    flattered = within_prompts < min(study.options.target_qwk, curve.qwk[0] - _POOLING_FLATTERS)
    if flattered and claim in (NO_HUMANS, BUDGET, OVERSTATED):
        claim, answer = (
            POOLED,
            f"Pooled over prompts, the target takes {plan.at[policy, 'share_sure']:.0%} human scores. Within "
            f"prompts the machine alone has QWK {number(within_prompts)}, so each may need more.",
        )

    reached = joined([f"{number(plan.at[name, 'qwk_at_tenth'])} {_HOW[name]}" for name in policies])
    sentences = [
        f"With {system}, sending 10% of responses to a human takes QWK from {number(curve.qwk[0])} "
        f"to {reached}."
    ]
    if policy == "predicted" and curve.n_groups >= SAFE_GROUPS:
        sentences.append(_against_lowest(plan.loc[policy]))
    sentences.append(answer)
    if claim == BUDGET:
        others = [f"{_share(plan.at[name, 'share_sure'])} {_HOW[name]}" for name in policies[1:]]
        sentences.append(f"The same assurance comes at {joined(others)}.")
    if circular and claim != OVERSTATED:
        sentences.append(_CIRCULAR)
    headline = _HEADLINES[claim].format(share=plan.at[policy, "share_sure"])
    verdict = Verdict("hybrid", system, answer, _TONES.get(claim, "unsure"), claim, headline)
    return Finding("Hybrid scoring", " ".join(sentences)), verdict


def _answer(study: Study, row: pd.Series, curve: Curve, how: str, circular: bool) -> tuple[str, str]:
    target = "QWK " + f"{study.options.target_qwk:.3f}".removesuffix("0")
    most = f"the most seen is {number(row['best_qwk'])}, at {row['best_budget']:.0%}"
    if row["share_sure"] == 0:
        return NO_HUMANS, f"{target} is reached with no human scores, with 95% confidence."
    if (curve.high < study.options.target_qwk).all():
        return OUT_OF_REACH, f"No share sent to a human {how} reaches {target}: {most}."
    if np.isnan(row["share_sure"]):
        guess = most if np.isnan(row["share_needed"]) else f"the best guess is {row['share_needed']:.0%}"
        tested = units(study) if curve.n_groups == study.bootstrap.n_groups else "the second ratings"
        return CANNOT_TELL, f"On {tested}, no share sent to a human {how} is sure to reach {target}: {guess}."
    sent = f"{row['share_sure']:.0%} of responses to a human, {how}"
    if circular:
        return OVERSTATED, f"To be confident of {target}, send at least {sent}. {_CIRCULAR}"
    return BUDGET, f"To reach {target} with 95% confidence, send {sent}."


def _against_lowest(row: pd.Series) -> str:
    lead = with_interval(row, "gain_over_lowest")
    if row["gain_over_lowest_low"] > 0:
        return f"{BEATS_LOWEST}, by {lead}."
    if row["gain_over_lowest_high"] < 0:
        return f"{TRAILS_LOWEST}: its lead is {lead}."
    return f"Predicted gain is not shown to beat sending the lowest scores first: its lead is {lead}."


def _share(share: float) -> str:
    return "no share" if np.isnan(share) else f"{share:.0%}"
