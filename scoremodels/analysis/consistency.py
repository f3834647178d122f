"""How well the raters of the test responses agree with each other."""

import warnings

import numpy as np
import pandas as pd

from scoremodels.analysis.systems import CORRELATION, Study
from scoremodels.evaluation.agreement import error_terms, kappa

# From a large pool of raters, the pairs that share the most responses.
MAX_PAIRS = 45
_FORMS = {
    "ICC(1,1)": "one rater, drawn anew for each response",
    "ICC(A,1)": "one rater, absolute agreement",
    "ICC(C,1)": "one rater, consistency",
    "ICC(1,k)": "the mean of the raters, drawn anew for each response",
    "ICC(A,k)": "the mean of the raters, absolute agreement",
    "ICC(C,k)": "the mean of the raters, consistency",
}


def rater_pairs(study: Study, raters: pd.DataFrame) -> pd.DataFrame:
    ratings = raters.to_numpy(float)[study.rows]
    rated = ~np.isnan(ratings)
    shared = np.triu(rated.T.astype(np.float32) @ rated.astype(np.float32), k=1)
    fullest = np.sort(np.argsort(-shared, axis=None, kind="stable")[:MAX_PAIRS])
    table = []
    for first, second in zip(*np.unravel_index(fullest, shared.shape), strict=True):
        if shared[first, second] < 2:
            continue
        rows = np.flatnonzero(rated[:, first] & rated[:, second])
        a, b, n_groups = ratings[rows, first], ratings[rows, second], study.groups_among(rows)
        moments = study.bootstrap.moments(a, b, rows)
        exact, adjacent, _ = (term.mean() for term in error_terms(a, b, study.scale))
        table.append(
            {
                "rater_a": raters.columns[first],
                "rater_b": raters.columns[second],
                "n": len(rows),
                "mean_a": a.mean(),
                "mean_b": b.mean(),
                **study.columns("qwk", moments.qwk, CORRELATION, n_groups),
                "pearson": moments.pearson[0],
                "kappa": kappa(a, b, study.scale),
                "exact": exact,
                "adjacent": adjacent,
                "smd": moments.pooled_smd[0],
            }
        )
    return pd.DataFrame(table)


def intraclass(study: Study, raters: pd.DataFrame) -> pd.DataFrame:
    """On the responses that every rater scored, if they are at least half of those rated twice."""
    ratings = raters.iloc[study.rows].dropna(axis=1, how="all").to_numpy(float)
    count = (~np.isnan(ratings)).sum(axis=1)
    ratings = ratings[count == ratings.shape[1]]
    n, k = ratings.shape
    if k < 2 or n < max(5, (count > 1).sum() / 2) or np.ptp(ratings) == 0:
        return pd.DataFrame()
    import pingouin  # slow to import

    long = pd.DataFrame(
        {"response": np.repeat(np.arange(n), k), "rater": np.tile(np.arange(k), n), "score": ratings.ravel()}
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # raters who never differ have an infinite F, which is not used
        found = pingouin.intraclass_corr(long, targets="response", raters="rater", ratings="score")
    return pd.DataFrame(
        {
            "form": list(_FORMS),
            "reliability_of": list(_FORMS.values()),
            "n": n,
            "icc": found["ICC"].to_numpy(),
        }
    )
