"""Predicted gain's ridge regression beside scikit-learn's, with the same penalties and one thread."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from experiments.benchmarks.measure import cpu_seconds, save
from experiments.flags import folders
from scoremodels.routing import _PENALTIES, MAX_ROWS, _ridge

TERMS = 73  # the most that a gain model has


def main() -> None:
    folders(__doc__)
    random, table = np.random.default_rng(0), []
    for rows in (2500, MAX_ROWS):
        basis = random.standard_normal((rows, TERMS))
        target = basis[:, 0] + 3 * random.standard_normal(rows)
        with threadpool_limits(1):
            ours, (weights, _) = cpu_seconds(partial(_ridge, basis, target), rounds=3)
            theirs, peer = cpu_seconds(partial(RidgeCV(_PENALTIES).fit, basis, target), rounds=3)
        gap = np.abs(weights - peer.coef_).max()
        table.append({"rows": rows, "ridgecv_times_ours": round(theirs / ours, 1), "largest_gap": gap})
    save("routing", pd.DataFrame(table))


if __name__ == "__main__":
    main()
