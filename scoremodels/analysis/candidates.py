"""Agreement on whole candidates, who are judged by the mean of their responses."""

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study
from scoremodels.analysis.topic import Tables, Topic
from scoremodels.evaluation.agreement import Floats
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.evaluation.metrics import CORRELATION


def candidates_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    return Topic({"candidates": candidate_table(study, board)})


def candidate_table(study: Study, board: Leaderboard) -> pd.DataFrame:
    """Agreement between the mean human and mean machine score of each group with enough responses."""
    group_of = study.bootstrap.group_of
    count = np.bincount(group_of)
    kept = count >= study.options.min_responses
    if kept.sum() < 2 or count.max() == 1:
        return pd.DataFrame()
    # One seed gives both bootstraps the same resamples of repeats.
    bootstrap = Bootstrap(int(kept.sum()), seed=study.options.seed)

    def means(scores: Floats) -> Floats:
        return (np.bincount(group_of, scores) / count)[kept]

    def agreement(scores: Floats) -> Floats:
        moments = bootstrap.moments(means(study.human), means(scores))
        return np.array([moments.qwk, moments.pearson, np.sqrt(moments.mse), moments.smd])

    rows = []
    for system in board.featured:
        qwk, pearson, rmse, smd = study.draws(system, agreement)
        rows.append(
            {
                "system": system.key.name,
                "candidates": int(kept.sum()),
                "left_out": int((~kept).sum()),
                **study.columns("qwk", qwk, CORRELATION, int(kept.sum())),
                **study.columns("pearson", pearson, CORRELATION, int(kept.sum())),
                "rmse": rmse[0],
                "smd": smd[0],
            }
        )
    return pd.DataFrame(rows)
