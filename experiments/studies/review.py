"""Does predicted gain beat sending the lowest scores first?

The default grader is fitted on all the training rows. Rater 1 gives the score, so that rater 2, who replaces
the machine, has no part in it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from experiments.studies import figures
from experiments.studies.bench import Bench, bakeoff
from experiments.studies.corpora import Corpus, Parts
from experiments.studies.verdicts import Claim, Reported

CLAIMS = {
    "Predicted gain beats the lowest scores first": ("predicted", "gain_over_lowest"),
    "Predicted gain beats chance": ("predicted", "gain_over_random"),
    "The lowest scores first beats chance": ("lowest", "gain_over_random"),
}


class Reviewed(NamedTuple):
    curves: pd.DataFrame
    leads: dict[str, Reported]  # by claim


def run(bench: Bench, corpora: Sequence[Parts]) -> list[Claim]:
    found = {parts[0].name: [bench.measured(reviewed, part) for part in parts] for parts in corpora}
    curves = {name: mean_curves([each.curves for each in parts]) for name, parts in found.items()}
    figures.routing(curves, bench.results / "ours_review.png", "rater 1", "logit+rescale")
    table = pd.concat(curves, names=["corpus", None]).reset_index("corpus")
    bench.write("ours_review", table[table["budget"].isin([0, 0.05, 0.1, 0.2, 0.3, 0.5, 1])])
    return [
        Claim(
            text, "", name, "QWK lead", {"at a tenth": Reported.pooled([each.leads[text] for each in parts])}
        )
        for text in CLAIMS
        for name, parts in found.items()
    ]


def reviewed(corpus: Corpus) -> Reviewed:
    raters = corpus.table[["rater1", "rater2"]]
    result = bakeoff(corpus.by_first_rater(), raters=raters, models="logit", rules="rescale")
    leads = {text: reported(result, *lead) for text, lead in CLAIMS.items()}
    return Reviewed(result.hybrid.query("policy != 'hard-case'"), leads)


def reported(result: Any, policy: str, column: str) -> Reported:
    row, dataset = result.tables["hybrid_plan"].set_index("policy").loc[policy], result.dataset
    speakers = len(set(dataset.groups[dataset.is_test]))
    return Reported(row[column], row[f"{column}_low"], row[f"{column}_high"], speakers)


def mean_curves(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts).groupby(["policy", "budget"], sort=False, as_index=False)["qwk"].mean()
