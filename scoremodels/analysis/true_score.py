"""How near each system comes to the true score: the mean that endless raters would give."""

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.yardstick import Yardstick
from scoremodels.evaluation.agreement import Moments, ratio


def true_score_table(study: Study, board: Leaderboard, yardstick: Yardstick | None) -> pd.DataFrame:
    ratings, true = board.ratings, board.true_score
    if ratings is None or true is None:
        return pd.DataFrame()
    disattenuate = _Disattenuation(study, board, yardstick)
    return pd.DataFrame(
        {
            "system": system.key.name,
            "n_single": int((ratings.count == 1).sum()),
            "n_multiple": int((ratings.count > 1).sum()),
            "error_variance": true.error_variance[0],
            "true_variance": true.true_variance[0],
            "mse_true": board.draws[system.key]["mse_true"][0],
            **study.columns("prmse", board.draws[system.key]["prmse"]),
            **study.columns("prmse_raw", board.draws[system.key]["prmse_raw"]),
            **study.columns(
                "rule_cost", board.draws[system.key]["prmse_raw"] - board.draws[system.key]["prmse"]
            ),
            "disattenuated_r": disattenuate(system),
        }
        for system in board.ranked
    )


class _Disattenuation:
    """r(H, M) / sqrt(r(H, H)), where every H is one person's rating, so that the reliability fits."""

    def __init__(self, study: Study, board: Leaderboard, yardstick: Yardstick | None) -> None:
        dataset, ratings, table = study.dataset, board.ratings, study.independent_ratings()
        assert table is not None and ratings is not None
        self.study = study
        if yardstick and (len(dataset.reference_raters) == 1 or dataset.reference_method == "first"):
            self.rows, self.human = np.arange(len(study.rows)), study.human
            self.reliability = Moments.of(yardstick.target, yardstick.rating).pearson
            return
        self.rows, columns = np.nonzero(~np.isnan(table))
        self.human = table[self.rows, columns]
        # The correlation over all ordered pairs of ratings of one response.
        pairs = ratings.count * (ratings.count - 1)
        between = pairs @ (ratings.mean - pairs @ ratings.mean / pairs.sum()) ** 2
        self.reliability = ratio(
            between - ratings.scatter.sum(), between + (ratings.count - 1) @ ratings.scatter
        )

    def __call__(self, system: System) -> float:
        (r,) = self.study.mean(
            system, lambda scores: [float(Moments.of(self.human, scores[self.rows]).pearson)]
        )
        return float(ratio(r, np.sqrt(np.maximum(self.reliability, 0))))
