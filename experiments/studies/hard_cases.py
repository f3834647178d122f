"""Chen (2012), section 5: responses on which two raters differ, and sending some to a human.

As in the paper, the reference is the adjudicated score, and the second rater replaces the machine.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.studies import figures
from experiments.studies.bench import Bench, bakeoff
from experiments.studies.corpora import Corpus, Parts
from experiments.studies.resampling import Agreement, agreement, columns, pooled
from experiments.studies.review import mean_curves, reported
from experiments.studies.verdicts import Claim, Reported

ADJUDICATED, OTHER_RATERS = "adjudicated", "median of raters 3 to 5"
METRICS = {"QWK": "qwk", "r": "pearson", "exact agreement": "exact"}


class Routing(NamedTuple):
    cases: dict[tuple[str, str], Agreement]  # by reference, and easy or hard
    hard_share: float
    adjudicated_share: float
    curves: pd.DataFrame
    over_random: Reported  # at a budget of a tenth


def run(bench: Bench, corpora: Sequence[Parts], size: int = 1000, repeats: int = 20) -> list[Claim]:
    found = {
        parts[0].name: _pooled([bench.measured(routing, part, size=size, repeats=repeats) for part in parts])
        for parts in corpora
    }
    bench.write(
        "2012_hard_cases",
        [
            {
                "corpus": name,
                "adjudicated_share": routed.adjudicated_share,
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
    curves = {name: routed.curves for name, routed in found.items()}
    figures.routing(curves, bench.results / "2012_routing.png", "the adjudicated score", "logit+round")
    return [claim for name, routed in found.items() for claim in _claims(name, routed)]


def adjudicated(table: pd.DataFrame) -> pd.DataFrame:
    """Three ratings and the score: the first, or the third where the first two differ by more than one."""
    ratings = table.reindex(columns=["rater1", "rater2", "rater3"]).astype(float)
    ratings["rater3"] = ratings["rater3"].where((ratings["rater1"] - ratings["rater2"]).abs() > 1)
    return ratings.assign(score=ratings["rater3"].fillna(ratings["rater1"]))


def routing(corpus: Corpus, size: int, repeats: int) -> Routing:
    ratings = adjudicated(corpus.table)
    corpus = replace(corpus.by_first_rater(), table=corpus.table.assign(score=ratings["score"]))
    has_more_rows = size < len(corpus.side("train").table)
    result = bakeoff(
        corpus,
        raters=ratings.drop(columns="score").dropna(axis=1, how="all"),
        models="logit",
        rules="round",
        select="top20",
        sizes=size if has_more_rows else "all",
        repeats=repeats if has_more_rows else 1,
        tune=False,
    )
    test = corpus.side("test").table
    scores = result.predictions.pivot(index="repeat", columns="id", values="score")[test["id"]].to_numpy()
    hard, references = test["rater1"] != test["rater2"], {ADJUDICATED: test["score"]}
    if "rater5" in test:
        # Where two raters differ, the first is likelier to be wrong, and any scorer then looks worse by it.
        references[OTHER_RATERS] = test[["rater3", "rater4", "rater5"]].median(axis=1)
    cases = {
        (name, case): agreement(reference, test["speaker"], scores, among=among)
        for name, reference in references.items()
        for case, among in (("easy", ~hard), ("hard", hard))
    }
    return Routing(
        cases,
        float(hard.mean()),
        float(ratings["rater3"].notna().mean()),
        result.hybrid.query("policy in ['random', 'hard-case']"),
        reported(result, "hard-case", "gain_over_random"),
    )


def _pooled(parts: Sequence[Routing]) -> Routing:
    return Routing(
        {case: pooled([part.cases[case] for part in parts]) for case in parts[0].cases},
        float(np.mean([part.hard_share for part in parts])),
        float(np.mean([part.adjudicated_share for part in parts])),
        mean_curves([part.curves for part in parts]),
        Reported.pooled([part.over_random for part in parts]),
    )


def _claims(corpus: str, routed: Routing) -> list[Claim]:
    harder = {
        ADJUDICATED: (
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
    wording = ("Routing hard cases beats chance", "Above random routing; QWK 0.50 to 0.58")
    return [*claims, Claim(*wording, corpus, "QWK over random routing", {"at a tenth": routed.over_random})]
