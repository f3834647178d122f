"""Agreement on whole candidates, who are judged by the mean of their responses."""

import numpy as np
import pandas as pd

from scoremodels.analysis.study import Study
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.evaluation.metrics import CORRELATION
from scoremodels.evaluation.parts import part_means
from scoremodels.report.topic import Found, Listing, Topic


def find(study: Study) -> Found:
    """Agreement between the mean human and mean machine score of each group with enough responses."""
    cell = study.cell
    group_of = cell.bootstrap.group_of
    count = np.bincount(group_of)
    kept = count >= cell.options.min_responses
    if kept.sum() < 2 or count.max() == 1:
        return Found({"candidates": pd.DataFrame()})
    # One seed gives both bootstraps the same resamples of repeats.
    weights = cell.bootstrap.weights
    of_groups = None if weights is None else part_means(weights, group_of)[kept]
    bootstrap = Bootstrap(int(kept.sum()), seed=cell.options.seed, weights=of_groups)

    def means(scores: Floats) -> Floats:
        return part_means(scores, group_of, weights)[kept]

    def agreement(scores: Floats) -> Floats:
        moments = bootstrap.moments(means(cell.human), means(scores))
        return np.array([moments.qwk, moments.pearson, np.sqrt(moments.mse), moments.smd])

    rows = []
    for system in study.ranking.featured:
        qwk, pearson, rmse, smd = cell.draws(system, agreement)
        rows.append(
            {
                "system": system.name,
                "candidates": int(kept.sum()),
                "left_out": int((~kept).sum()),
                **cell.columns("qwk", qwk, CORRELATION, int(kept.sum())),
                **cell.columns("pearson", pearson, CORRELATION, int(kept.sum())),
                "rmse": rmse[0],
                "smd": smd[0],
            }
        )
    return Found({"candidates": pd.DataFrame(rows)})


TOPIC = Topic(
    "candidates",
    "Candidates",
    find,
    section="Agreement",
    shows=(
        Listing(
            "candidates",
            "Per candidate",
            "Each group of responses counts as a candidate, whose mean machine score is set against the mean "
            "human score. Errors on single responses partly cancel in a mean.",
            in_view=3,
        ),
    ),
)
