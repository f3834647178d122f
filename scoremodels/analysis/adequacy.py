"""The first two answers: which system to use, and whether it agrees with humans well enough.

They follow the limits, which judge QWK prompt by prompt.
"""

import pandas as pd

from scoremodels.analysis.acceptance import CLOSE, MET, MISSED, NO_BASIS, acceptance_limits
from scoremodels.analysis.choice import recommendation_verdict
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Finding, Tables, Tone, Topic, Verdict, row_of
from scoremodels.analysis.wording import with_interval

# By the limit's verdict: the claim, its tone, its headline, and how QWK stands to the limit.
_AGREEMENT: dict[str, tuple[str, Tone, str, str]] = {
    MET: ("above", "good", "Agrees well enough with humans", "is above"),
    MISSED: ("below", "bad", "Agrees too little with humans", "is below"),
    CLOSE: ("cannot tell", "unsure", "Agreement may not be enough", "may be on either side of"),
    NO_BASIS: ("no basis", "unsure", "Raters disagree too much to tell", "rests on them, so is not held to"),
}
_TOO_FEW: tuple[str, Tone, str, str] = (
    "too few",
    "unsure",
    "Too small a test",
    "cannot safely be set against",
)


def adequacy_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    agreement = _agreement(study, board, earlier)
    if len(board.ranked) == 1:
        return Topic(verdicts=[agreement])
    choice = recommendation_verdict(study, earlier["recommendation"].iloc[0].to_dict())
    if agreement.claim == "below" and choice.claim != "none":
        # The best of a poor field must not read as fit for use.
        choice = choice._replace(tone="unsure", answer=f"{choice.answer} But it is too weak to score alone.")
        weak = Finding("Agreement", f"{agreement.answer} It is too weak to score alone.")
        return Topic(findings=[weak], verdicts=[choice, agreement])
    return Topic(verdicts=[choice, agreement])


def _agreement(study: Study, board: Leaderboard, tables: Tables) -> Verdict:
    name, limit = board.recommended.key.name, acceptance_limits(study.options.limits)["qwk"]
    row, limits = row_of(tables["leaderboard"], name), tables["limits"]
    judged = row_of(limits[(limits["limit"] == str(limit)) & (limits["subgroup"] == "")], name)
    claim, tone, headline, standing = _AGREEMENT.get(judged["verdict"], _TOO_FEW)
    qwk, bound = with_interval(row, "qwk", digits=2), f"the limit of {str(limit).split()[-1]}"
    if not judged["note"]:
        against = f"Its QWK of {qwk} {standing} {bound}."
    elif judged["verdict"] == MISSED:
        against = f"Its pooled QWK is {qwk}, and it misses {bound} {judged['note']}."
    else:
        against = f"Its pooled QWK of {qwk} is above {bound}, but not surely in each prompt."
    return Verdict("agreement", name, f"{_shares(study, board, row)} {against}", tone, claim, headline)


def _shares(study: Study, board: Leaderboard, row: pd.Series) -> str:
    exact, adjacent = (row.get(f"{name}_rounded", row[name]) for name in ("exact", "adjacent"))
    subject = "Rounded to a level, it" if board.between_levels(board.recommended) else "It"
    text = f"{subject} gives the human's score to {exact:.0%} of responses"
    return f"{text}, and is within one level on {adjacent:.0%}." if len(study.scale) > 2 else f"{text}."
