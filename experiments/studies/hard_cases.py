"""Chen (2012), section 5: responses on which two raters differ, and sending some to a human.

As in the paper, the first rater gives the reference score and the second replaces the machine.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from experiments.studies import figures
from experiments.studies.bench import Bench, bakeoff
from experiments.studies.corpora import Corpus
from experiments.studies.resampling import Agreement, agreement, columns
from experiments.studies.verdicts import Claim, Reported

FIRST_RATER, OTHER_RATERS = "rater 1", "median of raters 3 to 5"
METRICS = {"QWK": "qwk", "r": "pearson", "exact agreement": "exact"}


class Routing(NamedTuple):
    cases: dict[tuple[str, str], Agreement]  # by reference, and easy or hard
    hard_share: float
    curves: pd.DataFrame
    over_random: dict[str, Reported]  # by policy, at a budget of a tenth


def run(bench: Bench, corpora: Sequence[Corpus], size: int = 1000, repeats: int = 20) -> list[Claim]:
    found = {corpus.name: bench.measured(routing, corpus, size=size, repeats=repeats) for corpus in corpora}
    bench.write(
        "2012_hard_cases",
        [
            {
                "corpus": name,
                "reference": reference,
                "case": case,
                "share": routed.hard_share if case == "hard" else 1 - routed.hard_share,
                **columns("qwk", each.qwk),
                **columns("pearson", each.pearson),
                **columns("exact", each.exact),
            }
            for name, routed in found.items()
            for (reference, case), each in routed.cases.items()
        ],
    )
    figures.routing(
        {name: routed.curves for name, routed in found.items()}, bench.results / "2012_routing.png"
    )
    return [claim for name, routed in found.items() for claim in _claims(name, routed)]


def routing(corpus: Corpus, size: int, repeats: int) -> Routing:
    table = corpus.table
    result = bakeoff(
        replace(corpus, table=table.assign(score=table["rater1"])),
        raters=table[["rater1", "rater2"]],
        models="logit",
        rules="round",
        select="top20",
        sizes=size,
        repeats=repeats,
        tune=False,
    )
    test = corpus.side("test").table
    scores = result.predictions.pivot(index="repeat", columns="id", values="score")[test["id"]].to_numpy()
    hard, references = test["rater1"] != test["rater2"], {FIRST_RATER: test["rater1"]}
    if "rater5" in test:
        # Where two raters differ, the first is likelier to be wrong, and any scorer then looks worse by it.
        references[OTHER_RATERS] = test[["rater3", "rater4", "rater5"]].median(axis=1)
    cases = {
        (name, case): agreement(reference, test["speaker"], scores, among=among)
        for name, reference in references.items()
        for case, among in (("easy", ~hard), ("hard", hard))
    }
    gains = result.tables["hybrid_plan"].set_index("policy").filter(like="gain_over_random")
    over_random = {
        policy: Reported._make([*row, test["speaker"].nunique()]) for policy, row in gains.iterrows()
    }
    return Routing(cases, float(hard.mean()), result.hybrid, over_random)


def _claims(corpus: str, routed: Routing) -> list[Claim]:
    harder = {
        FIRST_RATER: (
            "Hard cases are harder for the machine",
            "Easy against hard: QWK 0.58, 0.36; r 0.59, 0.38; agreement 68%, 48%",
        ),
        OTHER_RATERS: ("They are harder when three other raters are the reference", "Not tried"),
    }
    claims = [
        Claim(
            *wording,
            corpus,
            "easy less hard",
            {
                f"in {name}": getattr(routed.cases[reference, "easy"], metric)
                - getattr(routed.cases[reference, "hard"], metric)
                for name, metric in METRICS.items()
            },
        )
        for reference, wording in harder.items()
        if (reference, "hard") in routed.cases
    ]
    policies = {
        "hard-case": ("Routing hard cases beats chance", "Above random routing; QWK 0.50 to 0.58"),
        "predicted": ("Routing by predicted gain beats chance", "Left open"),
    }
    return claims + [
        Claim(*wording, corpus, "QWK over random routing", {"at a tenth": routed.over_random[policy]})
        for policy, wording in policies.items()
    ]
